//! Takes a door's index and excerpts, and gives back what its agent may be shown.

use anyhow::{Context, Result};
use rusqlite::params;
use sneck_core::Excerpt;
use sneck_log::Record;
use sneck_proto::{SpanAnswer, SpanRequest};

use crate::Gate;
use crate::code::{CHANGES, CodeChange};
use crate::pinned_code::process_name;
use crate::session::{Session, SessionState};
use crate::store::{Draft, Durability, Store};

/// `record` is the door's blank for the log.
pub fn answer(
    gate: &Gate,
    session: &Session,
    record: Record,
    door_pid: u32,
    request: SpanRequest,
) -> Result<SpanAnswer> {
    let (store, _nothing_is_pruned) = (&gate.store, gate.indexing.read());
    let pinned_by = |pinned: bool| pinned.then(|| process_name(door_pid)).transpose();
    match request {
        SpanRequest::Fingerprints(files) => {
            store_prints(store, &files).map(|()| SpanAnswer::Missing(Vec::new()))
        }
        SpanRequest::Index { root, index, mut files, pinned } => {
            let state = &mut *session.state.lock();
            state.catch_up_on_code(store, &session.id)?;
            // A pin goes on to sessions that have none of this one's files.
            if let Some(code) = state.code.as_ref().filter(|_| !pinned) {
                files.retain(|(path, key)| {
                    code.keys.get(&(root.clone(), path.clone())) != Some(key)
                });
            }
            let missing = missing_keys(store, &files)?;
            if missing.is_empty() {
                let change = CodeChange::Index { root, index, files };
                commit(store, &session.id, state, &change, pinned_by(pinned)?, None)?;
            }
            Ok(SpanAnswer::Missing(missing))
        }
        SpanRequest::Serve { root, index, excerpts, pinned } => {
            let state = &mut *session.state.lock();
            state.catch_up_on_code(store, &session.id)?;
            if state.code.as_ref().is_none_or(|code| code.indexes.get(&root) != Some(&index)) {
                return Ok(SpanAnswer::NeedIndex);
            }
            serve(gate, &session.id, state, record, excerpts, pinned_by(pinned)?)
                .map(SpanAnswer::Served)
        }
    }
}

fn serve(
    gate: &Gate,
    session: &str,
    state: &mut SessionState,
    record: Record,
    excerpts: Vec<Excerpt>,
    pinned_by: Option<String>,
) -> Result<String> {
    let key = crate::read_key(&gate.home)?.context("the signing key is missing")?;
    let code = state.code.as_ref().context("the session has no index")?;
    let spans: Vec<String> =
        excerpts.iter().map(|it| format!("{}:{}-{}", it.path, it.first, it.last)).collect();
    // On a copy: the binding in force grows only once the change is stored.
    let mut binding = code.binding.clone();
    let served = binding.serve(excerpts, |text| state.memory.redact_text(text), &code.fingerprints);
    let root = binding.root();
    let reason = format!("served [{}]; the binding is now {}", spans.join(", "), hex::encode(root));
    let draft = Draft::remark(record, reason)?.under_binding(Some(root));
    let time = draft.record.time.clone();
    let change = CodeChange::Served(served.grant().clone());
    commit(&gate.store, session, state, &change, pinned_by, Some(draft))?;
    Ok(served.answer(session, &time, &key).to_string())
}

/// Stores the change together with the session's state, so that no crash can leave code served
/// and the tripwire unset.
fn commit(
    store: &Store,
    session: &str,
    state: &mut SessionState,
    change: &CodeChange,
    pinned_by: Option<String>,
    mut draft: Option<Draft>,
) -> Result<()> {
    let (change, mut kept) = (store.vault.hide_json(CHANGES, change)?, state.kept().clone());
    store.commit(Durability::Committed, |log| {
        log.sql
            .prepare_cached("INSERT INTO code_changes (pinned_by, change) VALUES (?, ?)")?
            .execute(params![pinned_by, change])?;
        let id = log.sql.last_insert_rowid();
        kept.code.all.insert(id);
        kept.code.pinned.extend(pinned_by.is_some().then_some(id));
        kept.save(log.sql, &store.vault, session)?;
        draft.as_mut().map(|draft| log.append(draft)).transpose()
    })?;
    *state.keep() = kept;
    state.catch_up_on_code(store, session)
}

/// The gate names them itself, so that no door can put other fingerprints under a file's key.
fn store_prints(store: &Store, files: &[String]) -> Result<()> {
    let keyed = |text| hex::decode(text).map(|prints| (sneck_span::key_of(&prints), prints));
    let files = files.iter().map(keyed).collect::<Result<Vec<_>, _>>()?;
    store.commit(Durability::Committed, |log| {
        let mut insert =
            log.sql.prepare_cached("INSERT OR IGNORE INTO code_prints VALUES (?, ?)")?;
        files
            .iter()
            .try_for_each(|(key, prints)| Ok(insert.execute(params![key, prints]).map(drop)?))
    })
}

fn missing_keys(store: &Store, files: &[(String, String)]) -> Result<Vec<String>> {
    let mut missing = Vec::new();
    for (_, key) in files {
        let query = "SELECT 1 FROM code_prints WHERE key = ?";
        if !store.read(|sql| Ok(sql.prepare_cached(query)?.exists([key])?))? {
            missing.push(key.clone());
        }
    }
    Ok(missing)
}
