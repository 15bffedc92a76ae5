//! Getting agents working again: after a full disk, a lost key or a damaged log, or from a backup.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use sneck_core::undo::size_text;
use sneck_door::{Home, Socket};
use sneck_gate::{KeyChoice, Recovery};
use sneck_os::tree::free_bytes;
use sneck_proto::{ControlRequest, Operation};
use sneck_web::Control;

use super::request::{self, Refused};

/// With less room than this, `recover` makes some.
const NEARLY_FULL: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct KeyOptions {
    /// A copy of the signing key, to put back
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Go on under a new signing key
    #[arg(long, conflicts_with = "key")]
    new_key: bool,
}

impl KeyOptions {
    fn choice(self) -> KeyChoice {
        let otherwise = if self.new_key { KeyChoice::New } else { KeyChoice::Present };
        self.key.map_or(otherwise, KeyChoice::File)
    }
}

pub fn recover(home: &Home, key: KeyOptions) -> Result<String> {
    let stop = || stop_gate(home);
    let recovery = Recovery::new(home, key.choice(), &stop)?;
    if !home.gate_path().exists() {
        bail!("there is no {}; an agent's first action makes it", home.gate_path().display());
    }
    let is_full = free_bytes(home.gate_path())? < NEARLY_FULL
        || request::status(home).ok().flatten().is_some_and(|it| it.log_fault.is_some());
    let made_room = is_full.then(|| make_room(home));
    let done = match (recovery.recover()?, made_room) {
        (Some(done), _) => done,
        (None, Some(made_room)) => made_room?,
        (None, None) => "The key, the log and the disk are sound; nothing was changed.".into(),
    };
    Ok(done + &with_gate(home)?)
}

pub fn restore(home: &Home, file: &Path, key: KeyOptions) -> Result<String> {
    let stop = || stop_gate(home);
    let restored = Recovery::new(home, key.choice(), &stop)?.restore(file);
    Ok(restored.with_context(|| format!("cannot restore {}", file.display()))? + &with_gate(home)?)
}

fn make_room(home: &Home) -> Result<String> {
    let compacted = Control::new(home)?.operate(Operation::Compact { passphrase: None });
    let compacted = compacted
        .context("sneck cannot make room by itself; free 50 MB of the disk, and agents go on")?;
    let free = size_text(free_bytes(home.gate_path())?);
    Ok(home.in_hints(&format!(
        "The disk was full. sneck has released its reserve and compressed the log, and lost nothing: \
         {compacted}.\nThe disk has {free} free. Free more of it soon; `sneck retention 7d --once` \
         deletes the payloads that are older than a week."
    )))
}

/// A gate that is ending anyway may not answer.
fn stop_gate(home: &Home) -> Result<()> {
    let Ok(mut stream) = Socket::Control.connect(home) else { return Ok(()) };
    match request::exchange(&stream, &ControlRequest::Stop) {
        Err(error) if error.is::<Refused>() => Err(error),
        _ => {
            let _closes_with_the_gate = stream.read(&mut [0]);
            Ok(())
        }
    }
}

/// The proof of a recovery is a gate that starts. A service starts by itself.
fn with_gate(home: &Home) -> Result<String> {
    if home.system().is_none() {
        request::connect(home)?;
    }
    let is_frozen = request::status(home)?.is_some_and(|status| status.frozen);
    Ok(if is_frozen { "" } else { "\nAgents can work." }.into())
}
