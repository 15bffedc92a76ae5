//! Where Cursor's shell is. It stays where a command has gone, and the events do not say so.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use sneck_core::{AbsPath, Json, Surroundings};
use sneck_door::Home;
use sneck_shell::Programs;

use super::event::folder;
use crate::store;

/// A conversation that has not moved for this long is over.
const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct ShellDirectory {
    file: PathBuf,
}

impl ShellDirectory {
    pub fn of(home: &Home, conversation: &str) -> Self {
        Self { file: home.path().join("shells").join(store::sha256(conversation)) }
    }

    fn get(&self) -> Option<String> {
        fs::read_to_string(&self.file).ok()
    }

    /// The input with that directory, in which the command is then judged as well: Cursor may
    /// have started a new shell since.
    pub fn added_to(&self, input: &str) -> Option<String> {
        let directory = ("directory".to_owned(), Json::String(self.get()?));
        let members = Json::parse(input).ok()?.members().to_vec();
        Some(Json::Object(members.into_iter().chain([directory]).collect()).to_string())
    }

    /// Follows a command that has run.
    pub fn follow(&self, input: &str, surroundings: &Surroundings) -> Option<()> {
        let input = Json::parse(input).ok()?;
        let command = input.text("command")?;
        let given = input.text("working_directory").and_then(folder);
        if given.is_none() && !["cd", "pushd"].iter().any(|word| command.contains(word)) {
            return None;
        }
        let start = given.or_else(|| AbsPath::parse(&self.get()?));
        let cwd = start.unwrap_or_else(|| surroundings.cwd.clone());
        let before = Surroundings { cwd, ..surroundings.clone() };
        let mut after = sneck_shell::directories_after(command, &before, &Programs::builtin());
        after.retain(|it| sneck_os::path::native(it).is_dir());
        let directory = after.iter().find(|it| **it != before.cwd).or(after.first())?;
        if *directory == surroundings.cwd {
            return fs::remove_file(&self.file).ok();
        }
        for other in self.file.parent()?.read_dir().into_iter().flatten().flatten() {
            if other.metadata().ok()?.modified().ok()?.elapsed().is_ok_and(|age| age > KEPT) {
                fs::remove_file(other.path()).ok()?;
            }
        }
        store::rewrite(&self.file, directory.as_str()).ok()
    }
}
