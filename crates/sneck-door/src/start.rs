//! Starts the gate on demand.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use sneck_os::process::{detached, without_variables};
use sneck_os::socket::Stream;

use crate::{GateMode, Home, Socket};

const START_PATIENCE: Duration = Duration::from_secs(10);

impl Socket {
    /// Connects, after starting the gate from `binary` if none is listening.
    pub fn connect_or_start(self, home: &Home, binary: &Path) -> io::Result<Stream> {
        match (self.connect(home), home.gate_mode()) {
            (Ok(stream), _) => return Ok(stream),
            (Err(_), GateMode::Own) => {}
            (Err(error), GateMode::Confined) => {
                let why = format!("a process in a sandbox starts none, and reaches none ({error})");
                return Err(io::Error::other(why));
            }
            (Err(error), GateMode::System(_)) => return self.await_service(home, error),
        }
        home.create()?;
        // Doors queue here, so one of them starts the gate and the rest find it running.
        private_log(&home.gate_log())?;
        let _turn = sneck_os::file::take_turn(&home.gate_log())?;
        let deadline = Instant::now() + START_PATIENCE;
        loop {
            match self.connect(home) {
                Err(_) if Instant::now() < deadline => start_gate(home, binary)?,
                connected => return connected,
            }
        }
    }

    /// The service manager may be restarting the gate just now.
    fn await_service(self, home: &Home, error: io::Error) -> io::Result<Stream> {
        let pauses = if error.kind() == io::ErrorKind::PermissionDenied { 0 } else { 20 };
        let again = |_| {
            std::thread::sleep(Duration::from_millis(100));
            self.connect(home).ok()
        };
        (0..pauses).find_map(again).ok_or_else(|| {
            io::Error::other(format!(
                "it is a system service, and its socket fails ({error}); `sudo sneck system verify` says why"
            ))
        })
    }
}

/// Only the user's home, by which the gate tells whether the commands that it suggests need `--home`.
pub fn with_gates_variables(command: &mut Command) -> &mut Command {
    let user_home = std::env::home_dir().map(|path| (sneck_os::user::HOME_VARIABLE, path));
    without_variables(command).envs(user_home)
}

fn private_log(path: &Path) -> io::Result<File> {
    sneck_os::file::private().append(true).create(true).open(path)
}

/// Returns once the gate listens or has ended. It says which by closing its stdout, after writing
/// the reason there if it cannot start.
fn start_gate(home: &Home, binary: &Path) -> io::Result<()> {
    let mut command = Command::new(binary);
    command.arg("--home").arg(home.path()).args(["gate", "--on-demand"]);
    with_gates_variables(&mut command).current_dir("/").stdin(Stdio::null()).stdout(Stdio::piped());
    command.stderr(private_log(&home.gate_log())?);
    let mut launcher = detached(&mut command).spawn()?;
    let mut complaint = String::new();
    if let Some(mut stdout) = launcher.stdout.take() {
        stdout.read_to_string(&mut complaint)?;
    }
    launcher.wait()?;
    if complaint.is_empty() { Ok(()) } else { Err(io::Error::other(complaint.trim())) }
}
