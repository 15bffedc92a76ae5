use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Sections;
use crate::error::unknown;
use crate::pattern::escaped;

#[derive(Default)]
pub(super) struct FlintFiles {
    pub tools: Vec<FlintTool>,
    pub roles: Vec<FlintRole>,
    pub bindings: Option<Vec<FlintBinding>>,
}

#[derive(Deserialize)]
pub(super) struct FlintTool {
    name: String,
    #[serde(default)]
    tags: Vec<String>,
    scope: Option<String>,
    payload_class: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct FlintRole {
    name: String,
    rules: Vec<FlintRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FlintRule {
    name: Option<String>,
    #[serde(default)]
    effect: FlintEffect,
    resources: Vec<String>,
    verbs: Vec<FlintVerb>,
    #[serde(default)]
    constraints: Constraints<Vec<String>>,
    #[serde(default)]
    constraint_modes: Constraints<Mode>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Constraints<T: Default> {
    sql_intent: T,
    path_prefix: T,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum FlintEffect {
    #[default]
    Allow,
    Deny,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum FlintVerb {
    Discover,
    Invoke,
    Admin,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    #[default]
    Strict,
    Permissive,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FlintBinding {
    agent: String,
    roles: Vec<String>,
    #[serde(default)]
    scopes: Vec<String>,
}

impl FlintFiles {
    pub fn convert(&self, sections: &mut Sections) -> Result<(), String> {
        sections.tools.extend(self.tools.iter().map(|tool| (tool.name.clone(), tool.correction())));
        let mut agents = BTreeMap::<&str, (BTreeSet<&str>, BTreeSet<String>)>::new();
        for binding in self.bindings.iter().flatten() {
            let (roles, scopes) = agents.entry(&binding.agent).or_default();
            roles.extend(binding.roles.iter().map(String::as_str));
            scopes.extend(binding.scopes.iter().map(|scope| scope.trim().to_lowercase()));
        }
        for role in &self.roles {
            let bound = agents.iter().filter(|(_, (roles, _))| roles.contains(role.name.as_str()));
            let grants =
                self.role(role, &bound.map(|(agent, _)| *agent).collect::<Vec<_>>(), sections)?;
            if sections.roles.insert(role.name.clone(), grants.into()).is_some() {
                return Err(format!("two roles are named `{}`", role.name));
            }
        }
        let mut bindings = Map::new();
        for (agent, (roles, scopes)) in agents {
            if let Some(missing) = roles.iter().find(|role| !sections.roles.contains_key(**role)) {
                return Err(unknown("role", missing, sections.roles.keys().map(String::as_str)));
            }
            let is_scoped = !scopes.is_empty() && !scopes.contains("*");
            if is_scoped && self.tools.is_empty() {
                sections.notes.push(format!(
                    "{agent} is limited to scopes, and no tool has one: import the tools file too"
                ));
            }
            let binding = if is_scoped {
                json!({"roles": roles, "scopes": scopes})
            } else {
                json!({"roles": roles})
            };
            bindings.insert(agent.to_owned(), binding);
        }
        match (&self.bindings, self.roles.is_empty()) {
            (Some(_), _) => sections.bindings = Some(bindings),
            (None, false) => {
                sections.notes.push("the roles limit nobody: import the bindings file too".into())
            }
            (None, true) => {}
        }
        Ok(())
    }

    /// Returns its grants. Its denials become rules for the agents that are bound to it.
    fn role(
        &self,
        role: &FlintRole,
        agents: &[&str],
        sections: &mut Sections,
    ) -> Result<Vec<Value>, String> {
        let mut grants = Vec::new();
        for (at, rule) in role.rules.iter().enumerate() {
            let name = rule.name.clone().unwrap_or_else(|| format!("{}#{at}", role.name));
            let tools = self.expand(&rule.resources, rule.effect == FlintEffect::Deny);
            if tools.is_empty() || rule.verbs.is_empty() {
                return Err(format!("the rule `{name}` names no listed tool, or no verb"));
            }
            let conditions = rule.conditions();
            if !rule.constraints.sql_intent.is_empty() && !rule.constraints.path_prefix.is_empty() {
                sections
                    .notes
                    .push(format!("{name}: its SQL and path constraints now hold each by itself"));
            }
            let with_tools = |condition| {
                Map::from_iter([("tools".to_owned(), json!(tools))].into_iter().chain(condition))
            };
            match rule.effect {
                FlintEffect::Deny if agents.is_empty() => {
                    sections.notes.push(format!("{name}: left out, since no agent has its role"))
                }
                FlintEffect::Deny => conditions.into_iter().for_each(|condition| {
                    let mut matchers = with_tools(condition);
                    matchers.insert("agents".into(), json!(agents));
                    sections.add_rule(&name, "deny", matchers);
                }),
                FlintEffect::Allow
                    if rule.verbs.iter().all(|verb| *verb == FlintVerb::Discover) =>
                {
                    grants.push(json!({"tools": tools, "access": "list"}));
                }
                FlintEffect::Allow => grants
                    .extend(conditions.into_iter().map(|condition| with_tools(condition).into())),
            }
        }
        Ok(grants)
    }

    /// Flint's wildcards stand for the listed tools only, so a grant spells those out.
    fn expand(&self, resources: &[String], denies: bool) -> Vec<String> {
        let listed = |prefix: &str| -> Vec<String> {
            self.tools
                .iter()
                .map(|tool| tool.name.clone())
                .filter(|name| name.starts_with(prefix))
                .collect()
        };
        let expand = |resource: &String| match (resource.as_str(), resource.strip_prefix("server:"))
        {
            _ if denies || self.tools.is_empty() => vec![resource.clone()],
            ("*" | "server:*", _) => listed(""),
            (_, Some(server)) => listed(&format!("{server}.")),
            (_, None) => vec![resource.clone()],
        };
        resources.iter().flat_map(expand).collect()
    }
}

impl FlintRule {
    /// One for each grant or rule that it becomes.
    fn conditions(&self) -> Vec<Option<(String, Value)>> {
        let Constraints { sql_intent, path_prefix } = &self.constraints;
        // `with` only opens a statement; sneck looks at what the statement does.
        let verb = |word: &String| {
            if word.eq_ignore_ascii_case("with") { "select".into() } else { word.to_lowercase() }
        };
        let verbs: BTreeSet<_> = sql_intent.iter().map(verb).collect();
        let path = |prefix: &String| match (prefix.strip_suffix('/'), &self.effect) {
            (None, FlintEffect::Deny) => format!("{}*", escaped(prefix)),
            (folder, _) => format!("{}/**", escaped(folder.unwrap_or(prefix))),
        };
        let paths: Vec<_> = path_prefix.iter().map(path).collect();
        let modes = &self.constraint_modes;
        let constraints = [
            ("sql", json!(verbs), !verbs.is_empty(), &modes.sql_intent, "*"),
            ("paths", json!(paths), !paths.is_empty(), &modes.path_prefix, "/"),
        ];
        let (mut conditions, mut others, mut is_optional) =
            (Vec::new(), Vec::new(), self.effect == FlintEffect::Allow);
        for (key, values, _, mode, anything) in
            constraints.into_iter().filter(|constraint| constraint.2)
        {
            conditions.push(Some((key.to_owned(), values)));
            others.push(json!({key: [anything]}));
            is_optional &= *mode == Mode::Permissive;
        }
        if conditions.is_empty() {
            conditions.push(None);
        } else if is_optional {
            conditions.push(Some(("unless".to_owned(), others.into())));
        }
        conditions
    }
}

impl FlintTool {
    fn correction(&self) -> Value {
        let mut tags: BTreeSet<_> = self.tags.iter().map(String::as_str).collect();
        tags.extend(self.payload_class.as_deref().filter(|class| *class == "restricted"));
        if tags.remove("external_data") {
            tags.insert("untrusted");
        }
        let mut correction = Map::from_iter([("tags".into(), json!(tags))]);
        correction.extend(
            self.scope
                .iter()
                .filter(|scope| !scope.is_empty())
                .map(|scope| ("scope".into(), json!(scope))),
        );
        if tags.contains("external_write") || tags.contains("network_egress") {
            // A correction replaces what the name says, and must not hide that it deletes.
            let deletes = ["delete", "remove", "drop", "destroy", "purge"]
                .iter()
                .any(|word| self.name.to_lowercase().contains(word));
            correction.insert(
                "effects".into(),
                if deletes { json!(["send", "delete"]) } else { json!(["send"]) },
            );
        }
        correction.into()
    }
}
