//! What the command itself has done to files so far. The door's facts are from before it starts.

use std::collections::BTreeMap;

use sneck_core::text::matches;
use sneck_core::{AbsPath, EffectKind, PathTarget, System, Target, same_name};

use super::Walker;
use crate::value::{Argument, Taint, Value};

/// Files that define what a project's tasks run.
const TASK_FILES: [&str; 12] = [
    "*makefile*",
    "*.mk",
    "package.json",
    "justfile",
    "taskfile.yml",
    "taskfile.yaml",
    "mise.toml",
    "rakefile",
    "build.rs",
    "gradlew",
    "mvnw",
    "tox.ini",
];

/// A path that stands for another, after a link or a move.
#[derive(PartialEq)]
struct Alias {
    path: AbsPath,
    source: Target,
    moved: bool,
}

#[derive(Default)]
pub(crate) struct KnownFiles {
    system: System,
    /// Here and in `foreign`, a path stands as its [`System::key`].
    contents: BTreeMap<AbsPath, Value>,
    aliases: Vec<Alias>,
    pipes: Vec<Value>,
    /// The directories made, each with the number of the step that makes it.
    pub(super) directories: Vec<(AbsPath, usize)>,
    /// Directories whose tasks are not the project's own: cloned, or defined by this command.
    foreign: Vec<AbsPath>,
}

const PIPES: &str = "/dev/fd/6";

impl KnownFiles {
    pub(super) fn on(system: System) -> Self {
        Self { system, ..Self::default() }
    }

    /// Names a process substitution.
    pub(super) fn pipe(&mut self, content: Value) -> String {
        self.pipes.push(content);
        format!("{PIPES}{}", self.pipes.len() - 1)
    }

    pub(super) fn size(&self) -> usize {
        self.contents.len() + self.aliases.len() + self.foreign.len()
    }

    pub(super) fn was_written(&self, path: &AbsPath) -> bool {
        let path = self.system.key(path);
        self.contents.contains_key(&*path)
            || self.aliases.iter().any(|alias| path.is_within(&self.system.key(&alias.path)))
    }

    pub(super) fn is_foreign(&self, path: &AbsPath) -> bool {
        self.system.key(&path.normal()).is_within_any(&self.foreign)
    }

    pub(super) fn note_change(&mut self, path: &AbsPath, kind: EffectKind) {
        let content =
            self.contents.entry(self.system.key(&path.normal()).into_owned()).or_default();
        let origin = if kind == EffectKind::Delete { Taint::Local } else { content.origin };
        *content = Value::unknown().with_origin(origin);
    }

    /// The other places that an effect on this path reaches.
    pub(super) fn aliased(&self, target: &PathTarget, kind: EffectKind) -> Vec<Target> {
        let reached = |alias: &Alias| {
            let below = below(&target.path, &alias.path, target.glob, self.system);
            let covers = target.recursive
                && self.system.key(&alias.path).is_within(&self.system.key(&target.fixed_start()));
            let below = match below {
                Some(below) if alias.moved || !below.is_empty() || !target.link_itself => below,
                None if alias.moved && covers && kind == EffectKind::Delete => String::new(),
                _ => return None,
            };
            Some(match &alias.source {
                Target::Path(source) => Target::Path(PathTarget {
                    path: AbsPath::from_root(&format!("{}{below}", source.path)),
                    glob: source.glob || target.glob,
                    recursive: source.recursive || target.recursive,
                    ..target.clone()
                }),
                unresolved => unresolved.clone(),
            })
        };
        self.aliases.iter().filter_map(reached).collect()
    }
}

/// The rest of `path` from where it passes through `through`, with any later `..` kept.
fn below(path: &AbsPath, through: &AbsPath, glob: bool, system: System) -> Option<String> {
    // `/private/tmp` is `/tmp` on macOS.
    let is_private = |name: &str| system == System::MacOs && same_name(name, "private");
    let wanted: Vec<_> = through.names().skip_while(|name| is_private(name)).collect();
    let is_same = |(name, wanted): (&&str, &&str)| {
        name == wanted
            || (!system.is_linux() && same_name(name, wanted))
            || (glob && (name.contains(['?', '[']) || matches(name, wanted)))
    };
    let mut walked = Vec::new();
    let mut names = path.split('/');
    while let Some(name) = names.next() {
        match name {
            "" | "." => {}
            ".." => drop(walked.pop()),
            name if walked.is_empty() && is_private(name) => {}
            name => walked.push(name),
        }
        if walked.len() == wanted.len() && walked.iter().zip(&wanted).all(is_same) {
            return Some(names.flat_map(|name| ["/", name]).collect());
        }
    }
    None
}

impl Walker<'_> {
    /// The plain paths that an argument may name.
    pub fn paths(&mut self, file: &Argument) -> Vec<AbsPath> {
        let plain = |target| match target {
            Target::Path(target) if !target.glob => Some(target.path.normal()),
            _ => None,
        };
        self.targets(file).into_iter().filter_map(plain).collect()
    }

    pub fn content(&mut self, file: &Argument) -> Value {
        let known = if ["-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"].contains(&&*file.text) {
            Some(Value::clone(&self.input))
        } else if ["/dev/null", "/dev/zero", "/dev/urandom", "/dev/random"].contains(&&*file.text) {
            // Nothing worth keeping, so writing it to a file only destroys that file.
            Some(Value::default())
        } else if let Some(index) = file.text.strip_prefix(PIPES) {
            index.parse().ok().and_then(|index: usize| self.files.pipes.get(index)).cloned()
        } else {
            let paths = self.paths(file);
            paths
                .iter()
                .filter_map(|path| self.files.contents.get(&*self.files.system.key(path)))
                .max_by_key(|content| content.origin)
                .cloned()
        };
        let Some(mut content) = known else { return Value::unknown() };
        self.spend(content.size());
        // A write that may not have happened leaves the old content, which is not known.
        if !file.text.starts_with("/dev/") && !file.is("-") {
            content.append(Value::unknown());
        }
        content
    }

    pub fn remember_content(&mut self, file: &Argument, content: &Value) {
        for path in self.paths(file) {
            if !self.spend(content.size())
                || path.starts_with("/dev/") && !path.starts_with("/dev/shm/")
            {
                continue;
            }
            if TASK_FILES.iter().any(|pattern| matches(pattern, &path.name().to_ascii_lowercase()))
            {
                self.mark_foreign(&file.with_text(&path.parent().unwrap_or_default()));
            }
            self.files.contents.insert(self.files.system.key(&path).into_owned(), content.clone());
        }
    }

    /// After `[ -f .env ] ||`, a copy to `.env` overwrites nothing.
    pub(super) fn test_for_file(&mut self, words: &[Argument]) {
        let (is_negated, test, file) = match words {
            [test, file] => (false, test, file),
            [not, test, file] if not.is("!") => (true, test, file),
            _ => return,
        };
        self.test_for_emptiness(is_negated, &test.text, file);
        // A test goes through links, so `link/..` may be another place than it reads as.
        if !["-f", "-e", "-s"].contains(&&*test.text)
            || file.text.is_empty()
            || self.state.directories.len() > 1
            || file.text.contains("..")
            || file.text.ends_with(['/', '.'])
        {
            return;
        }
        let mut without = self.state.clone();
        without.absent = self.paths(file).into();
        self.failed =
            Some(if is_negated { std::mem::replace(&mut self.state, without) } else { without });
    }

    /// Whether this command has made the directory.
    pub fn was_made(&mut self, directory: &Argument) -> bool {
        let paths = self.paths(directory);
        self.spend(self.files.directories.len() * 16);
        self.files.directories.iter().any(|(made, _)| paths.contains(made))
    }

    pub fn remember_download(&mut self, file: &Argument) {
        self.store(file, Value::unknown().with_origin(Taint::Download), false);
    }

    pub fn mark_foreign(&mut self, directory: &Argument) {
        for path in self.paths(directory) {
            let path = self.files.system.key(&path).into_owned();
            if self.spend(self.files.size() * 16) && !self.files.foreign.contains(&path) {
                self.files.foreign.push(path);
            }
        }
    }

    pub fn remember_alias(&mut self, path: &Argument, source: &Argument, moved: bool) {
        let mut sources = self.targets(source);
        for source in sources.clone() {
            if let Target::Path(source) = source {
                sources.extend(self.files.aliased(&source, EffectKind::Read));
            }
        }
        let paths = self.targets(path).into_iter().filter_map(|target| match target {
            Target::Path(target) => Some(target.fixed_start()),
            _ => None,
        });
        for path in paths {
            for source in &sources {
                let alias = Alias { path: path.clone(), source: source.clone(), moved };
                if self.spend(self.files.size() * 64) && !self.files.aliases.contains(&alias) {
                    self.files.aliases.push(alias);
                }
            }
        }
    }

    pub(super) fn alias_cost(&self, target: &PathTarget) -> usize {
        self.files.aliases.len() * (target.path.len() + 64)
    }
}
