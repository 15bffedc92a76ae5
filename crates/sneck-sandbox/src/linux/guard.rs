//! Decides the calls that `intercept` has stopped.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use sneck_core::EffectKind;
use sneck_core::text::visible;

use super::intercept::Request;
use crate::layout::{Access, Layout};
use crate::settings::Watch;

const MOST_WARNINGS: usize = 10;

pub struct Guard {
    pub layout: Layout,
    watch: Watch,
    warned_of: HashSet<String>,
}

impl Guard {
    pub fn new(layout: Layout, watch: Watch) -> Self {
        Self { layout, watch, warned_of: HashSet::new() }
    }

    /// Whether the call was git's replacing its config, and has been done for it.
    pub fn carry_out(&self, request: &Request) -> bool {
        let Request::Rename(lock, config) = request else { return false };
        config.ends_with("config")
            && *lock == config.with_extension("lock")
            && self.layout.repositories.iter().any(|it| config.parent() == Some(&it.history))
            && self.layout.access(lock) == Access::Write
            && self.layout.rules.against(config, EffectKind::Write).is_none()
            && super::git_config::take_over(lock, config).is_some()
    }

    pub fn judge(&mut self, caller: u32, request: &Request) -> Result<(), Errno> {
        match request {
            Request::Folder(_) | Request::Unseen => Ok(()),
            Request::Read(path) => self.read(path),
            Request::Write { path, reads, .. } => {
                reads.then(|| self.read(path)).transpose()?;
                self.change(path, Some(caller))
            }
            Request::Symlink(path) => {
                let has_place_below = self.layout.guarded_below(path).next().is_some();
                if has_place_below { self.refuse(path) } else { self.change(path, Some(caller)) }
            }
            Request::Rename(from, to) | Request::Link(from, to) => {
                // Only single files are saved and looked at, so git gets no more than those.
                let is_of_files =
                    matches!(request, Request::Rename(..)) && !from.is_dir() && !to.is_dir();
                // A rename can also exchange the two.
                for (one, other) in [(from, to), (to, from)] {
                    self.read(one)?;
                    let moves = |place: &Path| {
                        place.symlink_metadata().is_ok()
                            || place.strip_prefix(one).is_ok_and(|below| may_lead_to(other, below))
                    };
                    if self.layout.guarded_below(one).any(moves) {
                        return self.refuse(one);
                    }
                    self.change(one, is_of_files.then_some(caller))?;
                }
                Ok(())
            }
        }
    }

    /// No mount covers a credential that is stored after the start, and Landlock opens a cache or a
    /// temporary folder as a whole.
    fn read(&mut self, path: &Path) -> Result<(), Errno> {
        self.by_rules(path, EffectKind::Read)?;
        let is_barred =
            self.layout.access(path) == Access::Barred && path.symlink_metadata().is_ok();
        if is_barred { Err(Errno::ACCESS) } else { Ok(()) }
    }

    /// `caller` is given if git may do this to a setting.
    fn change(&mut self, path: &Path, caller: Option<u32>) -> Result<(), Errno> {
        if !self.layout.is_in_writable(path) {
            return Ok(());
        }
        self.by_rules(path, EffectKind::Write)?;
        let noted = match (self.layout.access(path), caller) {
            (Access::Write | Access::Temp, _) => self.watch.before_write(path),
            (Access::Setting, Some(caller)) if is_git(caller) => {
                self.watch.before_checkout(path, caller)
            }
            _ => return self.refuse(path),
        };
        noted.map_err(|error| {
            self.warn(format!(
                "nothing is changed in the sandbox that cannot be checked: {error:#}"
            ));
            Errno::IO
        })
    }

    fn by_rules(&mut self, path: &Path, kind: EffectKind) -> Result<(), Errno> {
        let rule = self.layout.rules.against(path, kind);
        let Some(rule) = rule.filter(|_| self.layout.access(path) != Access::Temp) else {
            return Ok(());
        };
        let (name, path) = (&rule.name, path.display());
        let verb = if kind == EffectKind::Read { "read" } else { "write" };
        let way_out = match rule.denies {
            true => "except it in that rule".into(),
            false => format!("add `--allow-{verb} {path}`"),
        };
        self.warn(format!("[{name}] A sandbox may not {verb} {path}. A person can {way_out}."));
        Err(Errno::ACCESS)
    }

    fn refuse(&mut self, path: &Path) -> Result<(), Errno> {
        self.warn(format!(
            "[allow-write] {} is guarded, since settings there say what runs later. A person can change it outside the sandbox, or name it with `--allow-write`.",
            path.display()
        ));
        Err(Errno::ROFS)
    }

    fn warn(&mut self, text: String) {
        if self.warned_of.len() < MOST_WARNINGS && self.warned_of.insert(text.clone()) {
            tracing::warn!("{}", visible(&text));
        }
    }
}

/// Anything can have this name, which gains it nothing: what it writes is checked.
fn is_git(process: u32) -> bool {
    fs::read_link(format!("/proc/{process}/exe")).is_ok_and(|program| program.ends_with("git"))
}

/// Whether there is something at `below` in the folder, or a link on the way there.
fn may_lead_to(folder: &Path, below: &Path) -> bool {
    let whole: PathBuf = folder.join(below);
    let mut steps = whole.ancestors().take_while(|step| step.starts_with(folder));
    let is_missing =
        whole.symlink_metadata().is_err_and(|it| it.kind() != std::io::ErrorKind::PermissionDenied);
    !is_missing || steps.any(Path::is_symlink)
}
