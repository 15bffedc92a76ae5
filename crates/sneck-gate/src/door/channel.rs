//! The socket to one door.

use sneck_os::socket::Stream;
use std::collections::VecDeque;
use std::io::{self, BufReader};

use anyhow::{Result, ensure};
use sneck_core::{PathQuery, ResolvedPath};
use sneck_proto::{DoorMessage, PermitTerms, read_frame, write_frame};

pub(super) type GateMessage = sneck_proto::GateMessage<PermitTerms>;
pub(super) type Ruling = sneck_proto::Ruling<PermitTerms>;

pub(super) struct Channel {
    stream: BufReader<Stream>,
    /// Messages that arrived while facts were awaited.
    early: VecDeque<(DoorMessage, String)>,
}

impl Channel {
    pub fn new(stream: BufReader<Stream>) -> Self {
        Self { stream, early: VecDeque::new() }
    }

    pub fn receive(&mut self) -> io::Result<(DoorMessage, String)> {
        self.early.pop_front().map_or_else(|| read_frame(&mut self.stream), Ok)
    }

    pub fn send(&mut self, message: &GateMessage) -> io::Result<()> {
        write_frame(self.stream.get_mut(), message, "")
    }

    pub fn ask_for_facts(&mut self, queries: &[PathQuery]) -> Result<Vec<Vec<ResolvedPath>>> {
        if queries.is_empty() {
            return Ok(Vec::new());
        }
        self.send(&GateMessage::NeedFacts(queries.to_vec()))?;
        loop {
            match read_frame(&mut self.stream)? {
                (DoorMessage::Facts(facts), _) => {
                    ensure!(facts.len() == queries.len(), "a door left some paths unanswered");
                    return Ok(facts);
                }
                other => self.early.push_back(other),
            }
        }
    }
}
