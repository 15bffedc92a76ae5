//! Finds hooks whose rewriting of a command could take the place of sneck's, so that it runs bare.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Host;
use crate::agents::locate;
use crate::document::{Document, FileFormat};
use crate::store;

/// How matchers and rules name the tool that runs commands.
pub const SHELL_NAMES: [&str; 5] = ["Bash", "bash", "run_shell_command", "Shell", "ShellTool"];
const MANIFESTS: [&str; 4] = [
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    "plugin.json",
    "qwen-extension.json",
];
/// Claude Code and Qwen Code take hooks from the front matter of the Markdown files in these.
const WITH_FRONT_MATTER: [&str; 3] = ["skills", "agents", "commands"];
const LONGEST_FRONT_MATTER: u64 = 1 << 20;
const DEEPEST: usize = 3;

/// `plugins` are those of the host's command line.
pub fn see_commands(
    host: Host,
    project: &Path,
    settings: &[Value],
    mut plugins: Vec<PathBuf>,
) -> bool {
    plugins.extend(installed_plugins(host));
    let own = if host == Host::Qwen { ".qwen" } else { ".claude" };
    let (mut hooks, mut folders) =
        (Vec::new(), vec![locate(&format!("~/{own}")), project.join(own)]);
    let mut pages = Vec::new();
    for plugin in plugins {
        hooks.extend(
            ["hooks/hooks.json", "hooks.json"].iter().filter_map(|it| read(&plugin.join(it))),
        );
        for manifest in MANIFESTS.iter().filter_map(|file| read(&plugin.join(file))) {
            // A manifest gives hooks in place or by their file, one or several.
            for entry in entries(&manifest, "hooks") {
                let entry = entry.as_str().map_or(Some(entry.clone()), |it| read(&plugin.join(it)));
                hooks.extend(entry.into_iter().flat_map(|it| [json!({ "hooks": it }), it]));
            }
            let named = WITH_FRONT_MATTER.iter().flat_map(|key| entries(&manifest, key));
            pages.extend(named.filter_map(Value::as_str).map(|path| plugin.join(path)));
        }
        folders.push(plugin);
    }
    pages.extend(folders.iter().flat_map(|folder| WITH_FRONT_MATTER.map(|name| folder.join(name))));
    settings.iter().chain(&hooks).any(has_other_hook)
        || matches!(host, Host::Claude | Host::Qwen)
            && pages.iter().any(|path| has_page_with_hook(path, DEEPEST))
}

/// An agent may read what sneck cannot, such as text that is no UTF-8. That counts as having a hook.
pub fn read(file: &Path) -> Option<Value> {
    let unknown = || json!({ "hooks": { "PreToolUse": [{ "hooks": [{}] }] } });
    let parsed = store::read_document(file).ok().map(|it| it.root.to_value());
    parsed.or_else(|| (file.is_file() && std::fs::File::open(file).is_ok()).then(unknown))
}

fn entries<'a>(manifest: &'a Value, key: &str) -> &'a [Value] {
    match manifest.get(key) {
        Some(Value::Array(list)) => list,
        one => one.map_or(&[], std::slice::from_ref),
    }
}

fn children(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn installed_plugins(host: Host) -> Vec<PathBuf> {
    match host {
        Host::Claude => {
            let list =
                read(&locate("~/.claude/plugins/installed_plugins.json")).unwrap_or_default();
            let plugins = list.get("plugins").and_then(Value::as_object).into_iter().flatten();
            let installs = plugins.filter_map(|(_, installs)| installs.as_array()).flatten();
            installs.filter_map(|it| it.get("installPath")?.as_str()).map(PathBuf::from).collect()
        }
        // By marketplace, name and version.
        Host::Codex => children(locate("~/.codex/plugins/cache"))
            .flat_map(children)
            .flat_map(children)
            .collect(),
        // By marketplace and name.
        Host::Copilot => {
            children(locate("~/.copilot/installed-plugins")).flat_map(children).collect()
        }
        Host::Gemini => children(locate("~/.gemini/extensions")).collect(),
        Host::Qwen => children(locate("~/.qwen/extensions")).collect(),
        _ => Vec::new(),
    }
}

fn has_page_with_hook(path: &Path, depth: usize) -> bool {
    if !path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")) {
        // The other files of a skill are only its material.
        return match path.join("SKILL.md") {
            skill if skill.is_file() => has_page_with_hook(&skill, 0),
            _ => depth > 0 && children(path.into()).any(|it| has_page_with_hook(&it, depth - 1)),
        };
    }
    let (mut start, file) = (Vec::new(), sneck_os::file::open_without_waiting(path, true));
    let _unreadable = file.and_then(|file| file.take(LONGEST_FRONT_MATTER).read_to_end(&mut start));
    let text = String::from_utf8_lossy(&start);
    let rest = text.trim_start_matches('\u{feff}').trim_start().strip_prefix("---");
    let front =
        rest.and_then(|rest| rest.split("\n---").next()).filter(|it| it.contains("PreToolUse"));
    // Claude Code mends some faulty YAML, so what does not parse here may there.
    front.is_some_and(|front| {
        let parsed = Document::parse(FileFormat::Yaml, &format!("{front}\n")).ok();
        parsed.is_none_or(|it| has_other_hook(&it.root.to_value()))
    })
}

fn has_other_hook(settings: &Value) -> bool {
    let groups = ["/hooks/PreToolUse", "/hooks/preToolUse", "/hooks/BeforeTool"]
        .into_iter()
        .filter_map(|key| settings.pointer(key)?.as_array());
    let sees_commands = |group: &&Value| {
        let mut names =
            group.get("matcher").and_then(Value::as_str).unwrap_or_default().split(['|', ',']);
        let is_plain = |name: &str| {
            !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_')
        };
        names.any(|name| {
            !is_plain(name) && !name.starts_with("mcp_")
                || SHELL_NAMES.iter().any(|shell| shell.contains(name))
        })
    };
    let mut hooks =
        groups.flatten().filter(sees_commands).flat_map(|group| match group.get("hooks") {
            Some(_) => entries(group, "hooks"),
            None => std::slice::from_ref(group),
        });
    let is_own = |command: &str| {
        command.contains(" --host ") && command.contains(" hook") || command.contains("sneck hook")
    };
    hooks.any(|hook| !hook.get("command").and_then(Value::as_str).is_some_and(is_own))
}
