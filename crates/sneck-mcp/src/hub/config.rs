//! The hub's servers as its file lists them, kept up to date.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use parking_lot::Mutex;
use sneck_core::text::visible;
use sneck_door::Home;
use sneck_proto::Server;

use super::Hub;
use crate::Backend;

const POLL: Duration = Duration::from_millis(250);

type StartFor = Box<dyn Fn(&Home, &str) -> Result<Backend> + Send + Sync>;

pub struct HubEntry {
    pub server: Server,
    /// Its tools and prompts are listed as `SERVER__NAME`.
    pub is_prefixed: bool,
    /// All that the file says of it. The server is started anew if this changes.
    pub text: String,
    pub directory: PathBuf,
    /// Takes the agent's name, which decides its sandbox.
    pub backend: StartFor,
}

impl HubEntry {
    /// Its name in the characters that every model takes in a tool's name.
    pub(super) fn prefix(&self) -> String {
        self.server.name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_")
    }
}

pub struct HubConfig {
    pub(crate) home: Home,
    current: Mutex<Current>,
}

#[derive(Default)]
struct Current {
    entries: Vec<Arc<HubEntry>>,
    hubs: Vec<Weak<Hub>>,
}

impl HubConfig {
    /// Reads the file now, and again after each edit. One that cannot be read then changes nothing.
    pub fn follow(
        home: &Home,
        file: PathBuf,
        read: impl Fn(&Path) -> Result<Vec<HubEntry>> + Send + 'static,
    ) -> Result<Arc<Self>> {
        let config = Arc::new(Self { home: home.clone(), current: Mutex::default() });
        let (mut taken, following) = (stamp(&file), Arc::downgrade(&config));
        config.take(read(&file)?);
        std::thread::Builder::new().spawn(move || {
            let mut seen = taken;
            while let Some(config) = following.upgrade() {
                std::thread::sleep(POLL);
                // A file that is still being written is left for the next look.
                if std::mem::replace(&mut seen, stamp(&file)) != seen || seen == taken {
                    continue;
                }
                taken = seen;
                match read(&file) {
                    Ok(entries) => config.take(entries),
                    Err(error) => {
                        let why = format!("the servers stay as they were: {error:#}");
                        tracing::warn!("{}", visible(&why));
                    }
                }
            }
        })?;
        Ok(config)
    }

    fn take(&self, mut entries: Vec<HubEntry>) {
        let mut prefixes = HashSet::new();
        entries.retain(|entry| {
            let is_new = prefixes.insert(entry.prefix());
            if !is_new {
                let name = visible(&entry.server.name);
                tracing::warn!("`{name}` is left out: another server is listed under that name");
            }
            is_new
        });
        let current = &mut *self.current.lock();
        current.entries = entries.into_iter().map(Arc::new).collect();
        current.hubs.iter().filter_map(Weak::upgrade).for_each(|hub| hub.follow(&current.entries));
    }

    pub(super) fn attach(&self, hub: &Arc<Hub>) {
        let mut current = self.current.lock();
        current.hubs.retain(|hub| hub.strong_count() > 0);
        current.hubs.push(Arc::downgrade(hub));
        hub.follow(&current.entries);
    }
}

fn stamp(file: &Path) -> Option<(SystemTime, u64)> {
    let metadata = file.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
