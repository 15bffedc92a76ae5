//! The effects of each argument, by its role.

use sneck_core::{EffectKind, Tag};

use super::{Language, PathAccess, Walker, looks_like_file};
use crate::languages;
use crate::programs::{Given, Invocation, Mark, OperandRole, Usage, family};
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
        for directory in options.iter().filter(|given| given.role == OperandRole::Directory) {
            directory.value.iter().for_each(|directory| self.enter(directory));
        }
        let fallback = if usage.has(Mark::Task) { OperandRole::Project } else { OperandRole::Text };
        for Given { name, role, value } in options {
            if *role == OperandRole::Flag && usage.is_task() {
                self.task_switch(name, value.as_ref());
                // Maven's options are whole words, so its properties come here.
                if let Some((property, value)) = name.strip_prefix("-D").zip(value.as_ref()) {
                    self.aim_by_property(property, value);
                }
            }
            match (*role, value) {
                (OperandRole::Undescribed, _) => {
                    self.flag_command(EffectKind::Exec, Tag::Undescribed)
                }
                (OperandRole::Directory, _) | (_, None) => {}
                (role, _) if role.is_there() => {
                    self.flag_command(EffectKind::Exec, Tag::Undescribed)
                }
                (role, _) if role.takes_rest() => {
                    return Some(self.hand_over(role, program, operands));
                }
                (OperandRole::Flag, Some(value)) if usage.has(Mark::Undescribed) => {
                    self.guess(value)
                }
                (OperandRole::Flag, Some(value))
                    if fallback == OperandRole::Text && value.text.starts_with('/') =>
                {
                    self.access(
                        value,
                        if usage.only_reads() && usage.handler.is_none() {
                            PathAccess::READ
                        } else {
                            PathAccess::WRITE
                        },
                    );
                }
                (OperandRole::Flag, Some(value)) => self.apply(fallback, value, sending),
                (role, Some(value)) => self.apply(role, value, sending),
            }
        }
        let (filters, sought) = (self.filters(invocation), super::filters::sought(invocation));
        for (index, operand) in operands.iter().enumerate() {
            match usage.role(index, operands.len()) {
                Some(role) if role == OperandRole::Rest || role.is_there() => break,
                Some(OperandRole::Command) if usage.handler.is_some() => break,
                Some(role) if role.takes_rest() => {
                    return Some(self.hand_over(role, program, operands.get(index..)?));
                }
                Some(OperandRole::Search) if !operand.is("-") => {
                    self.search(operand, &filters);
                    self.read_sought(operand, &sought);
                }
                Some(OperandRole::ListTree) => self.descend(operand, PathAccess::LIST, &filters),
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
            Some(OperandRole::Search) => {
                self.search(&self.implied("."), &filters);
                self.read_sought(&self.implied("."), &sought);
            }
            Some(OperandRole::ListTree) => {
                self.descend(&self.implied("."), PathAccess::LIST, &filters)
            }
            Some(role) => self.apply(role, &self.implied("."), sending),
            None => {}
        }
        if usage
            .roles
            .iter()
            .any(|role| matches!(role, OperandRole::Revision | OperandRole::Pathspec))
        {
            self.read_tracked(invocation);
        }
        if let Some(spill) = &invocation.spill
            && usage.roles.iter().any(|role| {
                matches!(role, OperandRole::Read | OperandRole::Search | OperandRole::Pathspec)
            })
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
            || invocation.has_role(&[OperandRole::Upload])
            || values.any(|value| {
                (value.text.starts_with('@') && invocation.has_role(&[OperandRole::Header]))
                    || value.value.pieces.iter().any(is_local_data)
            }) && invocation.usage.roles.contains(&OperandRole::Url)
        {
            Some(Tag::Upload)
        } else {
            None
        }
    }

    fn hand_over(&mut self, role: OperandRole, program: &Argument, words: &[Argument]) -> Value {
        let Some((first, arguments)) = words.split_first() else { return Value::default() };
        let program = program.text.rsplit('/').next().unwrap_or_default();
        let program = program.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
        let is_kin = |name| family(name).is_some_and(|kind| Some(kind) == family(program));
        match role {
            OperandRole::Script
                if family(program) == Some("python")
                    && self.programs.get(&first.text).is_some()
                    && !first.is("test") =>
            {
                self.run_wrapped(words)
            }
            OperandRole::Script if looks_like_file(&first.text) && !first.text.contains(':') => {
                self.run_file(first, Language::Other, arguments)
            }
            OperandRole::Script if !is_kin(&first.text) => {
                self.task(first, true);
                arguments.iter().for_each(|argument| self.task_option(argument));
                Value::unknown()
            }
            OperandRole::Tool if !is_kin(&first.text) => {
                self.flag(EffectKind::Exec, Tag::Undescribed, &first.span);
                self.weigh_agent(&first.text, arguments);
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

    pub fn apply(&mut self, role: OperandRole, argument: &Argument, sending: Option<Tag>) {
        let is_stream = argument.is("-");
        match role {
            OperandRole::Text
            | OperandRole::Flag
            | OperandRole::Attached
            | OperandRole::Pair
            | OperandRole::Container
            | OperandRole::CommandThere
            | OperandRole::ShellThere
            | OperandRole::Rest => {}
            OperandRole::Secret
            | OperandRole::AttachedSecret
            | OperandRole::Login
            | OperandRole::NamedSecret => {}
            // These mean something only together with the other words.
            OperandRole::Include
            | OperandRole::Exclude
            | OperandRole::ExcludeFolder
            | OperandRole::Filter
            | OperandRole::Revision
            | OperandRole::Pathspec => {}
            OperandRole::Read
            | OperandRole::PairRead
            | OperandRole::Search
            | OperandRole::Upload
            | OperandRole::Replace
            | OperandRole::Download
                if is_stream => {}
            OperandRole::Read | OperandRole::PairRead | OperandRole::Upload => {
                let is_sent = matches!(role, OperandRole::Upload);
                self.access(
                    argument,
                    if is_sent { PathAccess::READ.tagged(Tag::Sent) } else { PathAccess::READ },
                );
                self.site.origin = self.site.origin.max(self.content(argument).origin);
            }
            OperandRole::Search => self.access(argument, PathAccess::READ.recursive(true)),
            OperandRole::List => self.access(argument, PathAccess::LIST),
            OperandRole::ListTree => self.access(argument, PathAccess::LIST.recursive(true)),
            OperandRole::Mention => self.mention(argument),
            OperandRole::Write => self.access(argument, PathAccess::WRITE),
            OperandRole::WriteTree => self.access(argument, PathAccess::WRITE.recursive(true)),
            OperandRole::Replace => self.access(argument, PathAccess::REPLACE),
            OperandRole::Overwrite => {
                self.access(argument, PathAccess::REPLACE);
                self.access(argument, PathAccess::EMPTY);
            }
            OperandRole::SshOption if argument.text.to_ascii_lowercase().contains("command") => {
                self.undescribed(&argument.span)
            }
            OperandRole::SshOption => {}
            OperandRole::Flags => {
                let text = argument.value.spelled("0");
                let flags: Vec<_> = text.split([' ', '"', '\'']).collect();
                if argument.value.has_unknown() || self.programs.setting("$flags", &flags).is_some()
                {
                    self.undescribed(&argument.span);
                }
            }
            OperandRole::Program
                if argument.text.split_whitespace().all(|name| {
                    self.programs.get(name).is_some()
                        && matches!(family(name), None | Some("languages"))
                }) => {}
            OperandRole::Program => self.undescribed(&argument.span),
            OperandRole::Edit => {
                self.access(argument, PathAccess::READ);
                self.access(argument, PathAccess::WRITE);
            }
            OperandRole::MakeDirectory => {
                self.access(argument, PathAccess::WRITE);
                let paths = self.paths(argument);
                let step = self.steps;
                self.files.directories.extend(paths.into_iter().map(|path| (path, step)));
            }
            OperandRole::Delete | OperandRole::DeleteTree => {
                self.access(argument, PathAccess::DELETE.recursive(role == OperandRole::DeleteTree))
            }
            OperandRole::Download => self.remember_download(argument),
            OperandRole::Directory => self.enter(argument),
            OperandRole::Project if argument.text.starts_with('-') => self.task_option(argument),
            OperandRole::Project => self.project(argument),
            OperandRole::Output => {
                self.project(argument);
                self.access(argument, PathAccess::DELETE.recursive(true));
            }
            OperandRole::SearchPath => self.search_path(argument),
            OperandRole::Url | OperandRole::Machine => self.send(argument, sending),
            OperandRole::Remote => self.send_to_remote(argument, sending),
            OperandRole::Data => drop(self.read_attachment(argument)),
            OperandRole::Header => {
                _ = argument.text.starts_with('@') && self.read_attachment(argument);
            }
            OperandRole::Run => drop(self.run_file(argument, Language::Other, &[])),
            OperandRole::Shell | OperandRole::Command | OperandRole::Tool | OperandRole::Script => {
                drop(self.code(argument, Language::Shell))
            }
            OperandRole::Python => drop(self.code(argument, Language::Python)),
            OperandRole::Code => drop(self.code(argument, Language::Other)),
            OperandRole::Perl => drop(self.code(argument, Language::Perl)),
            OperandRole::Javascript => drop(self.code(argument, Language::Javascript)),
            OperandRole::Sed => self.embedded(argument, languages::sed),
            OperandRole::Awk => self.embedded(argument, languages::awk),
            OperandRole::Jq => {
                let mut variables = languages::jq_variables(&argument.text);
                if variables.any(|name| name.is_empty() || self.is_secret(name)) {
                    self.flag(EffectKind::Read, Tag::Credential, &argument.span)
                }
            }
            OperandRole::Sql => self.sql(argument),
            OperandRole::Property => match argument.split_once('=') {
                Some((name, value)) => {
                    self.task_switch(&name, Some(&value));
                    self.aim_by_property(&name, &value);
                }
                None => self.task_switch(&argument.text, None),
            },
            OperandRole::Task => self.task(argument, true),
            OperandRole::TaskArgument => self.task_argument(argument),
            OperandRole::Variable => self.export(argument),
            OperandRole::GitSetting => self.git_setting(argument),
            OperandRole::Undescribed if argument.is("/dev/null") => {}
            OperandRole::Undescribed => self.undescribed(&argument.span),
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
            self.access(&path, PathAccess::READ.recursive(true));
        }
    }

    fn search_path(&mut self, list: &Argument) {
        let Some(text) = list.value.literal() else { return self.undescribed(&list.span) };
        let is_of_windows = self.dialect.is_of_windows();
        let directories = text.split(if is_of_windows { ';' } else { ':' });
        for directory in directories.filter(|directory| !(is_of_windows && directory.is_empty())) {
            let paths = self.paths(&list.with_text(directory));
            if paths.is_empty() || !paths.iter().all(|path| self.holds_programs(path)) {
                self.undescribed(&list.span);
            }
        }
    }

    pub fn sql(&mut self, statements: &Argument) {
        let Some(text) = self.known_code(statements) else { return };
        self.note_secrets_in_sql(&text);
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
