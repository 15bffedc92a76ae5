//! A call, and all that is found out about it on its way to a verdict.

use std::sync::Arc;

use sneck_core::{AbsPath, Action, BudgetUse, Constraint, Finding, Surroundings, Usd};
use sneck_flow::Inspection;
use sneck_policy::{Correction, FrozenBy, Grant, Policy, ProjectRules, Situation, Standing};
use sneck_proto::{DoorKind, Submission};
use sneck_shell::Programs;
use sneck_spend::Payment;
use sneck_spend::challenge::Offer;

/// Paths as rules write them, each with the real path.
pub type Links = Arc<[(AbsPath, String)]>;

/// What a door submits, with what the gate knows of its door and tool.
pub struct Call<'a> {
    pub agent: &'a str,
    /// Its process id, if that is known.
    pub agent_process: Option<u32>,
    pub door: DoorKind,
    pub submission: &'a Submission,
    pub surroundings: &'a Surroundings,
    /// The tool's entry in its server's list.
    pub definition: Option<&'a sneck_describe::ToolDefinition>,
    pub standing: &'a Standing,
}

/// What calls are judged by.
pub struct InForce<'a> {
    pub policy: &'a Policy,
    pub programs: &'a Programs,
    pub project: &'a [ProjectRules],
    /// Why the policy or the project's rules cannot be read.
    pub fault: Option<&'a str>,
    pub frozen: Option<FrozenBy>,
    /// Where the policy's paths lead, if that was looked up lately.
    pub links: Option<Links>,
    /// What a command in a reason needs in order to reach this home.
    pub home_option: &'a str,
}

/// What an action uses up. It is written with the action's record.
pub enum Charge {
    /// `offer` is set if the gate itself is to pay the one debit.
    Payments { debits: Vec<Debit>, offer: Option<Box<Offer>> },
    /// The most that a model call can cost.
    Model(Usd),
}

pub struct Debit {
    pub payment: Payment,
    /// In Unix seconds: the payment cannot begin after this.
    pub expires: u64,
    /// The ledger's entry by which an earlier action has paid for it.
    pub earlier: Option<u64>,
}

pub(crate) struct Case<'a> {
    pub in_force: &'a InForce<'a>,
    pub surroundings: &'a Surroundings,
    pub standing: &'a Standing,
    pub action: Action,
    pub correction: Correction,
    /// Why the arguments cannot be read.
    pub unreadable: Option<String>,
    pub links: Links,
    pub findings: Vec<Finding>,
    pub mandate: Option<Constraint>,
    pub budget: Option<BudgetUse>,
    pub charge: Option<Charge>,
    pub inspection: Option<Inspection>,
    /// Looked up only for a call that would ask.
    pub grants: Vec<Grant>,
}

impl<'a> Case<'a> {
    pub fn new(
        action: Action,
        surroundings: &'a Surroundings,
        standing: &'a Standing,
        in_force: &'a InForce<'a>,
    ) -> Self {
        Self {
            in_force,
            surroundings,
            standing,
            action,
            correction: Correction::default(),
            unreadable: None,
            links: Links::default(),
            findings: Vec::new(),
            mandate: None,
            budget: None,
            charge: None,
            inspection: None,
            grants: Vec::new(),
        }
    }

    /// In a session that no rule has halted.
    pub fn situation(&self) -> Situation<'_> {
        Situation {
            frozen: self.in_force.frozen,
            unreadable: self.in_force.fault.or(self.unreadable.as_deref()),
            standing: self.standing,
            findings: &self.findings,
            project: self.in_force.project,
            links: &self.links,
            grants: &self.grants,
            home_option: self.in_force.home_option,
            ..Situation::new(self.surroundings)
        }
    }
}
