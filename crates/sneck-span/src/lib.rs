//! Selects the code that an agent needs, and recognises the rest on its way out.
//!
//! A door keeps an [`Index`] and selects from it. The gate keeps the index's [`Fingerprints`] and
//! the session's [`Binding`], and never sees a file. What is allowed out is known by its content
//! and not by its line numbers, so an edit that moves code neither frees nor traps any of it.
//!
//! Only `index` and `packed` touch files or the clock.

mod binding;
mod boilerplate;
mod file;
mod fingerprints;
mod index;
mod languages;
mod outline;
mod packed;
mod prints;
mod receipt;
mod select;
mod span;
mod terms;
#[cfg(test)]
mod tests;
mod tokens;
mod tripwire;

pub use binding::{Binding, Served, ServedRecord};
pub use fingerprints::Fingerprints;
pub use index::{Index, IndexSummary, Staleness};
pub use packed::PackedNumbers;
pub use prints::key_of;
pub use receipt::Receipt;
pub use select::{DEFAULT_BUDGET, MAX_BUDGET, Selector};
pub use span::{Pick, Span};

#[derive(Debug, thiserror::Error)]
pub enum SpanError {
    #[error("`{0}` is not a span: write FILE:A-B, with lines counted from 1 and A no more than B")]
    Malformed(String),
    #[error("{0} is not an indexed file; name it from the root of the index")]
    NotIndexed(String),
    #[error("{span} is past the end of the file, which has {lines} lines")]
    PastTheEnd { span: Span, lines: u32 },
    #[error("{0} changed while it was being read; try again")]
    Changed(String),
    #[error("no definition is named `{0}`")]
    UnknownSymbol(String),
    #[error("{0} is damaged, or is no index of this version of sneck; run `sneck index` again")]
    NotAnIndex(String),
    #[error("{0}")]
    BadReceipt(&'static str),
    #[error("{path}: {cause}")]
    File { path: String, cause: std::io::Error },
}
