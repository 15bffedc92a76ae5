//! Ranks passages against plain words: BM25, with more weight for a word in a definition's name.

use std::collections::BTreeMap;

use crate::file::Passage;
use crate::outline::Symbol;
use crate::terms::SearchTerms;
use crate::{Index, SpanError};

const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.6;
const IN_NAME: f32 = 1.0;
const IN_CONTEXT: f32 = 0.3;
/// Tests and examples repeat the words of the code that they use, and are seldom the answer.
const IN_TEST: f32 = 0.4;
/// A passage that scores less than this share of the best would only spend tokens.
const WORTH_SERVING: f32 = 0.3;
const MOST_HITS: usize = 200;
const TEST_WORDS: [&str; 10] = [
    "test", "tests", "testing", "testdata", "spec", "example", "examples", "bench", "benches",
    "fixtures",
];

/// What a question and a name often call one thing by.
const SYNONYMS: &[&str] = &[
    "delete remove drop strip clear",
    "create build make generate construct",
    "check validate verify ensure",
    "find search lookup locate resolve",
    "add append insert attach register",
    "choose select pick",
    "combine merge join",
    "compute calculate",
    "convert turn transform compile",
    "start begin launch",
    "stop end close shutdown",
    "save store write persist",
    "load read fetch",
    "call invoke run execute dispatch",
    "size length",
    "error exception failure",
    "show print display render",
];
const AS_SYNONYM: f32 = 0.35;

pub(super) struct Hit<'a> {
    pub path: &'a str,
    pub passage: &'a Passage,
    pub symbol: Option<&'a Symbol>,
    score: f32,
}

pub(super) fn is_test(path: &str, symbol: Option<&Symbol>) -> bool {
    path.split(['/', '.', '_', '-']).any(|word| TEST_WORDS.contains(&word))
        || symbol.is_some_and(is_among_tests)
}

fn is_among_tests(symbol: &Symbol) -> bool {
    symbol.owner == "tests" || symbol.name == "tests"
}

/// Each term to look for, with how much it counts.
fn terms_of(query: &str) -> BTreeMap<u32, f32> {
    let mut stemmer = SearchTerms::default();
    let mut terms_in = |text: &str| {
        let mut terms = Vec::new();
        stemmer.for_each(text, |term| terms.push(term));
        terms
    };
    let asked = terms_in(query);
    let rows = SYNONYMS.iter().map(|row| terms_in(row));
    let alike = rows.filter(|row| row.iter().any(|term| asked.contains(term))).flatten();
    alike.map(|term| (term, AS_SYNONYM)).chain(asked.iter().map(|term| (*term, 1.0))).collect()
}

pub(super) fn best<'a>(index: &'a Index, query: &str) -> Result<Vec<Hit<'a>>, SpanError> {
    let passages = || index.contents().flat_map(|(_, content)| &content.passages);
    let count = passages().count() as f32;
    let usual_length = passages().map(|it| u64::from(it.terms)).sum::<u64>() as f32 / count;
    let (terms, shares): (Vec<u32>, Vec<f32>) = terms_of(query).into_iter().unzip();
    let (mut found, mut holders) = (Vec::new(), vec![0_usize; terms.len()]);
    for (path, content) in index.contents() {
        let mut postings = Vec::new();
        content.for_each_posting(&terms, |term, posting| {
            holders.get_mut(term).into_iter().for_each(|holders| *holders += 1);
            postings.push((term, posting));
        })?;
        found.extend((!postings.is_empty()).then_some((path, content, postings)));
    }
    let rarity = |(share, holders): (f32, usize)| {
        share * (1.0 + (count - holders as f32 + 0.5) / (holders as f32 + 0.5)).ln()
    };
    let rarities: Vec<f32> = shares.into_iter().zip(holders).map(rarity).collect();
    let wants_tests = query.to_lowercase().split(' ').any(|word| TEST_WORDS.contains(&word));

    let (mut hits, mut scores) = (Vec::new(), Vec::new());
    for (path, content, postings) in found {
        scores.resize(content.passages.len(), 0.0_f32);
        for (term, posting) in postings {
            let at = posting.passage();
            let (Some(passage), Some(score), Some(rarity)) =
                (content.passages.get(at), scores.get_mut(at), rarities.get(term))
            else {
                continue;
            };
            let length = 1.0 + LENGTH_PENALTY * (passage.terms as f32 / usual_length - 1.0);
            let weight = posting.count() * (SATURATION + 1.0)
                / (posting.count() + SATURATION * length)
                + IN_NAME * f32::from(posting.is_in_name())
                + IN_CONTEXT * f32::from(posting.is_in_context());
            *score += rarity * weight;
        }
        let in_test_file = is_test(path, None);
        let scored = scores.drain(..).zip(&content.passages).filter(|(score, _)| *score > 0.0);
        hits.extend(scored.map(|(score, passage)| {
            let symbol = content.symbol_of(passage);
            let is_aside = !wants_tests && (in_test_file || symbol.is_some_and(is_among_tests));
            let score = if is_aside { score * IN_TEST } else { score };
            Hit { path, passage, symbol, score }
        }));
    }
    let top = hits.iter().map(|hit| hit.score).fold(0.0, f32::max);
    hits.retain(|hit| hit.score >= top * WORTH_SERVING);
    let place = |hit: &Hit<'a>| (hit.path, hit.passage.first);
    hits.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then_with(|| place(a).cmp(&place(b))));
    hits.truncate(MOST_HITS);
    Ok(hits)
}
