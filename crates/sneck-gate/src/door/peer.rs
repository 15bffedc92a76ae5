//! Which side of a boundary a door is on: the sandbox's, or that between two OS users.

use anyhow::{Context, Result, ensure};
use sneck_os::socket::{self, Stream};
use sneck_proto::{DoorKind, Hello, Within};

use crate::Gate;
use crate::lineage::{self, Origin};

pub(super) struct Peer {
    pub pid: u32,
    pub origin: Origin,
    /// Behind a boundary, a door can neither carry an approval nor replace the gate.
    pub is_beyond_boundary: bool,
    /// Keeps apart the conversations and approvals of a system gate's users.
    pub user: String,
    run: Option<String>,
}

impl Peer {
    pub fn identify(gate: &Gate, stream: &Stream, within: Option<Within>) -> Result<Self> {
        let pid = socket::peer_process(stream)?;
        let mut origin = match &within {
            Some(within) => within
                .pid
                .and_then(|door| lineage::origin_below(door, pid))
                .or_else(|| lineage::alone(pid)),
            None => lineage::origin(pid),
        };
        let mut user = String::new();
        if let Some(system) = gate.home.system() {
            let uid = socket::peer_user(stream)?;
            ensure!(
                system.agent_uids.contains(&uid) || system.may_control(uid),
                "the system gate does not serve this user; root can add it with `sneck system install --agent-user`"
            );
            // Two users' doors may have one ancestor, such as a service that runs as root.
            origin = origin
                .filter(|origin| sneck_os::process::owner(origin.process.pid) == Some(uid))
                .or_else(|| lineage::alone(pid));
            user = format!("{uid}:");
        }
        Ok(Self {
            pid,
            origin: origin.context("a door ended before it was known")?,
            is_beyond_boundary: within.is_some() || gate.is_system(),
            user,
            run: within.map(|within| within.run),
        })
    }

    /// The session whose sandbox this door supervises.
    pub fn session_served<'a>(&self, hello: &'a Hello) -> Option<&'a str> {
        let named = hello.conversation.as_ref()?.strip_prefix(sneck_proto::OF_SESSION);
        named.filter(|_| hello.door == DoorKind::Sandbox && self.run.is_none())
    }

    /// The conversation that the door joins, and as whom.
    pub fn conversation(&self, hello: &Hello) -> Option<(String, Origin)> {
        let name = self.run.as_ref().or(hello.conversation.as_ref())?;
        // An MCP door names a conversation for an HTTP client, whoever started the door.
        let is_tied = self.run.is_some() || matches!(hello.door, DoorKind::Sandbox | DoorKind::Mcp);
        // Only a hook tells by which route the host's events come.
        let origin = if is_tied && hello.door != DoorKind::Hook {
            lineage::alone(self.pid)?
        } else {
            self.origin.clone()
        };
        Some((format!("{}{name}", self.user), origin))
    }
}
