//! Approvals, one mechanism for every door: bound to one exact action, good once, and expiring.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use parking_lot::{Condvar, Mutex, MutexGuard};
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use sneck_core::AbsPath;
use sneck_log::Mac;
use sneck_os::process::ProcessId;
use sneck_policy::Answers;
use sneck_proto::{ApprovalState, PendingApproval};

use crate::pins::Upgrade;
use crate::store::Store;

/// A clock that is set back further than this ends an approval, where it would prolong it.
const CLOCK_SLACK_MS: i64 = 60_000;
pub const SHORTEST_PREFIX: usize = 4;

pub struct Approvals {
    tokens: Mac,
    /// Held while an answer is looked for or given, so that no answer slips between two looks.
    answering: Mutex<()>,
    answered: Condvar,
}

/// All that answering needs, since the gate that asked may be gone by then.
#[derive(Clone, Serialize, Deserialize)]
pub struct ApprovalRequest {
    pub shown: PendingApproval,
    #[serde(flatten)]
    pub answers: Answers,
    /// Where a yes for the project would hold.
    #[serde(default)]
    pub project: AbsPath,
    /// The changed tools that approving accepts.
    pub upgrade: Option<Upgrade>,
    /// The only door that may carry an answer from inside its client.
    pub door_pid: u32,
    /// The agent that puts the question itself, where its process is known.
    pub host: Option<ProcessId>,
    /// The user has gone on to their next prompt, so the host's question is off the screen.
    #[serde(default)]
    pub is_left_behind: bool,
    /// It was closed because its question got an answer in another way.
    #[serde(default)]
    pub is_moot: bool,
    /// What the person was told on answering.
    #[serde(default)]
    pub answered: Option<String>,
}

impl ApprovalRequest {
    /// One that no longer waits can still be approved, for a retry or for good.
    pub fn is_waiting(&self) -> bool {
        !self.is_left_behind && self.host.as_ref().is_none_or(ProcessId::is_alive)
    }
}

pub struct Approval {
    pub id: String,
    pub digest: String,
    pub state: ApprovalStatus,
    pub request: ApprovalRequest,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ApprovalStatus {
    Pending,
    Approved,
    Denied,
    /// Used, withdrawn or expired.
    Closed,
}

impl ApprovalStatus {
    fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Denied => "denied",
            Self::Closed => "closed",
        }
    }
}

impl Approvals {
    pub fn new(key: [u8; 32]) -> Self {
        Self { tokens: Mac::new(&key), answering: Mutex::default(), answered: Condvar::new() }
    }

    /// Proves that its bearer was told of this approval of this action.
    pub fn token(&self, approval: &Approval) -> String {
        let Approval { id, digest, request, .. } = approval;
        hex::encode(self.tokens.tag(format!("{id} {digest} {}", request.shown.expires).as_bytes()))
    }

    pub fn token_fits(&self, approval: &Approval, token: &str) -> bool {
        // Comparing hashes of the two leaks nothing through timing.
        self.tokens.tag(self.token(approval).as_bytes()) == self.tokens.tag(token.as_bytes())
    }

    /// Keyed, because it is stored and covers arguments before they are redacted.
    pub fn digest(&self, parts: &[&str]) -> String {
        hex::encode(self.tokens.tag(crate::hash_of(parts).as_bytes()))
    }

    pub fn exclusively(&self) -> MutexGuard<'_, ()> {
        self.answering.lock()
    }

    pub fn wait(&self, store: &Store, id: &str, timeout: Duration) -> Result<ApprovalState> {
        let deadline = Instant::now() + timeout;
        let mut answering = self.answering.lock();
        loop {
            let Some(approval) = store.read(|sql| by_id(sql, id))? else {
                return Ok(ApprovalState::Expired);
            };
            return Ok(match approval.state {
                ApprovalStatus::Pending if Instant::now() < deadline => {
                    self.answered.wait_until(&mut answering, deadline);
                    continue;
                }
                ApprovalStatus::Pending => ApprovalState::Pending,
                ApprovalStatus::Approved => {
                    ApprovalState::Approved { token: self.token(&approval) }
                }
                ApprovalStatus::Denied => ApprovalState::Denied,
                ApprovalStatus::Closed if approval.request.is_moot => ApprovalState::Moot,
                ApprovalStatus::Closed => ApprovalState::Expired,
            });
        }
    }

    /// Runs `answer` while nobody else can answer anything, then wakes the waiters.
    pub fn answer<T>(&self, answer: impl FnOnce() -> T) -> T {
        let _answering = self.answering.lock();
        let answered = answer();
        self.answered.notify_all();
        answered
    }

    /// As [`Self::answer`], for one approval.
    pub fn settle<T>(
        &self,
        store: &Store,
        id: &str,
        settle: impl FnOnce(Approval) -> Result<T>,
    ) -> Result<T> {
        self.answer(|| {
            let Some(approval) = store.read(|sql| by_id(sql, id))? else {
                return Err(unknown(id));
            };
            settle(approval)
        })
    }
}

fn unknown(id: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "there is no approval {id}, or it has expired, so this ran nothing; `sneck approvals` lists them"
    )
}

/// The id of the one approval that starts as a person typed it.
pub fn whole_id(sql: &Connection, start: &str) -> Result<String> {
    ensure!(
        start.len() >= SHORTEST_PREFIX,
        "give at least {SHORTEST_PREFIX} characters of an approval's id; `sneck approvals` lists them"
    );
    let query = "SELECT id FROM approvals WHERE ? BETWEEN from_ms AND expires_ms AND instr(id, lower(?)) = 1";
    let mut statement = sql.prepare(query)?;
    let ids = statement.query_map(params![now_ms(), start], |row| row.get(0))?;
    match ids.collect::<Result<Vec<String>, _>>()?.as_slice() {
        [] => Err(unknown(start)),
        [only] => Ok(only.clone()),
        several => bail!("{start} could be approval {}; give more of the id", several.join(" or ")),
    }
}

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub fn insert(
    sql: &Connection,
    digest: &str,
    expires: jiff::Timestamp,
    request: &ApprovalRequest,
) -> Result<()> {
    let row = params![
        request.shown.id,
        digest,
        now_ms() - CLOCK_SLACK_MS,
        expires.as_millisecond(),
        serde_json::to_string(request)?
    ];
    sql.execute("DELETE FROM approvals WHERE ? NOT BETWEEN from_ms AND expires_ms", [now_ms()])?;
    sql.execute("REPLACE INTO approvals VALUES (?, ?, 'pending', ?, ?, ?)", row)?;
    Ok(())
}

pub fn set_state(sql: &Connection, id: &str, state: ApprovalStatus) -> Result<()> {
    sql.execute("UPDATE approvals SET state = ? WHERE id = ?", [state.as_str(), id])?;
    Ok(())
}

pub fn close_approved(sql: &Connection, digest: &str) -> Result<()> {
    let close = "UPDATE approvals SET state = 'closed' WHERE digest = ? AND state = 'approved'";
    sql.prepare_cached(close)?.execute([digest])?;
    Ok(())
}

/// The call has run on the host's own answer, which uses up an approval from a terminal too.
/// If that was the only answer, it can still be made a lasting one for `more`, and is returned.
pub fn close_after_host(
    sql: &Connection,
    id: &str,
    more: Duration,
) -> Result<Option<PendingApproval>> {
    let until = now_ms().saturating_add(i64::try_from(more.as_millis()).unwrap_or(i64::MAX));
    let prolong = "UPDATE approvals SET expires_ms = ? WHERE id = ? AND state = 'pending'";
    let was_open = sql.execute(prolong, params![until, id])? > 0;
    sql.execute("UPDATE approvals SET state = 'closed' WHERE id = ? AND state != 'denied'", [id])?;
    Ok(by_id(sql, id)?.filter(|_| was_open).map(|approval| approval.request.shown))
}

/// A host does not report a No, but takes no prompt while its question is open.
pub fn leave_behind(sql: &Connection, session: &str) -> Result<()> {
    for mut request in pending_requests(sql)? {
        let shown = &request.shown;
        if shown.asked_by_host && shown.session == session && !request.is_left_behind {
            request.is_left_behind = true;
            rewrite(sql, &request)?;
        }
    }
    Ok(())
}

/// Keeps the request as it now reads.
pub fn rewrite(sql: &Connection, request: &ApprovalRequest) -> Result<()> {
    let row = params![serde_json::to_string(request)?, request.shown.id];
    sql.execute("UPDATE approvals SET request = ? WHERE id = ?", row)?;
    Ok(())
}

pub fn by_id(sql: &Connection, id: &str) -> Result<Option<Approval>> {
    select(sql, "id = ?2", id)
}

/// The approval that is open or granted for this very action, if there is one.
pub fn for_action(sql: &Connection, digest: &str) -> Result<Option<Approval>> {
    select(sql, "digest = ?2 AND state IN ('pending', 'approved') ORDER BY state", digest)
}

pub fn waiting(sql: &Connection) -> Result<Vec<PendingApproval>> {
    let requests = pending_requests(sql)?.into_iter().filter(ApprovalRequest::is_waiting);
    Ok(requests.map(|request| request.shown).collect())
}

pub fn pending_requests(sql: &Connection) -> Result<Vec<ApprovalRequest>> {
    let query = "SELECT request FROM approvals WHERE state = 'pending' AND ? BETWEEN from_ms AND expires_ms ORDER BY rowid";
    let mut statement = sql.prepare(query)?;
    let requests = statement.query_map([now_ms()], |row| row.get::<_, String>(0))?;
    requests.map(|text| Ok(serde_json::from_str(&text?)?)).collect()
}

fn select(sql: &Connection, condition: &str, value: &str) -> Result<Option<Approval>> {
    let query = format!(
        "SELECT id, digest, state, request FROM approvals WHERE ?1 BETWEEN from_ms AND expires_ms AND {condition}"
    );
    let row = sql
        .prepare_cached(&query)?
        .query_row(params![now_ms(), value], |row| row.try_into())
        .optional()?;
    row.map(|(id, digest, state, request): (String, String, String, String)| {
        let states = [ApprovalStatus::Pending, ApprovalStatus::Approved, ApprovalStatus::Denied];
        let state = states
            .into_iter()
            .find(|known| known.as_str() == state)
            .unwrap_or(ApprovalStatus::Closed);
        Ok(Approval { id, digest, state, request: serde_json::from_str(&request)? })
    })
    .transpose()
}
