//! Settings and credentials that are not in their usual place.
//!
//! Agents strip the environment of their MCP servers, so what `setup` saw is kept in sneck's home.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use sneck_catalog::AGENTS;
use sneck_core::Moved;
use sneck_os::path::{native, portable};

use super::{resolved, user_home};
use crate::Home;

fn file(home: &Home) -> PathBuf {
    home.path().join("moved.json")
}

/// What `setup` saw, and what this process's variables say.
pub(super) fn known(home: &Home, user_home: Option<&Path>) -> Vec<Moved> {
    let mut all = kept(home);
    for variable in sneck_catalog::variables() {
        for place in env::var_os(variable.name).iter().flat_map(|value| variable.places(value)) {
            add(&mut all, Path::new(variable.moves), &place, user_home);
        }
    }
    all
}

/// Also notes agents' files that are links, as into a repository of dotfiles. Looking for those
/// takes too long for a hook.
pub fn remember(home: &Home) -> io::Result<()> {
    let user_home = user_home();
    let mut all = known(home, user_home.as_deref());
    for agent in AGENTS {
        let hooks = agent.hooks.iter().map(|hooks| &hooks.file);
        for usual in agent.folders.iter().chain(hooks).chain(agent.servers) {
            let usual = Path::new(usual);
            let moved = all.iter().filter_map(|it| {
                let below = in_home(usual, user_home.as_deref())
                    .strip_prefix(native(&it.usual))
                    .ok()?
                    .to_owned();
                Some(native(&it.actual).join(below))
            });
            let places: Vec<_> = moved.chain([in_home(usual, user_home.as_deref())]).collect();
            for link in places.iter().filter(|it| usual.starts_with("~") && it.is_symlink()) {
                add(&mut all, usual, link, user_home.as_deref());
            }
        }
    }
    if all.is_empty() { Ok(()) } else { keep(home, &all) }
}

/// Has a hub's config guarded like an agent's list of servers, since the hub runs what it names.
pub fn remember_servers(home: &Home, config: &Path) -> io::Result<()> {
    let (mut all, user_home) = (kept(home), user_home());
    let count = all.len();
    add(&mut all, Path::new("~/.mcp.json"), config, user_home.as_deref());
    if all.len() == count { Ok(()) } else { keep(home, &all) }
}

fn kept(home: &Home) -> Vec<Moved> {
    let bytes = fs::read(file(home)).ok();
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn keep(home: &Home, all: &[Moved]) -> io::Result<()> {
    home.create()?;
    sneck_os::file::replace(&file(home), serde_json::to_vec_pretty(all)?)
}

pub fn forget(home: &Home) -> io::Result<()> {
    if file(home).exists() { fs::remove_file(file(home)) } else { Ok(()) }
}

fn add(all: &mut Vec<Moved>, usual: &Path, place: &Path, user_home: Option<&Path>) {
    let moved = Moved {
        usual: portable(in_home(usual, user_home)),
        actual: portable(resolved(&in_home(place, user_home))),
    };
    if moved.actual != moved.usual && moved.actual != "/" && !all.contains(&moved) {
        all.push(moved);
    }
}

pub(super) fn in_home(path: &Path, user_home: Option<&Path>) -> PathBuf {
    let below = path.strip_prefix("~").ok().zip(user_home);
    below.map_or_else(|| path.to_owned(), |(below, home)| home.join(below))
}
