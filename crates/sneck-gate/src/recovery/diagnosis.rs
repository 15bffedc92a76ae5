//! What is wrong with a home's key and log, and who may mend it.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use sneck_door::Home;
use sneck_log::merkle::Frontier;
use sneck_log::verify::{self, TrustedCheckpoint};
use sneck_log::{Checkpoint, LogError, Reader};
use sneck_os::process::ProcessId;

use crate::store::{self, Source};
use crate::{lineage, read_key};

/// Where a gate leaves its key and what it could still read of a damaged database.
pub fn rescued(home: &Home) -> PathBuf {
    home.gate_path().join("rescued")
}

/// What a gate found before it ended, as an agent is told it.
pub fn known_damage(home: &Home) -> Option<anyhow::Error> {
    noted_damage(home).map(|why| store::damaged(home, &why))
}

fn noted_damage(home: &Home) -> Option<String> {
    let note = fs::read_to_string(home.damage_note()).ok()?;
    Some(if note.is_empty() { "the database was damaged".into() } else { note })
}

/// A fault that a gate which runs may not have met yet. It reads every page, but checks no record.
pub fn log_fault(home: &Home) -> Option<anyhow::Error> {
    if store::is_full(home) {
        return Some(store::full(home));
    }
    let flaw = || Reader::open(&home.database())?.map_or(Ok(None), |log| log.flaw());
    let flaw = || flaw().unwrap_or_else(|error| Some(error.to_string()));
    let damaged = |flaw| store::damaged(home, &format!("the database is damaged ({flaw})"));
    known_damage(home).or_else(|| flaw().map(damaged))
}

/// Why the log has to be rebuilt, if it has to.
pub fn diagnose(home: &Home) -> Result<Option<String>> {
    if let Some(why) = noted_damage(home) {
        return Ok(Some(why));
    }
    match check(home) {
        Ok(()) => Ok(None),
        Err(error) if matches!(error.downcast_ref(), Some(LogError::NewerSchema { .. })) => {
            Err(error)
        }
        Err(_) if store::is_full(home) => bail!("the disk is still full; free some of it"),
        Err(error) => Ok(Some(error.to_string().replace("FAILED: ", "the log did not verify: "))),
    }
}

fn check(home: &Home) -> Result<()> {
    // Read first: a running gate may move it past the reader's view of the database.
    let outside = match fs::read(home.checkpoint()) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        note => Some(String::from_utf8_lossy(&note?).into_owned()),
    };
    let (key, log) = (read_key(home), Reader::open(&home.database())?);
    let key = key.ok().context("the signing key was damaged")?;
    let has_wal = home.database().with_extension("db-wal").metadata().is_ok_and(|it| it.len() > 0);
    let Some(log) = log else {
        ensure!(outside.is_none() && !has_wal, "the database was missing or empty");
        return Ok(());
    };
    let key = key.context("the signing key was lost")?;
    if let Some(flaw) = log.flaw()? {
        bail!("the database was damaged ({flaw})");
    }
    let signed = Checkpoint::open(&log.checkpoint()?, key.public());
    let signed = signed.context("the signing key was not that of the log")?;
    let frontier: Vec<u8> = log.sql().query_row("SELECT frontier FROM head", [], |it| it.get(0))?;
    let tree = Frontier::from_bytes(signed.size, &frontier);
    ensure!(tree.is_some_and(|it| Checkpoint::of(&it) == signed), "the log's tree was damaged");
    let name = "the checkpoint beside it";
    let anchor = outside.map(|note| TrustedCheckpoint::open(name, &note, key.public()));
    verify::database(&log, key.public(), Some(&key), anchor.transpose()?.as_slice())?;
    Ok(())
}

/// As the gate tells it, which may not be running: by the agents that the databases know, and
/// those that have been refused since.
pub fn ensure_person(home: &Home) -> Result<()> {
    let mut agents = HashSet::new();
    for path in [home.database(), rescued(home).join("sneck.db")] {
        let known = Source::open(&path).and_then(|source| {
            let query = "SELECT pid, started FROM agent_processes WHERE is_agent";
            let mut statement = source.sql.prepare(query).ok()?;
            let rows = statement.query_map([], |row| row.try_into()).ok()?.map_while(Result::ok);
            Some(Vec::from_iter(rows.map(|(pid, started)| ProcessId { pid, started })))
        });
        agents.extend(known.into_iter().flatten());
    }
    let refused = fs::read_to_string(home.refused_doors()).unwrap_or_default();
    for line in BTreeSet::from_iter(refused.lines()) {
        let ancestors: Vec<ProcessId> = serde_json::from_str(line).unwrap_or_default();
        agents.extend(lineage::agent_among(&ancestors));
    }
    ensure!(
        !lineage::acts_for_an_agent(std::process::id(), |process| agents.contains(process)),
        crate::control::PERSON_ONLY
    );
    Ok(())
}
