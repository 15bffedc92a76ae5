use sneck_core::{EffectKind, Tag, Target};

use crate::correction::{Correction, Corrections};
use crate::pattern::{
    ArgumentPattern, CommandPattern, HostPattern, PathSet, RuleSide, ToolPattern, Wildcard, lower,
};
use crate::prepared::{PreparedAction, Subject, Tags};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    No,
    /// The target is known only once the action runs. That asks, and never permits.
    Unknown,
    Yes,
}

impl From<bool> for Fit {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

/// Conditions on one effect, all of which must hold. An empty list is no condition.
#[derive(Clone, Debug)]
pub(crate) struct Matcher {
    pub side: RuleSide,
    pub effects: Vec<EffectKind>,
    pub tags: Tags,
    /// The names of all the tags, for those that `tools` gives a tool.
    pub tool_tags: Vec<String>,
    /// Its file's `tools`. The defaults and a project have none, and go by the other layers'.
    pub own_corrections: Option<Corrections>,
    pub min_risk: u8,
    pub agents: Vec<Wildcard>,
    pub tools: Vec<ToolPattern>,
    pub paths: Option<PathSet>,
    pub hosts: Vec<HostPattern>,
    pub recipients: Vec<Wildcard>,
    pub commands: Vec<CommandPattern>,
    pub sql: Vec<String>,
    pub args: Vec<ArgumentPattern>,
    pub findings: Vec<String>,
    pub unless: Vec<Matcher>,
}

fn none_or_any<T>(patterns: &[T], holds: impl FnMut(&T) -> bool) -> bool {
    patterns.is_empty() || patterns.iter().any(holds)
}

impl Matcher {
    /// `finding` is the name of the finding or default in question, if one is.
    pub fn fit(
        &self,
        prepared: &PreparedAction<'_>,
        subject: &Subject<'_>,
        finding: Option<&str>,
    ) -> Fit {
        let holds = none_or_any(&self.effects, |kind| *kind == subject.effect.kind)
            && prepared.risk >= self.min_risk
            && (subject.tags.meets(self.tags)
                || none_or_any(&self.tool_tags, |tag| self.has_tool_tag(prepared, tag)))
            && none_or_any(&self.findings, |name| {
                finding.is_some_and(|found| same_name(name, found))
            })
            && self.names(&prepared.agent, &prepared.server, &prepared.tool)
            && self.args.iter().all(|pattern| prepared.has_argument(pattern));
        if !holds {
            return Fit::No;
        }
        let fit = self.command_fit(subject).min(self.target_fit(prepared, subject));
        let exempts = |exception: &Self| match exception.fit(prepared, subject, finding) {
            Fit::Unknown => self.side == RuleSide::Permit,
            fit => fit == Fit::Yes,
        };
        if fit == Fit::No || self.unless.iter().any(exempts) { Fit::No } else { fit }
    }

    /// Any layer's tag can bring a tool under a restriction, and only the file's own can exempt it.
    fn has_tool_tag(&self, prepared: &PreparedAction<'_>, tag: &String) -> bool {
        let is_own =
            |own: &Corrections| Correction::of(&prepared.action.tool, own).tags.contains(tag);
        prepared.tool_tags().contains(tag)
            && (self.side == RuleSide::Restrict || self.own_corrections.as_ref().is_none_or(is_own))
    }

    pub fn covers(
        &self,
        prepared: &PreparedAction<'_>,
        subject: &Subject<'_>,
        finding: Option<&str>,
    ) -> bool {
        self.fit(prepared, subject, finding) == Fit::Yes
    }

    pub fn with_exceptions(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.unless)
    }

    /// Whether `agents` and `tools` hold. All in lower case.
    pub fn names(&self, agent: &str, server: &str, tool: &str) -> bool {
        none_or_any(&self.agents, |pattern| pattern.matches(agent))
            && none_or_any(&self.tools, |pattern| pattern.matches(server, tool))
    }

    /// Whether it looks at nothing but `agents` and `tools`.
    pub fn is_about_names(&self) -> bool {
        self.paths.is_none() && self.effects.is_empty() && self.is_about_names_kinds_and_paths()
    }

    /// The paths of the exceptions that hold for any read of them.
    pub fn excepted_paths(&self) -> impl Iterator<Item = &PathSet> {
        let is_for_any_read = |it: &&Self| {
            it.is_about_names_kinds_and_paths()
                && it.agents.is_empty()
                && it.tools.is_empty()
                && none_or_any(&it.effects, |kind| *kind == EffectKind::Read)
        };
        self.unless.iter().filter(is_for_any_read).filter_map(|it| it.paths.as_ref())
    }

    fn is_about_names_kinds_and_paths(&self) -> bool {
        self.tool_tags.is_empty() && self.unless.is_empty() && self.looks_at_no_call()
    }

    /// Whether it has no condition on a command, a destination, arguments or what came before.
    pub fn looks_at_no_call(&self) -> bool {
        self.min_risk == 0
            && self.hosts.is_empty()
            && self.recipients.is_empty()
            && self.commands.is_empty()
            && self.sql.is_empty()
            && self.args.is_empty()
            && self.findings.is_empty()
    }

    fn command_fit(&self, subject: &Subject<'_>) -> Fit {
        let effect = subject.effect;
        if self.commands.is_empty() {
            return Fit::Yes;
        }
        if effect.command.is_empty() && effect.has(Tag::Unparsed) {
            return Fit::Unknown;
        }
        // After `cd /tmp/x`, `./deploy.sh` is another program than the one that was allowed.
        let is_a_stranger = self.side == RuleSide::Permit
            && self.paths.is_none()
            && effect.kind == EffectKind::Exec
            && effect
                .command
                .first()
                .is_some_and(|program| program.contains('/') && !program.starts_with('/'))
            && effect.target.is_some()
            && !subject.tags.meets(Tags::WORKSPACE);
        // To allow `rm` here is not to allow it on every server, while to allow `ssh` is.
        let (words, is_a_stranger) = match &effect.remote {
            Some(remote) if self.side == RuleSide::Permit => (&remote.command, false),
            _ => (&effect.command, is_a_stranger),
        };
        (!is_a_stranger && self.commands.iter().any(|pattern| pattern.matches(words))).into()
    }

    fn target_fit(&self, prepared: &PreparedAction<'_>, subject: &Subject<'_>) -> Fit {
        let effect = subject.effect;
        let unknown_if = |holds| if holds { Fit::Unknown } else { Fit::No };
        let is_send = effect.kind == EffectKind::Send;
        let on_host = |host: &str| self.hosts.iter().any(|pattern| pattern.matches(host)).into();
        let paths = match (&self.paths, &subject.place) {
            (None, _) => Fit::Yes,
            (Some(paths), Some(place)) => paths.matches(place, prepared.surroundings).into(),
            (Some(_), None) => unknown_if(subject.is_unresolved() && !is_send),
        };
        let hosts = match &effect.target {
            _ if self.hosts.is_empty() => Fit::Yes,
            Some(Target::Host(host)) => on_host(&lower(host)),
            Some(Target::Recipient(address)) => match address.rsplit_once('@') {
                Some((user, domain)) if !user.is_empty() => on_host(&lower(domain)),
                _ => Fit::No,
            },
            _ => unknown_if(subject.is_unresolved() && is_send),
        };
        let recipients = match &effect.target {
            _ if self.recipients.is_empty() => Fit::Yes,
            Some(Target::Recipient(recipient)) => {
                let recipient = lower(recipient);
                self.recipients.iter().any(|pattern| pattern.matches(&recipient)).into()
            }
            _ => unknown_if(subject.is_unresolved() && is_send),
        };
        let sql = match &effect.target {
            _ if self.sql.is_empty() => Fit::Yes,
            Some(Target::Sql(verb)) if self.sql.iter().any(|own| own == verb || own == "*") => {
                Fit::Yes
            }
            _ => unknown_if(effect.has(Tag::Unparsed)),
        };
        paths.min(hosts).min(recipients).min(sql)
    }
}

fn same_name(kebab: &str, other: &str) -> bool {
    kebab.bytes().eq(other.bytes().map(|byte| if byte == b'_' { b'-' } else { byte }))
}
