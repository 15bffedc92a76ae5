//! The effects of an agent's built-in tools.

use sneck_catalog::ToolKind;
use sneck_core::{Effect, EffectKind, Json, Surroundings, Tag, Target};
use sneck_shell::Programs;

use crate::arguments::{self, Argument};
use crate::command::{self, Command};
use crate::definition::Schema;
use crate::effects::{Effects, inline_code, unparsed, unresolved};
use crate::paths::{self, ToolAccess};
use crate::vocabulary::keys::{KeyRole, spelling};
use crate::vocabulary::native::{PATCH_KEYS, TYPED_KEYS, takes_folder_under};
use crate::{ToolCall, hosts, patch};

pub fn commands<'a>(call: &ToolCall<'a>) -> Vec<Command<'a>> {
    let mut found = arguments::find(call.arguments, Schema::of(None));
    for place in found.iter_mut().filter(|argument| command::is_place(argument)) {
        place.declared = is_own_folder(&call.tool.name, place);
    }
    let is_command = |it: &Argument<'_>| matches!(it.role, KeyRole::Command | KeyRole::Commands);
    arguments::by_holder(&found).flat_map(|siblings| command::among(siblings, is_command)).collect()
}

fn is_own_folder(name: &str, argument: &Argument<'_>) -> bool {
    argument.top_level && takes_folder_under(name, argument.key)
}

pub fn describe(
    does: ToolKind,
    call: &ToolCall<'_>,
    surroundings: &Surroundings,
    programs: &Programs,
    effects: &mut Effects,
) {
    let housekeeping = || Effect::new(EffectKind::Read).tagged(Tag::Housekeeping);
    let input = call.arguments;
    let mut tool = BuiltIn { name: &call.tool.name, input, surroundings, effects };
    match does {
        ToolKind::Shell => {
            let commands = commands(call);
            command::describe(&commands, call, surroundings, programs, tool.effects);
            if commands.is_empty() {
                tool.fetch();
            }
        }
        // What the text does depends on the program that reads it; none is a poll, ^C a stop.
        ToolKind::Type if tool.texts(TYPED_KEYS).any(|text| !matches!(text, "" | "\u{3}")) => {
            tool.effects.add(inline_code());
        }
        ToolKind::Read => tool.files(ToolAccess::READ),
        ToolKind::ReadMany => tool.read_many(),
        ToolKind::Search => tool.search(ToolAccess::READ.deep(true), false),
        ToolKind::List => tool.search(ToolAccess::LIST, false),
        ToolKind::Glob => tool.search(ToolAccess::LIST.deep(true), true),
        ToolKind::Put => tool.files(ToolAccess::REPLACE),
        ToolKind::Edit => tool.files(ToolAccess::WRITE),
        ToolKind::Delete => tool.files(ToolAccess::DELETE),
        ToolKind::Patch => tool.patch(),
        ToolKind::Fetch => tool.fetch(),
        ToolKind::FetchFromPrompt => tool.fetch_from_prompt(),
        ToolKind::WebSearch => tool.effects.add(Effect::new(EffectKind::Send)),
        ToolKind::Task => {
            let task = ToolAccess {
                kind: EffectKind::Exec,
                recursive: false,
                tag: Some(Tag::ProjectTask),
            };
            paths::add(&tool.readings("."), &[task], tool.effects);
        }
        ToolKind::InlineCode => tool.effects.add(inline_code()),
        ToolKind::Install => tool.effects.add(Effect::new(EffectKind::Write).tagged(Tag::Install)),
        ToolKind::Schedule if input.text("action") != Some("list") => {
            tool.effects.add(Effect::new(EffectKind::Write).tagged(Tag::RunsLater));
        }
        ToolKind::General => {}
        ToolKind::Type | ToolKind::Schedule | ToolKind::Housekeeping => {
            tool.effects.add(housekeeping())
        }
    }
    // The tool's input is not what the agent is known to send.
    if effects.len() == 0 {
        effects.add(unparsed());
    }
}

struct BuiltIn<'a, 'e> {
    name: &'a str,
    input: &'a Json,
    surroundings: &'a Surroundings,
    effects: &'e mut Effects,
}

impl<'a> BuiltIn<'a, '_> {
    fn with_role(&self, wanted: impl Fn(KeyRole) -> bool) -> Vec<&'a str> {
        let found = arguments::find(self.input, Schema::of(None));
        found.iter().filter(|it| wanted(it.role)).filter_map(|it| it.value.as_str()).collect()
    }

    /// The strings under these top-level keys.
    fn texts(&self, keys: &'a [&str]) -> impl Iterator<Item = &'a str> + use<'a> {
        let members = self.input.members().iter();
        members
            .filter(|(key, _)| keys.contains(&spelling(key).as_str()))
            .flat_map(|(_, value)| std::iter::once(value).chain(value.items()))
            .filter_map(Json::as_str)
    }

    fn readings(&self, written: &str) -> Vec<Target> {
        paths::readings(written, &[&self.surroundings.cwd], self.surroundings)
    }

    fn files(&mut self, access: ToolAccess) {
        for written in self.with_role(KeyRole::is_path) {
            paths::add(&self.readings(written), &[access], self.effects);
        }
    }

    fn read_many(&mut self) {
        for written in self.with_role(|role| role.is_path() || role == KeyRole::Pattern) {
            let cwd = self.surroundings.cwd.as_str();
            let places = paths::pattern_readings(written, &[cwd], self.surroundings);
            paths::add(&places, &[ToolAccess::READ.deep(true)], self.effects);
        }
    }

    fn search(&mut self, access: ToolAccess, by_name: bool) {
        let mut folders = self.with_role(KeyRole::is_path);
        let found = arguments::find(self.input, Schema::of(None));
        if !found.iter().any(|it| it.value.as_str().is_some() && is_own_folder(self.name, it)) {
            folders.push(".");
        }
        // A filter can only narrow a search for content, unless it names a place of its own.
        let mut patterns: Vec<&str> = self.texts(&["glob", "include", "includepattern"]).collect();
        let system = self.surroundings.system;
        let is_place =
            |it: &mut &str| system.is_absolute(it) || it.starts_with('~') || it.contains("..");
        let filters: Vec<_> = patterns.extract_if(.., |it| !is_place(it)).take(8).collect();
        if by_name {
            patterns
                .extend(self.with_role(|role| matches!(role, KeyRole::Pattern | KeyRole::Query)));
        }
        let folders: Vec<Target> = folders.iter().flat_map(|it| self.readings(it)).collect();
        if patterns.is_empty() || !by_name {
            paths::add(&folders, &[access], self.effects);
        }
        let bases: Vec<&str> = folders.iter().map(Target::text).collect();
        // One that asks for `.env` reads that file, as if it had named it.
        let filters = filters.into_iter().filter(|_| !by_name && access.tag.is_none());
        for name in
            filters.flat_map(str::split_whitespace).take(8).flat_map(sneck_shell::names_sought)
        {
            let mut places = paths::readings(&name, &bases, self.surroundings);
            for place in &mut places {
                if let Target::Path(place) = place {
                    place.glob = name.contains(['*', '?', '[']);
                }
            }
            paths::add(&places, &[ToolAccess::READ], self.effects);
        }
        for pattern in patterns {
            if self.effects.is_full() {
                return;
            }
            let places = match paths::pattern_root(pattern, system) {
                Some(root) => paths::readings(root, &bases, self.surroundings),
                None => vec![unresolved(pattern)],
            };
            paths::add(&places, &[access], self.effects);
        }
    }

    fn patch(&mut self) {
        let cwd = [self.surroundings.cwd.as_str()];
        let elsewhere = self.with_role(|role| role == KeyRole::Cwd);
        let elsewhere: Vec<Target> =
            elsewhere.iter().take(8).flat_map(|it| self.readings(it)).collect();
        let bases: Vec<&str> = elsewhere.iter().map(Target::text).chain(cwd).collect();
        for text in self.texts(PATCH_KEYS).chain(self.input.as_str()) {
            patch::describe(text, &bases, self.surroundings, self.effects);
        }
        self.files(ToolAccess::WRITE);
    }

    fn fetch(&mut self) {
        for url in self.with_role(|role| role == KeyRole::Url) {
            self.visit(url);
        }
    }

    fn fetch_from_prompt(&mut self) {
        self.fetch();
        let words = self.texts(&["prompt"]).flat_map(str::split_whitespace);
        for word in words.filter(|word| word.contains("://")) {
            let url = word.trim_start_matches(|it: char| !it.is_ascii_alphabetic());
            self.visit(url.trim_end_matches(|it| ",;:!)>]\"'`".contains(it)));
        }
        if self.effects.len() == 0 {
            self.effects.add(Effect::new(EffectKind::Send));
        }
    }

    fn visit(&mut self, url: &str) {
        let is_path =
            ["/", "~/", "./"].iter().any(|it| url.starts_with(it)) && !url.starts_with("//");
        if is_path || paths::strip_scheme(url.trim(), "file:").is_some() {
            return paths::add(&self.readings(url), &[ToolAccess::READ], self.effects);
        }
        let mut hosts = hosts::in_url(url);
        if hosts.is_empty() {
            hosts.push(unresolved(url));
        }
        hosts.into_iter().for_each(|host| self.effects.on(EffectKind::Send, host));
    }
}
