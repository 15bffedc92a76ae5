//! Makes, from outside, those changes to a repository's config that make git run nothing.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use sneck_core::text::matches;

const MOST_BYTES: u64 = 1 << 20;
#[rustfmt::skip]
const HARMLESS: [&str; 19] = [
    "remote.*.url", "remote.*.fetch", "remote.*.tagopt", "remote.*.gh-resolved",
    "branch.*.remote", "branch.*.merge", "branch.*.rebase", "branch.*.description",
    "user.name", "user.email", "pull.rebase", "pull.ff", "push.default", "push.autosetupremote",
    "fetch.prune", "core.autocrlf", "core.filemode", "color.*", "advice.*",
];

/// Whether `config` now holds what git has written to `lock`. It is written in place, since the
/// sandbox's read-only mount is on that very file.
pub fn take_over(lock: &Path, config: &Path) -> Option<()> {
    let mut bytes = Vec::new();
    let file = sneck_os::file::open_without_waiting(lock, false).ok()?;
    file.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
    let (old, new) = (entries(&fs::read(config).ok()?)?, entries(&bytes)?);
    let others = |all: &[String]| Vec::from_iter(all.iter().filter(|it| !is_harmless(it)).cloned());
    // In order, since the last of several values counts.
    (others(&old) == others(&new)).then_some(())?;
    fs::write(config, bytes).and_then(|()| fs::remove_file(lock)).ok()
}

/// Each a key, and its value on the next line.
fn entries(text: &[u8]) -> Option<Vec<String>> {
    let mut file =
        File::from(rustix::fs::memfd_create("config", rustix::fs::MemfdFlags::CLOEXEC).ok()?);
    file.write_all(text).and_then(|()| file.rewind()).ok()?;
    let mut git = Command::new("git");
    git.args(["config", "--file", "-", "--no-includes", "--null", "--list"]).current_dir("/");
    let listed =
        git.stdin(file).stderr(Stdio::null()).output().ok().filter(|it| it.status.success())?;
    Some(String::from_utf8(listed.stdout).ok()?.split_terminator('\0').map(String::from).collect())
}

/// `ext::COMMAND` and its kin name a program, and a dash begins an option.
fn is_harmless(entry: &str) -> bool {
    let (key, value) = entry.split_once('\n').unwrap_or((entry, ""));
    let is_usual =
        |(scheme, _): (&str, &str)| ["https", "http", "ssh", "git", "file"].contains(&scheme);
    HARMLESS.iter().any(|pattern| matches(pattern, key))
        && !value.contains("::")
        && !value.starts_with('-')
        && value.split_once("://").is_none_or(is_usual)
}
