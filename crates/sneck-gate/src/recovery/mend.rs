//! `sneck recover` and `sneck restore`: both put a rebuilt database in the place of the home's.

use std::cmp::Reverse;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use sneck_door::Home;
use sneck_log::{Checkpoint, Reader, SigningKey, verify};
use sneck_os::file;

use super::diagnosis::{diagnose, ensure_person, rescued};
use crate::key::read_key_file;
use crate::store::{Rebuild, Source, spare_file};
use crate::{control, stored_membership};

const STOP_PATIENCE: Duration = Duration::from_secs(30);
const SET_ASIDE: [&str; 6] =
    ["sneck.db-wal", "sneck.db-shm", "sneck.db", "checkpoint", "spare.db", "rescued"];

#[derive(Clone, PartialEq)]
pub enum KeyChoice {
    /// The home's, or for a recovery a new one if it has none.
    Present,
    File(PathBuf),
    New,
}

pub struct Recovery<'a> {
    home: &'a Home,
    key: KeyChoice,
    /// Asks a gate that is running to end.
    stop_gate: &'a dyn Fn() -> Result<()>,
}

impl<'a> Recovery<'a> {
    /// Only a person gets one.
    pub fn new(
        home: &'a Home,
        key: KeyChoice,
        stop_gate: &'a dyn Fn() -> Result<()>,
    ) -> Result<Self> {
        if let Some(way_out) = home.gate_mode().way_out() {
            bail!("[person-only] {way_out}");
        }
        ensure_person(home).map(|()| Self { home, key, stop_gate })
    }

    /// `None` if key and log are sound.
    pub fn recover(&self) -> Result<Option<String>> {
        let asked = (self.key != KeyChoice::Present).then(|| "a person changed the key".into());
        let Some(why) = diagnose(self.home)?.or(asked) else { return Ok(None) };
        let _locks = self.take_home()?;
        // The gate may have had more to say as it ended.
        let why = fs::read_to_string(self.home.damage_note())
            .ok()
            .filter(|it| !it.is_empty())
            .unwrap_or(why);
        let key = self.chosen_key()?.map_or_else(new_key, Ok)?;
        self.rebuild(&format!("Recovered, since {why}."), &key, None).map(Some)
    }

    pub fn restore(&self, path: &Path) -> Result<String> {
        let log = Reader::open(path)?.context("it is missing or empty")?;
        let backup = Source::open(path).context("it cannot be read")?;
        let signer = backup.signer().context("it is no backup of sneck's")?;
        let key = self.chosen_key()?;
        let key = key.filter(|key| self.key == KeyChoice::New || key.public().name() == signer);
        let key = key.with_context(|| {
            format!(
                "it is signed by another key, {signer}. Name a copy of that with --key FILE or, \
                 if it is lost, add --new-key"
            )
        })?;
        if self.key != KeyChoice::New {
            verify::database(&log, key.public(), Some(&key), &[])?;
        }
        drop(log);
        self.home.create()?;
        let (_locks, cause) = (self.take_home()?, format!("Restored from {}.", path.display()));
        self.rebuild(&cause, &key, Some(Source { is_backup: true, ..backup }))
    }

    fn chosen_key(&self) -> Result<Option<SigningKey>> {
        let paths = [rescued(self.home).join("key"), self.home.signing_key()];
        match &self.key {
            KeyChoice::New => new_key().map(Some),
            KeyChoice::File(path) => {
                let key =
                    read_key_file(path).with_context(|| format!("cannot read {}", path.display()));
                Ok(Some(key?.with_context(|| format!("there is no {}", path.display()))?))
            }
            KeyChoice::Present => Ok(paths.iter().find_map(|it| read_key_file(it).ok().flatten())),
        }
    }

    /// Until these are dropped, doors wait and no gate runs.
    fn take_home(&self) -> Result<(File, File)> {
        file::private().append(true).create(true).open(self.home.gate_log())?;
        let (queue, began) = (file::take_turn(&self.home.gate_log())?, Instant::now());
        let lock = file::private().append(true).create(true).open(self.home.gate_lock())?;
        self.give_to_gate(&self.home.gate_lock())?;
        (self.stop_gate)()?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok((lock, queue)),
                Err(TryLockError::Error(error)) => bail!(error),
                Err(_) => ensure!(began.elapsed() < STOP_PATIENCE, "the gate does not stop"),
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Root mends a system gate's home, whose files must be its user's.
    fn give_to_gate(&self, path: &Path) -> Result<()> {
        #[cfg(not(unix))]
        let _no_system_gate = path;
        #[cfg(unix)]
        if self.home.system().is_some() {
            let opened = File::options().append(true).open(path)?;
            file::copy_access(&self.home.gate_path().metadata()?, &opened)?;
            opened.set_permissions(file::permissions(0o600))?;
        }
        Ok(())
    }

    fn rebuild(&self, cause: &str, key: &SigningKey, backup: Option<Source>) -> Result<String> {
        let (home, folder) = (self.home, self.home.gate_path());
        let draft = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
        let rescued = Source::open(&rescued(home).join("sneck.db"));
        let spare = Source::open(&spare_file(home)).map(|it| Source { is_spare: true, ..it });
        let present = Source::open(&home.database());
        let log = backup.as_ref().or(rescued.as_ref()).or(present.as_ref());
        let outside = fs::read_to_string(home.checkpoint()).unwrap_or_default();
        let outside = Checkpoint::claimed(&outside).map(|(name, it)| (name.to_owned(), it));
        let signer = log.and_then(Source::signer).or(outside.as_ref().map(|it| it.0.as_str()));
        let is_akin = |name: Option<&str>| signer.is_none() || name.is_none() || name == signer;
        ensure!(
            !matches!(self.key, KeyChoice::File(_)) || is_akin(Some(key.public().name())),
            "that is not the key of this log"
        );
        let mut sources =
            Vec::from_iter([&rescued, &present, &spare, &backup].into_iter().flatten());
        sources.retain(|source| is_akin(source.signer()));
        sources.sort_by_key(|source| Reverse(source.size()));
        let heads = sources.iter().filter_map(|source| source.head.as_ref()).chain(&outside);
        let latest = heads.filter(|it| is_akin(Some(&it.0))).max_by_key(|it| it.1.size).cloned();

        let rebuilt = Rebuild { key, log, sources: &sources, latest }.write(&draft)?;
        let (mut report, moves_undo) = (rebuilt.report.clone(), rebuilt.has_other_payload_key);
        report.insert(0, cause.into());
        if control::carry_freeze(home, rebuilt.sql())? {
            report.push("sneck is still frozen, until `sneck resume`.".into());
        }
        let is_whole = report.iter().any(|line| line.starts_with("All "));
        report.extend(team_advice(home, is_whole, signer == Some(key.public().name())));
        let moves_undo = moves_undo && folder.join("undo").exists();
        report.extend(
            moves_undo.then(|| "Saved files are under another passphrase, and set aside.".into()),
        );
        let (seq, checkpoint) = rebuilt.record_break(&report.join(" "))?;
        drop((rescued, present, spare, backup));

        let aside = self.set_aside(key, moves_undo, cause)?;
        self.give_to_gate(&draft)?;
        draft.persist(home.database())?;
        for (path, text) in [(home.signing_key(), key.to_hex()), (home.checkpoint(), checkpoint)] {
            file::replace(&path, text)?;
            self.give_to_gate(&path)?;
        }
        file::sync_folder(folder)?;
        fs::remove_file(home.damage_note())?;
        report.push(format!("Record {seq} of the log says so."));
        report.extend(aside.map(|aside| {
            let aside = aside.display();
            format!("The earlier files are in {aside}; delete them when you no longer need them.")
        }));
        Ok(home.in_hints(&report.join("\n")))
    }

    /// The note comes first, so that no gate starts on half of the files after a crash.
    fn set_aside(
        &self,
        key: &SigningKey,
        moves_undo: bool,
        cause: &str,
    ) -> Result<Option<PathBuf>> {
        let (home, now) = (self.home, jiff::Timestamp::now());
        file::replace(&home.damage_note(), format!("a recovery was cut off ({cause})"))?;
        let is_same_key = fs::read_to_string(home.signing_key()).is_ok_and(|it| it == key.to_hex());
        let further = [("key", !is_same_key), ("undo", moves_undo)];
        let names =
            SET_ASIDE.into_iter().chain(further.into_iter().filter(|it| it.1).map(|it| it.0));
        let names = Vec::from_iter(names.filter(|name| home.gate_path().join(name).exists()));
        let aside = home
            .gate_path()
            .join("set-aside")
            .join(now.strftime("%Y-%m-%d-%H%M%S%.3f").to_string());
        for name in &names {
            file::create_private_folder(&aside)?;
            fs::rename(home.gate_path().join(name), aside.join(name))?;
        }
        Ok((!names.is_empty()).then_some(aside))
    }
}

fn new_key() -> Result<SigningKey> {
    Ok(SigningKey::from_seed(&crate::random()?))
}

/// A team's server knows a machine by its key, and takes only a log that extends the last.
fn team_advice(home: &Home, is_whole: bool, is_same_key: bool) -> Option<String> {
    stored_membership(home).ok().flatten()?;
    let join = "get a new token, and run `sneck team leave`";
    Some(match (is_same_key, is_whole) {
        (true, true) => return None,
        (true, false) => format!(
            "The team's policy holds, but its server may take no more of this log. If `sneck team status` says so, {join}, `sneck recover --new-key` and `sneck team join`."
        ),
        (false, _) => format!(
            "The team's last policy holds, but its server does not know the new key: {join} and `sneck team join`."
        ),
    })
}
