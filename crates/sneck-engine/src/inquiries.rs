//! What few actions need to have found out: where a push lands, and whose a server or a host is.

use anyhow::Result;
use sneck_core::text::is_this_machine;
use sneck_core::{AbsPath, CommandForm, Effect, Inquiry, PathQuery, Surroundings, Tag, Target};

use crate::case::{Call, Case};
use crate::facts::Facts;

/// Each may start git or search all processes. What is not found out asks.
const MOST_INQUIRIES: usize = 8;

pub(crate) fn settle(call: &Call<'_>, case: &mut Case<'_>, facts: &mut dyn Facts) -> Result<()> {
    let around = case.surroundings;
    let mut queries = Vec::new();
    for query in case.action.effects.iter().filter_map(|effect| query(effect, call, around)) {
        if queries.len() < MOST_INQUIRIES && !queries.contains(&query) {
            queries.push(query);
        }
    }
    if queries.is_empty() {
        return Ok(());
    }
    let answers = facts.paths(&queries)?;
    for effect in &mut case.action.effects {
        let asked =
            query(effect, call, around).and_then(|own| queries.iter().position(|it| *it == own));
        let Some([place]) = asked.and_then(|at| answers.get(at)).map(Vec::as_slice) else {
            continue;
        };
        let (Some(found), kind) = (&place.facts, effect.command_kind.as_deref_mut()) else {
            continue;
        };
        let has_port = kind.as_ref().is_some_and(|kind| kind.port.is_some());
        if let Some((kind, push)) = kind.zip(found.push.as_deref()) {
            kind.form = Some(CommandForm::Push(push.clone()));
        } else if found.is_own {
            effect.tags.push(if has_port { Tag::OwnServer } else { Tag::OwnHost });
        }
    }
    Ok(())
}

fn query(effect: &Effect, call: &Call<'_>, around: &Surroundings) -> Option<PathQuery> {
    (effect.remote.is_none() && !effect.command.is_empty()).then_some(())?;
    let port = effect.command_kind.as_ref().and_then(|kind| kind.port);
    let (path, inquiry): (AbsPath, _) = match (effect.push(), port, &effect.target) {
        (Some(push), ..) => (push.directory.clone(), Inquiry::Push(push.clone())),
        (_, Some(port), _) => {
            (around.project()?.clone(), Inquiry::Server { port, agent_process: call.agent_process })
        }
        (.., Some(Target::Host(host)))
            if !is_this_machine(host) && !around.user_home.is_empty() =>
        {
            (around.user_home.join(".ssh/config"), Inquiry::Host(host.clone()))
        }
        _ => return None,
    };
    Some(PathQuery { path, inquiry: Some(inquiry.into()), ..PathQuery::default() })
}
