//! What the policy says to sandboxes.

use sneck_core::Allowances;

use crate::pattern::{expand_braces, lower};
use crate::syntax::ProjectFile;
use crate::{DEFAULTS, Policy, PolicyError, parse_yaml};

/// Path patterns from the built-in defaults, with their braces expanded.
#[derive(Debug, Default)]
pub struct SensitivePaths {
    pub credentials: Vec<String>,
    /// Agents' settings, and whatever else runs later.
    pub settings: Vec<String>,
}

impl SensitivePaths {
    pub fn of_defaults() -> Result<Self, PolicyError> {
        let mut found = Self::default();
        let defaults: ProjectFile = parse_yaml("the built-in defaults", DEFAULTS)?;
        for rule in defaults.rules.into_iter().flatten().map(|rule| rule.value) {
            let list = match rule.name.unwrap_or_default().value.as_str() {
                "credentials" => &mut found.credentials,
                "agent-settings" | "runs-later" => &mut found.settings,
                _ => continue,
            };
            let patterns = rule.paths.unwrap_or_default().0.value;
            list.extend(patterns.iter().flat_map(|text| expand_braces(&text.value)).flatten());
        }
        Ok(found)
    }
}

impl Policy {
    /// All that `sandbox` allows this server or program; `None` if no entry names it.
    pub fn sandbox(&self, name: &str) -> Option<Allowances> {
        let entries = self.sandboxes.iter().filter(|(pattern, _)| pattern.matches(&lower(name)));
        entries.map(|(_, allowances)| allowances.clone()).reduce(|mut all, more| {
            all.extend(more);
            all
        })
    }
}
