//! Where the secrets in a text are.

mod context;
mod issued;
mod names;
pub(crate) mod ordinary;
pub(crate) mod prints;
mod shapes;
pub(crate) mod tracked;

use std::ops::Range;

pub(crate) use issued::Issued;
pub(crate) use names::{Naming, ends_in_word, named_children, naming};
pub(crate) use shapes::Shape;

use crate::runs::long_runs;

/// What stands in the place of a secret.
pub const MARK: &str = "[REDACTED]";

#[derive(Clone, Debug)]
pub(crate) struct FoundSecret {
    pub range: Range<usize>,
    pub kind: SecretKind,
}

#[derive(Clone, Debug)]
pub(crate) enum SecretKind {
    Token(&'static Shape),
    PrivateKey,
    /// With the place of the name that it stands under.
    Named(Range<usize>),
    /// With the place of the URL's host.
    UrlPassword(Range<usize>),
}

/// The secrets in the text, by where they start. They may overlap: a header's value holds a token.
pub(crate) fn find(text: &str) -> Vec<FoundSecret> {
    let mut found = Vec::new();
    for run in long_runs(text) {
        shapes::find(text, run.clone(), &mut found);
        context::find_in_run(text, run, &mut found);
    }
    context::find(text, &mut found);
    // The sort is stable, so of two findings in one place the token's shape is kept.
    found.sort_by_key(|secret| (secret.range.start, secret.range.end));
    found.dedup_by(|later, earlier| later.range == earlier.range);
    found
}

/// Whether letters, capitals and digits alternate more often than they do in words and names.
pub(crate) fn looks_random(value: &str) -> bool {
    let changes = (value.as_bytes().array_windows())
        .filter(|[left, right]| {
            left.is_ascii_alphanumeric()
                && right.is_ascii_alphanumeric()
                && (left.is_ascii_digit() != right.is_ascii_digit()
                    || left.is_ascii_lowercase() && right.is_ascii_uppercase())
        })
        .count();
    changes >= 3 && changes * 6 >= value.len()
}
