//! The agents that sneck knows, read from `agents.yaml`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::document::Document;
use crate::store::real_path;
use crate::variables::expand;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub name: String,
    pub title: String,
    program: Option<String>,
    signs: Vec<Location>,
    pub servers: Vec<Location>,
    #[serde(default)]
    pub variables: bool,
    pub hooks: Option<Hooks>,
    pub skills: Option<Location>,
    pub add_server: Option<String>,
    pub example: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hooks {
    pub host: String,
    pub file: Location,
    #[serde(default)]
    pub grouped: bool,
    pub version: Option<u32>,
    #[serde(default)]
    ignored_with: Vec<Liberty>,
    pub trust: Option<Trust>,
    pub events: Map<String, Value>,
    #[serde(default)]
    pub switches: Vec<Switch>,
}

/// What strict JSON does not allow.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Liberty {
    /// And trailing commas.
    Comments,
    Bom,
}

impl Hooks {
    /// What in the hooks' file makes the agent skip all of it.
    pub(crate) fn spoiler(&self, document: &Document) -> Option<String> {
        let text = document.contents();
        let body = text.trim_start_matches('\u{feff}');
        self.ignored_with.iter().find_map(|liberty| match liberty {
            Liberty::Bom => (body != text).then(|| "the byte order mark at its start".to_owned()),
            Liberty::Comments => serde_json::from_str::<Value>(body)
                .err()
                .map(|error| format!("the comment or trailing comma at line {}", error.line())),
        })
    }
}

/// Where an agent notes the hooks that its user has agreed to run.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trust {
    pub kind: TrustKind,
    pub file: Location,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TrustKind {
    Hash,
    Allowlist,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    pub key: Vec<String>,
    pub is: Option<bool>,
    pub files: Vec<Location>,
}

/// A path that may start with `~` or `${NAME:-default}`, or be relative to the project.
#[derive(Debug, Deserialize)]
pub struct Location(pub String);

impl Location {
    pub fn is_in_project(&self) -> bool {
        !self.0.starts_with(['~', '$', '/'])
    }

    pub fn path(&self) -> PathBuf {
        // Codex resolves the directory that its variable names, and keys its trust by the result.
        if let Some((variable, below)) =
            self.0.strip_prefix("${").and_then(|it| it.split_once("}/"))
            && let Some(directory) = variable.split(":-").next().and_then(env::var_os)
            && !directory.is_empty()
        {
            return real_path(directory.as_ref()).join(below);
        }
        let path = expand(&self.0, Path::new(".")).unwrap_or_else(|_| self.0.clone());
        std::path::absolute(&path).unwrap_or_else(|_| path.into())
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

impl Agent {
    pub fn all() -> anyhow::Result<Vec<Self>> {
        serde_saphyr::from_str(include_str!("agents.yaml")).context("the table of agents is broken")
    }

    /// The agents called `names`; without names, those that are installed.
    pub fn chosen(names: &[String]) -> anyhow::Result<Vec<Self>> {
        let mut agents = Self::all()?;
        let known: Vec<_> = agents.iter().map(|agent| agent.name.clone()).collect();
        if let Some(name) = names.iter().find(|name| !known.contains(name)) {
            anyhow::bail!("sneck knows no agent `{name}`; it knows {}", known.join(", "));
        }
        agents.retain(|agent| {
            names.contains(&agent.name) || names.is_empty() && agent.is_installed()
        });
        Ok(agents)
    }

    fn is_installed(&self) -> bool {
        self.signs.iter().any(|sign| sign.path().exists())
            || self.program.as_deref().is_some_and(|program| on_path(program).next().is_some())
    }

    /// Those of its server files that exist.
    pub fn server_files(&self) -> Vec<ServerFile> {
        let mut files: Vec<ServerFile> = Vec::new();
        for location in &self.servers {
            let path = location.path();
            // In the home directory, the project's file is the user's own.
            if path.exists() && files.iter().all(|file| file.path != path) {
                files.push(self.server_file(path, !location.is_in_project(), ".".into()));
            }
        }
        files
    }

    fn server_file(&self, path: PathBuf, is_personal: bool, directory: PathBuf) -> ServerFile {
        let directory = std::path::absolute(&directory).unwrap_or(directory);
        let agent = self.name.clone();
        ServerFile { path, agent, is_personal, expands_variables: self.variables, directory }
    }
}

impl ServerFile {
    /// A file that a person named. Its place or its name tells whose it is.
    pub fn named(path: &Path) -> anyhow::Result<Self> {
        let path = std::path::absolute(path)?;
        let real =
            path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
        let agents = Agent::all()?;
        let locations = || {
            agents.iter().flat_map(|agent| agent.servers.iter().map(move |place| (agent, place)))
        };
        let personal = locations().find(|(_, place)| {
            !place.is_in_project() && place.path().canonicalize().is_ok_and(|known| known == real)
        });
        if let Some((agent, _)) = personal {
            return Ok(agent.server_file(path, true, ".".into()));
        }
        if let Some((agent, place)) = locations().find(|(_, place)| path.ends_with(&place.0)) {
            let project = path.ancestors().nth(place.0.split('/').count()).unwrap_or(&path);
            return Ok(agent.server_file(path.clone(), false, project.to_owned()));
        }
        let mut namesakes =
            locations().filter(|(_, place)| place.path().file_name() == path.file_name());
        let only = namesakes.next().filter(|(first, _)| {
            let is_telling =
                path.file_name().is_some_and(|name| name.len() > "settings.json".len());
            is_telling && namesakes.all(|(agent, _)| agent.name == first.name)
        });
        let agent = only.map_or("default", |(agent, _)| &agent.name).to_owned();
        let directory = env::current_dir()?;
        Ok(Self { path, agent, is_personal: false, expands_variables: true, directory })
    }
}

pub fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let directories: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let candidates = directories.into_iter().map(move |directory| directory.join(program));
    candidates.filter(|path| path.is_absolute() && path.is_file())
}
