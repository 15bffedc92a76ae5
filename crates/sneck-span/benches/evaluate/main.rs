//! Measures selection and the tripwire on real code bases; `docs/spans.md` says how to get them.
//!
//! Arguments: `NAME=DIR` for each code base, `prose=DIR` for text that is not from any of them,
//! and `misses` to list what went wrong.
#![allow(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used)]

#[path = "../../src/tests/disguises.rs"]
mod disguises;
mod selection;
mod tripwire;

use std::path::Path;

use sneck_span::{Fingerprints, Index};

/// A line is a question, the file of its answer, and the definitions that each answer it.
const QUESTIONS: [(&str, &str); 4] = [
    ("requests", include_str!("questions/requests.txt")),
    ("express", include_str!("questions/express.txt")),
    ("cobra", include_str!("questions/cobra.txt")),
    ("reqwest", include_str!("questions/reqwest.txt")),
];

struct CodeBase {
    index: Index,
    fingerprints: Fingerprints,
    questions: &'static str,
    lists_misses: bool,
}

fn indexed(directory: &str) -> Index {
    let mut index = Index::new(Path::new(directory)).unwrap();
    index.refresh(Path::new(""), &|_, _| {}).unwrap();
    index
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let directory =
        |name: &str| arguments.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
    let Some(prose) = directory("prose") else {
        return println!("evaluate: not run; see docs/spans.md for its arguments");
    };
    let prose = tripwire::paragraphs(&indexed(prose));
    for (name, questions) in QUESTIONS {
        let Some(index) = directory(name).map(indexed) else { continue };
        let files = index.fingerprints();
        let fingerprints = Fingerprints::new(
            files.map(|(path, _, prints)| ("/".into(), path.into(), prints.read().unwrap())),
        );
        println!("{name}: {:?}", index.summary());
        let lists_misses = arguments.iter().any(|it| it == "misses");
        let base = CodeBase { index, fingerprints, questions, lists_misses };
        let servings = selection::measure(&base);
        tripwire::measure(&base, &servings, &prose);
    }
}

#[derive(Default)]
struct Rate(usize, usize);

impl Rate {
    fn count(&mut self, holds: bool) {
        *self = Self(self.0 + usize::from(holds), self.1 + 1);
    }
}

impl std::fmt::Display for Rate {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{} ({:.2}%)", self.0, self.1, 100.0 * self.0 as f64 / self.1 as f64)
    }
}
