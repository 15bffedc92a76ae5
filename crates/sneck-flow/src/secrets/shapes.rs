//! Tokens that show by their shape who issued them. The shapes are in `data/tokens.yaml`.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::Regex;
use serde::Deserialize;

use super::{FoundSecret, SecretKind};

#[derive(Debug, Deserialize)]
pub(crate) struct Shape {
    pub vendor: String,
    marks: Vec<String>,
    pattern: String,
    pub hosts: Vec<String>,
    #[cfg(test)]
    example: String,
    #[serde(skip)]
    regex: OnceLock<Option<Regex>>,
}

struct ShapeTable {
    shapes: Vec<Shape>,
    marks: AhoCorasick,
    shape_of_mark: Vec<usize>,
}

static TABLE: LazyLock<Option<ShapeTable>> = LazyLock::new(|| {
    let shapes: Vec<Shape> = serde_saphyr::from_str(include_str!("../../data/tokens.yaml")).ok()?;
    let (shape_of_mark, marks): (Vec<_>, Vec<_>) = (shapes.iter().enumerate())
        .flat_map(|(index, shape)| shape.marks.iter().map(move |mark| (index, mark)))
        .unzip();
    let marks = AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(marks).ok()?;
    Some(ShapeTable { shapes, marks, shape_of_mark })
});

impl Shape {
    fn regex(&self) -> Option<&Regex> {
        // A token starts a word, and in text that holds JSON or a URL a word may follow an escape.
        const BOUNDARY: &str =
            r"(?:^|[^A-Za-z0-9]|\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9a-fA-F]{2}|\[[0-9;]*m)";
        let compile = || {
            let pattern = self.pattern.replace('@', "[A-Za-z0-9]");
            Regex::new(&format!("(?-u){BOUNDARY}({pattern})")).ok()
        };
        self.regex.get_or_init(compile).as_ref()
    }
}

/// The hosts of the vendor that a variable is named for, as `AWS_SECRET_ACCESS_KEY` is.
pub(super) fn hosts_of_vendors(words: &[String]) -> impl Iterator<Item = &'static String> {
    let names = [words.first().cloned().unwrap_or_default(), words.concat()];
    let shapes = TABLE.iter().flat_map(|table| &table.shapes);
    shapes
        .filter(move |shape| names.iter().any(|name| name.eq_ignore_ascii_case(&shape.vendor)))
        .flat_map(|shape| &shape.hosts)
}

/// Adds the tokens in one stretch of the text.
pub(super) fn find(text: &str, run: Range<usize>, found: &mut Vec<FoundSecret>) {
    let (Some(table), Some(bytes)) = (&*TABLE, text.as_bytes().get(run.clone())) else { return };
    let mut marked = Vec::new();
    for hit in table.marks.find_overlapping_iter(bytes) {
        marked.extend(
            table
                .shape_of_mark
                .get(hit.pattern().as_usize())
                .filter(|index| !marked.contains(*index)),
        );
    }
    marked.sort_unstable();
    for shape in marked.into_iter().filter_map(|index: usize| table.shapes.get(index)) {
        let matches = shape.regex().into_iter().flat_map(|regex| regex.captures_iter(bytes));
        found.extend(matches.filter_map(|groups| groups.get(1)).map(|token| FoundSecret {
            range: run.start + token.start()..run.start + token.end(),
            kind: SecretKind::Token(shape),
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::token;

    #[test]
    fn every_example_is_found_whole_as_its_vendors() {
        let shapes = &TABLE.as_ref().unwrap().shapes;
        assert!(shapes.len() >= 80);
        for shape in shapes {
            let example = token(&shape.example);
            let text = format!("see \"{example}\", then");
            let found = crate::secrets::find(&text);
            let [FoundSecret { range, kind: SecretKind::Token(seen) }] = &found[..] else {
                panic!("{}: {found:?}", shape.vendor)
            };
            assert_eq!((text.get(range.clone()), &seen.vendor), (Some(&*example), &shape.vendor));
        }
    }
}
