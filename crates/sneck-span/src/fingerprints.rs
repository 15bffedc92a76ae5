use sneck_core::AbsPath;

use crate::boilerplate::COMMON_FROM_FILES;
use crate::prints::Print;

/// All that the gate knows of indexed code: hashes, and the lines that each came from.
#[derive(Default)]
pub struct Fingerprints {
    /// Each file's root, and its path from there.
    pub(crate) files: Vec<(AbsPath, String)>,
    /// In the order of their hashes, each with its file.
    pub(crate) prints: Vec<(Print, u32)>,
    /// One bit for each hash's first bits, which spares nearly every search of `prints`.
    sieve: Vec<u64>,
}

impl Fingerprints {
    /// Takes each file's root, path and packed fingerprints.
    pub fn new(files: impl IntoIterator<Item = (AbsPath, String, impl AsRef<[u8]>)>) -> Self {
        let (mut all, mut new) = (Vec::new(), Self::default());
        for (file, (root, path, packed)) in (0..).zip(files) {
            all.extend(Print::unpack(packed.as_ref()).map(|print| (print, file)));
            new.files.push((root, path));
        }
        all.sort_unstable_by_key(|(print, file)| (print.hash, *file));
        new.sieve = vec![0; all.len() / 2 + 1];
        for same in all.chunk_by(|a, b| a.0.hash == b.0.hash) {
            if same.chunk_by(|a, b| a.1 == b.1).count() < COMMON_FROM_FILES {
                new.prints.extend(same);
            }
        }
        for (print, _) in &new.prints {
            let (word, bit) = place_in(&new.sieve, print.hash);
            new.sieve.get_mut(word).into_iter().for_each(|word| *word |= bit);
        }
        new
    }

    pub(crate) fn places(&self, hash: u64) -> &[(Print, u32)] {
        let (word, bit) = place_in(&self.sieve, hash);
        if self.sieve.get(word).is_none_or(|word| word & bit == 0) {
            return &[];
        }
        let start = self.prints.partition_point(|(print, _)| print.hash < hash);
        let rest = self.prints.get(start..).unwrap_or_default();
        rest.get(..rest.partition_point(|(print, _)| print.hash == hash)).unwrap_or_default()
    }
}

fn place_in(sieve: &[u64], hash: u64) -> (usize, u64) {
    let word = ((hash >> 32) * sieve.len() as u64) >> 32;
    (word as usize, 1 << ((hash >> 26) & 63))
}
