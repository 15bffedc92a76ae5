//! Checks a database or an export in one pass and constant memory.

use std::io::{BufRead, Read};

use serde::Deserialize;

use crate::checkpoint::decode_hash;
use crate::export::{FORMAT, Header, Line};
use crate::merkle::{Frontier, Hash, leaf_hash};
use crate::{Checkpoint, Encrypted, LogError, Payload, PublicKey, Reader, SigningKey};

/// Far above any line that sneck writes, whose payload is cut.
const MAX_LINE_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// What is there may be true, but it stops before a signature covers it.
    #[error("INCOMPLETE: {0}")]
    Incomplete(String),
    #[error("FAILED: {0}")]
    Failed(String),
}

impl From<LogError> for Fault {
    fn from(error: LogError) -> Self {
        Self::Failed(error.to_string())
    }
}

#[derive(Debug, Default)]
pub struct Summary {
    pub records: u64,
    /// Newer than the last checkpoint, and vouched for by their MACs alone.
    pub awaiting_signature: u64,
    pub recovered: u64,
    pub without_payload: u64,
    /// Encrypted and not opened, so held to their MACs at most, and not to their leaves.
    pub encrypted: u64,
}

/// A checkpoint from elsewhere, which the log must still contain.
pub struct Anchor {
    /// Where it came from, for messages.
    pub name: String,
    pub checkpoint: Checkpoint,
}

impl Anchor {
    pub fn open(name: impl Into<String>, note: &str, key: &PublicKey) -> Result<Self, Fault> {
        let name = name.into();
        match Checkpoint::open(note, key) {
            Ok(checkpoint) => Ok(Self { name, checkpoint }),
            Err(error) => Err(Fault::Failed(format!("{name}: {error}"))),
        }
    }
}

/// `own_key` lets it vouch for records that a crash or a running gate has left unsigned, and name
/// the very record that was edited.
pub fn database(
    reader: &Reader,
    key: &PublicKey,
    own_key: Option<&SigningKey>,
    anchors: &[Anchor],
) -> Result<Summary, Fault> {
    let head = Anchor::open("the database's checkpoint", &reader.checkpoint()?, key)?;
    let mut walk = Walk::new([&head].into_iter().chain(anchors).collect())?;
    let mut encrypted = 0;
    reader.records(true, |record| {
        let hash = leaf_hash(record.leaf);
        let leaf = walk.read(record.leaf)?;
        let forged = own_key.is_some_and(|key| key.record_mac(&hash) != record.mac);
        if forged || leaf.seq != record.seq || leaf.action != record.action {
            return Err(walk.edited());
        }
        if let Some(Encrypted { envelope, mac }) = record.encrypted {
            if own_key.is_some_and(|key| key.envelope_mac(record.seq, envelope) != mac) {
                return Err(changed_payload(record.seq));
            }
            encrypted += u64::from(record.payload.is_none());
        }
        walk.push(&leaf, hash, record.payload)
    })?;
    let mut summary = Summary { encrypted, ..walk.finish()? };
    summary.without_payload -= encrypted;
    if let Some(name) = reader.altered_definition()? {
        return Err(Fault::Failed(format!("the definition of `{name}` was changed")));
    }
    summary.awaiting_signature = summary.records - head.checkpoint.size;
    if summary.awaiting_signature > 0 && own_key.is_none() {
        let first = head.checkpoint.size;
        return Err(Fault::Incomplete(format!("the records from {first} on are not signed yet")));
    }
    Ok(summary)
}

/// An export whose header has been read.
pub struct Export<R> {
    input: R,
    line_number: u64,
    /// The key that the file itself names, which proves nothing about who wrote it.
    pub claimed_key: String,
}

impl<R: BufRead> Export<R> {
    pub fn open(input: R) -> Result<Self, Fault> {
        let mut export = Self { input, line_number: 0, claimed_key: String::new() };
        let header: Header =
            export.next_line()?.ok_or_else(|| Fault::Incomplete("the file is empty".into()))?;
        if header.format != FORMAT {
            return Err(Fault::Failed(format!("line 1: the format is not {FORMAT}")));
        }
        Ok(Self { claimed_key: header.key, ..export })
    }

    pub fn verify(mut self, key: &PublicKey, anchors: &[Anchor]) -> Result<Summary, Fault> {
        if self.claimed_key != key.to_string() {
            return Err(Fault::Failed(format!(
                "the export is not signed by the key {}",
                key.name()
            )));
        }
        let mut walk = Walk::new(anchors.iter().collect())?;
        let note = loop {
            let Some(line) = self.next_line::<Line>()? else {
                let count = walk.tree.size();
                let cut = format!("the file ends after {count} records, before its checkpoint");
                return Err(Fault::Incomplete(cut));
            };
            match line {
                Line {
                    leaf: None,
                    hash: None,
                    salt: None,
                    detail: None,
                    body: None,
                    checkpoint: Some(note),
                } => {
                    break note;
                }
                record => walk.push_line(&record)?,
            }
        };
        let head = Anchor::open("the export's checkpoint", &note, key)?;
        walk.expect_root(&head)?;
        if !matches!(self.next_line::<Line>(), Ok(None)) {
            return Err(Fault::Failed(format!("line {} follows the checkpoint", self.line_number)));
        }
        walk.finish()
    }

    fn next_line<T: serde::de::DeserializeOwned>(&mut self) -> Result<Option<T>, Fault> {
        let mut bytes = Vec::new();
        loop {
            bytes.clear();
            self.line_number += 1;
            let mut limited = self.input.by_ref().take(MAX_LINE_BYTES + 1);
            if limited.read_until(b'\n', &mut bytes).map_err(LogError::from)? == 0 {
                return Ok(None);
            }
            let number = self.line_number;
            if limited.limit() == 0 && !bytes.ends_with(b"\n") {
                return Err(Fault::Failed(format!("line {number} is over the limit of 64 MiB")));
            }
            let line = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
            return match serde_json::from_slice(line) {
                _ if line.is_empty() => continue,
                Ok(parsed) => Ok(Some(parsed)),
                Err(error)
                    if error.is_eof() && self.input.fill_buf().is_ok_and(<[u8]>::is_empty) =>
                {
                    Err(Fault::Incomplete(format!("the file is cut off in line {number}")))
                }
                Err(error) => Err(Fault::Failed(format!("line {number} cannot be read: {error}"))),
            };
        }
    }
}

/// What verifying needs of a leaf.
#[derive(Deserialize)]
struct Leaf<'a> {
    seq: u64,
    action: Option<u64>,
    from: Option<u64>,
    payload: &'a str,
}

struct Walk<'a> {
    tree: Frontier,
    anchors: Vec<&'a Anchor>,
    summary: Summary,
}

impl<'a> Walk<'a> {
    fn new(anchors: Vec<&'a Anchor>) -> Result<Self, Fault> {
        let walk = Self { tree: Frontier::default(), anchors, summary: Summary::default() };
        walk.check_anchors().map(|()| walk)
    }

    fn read<'l>(&self, text: &'l str) -> Result<Leaf<'l>, Fault> {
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

    fn push_line(&mut self, line: &Line<'_>) -> Result<(), Fault> {
        let text = line.leaf.as_deref().unwrap_or_default();
        let (leaf, hash) = (self.read(text)?, leaf_hash(text));
        if line.hash.as_deref().and_then(decode_hash) != Some(hash) || line.checkpoint.is_some() {
            return Err(self.edited());
        }
        match (line.salt.as_ref().map(hex::decode), &line.detail, &line.body) {
            (None, None, None) => self.push(&leaf, hash, None),
            (Some(Ok(salt)), Some(detail), Some(body)) => {
                self.push(&leaf, hash, Some(Payload { salt: &salt, detail, body }))
            }
            _ => Err(changed_payload(leaf.seq)),
        }
    }

    fn push(
        &mut self,
        leaf: &Leaf<'_>,
        hash: Hash,
        payload: Option<Payload<'_>>,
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

    fn expect_root(&self, anchor: &Anchor) -> Result<(), Fault> {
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

    fn finish(self) -> Result<Summary, Fault> {
        let mut unmet =
            self.anchors.iter().filter(|anchor| anchor.checkpoint.size > self.tree.size());
        unmet.try_for_each(|anchor| self.expect_root(anchor))?;
        Ok(Summary { records: self.tree.size(), ..self.summary })
    }

    fn edited(&self) -> Fault {
        Fault::Failed(format!("record {} was edited", self.tree.size()))
    }
}

fn changed_payload(seq: u64) -> Fault {
    Fault::Failed(format!("the payload of record {seq} was changed"))
}
