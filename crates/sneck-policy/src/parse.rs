//! Reads a policy on top of the built-in defaults.

use std::collections::HashSet;

use sha2::{Digest, Sha256};
use sneck_core::Verdict;

use crate::defaults::{self, DEFAULTS, finding_names, usual_verdict};
use crate::{Policy, PolicyError, ProjectRules, load, syntax};

/// The JSON Schema of `policy.yaml`, for editors.
pub fn schema() -> serde_json::Value {
    syntax::schema(&finding_names())
}

impl Policy {
    /// The policy when there is no file.
    pub fn defaults() -> Self {
        defaults::rules();
        Self { hash: hash(""), ..Self::default() }
    }

    pub fn parse(file_name: &str, text: &str) -> Result<Self, PolicyError> {
        let policy = load::policy(file_name, text, finding_names())?;
        Ok(Self { hash: hash(text), warnings: warnings(&policy), ..policy })
    }
}

impl ProjectRules {
    /// If `file_name` is absolute, relative paths in the rules start beside it.
    pub fn parse(file_name: &str, text: &str) -> Result<Self, PolicyError> {
        Ok(Self {
            file: file_name.to_owned(),
            rules: load::project(file_name, text, finding_names())?,
        })
    }
}

fn hash(text: &str) -> [u8; 32] {
    Sha256::new().chain_update(DEFAULTS).chain_update(text).finalize().into()
}

fn warnings(policy: &Policy) -> Vec<String> {
    let mut warnings = Vec::new();
    match &policy.bindings {
        None if !policy.roles.is_empty() => {
            warnings
                .push("there are roles but no `bindings`, so the roles limit nobody".to_owned());
        }
        Some(bindings) if bindings.is_empty() => {
            warnings
                .push("`bindings` is empty, so every action of every agent is denied".to_owned());
        }
        _ => {}
    }
    let rules = &policy.rules.rules;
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
