//! Removes the empty settings that version 0.1.0 put in workspaces, and left there when killed.

use std::fs::{self, File};
use std::path::Path;

use sneck_os::file::{mode, permissions};

use super::Grants;

const IN_WORKSPACE: [&str; 8] = [
    ".mcp.json",
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".vscode",
    ".git/hooks",
    ".github/hooks",
];
const CONTENTS: [&str; 3] = ["", "{}\n", "{ \"mcpServers\": {} }\n"];
const STICKY: u32 = 0o1000;

pub fn remove_leftovers(grants: &Grants) {
    for (folder, agent) in grants.agent_folders() {
        agent.loaded.iter().for_each(|name| remove(&folder.join(name)));
    }
    for folder in &grants.workspace {
        IN_WORKSPACE.iter().for_each(|name| remove(&folder.join(name)));
        let list = folder.join(".git/info/exclude");
        let is_plain = list.canonicalize().is_ok_and(|real| real == list && real.is_file());
        let text = is_plain.then(|| fs::read_to_string(&list).ok()).flatten().unwrap_or_default();
        let gone = IN_WORKSPACE.iter().filter(|name| !is_marked(&folder.join(name)));
        let rest = gone.fold(text.clone(), |text, name| {
            text.replace(&format!("\n# A stand-in, while a sandbox of sneck's runs\n/{name}\n"), "")
        });
        if rest != text {
            let _only_untidy = fs::write(list, rest);
        }
    }
}

/// A shared folder is sticky too, but anyone can write to it.
fn is_marked(path: &Path) -> bool {
    let is_plain = |found: &fs::Metadata| found.is_dir() || found.is_file();
    path.symlink_metadata().is_ok_and(|it| is_plain(&it) && mode(&it) & (STICKY | 0o002) == STICKY)
}

fn remove(path: &Path) {
    let Some(Ok(lock)) = is_marked(path).then(|| File::open(path)) else { return };
    let is_unused = || fs::read_to_string(path).is_ok_and(|text| CONTENTS.contains(&text.as_str()));
    // A sandbox of that version holds a lock while it runs.
    if lock.try_lock().is_ok() && fs::remove_dir(path).is_err() {
        let _only_untidy = match is_unused() {
            true => fs::remove_file(path),
            false => lock
                .metadata()
                .and_then(|found| lock.set_permissions(permissions(mode(&found) & 0o777))),
        };
    }
}
