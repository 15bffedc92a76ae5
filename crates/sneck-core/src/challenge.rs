use serde::{Deserialize, Serialize};

/// A seller's 402, as it was received.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Challenge {
    /// Every `WWW-Authenticate` header.
    pub authenticate: Vec<String>,
    pub payment_required: Option<String>,
    pub body: String,
}
