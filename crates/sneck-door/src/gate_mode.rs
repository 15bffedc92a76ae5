//! Who runs the gate that this process talks to.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};
use sneck_core::System;
use sneck_os::path::sandbox_folder;
use sneck_os::socket::{self, Stream};
use sneck_os::user;

#[derive(Clone, Debug)]
pub enum GateMode {
    /// This user does: doors start the gate, and its files are at hand.
    Own,
    /// Another OS user does, as a service.
    System(SystemGate),
    /// This process is in a sandbox, whose supervisor carries doors' messages.
    Confined,
}

/// What `sneck system install` has set up. Only root can write it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SystemGate {
    pub home: PathBuf,
    pub gate_uid: u32,
    pub agent_uids: Vec<u32>,
}

impl SystemGate {
    pub const FILE: &str = "/etc/sneck/system.json";

    /// A file that cannot be read is an error, lest doors fall back to a gate of their own.
    pub fn installed() -> io::Result<Option<Self>> {
        let read = match fs::read(sneck_os::path::administrators(Self::FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        read.map(Some).map_err(|error| {
            let advice = "root can remove it and run `sneck system install` again";
            io::Error::other(format!("cannot read {}: {error}; {advice}", Self::FILE))
        })
    }

    pub fn may_control(&self, uid: u32) -> bool {
        uid == user::ROOT || uid == self.gate_uid
    }
}

impl GateMode {
    /// A sandbox's way to the gate is a socket of this name or, where the sandbox has no Unix
    /// sockets, the loopback port that the second file names.
    pub const SANDBOX_DOOR: [&str; 2] = ["door.sock", "door.port"];

    /// On macOS, a sandbox's folder lies where any process could make one. So it counts only if this
    /// path cannot be looked at, which no process can bring about for another.
    pub const SEATBELT_MARK: &str = "/private/var/empty";

    /// An agent's user has the system gate whatever home it names; root may name another.
    pub(crate) fn find(chosen: Option<&Path>) -> io::Result<Self> {
        let look = || fs::metadata(Self::SEATBELT_MARK).map(drop);
        if is_confined(System::HOST, &sandbox_folder(&env::temp_dir()), look) {
            return Ok(Self::Confined);
        }
        let applies = |system: &SystemGate| {
            let uid = user::current();
            system.agent_uids.contains(&uid)
                || system.may_control(uid) && chosen.is_none_or(|home| home == system.home)
        };
        Ok(SystemGate::installed()?.filter(applies).map_or(Self::Own, Self::System))
    }

    pub(crate) fn connect_from_sandbox() -> io::Result<Stream> {
        let folder = sandbox_folder(&env::temp_dir());
        let [socket, port] = Self::SANDBOX_DOOR.map(|name| folder.join(name));
        let Ok(port) = fs::read_to_string(port) else { return socket::connect(&socket) };
        socket::connect_to_loopback(port.parse().map_err(io::Error::other)?)
    }

    /// Where to turn, if this process cannot reach the gate's files or its control socket.
    pub fn way_out(&self) -> Option<&'static str> {
        match self {
            Self::Confined => Some(
                "Inside a sandbox, sneck's policy, log and controls are out of reach: use a terminal outside it.",
            ),
            Self::System(system) if !system.may_control(user::current()) => Some(
                "The system gate's policy, log and controls belong to another user: run this command with `sudo --preserve-env=HOME`.",
            ),
            _ => None,
        }
    }
}

fn is_confined(system: System, folder: &Path, look: impl FnOnce() -> io::Result<()>) -> bool {
    let is_refused = |error: io::Error| error.kind() == ErrorKind::PermissionDenied;
    folder.is_dir() && (system != System::MacOs || look().is_err_and(is_refused))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_macos_a_planted_folder_does_not_pass_for_a_sandbox() {
        let (there, refused) = (env::temp_dir(), || Err(ErrorKind::PermissionDenied.into()));
        assert!(is_confined(System::MacOs, &there, refused));
        assert!(!is_confined(System::MacOs, &there, || Ok(())));
        assert!(!is_confined(System::MacOs, &there, || Err(ErrorKind::NotFound.into())));
        assert!(!is_confined(System::MacOs, &there.join("no/such/folder"), refused));
    }
}
