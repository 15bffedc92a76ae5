//! Actions as lists show them.

use schemars::JsonSchema;
use serde::Serialize;
use sneck_core::text::shortened;
use sneck_core::undo::UNDO_DOOR;
use sneck_core::{Answer, Decision, EffectKind, Finding, Json, Outcome, Target, Verdict};
use sneck_log::{Detail, Entry};

const SUMMARY_BYTES: usize = 300;
/// Larger arguments are not parsed just for a line in a list.
const SUMMARISED_BYTES: usize = 64 << 10;
const MOST_REPLAYED: usize = 5000;
const MOST_CHANGES_LISTED: usize = 100;

#[derive(Serialize, JsonSchema)]
pub struct ListedAction {
    /// Set only in a team's dashboard.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub machine: Option<String>,
    seq: u64,
    time: String,
    session: String,
    agent: String,
    door: String,
    /// `SERVER.TOOL`
    tool: String,
    /// Null if the payload is pruned or locked.
    pub summary: Option<String>,
    effects: Vec<EffectKind>,
    verdict: Verdict,
    rule: String,
    risk: u8,
    findings: Vec<Finding>,
    /// How many paths it changed.
    changed: usize,
    /// The record of its prompt, or of the first action in its burst.
    intent: u64,
    outcome: Outcome,
    duration_ms: Option<f64>,
    /// What a person said, if it was asked about.
    answer: Option<Answer>,
    /// The verdict was only recorded.
    observed: bool,
    /// It was found unsigned after a crash.
    recovered: bool,
}

impl ListedAction {
    pub fn new(entry: &Entry, arguments: Option<&str>) -> Self {
        let detail = entry.detail.as_ref();
        let mut effects: Vec<_> =
            detail.iter().flat_map(|it| &it.effects).map(|it| it.kind).collect();
        effects.sort();
        effects.dedup();
        let model = entry.model.as_ref().map(ToString::to_string);
        let changes = detail.and_then(|detail| detail.changes.as_ref());
        let findings = detail.iter().flat_map(|detail| &detail.findings);
        let findings = findings.chain(changes.and_then(|it| it.finding.as_ref()));
        let undo = detail.filter(|_| entry.door == UNDO_DOOR).map(|it| it.reason.clone());
        let summary = model.or(undo).or_else(|| Some(summary(detail?, arguments)));
        Self {
            machine: None,
            seq: entry.seq,
            time: entry.time.clone(),
            session: entry.session.clone(),
            agent: entry.agent.clone(),
            door: entry.door.clone(),
            tool: entry.tool.clone(),
            summary: summary.map(|summary| shortened(&summary, SUMMARY_BYTES).into_owned()),
            effects,
            verdict: entry.verdict,
            rule: entry.rule.clone(),
            risk: entry.risk,
            findings: findings.cloned().collect(),
            changed: changes.map_or(0, |changes| changes.count),
            intent: entry.intent,
            outcome: entry.outcome,
            duration_ms: entry.duration_us.map(|micros| micros as f64 / 1000.0),
            answer: entry.answer.clone(),
            observed: detail.is_some_and(|detail| detail.observed),
            recovered: entry.recovered,
        }
    }

    pub fn of(entry: &Entry) -> Self {
        Self::new(entry, entry.arguments.as_deref())
    }
}

/// The command, or else what the action touches, or else its arguments.
fn summary(detail: &Detail, arguments: Option<&str>) -> String {
    let arguments = arguments.unwrap_or_default();
    let parsed = Some(arguments)
        .filter(|text| text.len() < SUMMARISED_BYTES)
        .and_then(|text| Json::parse(text).ok());
    let text = |key| parsed.as_ref().and_then(|parsed| parsed.text(key));
    if let Some(command) = ["command", "sql", "query", "url"].into_iter().find_map(text) {
        return command.into();
    }
    let cwd = detail.surroundings.as_ref().map(|around| around.cwd.as_str());
    let targets =
        detail.effects.iter().filter_map(|effect| effect.target.as_ref()).map(Target::text);
    let mut targets: Vec<_> = targets
        .map(|target| {
            cwd.and_then(|cwd| target.strip_prefix(cwd)?.strip_prefix('/')).unwrap_or(target)
        })
        .collect();
    targets.dedup();
    if !targets.is_empty() {
        return targets.join(", ");
    }
    let Some(Json::Object(members)) = &parsed else {
        return shortened(arguments, SUMMARY_BYTES).into_owned();
    };
    let member = |(key, value): &(String, Json)| match value.as_str() {
        Some(text) => format!("{key}: {text}"),
        None => format!("{key}: {value}"),
    };
    members.iter().map(member).collect::<Vec<_>>().join(", ")
}

/// How a draft would decide the latest actions, where the policy in force would otherwise.
#[derive(Default, Serialize, JsonSchema)]
pub struct Preview {
    replayed: usize,
    changed: usize,
    undecidable: usize,
    /// Those that are held or refused now, and that the draft would only observe.
    no_longer_enforced: usize,
    /// Those that are only observed now, and that the draft would hold or refuse.
    newly_enforced: usize,
    /// The latest 100.
    changes: Vec<ChangedVerdict>,
}

#[derive(Serialize, JsonSchema)]
struct ChangedVerdict {
    action: ListedAction,
    /// Under the policy in force, which may not be the one that the action ran under.
    now: Ruling,
    #[serde(flatten)]
    then: Ruling,
}

#[derive(Serialize, JsonSchema)]
struct Ruling {
    verdict: Verdict,
    rule: String,
}

impl From<Decision> for Ruling {
    fn from(Decision { verdict, rule, .. }: Decision) -> Self {
        Self { verdict, rule }
    }
}

impl Preview {
    /// `decisions` are those of the policy in force and of the draft, if both can be had.
    pub fn add(
        &mut self,
        decisions: Option<(Decision, Decision)>,
        action: impl FnOnce() -> ListedAction,
    ) {
        self.replayed += 1;
        self.undecidable += usize::from(decisions.is_none());
        let Some((now, then)) = decisions else { return };
        let is_stopped = |it: &Decision| (it.verdict >= Verdict::Ask).then_some(it.enforced);
        let stopped = (is_stopped(&now), is_stopped(&then));
        self.no_longer_enforced += usize::from(stopped == (Some(true), Some(false)));
        self.newly_enforced += usize::from(stopped == (Some(false), Some(true)));
        if now.verdict != then.verdict {
            self.changed += 1;
            if self.changes.len() < MOST_CHANGES_LISTED {
                let action = action();
                self.changes.push(ChangedVerdict { action, now: now.into(), then: then.into() });
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.replayed >= MOST_REPLAYED
    }
}
