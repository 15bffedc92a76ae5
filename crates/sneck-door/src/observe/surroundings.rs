//! Where an agent works. Every hook process asks, so this takes a few system calls and no more.

use std::env;
use std::path::{Path, PathBuf};

use sneck_core::{AbsPath, Surroundings, System, Worktree};
use sneck_os::path::portable;

use super::{moved, remotes, repository_of, resolved, user_home};
use crate::Home;

/// `server_command` is empty for a door that starts no server.
pub fn surroundings(home: &Home, cwd: &Path, server_command: &[String]) -> Surroundings {
    let user_home = user_home();
    Surroundings {
        moved: moved::known(home, user_home.as_deref()),
        sneck_home: portable(resolved(home.gate_path())),
        sneck_binary: sneck_os::process::installed_binary()
            .map(|it| portable(resolved(&it)))
            .unwrap_or_default(),
        ..of_user(user_home.as_deref(), cwd, server_command)
    }
}

/// The directory, resolved; `None` for `/`, the user's home or above it, or a non-directory.
pub fn workspace_directory(path: &Path) -> Option<AbsPath> {
    directory(path).filter(|it| is_narrow(it, user_home().as_deref())).map(portable)
}

pub(super) fn of_user(home: Option<&Path>, cwd: &Path, server_command: &[String]) -> Surroundings {
    let cwd = resolved(cwd);
    // A home directory under version control is not one big project.
    let repository = repository_of(&cwd).filter(|root| is_narrow(root, home));
    let named = server_command.iter().skip(1).filter_map(|word| named_directory(word, &cwd, home));
    let server_dirs: Vec<PathBuf> = named.collect();
    let project = repository.unwrap_or(&cwd).to_owned();
    let workspace = std::iter::once(project).chain(server_dirs.iter().cloned());
    let temp = [PathBuf::from("/tmp"), PathBuf::from("/var/tmp"), env::temp_dir()];
    Surroundings {
        system: System::HOST,
        has_zsh: System::HOST == System::MacOs
            || env::var_os("SHELL").is_some_and(|shell| Path::new(&shell).ends_with("zsh")),
        user_home: home.map(portable).unwrap_or_default(),
        temp: distinct(temp.iter().filter_map(|it| directory(it)).filter(|it| {
            // A scratch home may well lie inside `/tmp`.
            it.parent().is_some() && (is_narrow(it, home) || it.ends_with("tmp"))
        })),
        workspace: distinct(workspace.filter(|it| is_narrow(it, home))),
        server_dirs: distinct(server_dirs.into_iter()),
        remotes: repository.map(remotes::of).unwrap_or_default(),
        worktree: repository.and_then(|root| {
            Some(Worktree { main: portable(remotes::main_worktree(root)?), path: portable(root) })
        }),
        cwd: portable(cwd),
        ..Surroundings::default()
    }
}

/// A word such as `~/notes`, `.` or `--root=/srv/data`.
fn named_directory(word: &str, cwd: &Path, home: Option<&Path>) -> Option<PathBuf> {
    let word = if word.starts_with('-') { word.split_once('=')?.1 } else { word };
    let path = match Path::new(word).strip_prefix("~") {
        Ok(below_home) => home?.join(below_home),
        Err(_) => cwd.join(word),
    };
    directory(&path).filter(|_| !word.is_empty())
}

fn is_narrow(directory: &Path, home: Option<&Path>) -> bool {
    directory.parent().is_some() && !home.is_some_and(|home| home.starts_with(directory))
}

fn directory(path: &Path) -> Option<PathBuf> {
    path.is_dir().then(|| sneck_os::path::canonical(path).ok()).flatten()
}

fn distinct(paths: impl Iterator<Item = PathBuf>) -> Vec<AbsPath> {
    let mut texts = Vec::new();
    for path in paths.map(portable) {
        if !texts.contains(&path) {
            texts.push(path);
        }
    }
    texts
}
