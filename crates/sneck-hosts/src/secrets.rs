//! Moving tokens from servers' entries into the secret store, and back.
//!
//! A variable stays in its entry with an empty value, and `--secret` fills it in. So the layout
//! does not change, and a remote server's headers, which are variables by then, move alike.

use std::collections::BTreeSet;

use anyhow::Context;
use sneck_core::text::prefix;
use sneck_secrets::{Binding, SecretStore, Value};

use crate::document::{Document, Node, NodeKind, Splice};
use crate::remote::{edit_each, spliced};
use crate::servers::ServerEntry;
use crate::shown::is_secret;

const OPTION: &str = "--secret";

#[derive(Clone)]
pub struct MovedSecret {
    pub server: String,
    pub binding: Binding,
    pub value: Value,
}

impl ServerEntry<'_> {
    /// What its `sneck serve` takes from the secret store.
    pub fn bindings(&self) -> Vec<Binding> {
        let written = self.guard().map(|call| call.values(OPTION)).unwrap_or_default();
        written.iter().filter_map(|binding| binding.parse().ok()).collect()
    }

    /// Its variables and headers that hold a token which the store can give just as well.
    pub fn movable_secrets(&self) -> impl Iterator<Item = &Node> {
        let headers = self.headers().map(Node::members).unwrap_or_default();
        let is_borrowed = self.holder.members().iter().any(|node| node.shared);
        self.environment().iter().chain(headers).filter(move |node| {
            let value = node.word().unwrap_or_default();
            // The agent may read what follows a dollar sign as a variable of its own.
            is_secret(&node.key, value)
                && !(is_borrowed || node.shared || value.contains('$'))
                && format!("{}=a", node.key).parse::<Binding>().is_ok()
        })
    }

    /// Rewrites sneck's own words with these bindings. Gives the splices, and the words then.
    fn rebind(
        &self,
        document: &Document,
        bindings: &[Binding],
    ) -> anyhow::Result<(Vec<Splice>, Vec<String>)> {
        let program = self.holder.get("command").filter(|node| node.kind == NodeKind::List);
        let list = program.or(self.holder.get("args")).context("it has no arguments")?;
        let words = self.words();
        let ends_options = |word: &String| word == "--" || word.starts_with("--url");
        let end = words.iter().position(ends_options).context("it has no `--`")?;
        let (mut own, mut earlier) = (Vec::new(), words.iter().take(end));
        while let Some(word) = earlier.next() {
            match word.strip_prefix(OPTION) {
                Some("") => drop(earlier.next()),
                Some(rest) if rest.starts_with('=') => {}
                _ => own.push(word.clone()),
            }
        }
        own.extend(bindings.iter().flat_map(|binding| [OPTION.into(), binding.to_string()]));
        let outside_list = usize::from(program.is_none());
        let spellings = Vec::from_iter(own.iter().skip(outside_list).map(|it| Document::quote(it)));
        let splices = vec![
            document.prepend(list, &spellings),
            document.remove_first(list, end - outside_list),
        ];
        Ok((splices, own.into_iter().chain(words.into_iter().skip(end)).collect()))
    }
}

/// Edits the chosen wrapped servers, and gives what the store must then hold. `moved` are the names
/// that came from this file before, and `is_free` says whether a name may be taken.
pub fn move_all(
    document: &mut Document,
    agent: &str,
    moved: &BTreeSet<String>,
    is_free: impl Fn(&str) -> bool,
    is_chosen: impl Fn(&ServerEntry) -> bool,
) -> anyhow::Result<Vec<MovedSecret>> {
    let mut all: Vec<MovedSecret> = Vec::new();
    let is_served = |server: &ServerEntry| server.is_wrapped() || server.guarded_url().is_some();
    let is_chosen = |server: &ServerEntry| is_served(server) && is_chosen(server);
    edit_each(document, is_chosen, |document, index, server| {
        let (mut bindings, mut splices, mut own) = (server.bindings(), Vec::new(), Vec::new());
        for node in server.movable_secrets() {
            let Ok(value) = Value::new(node.word().unwrap_or_default().into()) else { continue };
            let binding = match bindings.iter().find(|binding| binding.variable == node.key) {
                // A new token has been pasted where the old one stood.
                Some(earlier) if moved.contains(&earlier.name) => earlier.clone(),
                Some(_) => continue,
                None => {
                    let is_planned = |name: &String| {
                        all.iter().chain(&own).any(|it: &MovedSecret| it.binding.name == *name)
                    };
                    let name = names(&[agent, server.name(), &node.key])
                        .find(|name| is_free(name) && !is_planned(name));
                    let binding =
                        Binding { variable: node.key.clone(), name: name.unwrap_or_default() };
                    bindings.push(binding.clone());
                    binding
                }
            };
            splices.push(document.replace(node, "\"\""));
            own.push(MovedSecret { server: server.name().into(), binding, value });
        }
        // A layout that cannot be edited keeps its tokens, and `scan` goes on finding them.
        let edited = server.rebind(document, &bindings).ok().filter(|_| !own.is_empty());
        let edited = edited.and_then(|(more, words)| {
            splices.extend(more);
            spliced(document, index, splices, |edited| edited.words() == words).ok()
        });
        Ok(edited.inspect(|_| all.extend(own)))
    })?;
    Ok(all)
}

/// Only `moved` are put back: a file that names any other secret must not get its value.
pub fn put_back(
    document: &mut Document,
    store: &SecretStore,
    moved: &BTreeSet<String>,
    is_chosen: impl Fn(&ServerEntry) -> bool,
) -> anyhow::Result<Vec<MovedSecret>> {
    let mut all = Vec::new();
    edit_each(document, is_chosen, |document, index, server| {
        let (mut kept, mut splices) = (Vec::new(), Vec::new());
        for binding in server.bindings() {
            let is_own = moved.contains(&binding.name)
                && store.get(&binding.name).is_ok_and(|it| !it.is_command && it.hosts.is_empty());
            let place = server.environment().iter().find(|node| node.key == binding.variable);
            let Some(node) = place.filter(|_| is_own) else {
                kept.push(binding);
                continue;
            };
            let value = store.unbound_value(&binding.name)?;
            let pasted = node.word().filter(|word| !word.is_empty());
            splices
                .push(document.replace(node, &Document::quote(pasted.unwrap_or(value.expose()))));
            all.push(MovedSecret { server: server.name().into(), binding, value });
        }
        if splices.is_empty() {
            return Ok(None);
        }
        let (more, words) = server.rebind(document, &kept)?;
        splices.extend(more);
        spliced(document, index, splices, |edited| edited.words() == words).map(Some)
    })?;
    Ok(all)
}

/// `AGENT-SERVER-VARIABLE`, and then the same with a number.
fn names(parts: &[&str]) -> impl Iterator<Item = String> + use<> {
    let joined = parts.join("-").to_ascii_lowercase();
    let words = joined.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let base = prefix(&Vec::from_iter(words).join("-"), 90).to_owned();
    (1..u32::MAX)
        .map(move |count| if count == 1 { base.clone() } else { format!("{base}-{count}") })
}
