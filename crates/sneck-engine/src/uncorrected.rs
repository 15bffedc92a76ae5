//! One layer's corrections, and the user's programs, must hide nothing from another layer's rules.
//! So what sneck makes of the call without them goes to the decision too, under a tag.

use std::collections::HashSet;

use anyhow::Result;
use sneck_core::{Action, Effect, EffectKind, Finding, Tag};
use sneck_policy::Correction;
use sneck_shell::Programs;

use crate::case::{Call, Case};
use crate::checks::flow;
use crate::facts::Facts;
use crate::session::SessionView;
use crate::{describe, inquiries, paths};

/// The effects that `case` lacks, if a layer must see them. Its own must not be resolved yet.
pub(crate) fn find<'a>(
    call: &Call<'_>,
    case: &Case<'a>,
    facts: &mut dyn Facts,
) -> Result<Option<Case<'a>>> {
    let (in_force, action) = (case.in_force, &case.action);
    if (case.correction.effects.is_none() && in_force.programs.is_builtin())
        || !in_force.policy.wants_uncorrected(in_force.project, &action.tool)
    {
        return Ok(None);
    }
    let mut effects =
        describe::effects(call, &action.arguments, &Correction::default(), &Programs::builtin());
    if effects == action.effects {
        return Ok(None);
    }
    let key = |effect: &Effect| format!("{effect:?}");
    let known: HashSet<_> = action.effects.iter().map(key).collect();
    effects.retain(|effect| !known.contains(&key(effect)));
    if effects.is_empty() {
        return Ok(None);
    }
    let mut hidden = Case {
        correction: case.correction.clone(),
        ..Case::new(
            Action { effects, ..action.clone() },
            case.surroundings,
            case.standing,
            in_force,
        )
    };
    paths::resolve(call, &mut hidden, facts)?;
    inquiries::settle(call, &mut hidden, facts)?;
    paths::follow_rules(&mut hidden, facts)?;
    Ok(Some(hidden))
}

/// Adds them to `case`, with what the session holds against them.
pub(crate) fn add(
    call: &Call<'_>,
    case: &mut Case<'_>,
    mut hidden: Case<'_>,
    session: &SessionView<'_>,
    facts: &mut dyn Facts,
) -> Result<()> {
    session.files.annotate(&mut hidden.action.effects);
    flow::check(call, &mut hidden, session, facts)?;
    if case.action.effects.is_empty() {
        // The rules on its tool need an effect to hold for.
        case.action.effects.push(Effect::new(EffectKind::Unknown));
    }
    let first = case.action.effects.len();
    let moved = |it: Finding| Finding { effect: Some(first + it.effect.unwrap_or_default()), ..it };
    case.findings.extend(hidden.findings.into_iter().map(moved));
    hidden.action.effects.iter_mut().for_each(|effect| effect.tags.push(Tag::Uncorrected));
    case.action.effects.append(&mut hidden.action.effects);
    if case.links.is_empty() {
        case.links = hidden.links;
    }
    Ok(())
}
