//! What is the user's own beyond the workspace: further folders, servers and hosts.

use std::path::{Path, PathBuf};

use sneck_catalog::kinds::FORGES;
use sneck_catalog::{AGENTS, is_in_project};
use sneck_core::AbsPath;
use sneck_os::path::native;
use sneck_os::process;

use super::{glob, moved, read_text, remotes, repository_of, user_home, workspace_directory};

const MOST_INCLUDES: usize = 64;
/// What is sent to a port of theirs goes on to somewhere else.
#[rustfmt::skip]
const FORWARDERS: [&str; 14] = [
    "ssh", "autossh", "kubectl", "oc", "socat", "nc", "ncat", "cloudflared", "gcloud", "flyctl",
    "session-manager", "tsh", "ngrok", "chisel",
];

/// The folders that the user has given the agent, in its settings or on its command line.
pub fn given_folders(project: &AbsPath, agent: &str, agent_process: Option<u32>) -> Vec<AbsPath> {
    let (project, home) = (native(project), user_home());
    let place = |name: &str| project.join(moved::in_home(Path::new(name), home.as_deref()));
    let is_known = AGENTS.iter().any(|known| known.name == agent);
    let agents = AGENTS.iter().filter(|known| !is_known || known.name == agent);
    let words = agent_process.map(process::arguments).unwrap_or_default();
    // Whoever wrote the repository wrote its settings, so those reach no hidden or system folder.
    let is_ordinary = |folder: &AbsPath| {
        let folder = native(folder);
        let mut roots =
            project.parent().filter(|it| it.parent().is_some()).into_iter().chain(home.as_deref());
        let below = roots.find_map(|root| folder.strip_prefix(root).ok());
        below.is_some_and(|below| below.iter().all(|name| !name.to_string_lossy().starts_with('.')))
    };
    let folder = |name: &str| workspace_directory(&place(name));
    let mut folders = Vec::new();
    for given in agents.filter_map(|agent| agent.given_folders.as_ref()) {
        for file in given.files {
            let text = read_text(&place(file)).unwrap_or_default();
            let settings: serde_json::Value =
                serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
            let listed = settings.pointer(given.pointer).and_then(|list| list.as_array());
            let listed = listed.into_iter().flatten().filter_map(|name| folder(name.as_str()?));
            folders.extend(listed.filter(|it| !is_in_project(file) || is_ordinary(it)));
        }
        let before = std::iter::once("").chain(words.iter().map(String::as_str));
        let values = before.zip(&words).filter_map(|(before, word)| match before == given.option {
            true => Some(word.as_str()),
            false => word.strip_prefix(given.option)?.strip_prefix('='),
        });
        folders.extend(values.flat_map(|list| list.split(',')).filter_map(folder));
    }
    folders
}

/// The worktree that holds `path`, if it is one of the project's repository.
pub fn sibling_worktree(path: &Path, project: &AbsPath) -> Option<AbsPath> {
    let main = |root: &Path| remotes::main_worktree(root).unwrap_or_else(|| root.to_owned());
    let root = repository_of(path)?;
    (main(root) == main(&native(project))).then(|| workspace_directory(root))?
}

pub fn is_own_server(project: &Path, port: u16, agent_process: Option<u32>) -> bool {
    let agent = agent_process.and_then(process::inspect);
    let is_own = |pid: &u32| {
        let (Some(server), Some(agent)) = (process::inspect(*pid), &agent) else { return false };
        let words = process::arguments(*pid);
        // sneck listens for what runs in a sandbox, and also for itself.
        let is_sneck = ["sneck", "exe"].contains(&server.name.as_str());
        server.id != agent.id
            && !server.id.started_before(&agent.id)
            && process::directory(*pid).is_some_and(|it| it.starts_with(project))
            && !FORWARDERS.contains(&server.name.as_str())
            && !words.iter().any(|word| word.ends_with("proxy") || word.contains("debugging-port"))
            && (!is_sneck || words.iter().any(|word| word == "confine"))
    };
    process::listeners(port).is_some_and(|listeners| listeners.iter().all(is_own))
}

/// Whether the SSH configuration spells this host out, as an alias or as an address.
pub fn is_own_host(config: &Path, host: &str) -> bool {
    let (mut files, home) = (vec![config.to_owned()], user_home());
    let mut budget = glob::Budget::default();
    for _ in 0..MOST_INCLUDES {
        let Some(file) = files.pop().filter(|_| !FORGES.contains(&host)) else { break };
        for line in read_text(&file).unwrap_or_default().trim_start_matches('\u{feff}').lines() {
            let words = line.split([' ', '\t', '=', '"']).filter(|word| !word.is_empty());
            let mut words = words.take_while(|word| !word.starts_with('#'));
            match words.next().unwrap_or_default().to_ascii_lowercase().as_str() {
                "host" | "hostname" if words.any(|name| name.eq_ignore_ascii_case(host)) => {
                    return true;
                }
                "include" => files.extend(words.flat_map(|name| {
                    let pattern: PathBuf = moved::in_home(Path::new(name), home.as_deref());
                    let pattern = config.parent().unwrap_or(config).join(pattern);
                    let found =
                        glob::expand(&sneck_os::path::portable(pattern), false, &mut budget);
                    found.into_iter().filter(|file| file.wildcards.is_none()).map(|file| file.path)
                })),
                _ => {}
            }
        }
    }
    false
}
