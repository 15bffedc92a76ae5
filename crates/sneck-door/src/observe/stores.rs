//! Finds the files and variables that hold the user's secrets, which the gate may not open itself.
//!
//! The session keeps the stamps of what it was told, so a later door only compares stamps.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use sneck_catalog::build_output::{ALWAYS, BESIDE_A_MANIFEST, IF_IGNORED};
use sneck_catalog::{AGENTS, CREDENTIAL_STORES, NOT_CREDENTIALS, is_in_project, matches};
use sneck_core::{AbsPath, Surroundings};
use sneck_os::file::Stamp;
use sneck_os::path::{native, portable};
use sneck_proto::{SecretSource, SecretSourceKind};

use super::read_text;

/// Calls that follow each other faster than a model can think share one look.
const PAUSE: Duration = Duration::from_millis(50);
/// How often new stores are looked for in the home, and large files are read again: an agent
/// rewrites its settings all the time.
const HOME_SECONDS: u64 = 30;
const LARGE_BYTES: u64 = 32 << 10;
const MOST_WATCHED: usize = 256;
const MOST_IN_A_WORKSPACE: usize = 10_000;
const MOST_IN_A_STORE: usize = 48;
/// Their files are encrypted or databases, and on macOS opening one raises a question.
const UNREAD_STORES: &[&str] = &["browsers", "the system", "GnuPG"];

pub(crate) struct Stores {
    around: Surroundings,
    stamps: BTreeMap<String, u64>,
    looked: Option<Instant>,
    news: Vec<(SecretSource, String)>,
}

impl Stores {
    pub fn new(
        around: &Surroundings,
        project: Option<&AbsPath>,
        stamps: BTreeMap<String, u64>,
    ) -> Self {
        let mut around = around.clone();
        around.workspace.extend(project.cloned());
        Self { around, stamps, looked: None, news: Vec::new() }
    }

    pub fn watch(&mut self, roots: &[AbsPath]) {
        self.around.workspace.extend_from_slice(roots);
        self.looked = None;
    }

    /// What the session has not been told, each with its text.
    pub fn changed(&mut self) -> Vec<(SecretSource, String)> {
        if self.looked.is_some_and(|then| then.elapsed() < PAUSE) {
            return Vec::new();
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let is_due = self.stamps.get("~").is_none_or(|then| now.abs_diff(*then) >= HOME_SECONDS);
        let known = self.stamps.keys().filter_map(AbsPath::parse);
        for path in Vec::from_iter(known) {
            if !path.ends_with('/') {
                self.file(path, is_due);
            } else if self.folder(&native(&path)) {
                self.search(&native(&path), false);
            }
        }
        if is_due {
            self.tell("~".into(), now, SecretSourceKind::Folder, String::new());
            self.search_home();
        }
        for root in self.around.workspace.clone() {
            if !self.stamps.contains_key(&format!("{root}/")) && self.folder(&native(&root)) {
                self.search(&native(&root), true);
            }
        }
        if self.looked.replace(Instant::now()).is_none() {
            self.variables();
        }
        std::mem::take(&mut self.news)
    }

    fn tell(&mut self, name: String, stamp: u64, kind: SecretSourceKind, text: String) {
        self.stamps.insert(name.clone(), stamp);
        self.news.push((SecretSource { name, stamp, kind }, text));
    }

    fn new_stamp(&self, path: &str) -> Option<Stamp> {
        let known = self.stamps.get(path);
        let has_room = known.is_some() || self.stamps.len() < MOST_WATCHED;
        has_room
            .then(|| Stamp::of(native(&AbsPath::from_root(path))))?
            .filter(|stamp| Some(&stamp.changed_ns) != known)
    }

    /// Watches it, and says whether it is new or has changed.
    fn folder(&mut self, path: &Path) -> bool {
        let name = format!("{}/", portable(path).trim_end_matches('/'));
        let Some(stamp) = self.new_stamp(&name) else { return false };
        self.tell(name, stamp.changed_ns, SecretSourceKind::Folder, String::new());
        true
    }

    fn file(&mut self, path: AbsPath, even_if_large: bool) {
        let stamp = self.new_stamp(&path).filter(|it| even_if_large || it.bytes <= LARGE_BYTES);
        let Some(stamp) = stamp else { return };
        let home = &self.around.user_home;
        let usual = self.around.usual_paths(&path).next().unwrap_or_else(|| path.clone());
        let kind = match sneck_catalog::holds_only_secrets(&usual, home) {
            true => SecretSourceKind::Credentials,
            false => SecretSourceKind::Settings,
        };
        let is_worth_reading = kind == SecretSourceKind::Settings || stamp.bytes <= 8 * LARGE_BYTES;
        let content = is_worth_reading.then(|| read_text(&native(&path))).flatten();
        let content = content.filter(|text| !text.contains('\0')).unwrap_or_default();
        self.tell(path.into(), stamp.changed_ns, kind, content);
    }

    fn variables(&mut self) {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let variables = Vec::from_iter(variables);
        let mut hasher = DefaultHasher::new();
        variables.hash(&mut hasher);
        let name = format!("${:x}", hasher.finish());
        if !self.stamps.contains_key(&name) {
            let text = serde_json::to_string(&variables).unwrap_or_default();
            self.tell(name, 0, SecretSourceKind::Variables, text);
        }
    }

    fn search_home(&mut self) {
        let home = self.around.user_home.clone();
        let stores = CREDENTIAL_STORES.iter().filter(|it| !UNREAD_STORES.contains(&it.name));
        let logins = AGENTS.iter().flat_map(|agent| agent.logins);
        let settings = sneck_catalog::settings_with_tokens().filter(|it| !it.contains("backup"));
        let patterns = stores.flat_map(|store| store.paths).chain(logins).copied().chain(settings);
        for pattern in patterns.chain(["/run/secrets"]).filter(|_| !home.is_empty()) {
            // Of what may lie anywhere, the home's top has those with a fixed name.
            let anywhere = pattern.strip_prefix("**/").filter(|name| !name.contains('*'));
            let usual = match anywhere.or(pattern.strip_prefix("~/")) {
                Some(below) => home.join(below),
                None if pattern.starts_with('/') => AbsPath::from_root(pattern),
                None => continue,
            };
            let moved = self.around.moved.iter().filter_map(|moved| {
                let inside = usual.strip_prefix(&*moved.usual);
                let inside = inside.or(moved.usual.starts_with(&*usual).then_some(""))?;
                AbsPath::parse([&moved.actual, inside].concat())
            });
            for path in Vec::from_iter(moved).into_iter().chain([usual]) {
                match path.parent().filter(|_| path.name().contains('*')) {
                    Some(folder) => entries(&native(&folder))
                        .filter(|(_, own, _)| matches(path.name(), own, ""))
                        .for_each(|(path, ..)| self.store(path)),
                    None => self.store(native(&path)),
                }
            }
        }
    }

    /// A file, or the files in a folder.
    fn store(&mut self, path: PathBuf) {
        let mut queue = VecDeque::from([path]);
        for _ in 0..MOST_IN_A_STORE {
            let Some(path) = queue.pop_front() else { break };
            let Ok(found) = fs::metadata(&path) else { continue };
            let path = portable(path);
            if is_public(&path) {
                continue;
            } else if found.is_file() {
                self.file(path, true);
                continue;
            }
            let is_unread = |name: &str| {
                [".git", "logs", ".log", ".gpg", ".db"].iter().any(|end| name.ends_with(end))
            };
            let inside = entries(&native(&path)).filter(|(_, name, _)| !is_unread(name));
            queue.extend(inside.take(MOST_IN_A_STORE).map(|(path, ..)| path));
        }
    }

    /// The nearest folders first, so that in a large workspace the deepest are what is left out.
    fn search(&mut self, start: &Path, descends: bool) {
        let anywhere = sneck_catalog::credentials().chain(sneck_catalog::likely_credentials());
        let servers = AGENTS.iter().flat_map(|agent| agent.servers).copied();
        let names = anywhere.filter_map(|pattern| pattern.strip_prefix("**/"));
        let names = Vec::from_iter(names.chain(servers.filter(|it| is_in_project(it))));
        let (mut queue, mut left) = (VecDeque::from([start.to_owned()]), MOST_IN_A_WORKSPACE);
        while let Some(folder) = queue.pop_front().filter(|_| left > 0) {
            for (path, name, is_folder) in entries(&folder).take(left) {
                left -= 1;
                if is_folder {
                    let is_made = || {
                        [ALWAYS, BESIDE_A_MANIFEST, IF_IGNORED].iter().any(|it| it.contains(&name))
                    };
                    queue.extend((descends && name != ".git" && !is_made()).then_some(path));
                } else if names.iter().any(|pattern| matches(pattern, &name, "")) {
                    self.folder(&folder);
                    self.store(path);
                }
            }
        }
    }
}

fn is_public(path: &str) -> bool {
    let lists = ["**/known_hosts*", "**/authorized_keys", "**/.ssh/config"];
    NOT_CREDENTIALS.iter().chain(&lists).any(|pattern| matches(pattern, path, ""))
}

/// Each with its name, and whether it is a folder and no link to one.
fn entries(folder: &Path) -> impl Iterator<Item = (PathBuf, String, bool)> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| {
        let is_folder = entry.file_type().is_ok_and(|it| it.is_dir());
        Some((entry.path(), entry.file_name().into_string().ok()?, is_folder))
    })
}
