//! The policy in force, read again whenever its files change.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sneck_core::Allowances;
use sneck_door::Home;
use sneck_os::file::Stamp;
use sneck_policy::Policy;
use sneck_shell::Programs;

use crate::store::{self, Draft, Durability, Store};

const LAST_GOOD: &str = "last good policy";
/// An editor may empty or remove the file for a moment, which must not read as "no policy".
const SETTLE: Duration = Duration::from_millis(40);

/// What actions are judged by. A call keeps the one that it began with.
pub struct LoadedPolicy {
    pub policy: Policy,
    /// Empty if only the defaults hold.
    pub text: String,
    pub programs: Programs,
    pub fault: Option<Fault>,
}

pub struct Fault {
    pub message: String,
    /// There is no good policy to go on with, so every action is refused.
    pub refuses: bool,
    pub announced: AtomicBool,
}

pub struct Policies {
    home: Home,
    current: Mutex<(Vec<Watched>, Arc<LoadedPolicy>)>,
}

#[derive(PartialEq)]
struct Watched {
    path: PathBuf,
    stamp: Option<Stamp>,
}

impl Watched {
    fn new(path: PathBuf) -> Self {
        Self { stamp: Stamp::of(&path), path }
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Sources {
    policy: Option<String>,
    programs: Vec<(String, String)>,
}

impl Policies {
    pub fn open(home: &Home, store: &Store) -> Result<Self> {
        let current = Mutex::new((watch(home), Arc::new(load(home, store))));
        Ok(Self { home: home.clone(), current })
    }

    pub fn current(&self, store: &Store) -> Arc<LoadedPolicy> {
        let mut current = self.current.lock();
        if current.0.iter().any(|file| Stamp::of(&file.path) != file.stamp) {
            std::thread::sleep(SETTLE);
            *current = (watch(&self.home), Arc::new(load(&self.home, store)));
        }
        Arc::clone(&current.1)
    }

    /// A file with a mistake may confine more than the policy in force, so then nothing starts.
    pub fn sandbox(&self, store: &Store, name: &str) -> Result<Option<Allowances>> {
        let in_force = self.current(store);
        let may_confine =
            || fs::read_to_string(self.home.policy()).is_ok_and(|text| text.contains("sandbox"));
        match &in_force.fault {
            Some(fault) if may_confine() => anyhow::bail!("{}", fault.message),
            _ => Ok(in_force.policy.sandbox(name)),
        }
    }

    /// With no policy to go by, nothing says what a process may not open.
    pub fn for_path_rules(&self, store: &Store) -> Result<Arc<LoadedPolicy>> {
        let in_force = self.current(store);
        match &in_force.fault {
            Some(fault) if fault.refuses => anyhow::bail!("{}", fault.message),
            _ => Ok(in_force),
        }
    }

    pub fn reload(&self, store: &Store) -> Arc<LoadedPolicy> {
        let mut current = self.current.lock();
        *current = (watch(&self.home), Arc::new(load(&self.home, store)));
        Arc::clone(&current.1)
    }
}

fn watch(home: &Home) -> Vec<Watched> {
    [home.policy(), home.programs()]
        .into_iter()
        .chain(home.program_files())
        .map(Watched::new)
        .collect()
}

impl Sources {
    fn read(home: &Home) -> Result<Self> {
        let unreadable = |path: &PathBuf| format!("cannot read {}", path.display());
        let policy = match fs::read_to_string(home.policy()) {
            Err(error) if error.kind() == ErrorKind::NotFound && !home.policy().is_symlink() => {
                None
            }
            text => Some(text.with_context(|| unreadable(&home.policy()))?),
        };
        let programs = home.program_files().into_iter().map(|path| {
            let text = fs::read_to_string(&path).with_context(|| unreadable(&path))?;
            Ok((path.display().to_string(), text))
        });
        Ok(Self { policy, programs: programs.collect::<Result<_>>()? })
    }

    fn compile(&self, home: &Home) -> Result<LoadedPolicy> {
        let policy = match &self.policy {
            Some(text) => Policy::parse(&home.policy().to_string_lossy(), text)?,
            None => Policy::defaults(),
        };
        Ok(LoadedPolicy {
            policy,
            text: self.policy.clone().unwrap_or_default(),
            programs: Programs::with_user_files(&self.programs)?,
            fault: None,
        })
    }
}

/// The last good policy is kept in the database, since the gate comes and goes unseen.
fn load(home: &Home, store: &Store) -> LoadedPolicy {
    let stored = store.read(|sql| store::setting(sql, LAST_GOOD)).ok().flatten();
    let last_good: Sources =
        stored.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let error = match Sources::read(home).and_then(|new| Ok((new.compile(home)?, new))) {
        Ok((in_force, sources)) => {
            if sources != last_good
                && let Err(error) = keep(store, &sources, &in_force)
            {
                tracing::warn!("the change of policy is not recorded: {error:#}");
            }
            return in_force;
        }
        Err(error) => error,
    };
    let fallback = last_good.policy.as_ref().and_then(|_| last_good.compile(home).ok());
    let refuses = fallback.is_none();
    let consequence =
        if refuses { "every action is refused" } else { "the last good one is in force" };
    let message =
        format!("the policy has a mistake, and {consequence} until it is mended:\n{error:#}");
    tracing::error!("{message}");
    let fault = Some(Fault { message, refuses, announced: AtomicBool::new(false) });
    let defaults = || LoadedPolicy {
        policy: Policy::defaults(),
        text: String::new(),
        programs: Programs::builtin(),
        fault: None,
    };
    LoadedPolicy { fault, ..fallback.unwrap_or_else(defaults) }
}

fn keep(store: &Store, sources: &Sources, in_force: &LoadedPolicy) -> Result<()> {
    let hash = hex::encode(in_force.policy.hash());
    let mut draft = Draft::control(format!("the policy changed; its hash is {hash}"))?;
    store.commit(Durability::Committed, |transaction| {
        transaction.append(&mut draft)?;
        store::set_setting(transaction.sql, LAST_GOOD, Some(&serde_json::to_string(sources)?))
    })
}
