//! Runs one shell command: with a timeout, capped output, no stdin, and no process left behind.

use std::ffi::OsString;
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use sneck_proto::Permit;

use sneck_os::keeper;

/// Of each stream, this much is kept from its start and as much from its end.
const KEPT_BYTES: usize = 64 << 10;

/// A job in the background may keep the streams open, so their end is awaited no longer than this.
const LAST_OUTPUT: Duration = Duration::from_millis(250);

pub struct Finished {
    /// `None` if it was ended: timed out or cancelled.
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub truncated: bool,
}

pub const SHELLS: &str = match cfg!(windows) {
    true => "The shell that runs it: powershell (the default), cmd or bash",
    false => "The shell that runs it: bash (the default) or powershell",
};

const POWERSHELL: &str = if cfg!(windows) { "powershell" } else { "pwsh" };

/// The one by whose grammar the command was judged.
#[derive(Clone, Copy)]
pub enum Interpreter {
    Bash,
    PowerShell,
    Cmd,
}

impl Interpreter {
    pub fn named(name: Option<&str>) -> Result<Self, String> {
        match (name, cfg!(windows)) {
            (Some("bash"), _) | (None, false) => Ok(Self::Bash),
            (Some("powershell"), _) | (None, true) => Ok(Self::PowerShell),
            (Some("cmd"), true) => Ok(Self::Cmd),
            _ => Err(format!("sneck: [unreadable] `shell` cannot be used. {SHELLS}")),
        }
    }

    pub fn command(self, launcher: &[OsString], command: &str) -> io::Result<Command> {
        let (program, options): (_, &[&str]) = match self {
            Self::Bash => ("bash", &["--noprofile", "--norc", "-c", "--"]),
            Self::PowerShell => (POWERSHELL, &["-NoProfile", "-NonInteractive", "-Command"]),
            Self::Cmd => return keeper::shell(command),
        };
        let mut shell = keeper::command_behind(launcher, program)?;
        shell.args(options).arg(command);
        Ok(shell)
    }

    /// The sandbox runs bash, to which another shell's command is one quoted word.
    pub fn for_sandbox(self, command: &str) -> String {
        let quoted = || command.replace('\'', r"'\''");
        match self {
            Self::Bash | Self::Cmd => command.to_owned(),
            Self::PowerShell => {
                format!("{POWERSHELL} -NoProfile -NonInteractive -Command '{}'", quoted())
            }
        }
    }
}

/// What it leaves running lives on, in the session's sandbox.
pub fn contained(home: &sneck_door::Home, ticket: &str) -> io::Result<Command> {
    let mut sneck = keeper::command(sneck_os::process::running_binary()?)?;
    sneck.arg("--home").arg(home.path()).args(["contained", ticket]);
    Ok(sneck)
}

pub fn run(
    _: &Permit,
    mut shell: Command,
    directory: &str,
    timeout: Duration,
    cancelled: &AtomicBool,
) -> io::Result<Finished> {
    // No file runs before the command.
    let mut child = shell
        .env_remove("BASH_ENV")
        .env_remove("CDPATH")
        .current_dir(directory)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let (stdout, stderr) =
        child.stdout.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let (is_open, closed) = mpsc::channel::<()>();
    let outputs = [capture(stdout, is_open.clone())?, capture(stderr, is_open)?];
    let began = Instant::now();
    let exit_code = loop {
        match child.try_wait()? {
            Some(status) => break status.code(),
            None if began.elapsed() > timeout || cancelled.load(SeqCst) => {
                break keeper::end(&mut child).map(|_| None)?;
            }
            None => std::thread::sleep(
                (began.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50)),
            ),
        }
    };
    let _held_by_a_job = closed.recv_timeout(LAST_OUTPUT);
    let [(stdout, stdout_cut), (stderr, stderr_cut)] = outputs.map(|output| output.lock().text());
    Ok(Finished { exit_code, stdout, stderr, truncated: stdout_cut || stderr_cut })
}

#[derive(Default)]
struct Output {
    kept: Vec<u8>,
    dropped: usize,
}

impl Output {
    fn shorten(&mut self) {
        if self.kept.len() > 2 * KEPT_BYTES {
            self.dropped += self.kept.drain(KEPT_BYTES..self.kept.len() - KEPT_BYTES).len();
        }
    }

    fn text(&self) -> (String, bool) {
        let mut kept = self.kept.clone();
        if self.dropped > 0 {
            let gap = format!("\n[sneck: {} bytes left out]\n", self.dropped);
            kept.splice(KEPT_BYTES..KEPT_BYTES, gap.into_bytes());
        }
        (String::from_utf8_lossy(&kept).into_owned(), self.dropped > 0)
    }
}

/// Reads to the end, so that the command never blocks on a full pipe.
fn capture(
    mut stream: impl Read + Send + 'static,
    is_open: mpsc::Sender<()>,
) -> io::Result<Arc<parking_lot::Mutex<Output>>> {
    let output = Arc::new(parking_lot::Mutex::new(Output::default()));
    let shared = Arc::clone(&output);
    std::thread::Builder::new().spawn(move || {
        let mut chunk = vec![0; KEPT_BYTES];
        while let Ok(length @ 1..) = stream.read(&mut chunk) {
            let mut output = shared.lock();
            output.kept.extend_from_slice(chunk.get(..length).unwrap_or_default());
            output.shorten();
        }
        drop(is_open);
    })?;
    Ok(output)
}
