//! Policies that sneck drafts for a person to read and adopt.

mod beacon;
mod flint;
mod flint_router;
mod rule;
mod suggest;

use std::collections::HashSet;
use std::fmt::Write;

pub use rule::{add_rule, matchers};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use sneck_core::text::visible;
pub use suggest::Suggestion;

use crate::yaml::flow_yaml;
use crate::{Policy, PolicyError, parse_yaml};

/// A valid policy file, and what it could not express.
#[derive(Clone, Debug)]
pub struct DraftPolicy {
    /// Starts with the notes, as comments.
    pub text: String,
    pub notes: Vec<String>,
}

#[derive(Default)]
struct Sections {
    tools: Map<String, Value>,
    roles: Map<String, Value>,
    bindings: Option<Map<String, Value>>,
    rules: Vec<Value>,
    router: Map<String, Value>,
    rule_names: HashSet<String>,
    notes: Vec<String>,
}

impl Sections {
    fn add_rule(&mut self, name: &str, verdict: &str, mut matchers: Map<String, Value>) {
        let candidates =
            std::iter::once(name.to_owned()).chain((2..).map(|count| format!("{name}-{count}")));
        let name = candidates.into_iter().find(|name| self.rule_names.insert(name.clone()));
        let mut rule =
            Map::from_iter([("name".into(), json!(name)), ("verdict".into(), json!(verdict))]);
        rule.append(&mut matchers);
        self.rules.push(rule.into());
    }

    fn finish(self) -> Result<DraftPolicy, PolicyError> {
        let mut text: String =
            self.notes.iter().map(|note| format!("# {}\n", visible(note))).collect();
        text += "version: 1\n";
        let present = |section: Map<_, _>| (!section.is_empty()).then(|| Value::from(section));
        let sections = [
            ("tools", present(self.tools)),
            ("roles", present(self.roles)),
            ("bindings", self.bindings.map(Value::from)),
            ("rules", (!self.rules.is_empty()).then(|| self.rules.into())),
            ("router", present(self.router)),
        ];
        for (key, section) in sections {
            section.iter().for_each(|section| write_block(&mut text, key, section, 0));
        }
        Policy::parse("the drafted policy", &text)?;
        Ok(DraftPolicy { text, notes: self.notes })
    }
}

/// One line for each tool, grant, binding and rule.
fn write_block(out: &mut String, key: &str, value: &Value, depth: usize) {
    let indent = "  ".repeat(depth);
    let _ = write!(out, "{indent}{}:", flow_yaml(&key.into()));
    match value {
        Value::Object(members) if depth == 0 && !members.is_empty() => {
            out.push('\n');
            members.iter().for_each(|(key, value)| write_block(out, key, value, 1));
        }
        Value::Array(items) if !items.is_empty() => {
            out.push('\n');
            out.extend(items.iter().map(|item| format!("{indent}  - {}\n", flow_yaml(item))));
        }
        _ => *out += &format!(" {}\n", flow_yaml(value)),
    }
}

/// Any of Flint's three files, or Beacon's one.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Foreign {
    tools: Option<Vec<flint::FlintTool>>,
    roles: Option<Vec<flint::FlintRole>>,
    bindings: Option<Vec<flint::FlintBinding>>,
    rules: Option<Vec<beacon::BeaconRule>>,
}

/// Converts Flint's roles, bindings, tools and router files and Beacon's rules, given as names with texts.
pub fn import(files: &[(String, String)]) -> Result<DraftPolicy, PolicyError> {
    let (mut flint, mut sections) = (flint::FlintFiles::default(), Sections::default());
    for (file, text) in files {
        if flint_router::is_one(file, text) {
            flint_router::convert(file, text, &mut sections)?;
            continue;
        }
        let Foreign { tools, roles, bindings, rules } = parse_yaml(file, text)?;
        if tools.is_none() && roles.is_none() && bindings.is_none() && rules.is_none() {
            return Err(PolicyError::about(
                file,
                "there are no `tools`, `roles`, `bindings` or `rules` to import",
            ));
        }
        flint.tools.extend(tools.into_iter().flatten());
        flint.roles.extend(roles.into_iter().flatten());
        if let Some(bindings) = bindings {
            flint.bindings.get_or_insert_default().extend(bindings);
        }
        rules.into_iter().flatten().for_each(|rule| rule.convert(&mut sections));
    }
    flint.convert(&mut sections).map_err(|message| PolicyError::about("Flint's files", message))?;
    sections.finish()
}
