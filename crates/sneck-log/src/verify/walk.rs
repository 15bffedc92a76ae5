//! Grows the tree record by record, and holds it against each checkpoint on the way.

use serde::Deserialize;

use super::{Anchor, Fault, Summary};
use crate::Checkpoint;
use crate::merkle::{Frontier, Hash};
use crate::record::Digested;

/// What verifying needs of a leaf.
#[derive(Deserialize)]
pub(super) struct Leaf<'a> {
    pub seq: u64,
    pub action: Option<u64>,
    from: Option<u64>,
    payload: &'a str,
}

pub(super) struct Walk<'a> {
    tree: Frontier,
    anchors: Vec<&'a Anchor>,
    summary: Summary,
}

impl<'a> Walk<'a> {
    pub fn new(anchors: Vec<&'a Anchor>) -> Result<Self, Fault> {
        let walk = Self { tree: Frontier::default(), anchors, summary: Summary::default() };
        walk.check_anchors().map(|()| walk)
    }

    pub fn size(&self) -> u64 {
        self.tree.size()
    }

    pub fn read<'l>(&self, text: &'l str) -> Result<Leaf<'l>, Fault> {
        let leaf: Leaf = serde_json::from_str(text).map_err(|_| self.edited())?;
        let expected = self.tree.size();
        if leaf.seq != expected {
            let found = leaf.seq;
            let gap =
                format!("record {expected} is missing or out of order: {found} is in its place");
            return Err(Fault::Failed(gap));
        }
        Ok(leaf)
    }

    pub fn push(
        &mut self,
        leaf: &Leaf<'_>,
        hash: Hash,
        payload: Option<Digested>,
    ) -> Result<(), Fault> {
        match payload {
            Some(payload) if !payload.matches(leaf.payload) => {
                return Err(changed_payload(leaf.seq));
            }
            Some(_) => {}
            None => self.summary.without_payload += 1,
        }
        let recovered = leaf.from.map_or(0, |from| leaf.seq.saturating_sub(from));
        self.summary.recovered = self.summary.recovered.saturating_add(recovered);
        self.tree.push(hash);
        self.check_anchors()
    }

    fn check_anchors(&self) -> Result<(), Fault> {
        let mut due =
            self.anchors.iter().filter(|anchor| anchor.checkpoint.size == self.tree.size());
        due.try_for_each(|anchor| self.expect_root(anchor))
    }

    pub fn expect_root(&self, anchor: &Anchor) -> Result<(), Fault> {
        let (Anchor { name, checkpoint }, found) = (anchor, self.tree.size());
        let covered = checkpoint.size;
        Err(Fault::Failed(if covered > found {
            format!(
                "{name} covers {covered} records, but the log was cut or rolled back to {found}"
            )
        } else if *checkpoint != Checkpoint::of(&self.tree) {
            format!("the first {found} records are not those that {name} signs")
        } else {
            return Ok(());
        }))
    }

    pub fn finish(self) -> Result<Summary, Fault> {
        let mut unmet =
            self.anchors.iter().filter(|anchor| anchor.checkpoint.size > self.tree.size());
        unmet.try_for_each(|anchor| self.expect_root(anchor))?;
        Ok(Summary { records: self.tree.size(), ..self.summary })
    }

    pub fn edited(&self) -> Fault {
        Fault::Failed(format!("record {} was edited", self.tree.size()))
    }
}

pub(super) fn changed_payload(seq: u64) -> Fault {
    Fault::Failed(format!("the payload of record {seq} was changed"))
}
