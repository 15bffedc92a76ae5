use std::collections::HashSet;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use sneck_core::routing::Routing;
use sneck_core::undo::Limits;
use sneck_core::{AbsPath, Allowances, Surroundings, ToolName, Verdict};

use crate::index::RuleSet;
use crate::matcher::Matcher;
use crate::pattern::{ToolPattern, Wildcard, lower};
use crate::{Correction, Remembered};

/// The user's policy. The built-in defaults are part of every one.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub(crate) hash: [u8; 32],
    pub(crate) settings: Settings,
    /// Patterns come before exact names, so that the latter win.
    pub(crate) corrections: Vec<(ToolPattern, Correction)>,
    pub(crate) sandboxes: Vec<(Wildcard, Allowances)>,
    pub(crate) router: Option<Routing>,
    pub(crate) roles: Vec<Role>,
    pub(crate) bindings: Option<Vec<Binding>>,
    pub(crate) rules: RuleSet,
    pub(crate) remembered: HashSet<Remembered>,
    pub(crate) warnings: Vec<String>,
}

/// A project's `.sneck.yaml`. It comes with the repository, so it can only ask and deny.
#[derive(Clone, Debug)]
pub struct ProjectRules {
    pub(crate) file: String,
    pub(crate) rules: RuleSet,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// `mode: observe`.
    pub observe: bool,
    pub approvals: ApprovalSettings,
    pub log: LogSettings,
    pub hooks: HookSettings,
    pub flow: FlowSettings,
    pub undo: UndoSettings,
    pub judge: Option<JudgeSettings>,
    pub contain: ContainSettings,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContainSettings {
    pub is_off: bool,
    pub tasks: ContainedTasks,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ContainedTasks {
    #[default]
    AfterUntrusted,
    Always,
    Never,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UndoSettings {
    pub is_off: bool,
    pub limits: Limits,
}

impl UndoSettings {
    pub fn limits(&self) -> Option<&Limits> {
        (!self.is_off).then_some(&self.limits)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct JudgeSettings {
    /// What comes before `/chat/completions`.
    pub url: String,
    pub model: String,
    pub key_env: Option<String>,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ApprovalSettings {
    pub wait: Duration,
    pub expire: Duration,
    pub notify: bool,
    pub channels: Vec<crate::ChannelSettings>,
}

impl Default for ApprovalSettings {
    fn default() -> Self {
        Self {
            wait: Duration::from_secs(45),
            expire: Duration::from_secs(600),
            notify: true,
            channels: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LogSettings {
    /// Records every MCP message, not only actions.
    pub all_messages: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HookSettings {
    /// Lets a SAFE command skip the agent's own permission prompt.
    pub skip_host_prompt: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FlowSettings {
    /// Takes secrets out of results before the model sees them.
    pub redact_results: bool,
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

impl Policy {
    pub fn remembered(&self) -> impl Iterator<Item = &Remembered> {
        self.remembered.iter()
    }

    /// SHA-256 of the built-in defaults followed by the file.
    pub fn hash(&self) -> [u8; 32] {
        self.hash
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn router(&self) -> Option<&Routing> {
        self.router.as_ref()
    }

    /// What is valid and yet unlikely to do what its author meant.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub fn correction(&self, tool: &ToolName) -> Correction {
        Correction::of(tool, &self.corrections)
    }

    /// Whether the agent may see the tool: some call of it could be granted, or a role lists it.
    pub fn lists(&self, agent: &str, tool: &ToolName) -> bool {
        self.offers(agent, tool, true)
    }

    /// Whether some call of the tool by the agent could be granted.
    pub fn may_grant(&self, agent: &str, tool: &ToolName) -> bool {
        self.offers(agent, tool, false)
    }

    fn offers(&self, agent: &str, tool: &ToolName, if_only_listed: bool) -> bool {
        if self.settings.observe {
            return true;
        }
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

    /// Whether a rule or grant for this tool looks at its arguments.
    pub fn reads_arguments(&self, agent: &str, tool: &ToolName) -> bool {
        let (agent, server, name) = (lower(agent), lower(&tool.server), lower(&tool.name));
        self.matchers().any(|matcher| {
            matcher.with_exceptions().any(|one| !one.args.is_empty())
                && matcher.names(&agent, &server, &name)
        })
    }

    pub(crate) fn matchers(&self) -> impl Iterator<Item = &Matcher> {
        let grants = self.roles.iter().flat_map(|role| &role.callable);
        self.rules.rules.iter().map(|rule| &rule.matcher).chain(grants)
    }

    /// The literal leading parts of the rules' paths. Any of them may be a symlink.
    pub fn path_roots(&self, surroundings: &Surroundings) -> Vec<AbsPath> {
        path_roots(self.matchers(), surroundings)
    }

    /// `agent` is in lower case.
    pub(crate) fn bindings_of(&self, agent: &str) -> impl Iterator<Item = &Binding> {
        self.bindings.iter().flatten().filter(move |binding| binding.agent.matches(agent))
    }

    pub(crate) fn roles_of(&self, binding: &Binding) -> impl Iterator<Item = &Role> {
        binding.roles.iter().filter_map(|at| self.roles.get(*at))
    }
}

impl ProjectRules {
    /// As [`Policy::path_roots`].
    pub fn path_roots(&self, surroundings: &Surroundings) -> Vec<AbsPath> {
        path_roots(self.rules.rules.iter().map(|rule| &rule.matcher), surroundings)
    }
}

fn path_roots<'a>(
    matchers: impl Iterator<Item = &'a Matcher>,
    surroundings: &Surroundings,
) -> Vec<AbsPath> {
    let mut roots = Vec::new();
    let all = matchers.flat_map(Matcher::with_exceptions);
    all.filter_map(|matcher| matcher.paths.as_ref())
        .for_each(|paths| paths.roots(surroundings, &mut roots));
    roots.sort_unstable();
    roots.dedup();
    roots
}

/// Whether `--allow-tool` lets a tool through. `*` is any text; with no patterns, all pass.
pub fn tool_allowed(patterns: &[String], tool: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| Wildcard::new(pattern).matches(tool))
}
