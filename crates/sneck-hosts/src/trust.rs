//! Codex and Hermes skip, without a word, a hook that their user has not agreed to. `setup` asks
//! for that agreement and notes it where they do, for sneck's own entries and no others.

use std::path::Path;

use serde_json::{Value, json};
use sneck_catalog::{Hooks, TrustKind};
use sneck_core::Json;

use crate::agents::locate;
use crate::document::{Document, Node};
use crate::hook_entries::{HookEntry, entries};
use crate::store::sha256;

/// The record of agreement for one hook.
pub struct HookConsent {
    kind: TrustKind,
    event: String,
    command: String,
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
    let Some(trust) = &hooks.trust else { return Vec::new() };
    let chosen = entries(document).into_iter().filter(|entry| wanted(&entry.event.key));
    chosen.map(|entry| HookConsent::new(trust.kind, &locate(hooks.file), &entry)).collect()
}

impl HookConsent {
    fn new(kind: TrustKind, hooks_file: &Path, entry: &HookEntry) -> Self {
        let event = snake_case(&entry.event.key);
        let mut handler = entry.node.to_value();
        if let Some(members) = handler.as_object_mut() {
            members.entry("async").or_insert(false.into());
        }
        let identity = Json::from(json!({ "event_name": event, "hooks": [handler] })).sorted();
        let size = |group: &Node| group.get("hooks").map_or(0, |list| list.items().len());
        let later = entry.event.items().iter().skip(entry.position.0 + 1);
        Self {
            kind,
            command: entry.command().to_owned(),
            source: format!("{}:{event}", hooks_file.display()),
            position: entry.position,
            later_groups: later.filter(|_| size(entry.item) == 1).map(size).collect(),
            hash: format!("sha256:{}", sha256(&identity.to_string())),
            event,
        }
    }

    fn key(&self, (group, index): (usize, usize)) -> String {
        format!("{}:{group}:{index}", self.source)
    }

    /// The record, and the list or table that holds it.
    fn find<'a>(&self, document: &'a Document) -> Option<(&'a Node, &'a Node)> {
        match self.kind {
            TrustKind::Hash => {
                let table = document.root.at(&["hooks", "state"])?;
                Some((table, table.get(&self.key(self.position))?))
            }
            TrustKind::Allowlist => {
                let list = document.root.get("approvals")?;
                let record = list.items().iter().find(|record| {
                    record.text("event") == Some(&self.event)
                        && record.text("command") == Some(&self.command)
                })?;
                Some((list, record))
            }
        }
    }

    pub fn is_given(&self, document: &Document) -> bool {
        self.find(document).is_some_and(|(_, record)| match self.kind {
            TrustKind::Hash => {
                record.text("trusted_hash") == Some(&self.hash)
                    && record.text("enabled") != Some("false")
            }
            TrustKind::Allowlist => true,
        })
    }

    pub fn give(&self, document: &mut Document) -> anyhow::Result<()> {
        self.remove(document)?;
        match self.kind {
            TrustKind::Hash => {
                let key = Document::quote(&self.key(self.position));
                let table = format!("\n[hooks.state.{key}]\ntrusted_hash = \"{}\"", self.hash);
                document.apply(vec![document.at_end(&table)])
            }
            TrustKind::Allowlist => {
                let record: Value = json!({ "event": self.event, "command": self.command });
                document.add(&["approvals"], record, true)
            }
        }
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
