//! The folders in which agents keep their state, logins and settings side by side.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sneck_catalog::{AGENTS, Agent};
use sneck_os::process::{is_executable, on_path};

use super::Grants;
use crate::layout::links::{Resolver, planted_link};

const CODE_FOLDERS: [&str; 6] = ["bin", "tmp/bin", "local", "packages", "hooks", "scripts"];
const CODE_ENDINGS: [&str; 10] =
    ["sh", "bash", "zsh", "py", "rb", "js", "cjs", "mjs", "ts", "toml"];

/// Installed copies of an agent, profiles, and the scripts that its settings may name.
pub fn code_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_code = |path: &PathBuf| {
        is_executable(path) || CODE_ENDINGS.iter().any(|it| path.extension() == Some(it.as_ref()))
    };
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    CODE_FOLDERS.map(|name| folder.join(name)).into_iter().chain(files.filter(is_code))
}

/// Where an earlier run of any agent could write.
pub fn folders(user_home: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    known().filter_map(move |agent| place(agent, user_home)?.canonicalize().ok())
}

/// Those whose folder can be given away, since what they load from it is known.
fn known() -> impl Iterator<Item = &'static Agent> {
    AGENTS.iter().filter(|agent| !agent.loaded.is_empty())
}

/// The name of its folder, or the way there from the user's home.
fn usual_folder(agent: &Agent) -> &'static str {
    agent.folders.first().map_or("", |folder| folder.trim_start_matches("~/"))
}

fn place(agent: &Agent, user_home: Option<&Path>) -> Option<PathBuf> {
    let mut variables = agent.moved_by.iter().filter(|it| Some(&it.moves) == agent.folders.first());
    let moved =
        variables.find_map(|it| std::path::absolute(it.places(&env::var_os(it.name)?).pop()?).ok());
    moved.or_else(|| Some(user_home?.join(usual_folder(agent))))
}

fn logins_in(folder: &Path, agent: &Agent) -> Vec<PathBuf> {
    let names = agent
        .logins
        .iter()
        .filter_map(|path| Path::new(path).strip_prefix(agent.folders.first()?).ok());
    names.map(|name| folder.join(name)).collect()
}

impl Grants {
    /// Every agent's logins, wherever its folder is. A login that is a link is not followed.
    pub fn logins(&self) -> Vec<PathBuf> {
        let of = |agent| {
            Some(logins_in(
                &Resolver::default().real(&place(agent, self.user_home.as_deref())?),
                agent,
            ))
        };
        known().filter_map(of).flatten().collect()
    }

    /// The agents' folders that are allowed as a whole.
    pub fn agent_folders(&self) -> impl Iterator<Item = (&PathBuf, &'static Agent)> {
        known().flat_map(|agent| {
            let own = place(agent, self.user_home.as_deref()).and_then(|it| it.canonicalize().ok());
            let is_its =
                move |it: &&PathBuf| it.ends_with(usual_folder(agent)) || Some(*it) == own.as_ref();
            self.write.iter().filter(is_its).map(move |folder| (folder, agent))
        })
    }

    /// Gives a known agent its own folder and login, and tells the user.
    pub fn admit_agent(&mut self, program: &OsStr) {
        let name = Path::new(program).file_name().and_then(OsStr::to_str);
        let agent = known().find(|agent| name.is_some() && agent.program == name);
        let (Some(name), Some(agent), Some(file)) = (name, agent, find(program)) else { return };
        let Some(place) = place(agent, self.user_home.as_deref()) else { return };
        let folder = match self.folder_for(agent, &file, &place) {
            Ok(folder) => folder,
            Err(error) => {
                return tracing::warn!(
                    "{name} gets only the folders and logins that --allow-write names: {error:#}"
                );
            }
        };
        self.agent = Some(agent);
        self.own_logins = logins_in(&folder, agent);
        let is_named = |login: &Path| {
            login.canonicalize().is_ok_and(|it| self.read.contains(&it) || self.write.contains(&it))
        };
        let shown = folder.display();
        match self.own_logins.iter().find(|login| login.is_symlink() && !is_named(login)) {
            Some(link) => tracing::warn!(
                "{name} may write to {shown}, but not to its settings and hooks. Its login {} is a link; if you made it, name its target with --allow-write",
                link.display()
            ),
            None => tracing::info!(
                "{name} may use its own login and write to {shown}, but not to its settings and hooks"
            ),
        }
        self.write.push(folder);
    }

    fn folder_for(&self, agent: &Agent, program: &Path, place: &Path) -> Result<PathBuf> {
        let changeable = [self.workspace.as_slice(), &self.write].concat();
        let folder = Resolver::default().real(place);
        // A project, or an earlier run in it, can give any program an agent's name.
        let real = program.canonicalize()?;
        ensure!(
            !self.workspace.iter().any(|it| real.starts_with(it))
                && planted_link(program, &self.workspace).is_none(),
            "{} is in the workspace, so it may be any program",
            program.display()
        );
        ensure!(
            planted_link(place, &changeable).is_none(),
            "{} is behind a link that a sandbox can change",
            place.display()
        );
        let is_barred = |it: &PathBuf| folder.starts_with(Resolver::default().real(it));
        ensure!(
            !self.user_home.iter().chain(&self.temp).any(|it| it.starts_with(&folder))
                && !self.barred.iter().any(is_barred),
            "{} is not the agent's alone",
            folder.display()
        );
        for path in agent.sourced.iter().map(|name| folder.join(name)).chain([folder.clone()]) {
            let made = sneck_os::file::create_private_folder(&path);
            made.with_context(|| format!("cannot make {}", path.display()))?;
        }
        Ok(folder)
    }
}

/// The file that a shell would run.
fn find(program: &OsStr) -> Option<PathBuf> {
    let file = if program.as_encoded_bytes().contains(&b'/') {
        Some(PathBuf::from(program)).filter(|file| is_executable(file))
    } else {
        on_path(program, Path::new(""), &env::var_os("PATH")?)
    };
    std::path::absolute(file?).ok()
}
