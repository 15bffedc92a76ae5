//! Finds indexed code that a binding does not cover.

use std::collections::{BTreeMap, HashMap, HashSet};

use sneck_core::AbsPath;
use sneck_flow::decode::for_each_reading;

use crate::prints::{Print, for_each_run};
use crate::{Binding, Fingerprints, Span};

/// Matches this few lines apart are named as one place.
const NEAR: u32 = 3;
/// The narrowest that base64 and hex are usually wrapped.
const WRAPPED_FROM: usize = 60;

impl Fingerprints {
    /// The unserved lines that the text holds in any form, the best-matched file first.
    pub fn unserved_in(&self, text: &str, binding: &Binding) -> Vec<Span> {
        let mut found = HashSet::new();
        let mut search = |reading: &str| {
            for_each_run(reading, |hash| {
                if !self.places(hash).is_empty() {
                    found.insert(hash);
                }
            });
        };
        for_each_reading(text, &mut |reading| {
            search(reading);
            without_file_prefixes(reading).as_deref().map(&mut search);
        });
        // A line break in an encoding would come out in the middle of a word.
        if text.lines().any(|line| line.len() >= WRAPPED_FROM && !line.contains(' '))
            && text.contains('\n')
        {
            for_each_reading(&text.replace(['\r', '\n'], ""), &mut search);
        }
        let unserved = found.into_iter().map(|hash| self.places(hash));
        self.spans(unserved.filter(|places| !self.is_served(places, binding)).collect())
    }

    /// The unserved lines of a file, or of all that is in a directory.
    pub fn unserved_at(&self, path: &AbsPath, binding: &Binding) -> Vec<Span> {
        let is_inside = |(root, file): &(AbsPath, String)| root.join(file).is_within(path);
        let inside: Vec<bool> = self.files.iter().map(is_inside).collect();
        if !inside.contains(&true) {
            return Vec::new();
        }
        let prints =
            self.prints.iter().filter(|(_, file)| inside.get(*file as usize) == Some(&true));
        let places = prints.map(std::slice::from_ref);
        self.spans(places.filter(|places| !self.is_served(places, binding)).collect())
    }

    fn is_served(&self, places: &[(Print, u32)], binding: &Binding) -> bool {
        places.iter().any(|(print, file)| {
            self.files.get(*file as usize).is_some_and(|(_, path)| binding.authorises(path, *print))
        })
    }

    /// Code that stands in several files is named in the one that the most of it matches.
    fn spans(&self, matches: Vec<&[(Print, u32)]>) -> Vec<Span> {
        let mut votes = HashMap::<u32, usize>::new();
        for same_file in matches.iter().flat_map(|places| places.chunk_by(|a, b| a.1 == b.1)) {
            same_file.iter().take(1).for_each(|(_, file)| *votes.entry(*file).or_default() += 1);
        }
        let rank = |file: u32| (std::cmp::Reverse(votes.get(&file).copied()), file);
        let mut lines = BTreeMap::<_, Vec<(u32, u32)>>::new();
        for places in matches {
            if let Some((print, file)) = places.iter().min_by_key(|(it, file)| (rank(*file), *it)) {
                lines.entry(rank(*file)).or_default().push((print.first(), print.last()));
            }
        }
        let mut spans: Vec<Span> = Vec::new();
        for ((_, file), mut ranges) in lines {
            let Some((_, path)) = self.files.get(file as usize) else { continue };
            ranges.sort_unstable();
            for (first, last) in ranges {
                match spans.last_mut() {
                    Some(open) if open.path == *path && first <= open.last + NEAR => {
                        open.last = open.last.max(last);
                    }
                    _ => spans.push(Span { path: path.clone(), first, last }),
                }
            }
        }
        spans
    }
}

/// The text without `FILE:LINE:` before its lines, as grep prints them; `None` if it has none.
fn without_file_prefixes(text: &str) -> Option<String> {
    fn after_prefix(line: &str) -> Option<&str> {
        let first_word = line.split(' ').next()?;
        first_word.match_indices([':', '-']).find_map(|(at, separator)| {
            let numbered = line.get(at + 1..)?;
            let code = numbered.trim_start_matches(|next: char| next.is_ascii_digit());
            code.strip_prefix(separator).filter(|_| at > 0 && code.len() < numbered.len())
        })
    }
    text.lines()
        .any(|line| after_prefix(line).is_some())
        .then(|| text.lines().flat_map(|line| [after_prefix(line).unwrap_or(line), "\n"]).collect())
}
