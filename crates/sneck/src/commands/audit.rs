//! What an auditor is given: the public key, a checkpoint, an export or a proof.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use sneck_door::{Home, Identity, Link, Socket};
use sneck_log::{Checkpoint, LogError, PublicKey, Reader, export, proof};
use sneck_proto::DoorKind;

use super::passphrase::{Need, unlock};
use super::say;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the log's public key, making the key if there is none
    Keygen,
    /// Print a signed summary of the log so far; keep it elsewhere, for `verify --since`
    Checkpoint,
    /// Write the log as JSON Lines that anyone can verify
    Export {
        /// The file to write, or `-` for stdout
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Withhold arguments, results, prompts and reasons; the export still verifies
        #[arg(long)]
        no_payloads: bool,
        /// Write an SQLite database instead, in which the views `actions` and `events` show it all
        #[arg(long)]
        sqlite: bool,
    },
    /// Print a proof that one action is in the log, revealing no other
    Prove {
        /// The action's number, as `log` shows it
        seq: u64,
    },
}

impl Command {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        let key = sneck_gate::ensure_key(home)?.public().clone();
        match self {
            Self::Keygen => say(key)?,
            Self::Checkpoint => say(signed_log(home, &key)?.checkpoint()?.trim_end())?,
            Self::Prove { seq } => {
                say(proof::prove(&signed_log(home, &key)?, &key, seq)?.trim_end())?
            }
            Self::Export { out, no_payloads, sqlite } => {
                let log = signed_log(home, &key)?;
                let log = if no_payloads { log } else { unlock(log, Need::Required)? };
                let write = |file: &mut dyn Write| {
                    let mut file = BufWriter::new(file);
                    let count = export::write(&log, &key, !no_payloads, &mut file)?;
                    anyhow::Ok(file.flush().map(|()| count)?)
                };
                let count = if sqlite {
                    write_database(home, &out, |path| {
                        export::write_database(&log, &key, !no_payloads, path)
                    })
                } else if out == Path::new("-") {
                    write(&mut io::stdout().lock())
                } else {
                    write_private(&out, write)
                };
                let count = count.with_context(|| format!("cannot export to {}", out.display()))?;
                tracing::info!(
                    "exported {count} records; check them with `sneck verify --file {} --pubkey {key}`",
                    out.display()
                );
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn write_database(
    home: &Home,
    out: &Path,
    write: impl FnOnce(&Path) -> Result<u64, LogError>,
) -> Result<u64> {
    ensure!(out != Path::new("-"), "a database needs a file");
    let out = sneck_os::file::real_path(&std::path::absolute(out)?);
    ensure!(
        !out.starts_with(home.gate_path()),
        "that is sneck's home, whose files it could replace"
    );
    Ok(sneck_os::file::replace_with(&out, |draft| write(draft.path()))?)
}

fn write_private(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<u64>) -> Result<u64> {
    write(&mut sneck_os::file::private().write(true).create(true).truncate(true).open(path)?)
}

/// Has a running gate write what it still holds, so that the reader sees every outcome so far.
pub(super) fn fresh_log(home: &Home) -> Result<Option<Reader>> {
    if Socket::Door.connect(home).is_ok()
        && let Err(error) = seal(home)
    {
        tracing::warn!("the latest outcomes may be missing: {error}");
    }
    Ok(Reader::open(&home.database())?)
}

/// The log with every record signed. Starts the gate only if a crash left some unsigned.
pub(super) fn signed_log(home: &Home, key: &PublicKey) -> Result<Reader> {
    if let Some(log) = fresh_log(home)?
        && Checkpoint::open(&log.checkpoint()?, key).context("the database's checkpoint")?.size
            >= log.size()?
    {
        return Ok(log);
    }
    seal(home)?;
    Reader::open(&home.database())?.context("there is no log yet")
}

fn seal(home: &Home) -> Result<String> {
    let identity = Identity {
        agent: String::new(),
        door: DoorKind::Command,
        conversation: None,
        server: None,
        cwd: None,
    };
    Ok(Link::open(home, identity)?.seal()?)
}
