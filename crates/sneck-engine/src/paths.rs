//! Where the paths of an action, and those of the rules, really lead.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use sneck_core::{AbsPath, Effect, EffectKind, Inquiry, PathQuery};
use sneck_describe::facts::{attach, destination, queries};
use sneck_policy::{GitQuestions, Situation, holds_credentials, wants_text};

use crate::case::{Call, Case, Links};
use crate::facts::Facts;

pub(crate) fn resolve(call: &Call<'_>, case: &mut Case<'_>, facts: &mut dyn Facts) -> Result<()> {
    let (effects, surroundings) = (std::mem::take(&mut case.action.effects), case.surroundings);
    let mut queries = queries(
        &effects,
        |path| wants_text(path, surroundings),
        |file| holds_credentials(file, surroundings),
    );
    let limits = case.in_force.policy.settings().undo.limits();
    if effects.iter().any(|effect| matches!(effect.kind, EffectKind::Write | EffectKind::Delete)) {
        queries.iter_mut().for_each(|query| query.max_file = limits.map(|limits| limits.max_file));
    }
    let is_outside = |path: &&AbsPath| {
        !path.normal().is_within_any(surroundings.workspace.iter().chain(&surroundings.temp))
    };
    let worked_in =
        effects.iter().filter(|it| it.kind != EffectKind::Read).filter_map(Effect::path);
    let outside: HashSet<_> = worked_in.map(|target| &target.path).filter(is_outside).collect();
    for query in queries.iter_mut().filter(|query| outside.contains(&query.path)) {
        query.inquiry = surroundings.workspace.first().map(|project| {
            let (project, agent) = (project.clone(), call.agent.to_owned());
            Inquiry::Given { project, agent, agent_process: call.agent_process }.into()
        });
    }
    case.action.effects = attach(effects, &queries, facts.paths(&queries)?);
    Ok(())
}

/// A rule may name a folder through a symlink, and must hold for its real path too; and it stops
/// a read by git only if git holds one of its files. Gives the policy's links, if they are new.
pub(crate) fn follow_rules(case: &mut Case<'_>, facts: &mut dyn Facts) -> Result<Option<Links>> {
    if case.action.effects.iter().all(|effect| effect.path().is_none()) {
        return Ok(None);
    }
    let (in_force, surroundings) = (case.in_force, case.surroundings);
    let of_policy = match &in_force.links {
        Some(known) => Arc::clone(known),
        None => links(in_force.policy.path_roots(surroundings), facts)?.into(),
    };
    let roots = in_force.project.iter().flat_map(|rules| rules.path_roots(surroundings));
    case.links = match links(roots.collect(), facts)? {
        of_project if of_project.is_empty() => Arc::clone(&of_policy),
        of_project => of_policy.iter().cloned().chain(of_project).collect(),
    };

    let (project, links) = (in_force.project, &case.links);
    let situation = Situation { project, links, ..Situation::new(surroundings) };
    let questions = GitQuestions::new(in_force.policy, &situation, &case.action);
    let answers = facts.paths(&questions.queries)?;
    questions.settle(&answers, &mut case.action);
    Ok(in_force.links.is_none().then_some(of_policy))
}

fn links(roots: Vec<AbsPath>, facts: &mut dyn Facts) -> Result<Vec<(AbsPath, String)>> {
    let queries: Vec<_> =
        roots.into_iter().map(|path| PathQuery { path, ..PathQuery::default() }).collect();
    let places = std::iter::zip(&queries, facts.paths(&queries)?).flat_map(|(root, places)| {
        places.into_iter().map(|place| (root.path.clone(), destination(place)))
    });
    Ok(places.filter(|(written, real)| written.normal() != real.as_str()).collect())
}
