//! A value that a password manager keeps.

use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::Value;

/// Time for a person to unlock the password manager.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Serialize, Deserialize)]
pub struct ValueCommand {
    line: String,
    /// The person's own: the gate has none, and an agent may have chosen a door's.
    search_path: String,
}

impl ValueCommand {
    pub fn new(line: String) -> Self {
        Self { line, search_path: env::var("PATH").unwrap_or_default() }
    }

    /// What it writes to stderr is dropped, since an agent may get to read the error.
    pub fn run(&self) -> Result<Value> {
        let mut command = sneck_os::process::shell(&self.line);
        command.env("PATH", &self.search_path);
        // In a project, a tool could pick up settings or programs that an agent wrote.
        command.current_dir(env::home_dir().filter(|it| it.is_dir()).unwrap_or_else(|| "/".into()));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().context("its command cannot be started")?;
        let (stdout, (sender, printed)) = (child.stdout.take(), mpsc::channel());
        thread::Builder::new().spawn(move || stdout.map(|it| sender.send(Value::read(it)).ok()))?;
        let Ok(value) = printed.recv_timeout(PATIENCE) else {
            child.kill()?;
            child.wait()?;
            anyhow::bail!("its command did not finish in {} seconds", PATIENCE.as_secs());
        };
        let status = child.wait()?;
        ensure!(status.success(), "its command failed ({status}); run it yourself to see why");
        value
    }
}
