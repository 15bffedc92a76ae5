//! The socket to one door.

use sneck_os::socket::Stream;
use std::collections::VecDeque;
use std::io::{self, BufReader};
use std::time::Instant;

use anyhow::{Result, ensure};
use sneck_core::{PathQuery, ResolvedPath};
use sneck_proto::{DoorMessage, PermitTerms, SavingReply, SavingRequest, read_frame, write_frame};

pub(super) type GateMessage = sneck_proto::GateMessage<PermitTerms>;
pub(super) type Ruling = sneck_proto::Ruling<PermitTerms>;

pub(super) struct Channel {
    stream: BufReader<Stream>,
    /// Messages that arrived while an answer was awaited.
    early: VecDeque<(DoorMessage, String)>,
    /// When the latest message was taken up.
    pub received: Instant,
}

impl Channel {
    pub fn new(stream: BufReader<Stream>) -> Self {
        Self { stream, early: VecDeque::new(), received: Instant::now() }
    }

    pub fn receive(&mut self) -> io::Result<(DoorMessage, String)> {
        let message = self.early.pop_front().map_or_else(|| read_frame(&mut self.stream), Ok);
        self.received = Instant::now();
        message
    }

    pub fn send(&mut self, message: &GateMessage) -> io::Result<()> {
        write_frame(self.stream.get_mut(), message, "")
    }

    pub fn ask_for_facts(&mut self, queries: &[PathQuery]) -> Result<Vec<Vec<ResolvedPath>>> {
        if queries.is_empty() {
            return Ok(Vec::new());
        }
        let facts =
            self.ask(&GateMessage::NeedFacts(queries.to_vec()), |message| match message {
                DoorMessage::Facts(facts) => Some(std::mem::take(facts)),
                _ => None,
            })?;
        ensure!(facts.len() == queries.len(), "a door left some paths unanswered");
        Ok(facts)
    }

    pub fn ask_to_save(&mut self, request: SavingRequest) -> Result<SavingReply> {
        let asked = request.nonce;
        Ok(self.ask(&GateMessage::NeedSaving(request.into()), |message| match message {
            DoorMessage::Saving { nonce, reply } if *nonce == asked => {
                Some(std::mem::replace(reply, SavingReply::Done))
            }
            _ => None,
        })?)
    }

    fn ask<T>(
        &mut self,
        question: &GateMessage,
        answer: impl Fn(&mut DoorMessage) -> Option<T>,
    ) -> io::Result<T> {
        self.send(question)?;
        loop {
            let mut frame = read_frame(&mut self.stream)?;
            match answer(&mut frame.0) {
                Some(answer) => return Ok(answer),
                None => self.early.push_back(frame),
            }
        }
    }
}
