//! A user with a home and a project of their own.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, SNECK, Scratch, feed};

const SYSTEM_PATH: &str = match cfg!(windows) {
    true => r"C:\Windows\System32;C:\Windows\System32\WindowsPowerShell\v1.0",
    false => "/usr/bin:/bin",
};

pub struct User {
    pub scratch: Scratch,
    pub home: PathBuf,
    pub project: PathBuf,
}

impl Ran {
    #[track_caller]
    pub(super) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    pub(super) fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub fn run(command: Command, input: &str) -> Ran {
    feed(command, input).into()
}

impl User {
    pub fn new() -> Self {
        let scratch = Scratch::new();
        Self { home: scratch.user_home.clone(), project: scratch.project.clone(), scratch }
    }

    /// With a `PATH` on which the developer's own agents are not found.
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = self.scratch.command(words[0]);
        command.args(&words[1..]).env("PATH", SYSTEM_PATH);
        command
    }

    pub fn sneck(&self, arguments: &[&str]) -> Ran {
        run(self.command(&[&[SNECK], arguments].concat()), "")
    }

    /// `path` is relative to the home.
    pub fn write(&self, path: &str, text: impl ToString) -> String {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text.to_string()).unwrap();
        path.to_str().unwrap().to_owned()
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.home.join(path)).unwrap()
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{text}");
        self.write(path, text.replacen(old, new, 1));
    }

    pub fn log(&self) -> Vec<Value> {
        self.scratch.log()
    }

    /// Every file and directory in the home but sneck's own.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, Option<String>> {
        let (mut found, mut pending) = (BTreeMap::new(), vec![self.home.clone()]);
        while let Some(path) = pending.pop() {
            let children = fs::read_dir(&path).into_iter().flatten().map(|it| it.unwrap().path());
            pending.extend(
                children.filter(|child| !child.ends_with(".sneck") && !child.ends_with(".git")),
            );
            found.insert(path.clone(), fs::read_to_string(path).ok());
        }
        found
    }

    /// The entry of a server that lists the tools in `NAME.json`, and then those in
    /// `NAME.json.2` if there is such a file. It finds them by its environment and directory.
    pub fn server(&self, name: &str, tools: &[(&str, &str)]) -> Value {
        let tools = tools.iter().map(|(name, description)| {
            json!({ "name": name, "description": description, "inputSchema": { "type": "object" } })
        });
        self.write(&format!("servers/{name}.json"), Value::from_iter(tools));
        json!({
            "command": "sh",
            "args": [self.write("servers/server.sh", include_str!("server.sh"))],
            "env": { "TOOLS": format!("{name}.json") },
            "cwd": self.home.join("servers"),
        })
    }
}
