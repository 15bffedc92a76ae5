//! What an action's asks are, so that an earlier yes can be held against them.

use std::cell::OnceCell;

use sha2::{Digest, Sha256};
use sneck_catalog::kinds::{aims, is_drastic, words};
use sneck_core::{CommandForm, Effect, EffectKind, Head, Json, Push, Tag, Target};

use crate::grant::Activity;
use crate::objection::{Objection, ObjectionSource};
use crate::prepared::{PreparedAction, Subject, Tags};
use crate::{Grant, GrantScope, QuestionKind, Remembered, Situation, UNTRUSTED_DESTINATION};

/// A yes to these is about the data in the call, and not about where it goes.
const LEAKS: [&str; 3] = ["secret-relay", "private-data-out", "persistence"];

/// Programs that take their code from standard input unless they are given some.
const INTERPRETERS: [&str; 16] = [
    "sh",
    "bash",
    "zsh",
    "dash",
    "ksh",
    "fish",
    "python",
    "pypy",
    "node",
    "deno",
    "bun",
    "ruby",
    "perl",
    "php",
    "lua",
    "osascript",
];

/// Words the asks of one action as entries.
pub(crate) struct Questions<'s, 'a> {
    prepared: &'s PreparedAction<'a>,
    digest: OnceCell<String>,
}

impl<'s, 'a> Questions<'s, 'a> {
    pub fn new(prepared: &'s PreparedAction<'a>) -> Self {
        Self { prepared, digest: OnceCell::new() }
    }

    pub fn of(&self, ask: &Objection<'_>) -> Remembered {
        let PreparedAction { action, surroundings, .. } = self.prepared;
        let effect = ask.effect.and_then(|at| action.effects.get(at));
        let command = effect.map(|effect| effect.command.clone()).unwrap_or_default();
        let is_users_rule = matches!(ask.source, ObjectionSource::Rule { .. });
        let is_plain = effect.is_some_and(|effect| speaks_for_itself(effect, is_users_rule));
        let kind = effect.and_then(|effect| effect.command_kind.as_ref());
        Remembered {
            rule: ask.name.to_owned(),
            agent: action.agent.clone(),
            tool: action.tool.to_string(),
            effect: effect.map(spelled),
            aims: kind.map(|kind| kind.aims.clone()).unwrap_or_default(),
            project: (!command.is_empty())
                .then(|| surroundings.workspace.first().unwrap_or(&surroundings.cwd).to_string()),
            command,
            arguments: (!is_plain || is_leak(ask)).then(|| self.digest()),
        }
    }

    fn digest(&self) -> String {
        let arguments = &self.prepared.action.arguments;
        let digest = || hex::encode(Sha256::digest(arguments.sorted().to_string()));
        self.digest.get_or_init(digest).clone()
    }

    /// It is the same for every agent, and for a command whichever tool runs it.
    pub fn kind_of(&self, ask: &Objection<'_>) -> QuestionKind {
        let mut exact = Remembered { agent: String::new(), project: None, ..self.of(ask) };
        if !exact.command.is_empty() {
            exact.tool.clear();
        }
        let effect = ask.effect.and_then(|at| self.prepared.action.effects.get(at));
        let like =
            effect.filter(|it| !is_leak(ask) && !self.sends_other_files(it)).and_then(|effect| {
                let (activity, aims) = match exact.command.is_empty() {
                    true => {
                        self.path_activity(ask, effect).or_else(|| self.tool_activity(effect))?
                    }
                    false => {
                        self.path_activity(ask, effect).or_else(|| command_activity(ask, effect))?
                    }
                };
                let remote =
                    effect.remote.as_ref().filter(|_| !matches!(activity, Activity::Visit(_)));
                let place = remote.map(|remote| remote.place.clone());
                Some(QuestionKind::Like { rule: ask.name.to_owned(), activity, aims, place })
            });
        like.unwrap_or(QuestionKind::Exact(exact))
    }

    /// Whether the command that sends or publishes reads a file from outside the project.
    fn sends_other_files(&self, sending: &Effect) -> bool {
        let is_other = |Subject { effect, tags, .. }: &Subject<'_>| {
            effect.kind == EffectKind::Read
                && effect.command == sending.command
                && effect.path().is_some()
                && !effect.has(Tag::Listing)
                && !tags.meets(Tags::WORKSPACE)
                && !tags.meets(Tags::TEMP)
        };
        (sending.has(Tag::Upload) || sending.has(Tag::Publish))
            && self.prepared.subjects.iter().any(is_other)
    }

    /// The standing yes that answers the ask. `in_policy` says whether the policy has an entry.
    pub fn grant_for(
        &self,
        ask: &Objection<'_>,
        situation: &Situation<'_>,
        in_policy: impl Fn(&Remembered) -> bool,
    ) -> Option<Grant> {
        let always = Grant::always(self.of(ask));
        if matches!(&always.kind, QuestionKind::Exact(entry) if in_policy(entry)) {
            return Some(always);
        }
        let (kind, project) = (OnceCell::new(), situation.surroundings.main_project());
        let covers = |grant: &&Grant| match &grant.scope {
            GrantScope::Always => **grant == always,
            GrantScope::Project(other) if other != project => false,
            _ => grant.kind == *kind.get_or_init(|| self.kind_of(ask)),
        };
        situation.grants.iter().find(covers).cloned()
    }

    fn path_activity(
        &self,
        ask: &Objection<'_>,
        effect: &Effect,
    ) -> Option<(Activity, Vec<String>)> {
        let target = effect.path_anywhere().filter(|it| !it.glob && !it.recursive)?;
        let is_folder = target.facts.as_ref().is_some_and(|facts| facts.directory);
        let is_stream = matches!(target.path.names().next(), Some("dev" | "proc"));
        let activity = match (ask.source, ask.name) {
            (ObjectionSource::Default(_), "undescribed" | "task-outside")
                if effect.kind == EffectKind::Exec
                    && !is_stream
                    && !effect.command.iter().skip(1).any(|word| is_drastic(word)) =>
            {
                Activity::RunCode(effect.target_text()?.into_owned())
            }
            (ObjectionSource::Default(_), "write-outside") if !is_folder && !is_stream => {
                let (folder, home) = (target.path.parent()?, &self.prepared.surroundings.user_home);
                (!home.is_within(&folder) && folder.names().count() > 1).then_some(())?;
                Activity::WriteIn(folder)
            }
            _ => return None,
        };
        Some((activity, Vec::new()))
    }

    /// For a tool that publishes or installs, and says no more of itself.
    fn tool_activity(&self, effect: &Effect) -> Option<(Activity, Vec<String>)> {
        let action = self.prepared.action;
        let is_lost = |it: &Effect| matches!(it.kind, EffectKind::Delete | EffectKind::Spend);
        let names_branch = |key: &str| words(key).iter().any(|it| it == "branch" || it == "ref");
        let mut is_exact = !(effect.has(Tag::Publish) || effect.has(Tag::Install))
            || effect.target.is_some()
            || is_drastic(&action.tool.name)
            || action.effects.iter().any(is_lost);
        action.arguments.for_each_string(&mut |_, text| is_exact |= is_drastic(text));
        let members = action.arguments.members();
        if is_exact
            || members
                .iter()
                .any(|(key, _)| is_drastic(key) || names_branch(key) || key == "private")
        {
            return None;
        }
        let aiming = members.iter().filter(|(key, value)| aims(key) && *value != Json::Null);
        let mut aims = Vec::from_iter(aiming.map(|(key, value)| format!("{key}={value}")));
        aims.sort_unstable();
        Some((Activity::Tool { name: action.tool.to_string(), effect: effect.to_string() }, aims))
    }
}

fn is_leak(ask: &Objection<'_>) -> bool {
    let is_named = |name: &str| LEAKS.contains(&name);
    match ask.source {
        ObjectionSource::Rule { rule, .. } => rule.matcher.findings.iter().any(|it| is_named(it)),
        _ => is_named(ask.name),
    }
}

fn command_activity(ask: &Objection<'_>, effect: &Effect) -> Option<(Activity, Vec<String>)> {
    let host = match &effect.target {
        Some(Target::Host(host)) => Some(host.clone()),
        Some(_) => return None,
        None => None,
    };
    if let ObjectionSource::Finding(_) = ask.source {
        let host = host.filter(|_| ask.name == UNTRUSTED_DESTINATION)?;
        return Some((Activity::Reach(host), Vec::new()));
    }
    let kind = effect.command_kind.as_ref()?;
    let activity = match kind.form.as_ref()? {
        CommandForm::Push(Push { destination, is_forced, .. }) => {
            let to = destination.clone()?;
            let activity = match to.has_default_branch || *is_forced {
                true => {
                    Activity::Push { url: to.url, branches: to.branches, is_forced: *is_forced }
                }
                false => Activity::PushBranches { url: to.url },
            };
            return Some((activity, Vec::new()));
        }
        CommandForm::Visit(place) => return Some((Activity::Visit(place.clone()), Vec::new())),
        CommandForm::Program(_) if effect.has(Tag::Upload) && host.is_none() => return None,
        CommandForm::Program(words) if is_interpreter(words) => return None,
        CommandForm::Program(words) => {
            let port = kind.port.map(|port| format!(":{port}")).unwrap_or_default();
            Activity::Program { words: words.clone(), host: host.map(|host| host + &port) }
        }
    };
    Some((activity, kind.aims.clone()))
}

fn spelled(effect: &Effect) -> String {
    let text = match &effect.target {
        Some(Target::Path(target)) if target.recursive => format!("{effect} and below"),
        None if effect.remote.is_none() => effect.kind.as_str().to_owned(),
        _ => effect.to_string(),
    };
    // The words `git push` are the same on every branch.
    let implied = effect.push().filter(|push| !push.names_branches());
    match implied.map(|push| (&push.destination, &push.present_branch)) {
        Some((Some(to), _)) if to.has_default_branch => text + " to the default branch",
        Some((None, Some(branch))) => format!("{text} with {branch} checked out"),
        _ => text,
    }
}

/// Whether the effect says all that the person agreed to.
fn speaks_for_itself(effect: &Effect, is_users_rule: bool) -> bool {
    match (&effect.target, effect.command.as_slice()) {
        _ if effect.has(Tag::Unparsed) || effect.kind == EffectKind::Spend => false,
        _ if effect.push().is_some_and(is_branch_unknown) => false,
        (Some(Target::Unresolved(_)), _) => false,
        (Some(Target::Sql(verb)), words) => {
            words.iter().any(|word| word.to_lowercase().contains(verb))
        }
        (_, words @ [_, ..]) => !(effect.has(Tag::Undescribed) && runs_its_input(words)),
        (Some(_), []) => true,
        (None, []) => {
            is_users_rule && effect.kind != EffectKind::Delete && !effect.has(Tag::Undescribed)
        }
    }
}

fn is_branch_unknown(push: &Push) -> bool {
    !push.names_branches() && (push.head == Head::Unknown || push.present_branch.is_none())
}

fn is_interpreter(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or_default();
    INTERPRETERS.contains(&name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.'))
}

fn runs_its_input(words: &[String]) -> bool {
    let Some((program, operands)) = words.split_first() else { return false };
    is_interpreter(program)
        && (operands.iter().all(|word| word.starts_with('-'))
            || operands.iter().any(|word| ["-", "-s", "/dev/stdin"].contains(&word.as_str())))
}
