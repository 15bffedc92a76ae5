//! Running a log: encryption at rest, retention, backups and the export to a collector.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sneck_core::undo::{Limits, parse_size, size_text};
use sneck_door::Home;
use sneck_log::{Reader, backup, retention, verify};
use sneck_os::path::canonical;
use sneck_proto::Operation;
use sneck_undo::{Keys, Store};
use sneck_web::Control;
use sneck_web::otlp::{Collector, Exporter};

use super::audit::signed_log;
use super::passphrase::{self, Need};
use super::recovery::{self, KeyOptions};
use super::say;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Encrypt the log's payloads (arguments, results, prompts) under a passphrase, or say whether they are
    Encryption {
        #[command(subcommand)]
        change: Option<Encryption>,
    },
    /// Delete the log's payloads past an age, or say how long they are kept; the log still verifies
    Retention {
        /// Such as `30d` or `12h`, or `off` to keep them for ever
        #[arg(value_parser = age)]
        age: Option<Age>,
        /// Prune now, and leave the setting as it is
        #[arg(long, requires = "age")]
        once: bool,
        /// Prune the oldest payloads whenever the log is larger than this, such as `2GB`, or `off`
        #[arg(long, value_name = "SIZE", value_parser = size, conflicts_with = "age")]
        max_size: Option<Size>,
    },
    /// Compress the log now, and give its unused space back; the gate also does so by itself
    Compact,
    /// Get agents working again after a full disk, a lost key or a damaged log
    Recover(KeyOptions),
    /// Put a backup's log in the place of this home's, and keep the earlier files
    Restore {
        /// What `sneck backup` wrote
        file: PathBuf,
        #[command(flatten)]
        key: KeyOptions,
    },
    /// Write a consistent, verified copy of the database, also while agents are at work
    Backup {
        /// Where to write the copy
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Send new records and checkpoints to an OpenTelemetry collector
    Otlp(Otlp),
}

#[derive(clap::Subcommand)]
pub enum Encryption {
    /// Encrypt all payloads, past and future, under SNECK_PASSPHRASE or one that you type
    On,
    /// Store them in clear again
    Off,
    /// Change the passphrase, to SNECK_NEW_PASSPHRASE or one that you type
    Passphrase,
}

#[derive(clap::Args)]
pub struct Otlp {
    /// The collector's OTLP/HTTP address, such as http://localhost:4318
    #[arg(long, env = "OTEL_EXPORTER_OTLP_ENDPOINT", value_name = "URL")]
    endpoint: String,
    /// Headers to send, with percent-encoded values
    #[arg(
        long = "header",
        env = "OTEL_EXPORTER_OTLP_HEADERS",
        hide_env_values = true,
        value_name = "NAME=VALUE",
        value_delimiter = ','
    )]
    headers: Vec<String>,
    /// Also send the redacted arguments, results, prompts and reasons
    #[arg(long)]
    payloads: bool,
    /// Go on sending records as they come, and wait out any outage
    #[arg(long, short)]
    follow: bool,
    /// Begin at this record [default: where the last run to this endpoint stopped]
    #[arg(long, value_name = "SEQ")]
    from: Option<u64>,
}

/// `None` is for ever.
#[derive(Clone)]
pub struct Age(Option<Duration>);

/// `None` is no cap.
#[derive(Clone)]
pub struct Size(Option<u64>);

fn size(text: &str) -> Result<Size, String> {
    match text.trim().to_ascii_lowercase().as_str() {
        "off" => Ok(Size(None)),
        // A bare number could be meant as gigabytes, and pruning cannot be undone.
        text => (parse_size(text).filter(|bytes| (1_000_000..1 << 60).contains(bytes)))
            .map(|bytes| Size(Some(bytes)))
            .ok_or_else(|| "write it like 500MB or 2GB, at least 1MB, or `off`".into()),
    }
}

fn age(text: &str) -> Result<Age, String> {
    if text.trim().eq_ignore_ascii_case("off") {
        return Ok(Age(None));
    }
    // `6m` could be meant as months, and pruning cannot be undone.
    let text = text.trim().to_ascii_lowercase();
    if text.strip_suffix('m').is_some_and(|count| count.trim().parse::<u64>().is_ok()) {
        return Err("write `min` for minutes or `mo` for months".into());
    }
    let now = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC);
    let then = text.parse::<jiff::Span>().and_then(|span| now.checked_sub(span));
    let seconds = then.map(|then| now.timestamp().duration_since(then.timestamp()).as_secs());
    match seconds.ok().and_then(|seconds| u64::try_from(seconds).ok()) {
        Some(seconds @ 1..) => Ok(Age(Some(Duration::from_secs(seconds)))),
        _ => Err("write it like 30d, 12h or 6mo, at least 1s, or `off`".into()),
    }
}

impl Command {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        let operate = |operation| Control::new(home)?.operate(operation);
        let done = match self {
            Self::Encryption { change: None } => encryption_state(home)?,
            Self::Encryption { change: Some(change) } => {
                let operation = change.operation(home)?;
                with_saved_files(home, &operation, || operate(operation.clone()))?
            }
            Self::Compact => {
                let passphrase = passphrase::from_environment(passphrase::CURRENT)?;
                operate(Operation::Compact { passphrase })?
            }
            Self::Recover(key) => recovery::recover(home, key)?,
            Self::Restore { file, key } => recovery::restore(home, &file, key)?,
            Self::Retention { max_size: Some(Size(bytes)), .. } => operate(Operation::Cap(bytes))?,
            Self::Retention { age: None, .. } => retention_state(home)?,
            Self::Retention { age: Some(Age(age)), once: false, .. } => {
                operate(Operation::Retain(age))?
            }
            Self::Retention { age: Some(Age(age)), once: true, .. } => {
                operate(Operation::Prune(age.context("--once needs an age, such as 30d")?))?
            }
            Self::Backup { out } => back_up(home, &out)
                .with_context(|| format!("cannot back up to {}", out.display()))?,
            Self::Otlp(options) => options.run(home)?,
        };
        say(done)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Encryption {
    fn operation(self, home: &Home) -> Result<Operation> {
        let encrypted = is_encrypted(home)?;
        ensure!(encrypted || matches!(self, Self::On), "the log is not encrypted");
        let passphrase =
            if encrypted { passphrase::current() } else { passphrase::new(passphrase::CURRENT) }?;
        Ok(match self {
            Self::On => Operation::Encrypt { passphrase },
            Self::Off => Operation::Decrypt { passphrase },
            Self::Passphrase => Operation::ChangePassphrase {
                old: passphrase,
                new: passphrase::new(passphrase::NEXT)?,
            },
        })
    }
}

/// The saved files follow the log to its new key, or out of encryption.
fn with_saved_files(
    home: &Home,
    operation: &Operation,
    switch: impl FnOnce() -> Result<String>,
) -> Result<String> {
    let (Operation::Encrypt { passphrase } | Operation::Decrypt { passphrase }) = operation else {
        return switch();
    };
    if !home.path().join(Store::NAME).exists() {
        return switch();
    }
    let locked_key = || {
        anyhow::Ok(
            Reader::open(&home.database())?.map(|log| log.locked_key()).transpose()?.flatten(),
        )
    };
    let open = |keys| Store::open(home.path(), Limits::default(), keys, sneck_undo::patience());
    // An `on` that was cut off has left the files in clear.
    let old_key = locked_key()?.filter(|_| matches!(operation, Operation::Decrypt { .. }));
    let unlocked = old_key.as_ref().map(|key| key.unlock(passphrase)).transpose()?.map(Into::into);
    let old = open(Keys { public: old_key.map(|key| key.public()), unlocked })?;
    let done = switch()?;
    let new = open(Keys { public: locked_key()?.map(|key| key.public()), unlocked: None })?;
    old.alone(sneck_undo::patience(), || old.move_to(&new))?;
    Ok(done)
}

fn is_encrypted(home: &Home) -> Result<bool> {
    let log = Reader::open(&home.database())?;
    Ok(log.map(|log| log.locked_key()).transpose()?.flatten().is_some())
}

fn encryption_state(home: &Home) -> Result<String> {
    let on = format!("`sneck{} encryption on`", home.option());
    let Some(log) =
        Reader::open(&home.database())?.filter(|_| is_encrypted(home).is_ok_and(|is| is))
    else {
        return Ok(format!("payloads are in clear; {on} encrypts them"));
    };
    Ok(match log.payloads_in_clear()? {
        0 => "payloads are encrypted".into(),
        left => format!("{left} payloads are still in clear; {on} finishes encrypting them"),
    })
}

fn retention_state(home: &Home) -> Result<String> {
    let log = Reader::open(&home.database())?;
    let age = log.as_ref().map(Reader::retention).transpose()?.flatten();
    let mut state =
        format!("payloads are kept for {}", age.map_or("ever".into(), retention::spelled));
    if let Some(cap) = log.map(|log| retention::size_cap(log.sql())).transpose()?.flatten() {
        let (size, pruned) = (size_text(cap.bytes), cap.pruned);
        state += &format!(
            ", unless the log passes {size}: then the oldest are pruned ({pruned} so far)"
        );
    }
    Ok(state)
}

fn back_up(home: &Home, out: &Path) -> Result<String> {
    ensure!(home.database().exists(), "nothing has been recorded in {}", home.path().display());
    ensure!(!out.is_dir(), "it is a folder; name a file in it");
    let folder = canonical(std::path::absolute(out)?.parent().context("it is no file")?)?;
    ensure!(folder != home.path(), "that is sneck's home, whose files it could replace");
    let key = sneck_gate::ensure_key(home)?;
    signed_log(home, key.public())?;
    // A copy that does not verify must not replace an earlier one that does.
    let records = sneck_os::file::replace_with(out, |copy| {
        backup::write(&home.database(), copy.path(), key.public())?;
        let log = Reader::open(copy.path())?.context("the copy is empty")?;
        anyhow::Ok(verify::database(&log, key.public(), Some(&key), &[])?.records)
    })?;
    sneck_os::file::sync_folder(&folder)?;
    Ok(format!("backed up and verified {records} records in {}", out.display()))
}

impl Otlp {
    fn run(self, home: &Home) -> Result<String> {
        let collector = Collector::new(&self.endpoint, &self.headers)?;
        let key = sneck_gate::ensure_key(home)?.public().clone();
        let log = signed_log(home, &key)?;
        let payload_key = if self.payloads { passphrase::key(&log, Need::Required)? } else { None };
        drop(log);
        let export =
            Exporter { home, key, payloads: self.payloads, payload_key, follow: self.follow };
        Ok(format!("sent {} records", export.run(&collector, self.from)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_read_as_people_write_it_or_refused() {
        for (text, hours) in [("30d", 720), ("30 Days", 720), ("2w", 336), ("120min", 2)] {
            assert_eq!(age(text).unwrap().0, Some(Duration::from_secs(hours * 3600)), "{text}");
        }
        for text in ["6m", "6M", "30", "0s", "-1d", ""] {
            assert!(age(text).is_err(), "{text}");
        }
    }
}
