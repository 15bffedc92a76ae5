//! Grows the tree record by record, and holds it against each checkpoint on the way.

use serde::Deserialize;

use super::result::{Verified, VerifyError};
use crate::merkle::{Frontier, Hash};
use crate::record::Digested;
use crate::{Checkpoint, PublicKey, RecordType};

/// A checkpoint from elsewhere, which the log must still contain.
pub struct TrustedCheckpoint {
    /// Where it came from, for messages.
    pub name: String,
    pub checkpoint: Checkpoint,
}

impl TrustedCheckpoint {
    pub fn open(name: impl Into<String>, note: &str, key: &PublicKey) -> Result<Self, VerifyError> {
        let name = name.into();
        match Checkpoint::open(note, key) {
            Ok(checkpoint) => Ok(Self { name, checkpoint }),
            Err(error) => Err(VerifyError::Failed(format!("{name}: {error}"))),
        }
    }
}

/// What verifying needs of a leaf.
#[derive(Deserialize)]
pub(super) struct CheckedLeaf<'a> {
    pub seq: u64,
    pub action: Option<u64>,
    #[serde(default, rename = "type")]
    kind: RecordType,
    from: Option<u64>,
    payload: &'a str,
}

pub(super) struct LeafWalk<'a> {
    tree: Frontier,
    anchors: Vec<&'a TrustedCheckpoint>,
    summary: Verified,
}

impl<'a> LeafWalk<'a> {
    pub fn new(anchors: Vec<&'a TrustedCheckpoint>) -> Result<Self, VerifyError> {
        let walk = Self { tree: Frontier::default(), anchors, summary: Verified::default() };
        walk.check_anchors().map(|()| walk)
    }

    pub fn size(&self) -> u64 {
        self.tree.size()
    }

    pub fn read<'l>(&self, text: &'l str) -> Result<CheckedLeaf<'l>, VerifyError> {
        let leaf: CheckedLeaf = serde_json::from_str(text).map_err(|_| self.edited())?;
        let expected = self.tree.size();
        if leaf.seq != expected {
            let found = leaf.seq;
            let gap =
                format!("record {expected} is missing or out of order: {found} is in its place");
            return Err(VerifyError::Failed(gap));
        }
        Ok(leaf)
    }

    pub fn push(
        &mut self,
        leaf: &CheckedLeaf<'_>,
        hash: Hash,
        payload: Option<Digested>,
    ) -> Result<(), VerifyError> {
        match payload {
            Some(payload) if !payload.matches(leaf.payload) => {
                return Err(changed_payload(leaf.seq));
            }
            Some(_) => {}
            None if leaf.kind == RecordType::Lost => self.summary.lost += 1,
            None => self.summary.without_payload += 1,
        }
        self.summary.breaks.extend((leaf.kind == RecordType::Break).then_some(leaf.seq));
        let recovered = leaf.from.map_or(0, |from| leaf.seq.saturating_sub(from));
        self.summary.recovered = self.summary.recovered.saturating_add(recovered);
        self.tree.push(hash);
        self.check_anchors()
    }

    fn check_anchors(&self) -> Result<(), VerifyError> {
        let mut due =
            self.anchors.iter().filter(|anchor| anchor.checkpoint.size == self.tree.size());
        due.try_for_each(|anchor| self.expect_root(anchor))
    }

    pub fn expect_root(&self, anchor: &TrustedCheckpoint) -> Result<(), VerifyError> {
        let (TrustedCheckpoint { name, checkpoint }, found) = (anchor, self.tree.size());
        let covered = checkpoint.size;
        Err(VerifyError::Failed(if covered > found {
            format!(
                "{name} covers {covered} records, but the log was cut or rolled back to {found}"
            )
        } else if *checkpoint != Checkpoint::of(&self.tree) {
            format!("the first {found} records are not those that {name} signs")
        } else {
            return Ok(());
        }))
    }

    pub fn finish(self) -> Result<Verified, VerifyError> {
        let mut unmet =
            self.anchors.iter().filter(|anchor| anchor.checkpoint.size > self.tree.size());
        unmet.try_for_each(|anchor| self.expect_root(anchor))?;
        Ok(Verified { records: self.tree.size(), ..self.summary })
    }

    pub fn edited(&self) -> VerifyError {
        VerifyError::Failed(format!("record {} was edited", self.tree.size()))
    }
}

pub(super) fn changed_payload(seq: u64) -> VerifyError {
    VerifyError::Failed(format!("the payload of record {seq} was changed"))
}
