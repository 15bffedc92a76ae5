//! The sandbox and the system gate. Every server here is the test's own, on loopback.

mod agents;
mod doors;
mod files;
mod network;
mod processes;
mod rules;
mod secrets;
mod servers;
mod settings;
mod system;

use serde_json::Value;

use crate::support::{Ran, Scratch, Site};

const TRY_EACH: &str =
    r#"for line; do (eval "$line") >/dev/null 2>&1 && printf '%s\n' "$line"; done; true"#;

/// Runs a shell script under `sneck run`.
fn confined(scratch: &Scratch, options: &[&str], script: &str) -> Ran {
    scratch.run(&[&["run"], options, &["--", "sh", "-c", script]].concat())
}

/// Those of the commands that succeed in the sandbox.
#[track_caller]
fn succeeding(scratch: &Scratch, options: &[&str], commands: &[&str]) -> Vec<String> {
    let ran =
        scratch.run(&[&["run"], options, &["--", "sh", "-c", TRY_EACH, "sh"], commands].concat());
    ran.ok().lines().map(String::from).collect()
}

fn connections(scratch: &Scratch) -> Vec<Value> {
    let mut log = scratch.log();
    log.retain(|entry| entry["tool"].as_str().unwrap().ends_with(".connect"));
    log
}
