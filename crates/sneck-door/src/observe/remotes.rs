//! A project's git remotes, read from its configuration file: starting git would cost a hook more
//! than all the rest of its work.

use std::path::{Path, PathBuf};

use sneck_os::path::canonical;

use super::read_text;

pub fn of(root: &Path) -> Vec<String> {
    let dot_git = root.join(".git");
    let linked = || read_text(&linked_folders(root)?.1.join("config"));
    let config = read_text(&dot_git.join("config")).or_else(linked);
    in_config(&config.unwrap_or_default())
}

/// In a worktree or submodule `.git` is a file that points to the real directory. Gives that, and
/// the one that all worktrees share.
fn linked_folders(root: &Path) -> Option<(PathBuf, PathBuf)> {
    let own = root.join(read_text(&root.join(".git"))?.strip_prefix("gitdir:")?.trim());
    let shared = own.join(read_text(&own.join("commondir")).unwrap_or_default().trim());
    Some((own, shared))
}

/// For a linked worktree, the checkout or bare repository that it belongs to. A folder cannot
/// claim one by itself: the repository must hold the worktree's entry, and that must point back.
pub fn main_worktree(root: &Path) -> Option<PathBuf> {
    let (own, shared) = linked_folders(root)?;
    let (own, shared) = (canonical(own).ok()?, canonical(shared).ok()?);
    let back = canonical(own.join(read_text(&own.join("gitdir"))?.trim())).ok()?;
    (back == root.join(".git") && own.parent()? == shared.join("worktrees")).then_some(())?;
    Some(shared.parent().filter(|_| shared.ends_with(".git")).unwrap_or(&shared).to_owned())
}

fn in_config(config: &str) -> Vec<String> {
    let mut urls = Vec::new();
    let mut in_remote = false;
    for mut line in config.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if let Some((section, rest)) = line.strip_prefix('[').and_then(|it| it.split_once(']')) {
            let name = section.split([' ', '\t', '.']).next().unwrap_or_default();
            in_remote = name.eq_ignore_ascii_case("remote");
            line = rest;
        }
        let Some((key, value)) = line.split_once('=').filter(|_| in_remote) else { continue };
        if ["url", "pushurl"].iter().any(|known| known.eq_ignore_ascii_case(key.trim())) {
            let url = match value.trim().strip_prefix('"') {
                Some(quoted) => quoted.split('"').next(),
                None => value.split([';', '#']).next(),
            };
            urls.extend(url.map(str::trim).filter(|url| !url.is_empty()).map(without_credentials));
        }
    }
    urls.dedup();
    urls
}

/// The user in `git@host:path` is no credential, but a token often stands alone before the `@` of
/// a URL.
pub(super) fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let place = rest.rsplit('@').next().unwrap_or_default();
    format!("{scheme}://{}", place.split('?').next().unwrap_or_default())
}
