//! Moves a user's log, key and policy to the system gate.
//!
//! The old home is the agent's to rearrange, even while root reads it. So only files that its user
//! owns are copied, and only that user's own rights are used to remove them.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, chown, fchown};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sneck_door::Socket;
use sneck_log::{Reader, SigningKey};
use sneck_proto::{ControlReply, ControlRequest};

use super::account::UserAccount;

const DATABASE: &str = "sneck.db";
/// What doors and `sneck setup` keep for the user, and what a gate makes anew.
const STAYING: &[&str] = &[
    "secrets",
    "logins",
    "backups",
    "uninstall",
    "uninstall.py",
    "moved.json",
    "door.sock",
    "control.sock",
    "gate.lock",
    "gate.log",
    "sneck.db-shm",
];
const DEEPEST: usize = 8;

/// The database comes last, since finding it in the new home means that the move is complete.
fn state_in(home: &Path) -> Vec<OsString> {
    let entries = fs::read_dir(home).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.retain(|name| !STAYING.iter().any(|staying| name == staying));
    names.sort_by_key(|name| name == DATABASE);
    names
}

/// Any other folder must not be taken for a home, and emptied.
pub fn has_state(home: &Path) -> bool {
    has_log(home) || home.ends_with(".sneck") && !state_in(home).is_empty()
}

pub fn has_log(home: &Path) -> bool {
    home.join(DATABASE).exists()
}

pub fn move_home(from: &Path, agent: &UserAccount, to: &Path, gate: &UserAccount) -> Result<()> {
    let _locks = (stop_gate(from, agent)?, stop_gate(to, gate)?);
    let staging = tempfile::tempdir_in(to.parent().context("the new home has no folder")?)?;
    let names = state_in(from);
    for name in &names {
        copy(&from.join(name), agent, &staging.path().join(name), gate, DEEPEST)?;
    }
    verify(staging.path()).with_context(|| {
        format!(
            "the log does not verify, so nothing was moved; set {} aside to begin a new one",
            from.display()
        )
    })?;
    for name in state_in(staging.path()) {
        fs::rename(staging.path().join(&name), to.join(name))?;
    }
    File::open(to)?.sync_all()?;
    let moved = names.into_iter().chain(["sneck.db-shm".into()]).map(|name| from.join(name));
    let removed = agent.command("rm").args(["-rf", "--"]).args(moved).status()?;
    ensure!(removed.success(), "the old key is still in {}; remove it", from.display());
    Ok(())
}

/// Ends the home's gate, if it has one, and gives the lock that keeps another from starting.
pub fn stop_gate(home: &Path, owner: &UserAccount) -> Result<Option<File>> {
    let path = home.join("gate.lock");
    if !path.exists() {
        return Ok(None);
    }
    let lock = open_owned(&path, owner)?;
    for _ in 0..50 {
        if lock.try_lock().is_ok() {
            return Ok(Some(lock));
        }
        if let Ok(mut gate) = UnixStream::connect(home.join(Socket::Control.file_name())) {
            gate.set_read_timeout(Some(Duration::from_secs(20)))?;
            sneck_proto::write_frame(&mut gate, &ControlRequest::Stop, "")?;
            if let Ok((ControlReply::Refused(why), _)) = sneck_proto::read_frame(&mut gate) {
                bail!("{}", sneck_core::text::visible(&why));
            }
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    bail!("the gate of {} does not stop; close {}'s agents first", home.display(), owner.name)
}

fn open_owned(path: &Path, owner: &UserAccount) -> Result<File> {
    let file =
        File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    let found = file.metadata()?;
    ensure!(
        found.is_file() && found.uid() == owner.uid,
        "{} is not a file of {}'s",
        path.display(),
        owner.name
    );
    Ok(file)
}

fn copy(
    source: &Path,
    agent: &UserAccount,
    target: &Path,
    gate: &UserAccount,
    depth: usize,
) -> Result<()> {
    if source.is_dir() {
        let deeper = depth.checked_sub(1).context("its folders are nested too deeply")?;
        DirBuilder::new().mode(0o700).create(target)?;
        for entry in fs::read_dir(source)? {
            let name = entry?.file_name();
            copy(&source.join(&name), agent, &target.join(name), gate, deeper)?;
        }
        return Ok(chown(target, Some(gate.uid), Some(gate.gid))?);
    }
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(target)?;
    io::copy(&mut open_owned(source, agent)?, &mut file)?;
    fchown(&file, Some(gate.uid), Some(gate.gid))?;
    Ok(file.sync_all()?)
}

fn verify(home: &Path) -> Result<()> {
    let Some(log) = Reader::open(&home.join(DATABASE))? else { return Ok(()) };
    let key =
        SigningKey::from_hex(&fs::read_to_string(home.join("key")).context("it has no key")?)?;
    let checkpoint = fs::read_to_string(home.join("checkpoint")).ok();
    let anchor = checkpoint.map(|note| {
        sneck_log::verify::TrustedCheckpoint::open("its checkpoint", &note, key.public())
    });
    sneck_log::verify::database(&log, key.public(), Some(&key), anchor.transpose()?.as_slice())?;
    Ok(())
}
