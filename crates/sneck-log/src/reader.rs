use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension, Row};
use sneck_core::{Answer, Outcome, Verdict};

use crate::encryption::{LockedKey, OwnedPayload, UnlockedKey};
use crate::error::malformed;
use crate::{Detail, Entry, Filter, LogError, Payload, Record, RecordType, UserPrompt, schema};

const ENTRIES: &str = "
    SELECT began.leaf, asked.detail, ended.leaf, ended.seq FROM records AS began
    LEFT JOIN payloads AS asked ON asked.seq = began.seq
    LEFT JOIN records AS ended ON ended.seq = (SELECT max(seq) FROM records WHERE action = began.seq)
    WHERE began.action IS NULL";

/// A read-only view of the database as it was when opened, whatever the gate writes meanwhile.
pub struct Reader {
    connection: Connection,
    key: Option<Arc<UnlockedKey>>,
}

pub struct StoredRecord<'a> {
    pub seq: u64,
    pub leaf: &'a str,
    pub action: Option<u64>,
    pub mac: &'a [u8],
    /// Absent if it was pruned, or is encrypted and the reader has no key.
    pub payload: Option<Payload<'a>>,
    pub encrypted: Option<Encrypted<'a>>,
}

#[derive(Clone, Copy)]
pub struct Encrypted<'a> {
    pub envelope: &'a [u8],
    pub mac: &'a [u8],
}

impl Reader {
    /// `None` if nothing has been recorded there yet.
    pub fn open(path: &Path) -> Result<Option<Self>, LogError> {
        if !path.try_exists()? {
            return Ok(None);
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(Duration::from_secs(10))?;
        connection.execute_batch("BEGIN")?;
        Ok((schema::version(&connection)? > 0).then_some(Self { connection, key: None }))
    }

    /// An empty log for its maker to fill. SQLite keeps it in a file with no name.
    pub(crate) fn temporary() -> Result<Self, LogError> {
        let mut connection = Connection::open("")?;
        schema::create(&mut connection)?;
        connection.execute_batch("BEGIN")?;
        Ok(Self { connection, key: None })
    }

    /// The key that payloads are sealed to, if the log is encrypted.
    pub fn locked_key(&self) -> Result<Option<LockedKey>, LogError> {
        LockedKey::stored(&self.connection)
    }

    /// Without its key, an encrypted payload reads as a pruned one does.
    #[must_use]
    pub fn with_key(self, key: Option<Arc<UnlockedKey>>) -> Self {
        Self { key, ..self }
    }

    pub fn payloads_in_clear(&self) -> Result<u64, LogError> {
        Ok(self.connection.query_row("SELECT count(*) FROM payloads", [], |row| row.get(0))?)
    }

    pub fn retention(&self) -> Result<Option<Duration>, LogError> {
        crate::retention::stored(&self.connection)
    }

    /// For the tables that the gate keeps beside the log.
    pub fn sql(&self) -> &Connection {
        &self.connection
    }

    /// The signed note that the database holds.
    pub fn checkpoint(&self) -> Result<String, LogError> {
        let note = self.connection.query_row("SELECT checkpoint FROM head", [], |row| row.get(0));
        note.optional()?.ok_or_else(|| malformed("the database holds no checkpoint"))
    }

    /// One past the highest sequence number.
    pub fn size(&self) -> Result<u64, LogError> {
        let query = "SELECT coalesce(max(seq) + 1, 0) FROM records";
        Ok(self.connection.query_row(query, [], |row| row.get(0))?)
    }

    /// Visits every record in order.
    pub fn records<E: From<LogError>>(
        &self,
        with_payloads: bool,
        visit: impl FnMut(StoredRecord<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.visit_records("", (with_payloads,), visit)
    }

    pub fn records_in<E: From<LogError>>(
        &self,
        range: Range<u64>,
        with_payloads: bool,
        visit: impl FnMut(StoredRecord<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let condition = "WHERE records.seq >= ?2 AND records.seq < ?3";
        self.visit_records(condition, (with_payloads, range.start, range.end), visit)
    }

    /// As [`Self::records_in`], without outcomes and other records that continue an action.
    pub fn first_records_in<E: From<LogError>>(
        &self,
        range: Range<u64>,
        visit: impl FnMut(StoredRecord<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let condition = "WHERE records.seq >= ?2 AND records.seq < ?3 AND action IS NULL";
        self.visit_records(condition, (true, range.start, range.end), visit)
    }

    /// The records that continue an action, each with that action.
    pub fn continuations_in(&self, range: Range<u64>) -> Result<Vec<(u64, u64)>, LogError> {
        let query =
            "SELECT seq, action FROM records WHERE seq >= ? AND seq < ? AND +action NOT NULL";
        let mut statement = self.connection.prepare_cached(query)?;
        let pairs = statement.query_map([range.start, range.end], |row| row.try_into())?;
        Ok(pairs.collect::<Result<_, _>>()?)
    }

    fn visit_records<E: From<LogError>>(
        &self,
        condition: &str,
        values: impl rusqlite::Params,
        mut visit: impl FnMut(StoredRecord<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let query = format!(
            "SELECT records.seq, leaf, action, records.mac, salt, detail, body, envelope, sealed.mac
             FROM records LEFT JOIN payloads ON ?1 AND payloads.seq = records.seq
             LEFT JOIN encrypted_payloads AS sealed ON ?1 AND sealed.seq = records.seq
             {condition} ORDER BY records.seq"
        );
        let mut statement = self.connection.prepare_cached(&query).map_err(LogError::from)?;
        let mut rows = statement.query(values).map_err(LogError::from)?;
        while let Some(row) = rows.next().map_err(LogError::from)? {
            let record = stored_record(row).map_err(LogError::from)?;
            let openable = self.key.as_ref().zip(record.encrypted);
            let opened =
                openable.map(|(key, it)| key.open_payload(record.seq, it.envelope)).transpose()?;
            let payload = record.payload.or(opened.as_ref().map(OwnedPayload::borrowed));
            visit(StoredRecord { payload, ..record })?;
        }
        Ok(())
    }

    /// Visits the actions that pass the filter, until `visit` breaks.
    pub fn entries<E: From<LogError>>(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(Entry) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        let recovered = self.recovered(filter.from_seq)?;
        let order = if filter.newest_first { "DESC" } else { "ASC" };
        let query = format!("{ENTRIES} AND began.seq >= ? ORDER BY began.seq {order}");
        let mut statement = self.connection.prepare(&query).map_err(LogError::from)?;
        let mut rows = statement.query([filter.from_seq]).map_err(LogError::from)?;
        while let Some(row) = rows.next().map_err(LogError::from)? {
            if let Some(entry) = self.entry(row, filter, &recovered)?
                && visit(entry)?.is_break()
            {
                break;
            }
        }
        Ok(())
    }

    /// The action `seq`, if it is one and passes the filter.
    pub fn action(&self, seq: u64, filter: &Filter) -> Result<Option<Entry>, LogError> {
        let mut statement =
            self.connection.prepare_cached(&format!("{ENTRIES} AND began.seq = ?"))?;
        let mut rows = statement.query([seq])?;
        rows.next()?.map_or(Ok(None), |row| self.entry(row, filter, &self.recovered(seq)?))
    }

    fn entry(
        &self,
        row: &Row<'_>,
        filter: &Filter,
        recovered: &[Range<u64>],
    ) -> Result<Option<Entry>, LogError> {
        let text = |column| row.get_ref(column).and_then(|value| Ok(value.as_str_or_null()?));
        let began = parse_leaf(text(0)?.unwrap_or_default())?;
        let (RecordType::Action, Some(verdict)) = (began.kind, began.verdict) else {
            return Ok(None);
        };
        let ended = text(2)?.map(parse_leaf).transpose()?;
        let opened = if text(1)?.is_none() { self.decrypted(began.seq)? } else { None };
        let detail = text(1)?.or(opened.as_ref().map(|payload| payload.detail.as_str()));
        let mut entry = Entry {
            seq: began.seq,
            verdict,
            risk: began.risk.unwrap_or_default(),
            intent: began.intent.unwrap_or(began.seq),
            outcome: ended.as_ref().unwrap_or(&began).outcome.unwrap_or(Outcome::Unknown),
            model: ended.as_ref().and_then(|ended| ended.model.clone()).or(began.model),
            duration_us: ended.and_then(|ended| ended.duration_us),
            answer: if verdict == Verdict::Ask { self.answer(began.seq)? } else { None },
            recovered: recovered.iter().any(|range| range.contains(&began.seq)),
            detail: detail.and_then(|detail| serde_json::from_str(detail).ok()),
            time: began.time,
            session: began.session.unwrap_or_default(),
            agent: began.agent.unwrap_or_default(),
            door: began.door.unwrap_or_default(),
            tool: began.tool.unwrap_or_default(),
            rule: began.rule.unwrap_or_default(),
            arguments: None,
            result: None,
            is_result_cut: false,
        };
        if !filter.admits(&entry) {
            return Ok(None);
        }
        let may_have_saved = |it: &&mut Detail| it.saving.is_some() || verdict == Verdict::Ask;
        if let Some(detail) = entry.detail.as_mut().filter(may_have_saved)
            && let Some(latest) = row.get::<_, Option<u64>>(3)?
            && let Some(Detail { saving: saving @ Some(_), changes, .. }) = self.detail(latest)?
        {
            (detail.saving, detail.changes) = (saving, changes);
        }
        if filter.bodies {
            entry.arguments = self.body(entry.seq)?;
            if let Some(latest) = row.get::<_, Option<u64>>(3)? {
                entry.result = self.body(latest)?;
                entry.is_result_cut = self.detail(latest)?.is_some_and(|detail| detail.cut);
            }
        }
        Ok(Some(entry))
    }

    fn answer(&self, action: u64) -> Result<Option<Answer>, LogError> {
        let query = "SELECT leaf FROM records WHERE action = ?
                     AND json_extract(leaf, '$.type') = 'approval' ORDER BY seq DESC";
        let mut statement = self.connection.prepare_cached(query)?;
        let leaf: Option<String> = statement.query_row([action], |row| row.get(0)).optional()?;
        Ok(leaf.as_deref().map(parse_leaf).transpose()?.and_then(|record| record.answer))
    }

    /// The user's prompt, if the record `seq` is one.
    pub fn prompt(&self, seq: u64) -> Result<Option<UserPrompt>, LogError> {
        let mut statement =
            self.connection.prepare_cached("SELECT leaf FROM records WHERE seq = ?")?;
        let leaf: Option<String> = statement.query_row([seq], |row| row.get(0)).optional()?;
        match leaf.as_deref().map(parse_leaf).transpose()? {
            Some(Record { kind: RecordType::Prompt, time, .. }) => {
                let text = self.body(seq)?.and_then(|json| serde_json::from_str(&json).ok());
                Ok(text.map(|text| UserPrompt { seq, time, text }))
            }
            _ => Ok(None),
        }
    }

    /// The arguments, result or prompt that the record `seq` holds.
    pub fn body(&self, seq: u64) -> Result<Option<String>, LogError> {
        let query = "SELECT body FROM payloads WHERE seq = ? AND body != ''";
        match self
            .connection
            .prepare_cached(query)?
            .query_row([seq], |row| row.get(0))
            .optional()?
        {
            None => Ok(self.decrypted(seq)?.map(|it| it.body).filter(|body| !body.is_empty())),
            body => Ok(body),
        }
    }

    pub fn detail(&self, seq: u64) -> Result<Option<Detail>, LogError> {
        let mut query =
            self.connection.prepare_cached("SELECT detail FROM payloads WHERE seq = ?")?;
        let text = match query.query_row([seq], |row| row.get::<_, String>(0)).optional()? {
            None => self.decrypted(seq)?.map(|payload| payload.detail),
            text => text,
        };
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }

    fn decrypted(&self, seq: u64) -> Result<Option<OwnedPayload>, LogError> {
        let Some(key) = &self.key else { return Ok(None) };
        let query = "SELECT envelope FROM encrypted_payloads WHERE seq = ?";
        let envelope: Option<Vec<u8>> =
            self.connection.prepare_cached(query)?.query_row([seq], |row| row.get(0)).optional()?;
        envelope.map(|envelope| key.open_payload(seq, &envelope)).transpose()
    }

    fn recovered(&self, from_seq: u64) -> Result<Vec<Range<u64>>, LogError> {
        let query = "SELECT json_extract(leaf, '$.from'), seq FROM records
                     INDEXED BY recoveries WHERE seq >= ? AND action = seq";
        let mut statement = self.connection.prepare_cached(query)?;
        let ranges = statement.query_map([from_seq], |row| Ok(row.get(0)?..row.get(1)?))?;
        Ok(ranges.collect::<Result<_, _>>()?)
    }
}

fn stored_record<'a>(row: &'a Row<'_>) -> rusqlite::Result<StoredRecord<'a>> {
    let payload = match row.get_ref(4)?.as_bytes_or_null()? {
        Some(salt) => Some(Payload {
            salt,
            detail: row.get_ref(5)?.as_str()?,
            body: row.get_ref(6)?.as_str()?,
        }),
        None => None,
    };
    let encrypted = match row.get_ref(7)?.as_bytes_or_null()? {
        Some(envelope) => Some(Encrypted { envelope, mac: row.get_ref(8)?.as_bytes()? }),
        None => None,
    };
    let (leaf, mac) = (row.get_ref(1)?.as_str()?, row.get_ref(3)?.as_bytes()?);
    Ok(StoredRecord { seq: row.get(0)?, leaf, action: row.get(2)?, mac, payload, encrypted })
}

fn parse_leaf(leaf: &str) -> Result<Record, LogError> {
    serde_json::from_str(leaf).map_err(|error| {
        malformed(format!("a record cannot be read ({error}); run `sneck verify`"))
    })
}
