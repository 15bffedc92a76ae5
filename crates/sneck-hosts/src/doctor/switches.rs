//! Whatever keeps an agent from running hooks that are installed: settings, variables, and a
//! folder that it does not trust.

use std::env;
use std::path::{Path, PathBuf};

use sneck_catalog::{Hooks, Switch};
use sneck_core::Json;
use sneck_core::text::{fits_any, prefix};

use super::{Check, CheckState, open};
use crate::agents::{locate, locate_all};
use crate::document::{Document, Node};
use crate::hook_entries::{HookEntry, why_ignored};
use crate::{shown, store};

/// `is_managed`: the entries are an administrator's.
pub fn examine(hooks: &Hooks, entries: &[HookEntry], is_managed: bool) -> Vec<Check> {
    let unread = managed(hooks).filter_map(|path| open(&path).err()).map(|check| {
        let mend = "ask your administrator whether it switches hooks off".to_owned();
        Check::new(CheckState::Warn, check.finding, Some(mend))
    });
    let mut checks = Vec::from_iter(unread);
    for switch in hooks.switches {
        let files = if is_managed { switch.over_managed } else { switch.files };
        checks.extend(switched_off(hooks, switch, &layers(hooks, files), entries));
    }
    if !is_managed {
        checks.extend(hooks.skipping_variables().filter_map(|it| variable(hooks, it)));
    }
    checks.extend(hooks.trusted_folders.into_iter().flat_map(|file| untrusted(hooks, file)));
    checks
}

fn managed(hooks: &Hooks) -> impl Iterator<Item = PathBuf> {
    hooks.managed.iter().flat_map(|usual| locate_all(usual))
}

/// Those of the files that the agent heeds, the strongest first.
fn layers(hooks: &Hooks, files: &[&str]) -> Vec<(PathBuf, Document)> {
    let mut paths: Vec<_> = files.iter().flat_map(|usual| locate_all(usual)).rev().collect();
    paths.dedup();
    let read = paths.into_iter().filter_map(|path| Some((store::read_document(&path).ok()?, path)));
    let heeded = read.filter(|(document, _)| why_ignored(hooks, document).is_none());
    heeded.map(|(document, path)| (path, document)).collect()
}

fn switched_off(
    hooks: &Hooks,
    switch: &Switch,
    layers: &[(PathBuf, Document)],
    entries: &[HookEntry],
) -> Option<Check> {
    let key: Vec<_> = switch.key.split('.').collect();
    let names_them = |item: &Node| {
        let is_it = |word| word == "hooks" || entries.iter().any(|entry| is_named(entry, word));
        item.word().is_some_and(is_it)
    };
    let is_off = |node: &Node| {
        node.to_value() == switch.off.unwrap_or(true) || node.items().iter().any(names_them)
    };
    let set = layers.iter().filter_map(|(path, it)| Some((path, it, it.root.at(&key)?)));
    // The strongest file decides, except that lists are joined.
    let counted = if switch.off.is_some() { 1 } else { layers.len() };
    let (path, document, node) = set.take(counted).find(|(.., node)| is_off(node))?;
    let (file, line) = (shown::path(path), document.line(node));
    let mend = match managed(hooks).any(|managed| managed == *path) {
        true if switch.over_managed.is_empty() => format!(
            "have your administrator copy sneck's hooks from {} into that file, or remove line {line}",
            hooks.file
        ),
        true => format!("have your administrator remove that setting, on line {line}"),
        false => format!("remove that setting, on line {line}"),
    };
    let finding = format!("its hooks are switched off by `{}` in {file}", switch.key);
    Some(Check::new(CheckState::Fail, finding, Some(mend)))
}

/// Gemini CLI names a hook by its command, and Qwen Code by a key that ends in a hash of that.
fn is_named(entry: &HookEntry, name: &str) -> bool {
    let definition = format!(r#"{{"type":"command","command":{}}}"#, Json::from(entry.command()));
    let key = format!("v1:{}:*:{}", entry.event.key, prefix(&store::sha256(&definition), 16));
    [Some(entry.command()), Some(key.as_str()), entry.node.text("name")].contains(&Some(name))
}

/// In this environment, or under `env` in the user's own settings.
fn variable(hooks: &Hooks, (name, values): (&str, &str)) -> Option<Check> {
    let file = locate(hooks.file);
    let settings = store::read_document(&file).unwrap_or_default();
    let (value, place) = match settings.root.at(&["env", name]).and_then(Node::word) {
        Some(value) => (value.to_owned(), shown::path(&file)),
        None => (env::var(name).ok()?, "your environment".to_owned()),
    };
    // What any value can do, a harmless one can leave undone.
    let (state, verb) =
        if values == "*" { (CheckState::Warn, "can be") } else { (CheckState::Fail, "are") };
    let finding = format!("its hooks {verb} switched off by `{name}` in {place}");
    (!value.is_empty() && fits_any(values, &value))
        .then(|| Check::new(state, finding, Some("unset that variable".to_owned())))
}

/// As Gemini CLI decides: by the longest entry that covers the folder.
fn untrusted(hooks: &Hooks, file: &str) -> Vec<Check> {
    let key = ["security", "folderTrust", "enabled"];
    // A project cannot vouch for itself.
    let own = Vec::from_iter(hooks.layers.iter().copied().filter(|it| !it.starts_with('.')));
    let layers = layers(hooks, &own);
    let setting = layers.iter().find_map(|(_, document)| document.root.at(&key)?.word());
    if setting == Some("false")
        || env::var("GEMINI_CLI_TRUST_WORKSPACE").is_ok_and(|it| it == "true")
    {
        return Vec::new();
    }
    let path = locate(file);
    let document = match open(&path) {
        Ok(document) => document,
        Err(check) => return vec![check],
    };
    let here = store::real_path(&env::current_dir().unwrap_or_default());
    let covers = |entry: &&Node| {
        let folder = Path::new(&entry.key);
        let parent = folder.parent().filter(|_| entry.word() == Some("TRUST_PARENT"));
        here.starts_with(store::real_path(parent.unwrap_or(folder)))
    };
    let entries = document.root.members();
    let deciding = entries.iter().filter(covers).max_by_key(|entry| entry.key.len());
    let mend = format!(
        "trust the folder with `/permissions` or in {}; or keep it untrusted, and start the agent there with `sneck run`",
        shown::path(&path)
    );
    let refused =
        entries.iter().filter(|entry| entry.word() == Some("DO_NOT_TRUST")).map(|entry| {
            let is_here = deciding.is_some_and(|deciding| deciding.key == entry.key);
            let folder = shown::path(Path::new(&entry.key));
            let finding = format!("it runs no hook in {folder}, which is not trusted");
            let state = if is_here { CheckState::Fail } else { CheckState::Warn };
            Check::new(state, finding, Some(mend.clone()))
        });
    let undecided = deciding.is_none().then(|| {
        let finding = "this folder is not trusted yet, and it runs no hook here unless it is";
        Check::new(CheckState::Warn, finding.to_owned(), Some(mend.clone()))
    });
    refused.chain(undecided).collect()
}
