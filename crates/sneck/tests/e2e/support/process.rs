use std::fs;
use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

use super::assert_has;

/// A server that ends with the test.
pub struct Daemon(pub std::process::Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Asserts success, and gives stdout.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json_lines(self) -> Vec<Value> {
        self.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }
}

/// Runs the test again with mounts of its own and no network but loopback. True in that second run.
#[cfg(target_os = "linux")]
pub fn is_isolated() -> bool {
    if std::env::var_os("SNECK_TEST_ISOLATED").is_some() {
        return true;
    }
    let mut again = Command::new("unshare");
    again.args([
        "-rmn",
        "sh",
        "-c",
        r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@""#,
        "sh",
    ]);
    again.arg(std::env::current_exe().unwrap()).env("SNECK_TEST_ISOLATED", "1");
    again.args(["--exact", std::thread::current().name().unwrap(), "--include-ignored"]);
    assert_has(Ran::from(feed(again, "")).ok(), "1 passed");
    false
}

pub fn feed(mut command: Command, input: &str) -> Output {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    })
}

/// A process that has ended and not been collected does not run, once its last thread has gone.
pub fn is_running(pid: u32) -> bool {
    if !cfg!(target_os = "linux") {
        return sneck_os::process::inspect(pid).is_some();
    }
    fs::read_to_string(format!("/proc/{pid}/status"))
        .is_ok_and(|status| !(status.contains("State:\tZ") && status.contains("Threads:\t1\n")))
}
