//! Installing and removing the system gate, as steps that can be shown before they are taken.

use std::fmt;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sneck_door::SystemGate;

use super::account::{UserAccount, output};
use super::migrate;
use super::platform::{self, Platform};

const PLATFORM: Platform = Platform::THIS;

pub struct Step {
    what: String,
    work: Box<dyn FnOnce() -> Result<()>>,
}

impl Step {
    fn new(what: String, work: impl FnOnce() -> Result<()> + 'static) -> Self {
        Self { what, work: Box::new(work) }
    }

    fn note(what: String) -> Self {
        Self::new(format!("note: {what}"), || Ok(()))
    }

    fn run(words: Vec<String>) -> Self {
        Self::new(format!("run `{}`", words.join(" ")), move || output(&words).map(drop))
    }

    /// For a command whose failure means that there was nothing to do.
    fn attempt(words: Vec<String>) -> Self {
        let Self { what, work } = Self::run(words);
        Self::new(what, || work().or(Ok(())))
    }

    fn remove(path: PathBuf) -> Option<Self> {
        path.exists().then(|| {
            Self::new(format!("remove {}", path.display()), move || Ok(fs::remove_file(path)?))
        })
    }

    pub fn take(self) -> Result<()> {
        (self.work)().with_context(|| format!("cannot {}", self.what))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.what)
    }
}

/// Every step can be taken again, so an install that failed halfway is mended by another.
/// `from` is the user's present home, if that is not `~/.sneck`.
pub fn install(user: &str, from: Option<PathBuf>, dry_run: bool) -> Result<Vec<Step>> {
    if !dry_run {
        super::ensure_root("install")?;
    }
    let (agent, name, home) = (UserAccount::find(user)?, PLATFORM.user(), PLATFORM.home());
    let gate = UserAccount::find(name).ok();
    ensure!(
        agent.uid != 0 && gate.as_ref().is_none_or(|gate| gate.uid != agent.uid),
        "{} controls the gate, so it cannot be the agent's user; name another with --agent-user",
        agent.name
    );
    ensure!(
        gate.as_ref().is_none_or(|gate| gate.home == home && gate.uid != 0),
        "there is a user {name} already, and it is not the gate's"
    );
    let mut agent_uids =
        SystemGate::installed()?.map(|system| system.agent_uids).unwrap_or_default();
    agent_uids.retain(|uid| *uid != agent.uid);
    agent_uids.push(agent.uid);

    let mut steps = Vec::new();
    if gate.is_none() {
        steps.extend(PLATFORM.add_user()?.into_iter().map(Step::run));
    }
    steps.push(Step::new(format!("create {} for the user {name}", home.display()), make_home));
    let mut binary = std::env::current_exe()?.canonicalize()?;
    let is_public = |path: &Path| path.metadata().is_ok_and(|found| found.mode() & 0o001 != 0);
    let stays = changeable_by_others(&binary).is_none()
        && binary.ancestors().all(is_public)
        && !["/home", "/root", "/tmp", "/var/tmp"].iter().any(|hidden| binary.starts_with(hidden))
        && binary.to_str().is_some_and(platform::is_plain);
    if !stays {
        let source = std::mem::replace(&mut binary, PLATFORM.folder().join("bin/sneck"));
        let (what, copy) =
            (format!("copy {} to {}", source.display(), binary.display()), binary.clone());
        steps.push(Step::new(what, move || put(&copy, &fs::read(source)?, 0o755)));
    }
    let (file, service) = (Path::new(PLATFORM.service_file()), PLATFORM.service(&binary)?);
    if file.exists() {
        steps.extend(PLATFORM.stop().into_iter().map(Step::attempt));
    }
    let shown: String =
        service.lines().filter(|_| dry_run).map(|line| format!("\n    {line}")).collect();
    steps.push(Step::new(format!("write {}{shown}", file.display()), move || {
        put(file, service.as_bytes(), 0o644)
    }));

    // Before the move, so that no door starts a private gate on what is being moved.
    let what =
        format!("write {}, which sends {}'s doors to this gate", SystemGate::FILE, agent.name);
    steps.push(Step::new(what, move || {
        let system = SystemGate {
            home: PLATFORM.home(),
            gate_uid: UserAccount::find(name)?.uid,
            agent_uids,
        };
        put(Path::new(SystemGate::FILE), &serde_json::to_vec_pretty(&system)?, 0o644)
    }));
    let named = from.is_some();
    let from = from.unwrap_or_else(|| agent.home.join(".sneck"));
    ensure!(!named || from.is_dir(), "there is no home at {}", from.display());
    let (old, new) = (from.display().to_string(), home.display().to_string());
    if migrate::has_state(&from) && migrate::has_log(&home) {
        steps.push(Step::note(format!(
            "{new} has a log already, so the log and policy in {old} stay where they are, unused"
        )));
    } else if migrate::has_state(&from) {
        let what = format!("stop the gate of {old}, and move its log, key and policy to {new}");
        steps.push(Step::new(what, move || {
            migrate::move_home(&from, &agent, &home, &UserAccount::find(name)?)
        }));
    }
    steps.extend(PLATFORM.start().into_iter().map(Step::run));
    if !PLATFORM.is_booted() {
        let start = format!("runuser -u {name} -- {} gate", binary.display());
        steps.push(Step::note(format!("systemd is not running, so start the gate with `{start}`")));
    }
    Ok(steps)
}

pub fn uninstall(dry_run: bool) -> Result<Vec<Step>> {
    if !dry_run {
        super::ensure_root("uninstall")?;
    }
    let (file, home) = (Path::new(PLATFORM.service_file()), PLATFORM.home());
    let mut steps = Vec::new();
    if file.exists() {
        steps.extend(PLATFORM.stop().into_iter().map(Step::attempt));
    }
    let gate = UserAccount::find(PLATFORM.user()).ok().filter(|gate| gate.home == home);
    if let Some(gate) = gate.clone().filter(|_| home.exists()) {
        let what = format!(
            "stop the gate, and leave its log, key and policy to root in {}",
            home.display()
        );
        steps.push(Step::new(what, move || {
            let _lock = migrate::stop_gate(&home, &gate)?;
            fs::set_permissions(&home, Permissions::from_mode(0o700))?;
            give(&home, 0, 0)
        }));
    }
    let files = [file.into(), SystemGate::FILE.into(), PLATFORM.folder().join("bin/sneck")];
    steps.extend(files.into_iter().filter_map(Step::remove));
    if gate.is_some() {
        steps.extend(PLATFORM.remove_user().into_iter().map(Step::run));
    }
    Ok(steps)
}

/// The first of the path and its folders that anyone but root could change or replace.
pub(super) fn changeable_by_others(path: &Path) -> Option<&Path> {
    let is_roots =
        |path: &&Path| path.metadata().is_ok_and(|it| it.uid() == 0 && it.mode() & 0o022 == 0);
    path.ancestors().find(|step| !is_roots(step))
}

/// Others may pass through it to the door socket, and can list and open nothing.
fn make_home() -> Result<()> {
    let (gate, home) = (UserAccount::find(PLATFORM.user())?, PLATFORM.home());
    folder(PLATFORM.folder(), 0o755)?;
    folder(&home, 0o711)?;
    give(&home, gate.uid, gate.gid)
}

fn folder(path: &Path, mode: u32) -> Result<()> {
    fs::create_dir_all(path)?;
    Ok(fs::set_permissions(path, Permissions::from_mode(mode))?)
}

fn give(path: &Path, uid: u32, gid: u32) -> Result<()> {
    lchown(path, Some(uid), Some(gid))?;
    if path.symlink_metadata()?.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| give(&entry?.path(), uid, gid))?;
    }
    Ok(())
}

/// Whole or not at all, and whatever root's umask is.
fn put(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let parent = path.parent().context("it has no folder")?;
    if !parent.exists() {
        folder(parent, 0o755)?;
    }
    let mut file = tempfile::NamedTempFile::new_in(parent)?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
