//! A whole hook process, from start to exit, against `cat` given the same event.
//! `cargo bench --bench hook [-- RECORDS]`

mod support;

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use sneck_core::{Outcome, ToolName};
use sneck_door::{Home, Identity, Link};
use sneck_proto::{DoorKind, Ruling, Submission};
use support::{SNECK, User, median};

const HOOK: [&str; 8] = [SNECK, "hook", "--host", "claude", "--agent", "bench", "--timeout", "300"];
/// Hooks at once, and how many times over.
const LOADS: [(usize, usize); 2] = [(1, 500), (50, 20)];

fn main() -> anyhow::Result<()> {
    // A link that finds no gate starts one from this program, which must not begin again.
    ensure!(std::env::args().all(|word| word != "gate"), "the gate has ended");
    let records = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(1_000_000);
    let user = User::new()?;
    let project = user.path().join("project");
    user.write("project/notes.txt", "notes")?;
    measure(&user, &project, "empty log")?;
    fill(user.path(), &project, records)?;
    measure(&user, &project, &format!("{records} records"))
}

fn measure(user: &User, project: &Path, title: &str) -> anyhow::Result<()> {
    let file = project.join("notes.txt");
    let calls = [
        ("Read", json!({ "file_path": file })),
        ("Bash", json!({ "command": "git status --short && grep -rn notes . | head -5" })),
        ("Write", json!({ "file_path": file, "content": "Some words.\n".repeat(80) })),
    ];
    let mut out = io::stdout();
    writeln!(
        out,
        "\n{title}: median ms until all have exited\nat once  event          cat    hook  ratio"
    )?;
    for ((at_once, rounds), (tool, input)) in
        LOADS.into_iter().flat_map(|load| calls.iter().map(move |call| (load, call)))
    {
        let mut times = [const { Vec::new() }; 4];
        for round in 0..rounds {
            let events = |name: &str, response: Value| -> Vec<String> {
                let event = |index| {
                    json!({ "hook_event_name": name, "session_id": format!("{title} {index}"),
                        "permission_mode": "default", "cwd": project, "tool_name": tool,
                        "tool_input": input, "tool_use_id": format!("{tool} {round}"),
                        "tool_response": response })
                };
                (0..at_once).map(|index| event(index).to_string()).collect()
            };
            let before = events("PreToolUse", Value::Null);
            let after =
                events("PostToolUse", format!("Line {round} of output.\n").repeat(50).into());
            let cat = &["/bin/cat"][..];
            let runs = [(cat, &before), (&HOOK, &before), (cat, &after), (&HOOK, &after)];
            for (times, (words, events)) in times.iter_mut().zip(runs) {
                times.push(run_all(user, words, events)?);
            }
        }
        let [cat_before, before, cat_after, after] =
            times.map(|times| median(times).as_secs_f64() * 1e3);
        for (when, cat, hook) in [("before", cat_before, before), ("after", cat_after, after)] {
            let (event, ratio) = (format!("{when} {tool}"), hook / cat);
            writeln!(out, "{at_once:7}  {event:12}{cat:6.2}  {hook:6.2}  {ratio:5.2}")?;
        }
    }
    Ok(())
}

fn run_all(user: &User, words: &[&str], events: &[String]) -> anyhow::Result<Duration> {
    let (program, arguments) = words.split_first().context("no program")?;
    let mut command = user.command(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
    let start = Instant::now();
    let children = events.iter().map(|event| {
        let mut child = command.spawn()?;
        child.stdin.take().context("no stdin")?.write_all(event.as_bytes())?;
        Ok(child)
    });
    for child in children.collect::<anyhow::Result<Vec<Child>>>()? {
        let output = child.wait_with_output()?;
        ensure!(
            output.status.success() && (words != HOOK || output.stdout.is_empty()),
            "{output:?}"
        );
    }
    Ok(start.elapsed())
}

/// Grows the log through the running gate, by an action and its outcome at a time.
fn fill(user: &Path, project: &Path, records: u64) -> anyhow::Result<()> {
    let identity = Identity {
        agent: "filler".to_owned(),
        door: DoorKind::Hook,
        conversation: Some("filler".to_owned()),
        server: None,
        cwd: Some(project.to_owned()),
    };
    let link = Link::open(&Home::locate(Some(user.join(".sneck")))?, identity)?;
    let call = Submission::tool(ToolName::parse("native.TodoWrite"));
    loop {
        let Ruling::Permitted(permit) = link.submit(&call, "{}")? else { bail!("refused") };
        link.report(&permit, Outcome::Ok, None, "null");
        if permit.seq >= records {
            return Ok(link.flush()?);
        }
    }
}
