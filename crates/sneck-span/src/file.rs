//! All that the index keeps of one file. Nothing in it depends on another file, so a change to
//! one file redoes only that file.

use std::collections::HashSet;

use crate::outline::{FileOutline, LONG_LINES, Outliner, Symbol};
use crate::prints::{self, Print};
use crate::terms::SearchTerms;
use crate::{PackedNumbers, SpanError, boilerplate, languages};

/// A syntax tree takes up to a hundred times the memory of its text.
const LARGEST_PARSED: usize = 1 << 20;
/// A file whose lines average more than this is minified, and nobody's answer.
const MINIFIED_FROM: usize = 400;
const PART_LINES: usize = 50;

pub(crate) struct Content {
    pub lines: u32,
    pub symbols: Vec<Symbol>,
    pub passages: Vec<Passage>,
    /// Packed [`Posting`]s, in order.
    pub postings: PackedNumbers,
    /// Packed pairs of a line and a name's hash, in order.
    pub references: PackedNumbers,
    pub prints: PackedNumbers,
    /// Names `prints`.
    pub key: String,
}

/// What a query ranks: a definition, a part of a long one, or the lines between definitions.
#[derive(Clone, Copy)]
pub(crate) struct Passage {
    pub first: u32,
    pub last: u32,
    pub terms: u32,
    pub symbol: Option<u32>,
}

/// A term in a passage: 32 bits of term, 24 of passage, two flags, and a count.
#[derive(Clone, Copy)]
pub(crate) struct Posting(u64);

impl Posting {
    const IN_NAME: u64 = 0x80;
    const IN_CONTEXT: u64 = 0x40;
    const COUNT: u64 = 0x3f;

    pub fn passage(self) -> usize {
        (self.0 as u32 >> 8) as usize
    }

    pub fn count(self) -> f32 {
        (self.0 & Self::COUNT) as f32
    }

    pub fn is_in_name(self) -> bool {
        self.0 & Self::IN_NAME != 0
    }

    /// In the name of its owner or its file.
    pub fn is_in_context(self) -> bool {
        self.0 & Self::IN_CONTEXT != 0
    }
}

/// The packed numbers whose upper halves are in the range.
fn between(packed: &[u8], first: u32, last: u32) -> impl Iterator<Item = u64> {
    let (numbers, _) = packed.as_chunks();
    let upper = |number: u64| (number >> 32) as u32;
    let start = numbers.partition_point(|bytes| upper(u64::from_le_bytes(*bytes)) < first);
    let from_start = numbers.iter().skip(start).map(|bytes| u64::from_le_bytes(*bytes));
    from_start.take_while(move |number| upper(*number) <= last)
}

fn pack(numbers: impl IntoIterator<Item = u64>) -> PackedNumbers {
    PackedNumbers::new(Vec::from_iter(numbers.into_iter().flat_map(u64::to_le_bytes)))
}

impl Content {
    /// In the order in which they are saved.
    pub fn tables(&self) -> [&PackedNumbers; 3] {
        [&self.postings, &self.references, &self.prints]
    }

    /// Visits the postings of each term in turn, with the term's place in the list.
    pub fn for_each_posting(
        &self,
        terms: &[u32],
        mut visit: impl FnMut(usize, Posting),
    ) -> Result<(), SpanError> {
        let packed = self.postings.read()?;
        for (place, term) in terms.iter().enumerate() {
            between(&packed, *term, *term).for_each(|number| visit(place, Posting(number)));
        }
        Ok(())
    }

    /// The hashes of the names that these lines use.
    pub fn references(&self, first: u32, last: u32) -> Result<HashSet<u32>, SpanError> {
        Ok(between(&self.references.read()?, first, last).map(|number| number as u32).collect())
    }

    pub fn symbol_of(&self, passage: &Passage) -> Option<&Symbol> {
        self.symbols.get(passage.symbol? as usize)
    }
}

/// One for each thread.
#[derive(Default)]
pub(crate) struct Analyser {
    outliner: Outliner,
    terms: SearchTerms,
}

impl Analyser {
    pub fn analyse(&mut self, path: &str, text: &str, give_up: &dyn Fn() -> bool) -> Content {
        let lines: Vec<&str> = text.lines().collect();
        let is_readable = text.len() <= LARGEST_PARSED.min(lines.len().max(8) * MINIFIED_FROM);
        let language = languages::of(path).filter(|_| is_readable);
        let outline = language.and_then(|language| self.outliner.outline(language, text, give_up));
        let FileOutline { mut symbols, references, import_lines } = outline.unwrap_or_default();
        let count = lines.len() as u32;
        let licence = if boilerplate::is_whole_file(path) {
            count
        } else {
            boilerplate::licence_lines(&lines) as u32
        };
        symbols.iter_mut().for_each(|symbol| symbol.last = symbol.last.min(count));
        let is_boilerplate = |line| line <= licence || import_lines.contains(&line);
        let prints = Print::pack(&prints::of_lines(&lines, is_boilerplate));
        let mut passages = if language.is_some() {
            passages(&lines, &symbols, is_boilerplate)
        } else {
            Vec::new()
        };
        let postings = self.postings(path, &lines, &symbols, &mut passages);
        let mut references: Vec<u64> = references
            .iter()
            .map(|&(line, name)| u64::from(line) << 32 | u64::from(name))
            .collect();
        references.sort_unstable();
        references.dedup();
        Content {
            lines: count,
            symbols,
            passages,
            postings,
            references: pack(references),
            key: prints::key_of(&prints),
            prints: PackedNumbers::new(prints),
        }
    }

    fn postings(
        &mut self,
        path: &str,
        lines: &[&str],
        symbols: &[Symbol],
        passages: &mut [Passage],
    ) -> PackedNumbers {
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        let place = stem.rsplit('/').take(2).collect::<Vec<_>>().join(" ");
        let mut all = Vec::new();
        for (index, passage) in (0_u64..).zip(passages) {
            let before = all.len();
            let mut add = |text: &str, bits: u64| {
                self.terms
                    .for_each(text, |term| all.push(u64::from(term) << 32 | index << 8 | bits));
            };
            let own = lines.get(passage.first as usize - 1..passage.last as usize);
            own.unwrap_or_default().iter().for_each(|line| add(line, 1));
            add(&place, Posting::IN_CONTEXT);
            if let Some(symbol) = passage.symbol.and_then(|at| symbols.get(at as usize)) {
                let is_head = symbol.defines && passage.first <= symbol.line;
                add(&symbol.name, if is_head { Posting::IN_NAME } else { Posting::IN_CONTEXT });
                add(&symbol.owner, Posting::IN_CONTEXT);
            }
            passage.terms = (all.len() - before) as u32;
        }
        all.sort_unstable();
        pack(all.chunk_by(|a, b| a >> 8 == b >> 8).map(|same| {
            let count: u64 = same.iter().map(|posting| posting & 1).sum();
            same.iter().fold(0, |bits, posting| bits | posting & !1) | count.min(Posting::COUNT)
        }))
    }
}

/// Gives each line to the innermost definition that holds it.
fn passages(lines: &[&str], symbols: &[Symbol], skipped: impl Fn(u32) -> bool) -> Vec<Passage> {
    let mut owned: Vec<(u32, &str, Option<u32>)> =
        (1..).zip(lines).map(|(number, text)| (number, *text, None)).collect();
    for (index, symbol) in (0..).zip(symbols) {
        let own = owned.get_mut(symbol.first as usize - 1..symbol.last as usize);
        own.unwrap_or_default().iter_mut().for_each(|line| line.2 = Some(index));
    }
    owned.retain(|(number, _, symbol)| symbol.is_some() || !skipped(*number));
    let mut passages = Vec::new();
    for run in owned.chunk_by(|a, b| a.2 == b.2 && a.0 + 1 == b.0) {
        let parts =
            if run.len() > LONG_LINES as usize { run.len().div_ceil(PART_LINES) } else { 1 };
        for part in run.chunks(run.len().div_ceil(parts)) {
            let mut filled = part.iter().filter(|(_, text, _)| !text.trim().is_empty());
            if let Some(&(first, _, symbol)) = filled.next()
                && part.iter().any(|(_, text, _)| text.contains(char::is_alphabetic))
            {
                let last = filled.next_back().map_or(first, |line| line.0);
                passages.push(Passage { first, last, terms: 0, symbol });
            }
        }
    }
    passages
}
