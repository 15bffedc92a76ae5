//! What saving adds to an action's two hooks, against `undo: off` and against `git status`.
//! `cargo bench --bench undo [-- CHECKOUT... | FILES...]`
//!
//! A checkout is copied first. A number stands for a made-up repository of that many files.

mod support;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use support::{User, median};

const ROUNDS: usize = 41;

fn main() -> Result<()> {
    let mut trees = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    if trees.is_empty() {
        trees = vec!["5000".into(), "200000".into()];
    }
    trees.iter().try_for_each(|tree| measure(tree))
}

/// Two homes take turns in one project: `on` has the defaults.
struct Bench {
    on: User,
    off: User,
    project: PathBuf,
}

fn measure(tree: &str) -> Result<()> {
    let (on, off) = (User::new()?, User::new()?);
    off.write(".sneck/policy.yaml", "undo: off")?;
    let bench = Bench { project: on.path().join("project"), on, off };
    match tree.parse() {
        Ok(files) => bench.make_up(files)?,
        Err(_) => drop(bench.sh(&format!("rmdir .git; cp -a '{tree}/.' ."))?),
    }
    let listed = bench.sh("sleep 2; git status > /dev/null; git ls-files")?;
    let is_source = |file: &PathBuf| {
        file.symlink_metadata().is_ok_and(|it| it.is_file() && (1000..100_000).contains(&it.len()))
    };
    let files = listed.lines().map(|name| bench.project.join(name));
    let files = Vec::from_iter(files.step_by(7).filter(is_source).take(200));
    let file = files.first().context("the tree has no source file")?;
    let mut out = io::stdout();
    writeln!(out, "\n{tree}: {} files", listed.lines().count())?;

    let began = Instant::now();
    let prompt = bench.hook(&bench.on, "UserPromptSubmit", &json!({ "prompt": "Go" }))?;
    while bench.sh("find ~/.sneck/undo -name whole")?.is_empty() {
        ensure!(began.elapsed() < Duration::from_mins(30), "the first index was not built");
        std::thread::sleep(Duration::from_millis(100));
    }
    let (took, stored) = (began.elapsed().as_secs_f64(), bench.stored_bytes()? as f64 / 1e6);
    writeln!(
        out,
        "first index: {took:.1} s, {stored:.0} MB; the prompt's hook took {prompt:.1} ms"
    )?;

    let status = (0..11).map(|_| {
        let began = Instant::now();
        bench.on.command("git").arg("status").output().map(|_| began.elapsed().as_secs_f64() * 1e3)
    });
    let status = median(status.collect::<io::Result<_>>()?);
    writeln!(
        out,
        "git status: {status:.1} ms\nmedian ms added  before   after  both / git status"
    )?;
    let edit = |file: &Path| json!({ "file_path": file, "old_string": "a", "new_string": "b" });
    for (title, tool, input, changed) in [
        ("Read", "Read", json!({ "file_path": file }), None),
        ("grep", "Bash", json!({ "command": "grep -rn x ." }), None),
        ("Edit", "Edit", edit(file), Some(file)),
        ("make, no change", "Bash", json!({ "command": "make" }), None),
        ("make, one change", "Bash", json!({ "command": "make" }), Some(file)),
    ] {
        let mut times = [const { Vec::new() }; 4];
        for _ in 0..ROUNDS {
            let turns = [
                bench.act(&bench.on, tool, &input, changed)?,
                bench.act(&bench.off, tool, &input, None)?,
            ];
            times.iter_mut().zip(turns.concat()).for_each(|(all, time)| all.push(time));
        }
        let [before, after, bare_before, bare_after] = times.map(median);
        let (before, after) = (before - bare_before, after - bare_after);
        writeln!(out, "{title:16}{before:7.2} {after:7.2}  {:.2}", (before + after) / status)?;
    }

    let (before, mut changed) = (bench.stored_bytes()?, 0);
    for file in files.iter().cycle().take(1000) {
        bench.act(&bench.on, "Edit", &edit(file), Some(file))?;
        changed += file.metadata()?.len();
    }
    let grown = bench.stored_bytes()?.saturating_sub(before) as f64 / changed as f64;
    Ok(writeln!(
        out,
        "1,000 edits of {:.1} MB of files: the store grew by {grown:.2} times that",
        changed as f64 / 1e6
    )?)
}

impl Bench {
    /// Twelve files to a folder, of about 3 kB each.
    fn make_up(&self, files: usize) -> Result<()> {
        for number in 0..files {
            let line = |at: usize| {
                format!(
                    "    let value_{at} = compute({}, {at});\n",
                    (number * 31 + at * 7919) % 100_003
                )
            };
            let path = format!("project/m{}/p{}/f{number}.rs", number / 600, number / 12 % 50);
            self.on.write(&path, &String::from_iter((0..40 + number % 80).map(line)))?;
        }
        let commit = "git -c user.name=b -c user.email=b@example.com -c gc.auto=0 commit -qm all";
        self.sh(&format!("git init -q; git add .; {commit}; git repack -qad --window=0")).map(drop)
    }

    fn sh(&self, script: &str) -> Result<String> {
        let output = self.on.command("sh").args(["-ec", script]).output()?;
        ensure!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// On the disk, once upkeep has ended.
    fn stored_bytes(&self) -> Result<u64> {
        Ok(self.sh("sleep 2; du -sk ~/.sneck/undo | cut -f1")?.trim().parse::<u64>()? * 1024)
    }

    /// The milliseconds of both hooks. In between, a line is added to the file.
    fn act(
        &self,
        user: &User,
        tool: &str,
        input: &Value,
        changed: Option<&PathBuf>,
    ) -> Result<[f64; 2]> {
        let id = hex::encode(sneck_core::random::<8>()?);
        let call = json!({ "tool_name": tool, "tool_input": input, "tool_use_id": id, "tool_response": "" });
        let before = self.hook(user, "PreToolUse", &call)?;
        if let Some(file) = changed {
            writeln!(fs::File::options().append(true).open(file)?, "// {id}")?;
        }
        Ok([before, self.hook(user, "PostToolUse", &call)?])
    }

    fn hook(&self, user: &User, name: &str, event: &Value) -> Result<f64> {
        let mut event = event.as_object().cloned().unwrap_or_default();
        let common = [
            ("hook_event_name", json!(name)),
            ("session_id", json!("b")),
            ("cwd", json!(self.project)),
        ];
        event.extend(common.map(|(key, value)| (key.to_owned(), value)));
        let (mut hook, event) =
            (user.sneck(&["hook", "--host", "claude"]), Value::from(event).to_string());
        let began = Instant::now();
        let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        hook.stdin.take().context("no stdin")?.write_all(event.as_bytes())?;
        let output = hook.wait_with_output()?;
        ensure!(output.status.success() && output.stdout.is_empty(), "{output:?}");
        Ok(began.elapsed().as_secs_f64() * 1e3)
    }
}
