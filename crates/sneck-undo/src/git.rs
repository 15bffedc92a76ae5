//! What saving and restoring must know of git beyond its files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sneck_os::path::canonical;

use crate::version::GitPart;

/// The git folder that a work tree shares with others.
pub struct Shared {
    pub folder: PathBuf,
    /// The state and branch of each other work tree, which change while this one's commands run.
    pub foreign: Vec<PathBuf>,
}

impl Shared {
    pub fn of(work_tree: &Path) -> Option<Self> {
        let mut own = work_tree.join(".git");
        if let Some(pointer) = first_line(&own) {
            own = canonical(work_tree.join(pointer.strip_prefix("gitdir: ")?)).ok()?;
        }
        let folder = match first_line(&own.join("commondir")) {
            Some(common) => canonical(own.join(common)).ok()?,
            None => own.clone(),
        };
        GitPart::of(&folder)?;
        let linked = fs::read_dir(folder.join("worktrees")).into_iter().flatten().flatten();
        let all = linked.map(|entry| entry.path()).chain([folder.clone()]);
        let mut foreign = Vec::new();
        for other in all.filter(|other| *other != own) {
            foreign.extend(branch_of(&other).map(|branch| folder.join(branch)));
            let state = ["HEAD", "ORIG_HEAD", "COMMIT_EDITMSG", "index", "logs/HEAD"];
            foreign.extend(state.map(|name| other.join(name)));
        }
        Some(Self { folder, foreign })
    }
}

/// The ref that `HEAD` names.
pub fn branch_of(git_folder: &Path) -> Option<String> {
    first_line(&git_folder.join("HEAD"))?.strip_prefix("ref: ").map(String::from)
}

fn first_line(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|file| file.is_file() && file.len() < 8192)?;
    fs::read_to_string(file).ok()?.lines().next().map(String::from)
}

/// A ref's value in `packed-refs`, as its own file would hold it.
pub fn packed(git_folder: &Path, loose: &Path) -> Option<String> {
    let (name, file) =
        (loose.strip_prefix(git_folder).ok()?.to_str()?, git_folder.join("packed-refs"));
    let all = fs::read_to_string(file.is_file().then_some(file)?).ok()?;
    let line = all.lines().find_map(|line| line.split_once(' ').filter(|(_, it)| *it == name));
    line.map(|(id, _)| format!("{id}\n"))
}

/// The stash's list without what the action added and with what it removed, and its newest entry.
pub fn merge_stashes([before, after, current]: [&[u8]; 3]) -> Option<(String, Option<String>)> {
    // Dropping an entry rewrites the first field of the next.
    let entries = |list| {
        let lines = str::from_utf8(list).ok()?.lines();
        lines.map(|line| Some(line.split_once(' ')?.1)).collect::<Option<Vec<&str>>>()
    };
    let [before, after, current] = [entries(before)?, entries(after)?, entries(current)?];
    let older = before.iter().filter(|it| current.contains(it) || !after.contains(it));
    let newer = current.iter().filter(|it| !before.contains(it) && !after.contains(it));
    let (mut list, mut newest) = (String::new(), None::<&str>);
    for entry in older.chain(newer) {
        let id = entry.split(' ').next()?;
        list += &format!("{} {entry}\n", newest.map_or("0".repeat(id.len()), String::from));
        newest = Some(id);
    }
    Some((list, newest.map(|id| format!("{id}\n"))))
}

pub enum MergedIndex {
    AsBefore,
    AsNow,
    New(Vec<u8>),
}

/// Takes back what the action staged, entry by entry, where that entry has not changed since.
/// Bytes cannot be compared, since even `git status` rewrites the file.
pub fn merge_indexes(git_folder: &Path, versions: [&[u8]; 3]) -> Option<MergedIndex> {
    let scratch = sneck_os::file::private_temp_folder().ok()?;
    let file = scratch.path().join("index");
    let git = |arguments: &[&str], input: Stdio| {
        let mut command = Command::new("git");
        // No setting of the repository may start a program, or make git write there.
        let search_path = std::env::var_os("PATH").map(|path| ("PATH", path));
        sneck_os::process::without_variables(&mut command).envs(search_path);
        command.env("GIT_INDEX_FILE", &file).env("GIT_DIR", git_folder).current_dir(scratch.path());
        for setting in ["core.fsmonitor=false", "core.hooksPath=/dev/null", "core.splitIndex=false"]
        {
            command.args(["-c", setting]);
        }
        let output = command.arg("--work-tree=.").args(arguments).stdin(input).output().ok()?;
        output.status.success().then_some(output.stdout)
    };
    let entries = |index: &[u8]| {
        let mut entries = BTreeMap::<Vec<u8>, Vec<u8>>::new();
        let _none_yet = fs::remove_file(&file);
        if !index.is_empty() {
            fs::write(&file, index).ok()?;
            let listing = git(&["ls-files", "--stage", "-z"], Stdio::null())?;
            for line in listing.split_inclusive(|&byte| byte == 0) {
                let name = line.splitn(2, |&byte| byte == b'\t').nth(1)?;
                entries.entry(name.into()).or_default().extend(line);
            }
        }
        Some(entries)
    };
    let [before, after, current] = versions;
    let [before, after, current] = [entries(before)?, entries(after)?, entries(current)?];
    if before == after || before == current {
        return Some(MergedIndex::AsNow);
    } else if current == after {
        return Some(MergedIndex::AsBefore);
    }
    let mut orders = Vec::new();
    for name in BTreeSet::from_iter(before.keys().chain(after.keys())) {
        let [before, after, current] = [&before, &after, &current].map(|index| index.get(name));
        if before != after && current == after {
            let id = before.or(after)?.split(|&byte| byte == b' ').nth(1)?;
            orders.extend([b"0 ".as_slice(), id, b"\t", name].concat());
            orders.extend(before.into_iter().flatten());
        }
    }
    if orders.is_empty() {
        return Some(MergedIndex::AsNow);
    }
    let mut input = tempfile::tempfile().ok()?;
    input.write_all(&orders).and_then(|()| input.rewind()).ok()?;
    git(&["update-index", "-z", "--index-info"], input.into())?;
    fs::read(&file).ok().map(MergedIndex::New)
}
