//! What the processes of a session's sandbox say to each other.

mod notes;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};
use sneck_proto::SandboxNeed;

pub(crate) use self::notes::{Notes, Urgency};

pub(crate) const SOCKET: &str = "socket";
/// What a supervisor writes once commands can run. All else says why they cannot.
pub(crate) const READY: &str = "ready\n";

/// What makes a sandbox a session's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    pub(crate) need: SandboxNeed,
    /// The server of the tool whose commands it runs, for the rules that name tools.
    pub(crate) server: String,
    pub(crate) folder: PathBuf,
}

impl Session {
    pub(crate) fn socket(&self) -> PathBuf {
        self.folder.join(SOCKET)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// The body is a command. Answered with its number.
    Keep,
    /// Followed by the three streams. Answered with [`Ended`].
    Run(Shell),
    Signal(i32),
}

/// The shell that a command would have run in.
#[derive(Serialize, Deserialize)]
pub(crate) struct Shell {
    pub number: String,
    pub program: String,
    /// The file of aliases and functions that the agent's shell has read.
    pub snapshot: Option<String>,
    pub directory: OsString,
    pub variables: Vec<(OsString, OsString)>,
    pub umask: u32,
    pub tells_directory: bool,
}

impl Shell {
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_os_str())
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Ended {
    /// The wait status.
    pub status: i32,
    pub directory: Option<OsString>,
    pub notes: Vec<String>,
}

/// Package managers leave folders that cannot be written to.
pub(crate) fn remove(folder: &std::path::Path) -> io::Result<()> {
    std::fs::remove_dir_all(folder).or_else(|_| {
        let mut chmod = Command::new("chmod");
        chmod.args(["-R", "u+rwX"]).arg(folder).stderr(Stdio::null()).status()?;
        std::fs::remove_dir_all(folder)
    })
}
