use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{AbsPath, Effect, Egress, Json, System};

/// `SERVER.TOOL`. The parts are kept apart because either may hold a dot.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolName {
    pub server: String,
    pub name: String,
}

impl ToolName {
    /// The server name of an agent's built-in tools.
    pub const NATIVE: &str = "native";

    pub fn new(server: impl Into<String>, name: impl Into<String>) -> Self {
        Self { server: server.into(), name: name.into() }
    }

    /// Splits at the first dot; a bare name is a built-in tool.
    pub fn parse(text: &str) -> Self {
        let (server, name) = text.split_once('.').unwrap_or((Self::NATIVE, text));
        Self::new(server, name)
    }

    pub fn is_native(&self) -> bool {
        self.server == Self::NATIVE
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.server, self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallKind {
    Tool,
    /// Another MCP method, such as `resources/read`: the tool's name is the method, and the
    /// arguments are its parameters.
    Method,
    /// A connection out of a sandbox: the arguments are its `host` and `port`.
    Connection(Egress),
    /// A request to a host for which a sandbox is lent a secret: the arguments also have its `method`
    /// and `path`.
    Request(Egress),
}

/// One thing that an agent wants to do, with what it would do.
#[derive(Clone, Debug)]
pub struct Action {
    pub agent: String,
    pub tool: ToolName,
    pub arguments: Json,
    pub effects: Vec<Effect>,
}

/// Where an action takes place. Every path has its symlinks resolved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Surroundings {
    #[serde(default, skip_serializing_if = "System::is_linux")]
    pub system: System,
    /// The agent's shell may be zsh.
    #[serde(default, skip_serializing_if = "crate::effect::is_false")]
    pub has_zsh: bool,
    pub cwd: AbsPath,
    pub user_home: AbsPath,
    pub temp: Vec<AbsPath>,
    /// The project, the client's roots and the directories on the server's command line.
    /// Never `/` or the user's home as a whole, so it may be empty.
    pub workspace: Vec<AbsPath>,
    /// Directories that a server may resolve relative paths against, beside `cwd`.
    pub server_dirs: Vec<AbsPath>,
    /// The URLs of the project's git remotes, without credentials.
    pub remotes: Vec<String>,
    pub sneck_home: AbsPath,
    pub sneck_binary: AbsPath,
    /// Settings and credentials that are not, or not only, in their usual place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moved: Vec<Moved>,
    /// Set in a linked worktree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Worktree>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub path: AbsPath,
    /// The main checkout, or the repository itself if it is bare.
    pub main: AbsPath,
}

/// A file or folder that a variable, such as `CODEX_HOME`, puts elsewhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moved {
    /// Its symlinks are not resolved.
    pub usual: AbsPath,
    pub actual: AbsPath,
}

impl Surroundings {
    /// The workspace directory that holds `cwd`.
    pub fn project(&self) -> Option<&AbsPath> {
        self.workspace.iter().find(|directory| self.cwd.is_within(directory))
    }

    /// The folder for which a project's grants are kept. A repository's worktrees share one.
    pub fn main_project(&self) -> &AbsPath {
        let project = self.project().or(self.workspace.first()).unwrap_or(&self.cwd);
        self.worktree.as_ref().filter(|it| it.path == *project).map_or(project, |it| &it.main)
    }

    /// What `path` would be called had nothing been moved. Empty for most paths.
    pub fn usual_paths<'a>(&'a self, path: &'a AbsPath) -> impl Iterator<Item = AbsPath> + 'a {
        self.moved
            .iter()
            .filter_map(|it| Some(it.usual.join(path.relative_to(&it.actual)?).normal()))
    }
}
