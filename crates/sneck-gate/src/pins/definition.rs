use serde::{Deserialize, Serialize};
use similar::TextDiff;
use sneck_core::text::{shortened, visible};
use sneck_core::{Json, ToolName};
use sneck_policy::Policy;

const ONLY_SECRETS: &str = "@ Only text that looks like a secret has changed, which is not kept.";

/// A tool's definition as a server offers it now.
pub struct Offered {
    pub definition: sneck_describe::ToolDefinition,
    pub hash: String,
}

impl Offered {
    pub fn new(json: Json) -> Self {
        Self {
            hash: crate::hash_of(&[&json.sorted().to_string()]),
            definition: sneck_describe::ToolDefinition::new(json),
        }
    }
}

/// A definition as it is stored: without secrets, and known by the hash of the original.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub hash: String,
    pub text: String,
}

impl From<&Offered> for Definition {
    fn from(offered: &Offered) -> Self {
        Self {
            hash: offered.hash.clone(),
            text: without_tokens(&offered.definition.json).to_string(),
        }
    }
}

/// By shape only: in a schema, `password` is a property's name and hides nothing.
fn without_tokens(value: &Json) -> Json {
    match value {
        Json::String(text) => Json::String(sneck_flow::redact_text(text).into_string()),
        Json::Array(items) => Json::Array(items.iter().map(without_tokens).collect()),
        Json::Object(members) => Json::Object(
            members.iter().map(|(key, value)| (key.clone(), without_tokens(value))).collect(),
        ),
        scalar => scalar.clone(),
    }
}

impl Definition {
    pub fn explain(&self, tool: &ToolName, policy: &Policy) -> String {
        let definition =
            sneck_describe::ToolDefinition::new(Json::parse(&self.text).unwrap_or_default());
        let corrected = policy.correction(tool).effects;
        shortened(&sneck_describe::explain(tool, &definition, corrected.as_deref()), 400)
            .into_owned()
    }

    /// The values that differ, one a line, as `- path: old` and `+ path: new`.
    pub fn difference(&self, newer: &Self) -> String {
        let (old, new) = (self.lines(), newer.lines());
        let diff = TextDiff::configure()
            .timeout(std::time::Duration::from_millis(200))
            .diff_lines(&old, &new);
        let changes =
            diff.iter_all_changes().filter(|change| change.tag() != similar::ChangeTag::Equal);
        let lines: Vec<String> = changes
            .map(|change| {
                format!("{} {}", change.tag(), visible(change.value().trim_end_matches('\n')))
            })
            .collect();
        if lines.is_empty() { ONLY_SECRETS.into() } else { lines.join("\n") }
    }

    fn lines(&self) -> String {
        fn flatten(path: &str, value: &Json, lines: &mut String) {
            if value.members().is_empty() {
                *lines += &format!("{}: {value}\n", path.trim_start_matches('.').escape_debug());
            }
            for (key, member) in value.members() {
                flatten(&format!("{path}.{}", shortened(key, 80)), member, lines);
            }
        }
        let mut lines = String::new();
        flatten("", &Json::parse(&self.text).unwrap_or_default().sorted(), &mut lines);
        lines
    }
}
