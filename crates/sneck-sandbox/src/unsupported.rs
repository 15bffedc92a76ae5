//! A system that has no sandbox: what would be contained asks, and what must be confined is refused.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use sneck_core::Allowances;
use sneck_door::{Home, Identity, Link, LinkError};
use sneck_proto::{DoorKind, DoorMessage, GateMessage};

use crate::Sandbox;

const WHY: &str = "Windows has no sandbox that sneck can use. For one, run the agent and sneck in \
                   WSL (`wsl --install`)";

impl Sandbox {
    /// What the policy allows this server, if it confines it.
    pub fn entry_in_policy(&self, home: &Home) -> Result<Option<Allowances>, LinkError> {
        let (agent, cwd) = (self.agent.clone(), Some(self.directory.clone()));
        let identity =
            Identity { agent, door: DoorKind::Command, conversation: None, server: None, cwd };
        match Link::open(home, identity)?.ask(&DoorMessage::Sandbox(self.name.clone()), "")? {
            GateMessage::Sandbox(allowances) => Ok(allowances),
            _ => Err(LinkError::Unexpected),
        }
    }

    pub fn tell_withheld(&self, _from_policy: &Allowances) {}

    pub fn launcher(&self, _home: &Home) -> Result<Vec<OsString>> {
        bail!("{} is to be confined, so it does not start: {WHY}", self.name)
    }

    pub fn supervise(&self, home: &Home, _command: &[OsString]) -> Result<ExitCode> {
        self.launcher(home).map(|_| ExitCode::FAILURE)
    }

    pub fn failure_code(&self) -> u8 {
        1
    }
}

/// No sandbox leaves anything to settle.
pub fn settle(_journal: &Path) {}

pub fn settle_abandoned(_home: &Home) {}

pub mod contain {
    use sneck_proto::{Containment, Ruling, SandboxNeed, Submission};

    use super::*;

    pub fn submit(
        (_, link, _): (&Home, &Link, &str),
        submission: &mut Submission,
        (arguments, _): (&str, &str),
        _accepts: impl FnOnce(&SandboxNeed) -> bool,
    ) -> Result<(Ruling, Option<String>), LinkError> {
        submission.containment = Containment::None;
        Ok((link.submit(submission, arguments)?, None))
    }

    pub fn probe(_home: &Home, _link: &Link) -> Result<()> {
        bail!(WHY)
    }

    pub fn run(_home: &Home, _ticket: &str, _tells_directory: bool) -> Result<ExitCode> {
        bail!(WHY)
    }
}
