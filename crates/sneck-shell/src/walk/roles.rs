//! The effects of each argument, by its role.

use sneck_core::{EffectKind, Tag};

use super::{Access, Language, Walker, looks_like_file};
use crate::languages;
use crate::programs::{Given, Invocation, Mark, Role, Usage, family};
use crate::value::{Argument, Piece, Value};

impl Walker<'_> {
    /// Returns what a wrapped command prints, if there is one.
    pub(super) fn apply_roles(
        &mut self,
        program: &Argument,
        invocation: &Invocation,
    ) -> Option<Value> {
        let Invocation { options, operands, usage, .. } = invocation;
        let sending = self.sending(invocation);
        for directory in options.iter().filter(|given| given.role == Role::Directory) {
            directory.value.iter().for_each(|directory| self.enter(directory));
        }
        let fallback = if usage.has(Mark::Task) { Role::Project } else { Role::Text };
        for Given { name, role, value } in options {
            if *role == Role::Flag && usage.is_task() {
                self.task_switch(name, value.as_ref());
            }
            match (*role, value) {
                (Role::Undescribed, _) => self.flag_command(EffectKind::Exec, Tag::Undescribed),
                (Role::Directory, _) | (_, None) => {}
                (role, _) if role.takes_rest() => {
                    return Some(self.hand_over(role, program, operands));
                }
                (Role::Flag, Some(value)) if usage.has(Mark::Undescribed) => self.guess(value),
                (Role::Flag, Some(value))
                    if fallback == Role::Text && value.text.starts_with('/') =>
                {
                    self.access(
                        value,
                        if usage.only_reads() && usage.handler.is_none() {
                            Access::READ
                        } else {
                            Access::WRITE
                        },
                    );
                }
                (Role::Flag, Some(value)) => self.apply(fallback, value, sending),
                (role, Some(value)) => self.apply(role, value, sending),
            }
        }
        let (filters, sought) = (self.filters(invocation), super::filters::sought(invocation));
        for (index, operand) in operands.iter().enumerate() {
            match usage.role(index, operands.len()) {
                Some(Role::Rest) => break,
                Some(Role::Command) if usage.handler.is_some() => break,
                Some(role) if role.takes_rest() => {
                    return Some(self.hand_over(role, program, operands.get(index..)?));
                }
                Some(Role::Search) if !operand.is("-") => {
                    self.search(operand, &filters);
                    self.read_sought(operand, &sought);
                }
                Some(Role::ListTree) => self.descend(operand, Access::LIST, &filters),
                Some(role) => self.apply(role, operand, sending),
                None if usage.only_reads() || usage.has(Mark::Task) || usage.handler.is_some() => {
                    self.apply(fallback, operand, sending)
                }
                None if usage
                    .marks
                    .iter()
                    .all(|mark| matches!(mark, Mark::Writes | Mark::Reads | Mark::Fetch)) => {}
                None => self.guess(operand),
            }
        }
        match usage.default_role(operands.len()) {
            Some(Role::Search) => {
                self.search(&self.implied("."), &filters);
                self.read_sought(&self.implied("."), &sought);
            }
            Some(Role::ListTree) => self.descend(&self.implied("."), Access::LIST, &filters),
            Some(role) => self.apply(role, &self.implied("."), sending),
            None => {}
        }
        if usage.roles.iter().any(|role| matches!(role, Role::Revision | Role::Pathspec)) {
            self.read_tracked(invocation);
        }
        if let Some(spill) = &invocation.spill
            && usage
                .roles
                .iter()
                .any(|role| matches!(role, Role::Read | Role::Search | Role::Pathspec))
        {
            self.unresolved(EffectKind::Read, spill);
        }
        None
    }

    /// The tag for what the command sends, if it does more than ask for something.
    pub fn sending(&mut self, invocation: &Invocation) -> Option<Tag> {
        let values = invocation.options.iter().filter_map(|given| given.value.as_ref());
        let mut values = values.chain(&invocation.operands);
        let is_local_data = |piece: &Piece| matches!(piece, Piece::Unknown | Piece::Found(_));
        if invocation.usage.has(Mark::Publish) {
            Some(Tag::Publish)
        } else if invocation.usage.has(Mark::Upload)
            || invocation.has_role(&[Role::Upload])
            || values.any(|value| {
                (value.text.starts_with('@') && invocation.has_role(&[Role::Header]))
                    || value.value.pieces.iter().any(is_local_data)
            }) && invocation.usage.roles.contains(&Role::Url)
        {
            Some(Tag::Upload)
        } else {
            None
        }
    }

    fn hand_over(&mut self, role: Role, program: &Argument, words: &[Argument]) -> Value {
        let Some((first, arguments)) = words.split_first() else { return Value::default() };
        let program = program.text.rsplit('/').next().unwrap_or_default();
        let program = program.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
        let is_kin = |name| family(name).is_some_and(|kind| Some(kind) == family(program));
        match role {
            Role::Script
                if family(program) == Some("python")
                    && self.programs.get(&first.text).is_some()
                    && !first.is("test") =>
            {
                self.run_wrapped(words)
            }
            Role::Script if looks_like_file(&first.text) && !first.text.contains(':') => {
                self.run_file(first, Language::Other, arguments)
            }
            Role::Script if !is_kin(&first.text) => {
                self.task(first, true);
                arguments.iter().for_each(|argument| self.task_option(argument));
                Value::unknown()
            }
            Role::Tool if !is_kin(&first.text) => {
                self.flag(EffectKind::Exec, Tag::Undescribed, &first.span);
                let name = first.text.rsplit_once('@').map_or(&*first.text, |(name, _)| name);
                self.run_wrapped(&[&[first.with_text(name)], arguments].concat())
            }
            _ => self.run_wrapped(words),
        }
    }

    pub(super) fn apply_setting(&mut self, usage: &Usage, value: &Argument) {
        self.deeper(|walker| {
            usage.roles.iter().for_each(|role| walker.apply(*role, value, None));
            walker.apply_marks(usage, None);
            Value::default()
        });
    }

    pub fn apply(&mut self, role: Role, argument: &Argument, sending: Option<Tag>) {
        let is_stream = argument.is("-");
        match role {
            Role::Text | Role::Flag | Role::Attached | Role::Pair | Role::Rest => {}
            Role::Secret | Role::AttachedSecret | Role::Login => {}
            // These mean something only together with the other words.
            Role::Include
            | Role::Exclude
            | Role::ExcludeFolder
            | Role::Filter
            | Role::Revision
            | Role::Pathspec => {}
            Role::Read
            | Role::PairRead
            | Role::Search
            | Role::Upload
            | Role::Replace
            | Role::Download
                if is_stream => {}
            Role::Read | Role::PairRead | Role::Upload => {
                let is_sent = matches!(role, Role::Upload);
                self.access(
                    argument,
                    if is_sent { Access::READ.tagged(Tag::Sent) } else { Access::READ },
                );
                self.site.origin = self.site.origin.max(self.content(argument).origin);
            }
            Role::Search => self.access(argument, Access::READ.recursive(true)),
            Role::List => self.access(argument, Access::LIST),
            Role::ListTree => self.access(argument, Access::LIST.recursive(true)),
            Role::Mention => self.mention(argument),
            Role::Write => self.access(argument, Access::WRITE),
            Role::WriteTree => self.access(argument, Access::WRITE.recursive(true)),
            Role::Replace => self.access(argument, Access::REPLACE),
            Role::Overwrite => {
                self.access(argument, Access::REPLACE);
                self.access(argument, Access::EMPTY);
            }
            Role::SshOption if argument.text.to_ascii_lowercase().contains("command") => {
                self.undescribed(&argument.span)
            }
            Role::SshOption => {}
            Role::Flags => {
                let text = argument.value.spelled("0");
                let flags: Vec<_> = text.split([' ', '"', '\'']).collect();
                if argument.value.has_unknown() || self.programs.setting("$flags", &flags).is_some()
                {
                    self.undescribed(&argument.span);
                }
            }
            Role::Program
                if argument.text.split_whitespace().all(|name| {
                    self.programs.get(name).is_some()
                        && matches!(family(name), None | Some("languages"))
                }) => {}
            Role::Program => self.undescribed(&argument.span),
            Role::Edit => {
                self.access(argument, Access::READ);
                self.access(argument, Access::WRITE);
            }
            Role::MakeDirectory => {
                self.access(argument, Access::WRITE);
                let paths = self.paths(argument);
                let step = self.steps;
                self.files.directories.extend(paths.into_iter().map(|path| (path, step)));
            }
            Role::Delete | Role::DeleteTree => {
                self.access(argument, Access::DELETE.recursive(role == Role::DeleteTree))
            }
            Role::Download => self.remember_download(argument),
            Role::Directory => self.enter(argument),
            Role::Project if argument.text.starts_with('-') => self.task_option(argument),
            Role::Project => self.project(argument),
            Role::Output => {
                self.project(argument);
                self.access(argument, Access::DELETE.recursive(true));
            }
            Role::SearchPath => self.search_path(argument),
            Role::Url => self.send(argument, sending),
            Role::Remote => self.send_to_remote(argument, sending),
            Role::Data => drop(self.read_attachment(argument)),
            Role::Header => drop(argument.text.starts_with('@') && self.read_attachment(argument)),
            Role::Run => drop(self.run_file(argument, Language::Other, &[])),
            Role::Shell | Role::Command | Role::Tool | Role::Script => {
                drop(self.code(argument, Language::Shell))
            }
            Role::Python => drop(self.code(argument, Language::Python)),
            Role::Code => drop(self.code(argument, Language::Other)),
            Role::Perl => drop(self.code(argument, Language::Perl)),
            Role::Javascript => drop(self.code(argument, Language::Javascript)),
            Role::Sed => self.embedded(argument, languages::sed),
            Role::Awk => self.embedded(argument, languages::awk),
            Role::Jq => {
                let mut variables = languages::jq_variables(&argument.text);
                if variables.any(|name| name.is_empty() || self.is_secret(name)) {
                    self.flag(EffectKind::Read, Tag::Credential, &argument.span)
                }
            }
            Role::Sql => self.sql(argument),
            Role::Property => match argument.split_once('=') {
                Some((name, value)) => {
                    self.task_switch(&name, Some(&value));
                    self.aim("", &value.value);
                }
                None => self.task_switch(&argument.text, None),
            },
            Role::Task => self.task(argument, true),
            Role::TaskArgument => self.task_argument(argument),
            Role::Variable => self.export(argument),
            Role::GitSetting => self.git_setting(argument),
            Role::Undescribed if argument.is("/dev/null") => {}
            Role::Undescribed => self.undescribed(&argument.span),
        }
    }

    pub(super) fn mention(&mut self, argument: &Argument) {
        let path = argument.split_once(':').map_or_else(|| argument.clone(), |(_, path)| path);
        // A bare name may be a folder as well as a branch; `HEAD` and hashes are neither.
        let may_be_folder = path.text.contains(|letter| ('g'..='z').contains(&letter))
            && path.text.chars().all(|letter| letter.is_alphanumeric() || "-_/".contains(letter));
        if path.value.is_spelled_out()
            && (looks_like_file(&path.text) || may_be_folder)
            && !path.text.starts_with("..")
            || path.text.starts_with("../")
        {
            self.access(&path, Access::READ.recursive(true));
        }
    }

    fn search_path(&mut self, list: &Argument) {
        let Some(text) = list.value.literal() else { return self.undescribed(&list.span) };
        for directory in text.split(':') {
            let paths = self.paths(&list.with_text(directory));
            if paths.is_empty() || !paths.iter().all(|path| self.holds_programs(path)) {
                self.undescribed(&list.span);
            }
        }
    }

    pub fn sql(&mut self, statements: &Argument) {
        let Some(text) = self.known_code(statements) else { return };
        if let Some(text) = languages::without_client_commands(&text) {
            if !text.trim().is_empty() {
                sneck_sql::describe(&text)
                    .into_iter()
                    .for_each(|effect| self.emit(effect, &statements.span));
            }
        } else {
            self.undescribed(&statements.span);
        }
    }

    fn git_setting(&mut self, setting: &Argument) {
        let (name, value) = setting
            .split_once('=')
            .unwrap_or_else(|| (setting.text.to_string(), setting.with_text("true")));
        match self.programs.setting("$git-settings", &[&name.to_ascii_lowercase()]) {
            Some(usage) => self.apply_setting(usage, &value),
            None => {
                self.undescribed(&setting.span);
                value
                    .strip_prefix("!")
                    .iter()
                    .for_each(|code| drop(self.code(code, Language::Shell)));
            }
        }
    }
}
