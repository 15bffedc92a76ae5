use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use sneck_core::text::visible;
use sneck_door::Home;
use sneck_log::verify::{self, ExportFile, TrustedCheckpoint, Verified, VerifyError};
use sneck_log::{LogError, PublicKey, Reader, SigningKey, proof};

use super::passphrase::{Need, unlock};
use super::say;

/// Far more than a checkpoint, a proof, or the stderr that a checkpoint was captured in.
const MAX_NOTE_BYTES: u64 = 16 << 20;

#[derive(Default, clap::Args)]
pub struct Options {
    /// An export, a proof, a receipt or a copy of the database [default: this home's log]
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// The key that must have signed it, as `keygen` prints it [default: this home's]
    #[arg(long, value_name = "KEY", value_parser = key_or_file)]
    pubkey: Option<PublicKey>,
    /// An earlier checkpoint that the log must still contain
    #[arg(long, value_name = "CHECKPOINT_FILE")]
    since: Option<PathBuf>,
}

fn key_or_file(text: &str) -> Result<PublicKey, LogError> {
    read_note(Path::new(text)).as_deref().unwrap_or(text).parse()
}

fn read_note(path: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_NOTE_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl Options {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        // An auditor has no home, or may not be able to read this one.
        let own_key = sneck_gate::read_key(home)
            .or_else(|error| if self.pubkey.is_some() { Ok(None) } else { Err(error) })?;
        let checked = match &self.file {
            Some(file) => self.check_file(file, own_key.as_ref()),
            None => self.check_home(home, own_key.as_ref()),
        };
        match checked.map_err(|error| error.downcast::<VerifyError>()) {
            Ok(report) => {
                report.iter().try_for_each(say).map(|()| ExitCode::SUCCESS).map_err(Into::into)
            }
            // That says nothing against the log.
            Err(Err(error))
                if matches!(error.downcast_ref(), Some(LogError::NewerSchema { .. })) =>
            {
                Err(error)
            }
            Err(fault) => {
                let fault = fault.unwrap_or_else(|error| VerifyError::Failed(format!("{error:#}")));
                // Even with nobody reading, a failure must not turn into a quiet success.
                let _reader_left = say(visible(&fault.to_string()));
                if self.file.is_none()
                    && self.pubkey.is_none()
                    && self.since.is_none()
                    && home.database().exists()
                {
                    let advice =
                        "`sneck recover` sets the files aside, and goes on with what is sound";
                    tracing::info!("{}", home.in_hints(advice));
                }
                Ok(ExitCode::FAILURE)
            }
        }
    }

    fn key<'a>(&'a self, own_key: Option<&'a SigningKey>) -> Result<&'a PublicKey> {
        self.pubkey
            .as_ref()
            .or(own_key.map(SigningKey::public))
            .context("there is no key to check it with; name one with --pubkey")
    }

    fn anchors(&self, key: &PublicKey) -> Result<Vec<TrustedCheckpoint>> {
        let open = |path: &PathBuf| {
            let note =
                read_note(path).with_context(|| format!("cannot read {}", path.display()))?;
            Ok(TrustedCheckpoint::open(
                format!("the checkpoint in {}", path.display()),
                &note,
                key,
            )?)
        };
        self.since.iter().map(open).collect()
    }

    pub(super) fn check_home(
        &self,
        home: &Home,
        own_key: Option<&SigningKey>,
    ) -> Result<Vec<String>> {
        // Read first: a running gate may move it past the reader's view of the database.
        let outside = match read_note(&home.checkpoint()) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            note => Some(note?),
        };
        let Some(log) = super::audit::fresh_log(home)? else {
            let path = home.database();
            anyhow::ensure!(
                outside.is_none() && self.since.is_none() && !path.exists(),
                "{} is missing or empty",
                path.display()
            );
            if self.pubkey.is_some() || !home.path().exists() {
                anyhow::bail!(VerifyError::Incomplete(format!(
                    "there is no log in {}",
                    home.path().display()
                )));
            }
            return Ok(vec![format!(
                "VERIFIED: nothing has been recorded in {} yet",
                home.path().display()
            )]);
        };
        let (key, log) = (self.key(own_key)?, unlock(log, Need::Unasked)?);
        let mut anchors = self.anchors(key)?;
        anchors.extend(
            outside
                .as_ref()
                .map(|note| TrustedCheckpoint::open("the checkpoint kept beside it", note, key))
                .transpose()?,
        );
        let summary =
            verify::database(&log, key, own_key.filter(|own| own.public() == key), &anchors)?;
        let mut report = self.report(&summary, key);
        report.extend(
            outside
                .is_none()
                .then(|| "The checkpoint that is kept beside the database is missing.".into()),
        );
        Ok(report)
    }

    fn check_file(&self, path: &Path, own_key: Option<&SigningKey>) -> Result<Vec<String>> {
        let mut file = BufReader::new(
            File::open(path).with_context(|| format!("cannot read {}", path.display()))?,
        );
        let start = String::from_utf8_lossy(file.fill_buf()?)
            .trim_start_matches('\u{feff}')
            .trim_start()
            .to_owned();
        if start.starts_with(proof::HEADER) {
            anyhow::ensure!(
                self.since.is_none(),
                "a proof shows one record, and cannot be held to --since"
            );
            let key = self.key(own_key)?;
            let leaf = proof::open(&read_note(path)?, key)?;
            return Ok(vec![
                format!("VERIFIED: this record is in the log of {}", key.name()),
                visible(&leaf).into(),
            ]);
        }
        if start.starts_with("SQLite format 3") {
            let (key, log) =
                (self.key(own_key)?, Reader::open(path)?.context("the database is empty")?);
            let summary = verify::database(
                &unlock(log, Need::Unasked)?,
                key,
                own_key.filter(|own| own.public() == key),
                &self.anchors(key)?,
            )?;
            return Ok(self.report(&summary, key));
        }
        if start.starts_with('{') && path.is_file() {
            let text = read_note(path)?;
            if sneck_span::Receipt::is_meant(&text) {
                anyhow::ensure!(self.since.is_none(), "a receipt cannot be held to --since");
                return super::spans::check_receipt(&text, self.key(own_key)?);
            }
        }
        let export = ExportFile::open(file)?;
        let key = self.key(own_key).cloned().or_else(|_| export.claimed_key.parse())?;
        let summary = export.verify(&key, &self.anchors(&key)?)?;
        Ok(self.report(&summary, &key))
    }

    fn report(&self, summary: &Verified, key: &PublicKey) -> Vec<String> {
        let Verified {
            records,
            awaiting_signature,
            recovered,
            without_payload,
            encrypted,
            lost,
            ref breaks,
        } = *summary;
        let counts = [
            (
                awaiting_signature,
                "are newer than the last signature; the key vouches that the gate wrote them",
            ),
            (recovered, "were recovered after a crash, and signed then"),
            (lost, "only keep the place of a record that was lost"),
            (without_payload, "have no payload: it was pruned or withheld"),
            (
                encrypted,
                "have an encrypted payload, which is held to its leaf only with SNECK_PASSPHRASE",
            ),
        ];
        let counts = counts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} of them {what}."));
        let lacking = match (&self.pubkey, &self.since) {
            (_, Some(_)) => None,
            (Some(_), None) => Some("No outside checkpoint (--since)"),
            (None, None) => Some("No outside key (--pubkey) or checkpoint (--since)"),
        };
        let caveat = lacking.map(|lacking| {
            format!("{lacking} was given, so a rewrite by whoever holds the key is not ruled out.")
        });
        [format!("VERIFIED: {records} records, signed by {}", key.name())]
            .into_iter()
            .chain(counts)
            .chain(breaks.iter().map(|seq| {
                format!("Record {seq} is a break: a person had the log rebuilt or restored, and signed anew.")
            }))
            .chain(caveat)
            .collect()
    }
}
