//! A least-privilege role for each agent, from what it has done.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};
use sneck_core::{AbsPath, Effect, EffectKind, PathTarget, Surroundings, Target, ToolName};

use super::{DraftPolicy, Sections};
use crate::PolicyError;
use crate::pattern::{
    CommandPattern, HostPattern, RuleSide, ToolPattern, Wildcard, escaped, expand_braces,
};

/// This many files of one folder stand for the folder.
const FILES_FOR_A_FOLDER: usize = 3;

#[derive(Default)]
pub struct Suggestion {
    /// By agent, then by tool.
    uses: BTreeMap<String, BTreeMap<String, Uses>>,
    inexpressible: usize,
}

/// The values seen, by the effect's kind and by the matcher that would hold them.
type Uses = BTreeMap<(EffectKind, Option<&'static str>), BTreeSet<String>>;

impl Suggestion {
    pub fn add(
        &mut self,
        agent: &str,
        tool: &ToolName,
        effects: &[Effect],
        surroundings: &Surroundings,
    ) {
        let tool = tool.to_string();
        if !is_literal(agent)
            || !is_literal(&tool)
            || ToolPattern::new(&tool).is_err()
            || Wildcard::name(agent).is_err()
        {
            self.inexpressible += effects.len();
            return;
        }
        let uses = self.uses.entry(agent.to_owned()).or_default().entry(tool).or_default();
        for effect in effects {
            match condition(effect, surroundings) {
                Some((key, value)) => {
                    uses.entry((effect.kind, key)).or_default().insert(value);
                }
                None => self.inexpressible += 1,
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.uses.is_empty()
    }

    pub fn finish(self) -> Result<DraftPolicy, PolicyError> {
        let mut sections = Sections::default();
        if self.inexpressible > 0 {
            sections.notes.push(format!(
                "{} effects are not granted: their targets were unknown, redacted or no pattern's",
                self.inexpressible
            ));
        }
        for (agent, tools) in self.uses {
            // Tools that were used alike share a grant.
            let mut grants = BTreeMap::<String, (Map<String, Value>, Vec<String>)>::new();
            for (tool, uses) in &tools {
                for grant in
                    uses.iter().map(|((kind, key), values)| grant(tool, *kind, *key, values, uses))
                {
                    grants
                        .entry(json!(grant).to_string())
                        .or_insert((grant, Vec::new()))
                        .1
                        .push(tool.clone());
                }
            }
            let with_tools = |(grant, tools)| {
                Map::from_iter([("tools".to_owned(), json!(tools))].into_iter().chain(grant))
            };
            let grants: Vec<_> = grants.into_values().map(with_tools).collect();
            sections.roles.insert(agent.clone(), json!(grants));
            sections
                .bindings
                .get_or_insert_default()
                .insert(agent.clone(), json!({"roles": [agent]}));
        }
        sections.finish()
    }
}

/// Names come from agents and servers, and must not turn into wildcards.
pub(super) fn is_literal(text: &str) -> bool {
    !text.is_empty()
        && text.trim() == text
        && !text.contains(['*', '{', '\\'])
        && !text.contains("[REDACTED]")
        && text.len() < 1000
}

pub(super) fn condition(
    effect: &Effect,
    surroundings: &Surroundings,
) -> Option<(Option<&'static str>, String)> {
    let (key, value) = match (&effect.target, effect.command.as_slice()) {
        (Some(Target::Unresolved(_)), _) => return None,
        (_, words @ [_, ..]) if effect.kind == EffectKind::Exec => ("commands", command(words)?),
        (Some(Target::Path(target)), _) => ("paths", path(target, surroundings)?),
        (Some(Target::Host(host)), _)
            if is_literal(host) && HostPattern::new(host, RuleSide::Permit).is_ok() =>
        {
            ("hosts", host.clone())
        }
        (Some(Target::Recipient(recipient)), _) if is_literal(recipient) => {
            ("recipients", recipient.clone())
        }
        (Some(Target::Sql(verb)), _) if verb.bytes().all(|byte| byte.is_ascii_lowercase()) => {
            ("sql", verb.clone())
        }
        (Some(Target::Amount(_)) | None, []) => return Some((None, String::new())),
        (Some(Target::Amount(_)) | None, words) => ("commands", command(words)?),
        _ => return None,
    };
    Some((Some(key), value))
}

/// The program and its subcommand, with any arguments.
fn command(words: &[String]) -> Option<String> {
    let (program, rest) = words.split_first().filter(|(program, _)| is_literal(program))?;
    let is_subcommand = |word: &&String| {
        word.starts_with(|first: char| first.is_ascii_lowercase())
            && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
    };
    let head = std::iter::once(program).chain(rest.first().filter(is_subcommand));
    let pattern = format!("{} *", shlex::try_join(head.map(String::as_str)).ok()?);
    CommandPattern::new(&pattern, RuleSide::Permit).is_ok().then_some(pattern)
}

fn path(target: &PathTarget, surroundings: &Surroundings) -> Option<String> {
    let home = &surroundings.user_home;
    let in_home = |path: &AbsPath| !home.is_empty() && path.is_within(home);
    let scratch = surroundings.temp.iter().filter(|temp| !in_home(&target.path) || in_home(temp));
    let area =
        surroundings.workspace.iter().chain(scratch).find(|folder| target.path.is_within(folder));
    let (path, is_pattern) = area.map_or((&target.path, target.glob), |folder| (folder, false));
    let (start, rest) =
        if in_home(path) { ("~", path.get(home.len()..)?) } else { ("", path.as_str()) };
    let pattern = match (is_pattern, area.is_some() || target.recursive) {
        (true, descends) => {
            format!("{start}{}{}", rest.replace('{', "\\{"), if descends { "/**" } else { "" })
        }
        (false, true) => format!("{start}{}/**", escaped(rest.trim_end_matches('/'))),
        // A folder's name alone would grant all that is in it.
        (false, false) if target.facts.as_ref().is_some_and(|facts| facts.directory) => {
            let (last_at, last) =
                rest.char_indices().next_back().filter(|(_, last)| !"/!^]\\{".contains(*last))?;
            format!("{start}{}[{last}]", escaped(rest.get(..last_at)?))
        }
        (false, false) => format!("{start}{}", escaped(rest)),
    };
    let is_sound = !path.contains("[REDACTED]")
        && pattern.trim() == pattern
        && pattern.matches('/').count() < 100;
    (is_sound && expand_braces(&pattern).is_ok()).then_some(pattern)
}

fn grant(
    tool: &str,
    kind: EffectKind,
    key: Option<&str>,
    values: &BTreeSet<String>,
    uses: &Uses,
) -> Map<String, Value> {
    let mut grant = Map::from_iter([("effects".to_owned(), json!([kind]))]);
    match key {
        Some("paths") => drop(grant.insert("paths".into(), json!(folded(values)))),
        Some(key) => drop(grant.insert(key.into(), json!(values))),
        // With no condition, the grant would also cover the targets that the tool can name.
        None => {
            let mut keys: BTreeSet<_> = uses.keys().filter_map(|(_, key)| *key).collect();
            if ToolName::parse(tool).is_native() || keys.contains("commands") {
                keys.extend(["paths", "hosts", "commands"]);
            }
            let anything = |key: &str| json!({key: [if key == "paths" { "/" } else { "*" }]});
            if !keys.is_empty() {
                grant.insert("unless".into(), keys.into_iter().map(anything).collect());
            }
        }
    }
    grant
}

fn folded(paths: &BTreeSet<String>) -> BTreeSet<String> {
    fn folder_of(path: &str) -> Option<&str> {
        let (folder, _) = path.rsplit_once('/').filter(|(_, name)| *name != "**")?;
        Some(folder).filter(|folder| {
            folder.matches('/').count() >= if folder.starts_with('~') { 1 } else { 2 }
        })
    }
    let mut counts = BTreeMap::<&str, usize>::new();
    paths
        .iter()
        .filter_map(|path| folder_of(path))
        .for_each(|folder| *counts.entry(folder).or_default() += 1);
    let widened = |path: &String| match folder_of(path) {
        Some(folder) if counts.get(folder) >= Some(&FILES_FOR_A_FOLDER) => format!("{folder}/*"),
        _ => path.clone(),
    };
    let paths: BTreeSet<_> = paths.iter().map(widened).collect();
    let is_covered = |path: &String| {
        let folders = path.match_indices('/').filter_map(|(at, _)| path.get(..at));
        folders
            .map(|folder| format!("{folder}/**"))
            .any(|wider| wider != *path && paths.contains(&wider))
    };
    paths.iter().filter(|path| !is_covered(path)).cloned().collect()
}
