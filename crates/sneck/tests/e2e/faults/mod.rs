//! The machine misbehaves: full and read-only disks, a stepping clock, processes that die.

mod agents;
mod machine;
mod run;
mod spenders;
mod strikes;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use crate::support::{Ran, SNECK, Scratch};

/// sneck as a package manager installs it: under a name that an upgrade gives to another file.
struct Installed {
    path: PathBuf,
    spare: PathBuf,
}

impl Installed {
    fn new(scratch: &Scratch) -> Self {
        let folder = scratch.user_home.join("bin");
        let (path, spare) = (folder.join("sneck"), folder.join("spare"));
        fs::create_dir(folder).unwrap();
        fs::hard_link(SNECK, &path).unwrap();
        // A file written by this process could stay open, and so unrunnable, in another test's child.
        Ran::from(scratch.command("cp").arg(SNECK).arg(&spare).output().unwrap()).ok();
        Self { path, spare }
    }

    fn upgrade(&self) {
        let former = self.path.with_extension("former");
        fs::hard_link(&self.path, &former).unwrap();
        fs::rename(&self.spare, &self.path).unwrap();
        fs::rename(former, &self.spare).unwrap();
    }
}

/// A gate whose clock is off by what the file says just then, such as `-2d`.
pub fn gate_with_clock(scratch: &Scratch, clock: &Path) -> Child {
    let mut gate = scratch.command("faketime");
    gate.args(["-m", "-f", "+0", "env", "-u", "FAKETIME", SNECK, "gate"]);
    gate.env("FAKETIME_TIMESTAMP_FILE", clock)
        .env("FAKETIME_NO_CACHE", "1")
        .env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    gate.stderr(Stdio::null()).spawn().unwrap()
}
