//! Calls that wait for a person.

use std::sync::Arc;
use std::time::Duration;

use sneck_core::text::visible;
use sneck_proto::{ApprovalState, Held};

use super::{ActionRequest, Relay, Stage};

impl Relay {
    pub(super) fn hold(self: &Arc<Self>, call: ActionRequest, held: Held) {
        if !self.mark_held(&call, &held) {
            return;
        }
        for line in held.question.lines() {
            tracing::warn!("{}", visible(line));
        }
        self.link.announce(&held);
        if let Some((call, held)) = self.elicit(call, held) {
            self.wait_for_answer(call, held);
        }
    }

    pub(super) fn mark_held(&self, call: &ActionRequest, held: &Held) -> bool {
        let stage = || Stage::Held { approval: held.approval.clone(), seq: held.seq };
        self.advance(&call.request, Some(stage()))
            || self.abandon(stage(), sneck_core::Outcome::Cancelled)
    }

    pub(super) fn wait_for_answer(self: &Arc<Self>, call: ActionRequest, held: Held) {
        self.in_background(move |relay| {
            let state =
                relay.link.await_answer(&held.approval, Duration::from_millis(held.wait_ms));
            if !matches!(state, Ok(ApprovalState::Pending)) {
                relay.take_back_question(&held.approval);
            }
            if relay.advance(&call.request, Some(Stage::Judging)) {
                let ruling = state.and_then(|state| {
                    relay.with_tools(&call, |arguments| {
                        relay.link.conclude(&call.submission, arguments, &held, &state)
                    })
                });
                relay.carry_out(call.request, call.submission, &call.line, ruling);
            }
        });
    }
}
