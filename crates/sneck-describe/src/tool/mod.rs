//! The effects of a tool that sneck has never heard of.

mod files;
mod kinds;
mod stakes;

use std::cell::OnceCell;

use sneck_core::EffectKind::{Delete, Exec, Read, Send, Spend, Unknown, Write};
use sneck_core::text::shortened;
use sneck_core::{Effect, EffectKind, Json, Surroundings, Tag, Target};
use sneck_shell::Programs;

use crate::arguments::{self, Argument};
use crate::command::{self, Command};
use crate::definition::{Hints, Schema, mentions_sql};
use crate::effects::{Effects, inline_code};
use crate::meaning::Meaning;
use crate::vocabulary::keys::{KeyRole, is_remote_store};
use crate::vocabulary::words::{EDITOR_COMMANDS, Noun, Verb};
use crate::{ToolCall, hosts, query, recipients};

pub struct Tool<'a> {
    call: ToolCall<'a>,
    meaning: Meaning,
    server: OnceCell<[Meaning; 2]>,
    hints: Hints,
    schema: Schema<'a>,
    arguments: Vec<Argument<'a>>,
    /// Those of the arguments, each once.
    roles: Vec<KeyRole>,
    /// What the tool does, to its targets or to something unseen.
    kinds: Vec<EffectKind>,
    /// What makes one of those more than an ordinary read or write.
    tags: Vec<(EffectKind, Tag)>,
}

impl<'a> Tool<'a> {
    pub fn new(call: &ToolCall<'a>) -> Self {
        let schema = Schema::of(call.definition);
        let arguments = arguments::find(call.arguments, schema);
        let mut roles = Vec::new();
        arguments.iter().for_each(|argument| push_new(&mut roles, argument.role));
        let mut tool = Self {
            call: *call,
            meaning: Meaning::of(&call.tool.name),
            server: OnceCell::new(),
            hints: call.definition.map(|it| it.hints).unwrap_or_default(),
            schema,
            arguments,
            roles,
            kinds: Vec::new(),
            tags: Vec::new(),
        };
        tool.settle_commands();
        tool.settle_kinds();
        tool
    }

    fn may(&self, kind: EffectKind) -> bool {
        self.kinds.contains(&kind)
    }

    fn has(&self, role: KeyRole) -> bool {
        self.roles.contains(&role)
    }

    fn server_names(&self, noun: Noun) -> bool {
        // `GitHub` and `SQLite` are one word each, `myDb` is two.
        let server = &self.call.tool.server;
        let readings = || [Meaning::of(server), Meaning::of(&server.to_ascii_lowercase())];
        self.meaning.names(noun)
            || self.server.get_or_init(readings).iter().any(|it| it.names(noun))
    }

    /// Each kind as `sneck pins` shows it.
    pub fn acts(&self) -> Vec<String> {
        let act = |&kind: &EffectKind| {
            let tag = Tag::ALL.into_iter().find(|(tag, _)| self.tag_for(kind) == Some(*tag));
            tag.map_or(kind.as_str().to_owned(), |(_, tag)| format!("{} ({tag})", kind.as_str()))
        };
        self.kinds.iter().map(act).collect()
    }

    /// Tells a `command` that names an operation from shell, and a shell script from other code.
    fn settle_commands(&mut self) {
        let is_shell = self.meaning.names(Noun::Shell);
        let runs = is_shell || self.meaning.does(Verb::Run);
        let (has_argv, has_command) = (self.has(KeyRole::Argv), self.has(KeyRole::Command));
        let language = self.call.arguments.text("language").unwrap_or_default();
        let takes_shell = match language {
            "" => is_shell && !has_command,
            language => matches!(language, "bash" | "sh" | "shell" | "zsh"),
        };
        for argument in &mut self.arguments {
            match (argument.role, argument.value) {
                (KeyRole::Command, Json::String(word)) if !runs && !has_argv && word.len() < 64 => {
                    let is_word = word.chars().all(|it| it.is_ascii_alphabetic() || it == '_');
                    if EDITOR_COMMANDS.contains(&word.as_str())
                        || (is_word && argument.schema.is_choice())
                    {
                        argument.role = KeyRole::Operation;
                    }
                }
                (KeyRole::Command | KeyRole::Commands, Json::Bool(_) | Json::Number(_)) => {
                    argument.role = KeyRole::Text;
                }
                (KeyRole::Code, Json::String(_)) if runs && takes_shell => {
                    argument.role = KeyRole::Commands
                }
                (KeyRole::Argv, _) if is_shell && !has_command => argument.role = KeyRole::Commands,
                _ => {}
            }
        }
    }

    pub fn commands(&self) -> Vec<Command<'a>> {
        let groups = arguments::by_holder(&self.arguments);
        groups.flat_map(|siblings| command::among(siblings, is_command)).collect()
    }

    pub fn describe(
        &self,
        surroundings: &Surroundings,
        programs: &Programs,
        effects: &mut Effects,
    ) {
        // The kinds that the arguments spell out, so that the name need not stand in for them.
        let mut explained = Vec::new();
        let commands = self.commands();
        command::describe(&commands, &self.call, surroundings, programs, effects);
        if commands.iter().any(|command| command.declared) {
            explained.extend([Exec, Unknown]);
        }
        self.describe_files(surroundings, effects, &mut explained);
        for argument in &self.arguments {
            let Some(text) = argument.text().filter(|_| !effects.is_full()) else { continue };
            let start = effects.len();
            let stands_for = self.describe_value(argument, text, effects);
            if argument.declared && effects.len() > start {
                let spelled_out = effects.since(start).iter().map(|effect| effect.kind);
                for kind in spelled_out.chain(stands_for.iter().copied()) {
                    push_new(&mut explained, kind);
                }
            }
        }
        // The local file of that name says nothing of what a remote store would lose.
        if self.may(Delete) && is_remote_store(&self.call.tool.server) {
            explained.retain(|kind| *kind != Delete);
        }
        for &kind in &self.kinds {
            match self.tag_for(kind) {
                Some(tag) => effects.add(Effect::new(kind).tagged(tag)),
                None if explained.contains(&kind) => {}
                None => effects.add(Effect::new(kind)),
            }
        }
    }

    /// Returns the kinds that the value's effects stand for, beside their own.
    fn describe_value(
        &self,
        argument: &Argument<'_>,
        text: &str,
        effects: &mut Effects,
    ) -> &'static [EffectKind] {
        // The `target` of a deployment or a browser is nobody.
        let is_impersonal = self.meaning.does(Verb::Browse)
            || self.tag_for(Send) == Some(Tag::Publish) && !self.meaning.does(Verb::Send);
        let is_impersonal = is_impersonal && self.call.corrected_effects.is_none();
        let reaches = self.may(Spend) || (self.may(Send) && !is_impersonal);
        let may_reach = reaches || self.may(Write) || self.may(Unknown);
        let is_link = argument.role == KeyRole::Other
            && (reaches || self.may(Unknown))
            && hosts::is_bare_link(text);
        let mut address = |recipients: &mut dyn Iterator<Item = Target>| {
            let kind = if self.may(Spend) { Spend } else { Send };
            effects.extend(recipients.map(|recipient| Effect::on(kind, recipient)));
        };
        match argument.role {
            KeyRole::Sql | KeyRole::Query => {
                effects.extend(self.sql_effects(argument, text).into_iter().flatten());
                return &[Read, Exec, Unknown];
            }
            KeyRole::Code if self.may(Exec) && argument.value.as_str().is_some() => {
                effects.add(inline_code());
            }
            KeyRole::Amount if self.may(Spend) => {
                effects.on(Spend, Target::Amount(shortened(text, 100).into_owned()));
            }
            role if role == KeyRole::Url || hosts::is_evident(text) || is_link => {
                effects.extend(hosts::in_url(text).into_iter().map(|host| Effect::on(Send, host)));
                return &[Read];
            }
            KeyRole::Host if !text.contains(' ') => {
                let place = text.split('/').next().unwrap_or_default();
                effects.extend(hosts::named(place).map(|host| Effect::on(Send, host)));
            }
            KeyRole::Recipient if may_reach => address(&mut recipients::in_list(text)),
            KeyRole::Party if reaches || (may_reach && self.has(KeyRole::Recipient)) => {
                address(&mut recipients::in_list(text));
            }
            KeyRole::Destination if reaches && !text.starts_with(['/', '~', '.']) => {
                address(&mut recipients::in_list(text));
            }
            KeyRole::Party | KeyRole::Destination if may_reach && recipients::is_evident(text) => {
                address(&mut recipients::in_list(text));
            }
            KeyRole::Other if may_reach && recipients::are_addresses(text) => {
                address(&mut recipients::in_list(text));
            }
            _ => {}
        }
        &[]
    }

    fn sql_effects(&self, argument: &Argument<'_>, text: &str) -> Option<Vec<Effect>> {
        argument.value.as_str()?;
        if argument.role == KeyRole::Sql {
            return Some(sneck_sql::describe(text));
        }
        let is_said_to_be_sql = mentions_sql(argument.schema.description());
        if self.meaning.does(Verb::Search) || self.meaning.names(Noun::Documents) {
            return is_said_to_be_sql.then(|| query::describe_if_sql(text)).flatten();
        }
        let is_database =
            self.server_names(Noun::Sql) || self.call.definition.is_some_and(|it| it.mentions_sql);
        if is_said_to_be_sql || (is_database && !self.meaning.does(Verb::List)) {
            Some(sneck_sql::describe(text))
        } else {
            query::describe_if_sql(text)
        }
    }

    fn tag_for(&self, kind: EffectKind) -> Option<Tag> {
        self.tags.iter().find(|(tagged, _)| *tagged == kind).map(|&(_, tag)| tag)
    }
}

fn is_command(argument: &Argument<'_>) -> bool {
    matches!(argument.role, KeyRole::Command | KeyRole::Commands)
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
