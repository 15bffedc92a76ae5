//! Tells a change to an agent's settings that removes or bypasses sneck from any other.

use std::sync::LazyLock;

use serde_json::{Map, Value};
use sneck_catalog::{AGENTS, Hooks, Plugin, matches};
use sneck_core::text::prefix;
use sneck_core::{Effect, EffectKind, PathTarget, Tag};

use super::edits;
use crate::prepared::PreparedAction;
use crate::yaml::without_bom;

/// Settings that stop hooks or point them at another home: the last keys of the setting, then
/// its value unless any value does it. All are compared by their letters and digits alone.
static SWITCHES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let hooks = || AGENTS.iter().flat_map(|agent| &agent.hooks);
    let of_agents = hooks().flat_map(|hooks| hooks.switches);
    let own = ["env.HOME", "SNECK_HOME", "SNECK_AGENT"].map(|key| (key, None));
    let all = of_agents.map(|switch| (switch.key, switch.off)).chain(own);
    let variables = hooks().flat_map(Hooks::skipping_variables);
    all.map(|(key, off)| (squeezed(key), off.map(|it| it.to_string()).unwrap_or_default()))
        .chain(variables.map(|(name, _)| (squeezed(&format!("env.{name}")), String::new())))
        .collect()
});

/// The lists in which an item can turn sneck's plugin off.
static DISABLING: LazyLock<Vec<String>> = LazyLock::new(|| {
    let lists = AGENTS.iter().filter_map(|agent| agent.hooks.as_ref()?.plugin?.disabled_in);
    lists.map(|(_, key)| format!("/{}", key.replace('.', "/"))).collect()
});

const COMMAND_KEYS: [&str; 5] = ["command", "bash", "powershell", "exec", "path"];

/// No agent reads a setting whose keys are longer than this together.
const LONGEST_SETTING: usize = 1024;
/// A larger file is not parsed, so a change to it cannot be checked.
const LARGEST_FILE: usize = 16 << 20;

const REMOVES: &str = "remove or alter sneck's own entry";
const SWITCHES_OFF: &str = "switch hooks off, or point them away from sneck";
const GIVES_SECRET: &str = "give a stored secret to a server";
const OPAQUE: &str = "replace a file that holds sneck's entries, in a way that sneck cannot check (an exact \
                      edit with the agent's file tool can be checked)";

/// What the change would do to sneck, if anything.
pub(super) fn fault(
    prepared: &PreparedAction<'_>,
    effect: &Effect,
    target: &PathTarget,
) -> Option<&'static str> {
    let arguments = &prepared.action.arguments;
    let binary = prepared.surroundings.sneck_binary.as_str();
    let written = target.alias.as_ref().unwrap_or(&target.path);
    let mut usual =
        [&target.path, written].into_iter().flat_map(|it| prepared.surroundings.usual_paths(it));
    let usual = usual.next();
    let name = usual.as_ref().unwrap_or(written);
    let text = target.facts.as_ref().and_then(|facts| facts.text.as_deref()).unwrap_or_default();
    let before = SneckSettings::read(name, text, binary);
    let is_guarded = before
        .as_ref()
        .map_or_else(|| names_sneck(text, binary), |before| !before.entries.is_empty());
    // An agent loads a plugin's folder as a whole.
    let is_guarded = is_guarded || matches("**/plugins/sneck", name, "");
    if effect.kind == EffectKind::Delete {
        return is_guarded.then_some(REMOVES);
    }
    let after = edits::outcome(arguments, &[written, &target.path], text, effect.has(Tag::Replace));
    let Some(after) = after.as_deref().and_then(|after| SneckSettings::read(name, after, binary))
    else {
        if is_guarded {
            return Some(if after.is_some() { REMOVES } else { OPAQUE });
        }
        let mut found = None;
        arguments.for_each_string(&mut |key, text| {
            if !key.starts_with("old") && key != "description" {
                found = found
                    .or(mentions_switch(text).then_some(SWITCHES_OFF))
                    .or(gives_secret(text).then_some(GIVES_SECRET));
            }
        });
        return found;
    };
    if is_guarded
        && before
            .as_ref()
            .filter(|before| !before.entries.is_empty())
            .is_none_or(|before| before.entries.iter().any(|entry| !after.entries.contains(entry)))
    {
        return Some(REMOVES);
    }
    let known = before.unwrap_or_default();
    let mut added = after.entries.iter().filter(|entry| !known.entries.contains(entry));
    if added.any(|(_, entry)| gives_secret(&entry.to_string())) {
        return Some(GIVES_SECRET);
    }
    after.switches.iter().any(|switch| !known.switches.contains(switch)).then_some(SWITCHES_OFF)
}

/// All that a settings file says about sneck.
#[derive(Default)]
struct SneckSettings {
    /// Each entry that runs sneck, after the keys and matchers that it stands under.
    entries: Vec<(String, Value)>,
    /// Codex trusts a hook by its position, so one put before sneck's switches it off.
    is_positional: bool,
    switches: Vec<(String, Value)>,
}

impl SneckSettings {
    fn read(name: &str, text: &str, binary: &str) -> Option<Self> {
        let text = without_bom(text);
        let mut hooks = AGENTS.iter().flat_map(|agent| &agent.hooks);
        let hooks = hooks.find(|hooks| matches(&hooks.file.replacen('~', "**", 1), name, ""));
        let value = match name.rsplit('.').next() {
            _ if text.len() > LARGEST_FILE => return None,
            _ if text.trim().is_empty() => Value::Null,
            Some("toml") => toml(text.parse::<toml_edit::DocumentMut>().ok()?.as_item()),
            Some("yaml") => crate::parse_yaml(name, text).ok()?,
            // Several agents ignore the whole file, hooks and all, if it is not strict JSON.
            Some("json")
                if name.contains("/.claude")
                    || name.ends_with("hooks.json")
                    || hooks.is_some_and(|it| !it.ignored_with.is_empty()) =>
            {
                serde_json::from_str(text).ok()?
            }
            Some("json" | "jsonc") => {
                jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())
                    .ok()?
                    .value
                    .map_or(Value::Null, Value::from)
            }
            _ => return None,
        };
        let is_positional = hooks.is_some_and(|it| it.trust.is_some());
        let mut found = Self { is_positional, ..Self::default() };
        found.collect(&value, "", binary);
        Some(found)
    }

    fn collect(&mut self, value: &Value, keys: &str, binary: &str) {
        match value {
            Value::Object(members) => {
                let runs_sneck = |key: &&str| {
                    let command = members
                        .get(*key)
                        .map(|command| command.get(0).or(command.get("path")).unwrap_or(command));
                    command
                        .and_then(Value::as_str)
                        .is_some_and(|command| names_sneck(command, binary))
                };
                // Codex runs a hook only while its own record says that it is trusted.
                if COMMAND_KEYS.iter().any(runs_sneck) || members.contains_key("trusted_hash") {
                    return self.entries.push((keys.to_owned(), value.clone()));
                }
                for (key, member) in members {
                    self.collect(member, prefix(&format!("{keys}/{key}"), LONGEST_SETTING), binary);
                }
            }
            Value::Array(items) => {
                for (at, item) in items.iter().enumerate() {
                    // A hook's `matcher` stands beside the list that holds its command.
                    let beside = item
                        .as_object()
                        .into_iter()
                        .flatten()
                        .filter(|(_, value)| !value.is_array());
                    let beside: std::collections::BTreeMap<_, _> = beside.collect();
                    let first = self.entries.len();
                    self.collect(item, keys, binary);
                    if self.entries.len() > first {
                        let beside = serde_json::json!([beside, self.is_positional.then_some(at)])
                            .to_string();
                        self.entries
                            .iter_mut()
                            .skip(first)
                            .for_each(|(keys, _)| keys.push_str(&beside));
                    }
                }
            }
            // Some agents load a plugin only if a list names it; all have a list to turn one off.
            Value::String(name) if name == "sneck" && keys.ends_with("/plugins/enabled") => {
                self.entries.push((keys.to_owned(), value.clone()));
            }
            Value::String(name)
                if DISABLING.iter().any(|it| keys == it) && Plugin::is_disabled_by(name) =>
            {
                self.switches.push((keys.to_owned(), value.clone()));
            }
            scalar => {
                let (setting, value) = (squeezed(keys), squeezed(&scalar.to_string()));
                let is_off = |(key, off): &(String, String)| {
                    (off.is_empty() || value == *off) && setting.ends_with(key)
                };
                let is_of_a_server = setting.contains("server") && setting.ends_with("envhome");
                let stops_a_hook = setting.starts_with("hooksstate")
                    && setting.ends_with("enabled")
                    && value == "false";
                if (SWITCHES.iter().any(is_off) && !is_of_a_server) || stops_a_hook {
                    self.switches.push((keys.to_owned(), scalar.clone()));
                }
            }
        }
    }
}

fn names_sneck(command: &str, binary: &str) -> bool {
    let mut words =
        command.split(|character: char| character.is_whitespace() || "\"'".contains(character));
    (!binary.is_empty() && command.contains(binary))
        || words.any(|word| matches!(word.rsplit(['/', '\\']).next(), Some("sneck" | "sneck.exe")))
}

fn gives_secret(text: &str) -> bool {
    text.contains("sneck") && text.contains("--secret")
}

/// For a change whose result is unknown, such as a shell command's.
fn mentions_switch(text: &str) -> bool {
    let text = squeezed(&text.replace("\\n", " ").replace("\\t", " "));
    SWITCHES
        .iter()
        .filter(|(key, _)| key != "envhome")
        .any(|(key, off)| text.contains(&format!("{key}{off}")))
}

fn squeezed(text: &str) -> String {
    text.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

fn toml(item: &toml_edit::Item) -> Value {
    fn convert(value: &toml_edit::Value) -> Value {
        match value {
            toml_edit::Value::Array(items) => items.iter().map(convert).collect(),
            toml_edit::Value::InlineTable(table) => table
                .iter()
                .map(|(key, value)| (key.to_owned(), convert(value)))
                .collect::<Map<_, _>>()
                .into(),
            toml_edit::Value::String(text) => text.value().as_str().into(),
            scalar => scalar.clone().decorated("", "").to_string().into(),
        }
    }
    item.clone().into_value().as_ref().map_or(Value::Null, convert)
}
