//! Which commands can run in the session's sandbox, in place of a question or of running bare.

use sneck_core::text::shortened;
use sneck_core::{
    Action, CommandForm, Decision, Effect, EffectKind, Egress, Surroundings, Tag, Target, ToolName,
    Verdict,
};
use sneck_policy::ContainedTasks;

use crate::case::{Call, Case};
use crate::describe::command_text;

const AFTER_UNTRUSTED: &str = "task-after-untrusted";
/// These would fail in the sandbox, however they came to be allowed.
const NEED_THE_MACHINE: [Tag; 7] = [
    Tag::Publish,
    Tag::System,
    Tag::Credential,
    Tag::RunsLater,
    Tag::Control,
    Tag::Outside,
    Tag::Mandated,
];

pub(crate) fn mark_lent(call: &Call<'_>, case: &mut Case<'_>) {
    let is_off = case.in_force.policy.settings().contain.is_off;
    for effect in case.action.effects.iter_mut().filter(|_| !is_off) {
        let Some(Target::Host(host)) = &effect.target else { continue };
        let mut lent = call.submission.lent_hosts.iter();
        if lent.any(|it| it.admits(host, it.port.unwrap_or_default()) <= Egress::ByWildcard) {
            effect.tags.push(Tag::Lent);
        }
    }
}

/// The policy has said whether the sandbox answers each of its questions. This adds whether the
/// command fits in there, and the project's tasks.
pub(crate) fn settle(case: &Case<'_>, decision: &mut Decision, has_read_untrusted: bool) {
    let policy = case.in_force.policy;
    let effects = || case.action.effects.iter().filter(|effect| !effect.has(Tag::Uncorrected));
    let settings = policy.settings();
    let is_untrusted_task = || {
        has_read_untrusted
            && settings.contain.tasks == ContainedTasks::AfterUntrusted
            && effects().any(|effect| effect.has(Tag::ProjectTask))
            && !effects().any(|effect| effect.has(Tag::Undescribed))
    };
    let is_wanted = match decision.verdict {
        // A rule that is only observed changes nothing, where the defaults hold.
        _ if !decision.enforced => !settings.observe && is_untrusted_task(),
        Verdict::Ask => decision.containable,
        // A person's rule or answer lets it run as it is.
        Verdict::Allow if decision.rule != "default" => false,
        Verdict::Allow | Verdict::Flag => is_untrusted_task(),
        Verdict::Contain | Verdict::Deny => false,
    };
    decision.containable = is_wanted
        && decision.halt.is_none()
        && !settings.contain.is_off
        && !settings.undo.is_off
        && case.surroundings.project().is_some()
        && effects().all(|effect| fits(effect, &case.action, case.surroundings))
        && command_text(policy, &case.action).is_some();
}

fn fits(effect: &Effect, action: &Action, around: &Surroundings) -> bool {
    let is_changed = matches!(effect.kind, EffectKind::Write | EffectKind::Delete);
    let stays_in = effect.path().filter(|_| is_changed).is_none_or(|target| {
        let path = target.fixed_start();
        path.is_within_any(around.workspace.iter().chain(&around.temp))
            || matches!(path.names().next(), Some("dev" | "proc"))
    });
    let has_environment = || {
        let mut paths = action
            .effects
            .iter()
            .filter_map(Effect::path)
            .map(|it| it.alias.as_ref().unwrap_or(&it.path));
        let is_its_tool =
            |name: &str| ["activate", "pip", "python"].iter().any(|it| name.starts_with(it));
        paths.any(|path| {
            path.is_within_any(&around.workspace)
                && path.rsplit_once("/bin/").is_some_and(|it| is_its_tool(it.1))
        })
    };
    // The sandbox has no keys for another machine, and cannot build in another worktree.
    let is_given =
        || effect.path().and_then(|it| it.facts.as_ref()).is_some_and(|it| it.given.is_some());
    stays_in
        && effect.remote.is_none()
        && !matches!(effect.form(), Some(CommandForm::Visit(_)))
        && !(effect.has(Tag::ProjectTask) && is_given())
        && !NEED_THE_MACHINE.iter().any(|tag| effect.has(*tag))
        && (!effect.has(Tag::Install)
            || sneck_catalog::packages::installs_into_project(&effect.command, has_environment()))
}

/// The simple commands on whose account it is contained.
pub(crate) fn causes(action: &Action, decision: &Decision) -> Vec<String> {
    let is_cause = |(at, effect): &(usize, &Effect)| {
        decision.effect == Some(*at)
            || [Tag::Undescribed, Tag::Install, Tag::ProjectTask, Tag::Lent]
                .iter()
                .any(|tag| effect.has(*tag))
    };
    let causes = action.effects.iter().enumerate().filter(is_cause);
    causes.map(|(_, effect)| effect.command.join(" ")).collect()
}

/// The decision as it is recorded, once the command does run contained.
pub(crate) fn as_contained(decision: &mut Decision) {
    if decision.verdict == Verdict::Allow && decision.grants.is_empty() {
        decision.rule = AFTER_UNTRUSTED.into();
        decision.reason =
            "This runs the project's code, and the session has read untrusted text.".into();
    }
    decision.verdict = Verdict::Contain;
    decision.reason += " It runs contained.";
}

/// A question about a connection or a request names the command behind it.
pub(crate) fn name_command(action: &Action, decision: &mut Decision) {
    let is_new = action.effects.iter().any(|effect| effect.has(Tag::NewHost))
        || action.tool == ToolName::new("contained", "request");
    if let Some(command) =
        action.arguments.text("command").filter(|_| is_new && decision.verdict == Verdict::Ask)
    {
        decision.reason +=
            &format!(" It comes from `{}`.", shortened(&command.replace('\n', " "), 300));
    }
}
