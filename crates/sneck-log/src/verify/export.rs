//! Checks a file that `sneck export` wrote.

use std::io::{BufRead, Read};

use super::result::{Verified, VerifyError};
use super::walk::{CheckedLeaf, LeafWalk, TrustedCheckpoint, changed_payload};
use crate::checkpoint::decode_hash;
use crate::export::{ExportLine, FORMAT, Header};
use crate::merkle::leaf_hash;
use crate::{LogError, Payload, PublicKey, Reader};

/// Far above any line that sneck writes, whose payload is cut.
const MAX_LINE_BYTES: u64 = 64 << 20;

/// An export whose header has been read.
pub struct ExportFile<R> {
    input: R,
    line_number: u64,
    /// The key that the file itself names, which proves nothing about who wrote it.
    pub claimed_key: String,
}

impl<R: BufRead> ExportFile<R> {
    pub fn open(input: R) -> Result<Self, VerifyError> {
        let mut export = Self { input, line_number: 0, claimed_key: String::new() };
        let header: Header = export
            .next_line()?
            .ok_or_else(|| VerifyError::Incomplete("the file is empty".into()))?;
        if header.format != FORMAT {
            return Err(VerifyError::Failed(format!("line 1: the format is not {FORMAT}")));
        }
        Ok(Self { claimed_key: header.key, ..export })
    }

    pub fn verify(
        self,
        key: &PublicKey,
        anchors: &[TrustedCheckpoint],
    ) -> Result<Verified, VerifyError> {
        self.walk(key, anchors, |_, _| Ok(()))
    }

    /// Checks it with the key that it names, and gives that key and its records, which are kept in
    /// a temporary database.
    pub fn into_reader(self) -> Result<(Reader, PublicKey), VerifyError> {
        let key: PublicKey = self.claimed_key.parse()?;
        let reader = Reader::temporary()?;
        self.walk(&key, &[], |leaf, line| {
            let [text, detail, body] =
                [&line.leaf, &line.detail, &line.body].map(|it| it.as_deref().unwrap_or_default());
            let payload = line.salt.is_some().then_some(Payload { salt: &[], detail, body });
            crate::export::insert(reader.sql(), leaf.seq, text, leaf.action, payload)
        })?;
        Ok((reader, key))
    }

    fn walk(
        mut self,
        key: &PublicKey,
        anchors: &[TrustedCheckpoint],
        mut visit: impl FnMut(&CheckedLeaf<'_>, &ExportLine<'_>) -> Result<(), LogError>,
    ) -> Result<Verified, VerifyError> {
        if self.claimed_key != key.to_string() {
            return Err(VerifyError::Failed(format!(
                "the export is not signed by the key {}",
                key.name()
            )));
        }
        let mut walk = LeafWalk::new(anchors.iter().collect())?;
        let note = loop {
            let Some(line) = self.next_line::<ExportLine>()? else {
                let count = walk.size();
                let cut = format!("the file ends after {count} records, before its checkpoint");
                return Err(VerifyError::Incomplete(cut));
            };
            match line {
                ExportLine {
                    leaf: None,
                    hash: None,
                    salt: None,
                    detail: None,
                    body: None,
                    checkpoint: Some(note),
                } => {
                    break note;
                }
                record => visit(&push_line(&mut walk, &record)?, &record)?,
            }
        };
        let head = TrustedCheckpoint::open("the export's checkpoint", &note, key)?;
        walk.expect_root(&head)?;
        if !matches!(self.next_line::<ExportLine>(), Ok(None)) {
            return Err(VerifyError::Failed(format!(
                "line {} follows the checkpoint",
                self.line_number
            )));
        }
        walk.finish()
    }

    fn next_line<T: serde::de::DeserializeOwned>(&mut self) -> Result<Option<T>, VerifyError> {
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
                return Err(VerifyError::Failed(format!(
                    "line {number} is over the limit of 64 MiB"
                )));
            }
            let line = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
            return match serde_json::from_slice(line) {
                _ if line.is_empty() => continue,
                Ok(parsed) => Ok(Some(parsed)),
                Err(error)
                    if error.is_eof() && self.input.fill_buf().is_ok_and(<[u8]>::is_empty) =>
                {
                    Err(VerifyError::Incomplete(format!("the file is cut off in line {number}")))
                }
                Err(error) => {
                    Err(VerifyError::Failed(format!("line {number} cannot be read: {error}")))
                }
            };
        }
    }
}

fn push_line<'l>(
    walk: &mut LeafWalk<'_>,
    line: &'l ExportLine<'_>,
) -> Result<CheckedLeaf<'l>, VerifyError> {
    let text = line.leaf.as_deref().unwrap_or_default();
    let (leaf, hash) = (walk.read(text)?, leaf_hash(text));
    if line.hash.as_deref().and_then(decode_hash) != Some(hash) || line.checkpoint.is_some() {
        return Err(walk.edited());
    }
    match (line.salt.as_ref().map(hex::decode), &line.detail, &line.body) {
        (None, None, None) => walk.push(&leaf, hash, None),
        (Some(Ok(salt)), Some(detail), Some(body)) => {
            walk.push(&leaf, hash, Some(Payload { salt: &salt, detail, body }.digested()))
        }
        _ => Err(changed_payload(leaf.seq)),
    }?;
    Ok(leaf)
}
