//! Runs each page's examples in order, in a home of its own, with no network.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use regex::Regex;
use serde_json::{Value, json};

use super::assert_none;
use super::page::{Block, Page};
use crate::support::{Daemon, SNECK, Scratch, eventually, is_isolated};

const SHOWN_HOME: &str = "/home/me";
/// What differs from run to run: a gap, a time, or an id.
const VARYING: &str = r"…|\b\d{4}-\d\d-\d\d[T ][\d:.]+Z?|\b([A-Z][a-z]{2} \d\d )?\d\d:\d\d:\d\d\b|\b(?<id>[0-9a-f]{8,})\b";

#[test]
#[ignore = "needs unshare and ip; scripts/test runs it"]
fn run_as_shown() {
    if !is_isolated() {
        return;
    }
    let only = std::env::var("SNECK_DOCS_PAGE").unwrap_or_default();
    let mut faults = Vec::new();
    for page in Page::all().iter().filter(|page| page.name.contains(&only)) {
        let mut reader = None;
        for block in page.blocks.iter().filter(|block| is_example(block)) {
            let found = reader.get_or_insert_with(Reader::new).follow(block);
            faults.extend(
                found.iter().map(|it| format!("{}:{}: {it}", page.name, block.lines.start())),
            );
        }
    }
    assert_none(&faults);
}

#[test]
fn output_matches_but_for_gaps_times_and_ids() {
    let ids = compare("0a1b2c3d  asks. ... at 10:00:00", "99ffee00 asks.\nSee it at 23:59:01\n");
    assert_eq!(ids, Some(vec![("0a1b2c3d".into(), "99ffee00".into())]));
    for other in ["allow ls", "deny ls -l", "would deny ls", ""] {
        assert_eq!(compare("deny ls", other), None);
    }
}

fn is_example(block: &Block) -> bool {
    match block.label.as_deref() {
        Some(label) => label != "other",
        None => ["console", "hidden", "yaml"].contains(&block.language.as_str()),
    }
}

/// If the output is as shown, gives each id that is shown with the real one.
fn compare(shown: &str, real: &str) -> Option<Vec<(String, String)>> {
    let [shown, real] = [shown, real].map(|it| Vec::from_iter(it.split_whitespace()).join(" "));
    let shown = shown.replace(" ...", "…").replace("...", "…").replace("… ", "…");
    let (mut pattern, mut ids, mut done) = (String::from("^"), Vec::new(), 0);
    for found in Regex::new(VARYING).unwrap().captures_iter(&shown) {
        let whole = found.get(0).unwrap();
        pattern += &regex::escape(&shown[done..whole.start()]);
        pattern += match (whole.as_str(), found.name("id")) {
            ("…", _) => ".*?",
            (_, Some(_)) => "([0-9a-f]+)",
            _ => r"(?:\w{3} \d\d |[\d-]{10}[T ])?[\d:.]+Z?",
        };
        ids.extend(found.name("id").map(|id| id.as_str().to_owned()));
        done = whole.end();
    }
    pattern += &format!("{}$", regex::escape(&shown[done..]));
    let found = Regex::new(&pattern).unwrap().captures(&real)?;
    Some(ids.into_iter().zip(found.iter().skip(1).flatten().map(|it| it.as_str().into())).collect())
}

/// Someone who follows a page, with a terminal and an agent.
struct Reader {
    person: Shell,
    agent: Shell,
    calls: u32,
    /// Each shown text, and what stands for it in this run.
    real: Vec<(String, String)>,
    scratch: Scratch,
}

impl Reader {
    fn new() -> Self {
        let scratch = Scratch::new();
        let bin = scratch.user_home.join(".local/bin");
        fs::create_dir_all(&bin).unwrap();
        std::os::unix::fs::symlink(SNECK, bin.join("sneck")).unwrap();
        let start = |words: [&str; 4]| {
            let mut command = scratch.command(words[0]);
            command.args(&words[1..]).env("PATH", format!("{}:/usr/bin:/bin", bin.display()));
            for role in ["AUTHOR", "COMMITTER"] {
                command.env(format!("GIT_{role}_NAME"), "me");
                command.env(format!("GIT_{role}_EMAIL"), "me@localhost");
            }
            Shell::start(command)
        };
        Self {
            person: start(["script", "-qec", "bash --norc -i +H", "/dev/null"]),
            agent: start(["perl", "-n", "-e", "system 'bash', '-c', $_"]),
            calls: 0,
            real: vec![(SHOWN_HOME.into(), scratch.user_home.display().to_string())],
            scratch,
        }
    }

    /// Gives the block's faults.
    fn follow(&mut self, block: &Block) -> Vec<String> {
        if ["console", "hidden"].contains(&block.language.as_str()) {
            return self.transcript(block);
        }
        let (name, home) = (block.label.as_deref(), &self.scratch.user_home);
        let path = match name {
            None => home.join("example.yaml"),
            Some("policy.yaml") => self.scratch.home.join("policy.yaml"),
            Some(name) => name.strip_prefix("~/").map_or(name.into(), |below| home.join(below)),
        };
        let path = self.scratch.write(path, &self.made_real(&block.text));
        let is_policy =
            name.is_none_or(|it| it.ends_with("policy.yaml") || it.ends_with(".sneck.yaml"));
        let check = || self.scratch.run(&["policy", "check", path.to_str().unwrap()]);
        Vec::from_iter(is_policy.then(check).filter(|ran| ran.code != 0).map(|ran| ran.stderr))
    }

    fn transcript(&mut self, block: &Block) -> Vec<String> {
        let mut steps: Vec<(String, String)> = Vec::new();
        for line in block.text.lines() {
            match steps.last_mut() {
                Some((typed, _)) if typed.ends_with('\\') => typed.extend(["\n", line]),
                _ if line.starts_with("$ ") || line.starts_with("agent$ ") => {
                    steps.push((line.into(), String::new()));
                }
                Some((_, shown)) => shown.extend([line, "\n"]),
                None => return vec!["a console block begins with a command".into()],
            }
        }
        let mut faults = Vec::new();
        for (typed, shown) in steps {
            let (who, command) = typed.split_once("$ ").unwrap();
            let command = self.made_real(command);
            let output = match who {
                "agent" => self.as_agent(&command, &shown),
                _ => self.person.run(&command),
            };
            let output = output.replace(&self.real[0].1, SHOWN_HOME);
            match compare(&shown, &output) {
                Some(ids) => self.real.extend(ids),
                None if block.language == "hidden" => {}
                None => faults.push(format!("the output is now:\n{typed}\n{output}")),
            }
        }
        faults
    }

    fn made_real(&self, text: &str) -> String {
        self.real.iter().rev().fold(text.into(), |text, (shown, real)| text.replace(shown, real))
    }

    /// Does as Claude Code does, and gives what it would show.
    fn as_agent(&mut self, command: &str, shown: &str) -> String {
        self.calls += 1;
        let before = self.hook("PreToolUse", command, Value::Null);
        let answer = &before["hookSpecificOutput"];
        if ["ask", "deny"].iter().any(|it| answer["permissionDecision"] == *it) {
            return answer["permissionDecisionReason"].as_str().unwrap().into();
        }
        if shown.starts_with("sneck: [") && before["systemMessage"].is_null() {
            return "(not refused, and not run)".into();
        }
        let output = self.agent.run(answer["updatedInput"]["command"].as_str().unwrap_or(command));
        let after = self.hook("PostToolUse", command, json!({ "stdout": output }));
        let [before, after] =
            [&before, &after].map(|it| it["systemMessage"].as_str().unwrap_or(""));
        format!("{before}\n{output}\n{after}").trim().into()
    }

    fn hook(&mut self, event: &str, command: &str, result: Value) -> Value {
        let event = json!({
            "hook_event_name": event, "session_id": "s", "permission_mode": "default",
            "cwd": self.scratch.project, "tool_name": "Bash", "tool_input": { "command": command },
            "tool_response": result, "tool_use_id": format!("call-{}", self.calls),
        });
        let file = self.agent.folder.path().join("event");
        fs::write(&file, event.to_string()).unwrap();
        let hook = format!("sneck hook --host claude --agent claude-code <{file:?} 2>/dev/null");
        serde_json::from_str(&self.agent.run(&hook)).unwrap_or_default()
    }
}

/// A process that runs each line that it is sent.
struct Shell {
    process: Daemon,
    folder: tempfile::TempDir,
}

impl Shell {
    fn start(mut command: Command) -> Self {
        let process = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        Self { process: Daemon(process), folder: tempfile::tempdir().unwrap() }
    }

    /// Gives stdout and stderr together.
    fn run(&mut self, command: &str) -> String {
        let [script, output, done]: [PathBuf; 3] =
            ["script", "output", "done"].map(|name| self.folder.path().join(name));
        fs::write(&script, command).unwrap();
        // A contained command ends its shell.
        let line = format!(
            "trap ': >{done:?}' EXIT; eval \"$(<{script:?})\" </dev/null >{output:?} 2>&1; \
             trap - EXIT; : >{done:?}"
        );
        writeln!(self.process.0.stdin.as_mut().unwrap(), "{line}").unwrap();
        eventually(&format!("`{command}` ends"), || fs::remove_file(&done).ok());
        String::from_utf8_lossy(&fs::read(output).unwrap()).into()
    }
}
