use serde::{Deserialize, Serialize};

/// The text of a span, before redaction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excerpt {
    pub path: String,
    pub first: u32,
    pub last: u32,
    pub symbol: Option<String>,
    pub text: String,
    pub file_bytes: u64,
}
