//! Puts into words the calls on files that the sandbox's walls refuse.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sneck_core::EffectKind;

use crate::layout::{Access, Layout};
use crate::linux::intercept::Request;
use crate::session::{Notes, Urgency};

/// Read by download tools whether or not they need a login.
const READ_IN_PASSING: [&str; 3] = [".netrc", "credentials.toml", "credentials"];

/// Go and Yarn try these at each start, and do without.
const WRITTEN_IN_PASSING: [&str; 6] =
    [".config", ".config/go", ".yarn", ".yarn/bin", "share/.cache", "share/.cache/yarn"];

pub struct Obstacles {
    notes: Arc<Notes>,
    user_home: PathBuf,
    /// What lay directly in it at the start, which is all of it that can be read.
    first_files: HashMap<PathBuf, u64>,
}

impl Obstacles {
    pub fn new(notes: Arc<Notes>) -> Self {
        let user_home =
            std::env::home_dir().and_then(|it| it.canonicalize().ok()).unwrap_or_default();
        let entries = fs::read_dir(&user_home).into_iter().flatten().flatten();
        let first_files =
            entries.flat_map(|it| Some((it.path(), it.metadata().ok()?.ino()))).collect();
        Self { notes, user_home, first_files }
    }

    /// `is_refused`: by the guard. What passes that may still meet a mount.
    pub fn note(&self, layout: &Layout, caller: u32, request: &Request, is_refused: bool) {
        let read = |path| self.on_reading(layout, path);
        let write = |path| on_writing(layout, path, is_refused);
        let found = match request {
            Request::Read(path) => read(path),
            Request::Folder(path) => write(path).filter(|_| path.symlink_metadata().is_err()),
            Request::Write { path, .. } | Request::Symlink(path) => write(path),
            Request::Rename(from, to) => on_writing(layout, from, false).or_else(|| write(to)),
            Request::Link(_, to) => write(to),
            Request::Unseen => None,
        };
        if let Some((urgency, text)) = found {
            self.notes.add(crate::unix::command_of(caller), urgency, text);
        }
    }

    fn on_reading(&self, layout: &Layout, path: &Path) -> Option<(Urgency, String)> {
        let shown = path.display();
        if let Some(rule) = layout.rules.against(path, EffectKind::Read) {
            return Some((
                Urgency::Always,
                format!("[{}] Reading {shown} was refused.", rule.name),
            ));
        }
        let place = path.ancestors().find_map(|above| layout.places.get_key_value(above));
        match place {
            Some((place, Access::Barred)) if place.exists() => {
                let is_usual = READ_IN_PASSING.iter().any(|name| path.ends_with(name));
                let is_usual = is_usual && !path.iter().any(|name| name == ".aws");
                let urgency = if is_usual { Urgency::IfItFails } else { Urgency::Always };
                Some((
                    urgency,
                    format!("Reading {shown} was refused, since it can reveal credentials."),
                ))
            }
            Some((place, Access::Masked)) => {
                let differs = fs::read_to_string(place).ok().as_ref() != layout.masked.get(place);
                differs
                    .then(|| (Urgency::IfItFails, format!("{shown} was read without its tokens.")))
            }
            Some((_, Access::Write | Access::Temp)) => None,
            _ => {
                let top =
                    self.user_home.join(path.strip_prefix(&self.user_home).ok()?.iter().next()?);
                let first = self.first_files.get(&top);
                let is_new = (first.is_none() || top == path)
                    && top.symlink_metadata().is_ok_and(|now| first != Some(&now.ino()));
                is_new.then(|| {
                    (
                        Urgency::IfItFails,
                        format!("{shown} cannot be read: it is newer than the sandbox."),
                    )
                })
            }
        }
    }
}

fn on_writing(layout: &Layout, path: &Path, is_refused: bool) -> Option<(Urgency, String)> {
    let is_no_file = ["/dev", "/proc", "/sys"].iter().any(|special| path.starts_with(special));
    if is_no_file || path.iter().any(|name| name == "__pycache__") {
        return None;
    }
    let (shown, access) = (path.display(), layout.access(path));
    let text = match layout.rules.against(path, EffectKind::Write) {
        _ if !is_refused && matches!(access, Access::Write | Access::Temp | Access::Setting) => {
            return None;
        }
        Some(rule) => format!("[{}] Changing {shown} was refused.", rule.name),
        None if layout.is_in_workspace(path) => {
            format!("Changing {shown} was refused, since it is guarded: what it says runs later.")
        }
        None => format!("Changing {shown} was refused, since it is outside the workspace."),
    };
    let is_usual = WRITTEN_IN_PASSING.iter().any(|name| path.ends_with(name))
        || path.ancestors().any(|above| above.ends_with("go/telemetry"));
    Some((if is_usual { Urgency::IfItFails } else { Urgency::Always }, text))
}
