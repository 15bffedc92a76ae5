use sneck_core::routing::Routing;
use sneck_core::{AbsPath, Surroundings, ToolName};

use crate::correction::Corrections;
use crate::matcher::Matcher;
use crate::pattern::{Wildcard, lower};
use crate::{Correction, Layer, Remembered, Settings};

/// The layers that hold in every project. The built-in defaults are part of every policy.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub(crate) hash: [u8; 32],
    /// The highest first.
    pub(crate) layers: Vec<Layer>,
    /// Those of each layer.
    pub(crate) corrections: Vec<Corrections>,
    pub(crate) settings: Settings,
    pub(crate) router: Option<Routing>,
    /// Its files outside sneck's home.
    pub(crate) protected: Vec<AbsPath>,
    pub(crate) warnings: Vec<String>,
}

/// A project's `.sneck.yaml`. It comes with the repository, so it can only ask and deny.
#[derive(Clone, Debug)]
pub struct ProjectRules(pub(crate) Layer);

impl Policy {
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    pub(crate) fn layers_with<'a>(
        &'a self,
        project: &'a [ProjectRules],
    ) -> impl Iterator<Item = &'a Layer> {
        self.layers.iter().chain(project.iter().map(|rules| &rules.0))
    }

    pub fn users_own(&self) -> Option<&Layer> {
        self.layers.iter().find(|layer| layer.origin.is_users_own())
    }

    pub fn remembered(&self) -> impl Iterator<Item = &Remembered> {
        self.users_own().into_iter().flat_map(|layer| &layer.remembered)
    }

    /// SHA-256 of the built-in defaults followed by the files.
    pub fn hash(&self) -> [u8; 32] {
        self.hash
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Whoever knows a channel's address may be able to answer there.
    pub(crate) fn has_secrets(&self) -> bool {
        !self.settings.approvals.channels.is_empty()
    }

    pub fn router(&self) -> Option<&Routing> {
        self.router.as_ref()
    }

    /// What is valid and yet unlikely to do what its author meant.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub fn correction(&self, tool: &ToolName) -> Correction {
        Correction::merged(tool, &self.corrections)
    }

    /// Whether some layer must also see the tool's calls as sneck describes them by itself, since
    /// another has corrected the tool or the user has described programs.
    pub fn wants_uncorrected(&self, project: &[ProjectRules], tool: &ToolName) -> bool {
        self.layers_with(project).any(|layer| self.sees_uncorrected(layer, tool))
    }

    pub(crate) fn sees_uncorrected(&self, layer: &Layer, tool: &ToolName) -> bool {
        let corrects = |layer: &Layer| layer.correction(tool).effects.is_some();
        !corrects(layer) && (!layer.origin.is_users_own() || self.layers.iter().any(corrects))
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
        let mut enforced = self.layers.iter().filter(|layer| layer.is_enforced());
        enforced.all(|layer| layer.offers(agent, tool, if_only_listed))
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
        self.layers.iter().flat_map(Layer::matchers)
    }

    /// The literal leading parts of the rules' paths. Any of them may be a symlink.
    pub fn path_roots(&self, surroundings: &Surroundings) -> Vec<AbsPath> {
        path_roots(self.matchers(), surroundings)
    }
}

impl ProjectRules {
    /// As [`Policy::path_roots`].
    pub fn path_roots(&self, surroundings: &Surroundings) -> Vec<AbsPath> {
        path_roots(self.0.matchers(), surroundings)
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
