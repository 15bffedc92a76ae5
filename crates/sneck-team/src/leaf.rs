use serde::Deserialize;
use serde_json::Value;

/// A leaf, with its words taken as any text, since a later sneck may have more of them.
#[derive(Deserialize)]
pub struct Leaf {
    pub seq: i64,
    pub time: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub action: Option<i64>,
    pub session: Option<String>,
    pub agent: Option<String>,
    pub door: Option<String>,
    pub tool: Option<String>,
    pub verdict: Option<String>,
    pub rule: Option<String>,
    pub risk: Option<i16>,
    pub outcome: Option<String>,
    pub duration_us: Option<u64>,
    pub answer: Option<Value>,
    pub model: Option<Value>,
    pub payload: String,
}
