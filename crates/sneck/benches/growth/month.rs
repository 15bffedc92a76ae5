//! A busy user's month: each day 8 conversations of 200 actions, as Claude Code's hooks report them.
//!
//! Each conversation is in another project than the last, which are the folders of SOURCES, so only
//! its own work repeats. Its commands are those of COMMANDS, and are judged but never run: what
//! they print is made of the project's text.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Conversation;
use crate::support::{User, megabytes};

const SESSIONS_A_DAY: usize = 8;
const ACTIONS_A_SESSION: usize = 200;
const ACTIONS_A_PROMPT: usize = 15;
const FILES: std::ops::Range<usize> = 30..150;
/// An agent reads no more of a file at once.
const FILE_BYTES: std::ops::Range<u64> = 500..100_000;
const KINDS: [&str; 8] = ["rs", "py", "js", "ts", "go", "c", "h", "md"];

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit.max(1)
    }

    fn pick<'a, T>(&mut self, all: &'a [T]) -> Result<&'a T> {
        all.get(self.below(all.len())).context("nothing to pick from")
    }

    fn lines(&mut self, text: &str, most: usize) -> String {
        let (start, count) = (self.below(text.lines().count()), 1 + self.below(most));
        text.split_inclusive('\n').skip(start).take(count).collect()
    }
}

fn sources(folder: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    let mut entries = Vec::from_iter(fs::read_dir(folder)?.flatten().map(|entry| entry.path()));
    entries.sort();
    for path in entries {
        let is_source = path.extension().is_some_and(|it| KINDS.iter().any(|kind| it == *kind));
        if path.is_dir() {
            sources(&path, found)?;
        } else if is_source
            && found.len() < FILES.end
            && FILE_BYTES.contains(&path.metadata()?.len())
        {
            found.push(path);
        }
    }
    Ok(())
}

fn read(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}

struct Session<'a> {
    conversation: Conversation,
    dice: &'a mut Dice,
    root: PathBuf,
    files: Vec<PathBuf>,
    opened: Vec<PathBuf>,
    /// All projects, for text that is new to this one.
    elsewhere: &'a [(PathBuf, Vec<PathBuf>)],
}

impl Session<'_> {
    fn new_text(&mut self, lines: usize) -> Result<String> {
        let (_, files) = self.dice.pick(self.elsewhere)?;
        let text = read(self.dice.pick(files)?)?;
        Ok(self.dice.lines(&text, lines))
    }

    /// Half of the time, one that it has had open.
    fn file(&mut self) -> Result<PathBuf> {
        let is_known = !self.opened.is_empty() && self.dice.below(2) == 0;
        let file = self.dice.pick(if is_known { &self.opened } else { &self.files })?.clone();
        self.opened.push(file.clone());
        Ok(file)
    }

    fn matches(&mut self) -> Result<(String, String)> {
        let text = read(&self.file()?)?;
        let words =
            Vec::from_iter(text.split(|it: char| !it.is_alphabetic()).filter(|it| it.len() > 5));
        let word = self.dice.pick(&words).map_or("error", |word| word);
        let mut found = Vec::new();
        for _ in 0..10 {
            let path = self.dice.pick(&self.files)?;
            let (text, name) = (read(path)?, path.strip_prefix(&self.root)?.display());
            let lines = text.lines().enumerate().filter(|(_, line)| line.contains(word));
            found.extend(lines.take(8).map(|(at, line)| format!("{name}:{at}:{line:.300}\n")));
        }
        Ok((word.into(), found.concat()))
    }

    fn output(&mut self) -> Result<String> {
        Ok(match self.dice.below(4) {
            0 => String::new(),
            1 => self.matches()?.1,
            2 => {
                let text = read(self.dice.pick(&self.files)?)?;
                self.dice.lines(&text, 120)
            }
            _ => {
                let text = read(self.dice.pick(&self.files)?)?;
                let names = text.split(|it: char| !it.is_alphanumeric() && it != '_');
                let names = names.filter(|name| name.len() > 12).take(self.dice.below(80));
                names
                    .map(|name| format!("test {name} ... ok ({} ms)\n", self.dice.below(3000)))
                    .collect()
            }
        })
    }

    fn act(&mut self, commands: &[String]) -> Result<()> {
        let (tool, input, result, written) = match self.dice.below(100) {
            0..30 => {
                let path = self.file()?;
                let (content, input) = (read(&path)?, json!({ "file_path": path }));
                let lines = content.lines().count();
                let file = json!({ "filePath": path, "content": content, "numLines": lines, "startLine": 1, "totalLines": lines });
                ("Read", input, json!({ "type": "text", "file": file }), None)
            }
            30..65 => {
                let command = self
                    .dice
                    .pick(commands)?
                    .replace("/home/dev/proj", &self.root.to_string_lossy());
                let result = json!({ "stdout": self.output()?, "stderr": "", "interrupted": false, "isImage": false });
                ("Bash", json!({ "command": command }), result, None)
            }
            65..80 => {
                let path = self.dice.pick(&self.opened).or(self.dice.pick(&self.files))?.clone();
                let original = read(&path)?;
                let (old, new) = (self.dice.lines(&original, 12), self.new_text(25)?);
                let marked =
                    |text: &str, mark| Vec::from_iter(text.lines().map(|it| format!("{mark}{it}")));
                let patch = json!([{ "lines": ([marked(&old, '-'), marked(&new, '+')].concat()) }]);
                let input = json!({ "file_path": path, "old_string": old, "new_string": new });
                let result = json!({ "filePath": path, "oldString": old, "newString": new, "originalFile": original, "structuredPatch": patch });
                ("Edit", input, result, Some((path, original.replacen(&old, &new, 1))))
            }
            80..93 => {
                let (word, content) = self.matches()?;
                (
                    "Grep",
                    json!({ "pattern": word }),
                    json!({ "mode": "content", "content": content }),
                    None,
                )
            }
            93..97 => {
                let path = self.root.join(format!("new-{}.rs", self.dice.below(1 << 20)));
                let content = self.new_text(400)?;
                let result = json!({ "type": "create", "filePath": path, "content": content });
                (
                    "Write",
                    json!({ "file_path": path, "content": content }),
                    result,
                    Some((path, content)),
                )
            }
            _ => {
                let url = format!("https://docs.rs/crate-{}", self.dice.below(1000));
                let result = json!({ "code": 200, "url": url, "result": self.new_text(200)? });
                ("WebFetch", json!({ "url": url, "prompt": "Sum it up." }), result, None)
            }
        };
        self.conversation.call(tool, &input, || {
            written.map(|(path, text)| fs::write(path, text)).transpose()?;
            Ok(result)
        })
    }
}

pub fn measure(folder: &Path, commands: &Path, days: usize) -> Result<()> {
    let command =
        |line| Some(serde_json::from_str::<Value>(line).ok()?.get("command")?.as_str()?.to_owned());
    let text = read(commands)?;
    let commands = Vec::from_iter(text.lines().filter_map(command));
    let mut projects = Vec::new();
    for root in fs::read_dir(folder)?.flatten().map(|it| it.path()).filter(|it| it.is_dir()) {
        let mut files = Vec::new();
        sources(&root, &mut files)?;
        projects.extend((files.len() >= FILES.start).then_some((root, files)));
    }
    projects.sort();
    let (user, mut dice, began) = (super::user()?, Dice(1), Instant::now());
    for number in 0..days * SESSIONS_A_DAY {
        let (original, originals) = dice.pick(&projects)?;
        let (root, mut files) = (user.path().join(format!("project-{number}")), Vec::new());
        fs::create_dir_all(root.join(".git"))?;
        for file in originals {
            let copy = root.join(file.strip_prefix(original)?);
            fs::create_dir_all(copy.parent().context("no folder")?)?;
            files.push(fs::copy(file, &copy).map(|_| copy)?);
        }
        let conversation = Conversation::open(&user, format!("session {number}"), &root)?;
        let (dice, opened) = (&mut dice, Vec::new());
        let mut session = Session { conversation, dice, root, files, opened, elsewhere: &projects };
        for count in 0..ACTIONS_A_SESSION {
            if count % ACTIONS_A_PROMPT == 0 {
                let prompt = session.new_text(10)?;
                session.conversation.0.prompt(&prompt)?;
            }
            session.act(&commands)?;
        }
        fs::remove_dir_all(session.root)?;
    }
    let (actions, time) = (days * SESSIONS_A_DAY * ACTIONS_A_SESSION, began.elapsed().as_secs());
    writeln!(
        io::stdout(),
        "{actions} actions of {days} days, from {} projects, in {time} s",
        projects.len()
    )?;
    report(&user)
}

/// From a gate that has ended, so that all is in the database.
fn report(user: &User) -> Result<()> {
    let (home, mut out) = (user.path().join(".sneck"), io::stdout());
    // This program's parent is the agent, so a person's command must not descend from it.
    let person = |command: &str| {
        let (mut detached, began) = (user.command("setsid"), Instant::now());
        let script = r#"while kill -0 "$2" 2>/dev/null; do sleep 0.01; done; "$0" "$1" 2>&1"#;
        let start = format!(r#"sh -c '{script}' "$0" "$1" $$ &"#);
        detached.args(["sh", "-c", &start, crate::support::SNECK, command]);
        let mut parent = detached.stdout(Stdio::piped()).spawn()?;
        let said = parent.wait().and(Ok(parent.stdout))?.context("no pipe")?;
        anyhow::Ok((io::read_to_string(said)?, began.elapsed().as_secs_f64()))
    };
    let size = || {
        user.stop_gate()?;
        let files = fs::read_dir(&home)?.flatten().filter_map(|entry| entry.metadata().ok());
        anyhow::Ok(files.filter(|it| it.is_file()).map(|it| it.len()).sum::<u64>() as f64 / 1e6)
    };
    let before = size()?;
    let (compacted, time) = person("compact")?;
    ensure!(compacted.contains("now takes"), "{compacted}");
    let (peak, after) = (megabytes(user.gate()?, "VmHWM")?, size()?);
    writeln!(
        out,
        "the home's files: {before:.1} MB unpacked, {after:.1} MB packed ({:.1}x)",
        before / after
    )?;
    writeln!(out, "packing took {time:.1} s, and {peak:.0} MB of memory")?;
    let sql = rusqlite::Connection::open(home.join("sneck.db"))?;
    for (table, column) in [
        ("packs", "leaves"),
        ("packed_payloads", "details"),
        ("packed_payloads", "bodies"),
        ("packed_memory", "chunks"),
        ("sessions", "state"),
    ] {
        let query = format!("SELECT total(length({column})) / 1e6 FROM {table}");
        let size: f64 = sql.query_row(&query, [], |row| row.get(0))?;
        writeln!(out, "{size:8.1} MB  {table}.{column}")?;
    }
    let saved = user.command("du").arg("-sm").arg(home.join("undo")).output()?.stdout;
    let saved = String::from_utf8(saved)?;
    writeln!(
        out,
        "saved files, which have limits of their own: {} MiB",
        saved.split('\t').next().unwrap_or("0")
    )?;
    let (verified, time) = person("verify")?;
    ensure!(verified.starts_with("VERIFIED") && !verified.contains("payload"), "{verified}");
    Ok(writeln!(out, "all of it verifies, in {time:.1} s")?)
}
