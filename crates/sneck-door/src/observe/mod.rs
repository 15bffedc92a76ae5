//! What a door finds out about the agent's files and surroundings, for the gate to judge.

mod discarded;
mod git;
mod glob;
mod held;
pub mod moved;
mod own;
mod push;
mod recoverable;
mod remotes;
mod stores;
mod surroundings;
mod walk;
mod wildcard;

use std::cell::OnceCell;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

pub use git::Git;
use sneck_core::{AbsPath, Inquiry, PathFacts, PathQuery, ResolvedPath};
use sneck_os::path::native;
pub(crate) use stores::Stores;
pub use surroundings::{surroundings, workspace_directory};

use self::walk::{FileKind, Resolved};

/// A longer file has no `text`. An agent's settings can hold megabytes of history.
const MAX_TEXT: u64 = 8 << 20;

/// For each query, the places that it stands for: at least one.
pub fn resolve(queries: &[PathQuery]) -> Vec<Vec<ResolvedPath>> {
    let mut budget = glob::Budget::default();
    let places: Vec<Vec<Resolved>> = queries
        .iter()
        .map(|query| match query.glob {
            true => glob::expand(&query.path, query.link_itself, &mut budget),
            false => walk::readings(&native(&query.path), query.link_itself),
        })
        .collect();

    let at_stake = queries.iter().zip(&places).filter(|(query, _)| query.wants_recoverable);
    let at_stake = at_stake.flat_map(|(_, places)| places).filter(|place| place.found.exists());
    let recoverable = recoverable::among(at_stake.map(|place| place.path.as_path()));

    let mut holdings = held::GitFiles::new();
    let given_folders = OnceCell::new();
    let inquire = |inquiry: &Inquiry, path: &Path| {
        let mut facts = PathFacts::default();
        match inquiry {
            Inquiry::Given { project, agent, agent_process } => {
                let given = given_folders
                    .get_or_init(|| own::given_folders(project, agent, *agent_process));
                let around = given.iter().find(|folder| path.starts_with(native(folder))).cloned();
                facts.given = own::sibling_worktree(path, project).or(around);
            }
            Inquiry::Push(push) => facts.push = Some(push::completed(path, push).into()),
            Inquiry::Server { port, agent_process } => {
                facts.is_own = own::is_own_server(path, *port, *agent_process);
            }
            Inquiry::Host(host) => facts.is_own = own::is_own_host(path, host),
        }
        facts
    };
    let mut answer = |query: &PathQuery, place: Resolved| ResolvedPath {
        facts: (place.found != FileKind::Unknown).then(|| PathFacts {
            exists: place.found.exists(),
            directory: place.found == FileKind::Directory,
            recoverable: match &query.discarded {
                Some(discarded) => discarded::is_nothing(&place.path, discarded),
                None => place.found.exists() && recoverable.contains_key(&place.path),
            },
            too_large: query.max_file.filter(|_| place.found.exists()).is_some_and(|limit| {
                fs::symlink_metadata(&place.path).is_ok_and(|it| it.is_file() && it.len() > limit)
            }),
            relies_on_output: place.found.exists() && recoverable.get(&place.path) == Some(&true),
            text: (query.wants_text || is_linked_settings(&place))
                .then(|| read_text(&place.path))
                .flatten(),
            held_by_git: query.git.as_ref().and_then(|read| holdings.files(read)),
            ..query.inquiry.as_ref().map(|it| inquire(it, &place.path)).unwrap_or_default()
        }),
        alias: (place.alias.as_deref().filter(|alias| *alias != place.path))
            .map(|alias| glob::spelled(alias, place.wildcards.as_deref())),
        path: glob::spelled(&place.path, place.wildcards.as_deref()),
        glob: place.wildcards.is_some(),
    };
    let answers = queries.iter().zip(places);
    answers.map(|(query, all)| all.into_iter().map(|it| answer(query, it)).collect()).collect()
}

/// The gate picks the files whose text it needs by name, and cannot know a name that a link hides.
fn is_linked_settings(place: &Resolved) -> bool {
    let is_settings =
        |extension| ["json", "jsonc", "toml", "yaml"].iter().any(|it| extension == *it);
    place.alias.as_ref().is_some_and(|alias| *alias != place.path)
        && place.path.extension().is_some_and(is_settings)
}

fn user_home() -> Option<PathBuf> {
    std::env::home_dir().map(|home| resolved(&home))
}

/// Also for a path that does not exist.
fn resolved(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    walk::follow(&absolute, false, false).0
}

/// Opening a device can act on it, and opening a FIFO waits for a writer: only files are read.
fn read_text(path: &Path) -> Option<String> {
    fs::metadata(path).ok().filter(|found| found.is_file() && found.len() <= MAX_TEXT)?;
    let file = sneck_os::file::open_without_waiting(path, true).ok()?;
    let mut bytes = Vec::with_capacity(1024);
    let length = file.take(MAX_TEXT + 1).read_to_end(&mut bytes).ok()?;
    (length as u64 <= MAX_TEXT).then(|| String::from_utf8_lossy(&bytes).into_owned())
}

/// The repository that holds a directory, unless that is the user's whole home.
pub(crate) fn project_of(directory: &AbsPath) -> Option<AbsPath> {
    let directory = native(directory);
    let top = repository_of(&directory).filter(|top| *top != directory);
    top.and_then(workspace_directory)
}

/// The nearest directory, from `start` upwards, that has a `.git`.
fn repository_of(start: &Path) -> Option<&Path> {
    start.ancestors().find(|directory| directory.join(".git").symlink_metadata().is_ok())
}

#[cfg(test)]
mod tests;
