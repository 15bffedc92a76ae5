//! Standing yeses: what an answer would cover, and keeping, counting and revoking them.

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, params};
use sneck_core::AbsPath;
use sneck_core::text::visible;
use sneck_door::Home;
use sneck_log::Reader;
use sneck_policy::{Answers, Grant, GrantScope, QuestionKind};
use sneck_proto::{Covers, Remember, StandingGrant};

use crate::approvals::{ApprovalRequest, SHORTEST_PREFIX, now_ms};
use crate::store::{Draft, Durability, StateCipher};
use crate::{Gate, operations, read_key};

/// More than a person can be expected to read, and so to agree to for good.
const MOST_COVERED: usize = 32;
/// Nothing tells that a conversation is over.
const SESSION_IDLE_MS: i64 = 30 * 24 * 3_600_000;
const SHOWN_ID: usize = 8;

/// In words that are made from what is kept, so that the two cannot differ.
pub fn covers(once: String, answers: &Answers, project: &AbsPath) -> Covers {
    let narrowest = Vec::from_iter(answers.narrowest.iter().cloned().map(QuestionKind::Exact));
    let lasting = |span: &str, kinds: &[QuestionKind]| {
        let mut all = Vec::new();
        for words in kinds.iter().take(MOST_COVERED + 1).map(QuestionKind::to_string) {
            all.extend(Some(words).filter(|words| !all.contains(words)));
        }
        (1..=MOST_COVERED)
            .contains(&kinds.len())
            .then(|| format!("{span}, also stops asking about {}.", all.join("; and about ")))
    };
    Covers {
        once,
        session: lasting("In this session", &answers.kinds),
        project: lasting(
            &format!("For any agent in {} and its worktrees", visible(project)),
            &answers.kinds,
        ),
        always: lasting("Permanently", &narrowest),
    }
}

/// Keeps what the approval's `covers` says for that scope. Gives the end of a sentence that says so.
pub fn give(gate: &Gate, request: &ApprovalRequest, scope: Remember) -> Result<String> {
    let ApprovalRequest { shown, answers, project, .. } = request;
    let words = shown.covers.lasting().find(|(own, _)| *own == scope).map(|(_, words)| words);
    let words = words
        .context("no lasting yes can cover just this action; approve it once, without an option")?;
    let of_kinds = |scope: GrantScope| {
        answers
            .kinds
            .iter()
            .map(|kind| Grant { scope: scope.clone(), kind: kind.clone() })
            .collect()
    };
    let (grants, place): (Vec<Grant>, _) = match scope {
        Remember::Session => {
            (of_kinds(GrantScope::Session(shown.session.clone())), "for this session")
        }
        Remember::Project => (of_kinds(GrantScope::Project(project.clone())), "for this project"),
        Remember::Always => {
            (answers.narrowest.iter().cloned().map(Grant::always).collect(), "in sneck's home")
        }
    };
    gate.store.commit(Durability::Committed, |log| {
        let idle =
            "DELETE FROM grants WHERE session IS NOT NULL AND coalesce(used_ms, granted_ms) < ?";
        log.sql.execute(idle, [now_ms() - SESSION_IDLE_MS])?;
        for grant in &grants {
            let id = grant.id();
            let session = matches!(grant.scope, GrantScope::Session(_)).then_some(&shown.session);
            log.sql.execute(
                "INSERT INTO grants (id, session, definition, granted_ms) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET definition = ?3, granted_ms = ?4",
                params![id, session, gate.store.vault.hide_json(&id, grant)?, now_ms()],
            )?;
        }
        Ok(())
    })?;
    Ok(format!("remembered {place}:\n  {words}"))
}

/// Those of every session if none is named. One that another key has hidden grants nothing.
pub fn stored(sql: &Connection, vault: &StateCipher, session: Option<&str>) -> Result<Vec<Grant>> {
    let query = "SELECT id, definition FROM grants WHERE definition IS NOT NULL
                 AND (session IS NULL OR session = coalesce(?, session)) ORDER BY granted_ms, id";
    let mut statement = sql.prepare_cached(query)?;
    let rows = statement.query_map([session], |row| row.try_into())?;
    let rows: Vec<(String, Vec<u8>)> = rows.collect::<Result<_, _>>()?;
    Ok(rows.iter().filter_map(|(id, hidden)| vault.reveal_json(id, hidden).ok()).collect())
}

/// For a process other than the gate.
pub fn read_grants(home: &Home) -> Result<Vec<Grant>> {
    let Some((log, key)) = Reader::open(&home.database())?.zip(read_key(home)?) else {
        return Ok(Vec::new());
    };
    stored(log.sql(), &StateCipher::new(&key)?, None)
}

pub fn count_use(sql: &Connection, ids: &[String]) -> Result<()> {
    let count = "INSERT INTO grants (id, uses, used_ms) VALUES (?1, 1, ?2)
                 ON CONFLICT DO UPDATE SET uses = uses + 1, used_ms = ?2";
    for id in ids {
        sql.prepare_cached(count)?.execute(params![id, now_ms()])?;
    }
    Ok(())
}

/// Each with whether the policy file holds it.
fn all(gate: &Gate) -> Result<Vec<(Grant, bool)>> {
    let loaded = gate.policies.current(&gate.store);
    let mut in_policy = Vec::from_iter(loaded.policy.remembered().cloned().map(Grant::always));
    in_policy.sort_by_cached_key(|grant| grant.kind.to_string());
    let mut kept = gate.store.read(|sql| stored(sql, &gate.store.vault, None))?;
    kept.retain(|grant| !in_policy.contains(grant));
    let in_policy = in_policy.into_iter().map(|grant| (grant, true));
    Ok(in_policy.chain(kept.into_iter().map(|grant| (grant, false))).collect())
}

pub fn list(gate: &Gate) -> Result<Vec<StandingGrant>> {
    let time =
        |ms: Option<i64>| Some(format!("{:.0}", jiff::Timestamp::from_millisecond(ms?).ok()?));
    let shown = |(grant, is_in_policy): (Grant, bool)| {
        let id = grant.id();
        let (granted, uses, used): (_, Option<u32>, _) = gate.store.read(|sql| {
            let query = "SELECT max(granted_ms), max(uses), max(used_ms) FROM grants WHERE id = ?";
            Ok(sql.prepare_cached(query)?.query_row([&id], |row| row.try_into())?)
        })?;
        let (scope, holder) = match grant.scope {
            GrantScope::Session(session) => (Remember::Session, Some(session)),
            GrantScope::Project(project) => (Remember::Project, Some(project.into())),
            GrantScope::Always => {
                (Remember::Always, is_in_policy.then(|| gate.home.policy().display().to_string()))
            }
        };
        Ok(StandingGrant {
            id: id.chars().take(SHOWN_ID).collect(),
            scope: scope.as_str().into(),
            holder,
            rule: grant.kind.rule().into(),
            covers: grant.kind.to_string(),
            granted: time(granted),
            uses: uses.unwrap_or_default().into(),
            last_used: time(used),
        })
    };
    all(gate)?.into_iter().map(shown).collect()
}

pub fn revoke(gate: &Gate, start: &str) -> Result<String> {
    ensure!(
        start.len() >= SHORTEST_PREFIX,
        "give at least {SHORTEST_PREFIX} characters of a grant's id; `sneck grants` lists them"
    );
    // The policy file is edited under this lock.
    let _answering = gate.approvals.exclusively();
    let mut named = all(gate)?;
    named.retain(|(grant, _)| grant.id().starts_with(&start.to_ascii_lowercase()));
    let (grant, is_in_policy) = match named.as_slice() {
        [] => bail!("there is no grant {start}; `sneck grants` lists them"),
        [only] => only,
        _ => bail!("{start} could be several grants; give more of the id"),
    };
    if let (QuestionKind::Exact(entry), true) = (&grant.kind, is_in_policy) {
        let policy = gate.home.policy();
        ensure!(
            !policy.is_symlink(),
            "{} is a link, which sneck does not write through; delete the entry under `remembered` there",
            policy.display()
        );
        operations::edit_policy(gate, |text| Ok(sneck_policy::forget(text, entry)?))?;
    }
    let done = format!("revoked {start}, so sneck asks again about {}", grant.kind);
    let mut draft = Draft::control(&done)?;
    gate.store.commit(Durability::Synced, |log| {
        log.append(&mut draft)?;
        Ok(log.sql.execute("DELETE FROM grants WHERE id = ?", [grant.id()])?)
    })?;
    Ok(done)
}
