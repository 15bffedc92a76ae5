//! Requests on the gate's control socket.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use sneck_core::text::visible;
use sneck_door::{Home, Socket};
use sneck_os::socket::Stream;
use sneck_proto::{ControlReply, ControlRequest, Operation, Status};

pub const OTHER_VERSION: &str = "the gate is of another version; run `sneck stop` and try again";
const PATIENCE: Duration = Duration::from_secs(20);

/// The gate said no, and so changed nothing.
#[derive(Debug)]
pub struct Refused(String);

impl std::fmt::Display for Refused {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&visible(&self.0))
    }
}

impl std::error::Error for Refused {}

/// Starts the gate if it has to.
pub fn connect(home: &Home) -> Result<Stream> {
    let stream = Socket::Control.connect_or_start(home, &std::env::current_exe()?);
    stream.context("the gate cannot be started")
}

pub fn exchange(mut stream: &Stream, request: &ControlRequest) -> Result<ControlReply> {
    // Reconciling payments takes as long as the chain does, and an upload as the network.
    let is_long =
        matches!(request, ControlRequest::Spend(_) | ControlRequest::Operate(Operation::Team(_)));
    stream.set_read_timeout((!is_long).then_some(PATIENCE))?;
    let reply = sneck_proto::write_frame(&mut stream, request, "")
        .and_then(|()| sneck_proto::read_frame(&mut stream));
    match reply.map_err(|error| anyhow!("the gate does not answer: {error}"))?.0 {
        ControlReply::Refused(why) => bail!(Refused(why)),
        reply => Ok(reply),
    }
}

/// `None` if the gate is not running.
pub fn status(home: &Home) -> Result<Option<Status>> {
    let Ok(stream) = Socket::Control.connect(home) else { return Ok(None) };
    match exchange(&stream, &ControlRequest::Status)? {
        ControlReply::Status(status) => Ok(Some(status)),
        _ => bail!(OTHER_VERSION),
    }
}
