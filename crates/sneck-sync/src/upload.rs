//! Has the log's checkpoint cosigned, and sends up the records that the server lacks.
//!
//! The server alone knows how far it has got, so nothing here has to outlast a crash.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use sneck_log::merkle::{Frontier, consistency_proof, leaf_hash};
use sneck_log::witness::{AddCheckpoint, WitnessKey};
use sneck_log::{Checkpoint, Reader};

use crate::wire::{Batch, BatchPayload, BatchRecord, MAX_BATCH_RECORDS, Progress};
use crate::{Client, SyncError};

/// A batch ends with the record that takes it past this.
const BATCH_BYTES: usize = 2 << 20;
const PAGE_RECORDS: u64 = 64;

pub struct Uploader {
    database: PathBuf,
    /// Of records that the server has, and grown from the leaves here: an edit to one shows.
    tree: Frontier,
}

impl Uploader {
    pub fn new(database: PathBuf) -> Self {
        Self { database, tree: Frontier::default() }
    }

    /// The next round reads the whole log again.
    pub fn start_over(&mut self) {
        self.tree = Frontier::default();
    }

    /// Gives the checkpoint with its cosignature. It must be on disk: a log that loses it in a
    /// power cut would count as cut.
    pub fn cosign(
        &mut self,
        client: &Client,
        witness: &WitnessKey,
        note: String,
        progress: &mut Progress,
    ) -> Result<String> {
        let key = client.key().public();
        let head = Checkpoint::open(&note, key)?;
        let old = progress.witnessed;
        let mut proof = Vec::new();
        // A log that is shorter than the server has seen it is shown to it all the same.
        if old <= head.size {
            let mut tree = self.tree_at(progress.stored.min(old))?;
            self.grow(&mut tree, progress.stored.min(old)..old)?;
            let root_of = |range| {
                let mut subtree = Frontier::default();
                self.grow(&mut subtree, range).map(|()| subtree.root())
            };
            proof = consistency_proof(&tree, head.size, root_of)?;
            let is_whole = match old {
                0 => root_of(0..head.size)? == head.root,
                _ => head.extends(&Checkpoint::of(&tree), &proof),
            };
            ensure!(is_whole, SyncError::Damaged);
        }
        let request = AddCheckpoint { old, proof, note };
        let reply = client.add_checkpoint(&request)?;
        let cosignature = witness.cosignature(&reply, key, &head);
        let cosignature = cosignature.context("the team's server gave no valid cosignature")?;
        progress.witnessed = head.size;
        Ok(format!("{}{cosignature}\n", request.note))
    }

    /// Sends one batch of the records that [`Self::cosign`] has checked.
    pub fn send_batch(
        &mut self,
        client: &Client,
        progress: &mut Progress,
        payloads_from: Option<u64>,
    ) -> Result<()> {
        let (from, mut tree) = (progress.stored, self.tree_at(progress.stored)?);
        let end = progress.witnessed.min(from + MAX_BATCH_RECORDS as u64);
        let (log, mut records, mut bytes) = (self.open()?, Vec::new(), 0);
        for start in (from..end).step_by(PAGE_RECORDS as usize) {
            log.records_in(start..end.min(start + PAGE_RECORDS), payloads_from.is_some(), |it| {
                if bytes < BATCH_BYTES {
                    let is_wanted = payloads_from.is_some_and(|first| first <= it.seq);
                    // One that was edited here would hold up all the records after it.
                    let payload = it.payload.filter(|payload| {
                        is_wanted && it.leaf.contains(&format!("\"{}\"", payload.hash()))
                    });
                    bytes +=
                        it.leaf.len() + payload.map_or(0, |it| it.detail.len() + it.body.len());
                    tree.push(leaf_hash(it.leaf));
                    let payload = payload.map(BatchPayload::from);
                    records.push(BatchRecord { leaf: it.leaf.into(), payload });
                }
                anyhow::Ok(())
            })?;
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        // An open reader keeps the gate from emptying its write-ahead log.
        drop(log);
        ensure!(!records.is_empty(), SyncError::Damaged);
        let checkpoint = Checkpoint::of(&tree).sign(client.key());
        client.add_records(&Batch { from, records, checkpoint })?;
        (progress.stored, self.tree) = (tree.size(), tree);
        Ok(())
    }

    fn open(&self) -> Result<Reader> {
        Reader::open(&self.database)?.context("there is no log")
    }

    fn tree_at(&mut self, size: u64) -> Result<Frontier> {
        let mut tree =
            if self.tree.size() <= size { self.tree.clone() } else { Frontier::default() };
        let missing = tree.size()..size;
        self.grow(&mut tree, missing)?;
        self.tree.clone_from(&tree);
        Ok(tree)
    }

    fn grow(&self, tree: &mut Frontier, records: Range<u64>) -> Result<()> {
        if !records.is_empty() {
            let size = tree.size() + (records.end - records.start);
            self.open()?.records_in(records, false, |record| {
                tree.push(leaf_hash(record.leaf));
                anyhow::Ok(())
            })?;
            ensure!(tree.size() == size, SyncError::Damaged);
        }
        Ok(())
    }
}
