//! Which versions of a file are the team's: those in commits that the sandbox did not make.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sneck_core::{AllowedHost, Egress};
use sneck_door::observe::Git;

use crate::layout::Repository;

const PATIENCE: Duration = Duration::from_secs(15);
const MOST_NOTES: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct History {
    pub repository: Repository,
    /// The commits that refs named before the sandbox changed any, one on each line.
    known: Option<String>,
    /// The refs that it has changed, as paths in the repository.
    written: BTreeSet<PathBuf>,
}

impl History {
    pub fn new(repository: Repository) -> Self {
        Self { repository, known: None, written: BTreeSet::new() }
    }

    fn git(&self) -> Git<'_> {
        Git { root: &self.repository.tree, deadline: Instant::now() + PATIENCE }
    }

    /// Only plumbing, which runs no program that the repository names. Empty if git fails.
    fn ask(&self, arguments: &[&str], input: &str) -> String {
        let arguments = [&["--no-replace-objects", "--literal-pathspecs"], arguments].concat();
        self.git().answer(&arguments, input).unwrap_or_default()
    }

    pub fn remember_commits(&mut self) {
        if self.known.is_none() {
            self.known = Some(self.ask(&["rev-list", "--no-walk", "--all"], "") + &self.stashes());
        }
    }

    fn stashes(&self) -> String {
        self.ask(&["rev-list", "--walk-reflogs", "refs/stash", "--"], "")
    }

    /// Whether that is news.
    pub fn note_write(&mut self, path: &Path) -> bool {
        let Ok(name) = path.strip_prefix(&self.repository.history) else { return false };
        let is_ref = ["refs", "packed-refs", "reftable"].iter().any(|it| name.starts_with(it))
            || name.ends_with("HEAD");
        // One note stands for the thousands of refs that a fetch can write.
        let depth = if self.written.len() < MOST_NOTES { usize::MAX } else { 1 };
        let name = name.iter().take(depth).collect();
        is_ref && path.extension() != Some("lock".as_ref()) && {
            self.remember_commits();
            self.written.insert(name)
        }
    }

    /// With what a person has committed or fetched meanwhile.
    pub fn others_commits(&self) -> String {
        let mut commits = self.known.clone().unwrap_or_default();
        if !self
            .written
            .iter()
            .any(|it| it.starts_with("packed-refs") || it.starts_with("reftable"))
        {
            let format = "--format=%(objectname) %(refname) %(symref)";
            for line in self.ask(&["for-each-ref", format], "").lines() {
                if let [commit, name, ""] = line.split(' ').collect::<Vec<_>>().as_slice()
                    && !Path::new(name).ancestors().any(|it| self.written.contains(it))
                {
                    commits.extend([commit, "\n"]);
                }
            }
        }
        commits
    }

    /// A sandbox can write any ref, so only a remote itself can say what was fetched from it. The
    /// sandbox may have chosen the address too, so that must be one that it could reach itself.
    pub fn published_commits(&self, hosts: &[AllowedHost], writable: &[PathBuf]) -> String {
        let is_trusted = |url: &str| match url.split_once("://") {
            Some((scheme @ ("http" | "https"), rest)) => {
                let authority = rest.split('/').next().and_then(|it| it.rsplit('@').next());
                let to = authority
                    .filter(|_| !rest.contains(['?', '#', '\\']))
                    .and_then(|it| it.parse::<AllowedHost>().ok());
                to.is_some_and(|to| {
                    let port = to.port.unwrap_or(if scheme == "http" { 80 } else { 443 });
                    hosts.iter().any(|it| it.admits(&to.host, port) == Egress::Named)
                })
            }
            _ => {
                Path::new(url).is_absolute()
                    && !writable.iter().any(|it| Path::new(url).starts_with(it))
            }
        };
        let remotes = self.ask(&["config", "--get-regexp", r"^remote\..*\.url$"], "");
        let urls = remotes.lines().filter_map(|line| Some(line.split_once(' ')?.1)).map(|url| {
            let folder =
                self.repository.tree.join(url.trim_start_matches("file://")).canonicalize();
            folder.map_or(url.into(), |folder| folder.to_string_lossy().into_owned())
        });
        let list = |url: String| {
            let mut git = Command::new("git");
            git.args(["-c", "http.followRedirects=false", "ls-remote", "--heads", "--tags", &url]);
            git.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_DIR", "/dev/null")]).current_dir("/");
            self.git().output(git, Vec::new()).unwrap_or_default()
        };
        let listed: Vec<u8> = urls.filter(|url| is_trusted(url)).flat_map(list).collect();
        let listed = String::from_utf8_lossy(&listed);
        listed
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .flat_map(|it| [it.0, "\n"])
            .collect()
    }

    /// The ids that git may have for this file: with its line ends as they are, or plain.
    pub fn ids(&self, file: &Path) -> Vec<String> {
        if file.is_symlink() {
            return self.git().id_of_link(file).into_iter().collect();
        }
        let Some(size) = file.metadata().ok().filter(|it| it.is_file()).map(|it| it.len()) else {
            return Vec::new();
        };
        let mut ids = self.git().ids(&[file]).unwrap_or_default();
        let text = (size < 1 << 20).then(|| fs::read_to_string(file).ok()).flatten();
        if let Some(text) = text.filter(|text| text.contains("\r\n")) {
            let id =
                self.ask(&["hash-object", "--no-filters", "--stdin"], &text.replace("\r\n", "\n"));
            ids.extend(id.lines().map(String::from));
        }
        ids
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.repository.tree).unwrap_or(path).to_string_lossy().replace('\n', "")
    }

    /// Whether one of the commits, or one before them, has such a version at this path.
    pub fn has_version(&self, commits: &str, path: &Path, ids: &[String]) -> bool {
        let name = self.name(path);
        let walk = ["rev-list", "--ignore-missing", "--full-history", "--stdin", "--", &name];
        self.any_has(self.ask(&walk, commits).lines(), &name, ids)
    }

    pub fn is_stashed(&self, path: &Path, ids: &[String]) -> bool {
        let stashes = self.stashes();
        let with_untracked = stashes.lines().flat_map(|it| [it.to_owned(), format!("{it}^3")]);
        self.any_has(with_untracked, &self.name(path), ids)
    }

    fn any_has(
        &self,
        commits: impl Iterator<Item = impl AsRef<str>>,
        name: &str,
        ids: &[String],
    ) -> bool {
        let files: String = commits.map(|commit| format!("{}:{name}\n", commit.as_ref())).collect();
        let found = self.ask(&["cat-file", "--batch-check=%(objectname)"], &files);
        found.lines().any(|id| ids.iter().any(|own| own == id))
    }

    /// Whether `HEAD` lacks the file, and no commit but these and those before them took it away.
    pub fn is_absent_by(&self, commits: &str, path: &Path) -> bool {
        let name = self.name(path);
        let walk = ["rev-list", "--ignore-missing", "HEAD", "--stdin", "--", &name];
        self.ask(&["ls-tree", "HEAD", "--", &name], "").is_empty()
            && self.ask(&walk, &excluded(commits)).is_empty()
    }

    /// The versions of these files and folders in the commits that the sandbox has brought.
    pub fn new_versions(&self, settings: &[PathBuf]) -> HashSet<(PathBuf, String)> {
        if self.written.is_empty() {
            return HashSet::new();
        }
        let walk = ["rev-list", "--ignore-missing", "--all", "--stdin"];
        let commits = self.ask(&walk, &excluded(&self.others_commits()));
        let own = settings.iter().filter(|it| it.starts_with(&self.repository.tree));
        let names: Vec<_> = own.map(|path| self.name(path)).collect();
        let mut compare = vec![
            "diff-tree",
            "--stdin",
            "--root",
            "-r",
            "-m",
            "-z",
            "--no-commit-id",
            "--diff-filter=d",
            "--",
        ];
        compare.extend(names.iter().map(String::as_str));
        let changes = self.ask(&compare, &commits);
        let fields: Vec<_> = changes.split('\0').collect();
        let version = |[about, name]: &[&str; 2]| {
            Some((self.repository.tree.join(name), about.split(' ').nth(3)?.into()))
        };
        fields.as_chunks().0.iter().filter_map(version).collect()
    }
}

fn excluded(commits: &str) -> String {
    commits.lines().flat_map(|commit| ["^", commit, "\n"]).collect()
}
