//! C2SP checkpoints: a tree's size and root in a signed note.

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};

use crate::error::malformed;
use crate::merkle::{Frontier, Hash, is_consistent};
use crate::{LogError, PublicKey, SigningKey};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub size: u64,
    pub root: Hash,
}

impl Checkpoint {
    pub fn of(tree: &Frontier) -> Self {
        Self { size: tree.size(), root: tree.root() }
    }

    /// Whether `proof` shows that this tree grew from the `old` one.
    pub fn extends(&self, old: &Self, proof: &[Hash]) -> bool {
        is_consistent((old.size, old.root), (self.size, self.root), proof)
    }

    /// The note without its signatures.
    pub(crate) fn text(&self, key: &PublicKey) -> String {
        format!("{}\n{}\n{}\n", key.name(), self.size, BASE64.encode(self.root))
    }

    pub fn sign(&self, key: &SigningKey) -> String {
        let (name, text) = (key.public().name(), self.text(key.public()));
        let signature = BASE64.encode(key.sign(&text));
        format!("{text}\n— {name} {signature}\n")
    }

    /// What a note says and whose it claims to be, for when its key is gone.
    pub fn claimed(note: &str) -> Option<(&str, Self)> {
        let mut lines = note.lines();
        let (name, size) = (lines.next()?, lines.next()?.parse().ok()?);
        Some((name, Self { size, root: decode_hash(lines.next()?)? }))
    }

    /// Reads a note that `key` signed. People keep checkpoints in mail, tickets and captured
    /// stderr, so text around the note and changed line ends are passed over.
    pub fn open(note: &str, key: &PublicKey) -> Result<Self, LogError> {
        let lines: Vec<&str> = note.trim_start_matches('\u{feff}').lines().map(str::trim).collect();
        let from_origin =
            lines.iter().rposition(|line| *line == key.name()).and_then(|at| lines.get(at..));
        let Some([name, size, root, signatures @ ..]) = from_origin else {
            return Err(malformed(format!("it is no checkpoint of the key {}", key.name())));
        };
        let text = format!("{name}\n{size}\n{root}\n");
        let signed = signatures
            .iter()
            .filter_map(|line| line.strip_prefix("— ")?.strip_prefix(name)?.strip_prefix(' '))
            .filter_map(|signature| BASE64.decode(signature).ok())
            .any(|signature| key.signed(&text, &signature));
        match (size.parse(), decode_hash(root)) {
            (Ok(size), Some(root)) if signed => Ok(Self { size, root }),
            _ => Err(malformed("its signature is not valid")),
        }
    }
}

pub(crate) fn decode_hash(text: &str) -> Option<Hash> {
    BASE64.decode(text).ok()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_opens_as_people_save_it_and_only_with_its_key() {
        let key = SigningKey::from_seed(&[1; 32]);
        let checkpoint = Checkpoint { size: 7, root: [9; 32] };
        let note = checkpoint.sign(&key);
        let public: PublicKey = key.public().to_string().parse().unwrap();
        let saved =
            format!("\u{feff}closing checkpoint:\n{}", note.trim_end()).replace('\n', "\r\n");
        assert_eq!(Checkpoint::open(&saved, &public).unwrap(), checkpoint);
        assert!(Checkpoint::open(&note.replace("\n7\n", "\n6\n"), &public).is_err());
        assert!(Checkpoint::open(&note, SigningKey::from_seed(&[2; 32]).public()).is_err());
    }
}
