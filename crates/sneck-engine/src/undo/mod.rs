//! What is saved before an action, which losses then need no question, and which changes surprise.

mod losses;
mod scope;

use anyhow::Result;
pub(crate) use losses::mark_saved;
use sneck_core::text::shortened;
use sneck_core::undo::{
    ChangeKind, Changed, Expects, Need, Reach, Scope, UNEXPECTED_CHANGE, UNSAVED,
};
use sneck_core::{AbsPath, CallKind, Finding, Verdict};

use crate::case::{Call, Case};
use crate::facts::Facts;

/// The copies of a call's files.
#[derive(Clone, Copy, PartialEq)]
pub enum Copies {
    Untried {
        /// The workspace is too large to compare around a read.
        is_large: bool,
        /// The tool has long changed nothing in the workspace.
        works_elsewhere: bool,
    },
    Made,
    None,
}

impl Copies {
    pub(crate) fn still_to_make(self, scope: &Scope, is_contained: bool) -> Option<Scope> {
        let Self::Untried { is_large, works_elsewhere } = self else { return None };
        let mut scope = scope.clone();
        scope.places.retain_mut(|place| {
            let is_workspace = scope.workspace.contains(&place.path);
            // The sandbox can write to a linked worktree's history too.
            if is_contained && is_workspace && place.reach == Reach::Tree {
                place.reach = Reach::Repository;
            }
            match place.need {
                Need::Check => !is_large,
                Need::Optional => !(works_elsewhere && is_workspace),
                Need::Most | Need::All => true,
            }
        });
        (!scope.places.is_empty()).then_some(scope)
    }
}

/// What to save, if anything. What cannot be saved is a finding.
pub(crate) fn plan(
    call: &Call<'_>,
    case: &mut Case<'_>,
    facts: &mut dyn Facts,
) -> Result<Option<Scope>> {
    let Some(limits) = case.in_force.policy.settings().undo.limits() else { return Ok(None) };
    let is_tool = call.submission.kind == CallKind::Tool && call.submission.model.is_none();
    let Some(scope) = is_tool.then(|| scope::of(&case.action, case.surroundings)).flatten() else {
        return Ok(None);
    };
    let targets = case.action.effects.iter().filter_map(|effect| effect.path());
    let mut large = targets.filter(|it| it.facts.as_ref().is_some_and(|facts| facts.too_large));
    let needs = |path: &str| scope.places.iter().any(|it| it.need == Need::All && it.path == path);
    let too_large =
        large.find(|target| needs(&target.path)).map(|target| limits.excess(&target.path));
    match too_large.as_deref().or(facts.why_unsaved()) {
        Some(why) => case.findings.push(Finding {
            name: UNSAVED.into(),
            verdict: Verdict::Ask,
            score: 0,
            reason: format!(
                "This could not be undone: sneck cannot save the files first, since {why}."
            ),
            evidence: Vec::new(),
            effect: None,
        }),
        None => losses::mark_lossless(case, facts)?,
    }
    Ok(Some(scope))
}

/// The finding, if an action changed what its description did not say that it would.
pub fn unexpected_change(
    expects: &Expects,
    changed: &[Changed],
    user_home: &str,
    is_contained: bool,
) -> Option<Finding> {
    let patterns =
        Vec::from_iter(sneck_catalog::runs_later().chain(sneck_catalog::agent_settings()));
    let is_new_repository = |path: &str| {
        let head = path.rsplit_once("/.git/").map(|(top, _)| format!("{top}/.git/HEAD"));
        head.is_some_and(|head| {
            changed.iter().any(|it| it.path == head.as_str() && it.change == ChangeKind::Created)
        })
    };
    let is_surprise = |path: &AbsPath| match expects {
        Expects::Nothing => true,
        Expects::Work(named) => {
            // A sandbox lets git set only what runs nothing.
            let is_gits_own = is_contained && path.ends_with("/.git/config")
                || path.ends_with(".sample")
                || path.ends_with("/config") && is_new_repository(path);
            !is_gits_own
                && patterns.iter().any(|pattern| sneck_catalog::matches(pattern, path, user_home))
                && !named.iter().any(|named| path.is_within(named))
        }
        Expects::Anything => false,
    };
    let mut surprises = changed.iter().filter(|it| is_surprise(&it.path));
    let first = surprises.next()?;
    let more = Some(surprises.count()).filter(|more| *more > 0).map(|it| format!(" and {it} more"));
    let (how, path, more) =
        (first.change.as_str(), shortened(&first.path, 300), more.unwrap_or_default());
    Some(Finding {
        name: UNEXPECTED_CHANGE.into(),
        verdict: Verdict::Flag,
        score: 0,
        reason: match expects {
            Expects::Nothing => format!("A command that should only read has {how} {path}{more}."),
            _ => format!("It has {how} {path}{more}, which runs later, when nothing guards it."),
        },
        evidence: Vec::new(),
        effect: None,
    })
}
