//! What an agent needs in order to pay: the skill that points it to `gate_pay`, and the server.

use std::path::{Path, PathBuf};

use sneck_catalog::Agent;
use sneck_door::{Home, as_typed};

use crate::agents::{locate, server_files};
use crate::invocation::Invocation;
use crate::servers::servers;
use crate::{shown, store};

pub(crate) const SKILL: &str = include_str!("skill.md");
const SKILL_FILE: &str = "sneck-pay/SKILL.md";

/// Without starting a gate. A system gate's home cannot be looked into, so that one is asked.
pub fn has_mandate(home: &Home) -> bool {
    home.path().join("spend").exists()
        || home.system().is_some() && sneck_mcp::servers::spend::has_mandate(home)
}

pub(crate) fn skill_path(agent: &Agent) -> Option<PathBuf> {
    agent.skills.map(|folder| locate(folder).join(SKILL_FILE))
}

pub(crate) fn is_skill(path: &Path) -> bool {
    path.ends_with(SKILL_FILE)
}

/// How to give the agent the spend server, unless it has it. Which agents may pay is the user's choice.
pub(crate) fn advice(agent: &Agent, invocation: &Invocation) -> Option<String> {
    if has_server(agent) {
        return None;
    }
    let words = invocation.words(false);
    let words = words.iter().map(String::as_str).chain(["mcp", "spend", "--agent", agent.name]);
    let (title, command) = (agent.title, Vec::from_iter(words.map(as_typed)).join(" "));
    if let Some(add) = agent.add_server {
        return Some(format!(
            "To let {title} pay, run: {} {command}",
            add.replace("NAME", "spend")
        ));
    }
    let file = server_files(agent).into_iter().find(|file| file.is_personal);
    let place = file.map_or_else(|| "its settings".to_owned(), |file| shown::path(&file.path));
    Some(format!("To let {title} pay, add to {place} an MCP server `spend` that runs: {command}"))
}

fn has_server(agent: &Agent) -> bool {
    let files = server_files(agent);
    files.iter().filter_map(|file| store::read_document(&file.path).ok()).any(|document| {
        let calls = servers(&document).into_iter().filter_map(|server| server.guard());
        calls.filter(|call| call.subcommand == "mcp").any(|mut call| {
            call.take("--home");
            call.options.first().is_some_and(|server| server == "spend")
        })
    })
}
