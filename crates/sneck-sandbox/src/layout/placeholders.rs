//! Stand-ins for settings that do not exist yet. Linux can make only an existing path read-only.
//!
//! They are empty folders, or files that set nothing. The sticky bit marks them as
//! ours, and a shared lock as in use: removing one would uncover it in every other sandbox.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{AGENT_FOLDERS, Grants};

const STICKY: u32 = 0o1000;
const ATTEMPTS: usize = 20;
const IN_WORKSPACE: [&str; 2] = [".git/hooks", ".github/hooks"];
const SERVERS: (&str, &str) = (".mcp.json", "{ \"mcpServers\": {} }\n");
/// Codex takes even an empty folder for a project's settings, and urges its user to trust them.
const CODEX: &str = ".codex";

#[derive(Default)]
pub struct Placeholders {
    held: Vec<Placeholder>,
    /// Such a file replaces the settings of git or of an agent, so a stand-in would break them.
    redirections: Vec<PathBuf>,
}

struct Placeholder {
    path: PathBuf,
    /// `None` for a folder.
    content: Option<&'static str>,
    lock: File,
}

impl Placeholders {
    pub fn hold(grants: &Grants) -> Result<Self> {
        let mut wanted = Vec::new();
        for folder in &grants.workspace {
            wanted.push((folder.join(SERVERS.0), Some(SERVERS.1)));
            for name in AGENT_FOLDERS.into_iter().chain(IN_WORKSPACE) {
                let is_file = name == CODEX && grants.own_folder == Some(CODEX);
                wanted.push((folder.join(name), is_file.then_some("")));
            }
        }
        let mut placeholders = Self::default();
        for (folder, agent) in grants.agent_folders() {
            let content = |file: &str| {
                file.rsplit_once('.').map(|(_, kind)| if kind == "json" { "{}\n" } else { "" })
            };
            wanted.extend(agent.settings.iter().map(|file| (folder.join(file), content(file))));
            placeholders.redirections.extend(agent.overrides.iter().map(|file| folder.join(file)));
        }
        for (path, content) in wanted.into_iter().filter(|_| cfg!(target_os = "linux")) {
            let lock =
                take(&path, content).with_context(|| format!("cannot guard {}", path.display()))?;
            if lock.is_some() && path.is_file() {
                exclude(&path, true);
            }
            placeholders.held.extend(lock.map(|lock| Placeholder { path, content, lock }));
        }
        let repositories = grants.workspace.iter().map(|folder| folder.join(".git"));
        let files = repositories.filter(|git| git.is_dir()).map(|git| git.join("commondir"));
        placeholders.redirections.extend(files);
        placeholders.redirections.retain(|file| !file.exists());
        Ok(placeholders)
    }

    /// Makes a folder that outlasts its sandboxes only if something was put in it.
    pub fn lend_folder(&mut self, path: &Path) -> io::Result<()> {
        let lock = take(path, None)?;
        self.held.extend(lock.map(|lock| Placeholder { path: path.into(), content: None, lock }));
        Ok(())
    }
}

/// `None` if the path is the user's own, or cannot be made by the sandbox either.
fn take(path: &Path, content: Option<&str>) -> io::Result<Option<File>> {
    use ErrorKind::*;
    for _ in 0..ATTEMPTS {
        let made = match content {
            None => DirBuilder::new().mode(STICKY | 0o755).create(path),
            Some(text) => File::options()
                .write(true)
                .create_new(true)
                .mode(STICKY | 0o600)
                .open(path)
                .and_then(|mut file| file.write_all(text.as_bytes())),
        };
        match made.map_err(|error| (error.kind(), error)) {
            Ok(()) | Err((AlreadyExists, _)) => {}
            Err((NotFound | NotADirectory | PermissionDenied | ReadOnlyFilesystem, _)) => {
                return Ok(None);
            }
            Err((_, error)) => return Err(error),
        }
        if !is_ours(path) && path.symlink_metadata().is_ok() {
            return Ok(None);
        }
        let Ok(lock) = File::open(path) else { continue };
        // The last sandbox to use it may be removing it just now.
        if lock.try_lock_shared().is_ok() && lock.metadata()?.nlink() > 0 {
            return Ok(Some(lock));
        }
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    Err(io::Error::other("another process keeps it locked"))
}

fn is_ours(path: &Path) -> bool {
    // A shared folder is sticky too.
    let is_marked = |found: &fs::Metadata| found.mode() & (STICKY | 0o002) == STICKY;
    path.symlink_metadata()
        .is_ok_and(|found| is_marked(&found) && (found.is_dir() || found.is_file()))
}

/// git sees no empty folder, and is told not to see a file.
/// Only tidiness depends on this, so it follows no link and reports no failure.
fn exclude(stand_in: &Path, is_there: bool) {
    let list = stand_in.with_file_name(".git/info/exclude");
    let name = stand_in.file_name().unwrap_or_default().display();
    let exclusion = format!("\n# A stand-in, while a sandbox of sneck's runs\n/{name}\n");
    if [SERVERS.0, CODEX].iter().any(|name| stand_in.ends_with(name))
        && list.canonicalize().is_ok_and(|real| real == list && real.is_file())
        && let Ok(text) = fs::read_to_string(&list)
        && text.contains(&exclusion) != is_there
    {
        let changed = if is_there { text + &exclusion } else { text.replace(&exclusion, "") };
        let _only_untidy = fs::write(list, changed);
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        self.redirections.iter().for_each(|file| remove_redirection(file));
        for Placeholder { path, content, lock } in &self.held {
            if lock.unlock().is_err() || lock.try_lock().is_err() {
                continue;
            }
            // Another sandbox may have made it, as the other kind.
            let text = content.unwrap_or_default();
            let is_unchanged = || fs::read(path).is_ok_and(|now| now == text.as_bytes());
            let removed = fs::remove_dir(path).is_ok()
                || is_ours(path) && is_unchanged() && fs::remove_file(path).is_ok();
            if let (false, Ok(found)) = (removed, lock.metadata()) {
                let _now_the_users =
                    lock.set_permissions(PermissionsExt::from_mode(found.mode() & 0o777));
            }
            exclude(path, false);
        }
    }
}

fn remove_redirection(file: &Path) {
    if file.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        return;
    }
    // The sandbox may have closed the folder, to keep the file there.
    if let Some(folder) = file.parent()
        && let Ok(found) = folder.metadata()
        && found.mode() & 0o700 != 0o700
    {
        let _told_below =
            fs::set_permissions(folder, PermissionsExt::from_mode(found.mode() | 0o700));
    }
    let (shown, harm) = (file.display(), "other hooks and settings into force");
    match fs::remove_file(file) {
        Ok(()) => tracing::warn!("removed {shown}, which would have brought {harm}"),
        Err(error) => tracing::error!("{shown} would bring {harm}, and cannot be removed: {error}"),
    }
}
