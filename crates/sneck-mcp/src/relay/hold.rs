//! Calls that wait for a person.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sneck_core::text::visible;
use sneck_proto::{ApprovalState, Held};

use super::{ActionRequest, Relay, Stage};
use crate::message::Message;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

/// Many clients give up on a call that shows no progress.
struct WaitProgress {
    /// As the requester wrote it.
    token: String,
    count: u32,
    last: Instant,
}

impl WaitProgress {
    fn of(call: &ActionRequest) -> Option<Self> {
        let token = Message::parse(&call.line).ok()?.meta("progressToken")?.raw.to_owned();
        Some(Self { token, count: 0, last: Instant::now() })
    }

    fn due(&mut self, held: &Held) -> Option<String> {
        if self.last.elapsed() < PROGRESS_INTERVAL {
            return None;
        }
        (self.count, self.last) = (self.count + 1, Instant::now());
        // Progress must grow, and the server's own may follow.
        let (Self { token, count, .. }, approval) = (&*self, &held.approval);
        Some(format!(
            r#"{{"jsonrpc":"2.0","method":"notifications/progress","params":{{"progressToken":{token},"progress":{count}e-9,"message":"sneck: waiting for approval {approval}"}}}}"#
        ))
    }
}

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
            let mut progress = WaitProgress::of(&call);
            let wait = Duration::from_millis(held.wait_ms);
            let state = relay.link.await_answer_while(&held.approval, wait, |_| {
                if let Some(notification) = progress.as_mut().and_then(|it| it.due(&held)) {
                    relay.sink(call.request.side).send(&notification);
                }
                true
            });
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
