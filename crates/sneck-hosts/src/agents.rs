//! The catalog's agents on this machine: which are installed, and where their files are.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;
use sneck_catalog::{AGENTS, Agent, is_in_project};
use sneck_core::text::matches;
use sneck_os::path::canonical;
use sneck_os::process::program_files;

use crate::store::real_path;

/// Where a path of the catalog is for this process.
pub fn locate(usual: &str) -> PathBuf {
    let moved = sneck_catalog::variables().filter_map(|variable| {
        let below = Path::new(usual).strip_prefix(variable.moves).ok()?;
        Some((variable.places(&env::var_os(variable.name)?).pop()?, below))
    });
    let absolute = |path: PathBuf| std::path::absolute(&path).unwrap_or(path);
    match moved.min_by_key(|(_, below)| below.as_os_str().len()) {
        Some((file, below)) if below.as_os_str().is_empty() => absolute(file),
        // Codex resolves the directory that its variable names, and keys its trust by the result.
        Some((directory, below)) => absolute(real_path(&absolute(directory)).join(below)),
        None => {
            let in_home = usual.strip_prefix("~/").zip(env::home_dir());
            absolute(in_home.map_or_else(|| usual.into(), |(below, home)| home.join(below)))
        }
    }
}

/// A file that lists MCP servers.
#[derive(Clone, Debug)]
pub struct ServerFile {
    pub path: PathBuf,
    pub agent: String,
    /// It is in the user's own settings, not in a project that may have come from anywhere.
    pub is_personal: bool,
    pub expands_variables: bool,
    /// Where its servers run unless they say otherwise.
    pub directory: PathBuf,
}

/// As [`locate`], for a path in which one name may hold a `*`, as for each of an editor's profiles.
pub fn locate_all(usual: &str) -> Vec<PathBuf> {
    let Some((folder, rest)) = usual.find('*').and_then(|star| {
        let (folder, _) = usual.get(..star)?.rsplit_once('/')?;
        Some((folder, usual.get(folder.len() + 1..)?))
    }) else {
        return vec![locate(usual)];
    };
    let (name, below) = rest.split_once('/').unwrap_or((rest, ""));
    let entries = locate(folder).read_dir().into_iter().flatten().flatten();
    let fitting = entries.filter(|entry| matches(name, &entry.file_name().to_string_lossy()));
    let mut paths: Vec<_> = fitting.map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter_mut().for_each(|path| path.extend(below.split_terminator('/')));
    paths
}

/// Whether this is one of the user's own files that `setup` changes, and no project's.
pub fn is_personal(path: &Path) -> bool {
    let hooks = AGENTS.iter().flat_map(|agent| &agent.hooks);
    let hooks = hooks.flat_map(|hooks| hooks.trust.into_iter().chain([hooks.file]));
    let usual = AGENTS.iter().flat_map(|agent| agent.servers).copied().chain(hooks);
    usual.filter(|usual| !is_in_project(usual)).flat_map(locate_all).any(|known| known == path)
}

pub fn named(name: &str) -> Option<&'static Agent> {
    AGENTS.iter().find(|agent| agent.name == name)
}

/// The agents called `names`; without names, those that are installed.
pub fn chosen(names: &[String]) -> anyhow::Result<Vec<&'static Agent>> {
    if let Some(name) = names.iter().find(|name| named(name).is_none()) {
        let known: Vec<_> = AGENTS.iter().map(|agent| agent.name).collect();
        anyhow::bail!("sneck knows no agent `{name}`; it knows {}", known.join(", "));
    }
    let is_chosen = |agent: &&Agent| {
        names.iter().any(|name| name == agent.name) || names.is_empty() && is_installed(agent)
    };
    Ok(AGENTS.iter().filter(is_chosen).collect())
}

fn is_installed(agent: &Agent) -> bool {
    agent.folders.iter().any(|folder| locate(folder).exists())
        || agent.program.is_some_and(|program| on_path(program).next().is_some())
}

/// Those of an agent's server files that exist.
pub fn server_files(agent: &Agent) -> Vec<ServerFile> {
    let mut files: Vec<ServerFile> = Vec::new();
    let all =
        agent.servers.iter().flat_map(|it| locate_all(it).into_iter().map(move |path| (it, path)));
    for (usual, path) in all {
        // In the home directory, the project's file is the user's own.
        if path.exists() && files.iter().all(|file| file.path != path) {
            files.push(ServerFile::of(agent, path, !is_in_project(usual), ".".into()));
        }
    }
    files
}

impl ServerFile {
    fn of(agent: &Agent, path: PathBuf, is_personal: bool, directory: PathBuf) -> Self {
        let directory = std::path::absolute(&directory).unwrap_or(directory);
        let Agent { name, expands_variables, .. } = *agent;
        Self { path, agent: name.to_owned(), is_personal, expands_variables, directory }
    }

    /// A file that a person named. Its place or its name tells whose it is.
    pub fn named(path: &Path) -> anyhow::Result<Self> {
        let path = std::path::absolute(path)?;
        let real = canonical(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let locations = || {
            AGENTS.iter().flat_map(|agent| agent.servers.iter().map(move |place| (agent, place)))
        };
        let personal = locations().find(|(_, place)| {
            !is_in_project(place) && locate_all(place).iter().any(|known| real_path(known) == real)
        });
        if let Some((agent, _)) = personal {
            return Ok(Self::of(agent, path, true, ".".into()));
        }
        if let Some((agent, place)) = locations().find(|(_, place)| path.ends_with(place)) {
            let project = path.ancestors().nth(place.split('/').count()).unwrap_or(&path);
            return Ok(Self::of(agent, path.clone(), false, project.to_owned()));
        }
        let mut namesakes =
            locations().filter(|(_, place)| locate(place).file_name() == path.file_name());
        let only = namesakes.next().filter(|(first, _)| {
            let is_telling =
                path.file_name().is_some_and(|name| name.len() > "settings.json".len());
            is_telling && namesakes.all(|(agent, _)| agent.name == first.name)
        });
        let agent = only.map_or("default", |(agent, _)| agent.name).to_owned();
        let directory = env::current_dir()?;
        Ok(Self { path, agent, is_personal: false, expands_variables: true, directory })
    }
}

pub fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let directories: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let candidates =
        directories.into_iter().flat_map(move |directory| program_files(directory.join(program)));
    candidates.filter(|path| path.is_absolute() && path.is_file())
}
