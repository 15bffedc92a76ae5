//! The one connection that writes, and the tree that grows with it.

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, params};
use sneck_log::encryption::{LockedKey, Sealer};
use sneck_log::merkle::{Frontier, leaf_hash};
use sneck_log::{Checkpoint, Payload, Record, RecordType, SigningKey};

use super::draft::Draft;

/// The least that a signed commit counts for. A sync of a file that grows takes twice as long as
/// one of a file that is written over, so a write-ahead log that is synced often starts over early.
const SIGNED_COMMIT_BYTES: usize = 64 << 10;

pub(super) struct LogWriter {
    pub sql: Connection,
    pub key: SigningKey,
    /// Set while payloads are encrypted.
    pub sealer: Option<Sealer>,
    pub tree: Frontier,
    /// The latest checkpoint in the database, and how many records it covers.
    pub checkpoint: String,
    pub signed: u64,
    /// A commit reported failure, and may have landed all the same.
    in_doubt: bool,
    /// Roughly how much the write-ahead log has grown since it was last emptied.
    pub wal_bytes: usize,
}

/// Records and state that are written together or not at all.
pub struct Transaction<'a> {
    pub sql: &'a Connection,
    key: &'a SigningKey,
    sealer: Option<&'a Sealer>,
    tree: Frontier,
    bytes: usize,
}

impl Transaction<'_> {
    pub fn next_seq(&self) -> u64 {
        self.tree.size()
    }

    pub fn append(&mut self, draft: &mut Draft) -> Result<u64> {
        let seq = self.next_seq();
        draft.record.seq = seq;
        let leaf = serde_json::to_string(&draft.record)?;
        let hash = leaf_hash(&leaf);
        self.sql.prepare_cached("INSERT INTO records VALUES (?, ?, ?, ?)")?.execute(params![
            seq,
            leaf,
            draft.record.action,
            self.key.record_mac(&hash)
        ])?;
        self.store_payload(seq, draft.payload())?;
        self.tree.push(hash);
        Ok(seq)
    }

    pub(super) fn store_payload(&mut self, seq: u64, payload: Payload<'_>) -> Result<()> {
        let Payload { salt, detail, body } = payload;
        if let Some(sealer) = self.sealer {
            let envelope = sealer.seal_payload(seq, payload)?;
            self.sql
                .prepare_cached("INSERT INTO encrypted_payloads VALUES (?, ?, ?)")?
                .execute(params![seq, envelope, self.key.envelope_mac(seq, &envelope)])?;
        } else {
            self.sql
                .prepare_cached("INSERT INTO payloads VALUES (?, ?, ?, ?)")?
                .execute(params![seq, salt, detail, body])?;
        }
        self.bytes += detail.len() + body.len() + 512;
        Ok(())
    }
}

impl LogWriter {
    /// Takes up the tree where the checkpoint left it. The stored frontier is trusted only if it
    /// leads to the signed root, so an edit to an old record stays visible under every later one.
    pub fn resume(sql: Connection, key: SigningKey) -> Result<Self> {
        let (checkpoint, frontier): (String, Vec<u8>) =
            sql.query_row("SELECT checkpoint, frontier FROM head", [], |row| row.try_into())?;
        let signed = Checkpoint::open(&checkpoint, key.public()).context("its checkpoint")?;
        let tree = Frontier::from_bytes(signed.size, &frontier)
            .filter(|tree| Checkpoint::of(tree) == signed)
            .context("its tree does not match its checkpoint")?;
        let sealer = stored_sealer(&sql)?;
        if sealer.is_some() {
            place_approvals(&sql, true)?;
        }
        let mut writer = Self {
            sql,
            key,
            sealer,
            tree,
            checkpoint,
            signed: signed.size,
            in_doubt: false,
            wal_bytes: 0,
        };
        writer.catch_up()?;
        Ok(writer)
    }

    /// Marks and signs the records that a crash left unsigned.
    pub fn recover(&mut self) -> Result<()> {
        let (from, seq) = (self.signed, self.tree.size());
        if from < seq {
            let kind = RecordType::Recovery;
            let record = Record { kind, from: Some(from), action: Some(seq), ..Record::default() };
            let reason = format!("{} records were found unsigned after a crash", seq - from);
            self.commit(true, |transaction| {
                transaction.append(&mut Draft::remark(record, reason)?)
            })?;
        }
        Ok(())
    }

    /// Adds stored records beyond the tree, provided that this key's gate wrote them.
    fn catch_up(&mut self) -> Result<()> {
        let query = "SELECT seq, leaf, mac FROM records WHERE seq >= ? ORDER BY seq";
        let mut statement = self.sql.prepare(query)?;
        let mut rows = statement.query([self.tree.size()])?;
        while let Some(row) = rows.next()? {
            let (seq, leaf, mac): (u64, String, Vec<u8>) = row.try_into()?;
            let hash = leaf_hash(&leaf);
            ensure!(seq == self.tree.size(), "record {} is missing", self.tree.size());
            ensure!(mac == self.key.record_mac(&hash), "record {seq} was not written by this gate");
            self.tree.push(hash);
        }
        self.in_doubt = false;
        Ok(())
    }

    pub fn commit<T>(
        &mut self,
        sign: bool,
        write: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        if self.in_doubt {
            self.catch_up()?;
        }
        self.run("BEGIN IMMEDIATE")?;
        self.write_and_commit(sign, write).or_else(|error| {
            self.in_doubt = true;
            if !self.sql.is_autocommit() {
                self.run("ROLLBACK")?;
            }
            bail!(error)
        })
    }

    fn write_and_commit<T>(
        &mut self,
        sign: bool,
        write: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        let (tree, sealer) = (self.tree.clone(), self.sealer.as_ref());
        let mut transaction =
            Transaction { sql: &self.sql, key: &self.key, sealer, tree, bytes: 8192 };
        let value = write(&mut transaction)?;
        let Transaction { tree, bytes, .. } = transaction;
        let due = sign && tree.size() > self.signed;
        let checkpoint = due.then(|| store_head(&self.sql, &tree, &self.key)).transpose()?;
        self.run("COMMIT")?;
        if let Some(checkpoint) = checkpoint {
            (self.checkpoint, self.signed) = (checkpoint, tree.size());
        }
        self.tree = tree;
        self.wal_bytes += bytes.max(if due { SIGNED_COMMIT_BYTES } else { 0 });
        Ok(value)
    }

    fn run(&self, statement: &str) -> rusqlite::Result<usize> {
        self.sql.prepare_cached(statement)?.execute([])
    }
}

fn store_head(sql: &Connection, tree: &Frontier, key: &SigningKey) -> Result<String> {
    let checkpoint = Checkpoint::of(tree).sign(key);
    sql.prepare_cached("REPLACE INTO head VALUES (1, ?, ?)")?
        .execute(params![checkpoint, tree.as_bytes()])?;
    Ok(checkpoint)
}

/// What the writer must seal payloads with, if anything.
pub(super) fn stored_sealer(sql: &Connection) -> Result<Option<Sealer>> {
    Ok(LockedKey::stored(sql)?.map(|key| key.sealer()).transpose()?)
}

/// An approval holds its action's text, which the gate must show without a passphrase. So beside
/// an encrypted log it stays in memory: in a temporary table, which hides the stored one.
pub(super) fn place_approvals(sql: &Connection, in_memory: bool) -> Result<()> {
    let query = "SELECT count(*) FROM sqlite_temp_schema WHERE name = 'approvals'";
    if in_memory == sql.query_row(query, [], |row| row.get::<_, bool>(0))? {
        return Ok(());
    }
    let script = if in_memory {
        let query = "SELECT group_concat(sql, ';' ORDER BY type DESC) FROM main.sqlite_schema
                     WHERE tbl_name = 'approvals'";
        let stored: String = sql.query_row(query, [], |row| row.get(0))?;
        ensure!(stored.starts_with("CREATE TABLE"), "the approvals table is missing");
        stored.replacen("TABLE", "TEMP TABLE", 1)
            + "; INSERT INTO temp.approvals SELECT * FROM main.approvals;
               DELETE FROM main.approvals"
    } else {
        "REPLACE INTO main.approvals SELECT * FROM temp.approvals; DROP TABLE temp.approvals".into()
    };
    let transaction = sql.unchecked_transaction()?;
    transaction.execute_batch(&script)?;
    // A prepared statement would go on using the table that it first found.
    sql.flush_prepared_statement_cache();
    Ok(transaction.commit()?)
}
