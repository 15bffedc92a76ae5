//! Whether Copilot CLI would run a command without a question.
//!
//! It asks about the program that sneck puts before a contained command, unless the hook says yes.
//! That yes overrides its deny rules too, so it is given only where none of its checks could object.

use std::path::Path;

use serde_json::Value;
use sneck_core::AbsPath;
use sneck_shell::WrittenCommand;

use crate::agents::locate;
use crate::store;

/// It never asks about these.
const HARMLESS: &str = "cat cd echo exit false grep head ls pwd sleep tail true wc";
/// It asks about each address that these are given.
const FETCHING: [&str; 2] = ["curl", "wget"];
/// An administrator's rules, which may deny anything.
const MANAGED: &str = "/etc/github-copilot";

/// What it was started with.
pub struct Permissions<'a> {
    pub project: &'a AbsPath,
    pub settings: &'a [Value],
    pub is_given: &'a dyn Fn(&[&str]) -> bool,
    pub values: &'a dyn Fn(&'static [&'static str]) -> Vec<&'a str>,
}

impl Permissions<'_> {
    pub fn spare(&self, line: &str) -> bool {
        // With these it asks nothing, and applies its deny rules itself.
        if (self.is_given)(&["--allow-all", "--yolo"]) || Path::new(MANAGED).exists() {
            return false;
        }
        let Some(commands) = sneck_shell::as_written(line) else { return false };
        let (allowed, denied) = (self.allowed(), self.rules(&["--deny-tool"]));
        let limits_addresses = (self.is_given)(&["--deny-url"])
            || denied.iter().any(|rule| rule.starts_with("url"))
            || self.settings.iter().any(|it| it.pointer("/deniedUrls/0").is_some());
        let is_spared = |command: &WrittenCommand| {
            let program = command.words.first().map_or("true", String::as_str);
            let has = |name: &str| allowed.iter().any(|rule| rule == name);
            let may_run = HARMLESS.split(' ').any(|it| it == program)
                || allowed.iter().any(|rule| fits(rule, &command.words));
            let may_write = command.outputs.is_empty()
                || has("*") && !denied.iter().any(|rule| rule.starts_with("write"));
            let may_fetch = !FETCHING.contains(&program) || (self.is_given)(&["--allow-all-urls"]);
            let mut paths = command.words.iter().chain(&command.outputs).chain(&command.inputs);
            (may_run || has("*"))
                && may_write
                && may_fetch
                && paths.all(|word| self.may_reach(word))
                && !denied.iter().any(|rule| may_fit(rule, &command.words))
        };
        !(limits_addresses && line.contains("://")) && commands.iter().all(is_spared)
    }

    fn rules(&self, options: &'static [&'static str]) -> Vec<String> {
        let rules = (self.values)(options).into_iter().flat_map(|list| list.split(','));
        rules.map(|rule| rule.trim().to_owned()).collect()
    }

    /// `*` stands for all tools.
    fn allowed(&self) -> Vec<String> {
        let mut rules = self.rules(&["--allow-tool"]);
        let variable = std::env::var("COPILOT_ALLOW_ALL").unwrap_or_default().to_lowercase();
        let has_all = ["true", "1", "yes", "on", "y"].contains(&variable.trim());
        rules.extend((has_all || (self.is_given)(&["--allow-all-tools"])).then(|| "*".into()));
        let saved = store::read_document(&locate("~/.copilot/permissions-config.json"));
        let lists = saved.iter().filter_map(|it| it.root.at(&["locations", self.project.as_str()]));
        let approvals = lists.filter_map(|it| it.get("tool_approvals")).flat_map(|it| it.items());
        let names =
            approvals.filter_map(|it| it.get("commandIdentifiers")).flat_map(|it| it.items());
        rules.extend(names.filter_map(|name| Some(format!("shell({})", name.word()?))));
        rules
    }

    /// It asks about a word that is a path outside its folders.
    fn may_reach(&self, word: &str) -> bool {
        let path = word.split_once('=').filter(|it| it.0.starts_with('-')).map_or(word, |it| it.1);
        let temp = std::env::temp_dir();
        let temp = temp.to_str().filter(|_| !(self.is_given)(&["--disallow-temp-dir"]));
        let folders = (self.values)(&["--add-dir"]).into_iter().chain(temp);
        let mut folders = folders.chain([self.project.as_str(), "/dev/null"]);
        let may_leave = path.starts_with(['~', '$']) || path.split('/').any(|name| name == "..");
        (self.is_given)(&["--allow-all-paths"])
            || !may_leave
                && (!path.starts_with('/') || folders.any(|it| Path::new(path).starts_with(it)))
    }
}

/// The words of a rule about commands; none if it is about all of them.
fn words_of(rule: &str) -> Option<Vec<&str>> {
    let inner = rule.strip_prefix("shell")?;
    let inner = if inner.is_empty() { "" } else { inner.strip_prefix('(')?.strip_suffix(')')? };
    Some(inner.trim_end_matches(['*', ':']).split_whitespace().collect())
}

fn fits(rule: &str, words: &[String]) -> bool {
    // Of these programs, a rule without a `*` names one subcommand.
    let is_too_short = |own: &[&str]| matches!(own, ["git" | "gh"]) && !rule.contains('*');
    words_of(rule).is_some_and(|own| {
        words.get(..own.len()).is_some_and(|start| start == own) && !is_too_short(&own)
    })
}

/// Wherever the words stand, since it looks through wrappers and options.
fn may_fit(rule: &str, words: &[String]) -> bool {
    let is_there = |own: &&str| words.iter().any(|word| word.contains(own.trim_matches('*')));
    words_of(rule).is_some_and(|own| own.iter().all(is_there))
}
