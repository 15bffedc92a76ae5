//! A draft of the team's policy against what the machines have done.
//!
//! The server has no member's files, grants or other layers, so it judges by the team's layer, the
//! defaults and what the payload holds.

use std::collections::HashMap;

use anyhow::Result;
use sneck_core::undo::UNDO_DOOR;
use sneck_core::{Decision, PathQuery, ResolvedPath, Surroundings, Usd};
use sneck_engine::{Facts, Funds, InForce, evaluate_again};
use sneck_log::Entry;
use sneck_policy::{Grant, Policy};
use sneck_spend::Refusal;
use sneck_web::Preview;

use crate::Team;
use crate::search::{self, Filter, Page};

const PAGE: u32 = 500;

/// Goes through the latest `count` actions.
pub async fn preview(
    team: &Team,
    in_force: &Policy,
    draft: &Policy,
    count: u32,
) -> Result<Preview> {
    let (mut preview, mut after) = (Preview::default(), None);
    // A record keeps its surroundings only if they mattered; the others take their session's.
    let mut places = HashMap::<(String, String), Surroundings>::new();
    for done in (0..count).step_by(PAGE as usize) {
        let limit = PAGE.min(count - done);
        let page = Page { newest_first: true, after, limit, with_results: false };
        let actions = search::actions(team, &Filter::default(), page).await?;
        let Some(last) = actions.last() else { break };
        after = Some(last.position);
        tokio::task::block_in_place(|| {
            let entries = actions.iter().map(|found| (found, found.entry()));
            for (found, entry) in entries.filter(|(_, entry)| entry.door != UNDO_DOOR) {
                let place = places.entry((found.machine.clone(), entry.session.clone()));
                let place = place.or_default();
                if let Some(own) = entry.detail.as_ref().and_then(|it| it.surroundings.as_ref()) {
                    place.clone_from(own);
                }
                let [now, then] = [in_force, draft].map(|it| decide(it, &entry, place).ok());
                preview.add(now.zip(then), || found.listed(&entry));
            }
        });
    }
    Ok(preview)
}

fn decide(policy: &Policy, entry: &Entry, place: &Surroundings) -> Result<Decision> {
    let in_force = InForce {
        policy,
        programs: &Default::default(),
        project: &[],
        fault: None,
        frozen: None,
        links: None,
        home_option: "",
    };
    sneck_replay::decide_again(policy, entry, entry.arguments.as_deref(), place, |recorded| {
        Ok(evaluate_again(recorded, &in_force, &mut NoFacts)?.0)
    })
}

struct NoFacts;

impl Facts for NoFacts {
    fn paths(&mut self, queries: &[PathQuery]) -> Result<Vec<Vec<ResolvedPath>>> {
        Ok(vec![Vec::new(); queries.len()])
    }

    fn funds(&mut self) -> Result<Option<Funds>, Refusal> {
        Ok(None)
    }

    fn model_spending(&mut self) -> Result<Usd> {
        Ok(Usd(0))
    }

    fn grants(&mut self) -> Result<Vec<Grant>> {
        Ok(Vec::new())
    }
}
