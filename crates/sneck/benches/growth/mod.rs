//! What a long life adds to disk and memory: `cargo bench --bench dashboard -- PART`.
//!
//! - `month SOURCES COMMANDS [DAYS]`: the log of a busy user's month, before and after packing.
//! - `sessions [COUNT]`: the gate's memory as sessions come and go.
//! - `memory [MIB]`: the peak memory that each costly shape of input takes.

mod memory;
mod month;

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use sneck_core::{Outcome, ToolName};
use sneck_door::{Home, Identity, Link};
use sneck_proto::{Asking, CallId, DoorKind, Ruling, Submission};

use crate::support::{SNECK, User, megabytes};

const IS_ALONE: &str = "SNECK_BENCH_ALONE";
const POLICY: &str = "approvals: { wait: 0s, notify: false }";

/// False if the words name no part.
pub fn run(words: &[String]) -> Result<bool> {
    let number = |word: Option<&&str>, usual| word.map_or(Ok(usual), |word| word.parse::<usize>());
    match Vec::from_iter(words.iter().map(String::as_str)).as_slice() {
        // A link looks at its user's variables and credential files, which must not be real ones.
        ["month" | "sessions", ..] if std::env::var_os(IS_ALONE).is_none() => {
            let user = User::new()?;
            let mut again = user.command(std::env::current_exe()?);
            again.args(words).env(IS_ALONE, "1").current_dir(std::env::current_dir()?);
            ensure!(again.status()?.success());
        }
        ["month", sources, commands, days @ ..] => {
            month::measure(Path::new(sources), Path::new(commands), number(days.first(), 30)?)?;
        }
        ["sessions", count @ ..] => sessions(number(count.first(), 100_000)?)?,
        ["memory", size @ ..] => memory::measure(number(size.first(), 16)? << 20)?,
        // A link starts the gate and the upkeep of saved files from its own program.
        ["--home", ..] => ensure!(Command::new(SNECK).args(words).status()?.success()),
        _ => return Ok(false),
    }
    Ok(true)
}

fn user() -> Result<User> {
    let user = User::new()?;
    user.write(".sneck/policy.yaml", POLICY)?;
    ensure!(user.sneck(&["approvals"]).output()?.status.success());
    Ok(user)
}

/// One conversation of an agent with hooks, without a process for each event.
struct Conversation(Link);

impl Conversation {
    fn open(user: &User, name: String, project: &Path) -> Result<Self> {
        let (agent, cwd) = ("claude-code".to_owned(), Some(project.to_owned()));
        let identity =
            Identity { agent, door: DoorKind::Hook, conversation: Some(name), server: None, cwd };
        Ok(Self(Link::open(&Home::locate(Some(user.path().join(".sneck")))?, identity)?))
    }

    /// A question is answered with yes in the agent's own prompt.
    fn call(&self, tool: &str, input: &Value, run: impl FnOnce() -> Result<Value>) -> Result<()> {
        let id = CallId::Given(format!("toolu_{}", hex::encode(sneck_core::random::<16>()?)));
        let call = Submission::tool(ToolName::new("native", tool));
        let call = Submission { call_id: Some(id), asking: Asking::Host, ..call };
        let input = input.to_string();
        if let Ruling::Permitted(_) | Ruling::AskHost { .. } = self.0.submit(&call, &input)? {
            self.0.report_call((&call, &input), Outcome::Ok, &run()?.to_string())?;
        }
        Ok(())
    }
}

fn sessions(count: usize) -> Result<()> {
    let (user, began) = (user()?, Instant::now());
    let (project, gate) = (user.path().join("project"), user.gate()?);
    user.write("project/notes.txt", "notes")?;
    let read = json!({ "file_path": project.join("notes.txt") });
    writeln!(io::stdout(), "sessions  gate (MB)  seconds")?;
    for done in 1..=count {
        let conversation = Conversation::open(&user, format!("session {done}"), &project)?;
        conversation.call("Read", &read, || Ok("notes".into()))?;
        if done == 1 || done % count.div_ceil(10) == 0 {
            let (memory, time) = (megabytes(gate, "VmRSS")?, began.elapsed().as_secs_f64());
            writeln!(io::stdout(), "{done:8}  {memory:9.1}  {time:7.1}")?;
        }
    }
    (user.gate()? == gate).then_some(()).context("the gate was restarted")
}
