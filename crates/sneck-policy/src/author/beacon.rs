use serde::Deserialize;
use serde_json::{Map, json};

use super::Sections;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BeaconRule {
    name: String,
    description: Option<String>,
    #[serde(default)]
    enabled: bool,
    tool_pattern: Option<String>,
    server_pattern: Option<String>,
    operation_types: Option<Vec<BeaconOperation>>,
    min_risk_score: Option<u8>,
    action: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum BeaconOperation {
    Read,
    Write,
    Delete,
    Execute,
    Unknown,
}

impl BeaconOperation {
    /// Beacon has no class for sending or paying: it calls such a tool a write, or unknown.
    fn effects(self) -> &'static [&'static str] {
        match self {
            Self::Read => &["read"],
            Self::Write => &["write", "send", "spend"],
            Self::Delete => &["delete"],
            Self::Execute => &["exec"],
            Self::Unknown => &["unknown", "send", "spend"],
        }
    }
}

impl BeaconRule {
    pub fn convert(self, sections: &mut Sections) {
        let name = &self.name;
        let mut note = |text: &str| sections.notes.push(format!("{name}: {text}"));
        let verdict = match self.action.to_ascii_lowercase().as_str() {
            _ if !self.enabled => return note("left out, since it lacks `enabled: true`"),
            "flag" => "flag",
            "pause" => "ask",
            "block" => "deny",
            "pass" => return note("left out, since `pass` overrides nothing in Beacon"),
            action => {
                return note(&format!(
                    "left out, as Beacon does with the unknown action `{action}`"
                ));
            }
        };
        let [server, tool] = [self.server_pattern, self.tool_pattern].map(|pattern| {
            pattern.filter(|pattern| !pattern.is_empty()).unwrap_or_else(|| "*".into())
        });
        let written = format!("{server}.{tool}");
        let pattern = with_stars_only(&written);
        if pattern != written {
            note(&format!("`{written}` is widened to `{pattern}`"));
        }
        let mut matchers = Map::new();
        if pattern != "*.*" {
            matchers.insert("tools".into(), json!([pattern]));
        }
        let mut effects: Vec<_> =
            self.operation_types.into_iter().flatten().flat_map(BeaconOperation::effects).collect();
        effects.sort_unstable();
        effects.dedup();
        if !effects.is_empty() {
            matchers.insert("effects".into(), json!(effects));
        }
        if let Some(score) = self.min_risk_score {
            note("sneck's risk scores have Beacon's scale, but differ for some calls");
            matchers.insert("min_risk".into(), json!(score));
        }
        // Beacon stands in front of MCP servers, and never sees an agent's own tools.
        if server == "*" {
            matchers.insert("unless".into(), json!([{"tools": ["server:native"]}]));
        }
        matchers.extend(
            self.description
                .filter(|text| !text.is_empty())
                .map(|text| ("reason".into(), json!(text))),
        );
        sections.add_rule(name, verdict, matchers);
    }
}

fn with_stars_only(glob: &str) -> String {
    let mut in_class = false;
    let widen = |character| match (character, in_class) {
        ('[', _) | (']', true) => {
            in_class = character == '[';
            in_class.then_some('*')
        }
        (_, true) => None,
        ('?', _) => Some('*'),
        _ => Some(character),
    };
    glob.chars().filter_map(widen).collect()
}
