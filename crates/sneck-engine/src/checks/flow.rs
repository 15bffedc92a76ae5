//! Holds an action against the data that its session has seen.

use anyhow::Result;
use sneck_core::{CallKind, EffectKind, Egress, Finding, Tag, Verdict};
use sneck_policy::UNTRUSTED_DESTINATION;

use crate::case::{Call, Case};
use crate::facts::Facts;
use crate::session::SessionView;

pub fn check(
    call: &Call<'_>,
    case: &mut Case<'_>,
    session: &SessionView<'_>,
    _: &mut dyn Facts,
) -> Result<()> {
    // A model must see what its agent has read.
    if call.submission.model.is_some() {
        return Ok(());
    }
    let mut inspection = session.memory.inspect(&sneck_flow::TaggedAction {
        action: &case.action,
        definition: call
            .definition
            .map(|it| sneck_flow::Declared { topic: &it.topic, is_open_world: it.is_open_world() }),
        tags: &case.correction.tags,
        scope: case.correction.scope.as_deref(),
        surroundings: case.surroundings,
    });
    if matches!(call.submission.kind, CallKind::Connection(Egress::Named) | CallKind::Request(_)) {
        // The person wrote this very host down, and what is sent there goes unseen.
        inspection.findings.retain(|finding| finding.verdict < Verdict::Ask);
    }
    let is_own = |at: usize| case.action.effects.get(at).is_some_and(|it| it.has(Tag::OwnHost));
    inspection
        .findings
        .retain(|it| it.name != UNTRUSTED_DESTINATION || !it.effect.is_some_and(is_own));
    let mut effects = case.action.effects.iter();
    let effect = effects.position(|it| it.kind == EffectKind::Send && it.target.is_some());
    case.findings.extend(session.supposed.iter().map(|it| Finding { effect, ..it.clone() }));
    case.findings.append(&mut inspection.findings);
    case.inspection = Some(inspection);
    Ok(())
}
