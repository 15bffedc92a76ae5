//! Saves files for the gate, which opens none of the user's itself.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sneck_core::AbsPath;
use sneck_core::undo::{Limits, Need};
use sneck_os::path::native;
use sneck_proto::{DoorMessage, SavingReply, SavingRequest, SavingTask};
use sneck_undo::{Error, Keys, Store};

use crate::Home;

/// Less than a hook has, so that a person can still be asked.
const PATIENCE: Duration = Duration::from_secs(10);
/// So that the list fits in a message.
const MOST_REPORTED: usize = 50_000;

#[derive(Clone)]
pub struct Saver {
    home: PathBuf,
    binary: PathBuf,
    /// For the doors of a sandbox: all that they can change.
    bounds: Option<Vec<PathBuf>>,
}

/// Work on the store that no call waits for. It runs in a process of its own.
#[derive(Serialize, Deserialize)]
pub struct Upkeep {
    home: PathBuf,
    limits: Limits,
    public_key: Option<[u8; 32]>,
    unindexed: Vec<AbsPath>,
}

impl Saver {
    pub fn new(home: &Home, binary: &Path) -> Self {
        Self { home: home.path().into(), binary: binary.into(), bounds: None }
    }

    #[must_use]
    pub fn within(self, writable: Vec<PathBuf>) -> Self {
        Self { bounds: Some(writable), ..self }
    }

    pub fn answer(&self, request: SavingRequest) -> DoorMessage {
        let SavingRequest { nonce, limits, public_key, task } = request;
        let is_needed = match &task {
            SavingTask::Save(scope) => scope.places.iter().any(|it| it.need > Need::Optional),
            _ => true,
        };
        let mut upkeep =
            Upkeep { home: self.home.clone(), limits, public_key, unindexed: Vec::new() };
        let deadline = Instant::now() + PATIENCE;
        let reply = upkeep.open(deadline).and_then(|store| {
            let reply = self.carry_out(task, &store, &mut upkeep.unindexed, deadline);
            if store.takes_upkeep() || !upkeep.unindexed.is_empty() {
                self.start(&upkeep)
                    .unwrap_or_else(|error| tracing::warn!("no upkeep of saved files: {error}"));
            }
            reply
        });
        let failed = |error: Error| {
            if is_needed { SavingReply::Failed(error.to_string()) } else { SavingReply::Done }
        };
        DoorMessage::Saving { nonce, reply: reply.unwrap_or_else(failed) }
    }

    fn carry_out(
        &self,
        task: SavingTask,
        store: &Store,
        unindexed: &mut Vec<AbsPath>,
        deadline: Instant,
    ) -> Result<SavingReply, Error> {
        let is_within = |path: &AbsPath| {
            let is_plain = || path.names().all(|name| name != "..");
            self.bounds
                .as_ref()
                .is_none_or(|all| is_plain() && all.iter().any(|it| native(path).starts_with(it)))
        };
        Ok(match task {
            SavingTask::Save(mut scope) => {
                scope.workspace.retain(is_within);
                scope.places.retain(|place| is_within(&place.path));
                let saved = store.save(&scope, deadline)?;
                if saved.is_large || matches!(saved.lacking, Some(Error::NotYet)) {
                    let is_wanted = |root: &AbsPath| scope.places.iter().any(|it| it.path == *root);
                    let roots = scope.workspace.iter().filter(|root| is_wanted(root));
                    unindexed.extend(
                        roots.filter(|root| !store.is_indexed(&native(root), None)).cloned(),
                    );
                }
                SavingReply::Saved {
                    pending: saved.ticket,
                    lacking: saved.lacking.map(|error| error.to_string()),
                    home: sneck_os::path::portable(&self.home),
                    is_large: saved.is_large,
                }
            }
            SavingTask::Finish(ticket) => {
                let (record, id) = store.finish(&ticket, deadline)?;
                let mut changes = record.summary(id);
                changes.changed.truncate(MOST_REPORTED);
                SavingReply::Changed(changes)
            }
            SavingTask::Abandon(ticket) => store.abandon(&ticket).map(|()| SavingReply::Done)?,
            SavingTask::Prepare(roots) => {
                let soon = Some(Instant::now() + Duration::from_secs(1));
                let roots = roots.into_iter().filter(is_within);
                unindexed.extend(roots.filter(|root| !store.is_indexed(&native(root), soon)));
                SavingReply::Done
            }
        })
    }

    fn start(&self, upkeep: &Upkeep) -> std::io::Result<()> {
        let mut command = Command::new(&self.binary);
        command.arg("--home").arg(&self.home).arg("upkeep").arg(serde_json::to_string(upkeep)?);
        sneck_os::process::without_variables(&mut command).current_dir("/").stdin(Stdio::null());
        command.stdout(Stdio::null()).stderr(Stdio::null());
        sneck_os::process::detached(&mut command).status().map(drop)
    }
}

impl Upkeep {
    pub fn run(&self) -> Result<(), Error> {
        // A home that was removed meanwhile is not made anew.
        if !self.home.join(Store::NAME).exists() {
            return Ok(());
        }
        let store = self.open(Instant::now() + PATIENCE)?;
        let built = self.unindexed.iter().try_for_each(|root| store.build_index(&native(root)));
        store.upkeep(Instant::now() + PATIENCE).and(built)
    }

    fn open(&self, deadline: Instant) -> Result<Store, Error> {
        let keys = Keys { public: self.public_key, unlocked: None };
        Store::open(&self.home, self.limits.clone(), keys, deadline)
    }
}
