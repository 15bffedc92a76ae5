//! What a scratch machine needs of the system. `unix.rs` has the same.

use std::net::{TcpListener, TcpStream};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, fs};

use super::{Ran, SNECK, Scratch, eventually, feed};

/// The process gets a console of its own, which is not shown.
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

#[derive(Clone, Copy, PartialEq)]
#[allow(clippy::upper_case_acronyms, reason = "as on Unix")]
pub enum Signal {
    KILL,
    TERM,
}

/// Windows has only the one way.
pub fn signal(pid: u32, _signal: Signal) {
    Command::new("taskkill").args(["/f", "/pid", &pid.to_string()]).output().unwrap();
}

/// For a door whose input is closed. It cannot be asked to end, so it gets the time to.
pub(super) fn end_door(door: &mut Child) {
    let began = Instant::now();
    while door.try_wait().unwrap().is_none() && began.elapsed() < Duration::from_secs(5) {
        std::thread::sleep(Duration::from_millis(10));
    }
    door.kill().unwrap();
}

/// The program of `examples/stand_in.rs`.
pub fn stand_in() -> PathBuf {
    let path = Path::new(SNECK).with_file_name("examples").join("stand_in.exe");
    sneck_os::path::canonical(path).expect("`cargo build --example stand_in` has made it")
}

/// Makes the test itself the server behind a door.
pub struct Pipes(TcpListener);

impl Pipes {
    pub fn behind(_scratch: &Scratch, serve: &mut Command) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        serve.arg("--").arg(stand_in()).arg("bridge");
        serve.env("BRIDGE", listener.local_addr().unwrap().to_string());
        Self(listener)
    }

    /// The server's input and output. The door must have been started.
    pub fn open(self) -> (TcpStream, TcpStream) {
        self.0.set_nonblocking(true).unwrap();
        let accept = || {
            let (stream, _) = eventually("the server starts", || self.0.accept().ok());
            stream.set_nonblocking(false).and_then(|()| stream.set_nodelay(true)).unwrap();
            stream
        };
        (accept(), accept())
    }
}

impl Scratch {
    /// By hand, since Wine has no git.
    pub(super) fn make_repository(&self) {
        self.write(".git/HEAD", "ref: refs/heads/main\n");
        for folder in [".git/objects", ".git/refs"] {
            fs::create_dir(self.project.join(folder)).unwrap();
        }
    }

    pub(super) fn set_variables(&self, command: &mut Command) {
        let kept = ["SystemRoot", "ComSpec", "PATHEXT", "TEMP", "TMP"];
        command.envs(kept.map(|name| (name, env::var_os(name).unwrap())));
        command.env("USERPROFILE", &self.user_home);
        let folders = [
            ("APPDATA", r"AppData\Roaming"),
            ("LOCALAPPDATA", r"AppData\Local"),
            ("ProgramData", "ProgramData"),
        ];
        command.envs(folders.map(|(name, folder)| (name, self.user_home.join(folder))));
    }

    pub(super) fn signal_gate(&self, pid: u32, with: Signal) {
        match with {
            Signal::KILL => signal(pid, with),
            Signal::TERM => drop(self.person(&["stop"]).ok()),
        }
    }

    /// As [`Self::sneck`], under an agent process of its own.
    pub fn sneck_of_another_agent(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(stand_in());
        command.args(["agent", SNECK]).args(arguments);
        command
    }

    pub fn person_runs(&self, program: &str, arguments: &[&str]) -> Ran {
        let captured = tempfile::tempdir_in(&self.user_home).unwrap();
        let [stdout, stderr, code] =
            ["stdout", "stderr", "code"].map(|name| captured.path().join(name));
        let program = std::path::absolute(program).unwrap();
        let quoted = arguments.iter().map(|word| format!(" \"{}\"", word.replace('"', "\"\"")));
        let typed = format!(
            "\"{}\"{} <NUL >\"{}\" 2>\"{}\" & echo !errorlevel! >\"{}\"\r\n",
            program.display(),
            String::from_iter(quoted),
            stdout.display(),
            stderr.display(),
            code.display()
        );
        let mut terminal = self.command("cmd");
        terminal.args(["/d", "/v:on"]).creation_flags(CREATE_NO_WINDOW);
        feed(terminal, &typed);
        let [stdout, stderr, code] =
            [stdout, stderr, code].map(|it| fs::read_to_string(it).unwrap());
        Ran { code: code.trim().parse().unwrap(), stdout, stderr }
    }

    /// The files in the user's home that hold this text, one on each line.
    pub fn files_with(&self, text: &str) -> String {
        let search = regex::bytes::Regex::new(&regex::escape(text)).unwrap();
        let (mut found, mut pending) = (String::new(), vec![self.user_home.clone()]);
        while let Some(path) = pending.pop() {
            pending.extend(path.read_dir().into_iter().flatten().map(|it| it.unwrap().path()));
            if fs::read(&path).is_ok_and(|bytes| search.is_match(&bytes)) {
                found += &format!("{}\n", path.display());
            }
        }
        found
    }
}
