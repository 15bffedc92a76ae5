//! The Merkle tree of RFC 9162, section 2.1, kept as a frontier so that no node need be stored.

use std::ops::Range;

use sha2::{Digest, Sha256};

pub type Hash = [u8; 32];

pub fn leaf_hash(leaf: &str) -> Hash {
    Sha256::new().chain_update([0]).chain_update(leaf).finalize().into()
}

fn node_hash(left: &Hash, right: &Hash) -> Hash {
    Sha256::new().chain_update([1]).chain_update(left).chain_update(right).finalize().into()
}

/// The roots of a tree's complete subtrees, largest first: one for each set bit of its size.
#[derive(Clone, Debug, Default)]
pub struct Frontier {
    size: u64,
    subtrees: Vec<Hash>,
}

impl Frontier {
    pub fn from_bytes(size: u64, bytes: &[u8]) -> Option<Self> {
        let (subtrees, rest) = bytes.as_chunks();
        (rest.is_empty() && subtrees.len() == size.count_ones() as usize)
            .then(|| Self { size, subtrees: subtrees.to_vec() })
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.subtrees.as_flattened()
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn push(&mut self, leaf: Hash) {
        let kept = self.subtrees.len() - self.size.trailing_ones() as usize;
        let merged =
            self.subtrees.drain(kept..).rfold(leaf, |right, left| node_hash(&left, &right));
        self.subtrees.push(merged);
        self.size += 1;
    }

    pub fn root(&self) -> Hash {
        let subtrees = self.subtrees.iter().rev().copied();
        subtrees.reduce(|right, left| node_hash(&left, &right)).unwrap_or(Sha256::digest([]).into())
    }
}

/// The leaves under each hash of the inclusion proof for `index`, from its sibling upwards.
pub fn proof_ranges(index: u64, size: u64) -> Vec<Range<u64>> {
    let mut siblings = Vec::new();
    let mut subtree = 0..size;
    while subtree.end - subtree.start > 1 {
        let split = subtree.start + (1 << (subtree.end - subtree.start - 1).ilog2());
        let (left, right) = (subtree.start..split, split..subtree.end);
        let (own, sibling) = if index < split { (left, right) } else { (right, left) };
        siblings.push(sibling);
        subtree = own;
    }
    siblings.reverse();
    siblings
}

/// The root that an inclusion proof leads to, if it has the right length.
pub fn root_from_proof(index: u64, size: u64, leaf: Hash, proof: &[Hash]) -> Option<Hash> {
    let ranges = proof_ranges(index, size);
    (index < size && ranges.len() == proof.len()).then(|| {
        ranges.iter().zip(proof).fold(leaf, |own, (range, sibling)| {
            if range.start > index { node_hash(&own, sibling) } else { node_hash(sibling, &own) }
        })
    })
}

/// The leaves under each hash of the consistency proof from `old` to `size`, where
/// `0 < old <= size`: the last subtree of the old tree, then its siblings upwards.
fn consistency_ranges(old: u64, size: u64) -> Vec<Range<u64>> {
    let first = old - (1 << old.trailing_zeros())..old;
    let above = proof_ranges(old - 1, size).into_iter().filter(|it| !first.contains(&it.start));
    [first.clone()].into_iter().chain(above).collect()
}

/// Shows that a tree of `size` grew from `old`. `root_of` is asked only about the later leaves.
pub fn consistency_proof<E>(
    old: &Frontier,
    size: u64,
    mut root_of: impl FnMut(Range<u64>) -> Result<Hash, E>,
) -> Result<Vec<Hash>, E> {
    if old.size == 0 || old.size >= size {
        return Ok(Vec::new());
    }
    let mut known = old.subtrees.iter().rev();
    let hashes = consistency_ranges(old.size, size).into_iter().map(|range| {
        let known = if range.start < old.size { known.next() } else { None };
        known.map_or_else(|| root_of(range), |hash| Ok(*hash))
    });
    // The old root is left out, since the verifier has it.
    hashes.skip(old.size.is_power_of_two().into()).collect()
}

/// Each tree is its size and root.
pub(crate) fn is_consistent(old: (u64, Hash), new: (u64, Hash), proof: &[Hash]) -> bool {
    if old.0 == 0 || old.0 >= new.0 {
        return proof.is_empty() && (old == new || old.0 < new.0);
    }
    let ranges = consistency_ranges(old.0, new.0);
    let hashes = Vec::from_iter(old.0.is_power_of_two().then_some(&old.1).into_iter().chain(proof));
    let Some(first) = hashes.first().filter(|_| hashes.len() == ranges.len()) else { return false };
    let siblings = ranges.iter().zip(&hashes).skip(1);
    let roots = siblings.fold((**first, **first), |(before, after), (range, sibling)| {
        if range.start < old.0 {
            (node_hash(sibling, &before), node_hash(sibling, &after))
        } else {
            (before, node_hash(&after, sibling))
        }
    });
    roots == (old.1, new.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The definition in the RFC, word for word.
    fn naive_root(leaves: &[Hash]) -> Hash {
        match leaves {
            [] => Sha256::digest([]).into(),
            [leaf] => *leaf,
            _ => {
                let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
                node_hash(&naive_root(left), &naive_root(right))
            }
        }
    }

    #[test]
    fn every_small_tree_and_proof_agrees_with_the_definition() {
        let leaves: Vec<Hash> = (0..34).map(|index| leaf_hash(&index.to_string())).collect();
        let mut frontier = Frontier::default();
        for (size, next) in (0..).zip(&leaves) {
            let root = naive_root(&leaves[..size as usize]);
            assert_eq!(frontier.root(), root);
            for index in 0..size {
                let proof: Vec<Hash> = proof_ranges(index, size)
                    .iter()
                    .map(|range| naive_root(&leaves[range.start as usize..range.end as usize]))
                    .collect();
                assert_eq!(
                    root_from_proof(index, size, leaves[index as usize], &proof),
                    Some(root)
                );
                assert_ne!(root_from_proof(index, size, *next, &proof), Some(root));
            }
            frontier = Frontier::from_bytes(size, frontier.as_bytes()).unwrap();
            frontier.push(*next);
        }
    }
}
