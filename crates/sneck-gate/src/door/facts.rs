//! Where the gate gets what the engine asks for. What it reads stays locked until the action is
//! recorded, so that a session's actions, all payments and all model calls are judged one by one.

use anyhow::Result;
use parking_lot::MutexGuard;
use sneck_core::{PathQuery, ResolvedPath, Usd};
use sneck_engine::{Facts, Funds, Opinion, Recall, SessionView};
use sneck_policy::Grant;
use sneck_proto::Submission;
use sneck_spend::Refusal;

use super::channel::Channel;
use super::saving::Saved;
use crate::session::{Session, SessionState};
use crate::spend::Uncollected;
use crate::{Gate, budget, grants, spend};

pub(super) struct GateFacts<'a, 'door> {
    pub gate: &'a Gate,
    pub channel: &'door mut Channel,
    pub locks: Locks<'a>,
    pub tried: &'door Tried,
    pub session: &'door str,
}

/// What came of the slow work that an earlier evaluation of the call asked for.
#[derive(Default)]
pub(super) struct Tried {
    pub saved: Option<Saved>,
    pub opinion: Option<Opinion>,
}

#[derive(Default)]
pub(super) struct Locks<'a> {
    pub payments: Option<MutexGuard<'a, Uncollected>>,
    budget: Option<MutexGuard<'a, ()>>,
}

impl Facts for GateFacts<'_, '_> {
    fn paths(&mut self, queries: &[PathQuery]) -> Result<Vec<Vec<ResolvedPath>>> {
        self.channel.ask_for_facts(queries)
    }

    fn funds(&mut self) -> Result<Option<Funds>, Refusal> {
        self.locks.payments.get_or_insert_with(|| self.gate.payments.lock());
        spend::funds_in_force(self.gate)
    }

    fn model_spending(&mut self) -> Result<Usd> {
        self.locks.budget.get_or_insert_with(|| self.gate.budget.lock());
        self.gate.store.read(budget::spent_today)
    }

    fn grants(&mut self) -> Result<Vec<Grant>> {
        let store = &self.gate.store;
        store.read(|sql| grants::stored(sql, &store.vault, Some(self.session)))
    }

    fn why_unsaved(&self) -> Option<&str> {
        self.tried.saved.as_ref()?.lacking.as_deref()
    }

    fn opinion(&self) -> Option<&Opinion> {
        self.tried.opinion.as_ref()
    }
}

pub(super) struct LockedSession<'a, 'call> {
    pub gate: &'a Gate,
    pub session: &'a Session,
    pub door_pid: u32,
    pub submission: &'call Submission,
    pub state: Option<MutexGuard<'a, SessionState>>,
}

impl Recall for LockedSession<'_, '_> {
    fn recall(&mut self) -> Result<SessionView<'_>> {
        let state = self.state.get_or_insert_with(|| self.session.lock_for(self.door_pid));
        state.catch_up_on_code(&self.gate.store, &self.session.id)?;
        Ok(state.view(self.submission))
    }
}
