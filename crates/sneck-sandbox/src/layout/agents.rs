//! The folders in which agents keep their state, logins and settings side by side.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sneck_os::process::{is_executable, on_path};

use super::Grants;
use super::links::{Resolver, planted_link};

pub struct Agent {
    /// The program that `sneck run` gives the folder to.
    program: Option<&'static str>,
    folder: &'static str,
    /// The variable that moves the folder, and the way from its value to the folder.
    moved_by: Option<(&'static str, &'static str)>,
    logins: &'static [&'static str],
    /// What sets hooks or names code to run. A name without a dot is a folder.
    pub settings: &'static [&'static str],
    /// The agent takes such a file in place of its real settings, so it can have no stand-in.
    pub overrides: &'static [&'static str],
    /// Folders of scripts that each running session reads into its shells, one outside too.
    pub sourced: &'static [&'static str],
}

static AGENTS: [Agent; 4] = [
    Agent {
        program: Some("claude"),
        folder: ".claude",
        moved_by: Some(("CLAUDE_CONFIG_DIR", "")),
        logins: &[".credentials.json"],
        settings: &[
            "settings.json",
            "settings.local.json",
            ".claude.json",
            "hooks",
            "plugins",
            "skills",
            "agents",
            "commands",
        ],
        overrides: &[".config.json"],
        sourced: &["shell-snapshots", "session-env"],
    },
    Agent {
        program: Some("codex"),
        folder: ".codex",
        moved_by: Some(("CODEX_HOME", "")),
        logins: &["auth.json", ".credentials.json"],
        settings: &["config.toml", "hooks.json", ".env", "rules", "plugins", "agents"],
        overrides: &[],
        sourced: &["shell_snapshots"],
    },
    Agent {
        program: Some("gemini"),
        folder: ".gemini",
        moved_by: Some(("GEMINI_CLI_HOME", ".gemini")),
        logins: &["oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens.json"],
        settings: &[
            "settings.json",
            "trustedFolders.json",
            "trusted_hooks.json",
            ".env",
            "policies",
            "extensions",
            "agents",
            "commands",
        ],
        overrides: &[],
        sourced: &[],
    },
    Agent {
        program: None,
        folder: ".cursor",
        moved_by: None,
        logins: &[],
        settings: &["hooks.json", "mcp.json"],
        overrides: &[],
        sourced: &[],
    },
];

const CODE_FOLDERS: [&str; 6] = ["bin", "tmp/bin", "local", "packages", "hooks", "scripts"];
const CODE_ENDINGS: [&str; 10] =
    ["sh", "bash", "zsh", "py", "rb", "js", "cjs", "mjs", "ts", "toml"];

/// Installed copies of an agent, profiles, and the scripts that its settings may name.
pub(super) fn code_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_code = |path: &PathBuf| {
        is_executable(path) || CODE_ENDINGS.iter().any(|it| path.extension() == Some(it.as_ref()))
    };
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    CODE_FOLDERS.map(|name| folder.join(name)).into_iter().chain(files.filter(is_code))
}

/// Where an earlier run of any agent could write.
pub(super) fn folders(user_home: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let granted = AGENTS.iter().filter(|agent| agent.program.is_some());
    granted.filter_map(move |agent| agent.place(user_home)?.canonicalize().ok())
}

impl Agent {
    fn place(&self, user_home: Option<&Path>) -> Option<PathBuf> {
        let moved = self.moved_by.and_then(|(variable, below)| {
            std::path::absolute(env::var_os(variable)?).ok().map(|path| path.join(below))
        });
        moved.or_else(|| Some(user_home?.join(self.folder)))
    }
}

impl Grants {
    /// Every agent's logins, wherever its folder is. A login that is a link is not followed.
    pub(super) fn logins(&self) -> Vec<PathBuf> {
        let of = |agent: &Agent| {
            let folder = Resolver::default().real(&agent.place(self.user_home.as_deref())?);
            Some(agent.logins.iter().map(move |name| folder.join(name)))
        };
        AGENTS.iter().filter_map(of).flatten().collect()
    }

    /// The agents' folders that are allowed as a whole.
    pub(super) fn agent_folders(&self) -> impl Iterator<Item = (&PathBuf, &'static Agent)> {
        AGENTS.iter().flat_map(|agent| {
            let own = agent.place(self.user_home.as_deref()).and_then(|it| it.canonicalize().ok());
            let is_its =
                move |it: &&PathBuf| it.ends_with(agent.folder) || Some(*it) == own.as_ref();
            self.write.iter().filter(is_its).map(move |folder| (folder, agent))
        })
    }

    /// Gives a known agent its own folder and login, and tells the user.
    pub fn admit_agent(&mut self, program: &OsStr) {
        let name = Path::new(program).file_name().and_then(OsStr::to_str);
        let agent = AGENTS.iter().find(|agent| name.is_some() && agent.program == name);
        let (Some(name), Some(agent), Some(file)) = (name, agent, find(program)) else { return };
        let Some(place) = agent.place(self.user_home.as_deref()) else { return };
        let folder = match self.folder_for(agent, &file, &place) {
            Ok(folder) => folder,
            Err(error) => {
                return tracing::warn!(
                    "{name} gets only the folders and logins that --allow-write names: {error:#}"
                );
            }
        };
        self.own_folder = Some(agent.folder);
        self.own_logins = agent.logins.iter().map(|name| folder.join(name)).collect();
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
