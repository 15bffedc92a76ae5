//! One file of a policy, and whose it is.

use std::collections::HashSet;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sneck_core::routing::Routing;
use sneck_core::{Allowances, ToolName, Verdict};

use crate::correction::Corrections;
use crate::index::RuleSet;
use crate::matcher::Matcher;
use crate::pattern::{Wildcard, lower};
use crate::settings::{ContainSettings, UndoSettings};
use crate::shown::shown;
use crate::{ChannelSettings, Correction, JudgeSettings, Remembered};

pub const ADMINISTRATORS_POLICY: &str = "/etc/sneck/policy.yaml";

/// From the highest to the lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LayerKind {
    Administrator,
    Team,
    #[default]
    User,
    Project,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub kind: LayerKind,
    pub file: String,
    /// Another file of this kind names it under `include`.
    pub is_included: bool,
}

impl Origin {
    pub fn new(kind: LayerKind, file: impl Into<String>) -> Self {
        Self { kind, file: file.into(), is_included: false }
    }

    /// Whether it is the home's `policy.yaml`, or stands in for it.
    pub fn is_users_own(&self) -> bool {
        self.kind == LayerKind::User && !self.is_included
    }

    /// Whether the person's lasting yes answers its asks, where a rule does not say.
    pub(crate) fn is_grantable(&self) -> bool {
        self.is_users_own() || self.kind == LayerKind::Project
    }

    /// Where its rules are changed.
    pub(crate) fn place(&self) -> String {
        match self.kind {
            _ if self.is_users_own() => "policy.yaml".into(),
            LayerKind::Team => "the team's policy".into(),
            _ => shown(&self.file),
        }
    }
}

/// The layer's name.
impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            LayerKind::Administrator => "administrator",
            LayerKind::Team => "team",
            LayerKind::User => "user",
            LayerKind::Project => "project",
        };
        match self.is_included {
            true => write!(out, "{}, included by the {kind}", shown(&self.file)),
            false => out.write_str(kind),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub origin: Origin,
    pub text: String,
    /// The files under `include`, as they are written.
    pub includes: Vec<String>,
    /// `team.payloads`, which counts only in a team's policy.
    pub wants_payloads: bool,
    pub(crate) chosen: ChosenSettings,
    pub(crate) corrections: Corrections,
    pub(crate) sandboxes: Vec<(Wildcard, Allowances)>,
    pub(crate) router: Option<Routing>,
    pub(crate) roles: Vec<Role>,
    pub(crate) bindings: Option<Vec<Binding>>,
    pub(crate) rules: RuleSet,
    pub(crate) remembered: HashSet<Remembered>,
}

/// What one file says of the settings. `None` leaves one to the other layers.
#[derive(Clone, Debug, Default)]
pub(crate) struct ChosenSettings {
    pub observe: Option<bool>,
    pub forbids_observe: bool,
    pub wait: Option<Duration>,
    pub expire: Option<Duration>,
    pub notify: Option<bool>,
    pub channels: Vec<ChannelSettings>,
    pub all_messages: bool,
    pub redact_results: bool,
    pub skip_host_prompt: Option<bool>,
    pub undo: Option<UndoSettings>,
    pub judge: Option<JudgeSettings>,
    pub contain: Option<ContainSettings>,
}

#[derive(Clone, Debug)]
pub(crate) struct Role {
    pub name: String,
    pub callable: Vec<Matcher>,
    pub only_listed: Vec<Matcher>,
}

#[derive(Clone, Debug)]
pub(crate) struct Binding {
    pub agent: Wildcard,
    pub roles: Vec<usize>,
    /// Empty for any.
    pub scopes: Vec<String>,
}

impl Binding {
    pub fn admits(&self, scope: Option<&String>) -> bool {
        self.scopes.is_empty() || scope.is_some_and(|scope| self.scopes.contains(scope))
    }
}

impl Layer {
    pub(crate) fn is_enforced(&self) -> bool {
        self.chosen.observe != Some(true)
    }

    pub(crate) fn correction(&self, tool: &ToolName) -> Correction {
        Correction::of(tool, &self.corrections)
    }

    pub(crate) fn offers(&self, agent: &str, tool: &ToolName, if_only_listed: bool) -> bool {
        let (agent, server, name) = (lower(agent), lower(&tool.server), lower(&tool.name));
        let names = |matcher: &Matcher| matcher.names(&agent, &server, &name);
        let is_always = |matcher: &Matcher| matcher.is_about_names() && names(matcher);
        let correction = self.correction(tool);
        let is_tagged = |grant: &Matcher| {
            grant.tool_tags.is_empty()
                || grant.tags != Default::default()
                || grant.tool_tags.iter().any(|tag| correction.tags.contains(tag))
        };
        let shows = |grant: &Matcher| {
            names(grant) && is_tagged(grant) && !grant.unless.iter().any(is_always)
        };
        let is_granted = self.bindings.is_none()
            || self.bindings_of(&agent).any(|binding| {
                self.roles_of(binding).any(|role| {
                    (if_only_listed && role.only_listed.iter().any(shows))
                        || (binding.admits(correction.scope.as_ref())
                            && role.callable.iter().any(shows))
                })
            });
        let mut denials = self.rules.rules.iter().filter(|rule| rule.verdict == Verdict::Deny);
        is_granted && !denials.any(|rule| is_always(&rule.matcher))
    }

    pub(crate) fn matchers(&self) -> impl Iterator<Item = &Matcher> {
        let grants = self.roles.iter().flat_map(|role| &role.callable);
        self.rules.rules.iter().map(|rule| &rule.matcher).chain(grants)
    }

    /// Whether one of its rules restricts by a finding with such a name.
    pub(crate) fn restricts_by(&self, is_it: impl Fn(&str) -> bool) -> bool {
        let mut restrictions = self.rules.rules.iter().filter(|it| it.verdict != Verdict::Allow);
        restrictions.any(|rule| rule.matcher.findings.iter().any(|name| is_it(name)))
    }

    /// `agent` is in lower case.
    pub(crate) fn bindings_of(&self, agent: &str) -> impl Iterator<Item = &Binding> {
        self.bindings.iter().flatten().filter(move |binding| binding.agent.matches(agent))
    }

    pub(crate) fn roles_of(&self, binding: &Binding) -> impl Iterator<Item = &Role> {
        binding.roles.iter().filter_map(|at| self.roles.get(*at))
    }
}
