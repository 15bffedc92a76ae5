//! sneck's entries among an agent's hooks.

use serde_json::{Map, Value, json};
use sneck_catalog::{Hooks, JsonExtension};

use crate::document::{Document, FileFormat, Node, NodeKind};
use crate::invocation::{Invocation, SneckCommand};

/// In seconds.
const REPORTING_TIMEOUT: u32 = 30;
/// PowerShell turns status 2, by which a hook refuses, into 1, on which agents go on.
const POWERSHELL_REFUSES: &str = "; if (!$?) { exit 2 }";
/// Each ends a string in PowerShell, unless it is doubled.
const QUOTES: [&str; 5] = ["'", "\u{2018}", "\u{2019}", "\u{201a}", "\u{201b}"];

pub struct HookEntry<'a> {
    /// The event's list, whose key is the event's name.
    pub event: &'a Node,
    /// Its item in that list: a group, or the entry itself.
    pub item: &'a Node,
    pub node: &'a Node,
    /// The index of the item, and of the entry within it.
    pub position: (usize, usize),
    pub call: SneckCommand,
}

impl HookEntry<'_> {
    pub fn command(&self) -> &str {
        self.node.text("command").unwrap_or_default()
    }
}

pub fn entries(document: &Document) -> Vec<HookEntry<'_>> {
    let mut found = Vec::new();
    for event in document.root.get("hooks").map_or(&[][..], Node::members) {
        for (outer, item) in event.items().iter().enumerate() {
            let nodes = item.get("hooks").map_or(std::slice::from_ref(item), Node::items);
            for (inner, node) in nodes.iter().enumerate() {
                let words = node.text("command").and_then(split).unwrap_or_default();
                if let Some(call) =
                    SneckCommand::read(&words).filter(|call| call.subcommand == "hook")
                {
                    found.push(HookEntry { event, item, node, position: (outer, inner), call });
                }
            }
        }
    }
    found
}

pub fn words(invocation: &Invocation, hooks: &Hooks, agent: &str) -> Vec<String> {
    let timeout = hooks.longest_timeout.to_string();
    let options = ["hook", "--host", hooks.host, "--agent", agent, "--timeout", &timeout];
    invocation.words(false).into_iter().chain(options.map(String::from)).collect()
}

/// One line for a shell, because editors that also load Claude Code's hooks ignore its `args`.
pub fn command(invocation: &Invocation, hooks: &Hooks, agent: &str) -> anyhow::Result<String> {
    let words = words(invocation, hooks, agent);
    let line = match cfg!(windows) && hooks.runs_in_powershell {
        true => for_powershell(&words),
        false => line(&words)?,
    };
    let needs_guard = hooks.shell_refuses && !is_for_powershell(&line);
    Ok(line + if needs_guard { " || exit 2" } else { "" })
}

pub fn line(words: &[String]) -> anyhow::Result<String> {
    Ok(match cfg!(windows) {
        true => for_any_shell(words).unwrap_or_else(|| for_powershell(words)),
        false => shlex::try_join(words.iter().map(String::as_str))?,
    })
}

pub fn is_for_powershell(line: &str) -> bool {
    line.starts_with("& ")
}

fn for_powershell(words: &[String]) -> String {
    let doubled = |word: &String| {
        QUOTES.iter().fold(word.clone(), |it, quote| it.replace(quote, &quote.repeat(2)))
    };
    let quoted = Vec::from_iter(words.iter().map(|word| format!("'{}'", doubled(word))));
    format!("& {}{POWERSHELL_REFUSES}", quoted.join(" "))
}

/// Which of Git Bash, cmd and PowerShell reads it depends on the machine. They agree only on words
/// with no quotes.
fn for_any_shell(words: &[String]) -> Option<String> {
    let words = Vec::from_iter(words.iter().map(|word| sneck_os::path::plain_word(word)));
    let is_plain = |word: &String| {
        !word.starts_with('/')
            && word.chars().all(|it| it.is_alphanumeric() || "-_.~:/".contains(it))
    };
    words.iter().all(is_plain).then(|| words.join(" "))
}

/// The words of a line that [`command`] has written, for whichever system.
fn split(line: &str) -> Option<Vec<String>> {
    let Some(call) = line.strip_prefix("& ") else { return shlex::split(line) };
    let call = call.trim_end_matches(POWERSHELL_REFUSES).replace("''", r"'\''");
    shlex::split(&QUOTES.iter().skip(1).fold(call, |it, quote| it.replace(&quote.repeat(2), quote)))
}

/// What an event's entry holds beside its command.
pub fn members(hooks: &Hooks, event: &str) -> Map<String, Value> {
    let decides = hooks.deciding.contains(&event);
    let seconds = if decides { hooks.longest_timeout } else { REPORTING_TIMEOUT };
    let kind = hooks.typed.then(|| ("type", "command".into()));
    let timeout = Some(seconds * hooks.units_per_second).filter(|units| *units > 0);
    let timeout = timeout.map(|units| ("timeout", units.into()));
    let fail_closed = hooks.fail_closed.filter(|_| decides);
    let fail_closed = fail_closed.and_then(|(key, value)| Some((key, value.parse().ok()?)));
    let all = [kind, timeout, fail_closed].into_iter().flatten();
    all.map(|(key, value)| (key.to_owned(), value)).collect()
}

/// What in the hooks' file makes the agent skip all of it.
pub fn why_ignored(hooks: &Hooks, document: &Document) -> Option<String> {
    let text = Some(document).filter(|it| it.format == FileFormat::Json)?.contents();
    let body = text.trim_start_matches('\u{feff}');
    hooks.ignored_with.iter().find_map(|extension| match extension {
        JsonExtension::Bom => (body != text).then(|| "the byte order mark at its start".to_owned()),
        JsonExtension::Comments => serde_json::from_str::<Value>(body)
            .err()
            .map(|error| format!("the comment or trailing comma at line {}", error.line())),
    })
}

/// The item that an event's list should hold.
fn item(hooks: &Hooks, event: &str, command: &str) -> Value {
    let keys = ["command"].into_iter().chain(hooks.also_under);
    let mut entry: Map<_, _> = keys.map(|key| (key.to_owned(), command.into())).collect();
    entry.extend(members(hooks, event));
    if is_for_powershell(command) && !hooks.runs_in_powershell {
        entry.insert("shell".into(), "powershell".into());
    }
    if hooks.grouped { json!({ "hooks": [entry] }) } else { entry.into() }
}

/// Gives the events whose entry was missing or out of date.
pub fn install(
    document: &mut Document,
    hooks: &Hooks,
    command: &str,
) -> anyhow::Result<Vec<String>> {
    let mut changed = Vec::new();
    if let Some(version) = hooks.version.filter(|_| document.root.get("version").is_none()) {
        document.add(&["version"], version.into(), false)?;
    }
    for event in hooks.events() {
        let wanted = item(hooks, event, command);
        let present = entries(document).into_iter().filter(|entry| entry.event.key == event);
        if present.map(|entry| entry.item.to_value()).eq([wanted.clone()]) {
            continue;
        }
        while remove_one(document, |name| name == event, &|_| true)?.is_some() {}
        document.add(&["hooks", event], wanted, true)?;
        changed.push(event.to_owned());
    }
    Ok(changed)
}

/// Gives the events that had an entry. Lists and maps that are left empty go too, unless the
/// `original` had them.
pub fn uninstall(
    document: &mut Document,
    original: Option<&Document>,
) -> anyhow::Result<Vec<String>> {
    let was_there = |path: &[&str]| original.is_some_and(|before| before.root.at(path).is_some());
    let mut events = Vec::new();
    while let Some(event) = remove_one(document, |_| true, &was_there)? {
        events.push(event);
    }
    Ok(events)
}

fn remove_one(
    document: &mut Document,
    is_chosen: impl Fn(&str) -> bool,
    stays: &dyn Fn(&[&str]) -> bool,
) -> anyhow::Result<Option<String>> {
    let entry = entries(document).into_iter().find(|entry| is_chosen(&entry.event.key));
    let (Some(entry), Some(table)) = (entry, document.root.get("hooks")) else { return Ok(None) };
    let event = entry.event.key.clone();
    let group = entry.item.get("hooks").filter(|group| group.kind == NodeKind::List);
    let splices = match group {
        Some(group) if group.children.len() > 1 => document.remove(group, entry.node),
        _ if entry.event.children.len() > 1 || stays(&["hooks", &event]) => {
            document.remove(entry.event, entry.item)
        }
        _ if table.children.len() > 1 || stays(&["hooks"]) => document.remove(table, entry.event),
        _ => document.remove(&document.root, table),
    };
    let count = entries(document).len();
    document.apply(splices)?;
    anyhow::ensure!(entries(document).len() < count, "sneck cannot edit this layout");
    Ok(Some(event))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_for_powershell_is_read_back_whole() {
        let words = [r"C:\Users\O'Brien $x\sneck.exe", "--home", "D:\\l\u{2019}a b", "hook"];
        let line = for_powershell(&words.map(String::from));
        assert!(line.starts_with(r"& 'C:\Users\O''Brien $x\sneck.exe' '--home' "), "{line}");
        assert_eq!(split(&line).unwrap(), words);
    }
}
