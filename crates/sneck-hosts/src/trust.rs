//! Codex skips, without a word, a hook that its user has not agreed to. `setup` asks
//! for that agreement and notes it where Codex does, for sneck's own entries and no others.

use std::path::Path;

use serde_json::json;
use sneck_catalog::Hooks;
use sneck_core::Json;

use crate::agents::locate;
use crate::document::{Document, Node};
use crate::hook_entries::{HookEntry, entries};
use crate::store::sha256;

/// The record of agreement for one hook.
pub struct HookConsent {
    /// Codex's key, without its position.
    source: String,
    position: (usize, usize),
    /// How many entries each later group of the event holds, if this one's group holds no other.
    later_groups: Vec<usize>,
    hash: String,
}

/// Those that sneck's hooks for the `wanted` events need.
pub fn consents(
    hooks: &Hooks,
    document: &Document,
    wanted: impl Fn(&str) -> bool,
) -> Vec<HookConsent> {
    let chosen = entries(document).into_iter().filter(|entry| wanted(&entry.event.key));
    chosen.map(|entry| HookConsent::new(&locate(hooks.file), &entry)).collect()
}

impl HookConsent {
    fn new(hooks_file: &Path, entry: &HookEntry) -> Self {
        let event = snake_case(&entry.event.key);
        let mut handler = entry.node.to_value();
        if let Some(members) = handler.as_object_mut() {
            members.entry("async").or_insert(false.into());
        }
        let identity = Json::from(json!({ "event_name": event, "hooks": [handler] })).sorted();
        let size = |group: &Node| group.get("hooks").map_or(0, |list| list.items().len());
        let later = entry.event.items().iter().skip(entry.position.0 + 1);
        Self {
            source: format!("{}:{event}", hooks_file.display()),
            position: entry.position,
            later_groups: later.filter(|_| size(entry.item) == 1).map(size).collect(),
            hash: format!("sha256:{}", sha256(&identity.to_string())),
        }
    }

    fn key(&self, (group, index): (usize, usize)) -> String {
        format!("{}:{group}:{index}", self.source)
    }

    /// The table of records, and this one.
    fn find<'a>(&self, document: &'a Document) -> Option<(&'a Node, &'a Node)> {
        let table = document.root.at(&["hooks", "state"])?;
        Some((table, table.get(&self.key(self.position))?))
    }

    pub fn is_given(&self, document: &Document) -> bool {
        self.find(document).is_some_and(|(_, record)| {
            record.text("trusted_hash") == Some(&self.hash)
                && record.text("enabled") != Some("false")
        })
    }

    pub fn give(&self, document: &mut Document) -> anyhow::Result<()> {
        self.remove(document)?;
        let key = Document::quote(&self.key(self.position));
        let table = format!("\n[hooks.state.{key}]\ntrusted_hash = \"{}\"", self.hash);
        document.apply(vec![document.at_end(&table)])
    }

    /// For a hook that is being removed. Codex knows hooks by their position, so the records of
    /// the user's later hooks move up with them.
    pub fn withdraw(&self, document: &mut Document) -> anyhow::Result<()> {
        self.remove(document)?;
        let mut text = document.contents();
        for (group, &size) in (self.position.0..).zip(&self.later_groups) {
            for index in 0..size {
                let [old, new] =
                    [group + 1, group].map(|at| Document::quote(&self.key((at, index))));
                text = text.replace(&old, &new);
            }
        }
        *document = Document::parse(document.format, &text)?;
        Ok(())
    }

    fn remove(&self, document: &mut Document) -> anyhow::Result<()> {
        match self.find(document) {
            Some((parent, record)) => document.apply(document.remove(parent, record)),
            None => Ok(()),
        }
    }
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for character in name.chars() {
        if character.is_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(character.to_ascii_lowercase());
    }
    snake
}
