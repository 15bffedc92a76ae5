//! The paths in a tool's arguments, and what the tool does to each.

use sneck_core::EffectKind::{self, Delete, Exec, Send, Unknown, Write};
use sneck_core::{AbsPath, Json, Surroundings, Tag, Target};

use super::{Tool, is_command};
use crate::arguments::{self, Argument};
use crate::effects::{Effects, unparsed, unresolved};
use crate::paths::{self, MAX_PATH, ToolAccess};
use crate::vocabulary::keys::{self, KeyRole, REMOTE_KEYS};
use crate::vocabulary::words::{Noun, Verb};
use crate::{command, hosts, patch};

/// How many directory arguments of one object its relative paths are tried against.
const MAX_BASES: usize = 16;

impl Tool<'_> {
    pub(super) fn describe_files(
        &self,
        surroundings: &Surroundings,
        effects: &mut Effects,
        explained: &mut Vec<EffectKind>,
    ) {
        let mut files = FileEffects {
            tool: self,
            surroundings,
            effects,
            explained,
            remote: self.takes_remote_paths(),
            recursive: self.is_told_to_recurse(),
            bases: paths::bases(surroundings).into_iter().map(str::to_owned).collect(),
        };
        for siblings in arguments::by_holder(&self.arguments) {
            files.in_object(siblings);
        }
        files.in_default_directory();
    }

    /// Goes by the schema where there is one, since an agent can add any argument it likes.
    pub(super) fn takes_remote_paths(&self) -> bool {
        if !self.arguments.iter().any(|argument| argument.role.is_path())
            || self.meaning.does(Verb::Download)
            || self.meaning.does(Verb::Upload)
        {
            return false;
        }
        let given = self.call.arguments.members().iter().map(|(key, _)| key.as_str());
        let taken: Vec<String> = if self.schema.is_known() {
            self.schema.keys().map(keys::spelling).collect()
        } else if self.call.tool.name == "get_file_contents" || self.server_names(Noun::Forge) {
            given.map(keys::spelling).collect()
        } else {
            return false;
        };
        let takes = |key: &&str| taken.iter().any(|it| it == key);
        let method = self.call.arguments.text("method").unwrap_or_default().to_ascii_uppercase();
        let is_http = matches!(method.as_str(), "GET" | "POST" | "PUT" | "PATCH" | "DELETE")
            && takes(&"method")
            && !self.meaning.handles_files();
        is_http || REMOTE_KEYS.iter().any(|set| set.iter().all(takes))
    }

    fn is_told_to_recurse(&self) -> bool {
        let switches = self.arguments.iter().filter(|it| it.role == KeyRole::Recursive);
        switches.into_iter().any(|switch| {
            switch.value != &Json::Bool(false) && !matches!(switch.text(), Some("1" | "false"))
        })
    }
}

struct FileEffects<'t, 'a> {
    tool: &'t Tool<'a>,
    surroundings: &'t Surroundings,
    effects: &'t mut Effects,
    explained: &'t mut Vec<EffectKind>,
    remote: bool,
    recursive: bool,
    /// Where relative paths may start, top-level directory arguments included.
    bases: Vec<String>,
}

impl FileEffects<'_, '_> {
    fn in_object(&mut self, siblings: &[Argument<'_>]) {
        let outer = self.bases.len();
        let has_command = siblings.iter().any(is_command);
        let is_base = |it: &&Argument<'_>| matches!(it.role, KeyRole::Directory | KeyRole::Cwd);
        let mut own_bases = Vec::new();
        for directory in siblings.iter().filter(is_base) {
            if !has_command {
                self.argument(directory);
            }
            let places = directory.value.as_str().map(|written| self.readings(written));
            own_bases.extend(places.iter().flatten().map(|place| place.text().to_owned()));
        }

        if own_bases.len() > MAX_BASES
            && siblings.iter().any(|it| it.role.is_path() && !is_base(&it))
        {
            self.effects.add(unparsed());
        }
        self.bases.extend(own_bases.into_iter().take(MAX_BASES));
        for argument in siblings.iter().filter(|it| !is_base(it)) {
            let belongs_to_command = argument.role == KeyRole::Argv || command::is_place(argument);
            if !(has_command && belongs_to_command) {
                self.argument(argument);
            }
        }
        if !siblings.iter().all(|argument| argument.top_level) {
            self.bases.truncate(outer);
        }
    }

    fn bases(&self) -> Vec<&str> {
        self.bases.iter().map(String::as_str).collect()
    }

    fn readings(&self, written: &str) -> Vec<Target> {
        paths::readings(written, &self.bases(), self.surroundings)
    }

    fn argument(&mut self, argument: &Argument<'_>) {
        // `files: {"a.txt": "..."}` has its paths for keys.
        let keys = argument.value.members().iter().map(|(key, _)| key.as_str());
        let keys = keys.filter(|key| argument.role.is_path() && key.contains(['/', '.']));
        for written in argument.strings().chain(keys) {
            if self.effects.is_full() {
                return;
            }
            // Some servers take a list that was sent as a string.
            let is_list = argument.role.is_path() && written.trim_start().starts_with('[');
            let list = is_list.then(|| Json::parse(written).ok()).flatten().unwrap_or_default();
            list.items()
                .iter()
                .filter_map(Json::as_str)
                .for_each(|item| self.value(argument, item));
            self.value(argument, written);
        }
    }

    fn value(&mut self, argument: &Argument<'_>, written: &str) {
        let meaning = &self.tool.meaning;
        let searches = meaning.does(Verb::Search) || meaning.does(Verb::Walk);
        let start = self.effects.len();
        if argument.role == KeyRole::Patch && self.tool.may(Write) && !self.remote {
            let bases: Vec<&str> = self.bases.iter().map(String::as_str).collect();
            patch::describe(written, &bases, self.surroundings, self.effects);
        } else if argument.role == KeyRole::Pattern && (searches || meaning.does(Verb::List)) {
            let leaves = paths::is_evident(written, self.surroundings) || written.contains("../");
            if leaves && !self.remote {
                let root = paths::pattern_root(written, self.surroundings.system);
                let places = root.map_or_else(|| vec![unresolved(written)], |it| self.readings(it));
                paths::add(&places, &[self.read().deep(true)], self.effects);
            }
            return;
        } else if self.is_path(argument, written) {
            let places = paths::pattern_readings(written, &self.bases(), self.surroundings);
            let mut accesses = self.accesses(argument.role);
            if argument.schema.is_saved_to() && accesses.iter().all(|it| it.kind != Write) {
                accesses.push(ToolAccess::WRITE);
            }
            paths::add(&places, &accesses, self.effects);
        }
        let is_named = argument.declared && argument.role != KeyRole::Other;
        self.explain(start, is_named);
    }

    fn explain(&mut self, start: usize, is_named: bool) {
        // A mail folder is no directory, and a delete of one that is not on disk loses something.
        let is_all = self.tool.meaning.handles_files() || self.tool.meaning.names(Noun::Editor);
        let is_all = is_all && !self.tool.hints.reaches_out;
        for effect in self.effects.since(start).iter().filter(|_| is_named) {
            if (effect.kind != Delete || is_all) && !self.explained.contains(&effect.kind) {
                self.explained.push(effect.kind);
            }
        }
    }

    fn is_path(&self, argument: &Argument<'_>, written: &str) -> bool {
        let tool = self.tool;
        let handles_files = tool.meaning.handles_files();
        let is_file_uri = paths::strip_scheme(written.trim_start(), "file:").is_some();
        let climbs = || written.contains("..");
        let by_key = match argument.role {
            role if role.is_path() || role == KeyRole::Cwd => true,
            KeyRole::Source | KeyRole::Destination => {
                (handles_files && !tool.may(Send)) || written.starts_with("./")
            }
            KeyRole::Pattern => {
                handles_files && (tool.may(Delete) || tool.meaning.verbs == [Verb::Read])
            }
            KeyRole::Url => {
                return is_file_uri
                    || paths::is_evident(written, self.surroundings) && handles_files;
            }
            KeyRole::Other | KeyRole::Argv => {
                handles_files
                    && written.len() <= MAX_PATH
                    && self.surroundings.system.is_absolute(written)
                    && !written.contains('\n')
            }
            _ => return false,
        };
        if !by_key {
            return paths::is_evident(written, self.surroundings);
        }
        if self.remote && argument.role != KeyRole::Output && !argument.key.starts_with("local") {
            let (home, system) = (&self.surroundings.user_home, self.surroundings.system);
            let is_at_home = |path: AbsPath| system.key(&path).is_within(&system.key(home));
            return is_file_uri
                || written.starts_with("~/")
                || (home.len() > 1 && system.locate(written, "").is_some_and(is_at_home));
        }
        // A `file` may hold the file itself, and a `path` a URL.
        let is_content =
            written.len() > MAX_PATH && !written.contains("//") && !written.contains("/./");
        let is_content = is_content || written.starts_with("data:") || hosts::is_evident(written);
        (!is_content || climbs()) && (handles_files || !written.is_empty())
    }

    /// A search that is given no directory starts in the server's own.
    fn in_default_directory(&mut self) {
        let tool = self.tool;
        let lists = [Verb::Search, Verb::Walk, Verb::List].iter().any(|&it| tool.meaning.does(it));
        let is_place = |role| matches!(role, KeyRole::Path | KeyRole::Directory | KeyRole::Cwd);
        let takes_place =
            || tool.schema.keys().any(|key| is_place(keys::role(&keys::spelling(key))));
        let is_given = tool.arguments.iter().any(|it| it.declared && is_place(it.role));
        if lists && !is_given && !self.remote && tool.meaning.handles_files() && takes_place() {
            let start = self.effects.len();
            paths::add(&self.readings("."), &[self.read()], self.effects);
            self.explain(start, true);
        }
    }

    fn read(&self) -> ToolAccess {
        let meaning = &self.tool.meaning;
        let is_listing = |verb: &Verb| matches!(verb, Verb::List | Verb::Walk);
        if !meaning.verbs.is_empty() && meaning.verbs.iter().all(is_listing) {
            return ToolAccess::LIST.deep(self.recursive || meaning.does(Verb::Walk));
        }
        let names_one_file = meaning.names(Noun::File) && !meaning.names(Noun::Directory);
        let is_plain = |verb: &Verb| matches!(verb, Verb::Get | Verb::Read | Verb::Edit);
        let stays = names_one_file && meaning.verbs.iter().all(is_plain);
        ToolAccess::READ.deep(self.recursive || !stays || meaning.verbs.is_empty())
    }

    fn accesses(&self, role: KeyRole) -> Vec<ToolAccess> {
        let tool = self.tool;
        let inferred = tool.call.corrected_effects.is_none();
        let does = |verb| tool.meaning.does(verb) && (inferred || tool.may(verb.kind()));
        let carries = does(Verb::Move) || does(Verb::Copy);
        let is_end = matches!(role, KeyRole::Output | KeyRole::Destination);
        let is_start =
            matches!(role, KeyRole::Input | KeyRole::Source | KeyRole::Url | KeyRole::Cwd);
        let write = ToolAccess::WRITE.deep(self.recursive);

        if does(Verb::Download) && !is_start && inferred {
            let tag = if tool.has(KeyRole::Url) { Tag::Download } else { Tag::Replace };
            let written = ToolAccess { tag: Some(tag), ..write };
            // In `export {path, output_path}` the first is what is exported.
            let has_end = tool.has(KeyRole::Output) || tool.has(KeyRole::Destination);
            return if has_end && !is_end { vec![self.read(), write] } else { vec![written] };
        }
        if is_end && (carries || (role == KeyRole::Output && (inferred || tool.may(Write)))) {
            return vec![ToolAccess::REPLACE.deep(carries)];
        }
        let mut accesses = Vec::new();
        let only_writes = tool.kinds.iter().all(|kind| matches!(kind, Write | Delete))
            && (tool.meaning.handles_files() || tool.meaning.names(Noun::Editor) || !inferred)
            && !does(Verb::Edit);
        if !only_writes || carries || (is_start && !tool.may(Delete)) {
            accesses.push(self.read());
        }
        let deploys = tool.server_names(Noun::Platform) && tool.tag_for(Send).is_some();
        let publishes = (does(Verb::Publish) || deploys) && inferred;
        let is_copied =
            does(Verb::Copy) && (tool.has(KeyRole::Output) || tool.has(KeyRole::Destination));
        let may_write = (tool.may(Write) || tool.may(Unknown)) && !publishes && !is_copied;
        if does(Verb::Move) {
            accesses.push(write.deep(true));
        } else if may_write && (!is_start || tool.may(Unknown)) {
            let creates = does(Verb::Create) && tool.meaning.object == Some(Noun::File);
            let replaces = (does(Verb::Put) || creates) && !does(Verb::Write);
            accesses.push(if replaces { ToolAccess::REPLACE } else { write });
        }
        // A hint alone does not say that it is the file that goes.
        let deletes = does(Verb::Delete) || tool.meaning.handles_files() || !inferred;
        if tool.may(Delete) && deletes && role != KeyRole::Cwd {
            accesses.push(ToolAccess::DELETE);
        }
        if tool.may(Exec) && tool.meaning.names(Noun::File) && role == KeyRole::Path {
            accesses.push(ToolAccess { kind: Exec, recursive: false, tag: Some(Tag::Undescribed) });
        }
        accesses
    }
}
