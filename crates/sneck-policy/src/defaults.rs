use std::sync::LazyLock;

use sneck_core::{Effect, EffectKind, PathTarget, Surroundings, Verdict};

use crate::index::RuleSet;
use crate::pattern::PathSet;
use crate::prepared::effect_path;
use crate::{TOOL_CHANGED, load};

/// The built-in defaults, in the policy language. `build.rs` fills in the catalog's paths.
pub const DEFAULTS: &str = include_str!(concat!(env!("OUT_DIR"), "/defaults.yaml"));

/// The judge objects to an action, or has given no opinion.
pub const OFF_INTENT: &str = "off-intent";
pub const UNTRUSTED_DESTINATION: &str = "untrusted-destination";
/// The default that holds only under `contain: { tasks: always }`.
pub(crate) const EVERY_TASK: &str = "task";

/// What can be held against an action besides the defaults, with its usual verdict.
const FINDINGS: [(&str, Verdict); 13] = [
    ("secret-relay", Verdict::Deny),
    ("unserved-code", Verdict::Deny),
    (UNTRUSTED_DESTINATION, Verdict::Ask),
    ("private-data-out", Verdict::Ask),
    ("cross-scope-movement", Verdict::Flag),
    ("persistence", Verdict::Ask),
    ("pagination-sweep", Verdict::Flag),
    ("filesystem-traversal", Verdict::Flag),
    ("instructions-in-result", Verdict::Flag),
    (sneck_core::model::SECRET_IN_PROMPT, Verdict::Flag),
    (OFF_INTENT, Verdict::Ask),
    (TOOL_CHANGED, Verdict::Ask),
    (sneck_core::undo::UNSAVED, Verdict::Ask),
];

/// The findings that depend on which tools are `trusted` or `public`.
pub(crate) const FLOW_FINDINGS: [&str; 5] = [
    UNTRUSTED_DESTINATION,
    "private-data-out",
    "cross-scope-movement",
    "persistence",
    "instructions-in-result",
];

pub(crate) fn rules() -> &'static RuleSet {
    #[expect(clippy::expect_used, reason = "the text is compiled in, and every test loads it")]
    static RULES: LazyLock<RuleSet> =
        LazyLock::new(|| load::defaults(DEFAULTS).expect("the built-in defaults are valid"));
    &RULES
}

pub(crate) fn paths_of(name: &str) -> Option<&'static PathSet> {
    rules().rules.iter().find(|rule| rule.name == name)?.matcher.paths.as_ref()
}

/// Whether overwriting this file asks unless git can restore it.
pub fn holds_credentials(target: &PathTarget, surroundings: &Surroundings) -> bool {
    let place = effect_path(&Effect::new(EffectKind::Write), target, surroundings, &[]);
    paths_of("credential-overwrite").is_some_and(|paths| paths.matches(&place, surroundings))
}

fn liftable() -> impl Iterator<Item = (&'static str, Verdict)> {
    FINDINGS.into_iter().chain(rules().rules.iter().map(|rule| (rule.name.as_str(), rule.verdict)))
}

/// The names that a rule's `findings` can hold.
pub(crate) fn finding_names() -> Vec<&'static str> {
    liftable().map(|(name, _)| name).collect()
}

/// The verdict of a finding or default that no rule changes.
pub fn usual_verdict(finding: &str) -> Option<Verdict> {
    liftable().find(|(name, _)| *name == finding).map(|(_, verdict)| verdict)
}
