//! Where the secrets that a session knows stand in a text, for the redactor.

use std::ops::Range;

use super::Memory;
use crate::decode::{folded, for_each_decoding};
use crate::redact::Known;
use crate::runs::{long_runs, span, span_back};

/// Longer words are images and archives, which would be slow to decode for every record.
const LONGEST_ENCODED: usize = 16 * 1024;

impl Known for Memory {
    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let mut blocks = Vec::new();
        self.for_each_known(&folded(text), &mut |place, _| blocks.push(place));
        let mut places = words_of(blocks, text.as_bytes());
        places.extend(self.given.places(text));
        // An encoded secret is as good as a clear one to whoever reads the log.
        for run in long_runs(text).filter(|run| run.len() <= LONGEST_ENCODED) {
            let mut holds = false;
            for_each_decoding(text.get(run.clone()).unwrap_or_default(), &mut |decoded| {
                self.for_each_known(&folded(decoded), &mut |_, _| holds = true);
            });
            places.extend(holds.then_some(run));
        }
        places
    }
}

/// Widens each block of the folded text to its whole word in the text itself, as a secret's other
/// blocks need not be known.
fn words_of(blocks: Vec<Range<usize>>, bytes: &[u8]) -> Vec<Range<usize>> {
    let is_word = |byte: u8| byte.is_ascii_graphic() && !b"\"'`=:,;&<>()[]{}\\/?".contains(&byte);
    let mut offsets = bytes
        .iter()
        .enumerate()
        .filter(|(_, byte)| byte.is_ascii_alphanumeric())
        .map(|(at, _)| at)
        .enumerate();
    let mut offset_of =
        |letter: usize| offsets.find(|(index, _)| *index >= letter).map(|(_, at)| at);
    let mut places: Vec<Range<usize>> = Vec::new();
    let mut passed = 0;
    for block in blocks {
        if block.end <= passed {
            continue;
        }
        let (first_letter, last_letter) = (block.start.max(passed), block.end - 1);
        let Some(first) = offset_of(first_letter) else { break };
        let last = if last_letter > first_letter { offset_of(last_letter) } else { None };
        let last = last.unwrap_or(first);
        passed = block.end;
        let done = places.last().map_or(0, |place| place.end);
        if last >= done {
            let start = first - span_back(bytes.get(done..first).unwrap_or_default(), is_word);
            places.push(start..last + span(bytes.get(last..).unwrap_or_default(), is_word));
        }
    }
    places
}
