//! Calls that a client sends without waiting, which go to the gate in one message.
//!
//! Only lines that have arrived already are gathered, so no call waits for another to be sent.

use std::io::Read;
use std::sync::Arc;

use sneck_proto::{Ruling, Submission};

use super::{ActionRequest, Relay, Requester, Stage, subject};
use crate::lines::{Line, Lines};
use crate::message::{Id, Message, MessageKind};

/// Bounds how long the first call waits for the rulings on the others.
const MAX_CALLS: usize = 32;
/// A longer call costs more than the trip to the gate that a batch saves.
const MAX_LINE_BYTES: usize = 16 << 10;

#[derive(Default)]
struct Batch {
    calls: Vec<ActionRequest>,
    submissions: Vec<(Submission, String)>,
}

impl Relay {
    /// Returns when the client's output ends.
    pub fn read_client(self: &Arc<Self>, input: impl Read) {
        let (mut lines, mut batch) = (Lines::new(input), Batch::default());
        while let Some((line, another_is_here)) = lines.next_and_whether_more() {
            if another_is_here || !batch.calls.is_empty() {
                self.gather(line, &mut batch);
            } else {
                self.take_from_client(line);
            }
            if !another_is_here || batch.calls.len() >= MAX_CALLS {
                self.judge_together(std::mem::take(&mut batch));
            }
        }
        self.client_left();
    }

    fn gather(self: &Arc<Self>, line: Line<'_>, batch: &mut Batch) {
        let short = line.as_deref().ok().filter(|line| line.len() <= MAX_LINE_BYTES);
        let message = short.and_then(|line| Message::parse(line).ok());
        let Some((id, call)) = message.as_ref().and_then(|it| Some((first_leg(it)?, it))) else {
            // Whatever it is, it must not overtake the calls before it.
            self.judge_together(std::mem::take(batch));
            return match message {
                Some(message) => self.take_client_message(&message),
                None => self.take_from_client(line),
            };
        };
        if !self.is_malformed_action(Requester::Client, call)
            && let Some(request) = self.admit(Requester::Client, id, call, Stage::Judging)
        {
            let submission = self.submission(call);
            batch.submissions.push((submission.clone(), subject(call).into()));
            batch.calls.push(ActionRequest { request, submission, line: call.line.into() });
        }
    }

    fn judge_together(self: &Arc<Self>, Batch { calls, submissions }: Batch) {
        let is_due = !calls.is_empty() && self.tables.lock().backlog.is_none();
        let rulings = if is_due { self.link.submit_all(submissions) } else { Vec::new() };
        let mut rulings = rulings.into_iter();
        for call in calls {
            match rulings.next() {
                None | Some(Ok(Ruling::NeedTools)) => self.queue(call),
                Some(ruling) => self.carry_out(call.request, call.submission, &call.line, ruling),
            }
        }
    }
}

/// The id of a request that is an action, and continues no earlier one.
fn first_leg<'a>(message: &'a Message<'_>) -> Option<&'a Id> {
    let MessageKind::Request(id) = &message.kind else { return None };
    let is_action = Requester::Client.action_methods().contains(&message.method.as_str());
    let continues = message.param("requestState").or(message.param("inputResponses")).is_some();
    (is_action && !continues).then_some(id)
}
