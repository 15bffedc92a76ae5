//! Turns a file into a policy, and finds its mistakes.

mod channels;
mod matchers;
mod router;
mod sandbox;
mod undo;

use std::collections::HashSet;
use std::time::Duration;

use sneck_core::{Halt, Verdict};

use crate::channels::ChannelSettings;
use crate::correction::{Correction, Corrections};
use crate::error::{Mistake, PolicyError, unknown};
use crate::index::{CompiledRule, RuleSet};
use crate::layer::{Binding, ChosenSettings, Layer, LayerKind, Origin, Role};
use crate::pattern::{PathMatch, RuleSide, ToolPattern, Wildcard};
use crate::prepared::Tags;
use crate::settings::{ContainSettings, ContainedTasks};
use crate::syntax::{self, PolicyFile, ProjectFile};
use crate::yaml::{Entries, List, Placed, Switch, Text, parse_yaml, without_bom};

const LONGEST_WAIT: Duration = Duration::from_secs(30 * 24 * 3600);

/// `findings` are the names that a rule's `findings` can hold.
pub(crate) fn layer(
    origin: Origin,
    text: &str,
    findings: Vec<&'static str>,
) -> Result<Layer, PolicyError> {
    let file = origin.file.clone();
    let written: PolicyFile = parse_yaml(&file, text)?;
    let mut loader = Loader { findings, is_grantable: origin.is_grantable(), ..Loader::default() };
    loader.version(written.version);
    let modes = [("enforce", false), ("observe", true)];
    let team = written.team.unwrap_or_default();
    let chosen = ChosenSettings {
        observe: written.mode.and_then(|mode| loader.one_of("mode", &mode, modes)),
        forbids_observe: team.allow_observe == Some(false),
        all_messages: written.log.unwrap_or_default().all_messages,
        skip_host_prompt: written.hooks.map(|hooks| hooks.skip_host_prompt),
        redact_results: written.flow.unwrap_or_default().redact_results,
        undo: written.undo.map(|undo| loader.undo(undo)),
        judge: written.judge.map(|judge| loader.judge(judge)),
        contain: written.contain.map(|contain| loader.contain(contain)),
        ..loader.approvals(written.approvals.unwrap_or_default())
    };
    let wants_payloads = team.payloads == Some(true);
    let includes = written.include.unwrap_or_default().0.value;
    if origin.kind == LayerKind::Team {
        let alone =
            "a team's policy cannot include files, since its signature would not cover them";
        loader.mistakes.extend(includes.first().map(|name| name.mistake(alone)));
        if !wants_payloads && (chosen.judge.is_some() || !chosen.channels.is_empty()) {
            let message = "a team's `judge` and `approvals.channels` are sent members' commands, \
                           so they need `team: { payloads: true }`";
            loader.mistakes.push(Mistake { message: message.into(), span: None });
        }
    }
    let corrections = loader.corrections(written.tools.unwrap_or_default());
    loader.corrections = Some(corrections.clone());
    let roles = loader.roles(written.roles.unwrap_or_default());
    let layer = Layer {
        origin,
        text: text.to_owned(),
        includes: includes.into_iter().map(|name| name.value).collect(),
        wants_payloads,
        chosen,
        corrections,
        bindings: written.bindings.map(|bindings| loader.bindings(bindings, &roles)),
        roles,
        rules: loader.rules(written.rules, &Verdict::ALL),
        remembered: written.remembered.into_iter().flatten().collect(),
        sandboxes: loader.sandboxes(written.sandbox.unwrap_or_default()),
        router: written.router.map(|router| loader.router(router)),
    };
    loader.finish(layer, &file, text)
}

pub(crate) fn project(
    file: &str,
    text: &str,
    findings: Vec<&'static str>,
) -> Result<RuleSet, PolicyError> {
    let path = sneck_core::System::HOST.locate(file, "");
    let base = path.as_ref().and_then(|path| path.rsplit_once('/')).map(|(folder, _)| folder);
    let loader = Loader { findings, base, is_grantable: true, ..Loader::default() };
    loader.rules_alone(file, text, &[Verdict::Ask, Verdict::Deny])
}

pub(crate) fn defaults(text: &str) -> Result<RuleSet, PolicyError> {
    Loader::default().rules_alone("the built-in defaults", text, &Verdict::ALL)
}

#[derive(Default)]
struct Loader<'a> {
    mistakes: Vec<Mistake>,
    findings: Vec<&'static str>,
    tool_tags: HashSet<String>,
    pattern_bytes: usize,
    /// Where relative paths start, if not in the workspace.
    base: Option<&'a str>,
    /// The file's `tools`, if it is of a kind that can have them.
    corrections: Option<Corrections>,
    /// For a rule that does not say.
    is_grantable: bool,
}

/// A keyword, however it was typed.
fn keyword(text: &Text) -> String {
    text.value.trim().to_ascii_lowercase().replace('_', "-")
}

fn scope_name(text: &Text) -> String {
    text.value.trim().to_lowercase()
}

impl Loader<'_> {
    fn finish<T>(mut self, value: T, file: &str, text: &str) -> Result<T, PolicyError> {
        self.mistakes.sort_by_key(|mistake| mistake.span.as_ref().map(|span| span.start));
        if self.mistakes.is_empty() {
            Ok(value)
        } else {
            Err(PolicyError::new(file, without_bom(text), &self.mistakes))
        }
    }

    fn rules_alone(
        mut self,
        file: &str,
        text: &str,
        verdicts: &[Verdict],
    ) -> Result<RuleSet, PolicyError> {
        let written: ProjectFile = parse_yaml(file, text)?;
        self.version(written.version);
        let rules = self.rules(written.rules, verdicts);
        self.finish(rules, file, text)
    }

    fn note<T, V>(&mut self, place: &Placed<T>, result: Result<V, String>) -> Option<V> {
        result.map_err(|message| self.mistakes.push(place.mistake(message))).ok()
    }

    fn contain(&mut self, written: Switch<syntax::WrittenContain>) -> ContainSettings {
        let known = [
            ("after-untrusted", ContainedTasks::AfterUntrusted),
            ("always", ContainedTasks::Always),
            ("never", ContainedTasks::Never),
        ];
        match written {
            Switch::Off => ContainSettings { is_off: true, tasks: ContainedTasks::Never },
            Switch::Set(written) => {
                let tasks = written.tasks.and_then(|tasks| self.one_of("tasks", &tasks, known));
                ContainSettings { is_off: false, tasks: tasks.unwrap_or_default() }
            }
            Switch::On => ContainSettings::default(),
        }
    }

    fn one_of<T, const N: usize>(
        &mut self,
        what: &str,
        text: &Text,
        known: [(&str, T); N],
    ) -> Option<T> {
        let (word, names) = (keyword(text), known.each_ref().map(|(name, _)| *name));
        let found = known.into_iter().find(|(name, _)| *name == word).map(|(_, value)| value);
        self.note(text, found.ok_or_else(|| unknown(what, &text.value, names)))
    }

    fn version(&mut self, version: Option<Text>) {
        if let Some(version) = version.filter(|version| version.value != "1") {
            self.mistakes.push(version.mistake("this sneck reads `version: 1` only"));
        }
    }

    fn approvals(&mut self, written: syntax::WrittenApprovals) -> ChosenSettings {
        let mut duration = |text: Option<Text>| {
            let text = text?;
            let signed =
                if text.value == "0" { "0s" } else { text.value.trim() }.to_ascii_lowercase();
            let duration = signed
                .parse::<jiff::SignedDuration>()
                .ok()
                .and_then(|signed| Duration::try_from(signed).ok());
            let advice =
                "write a duration with its unit, such as `45s`, `10m` or `2h`, of at most `720h`";
            self.note(
                &text,
                duration.filter(|duration| *duration <= LONGEST_WAIT).ok_or_else(|| advice.into()),
            )
        };
        let (wait, expire) = (duration(written.wait), duration(written.expire));
        let mut channels: Vec<ChannelSettings> = Vec::new();
        for written in written.channels.into_iter().flatten() {
            let twice = written.mistake("this channel is listed already");
            match self.channel(written) {
                Some(new) if channels.iter().any(|it| it.address() == new.address()) => {
                    self.mistakes.push(twice);
                }
                new => channels.extend(new),
            }
        }
        ChosenSettings {
            wait,
            expire,
            notify: written.notify,
            channels,
            ..ChosenSettings::default()
        }
    }

    fn corrections(&mut self, tools: Entries<syntax::WrittenTool>) -> Corrections {
        let mut corrections = Vec::new();
        for (name, tool) in tools.0 {
            let written_tags = tool.tags.unwrap_or_default().0.value;
            for tag in &written_tags {
                let (word, known) = (keyword(tag), Tags::OF_TOOLS);
                let is_slip = |own: &&str| strsim::damerau_levenshtein(own, &word) == 1;
                if known.iter().any(is_slip) {
                    self.mistakes.push(tag.mistake(unknown("tag", &tag.value, known)));
                }
            }
            let tags: Vec<_> = written_tags.iter().map(keyword).collect();
            self.tool_tags.extend(tags.iter().cloned());
            let effects = tool.effects.map(|effects| self.effects(Some(effects)));
            let correction =
                Correction { tags, scope: tool.scope.as_ref().map(scope_name), effects };
            let patterns = self.expand(&name, ToolPattern::new);
            corrections.extend(patterns.into_iter().map(|pattern| (pattern, correction.clone())));
        }
        corrections.sort_by_key(|(pattern, _)| pattern.is_exact());
        corrections.into()
    }

    fn roles(&mut self, roles: Entries<Vec<Placed<syntax::WrittenGrant>>>) -> Vec<Role> {
        let role = |(name, grants): (Text, Vec<Placed<syntax::WrittenGrant>>)| {
            let mut role = Role { name: name.value, callable: Vec::new(), only_listed: Vec::new() };
            for Placed { value: mut grant, span } in grants {
                let matchers = Placed { value: grant.take_matchers(), span };
                if let Some(List(findings)) = &matchers.value.findings {
                    self.mistakes
                        .push(findings.mistake("a role cannot lift a finding; an allow rule can"));
                }
                let matcher =
                    self.matcher(matchers, grant.unless, RuleSide::Permit, PathMatch::Possible);
                match grant.access.and_then(|access| {
                    self.one_of("access", &access, [("call", true), ("list", false)])
                }) {
                    Some(false) => role.only_listed.push(matcher),
                    _ => role.callable.push(matcher),
                }
            }
            role
        };
        roles.0.into_iter().map(role).collect()
    }

    fn bindings(
        &mut self,
        written: Entries<syntax::WrittenBinding>,
        roles: &[Role],
    ) -> Vec<Binding> {
        let mut bindings = Vec::new();
        for (agent, binding) in written.0 {
            let position = |name: &Text| {
                let found = roles.iter().position(|role| role.name == name.value);
                let known = roles.iter().map(|role| role.name.as_str());
                self.note(name, found.ok_or_else(|| unknown("role", &name.value, known)))
            };
            let roles: Vec<_> = binding.roles.0.value.iter().filter_map(position).collect();
            let mut scopes: Vec<_> = self.items(binding.scopes).iter().map(scope_name).collect();
            if scopes.iter().any(|scope| scope == "*") {
                scopes.clear();
            }
            let bind = |agent| Binding { agent, roles: roles.clone(), scopes: scopes.clone() };
            bindings.extend(self.expand(&agent, Wildcard::name).into_iter().map(bind));
        }
        bindings
    }

    fn rules(
        &mut self,
        written: Option<Vec<Placed<syntax::WrittenRule>>>,
        verdicts: &[Verdict],
    ) -> RuleSet {
        let mut names = HashSet::new();
        let mut rules = Vec::new();
        for (at, Placed { value: mut rule, span }) in written.into_iter().flatten().enumerate() {
            let matchers = Placed { value: rule.take_matchers(), span };
            let name = rule
                .name
                .unwrap_or(Text { value: format!("rule-{}", at + 1), span: matchers.span.clone() });
            if name.value.trim().is_empty() || name.value.contains(char::is_control) {
                self.mistakes.push(name.mistake("a rule's name must be one line of visible text"));
            } else if !names.insert(name.value.clone()) {
                self.mistakes
                    .push(name.mistake(format!("an earlier rule is named `{}` too", name.value)));
            }
            let known = Verdict::ALL.map(|verdict| (verdict.as_str(), verdict));
            let verdict = self.one_of("verdict", &rule.verdict, known).unwrap_or(Verdict::Deny);
            if !verdicts.contains(&verdict) {
                self.mistakes.push(rule.verdict.mistake("a project's rules can only ask or deny"));
            }
            let side =
                if verdict == Verdict::Allow { RuleSide::Permit } else { RuleSide::Restrict };
            if let Some(key) =
                rule.halt.as_ref().or(rule.reach.as_ref()).filter(|_| side == RuleSide::Permit)
            {
                self.mistakes.push(key.mistake("an allow rule has no `halt` or `match`"));
            }
            let halts = [("pause", Halt::Pause), ("end", Halt::End)];
            let halt = rule.halt.and_then(|halt| self.one_of("halt", &halt, halts));
            let reaches = [
                ("possible", PathMatch::Possible),
                ("present", PathMatch::Present),
                ("whole", PathMatch::Whole),
            ];
            let reach = rule.reach.and_then(|reach| self.one_of("match", &reach, reaches));
            let matcher =
                self.matcher(matchers, rule.unless, side, reach.unwrap_or(PathMatch::Possible));
            let contains = verdict == Verdict::Contain;
            let verdict = if contains { Verdict::Ask } else { verdict };
            rules.push(CompiledRule {
                name: name.value,
                verdict,
                contains,
                is_grantable: rule.grantable.unwrap_or(self.is_grantable),
                reason: rule.reason,
                halt,
                matcher,
            });
        }
        RuleSet::new(rules)
    }
}
