//! Reads a policy on top of the built-in defaults.

use std::collections::HashSet;

use sneck_core::Verdict;

use crate::defaults::{finding_names, usual_verdict};
use crate::{Layer, LayerKind, Origin, Policy, PolicyError, ProjectRules, load, syntax};

/// The JSON Schema of `policy.yaml`, for editors.
pub fn schema() -> serde_json::Value {
    syntax::schema(&finding_names())
}

impl Policy {
    /// The policy when there is no file.
    pub fn defaults() -> Self {
        Self::of(Vec::new(), Vec::new())
    }

    /// The user's file by itself, without those that it includes.
    pub fn parse(file_name: &str, text: &str) -> Result<Self, PolicyError> {
        let layer = Layer::parse(Origin::new(LayerKind::User, file_name), text)?;
        Ok(Self::of(vec![layer], Vec::new()))
    }
}

impl ProjectRules {
    /// If `file_name` is absolute, relative paths in the rules start beside it.
    pub fn parse(file_name: &str, text: &str) -> Result<Self, PolicyError> {
        let rules = load::project(file_name, text, finding_names())?;
        Ok(Self(Layer {
            origin: Origin::new(LayerKind::Project, file_name),
            rules,
            ..Layer::default()
        }))
    }
}

impl Layer {
    pub fn parse(origin: Origin, text: &str) -> Result<Self, PolicyError> {
        load::layer(origin, text, finding_names())
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        match &self.bindings {
            None if !self.roles.is_empty() => {
                warnings.push(
                    "there are roles but no `bindings`, so the roles limit nobody".to_owned(),
                );
            }
            Some(bindings) if bindings.is_empty() => {
                warnings.push(
                    "`bindings` is empty, so every action of every agent is denied".to_owned(),
                );
            }
            _ => {}
        }
        if !self.remembered.is_empty() && !self.origin.is_users_own() {
            warnings.push("`remembered` counts only in the user's own policy.yaml".to_owned());
        }
        let rules = &self.rules.rules;
        let lifted: HashSet<_> = rules
            .iter()
            .filter(|rule| rule.verdict == Verdict::Allow)
            .flat_map(|rule| &rule.matcher.findings)
            .collect();
        for rule in rules.iter().filter(|rule| rule.verdict != Verdict::Allow) {
            let stricter =
                |name: &&String| usual_verdict(name) > Some(rule.verdict) && !lifted.contains(name);
            warnings.extend(rule.matcher.findings.iter().filter(stricter).map(|name| {
            format!(
                "rule `{}` cannot soften `{name}`, since the strictest verdict wins; add an allow \
                 rule with `findings: [{name}]` beside it",
                rule.name
            )
        }));
        }
        warnings
    }
}
