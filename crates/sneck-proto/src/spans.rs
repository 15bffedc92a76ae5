use serde::{Deserialize, Serialize};
use sneck_core::{AbsPath, Excerpt};

/// The server name of `sneck mcp context`.
pub const CONTEXT_SERVER: &str = "context";

/// What a door that serves code tells the gate, which opens none of the files itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SpanRequest {
    /// Adds to the session's binding. `Served`, or `NeedIndex` if the session's index of this
    /// root is not the one that `index` names.
    Serve { root: AbsPath, index: String, excerpts: Vec<Excerpt>, pinned: bool },
    /// Each indexed file's path, and the key of its fingerprints. `Missing`.
    Index { root: AbsPath, index: String, files: Vec<(String, String)>, pinned: bool },
    /// Files' packed fingerprints, in hex. `Missing`, with no keys.
    Fingerprints(Vec<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SpanAnswer {
    /// The spans, the tokens saved and the receipt, as JSON.
    Served(String),
    NeedIndex,
    /// The keys whose fingerprints the gate needs before it can take the index.
    Missing(Vec<String>),
}
