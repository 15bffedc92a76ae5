//! Compresses older records. It reads through a view of its own and holds no lock while it works,
//! so a call waits at most for a finished pack to be stored.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use rusqlite::{OptionalExtension, params};
use sneck_log::encryption::{Sealer, UnlockedKey};
use sneck_log::merkle::leaf_hash;
use sneck_log::pack::{self, Builder, Column, Content, PackInfo, PayloadInfo};
use sneck_log::{Encrypted, StoredRecord, retention};

use super::{Durability, Store};

/// A larger pack shares more, and takes longer to read one record from.
const MOST_BYTES: u64 = 32 << 20;
const MOST_RECORDS: u64 = 16_384;
/// The gate cannot open an earlier gate's encrypted pack, so retention prunes it whole or not at all.
const LONGEST_ENCRYPTED: Duration = Duration::from_secs(24 * 3600);
const LEAST_MEMORY_BYTES: u64 = 2048;
const LULL: Duration = Duration::from_secs(1);
const LONGEST_WAIT_FOR_LULL: Duration = Duration::from_secs(30);

/// Its maker holds the store's `upkeep` lock.
pub(super) struct Packer<'a> {
    store: &'a Store,
    sealer: Option<Sealer>,
    key: Option<Arc<UnlockedKey>>,
    /// The longest time between two payloads of one pack.
    span_ms: i64,
    most_bytes: u64,
    /// Nobody waits for it, so it stores a pack when no call is under way.
    pub is_in_background: bool,
}

impl<'a> Packer<'a> {
    /// Without the log's key, it opens only what this gate has encrypted.
    pub fn new(store: &'a Store, key: Option<Arc<UnlockedKey>>) -> Result<Self> {
        store.sweep_packed_rows()?;
        let sealer = store.writer.lock().sealer.clone();
        let key = key.or_else(|| sealer.as_ref().map(|sealer| sealer.opener().into()));
        let age = store.read(|sql| Ok(retention::stored(sql)?))?;
        let span = age.map_or(LONGEST_ENCRYPTED, |age| LONGEST_ENCRYPTED.min(age / 24));
        let span_ms = if sealer.is_some() { span.as_millis() as i64 } else { i64::MAX };
        // A pack is on the disk twice before its rows go, so a full disk gets small ones.
        let room = sneck_os::tree::free_bytes(store.home.gate_path())? / 3;
        let most_bytes = room.clamp(256 << 10, MOST_BYTES);
        Ok(Self { store, sealer, key, span_ms, most_bytes, is_in_background: false })
    }

    pub fn packs(&self) -> Result<Vec<PackInfo>> {
        Ok(pack::list(self.store.reader()?.sql())?)
    }

    pub fn can_open(&self, pack: &PackInfo) -> bool {
        let sender = pack.payloads.and_then(|payloads| payloads.sender);
        sender.is_none_or(|sender| self.key.as_ref().is_some_and(|key| key.should_open(&sender)))
    }

    /// Makes one pack of signed rows that are older than `age`, if they have `least_bytes`.
    pub fn pack_rows(&self, age: Duration, least_bytes: u64) -> Result<bool> {
        let (signed, now) = (self.store.writer.lock().signed, jiff::Timestamp::now());
        let young = format!("{:.3}", now.checked_sub(age)?)..format!("{now:.3}");
        let log = self.store.reader()?;
        let query = "SELECT leaf ->> 'time', octet_length(leaf) + coalesce(
                         octet_length(detail) + octet_length(body), octet_length(envelope), 0)
                     FROM records LEFT JOIN payloads USING (seq)
                     LEFT JOIN encrypted_payloads USING (seq)
                     WHERE seq >= ? AND seq < ? ORDER BY seq LIMIT ?";
        let (first, mut statement) = (pack::end(log.sql())?, log.sql().prepare(query)?);
        let (mut rows, mut count, mut bytes) =
            (statement.query([first, signed, MOST_RECORDS])?, 0, 0);
        while let Some(row) = rows.next()? {
            let (time, size): (String, u64) = row.try_into()?;
            if young.contains(&time) || count > 0 && bytes + size > self.most_bytes {
                break;
            }
            (count, bytes) = (count + 1, bytes + size);
        }
        drop(rows);
        drop(statement);
        drop(log);
        if count == 0 || bytes < least_bytes {
            return Ok(false);
        }
        self.repack(first..first + count, i64::MIN)?;
        self.store.sweep_packed_rows().map(|()| true)
    }

    /// Joins neighbours into packs of full size. The latest wait for more, unless `all`.
    pub fn merge(&self, all: bool) -> Result<()> {
        let packs = self.packs()?;
        let mut rest = packs.as_slice();
        while !rest.is_empty() {
            let fits = |count: &usize| rest.get(..*count).is_some_and(|it| self.fit_in_one(it));
            let (group, after) = rest.split_at((2..).take_while(fits).last().unwrap_or(1));
            if let [first, .., last] = group
                && (all || !after.is_empty())
            {
                self.repack(first.records.start..last.records.end, i64::MIN)?;
            }
            rest = after;
        }
        Ok(())
    }

    fn fit_in_one(&self, packs: &[PackInfo]) -> bool {
        let times = packs.iter().filter_map(|pack| pack.payloads);
        let times = times.flat_map(|payloads| [payloads.oldest_ms, payloads.newest_ms]);
        packs.iter().all(|pack| self.can_open(pack))
            && packs.iter().map(|pack| pack.bytes).sum::<u64>() <= self.most_bytes
            && packs.iter().map(|it| it.records.end - it.records.start).sum::<u64>() <= MOST_RECORDS
            && times.clone().max().unwrap_or(0) - times.min().unwrap_or(0) <= self.span_ms
    }

    /// Encrypts or decrypts the packs, to be as new payloads are. Gives the number of payloads.
    pub fn convert(&self) -> Result<usize> {
        let mut count = 0;
        for pack in self.packs()? {
            let is_other = |it: &PayloadInfo| it.sender.is_some() != self.sealer.is_some();
            if let Some(payloads) = pack.payloads.filter(is_other) {
                self.repack(pack.records, i64::MIN)?;
                count += payloads.count as usize;
            }
        }
        Ok(count)
    }

    /// Packs the records anew, without the payloads from before `cutoff_ms`, which it counts.
    pub fn repack(&self, records: Range<u64>, cutoff_ms: i64) -> Result<usize> {
        let (store, log) = (self.store, self.store.reader()?.with_key(self.key.clone()));
        // What was edited must stay as it is, for `verify` to name it.
        let edited = |seq| format!("record {seq} was edited or removed, as `sneck verify` shows");
        for pack in log.packs()?.iter().filter(|pack| records.contains(&pack.records.start)) {
            ensure!(pack.is_vouched_for(log.sql(), &store.key)?, edited(pack.records.start));
        }
        let (mut done, mut builder, mut pruned) = (Vec::new(), Builder::new(records.start), 0);
        log.records_in(records.clone(), true, |record| {
            let StoredRecord { seq, leaf, mac, payload, encrypted, .. } = record;
            let is_own = mac.is_empty() || mac == store.key.record_mac(&leaf_hash(leaf));
            ensure!(seq == builder.next_seq(), edited(builder.next_seq()));
            ensure!(is_own && !record.has_changed_envelope(&store.key), edited(seq));
            let time = Builder::time_ms(leaf);
            let content = match (payload, encrypted) {
                (None, None) => Content::Absent,
                _ if time < cutoff_ms => {
                    pruned += 1;
                    Content::Absent
                }
                (Some(payload), _) => Content::Clear(payload),
                (_, Some(Encrypted::Envelope { envelope, .. })) if self.sealer.is_some() => {
                    Content::Envelope(envelope)
                }
                _ => bail!("the payload of record {seq} cannot be opened"),
            };
            let span = |it: PayloadInfo| it.newest_ms.max(time) - it.oldest_ms.min(time);
            if builder.payloads().is_some_and(|payloads| span(payloads) > self.span_ms) {
                done.push(std::mem::replace(&mut builder, Builder::new(seq)));
            }
            Ok(builder.push(leaf, content)?)
        })?;
        ensure!(builder.next_seq() == records.end, edited(builder.next_seq()));
        drop(log);
        let packs = done.into_iter().chain([builder]).map(|it| it.finish(self.sealer.as_ref()));
        let packs = packs.collect::<Result<Vec<_>, _>>()?;
        self.await_lull();
        store.commit(Durability::Committed, |log| {
            Ok(packs.iter().try_for_each(|pack| pack.store(log.sql, &store.key))?)
        })?;
        store.wal_is_long.set();
        Ok(pruned)
    }

    fn await_lull(&self) {
        let (began, mut size) = (Instant::now(), None);
        while self.is_in_background
            && size.replace(self.store.size()) != size
            && began.elapsed() < LONGEST_WAIT_FOR_LULL
        {
            std::thread::sleep(LULL);
        }
    }
}

impl Store {
    /// Deletes the rows that packs have taken the place of.
    pub(super) fn sweep_packed_rows(&self) -> Result<()> {
        let end = self.read(|sql| Ok(pack::end(sql)?))?;
        for table in ["payloads", "encrypted_payloads", "records"] {
            let delete = format!(
                "DELETE FROM {table} WHERE seq IN (SELECT seq FROM {table} WHERE seq < ? LIMIT ?)"
            );
            self.in_batches(|log, rows| Ok(log.sql.execute(&delete, params![end, rows])?))?;
        }
        Ok(())
    }

    /// The chunks of a session's memory, in order.
    pub fn session_memory(&self, session: &str) -> Result<Vec<Vec<u8>>> {
        let stored = self.read(|sql| StoredMemory::read(sql, session))?;
        stored.chunks(self, session)
    }

    pub(super) fn pack_memories(&self) -> Result<()> {
        let query = "SELECT session FROM session_memory GROUP BY session
                     HAVING sum(length(chunk)) > ?";
        let sessions: Vec<String> = (self.reader()?.sql().prepare(query)?)
            .query_map([LEAST_MEMORY_BYTES], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        for session in sessions {
            let stored = StoredMemory::read(self.reader()?.sql(), &session)?;
            let (Some((id, last)), Ok(chunks)) =
                (stored.rows.last(), stored.chunks(self, &session))
            else {
                continue;
            };
            let mut column = Column::default();
            chunks.iter().for_each(|chunk| column.push(&[chunk]));
            let packed = self.vault.hide(&session, &column.compress()?)?;
            self.commit(Durability::Committed, |log| {
                // The session may have replaced all its chunks meanwhile.
                let take = "DELETE FROM session_memory WHERE id = ? AND chunk = ?";
                if log.sql.execute(take, params![id, last])? > 0 {
                    let earlier = "DELETE FROM session_memory WHERE session = ? AND id < ?";
                    log.sql.execute(earlier, params![session, id])?;
                    log.sql
                        .execute("REPLACE INTO packed_memory VALUES (?, ?)", (&session, packed))?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

struct StoredMemory {
    packed: Option<Vec<u8>>,
    rows: Vec<(i64, Vec<u8>)>,
}

impl StoredMemory {
    fn read(sql: &rusqlite::Connection, session: &str) -> Result<Self> {
        let mut packed =
            sql.prepare_cached("SELECT chunks FROM packed_memory WHERE session = ?")?;
        let query = "SELECT id, chunk FROM session_memory WHERE session = ? ORDER BY id";
        let mut statement = sql.prepare_cached(query)?;
        let rows =
            statement.query_map([session], |row| row.try_into())?.collect::<Result<_, _>>()?;
        Ok(Self { packed: packed.query_row([session], |row| row.get(0)).optional()?, rows })
    }

    fn chunks(&self, store: &Store, session: &str) -> Result<Vec<Vec<u8>>> {
        let mut chunks = Vec::new();
        if let Some(packed) = &self.packed {
            let column = Column::decompress(&store.vault.reveal(session, packed)?)?;
            chunks.extend(column.items().map(<[u8]>::to_vec));
        }
        for (_, chunk) in &self.rows {
            chunks.push(store.vault.reveal(session, chunk)?);
        }
        Ok(chunks)
    }
}
