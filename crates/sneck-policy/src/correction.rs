use std::sync::Arc;

use sneck_core::{EffectKind, ToolName};

use crate::pattern::{ToolPattern, lower};

/// A file's `tools`. Patterns come before exact names, so that the latter win.
pub(crate) type Corrections = Arc<[(ToolPattern, Correction)]>;

/// The stricter of each comes first.
const OPPOSITES: [(&str, &str); 2] = [("restricted", "public"), ("untrusted", "trusted")];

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

    /// A tool has all the effects and tags that any layer gives it, and of two opposite tags the
    /// stricter.
    pub(crate) fn merged(tool: &ToolName, layers: &[Corrections]) -> Self {
        let all = layers.iter().map(|entries| Self::of(tool, entries));
        let merge = |mut merged: Self, one: Self| {
            merged.tags.extend(one.tags);
            for (stricter, looser) in OPPOSITES {
                if merged.tags.iter().any(|tag| tag == stricter) {
                    merged.tags.retain(|tag| tag != looser);
                }
            }
            for kind in one.effects.into_iter().flatten() {
                let effects = merged.effects.get_or_insert_default();
                effects.extend(Some(kind).filter(|kind| !effects.contains(kind)));
            }
            Self { scope: merged.scope.or(one.scope), ..merged }
        };
        all.reduce(merge).unwrap_or_default()
    }
}

fn are_opposites(one: &str, other: &str) -> bool {
    OPPOSITES.iter().any(|pair| *pair == (one, other) || *pair == (other, one))
}
