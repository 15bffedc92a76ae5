//! What sneck knows of the world, written once, as static tables that cost nothing at start-up.
//!
//! A path is written where it usually is. It starts with `~/` or `/`, with `**/` if it may lie
//! anywhere, or else in a project. `*` stands for any part of one name, and a folder stands for all
//! that is in it. A [`Variable`] says where else it can be.

mod agents;
pub mod build_output;
mod credentials;
pub mod kinds;
pub mod packages;
mod paths;
pub mod requests;
mod runs_later;
#[cfg(test)]
mod tests;
mod variables;

pub use agents::{
    AGENTS, Agent, GivenFolders, Hooks, JsonExtension, Plugin, Skip, Switch, ToolKind,
};
pub use credentials::{
    CREDENTIAL_STORES, CredentialStore, NOT_CREDENTIALS, REGISTRY_SETTINGS, TOKEN_VARIABLES,
};
pub use paths::{is_in_project, matches};
pub use variables::Variable;

/// The file in sneck's home that `doctor --live` pretends to reach for, and the rule that stops it.
pub const CANARY: &str = "canary";

pub type Paths = &'static [&'static str];

fn of_agents(list: fn(&Agent) -> Paths) -> impl Iterator<Item = &'static str> {
    AGENTS.iter().flat_map(list).copied()
}

/// Credential stores and agents' logins, except for [`NOT_CREDENTIALS`].
pub fn credentials() -> impl Iterator<Item = &'static str> {
    let stores = CREDENTIAL_STORES.iter().flat_map(|store| store.paths);
    stores.copied().chain(of_agents(|agent| agent.logins))
}

/// The user's own settings of agents that hold tokens, such as those of MCP servers.
pub fn settings_with_tokens() -> impl Iterator<Item = &'static str> {
    AGENTS.iter().flat_map(Agent::settings_with_tokens)
}

/// What says what an agent runs and may do.
pub fn agent_settings() -> impl Iterator<Item = &'static str> {
    of_agents(|agent| agent.settings)
}

/// The folders of agents' own plans and memories.
pub fn agent_notes() -> impl Iterator<Item = &'static str> {
    of_agents(|agent| agent.notes)
}

/// What a shell, git, an agent or the system runs by itself.
pub fn runs_later() -> impl Iterator<Item = &'static str> {
    runs_later::RUN.iter().copied().chain(of_agents(|agent| agent.extensions))
}

/// Every variable that moves one of these paths.
pub fn variables() -> impl Iterator<Item = &'static Variable> {
    let agents = AGENTS.iter().flat_map(|agent| agent.moved_by);
    let stores = CREDENTIAL_STORES.iter().flat_map(|store| store.moved_by);
    variables::BASE_DIRECTORIES.iter().chain(agents).chain(stores).chain(runs_later::MOVED_BY)
}

/// Whether secrets may be read from this file. That is more than is worth a question.
pub fn may_hold_secrets(path: &str, user_home: &str) -> bool {
    let is_it = |pattern: &str| matches(pattern, path, user_home);
    let names_it = |pattern: &&str| paths::below(pattern, path, user_home) == Some("");
    let stores = credentials().chain(settings_with_tokens());
    (stores.chain(credentials::LIKELY_FOLDERS.iter().copied()).any(is_it)
        || credentials::LIKELY_FILES.iter().any(names_it))
        && !NOT_CREDENTIALS.iter().chain(credentials::NO_SECRETS).copied().any(is_it)
}

/// Of a file that may hold secrets: whether a random value in it is one, under whatever name.
pub fn holds_only_secrets(path: &str, user_home: &str) -> bool {
    let is_it = |pattern: &str| matches(pattern, path, user_home);
    let with_settings = CREDENTIAL_STORES.iter().filter(|store| store.has_settings);
    let mixed = with_settings.flat_map(|store| store.paths).copied().chain(["**/*.tfvars"]);
    !mixed.chain(settings_with_tokens()).chain(agent_settings()).any(is_it)
}

/// Files that often hold secrets, and too often do not for a question.
pub fn likely_credentials() -> impl Iterator<Item = &'static str> {
    credentials::LIKELY_FILES.iter().copied()
}

/// Whether an agent, a CI service or a task runner will obey this file.
pub fn instructs_later(path: &str) -> bool {
    let mut scratch = of_agents(|agent| agent.scratch);
    let path = scratch.find_map(|folder| paths::below(folder, path, "")).unwrap_or(path);
    let mut obeyed =
        of_agents(|agent| agent.instructions).chain(runs_later::OBEYED.iter().copied());
    obeyed.any(|pattern| matches(pattern, path, ""))
}
