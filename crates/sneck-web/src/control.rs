//! Requests on the gate's control socket.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sneck_door::{Home, Socket};
use sneck_os::socket::Stream;
use sneck_proto::{
    ConnectedDoor, ControlReply, ControlRequest, Operation, PendingApproval, Pin, SpendRequest,
    SpendStatus, StandingGrant, Status,
};

const PATIENCE: Duration = Duration::from_secs(20);
const OTHER_VERSION: &str = "the gate is of another version; run `sneck stop` and try again";

/// The gate's own answer, as against a failure to reach it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct RefusedByGate(pub String);

#[derive(Clone)]
pub struct Control {
    home: Home,
    /// What to start the gate from, if it may be started.
    binary: Option<PathBuf>,
}

impl Control {
    pub fn new(home: &Home) -> Result<Self> {
        Ok(Self { home: home.clone(), binary: Some(std::env::current_exe()?) })
    }

    /// For looking on: it must not undo `sneck stop`, or keep an idle gate from ending.
    pub(crate) fn without_starting(&self) -> Self {
        Self { binary: None, ..self.clone() }
    }

    pub fn operate(&self, operation: Operation) -> Result<String> {
        self.act(&ControlRequest::Operate(operation))
    }

    pub(crate) fn act(&self, request: &ControlRequest) -> Result<String> {
        let ControlReply::Done(done) = self.ask(request)? else { bail!(OTHER_VERSION) };
        Ok(done)
    }

    /// Also has the gate write and sign all that it holds.
    pub(crate) fn status(&self) -> Result<Status> {
        let ControlReply::Status(it) = self.ask(&ControlRequest::Status)? else {
            bail!(OTHER_VERSION)
        };
        Ok(it)
    }

    pub(crate) fn approvals(&self) -> Result<Vec<PendingApproval>> {
        let ControlReply::Approvals(it) = self.ask(&ControlRequest::Approvals)? else {
            bail!(OTHER_VERSION)
        };
        Ok(it)
    }

    pub(crate) fn grants(&self) -> Result<Vec<StandingGrant>> {
        let ControlReply::Grants(it) = self.ask(&ControlRequest::Grants)? else {
            bail!(OTHER_VERSION)
        };
        Ok(it)
    }

    pub(crate) fn pins(&self) -> Result<Vec<Pin>> {
        let ControlReply::Pins(it) = self.ask(&ControlRequest::Pins)? else { bail!(OTHER_VERSION) };
        Ok(it)
    }

    pub(crate) fn doors(&self) -> Result<Vec<ConnectedDoor>> {
        let ControlReply::Doors(it) = self.ask(&ControlRequest::Doors)? else {
            bail!(OTHER_VERSION)
        };
        Ok(it)
    }

    pub(crate) fn policy_in_force(&self) -> Result<String> {
        let ControlReply::Policy(it) = self.ask(&ControlRequest::Policy)? else {
            bail!(OTHER_VERSION)
        };
        Ok(it)
    }

    pub(crate) fn spend(&self) -> Result<Box<SpendStatus>> {
        let ControlReply::Spend(it) = self.ask(&ControlRequest::Spend(SpendRequest::Status))?
        else {
            bail!(OTHER_VERSION)
        };
        Ok(it)
    }

    fn ask(&self, request: &ControlRequest) -> Result<ControlReply> {
        let mut stream = self.connect().context("the gate cannot be reached")?;
        // Encrypting or pruning takes as long as the log is large.
        let is_long = matches!(request, ControlRequest::Operate(_));
        stream.set_read_timeout((!is_long).then_some(PATIENCE))?;
        let reply = sneck_proto::write_frame(&mut stream, request, "")
            .and_then(|()| sneck_proto::read_frame(&mut stream));
        match reply.map_err(|error| anyhow::anyhow!("the gate does not answer: {error}"))?.0 {
            ControlReply::Refused(why) => bail!(RefusedByGate(why)),
            reply => Ok(reply),
        }
    }

    fn connect(&self) -> std::io::Result<Stream> {
        match &self.binary {
            Some(binary) => Socket::Control.connect_or_start(&self.home, binary),
            None => Socket::Control.connect(&self.home),
        }
    }
}
