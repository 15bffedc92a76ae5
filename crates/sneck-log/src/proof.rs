//! C2SP tlog-proofs. The leaf travels in the proof's `extra` line, so the proof stands alone.

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};

use crate::checkpoint::decode_hash;
use crate::error::malformed;
use crate::merkle::{Frontier, leaf_hash, proof_ranges, root_from_proof};
use crate::{Checkpoint, LogError, PublicKey, Reader};

pub const HEADER: &str = "c2sp.org/tlog-proof@v1";

pub fn prove(reader: &Reader, key: &PublicKey, seq: u64) -> Result<String, LogError> {
    let note = reader.checkpoint()?;
    let size = Checkpoint::open(&note, key)?.size;
    if seq >= size {
        return Err(malformed(format!("there is no record {seq}: the log has {size}, from 0")));
    }
    let mut siblings: Vec<_> =
        proof_ranges(seq, size).into_iter().map(|range| (range, Frontier::default())).collect();
    let mut leaf = String::new();
    reader.records(false, |record| {
        if record.seq == seq {
            record.leaf.clone_into(&mut leaf);
        } else if let Some((_, subtree)) =
            siblings.iter_mut().rfind(|(range, _)| range.contains(&record.seq))
        {
            subtree.push(leaf_hash(record.leaf));
        }
        Ok::<_, LogError>(())
    })?;
    let path: String = siblings.iter().map(|(_, tree)| BASE64.encode(tree.root()) + "\n").collect();
    let proof = format!("{HEADER}\nextra {}\nindex {seq}\n{path}\n{note}", BASE64.encode(leaf));
    open(&proof, key).map_err(|_| malformed("the log does not verify; run `sneck verify`"))?;
    Ok(proof)
}

/// Checks a proof, and gives the leaf that it proves.
pub fn open(proof: &str, key: &PublicKey) -> Result<String, LogError> {
    let checkpoint = Checkpoint::open(proof, key)
        .map_err(|error| malformed(format!("the proof's checkpoint: {error}")))?;
    let mut lines = proof.lines().map(str::trim).skip_while(|line| !line.ends_with(HEADER)).skip(1);
    let mut proven_leaf = || {
        let leaf = BASE64.decode(lines.next()?.strip_prefix("extra ")?).ok()?;
        let leaf = String::from_utf8(leaf).ok()?;
        let index = lines.next()?.strip_prefix("index ")?.parse().ok()?;
        let path = lines.by_ref().take_while(|line| !line.is_empty()).map(decode_hash);
        let path = path.collect::<Option<Vec<_>>>()?;
        let root = root_from_proof(index, checkpoint.size, leaf_hash(&leaf), &path)?;
        (root == checkpoint.root).then_some(leaf)
    };
    proven_leaf()
        .ok_or_else(|| malformed("the proof does not lead from its record to the signed root"))
}
