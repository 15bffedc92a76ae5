use sneck_core::{EffectKind, ToolName};

use crate::pattern::{ToolPattern, lower};

/// What the policy's `tools` says about one tool.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Correction {
    pub tags: Vec<String>,
    pub scope: Option<String>,
    pub effects: Option<Vec<EffectKind>>,
}

impl Correction {
    /// Later entries win.
    pub(crate) fn of(tool: &ToolName, entries: &[(ToolPattern, Self)]) -> Self {
        let (server, name) = (lower(&tool.server), lower(&tool.name));
        let mut merged = Self::default();
        for (_, one) in entries.iter().filter(|(pattern, _)| pattern.matches(&server, &name)) {
            merged
                .tags
                .retain(|tag| !one.tags.iter().any(|new| new == tag || are_opposites(new, tag)));
            merged.tags.extend_from_slice(&one.tags);
            merged.scope = one.scope.clone().or(merged.scope);
            merged.effects = one.effects.clone().or(merged.effects);
        }
        merged
    }
}

fn are_opposites(one: &str, other: &str) -> bool {
    [("restricted", "public"), ("untrusted", "trusted")]
        .iter()
        .any(|pair| *pair == (one, other) || *pair == (other, one))
}
