//! The policy in force, read again whenever its files change.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sneck_core::Allowances;
use sneck_door::Home;
use sneck_policy::{Layer, LayerKind, Origin, Policy};
use sneck_shell::Programs;

use crate::policy_files::{PolicyReader, Watched, roots};
use crate::store::{self, Draft, Durability, Store};

const LAST_GOOD: &str = "last good policy";
/// An editor may empty or remove the file for a moment, which must not read as "no policy".
const SETTLE: Duration = Duration::from_millis(40);

/// What actions are judged by. A call keeps the one that it began with.
pub struct LoadedPolicy {
    pub policy: Policy,
    /// The user's own file. Empty if there is none.
    pub text: String,
    pub programs: Programs,
    pub fault: Option<Fault>,
}

pub struct Fault {
    pub message: String,
    /// There is no good policy to go on with, so every action is refused.
    pub refuses: bool,
    /// A file with a mistake may confine more than the policy in force.
    may_confine: bool,
    pub announced: AtomicBool,
}

pub struct Policies {
    home: Home,
    current: Mutex<(Vec<Watched>, Arc<LoadedPolicy>)>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Sources {
    policy: Option<String>,
    programs: Vec<(String, String)>,
    /// The layers besides the user's own.
    #[serde(default)]
    layers: Vec<(Origin, String)>,
}

impl Policies {
    pub fn open(home: &Home, store: &Store) -> Result<Self> {
        let current = Mutex::new(load(home, store));
        Ok(Self { home: home.clone(), current })
    }

    pub fn current(&self, store: &Store) -> Arc<LoadedPolicy> {
        let mut current = self.current.lock();
        if current.0.iter().any(Watched::has_changed) {
            std::thread::sleep(SETTLE);
            *current = load(&self.home, store);
        }
        Arc::clone(&current.1)
    }

    pub fn sandbox(&self, store: &Store, name: &str) -> Result<Option<Allowances>> {
        let in_force = self.current(store);
        match &in_force.fault {
            Some(fault) if fault.may_confine => anyhow::bail!("{}", fault.message),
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
        *current = load(&self.home, store);
        Arc::clone(&current.1)
    }
}

/// The layers of one kind. The user's come with their programs.
type Part = (Vec<Layer>, Vec<(String, String)>, Programs);

fn part(layers: Vec<Layer>, files: Vec<(String, String)>) -> Result<Part> {
    let programs = Programs::with_user_files(&files)?;
    Ok((layers, files, programs))
}

impl Sources {
    fn part(&self, home: &Home, kind: LayerKind) -> Option<Part> {
        let own = self
            .policy
            .clone()
            .map(|text| (Origin::new(LayerKind::User, home.policy().to_string_lossy()), text));
        let texts =
            self.layers.iter().cloned().chain(own).filter(|(origin, _)| origin.kind == kind);
        let layers = texts.map(|(origin, text)| Layer::parse(origin, &text).ok());
        let layers = layers.collect::<Option<Vec<_>>>().filter(|layers| !layers.is_empty())?;
        part(layers, if kind == LayerKind::User { self.programs.clone() } else { Vec::new() }).ok()
    }
}

/// The last good policy is kept in the database, since the gate comes and goes unseen. Each kind of
/// layer falls back by itself, so that a mistake in one holds up no change to another.
fn load(home: &Home, store: &Store) -> (Vec<Watched>, Arc<LoadedPolicy>) {
    let stored = store.read(|sql| store::setting(sql, LAST_GOOD)).ok().flatten();
    let last_good: Sources =
        stored.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let mut reader = PolicyReader::new(home);
    let (mut layers, mut program_files, mut programs) = Part::default();
    let (mut errors, mut refuses, mut may_confine) = (Vec::new(), false, false);
    for (kind, path) in roots(home) {
        let files = if kind == LayerKind::User { reader.programs() } else { Ok(Vec::new()) };
        let read = reader.layers(kind, path).and_then(|layers| part(layers, files?));
        let found = read.unwrap_or_else(|error| {
            errors.push(format!("{error:#}"));
            may_confine |= reader.mentions_sandbox;
            let fallback = last_good.part(home, kind);
            refuses |= fallback.is_none();
            for layer in fallback.iter().flat_map(|part| &part.0) {
                reader.protect(Path::new(&layer.origin.file));
            }
            fallback.unwrap_or_default()
        });
        layers.extend(found.0);
        if kind == LayerKind::User {
            (program_files, programs) = (found.1, found.2);
        }
    }
    let fault = (!errors.is_empty()).then(|| {
        let consequence =
            if refuses { "every action is refused" } else { "the last good one is in force" };
        let errors = errors.join("\n");
        let message =
            format!("the policy has a mistake, and {consequence} until it is mended:\n{errors}");
        tracing::error!("{message}");
        Fault { message, refuses, may_confine, announced: AtomicBool::new(false) }
    });
    let policy = reader.policy(layers);
    let others = policy.layers().iter().filter(|layer| !layer.origin.is_users_own());
    let sources = Sources {
        policy: policy.users_own().map(|layer| layer.text.clone()),
        programs: program_files,
        layers: others.map(|layer| (layer.origin.clone(), layer.text.clone())).collect(),
    };
    let text = sources.policy.clone().unwrap_or_default();
    let in_force = LoadedPolicy { policy, text, programs, fault };
    if !refuses
        && sources != last_good
        && let Err(error) = keep(store, &sources, &in_force)
    {
        tracing::warn!("the change of policy is not recorded: {error:#}");
    }
    (reader.watched, Arc::new(in_force))
}

/// Writes the user's policy and programs, as last in force, into a home that has lost them.
pub fn put_back(home: &Home, store: &Store) -> Result<()> {
    let Some(stored) = store.read(|sql| store::setting(sql, LAST_GOOD))? else { return Ok(()) };
    let Sources { policy, programs, .. } = serde_json::from_str(&stored)?;
    let programs = programs.into_iter().filter_map(|(name, text)| {
        Some((home.programs().join(Path::new(&name).file_name()?), text))
    });
    for (path, text) in policy.map(|text| (home.policy(), text)).into_iter().chain(programs) {
        if !path.exists() {
            sneck_os::file::rewrite(&path, text)?;
        }
    }
    Ok(())
}

fn keep(store: &Store, sources: &Sources, in_force: &LoadedPolicy) -> Result<()> {
    let hash = hex::encode(in_force.policy.hash());
    let mut draft = Draft::control(format!("the policy changed; its hash is {hash}"))?;
    store.commit(Durability::Committed, |transaction| {
        transaction.append(&mut draft)?;
        store::set_setting(transaction.sql, LAST_GOOD, Some(&serde_json::to_string(sources)?))
    })
}
