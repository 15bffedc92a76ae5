//! Reads records, whether they are rows or in packs.

mod entries;

use std::cell::{OnceCell, RefCell};
use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension, Row};

use crate::encryption::{LockedKey, OwnedPayload, UnlockedKey};
use crate::error::malformed;
use crate::pack::{self, Content, OpenPack, PackInfo};
use crate::{Detail, LogError, Payload, SigningKey, schema};

/// An action and its outcome may lie in two packs.
const PACKS_KEPT_OPEN: usize = 2;

/// A read-only view of the database as it was when opened, whatever the gate writes meanwhile.
pub struct Reader {
    connection: Connection,
    key: Option<Arc<UnlockedKey>>,
    packs: OnceCell<Vec<PackInfo>>,
    /// The one that was used last comes last. One that is being read is taken out meanwhile.
    open_packs: RefCell<Vec<OpenPack>>,
}

pub struct StoredRecord<'a> {
    pub seq: u64,
    pub leaf: &'a str,
    pub action: Option<u64>,
    /// Empty in a pack, which holds only signed records.
    pub mac: &'a [u8],
    /// Absent if it was pruned, or is encrypted and the reader has no key.
    pub payload: Option<Payload<'a>>,
    pub encrypted: Option<Encrypted<'a>>,
}

#[derive(Clone, Copy)]
pub enum Encrypted<'a> {
    /// It has no MAC of its own in a pack.
    Envelope { envelope: &'a [u8], mac: Option<&'a [u8]> },
    /// With the rest of its pack.
    InPack,
}

impl StoredRecord<'_> {
    pub fn has_changed_envelope(&self, key: &SigningKey) -> bool {
        matches!(self.encrypted, Some(Encrypted::Envelope { envelope, mac: Some(mac) })
            if key.envelope_mac(self.seq, envelope) != mac)
    }
}

impl Reader {
    /// `None` if nothing has been recorded there yet.
    pub fn open(path: &Path) -> Result<Option<Self>, LogError> {
        match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            // SQLite would delete the write-ahead log of a file that was emptied.
            Ok(file) if file.len() == 0 => return Ok(None),
            Ok(_) => {}
            Err(error) => return Err(error.into()),
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(Duration::from_secs(10))?;
        connection.execute_batch("BEGIN")?;
        Ok((schema::version(&connection)? > 0).then(|| Self::of(connection)))
    }

    fn of(connection: Connection) -> Self {
        Self { connection, key: None, packs: OnceCell::new(), open_packs: RefCell::default() }
    }

    /// An empty log for its maker to fill. SQLite keeps it in a file with no name.
    pub(crate) fn temporary() -> Result<Self, LogError> {
        let mut connection = Connection::open("")?;
        schema::create(&mut connection)?;
        connection.execute_batch("BEGIN")?;
        Ok(Self::of(connection))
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
        let query = "SELECT count(*) FROM payloads";
        let rows: u64 = self.connection.query_row(query, [], |row| row.get(0))?;
        let packed = self.packs()?.iter().filter_map(|pack| pack.payloads);
        Ok(rows + packed.filter(|it| it.sender.is_none()).map(|it| it.count).sum::<u64>())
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
        let rows: u64 = self.connection.query_row(query, [], |row| row.get(0))?;
        Ok(rows.max(pack::end(&self.connection)?))
    }

    /// What SQLite finds wrong with the file's structure, if anything. It reads every page.
    pub fn flaw(&self) -> Result<Option<String>, LogError> {
        let found: String =
            self.connection.query_row("PRAGMA quick_check(1)", [], |it| it.get(0))?;
        Ok((found != "ok").then(|| found.lines().last().unwrap_or_default().to_owned()))
    }

    pub fn packs(&self) -> Result<&[PackInfo], LogError> {
        if let Some(packs) = self.packs.get() {
            return Ok(packs);
        }
        let packs = pack::list(&self.connection)?;
        Ok(self.packs.get_or_init(|| packs))
    }

    /// The first record that is a row.
    fn first_row(&self) -> Result<u64, LogError> {
        Ok(self.packs()?.last().map_or(0, |pack| pack.records.end))
    }

    fn in_pack<T, E: From<LogError>>(
        &self,
        info: &PackInfo,
        read: impl FnOnce(&OpenPack) -> Result<T, E>,
    ) -> Result<T, E> {
        let known = self.open_packs.borrow().iter().position(|it| it.records == info.records);
        let pack = match known {
            Some(at) => self.open_packs.borrow_mut().remove(at),
            None => OpenPack::read(&self.connection, info)?,
        };
        let read = read(&pack);
        let mut open = self.open_packs.borrow_mut();
        open.push(pack);
        if open.len() > PACKS_KEPT_OPEN {
            open.remove(0);
        }
        read
    }

    fn pack_of(&self, seq: u64) -> Result<Option<&PackInfo>, LogError> {
        let packs = self.packs()?;
        let at = packs.partition_point(|pack| pack.records.end <= seq);
        Ok(packs.get(at).filter(|pack| pack.records.contains(&seq)))
    }

    /// Visits every record in order.
    pub fn records<E: From<LogError>>(
        &self,
        with_payloads: bool,
        visit: impl FnMut(StoredRecord<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.records_in(0..u64::MAX, with_payloads, visit)
    }

    pub fn records_in<E: From<LogError>>(
        &self,
        range: Range<u64>,
        with_payloads: bool,
        visit: impl FnMut(StoredRecord<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.visit_records(range, with_payloads, false, visit)
    }

    /// As [`Self::records_in`], without outcomes and other records that continue an action.
    pub fn first_records_in<E: From<LogError>>(
        &self,
        range: Range<u64>,
        visit: impl FnMut(StoredRecord<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.visit_records(range, true, true, visit)
    }

    /// The records that continue an action, each with that action.
    pub fn continuations_in(&self, range: Range<u64>) -> Result<Vec<(u64, u64)>, LogError> {
        let mut pairs = Vec::new();
        self.records_in(range, false, |record| {
            pairs.extend(record.action.map(|action| (record.seq, action)));
            Ok::<_, LogError>(())
        })?;
        Ok(pairs)
    }

    fn visit_records<E: From<LogError>>(
        &self,
        range: Range<u64>,
        with_payloads: bool,
        only_first: bool,
        mut visit: impl FnMut(StoredRecord<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut visit = |record: StoredRecord<'_>| {
            let opened = match record.encrypted {
                Some(Encrypted::Envelope { envelope, .. }) => self.opened(record.seq, envelope)?,
                _ => None,
            };
            let payload = record.payload.or(opened.as_ref().map(OwnedPayload::borrowed));
            visit(StoredRecord { payload, ..record })
        };
        for info in self.packs()? {
            let within = range.start.max(info.records.start)..range.end.min(info.records.end);
            if !within.is_empty() {
                self.in_pack(info, |pack| {
                    let mut wanted = within.filter(|it| !only_first || pack.action(*it).is_none());
                    wanted
                        .try_for_each(|seq| visit(self.packed_record(pack, seq, with_payloads)?))
                })?;
            }
        }
        let query = "
            SELECT records.seq, leaf, action, records.mac, salt, detail, body, envelope, sealed.mac
            FROM records LEFT JOIN payloads ON ?1 AND payloads.seq = records.seq
            LEFT JOIN encrypted_payloads AS sealed ON ?1 AND sealed.seq = records.seq
            WHERE records.seq >= ?2 AND records.seq < ?3 AND (NOT ?4 OR action IS NULL)
            ORDER BY records.seq";
        let [start, end] = [range.start.max(self.first_row()?), range.end].map(as_key);
        let mut statement = self.connection.prepare_cached(query).map_err(LogError::from)?;
        let mut rows =
            statement.query((with_payloads, start, end, only_first)).map_err(LogError::from)?;
        while let Some(row) = rows.next().map_err(LogError::from)? {
            visit(stored_record(row).map_err(LogError::from)?)?;
        }
        Ok(())
    }

    fn packed_record<'a>(
        &self,
        pack: &'a OpenPack,
        seq: u64,
        with_payload: bool,
    ) -> Result<StoredRecord<'a>, LogError> {
        let (leaf, action, key) = (pack.leaf(seq)?, pack.action(seq), self.key.as_deref());
        let content = with_payload.then(|| pack.content((&self.connection, key), seq, true));
        let (payload, encrypted) = match content.transpose()? {
            Some(Content::Clear(payload)) => (Some(payload), None),
            Some(Content::Envelope(envelope)) => {
                (None, Some(Encrypted::Envelope { envelope, mac: None }))
            }
            Some(Content::Absent) if pack.is_locked(key) => (None, Some(Encrypted::InPack)),
            _ => (None, None),
        };
        Ok(StoredRecord { seq, leaf, action, mac: &[], payload, encrypted })
    }

    pub fn leaf(&self, seq: u64) -> Result<Option<String>, LogError> {
        if let Some(info) = self.pack_of(seq)? {
            return self.in_pack(info, |pack| Ok(Some(pack.leaf(seq)?.to_owned())));
        }
        let mut query = self.connection.prepare_cached("SELECT leaf FROM records WHERE seq = ?")?;
        Ok(query.query_row([as_key(seq)], |row| row.get(0)).optional()?)
    }

    /// The records that continue the action, in order.
    pub fn continuations(&self, action: u64) -> Result<Vec<u64>, LogError> {
        let mut found = Vec::new();
        if let Some(info) = self.pack_of(action)? {
            found =
                self.in_pack(info, |pack| Ok::<_, LogError>(pack.continuations(action).collect()))?;
            let later = self.packs()?.iter().rev().take_while(|it| it.records.start > action);
            let later = later.flat_map(|pack| &pack.links.continues).filter(|it| it.0 == action);
            found.extend(later.map(|(_, seq)| *seq));
            found.sort_unstable();
        }
        let query = "SELECT seq FROM records WHERE action = ? AND +seq >= ? ORDER BY seq";
        let mut statement = self.connection.prepare_cached(query)?;
        for seq in statement.query_map([as_key(action), self.first_row()?], |row| row.get(0))? {
            found.push(seq?);
        }
        Ok(found)
    }

    /// The arguments, result or prompt that the record `seq` holds.
    pub fn body(&self, seq: u64) -> Result<Option<String>, LogError> {
        Ok(self.part(seq, true)?.filter(|body| !body.is_empty()))
    }

    pub fn detail(&self, seq: u64) -> Result<Option<Detail>, LogError> {
        Ok(self.part(seq, false)?.and_then(|text| serde_json::from_str(&text).ok()))
    }

    /// The body, or else the detail.
    fn part(&self, seq: u64, is_body: bool) -> Result<Option<String>, LogError> {
        let sql = &self.connection;
        let of_envelope = |envelope: &[u8]| {
            Ok(self.opened(seq, envelope)?.map(|it| if is_body { it.body } else { it.detail }))
        };
        if let Some(info) = self.pack_of(seq)? {
            return self.in_pack(info, |pack| {
                match pack.content((sql, self.key.as_deref()), seq, is_body)? {
                    Content::Clear(it) => {
                        Ok(Some(if is_body { it.body } else { it.detail }.into()))
                    }
                    Content::Envelope(envelope) => of_envelope(envelope),
                    Content::Absent => Ok(None),
                }
            });
        }
        let query = match is_body {
            true => "SELECT body FROM payloads WHERE seq = ?",
            false => "SELECT detail FROM payloads WHERE seq = ?",
        };
        let text = sql.prepare_cached(query)?.query_row([seq], |row| row.get(0)).optional()?;
        if text.is_some() || self.key.is_none() {
            return Ok(text);
        }
        let query = "SELECT envelope FROM encrypted_payloads WHERE seq = ?";
        let envelope: Option<Vec<u8>> =
            sql.prepare_cached(query)?.query_row([seq], |row| row.get(0)).optional()?;
        envelope.map_or(Ok(None), |envelope| of_envelope(&envelope))
    }

    fn opened(&self, seq: u64, envelope: &[u8]) -> Result<Option<OwnedPayload>, LogError> {
        let key = self.key.as_ref().filter(|key| key.should_open(envelope));
        key.map(|key| key.open_payload(seq, envelope)).transpose()
    }
}

/// SQLite's numbers are signed.
fn as_key(seq: u64) -> u64 {
    seq.min(i64::MAX as u64)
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
        Some(envelope) => {
            Some(Encrypted::Envelope { envelope, mac: Some(row.get_ref(8)?.as_bytes()?) })
        }
        None => None,
    };
    let (leaf, mac) = (row.get_ref(1)?.as_str()?, row.get_ref(3)?.as_bytes()?);
    Ok(StoredRecord { seq: row.get(0)?, leaf, action: row.get(2)?, mac, payload, encrypted })
}
