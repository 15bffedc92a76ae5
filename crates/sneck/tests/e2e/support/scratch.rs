use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{Ran, SNECK, Signal, eventually, feed, is_running};

/// Several times what a debug build needs at any limit, and far less than work that grows with
/// the square of its input.
const CAPPED_CPU_SECONDS: u32 = 60;

/// A user's home with a project and sneck's home in it. Its gate ends with it.
///
/// The test's process is the agent of every door that it starts, so they share a session.
pub struct Scratch {
    pub user_home: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    memory_cap_mib: Option<u64>,
    _root: tempfile::TempDir,
}

impl Scratch {
    /// Under cargo's folder for tests, not under `/tmp`, where the defaults allow more.
    pub fn new() -> Self {
        let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let user_home = sneck_os::path::canonical(root.path()).unwrap();
        let (home, project) = (user_home.join(".sneck"), user_home.join("project"));
        let scratch = Self { user_home, home, project, memory_cap_mib: None, _root: root };
        fs::create_dir(&scratch.project).unwrap();
        scratch.make_repository();
        scratch
    }

    /// Each process of sneck, the gate too, is ended if it takes over 1 GiB or a minute's work.
    pub fn capped() -> Self {
        Self::capped_at(1024)
    }

    /// The stacks of threads count in full, used or not.
    pub fn capped_at(memory_mib: u64) -> Self {
        let mut scratch = Self::new();
        scratch.memory_cap_mib = Some(memory_mib);
        scratch
    }

    pub fn with_policy(policy: &str) -> Self {
        let scratch = Self::new();
        scratch.set_policy(policy);
        scratch
    }

    pub fn set_policy(&self, policy: &str) {
        self.write(self.home.join("policy.yaml"), policy);
    }

    /// A relative path is in the project.
    pub fn write(&self, path: impl AsRef<Path>, text: &str) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// Any program, in the project, with nothing of the real user's environment but `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        self.set_variables(command.current_dir(&self.project));
        command
    }

    pub fn sneck(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(SNECK);
        if let Some(mib) = self.memory_cap_mib.filter(|_| cfg!(target_os = "linux")) {
            command = self.command("prlimit");
            command.arg(format!("--data={}", mib << 20)).arg(format!("--cpu={CAPPED_CPU_SECONDS}"));
            command.args(["--core=0", SNECK]);
        }
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.run_with_input(arguments, "")
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Ran {
        feed(self.sneck(arguments), input).into()
    }

    /// Types the command into an interactive shell on a terminal, as a person does.
    pub fn person(&self, arguments: &[&str]) -> Ran {
        self.person_runs(SNECK, arguments)
    }

    /// `arguments` follow `secret set`. It works only until the test's process opens a door.
    pub fn set_secret(&self, arguments: &[&str], value: &str) {
        self.run_with_input(&[&["secret", "set"], arguments].concat(), value).ok();
    }

    pub fn log(&self) -> Vec<Value> {
        self.run(&["log", "--json", "--payloads"]).json_lines()
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.home.join("sneck.db")).unwrap()
    }

    /// The first column of each row.
    pub fn query(&self, sql: &str) -> Vec<String> {
        let database = self.database();
        let mut statement = database.prepare(sql).unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    /// Waits for an approval to be pending, and gives the latest.
    pub fn pending_approval(&self) -> Value {
        eventually("an approval is pending", || {
            self.run(&["approvals", "--json"]).json_lines().pop()
        })
    }

    pub fn gate_pid(&self) -> Option<u32> {
        let status: Value = serde_json::from_str(&self.run(&["status", "--json"]).stdout).ok()?;
        status["pid"].as_u64().map(|pid| pid as u32)
    }

    /// Signals this home's gate, if it runs, and waits for it to end.
    pub fn end_gate(&self, with: Signal) {
        if let Some(pid) = self.gate_pid() {
            self.signal_gate(pid, with);
            eventually("the gate ends", || (!is_running(pid)).then_some(()));
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.home.join("control.sock").exists() {
            self.end_gate(Signal::KILL);
        }
    }
}
