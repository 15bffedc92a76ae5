//! The plugins for agents that take one in place of hooks. Each only passes events to `sneck hook`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::{Value, json};
use sneck_catalog::{Agent, Hooks, Plugin};

use crate::agents::{locate, locate_all};
use crate::document::{Document, Node};
use crate::invocation::Invocation;
use crate::{hook_entries, shown, store};

const NAME: &str = "sneck";
const SHARED: &str = include_str!("../plugins/hook.js");
const SOURCES: [(&str, &str); 4] = [
    ("cline", include_str!("../plugins/cline.js")),
    ("hermes", include_str!("../plugins/hermes.py")),
    ("opencode", include_str!("../plugins/opencode.js")),
    ("pi", include_str!("../plugins/pi.js")),
];
/// How the line begins that says how to call sneck, in either language.
const SETTING: [&str; 2] = ["const SNECK = ", "SNECK: Fields = "];
const MANIFEST: &str = "name: sneck\ndescription: Brings each tool call to sneck\n";

/// The plugin's files in the agent's own folder, or in one of its profiles.
pub(crate) struct Installation {
    pub code: PathBuf,
    manifest: Option<PathBuf>,
    /// The settings that must list it.
    pub settings: Option<PathBuf>,
    disabled_in: Option<(PathBuf, &'static str)>,
}

/// None for an agent that takes no plugin.
pub(crate) fn installations(agent: &Agent) -> Vec<Installation> {
    let Some(hooks @ Hooks { plugin: Some(plugin), .. }) = &agent.hooks else { return Vec::new() };
    let own = agent.folders.first().copied().unwrap_or_default();
    let profiles = plugin.profiles.into_iter().flat_map(locate_all);
    let folders = [locate(own)].into_iter().chain(profiles.filter(|it| it.is_dir()));
    let installation = |folder: PathBuf| {
        let place =
            |usual: &str| folder.join(Path::new(usual).strip_prefix(own).unwrap_or(usual.as_ref()));
        Installation {
            code: place(hooks.file),
            manifest: plugin.manifest.map(place),
            settings: plugin.enabled_in.map(place),
            disabled_in: plugin.disabled_in.map(|(file, key)| (place(file), key)),
        }
    };
    folders.map(installation).collect()
}

impl Installation {
    /// Each file that is all sneck's, with its text.
    pub fn files<'a>(&self, code: &'a str) -> impl Iterator<Item = (PathBuf, &'a str)> + use<'a> {
        [(self.code.clone(), code)]
            .into_iter()
            .chain(self.manifest.clone().map(|it| (it, MANIFEST)))
    }

    /// Why the agent would not run this code, and what to do unless `setup` mends it.
    pub fn flaw(&self, code: &str) -> Option<(String, Option<String>)> {
        let differs = |(path, text): &(PathBuf, &str)| {
            store::read(path).ok().flatten().is_none_or(|found| !is_same(&found, text))
        };
        if let Some((path, _)) = self.files(code).find(differs) {
            return Some((format!("{} is missing or out of date", shown::path(&path)), None));
        }
        let is_listed =
            |path: &&PathBuf| store::read_document(path).is_ok_and(|it| listed(&it).is_some());
        if let Some(path) = self.settings.iter().find(|path| !is_listed(path)) {
            return Some((format!("{} does not enable sneck's plugin", shown::path(path)), None));
        }
        let (path, key) = self.disabled_in.as_ref()?;
        let settings = store::read_document(path).ok()?;
        let mut items = settings.root.at(&Vec::from_iter(key.split('.')))?.items().iter();
        let item = items.find(|item| item.word().is_some_and(Plugin::is_disabled_by))?;
        let finding = format!("sneck's plugin is switched off by `{key}` in {}", shown::path(path));
        Some((finding, Some(format!("remove that item, on line {}", settings.line(item)))))
    }
}

pub(crate) fn code(invocation: &Invocation, hooks: &Hooks, agent: &str) -> anyhow::Result<String> {
    let source = SOURCES.iter().find(|(host, _)| *host == hooks.host);
    let (_, source) = source.context("sneck has no plugin for it")?;
    // One file, since the agents load each file in the folder as a plugin.
    let shared = SHARED.replace("export ", "");
    let whole = match source.split_once(" from './hook.js';\n") {
        Some((imports, rest)) => {
            let others = imports.rsplit_once('\n').map_or("", |it| it.0);
            format!("{shared}\n{others}\n{rest}")
        }
        None => (*source).to_owned(),
    };
    let setting = json!({
        "command": hook_entries::words(invocation, hooks, agent),
        "wrapper": crate::hook::contain::wrapper(&invocation.home)?,
        "seconds": hooks.longest_timeout,
    });
    let lines = whole.lines().map(|line| match SETTING.iter().find(|it| line.starts_with(**it)) {
        Some(start) => format!("{start}{setting}\n"),
        None => format!("{line}\n"),
    });
    Ok(lines.collect())
}

/// The command that an installed plugin runs, if this text is one.
fn installed_command(text: &str) -> Option<Vec<String>> {
    let setting = text.lines().find_map(|line| SETTING.iter().find_map(|it| line.strip_prefix(it)));
    let mut setting: Value = serde_json::from_str(setting?).ok()?;
    serde_json::from_value(setting.get_mut("command")?.take()).ok()
}

/// Whether this is where a plugin's file lies, as its name tells.
pub(crate) fn is_file(path: &Path) -> bool {
    path.ends_with("sneck.js") || path.parent().is_some_and(|it| it.ends_with("plugins/sneck"))
}

/// A repository of dotfiles may have changed its line endings.
fn is_same(text: &str, written: &str) -> bool {
    text.trim_start_matches('\u{feff}').lines().eq(written.lines())
}

pub(crate) fn is_own(text: &str) -> bool {
    is_same(text, MANIFEST) || installed_command(text).is_some()
}

/// An installed plugin as the hook that it amounts to.
pub(crate) fn as_hooks(hooks: &Hooks, path: &Path) -> Option<Document> {
    let words = installed_command(&store::read(path).ok()??)?;
    let command = hook_entries::line(&words).ok()?;
    let mut document = Document::default();
    hook_entries::install(&mut document, hooks, &command).ok().map(|_| document)
}

/// The list of enabled plugins, and sneck's item in it.
pub(crate) fn listed(settings: &Document) -> Option<(&Node, &Node)> {
    let list = settings.root.at(&["plugins", "enabled"])?;
    Some((list, list.items().iter().find(|item| item.word() == Some(NAME))?))
}

/// Tells whether it was not listed yet.
pub(crate) fn list(settings: &mut Document) -> anyhow::Result<bool> {
    if listed(settings).is_some() {
        return Ok(false);
    }
    settings.add(&["plugins", "enabled"], NAME.into(), true).map(|()| true)
}

/// Tells whether it was listed. What is left empty goes too, unless the `original` had it.
pub(crate) fn unlist(settings: &mut Document, original: Option<&Document>) -> anyhow::Result<bool> {
    let (Some((list, item)), Some(table)) = (listed(settings), settings.root.get("plugins")) else {
        return Ok(false);
    };
    let stays = |node: &Node, path: &[&str]| {
        node.children.len() > 1 || original.is_some_and(|it| it.root.at(path).is_some())
    };
    let splices = match (stays(list, &["plugins", "enabled"]), stays(table, &["plugins"])) {
        (true, _) => settings.remove(list, item),
        (_, true) => settings.remove(table, list),
        _ => settings.remove(&settings.root, table),
    };
    settings.apply(splices).map(|()| true)
}
