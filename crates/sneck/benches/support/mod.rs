//! What the benchmarks share.
#![allow(dead_code, reason = "each benchmark uses a part")]

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};

pub const SNECK: &str = env!("CARGO_BIN_EXE_sneck");

/// A scratch home with a `project` in it. Its gate ends with it.
pub struct User(tempfile::TempDir);

impl User {
    /// Not in the system's temporary directory, which may be in memory and never sync.
    pub fn new() -> Result<Self> {
        let user = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?);
        fs::create_dir_all(user.path().join("project/.git"))?;
        Ok(user)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().context("no folder")?)?;
        Ok(fs::write(path, text)?)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", self.path()).current_dir(self.path().join("project"));
        command
    }

    pub fn sneck(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(SNECK);
        command.args(arguments);
        command
    }

    pub fn gate(&self) -> Result<u32> {
        let status = self.sneck(&["status", "--json"]).output()?.stdout;
        let status: serde_json::Value = serde_json::from_slice(&status)?;
        Ok(status.get("pid").and_then(|pid| pid.as_u64()).context("no gate is running")? as u32)
    }

    /// By signal, since `sneck stop` is refused to the agent that a benchmark is.
    pub fn stop_gate(&self) -> Result<()> {
        kill_process(Pid::from_raw(self.gate()? as i32).context("no pid")?, Signal::TERM)?;
        Ok(fs::File::open(self.path().join(".sneck/gate.lock"))?.lock()?)
    }
}

impl Drop for User {
    fn drop(&mut self) {
        let _none_running = self.stop_gate();
    }
}

pub fn median<T: Copy + Default + PartialOrd>(mut values: Vec<T>) -> T {
    values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    values.get(values.len() / 2).copied().unwrap_or_default()
}

/// A field of a process's status: `VmRSS` for its resident memory, `VmHWM` for the peak of that.
pub fn megabytes(pid: u32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
    Ok(kibibytes.context("no such field")?.parse::<f64>()? * 1024.0 / 1e6)
}
