//! From a command's name to its description, and from that to effects.

use sneck_core::{AbsPath, CommandForm, Effect, EffectKind, Tag, Target};

use super::{Dialect, Language, PathAccess, Walker, kinds, looks_like_file};
use crate::programs::{Handler, Invocation, Mark, OperandRole, Prints, Spec, Usage};
use crate::value::{Argument, Piece, Taint, Value};

impl Walker<'_> {
    /// Runs a builtin or a program. Functions have been ruled out.
    pub fn run(&mut self, words: &[Argument]) -> Value {
        let respelled = self.as_on_windows(words);
        let words = respelled.as_deref().unwrap_or(words);
        let (Some(first), Some(last)) = (words.first(), words.last()) else {
            return Value::default();
        };
        let span = first.span.start..last.span.end.max(first.span.end);
        self.deeper(|walker| {
            walker.at_site(words, &span, |walker| {
                if walker.state.traces && words.iter().any(|it| it.value.origin == Taint::Secret) {
                    walker.flag_command(EffectKind::Read, Tag::Credential);
                }
                let output = walker.dispatch(first, words);
                let passed_on =
                    if output.has_unknown() { walker.site.origin } else { Taint::Local };
                output.with_origin(if passed_on == Taint::Secret {
                    Taint::Local
                } else {
                    passed_on
                })
            })
        })
    }

    /// Runs the command inside a wrapper such as `sudo`.
    pub fn run_wrapped(&mut self, words: &[Argument]) -> Value {
        let output = self.isolated(|walker| walker.run(words));
        self.listing = None;
        output
    }

    fn dispatch(&mut self, first: &Argument, words: &[Argument]) -> Value {
        let arguments = words.get(1..).unwrap_or_default();
        let Some(path) = first.value.literal() else {
            self.known_code(first);
            return self.unknown_program(first, arguments);
        };
        let name = path.rsplit('/').next().unwrap_or_default();
        // Where case does not count, `RM` finds `rm`.
        let mut known = self.program_name(name);
        if !self.surroundings.system.is_linux() && self.programs.get(&known).is_none() {
            known = String::from_iter(sneck_core::folded(&known));
        }
        self.weigh_agent(&known, arguments);
        let is_gate = self.surroundings.sneck_binary == path;
        let spec = self.program(name, if is_gate { "sneck" } else { &known });
        let is_bash = !self.dialect.is_of_windows() && self.dialect != Dialect::PowerShell;
        if name != path && !is_bash && self.activates(first) {
            return Value::default();
        } else if name != path && !self.is_installed(first, spec) {
            self.run_file(first, Language::Shell, arguments);
            // It may well be the program that it is named after, so that one's dangers count too.
            let Some(spec) = spec else { return Value::unknown() };
            self.isolated(|walker| walker.invoke(spec, words));
            return Value::unknown();
        }
        if name != path {
            self.access(first, PathAccess::RUN);
        }
        let builtin = if self.dialect.is_of_windows() {
            None
        } else if name == path {
            self.builtin(name, words)
        } else {
            self.isolated(|walker| walker.builtin(name, words))
        };
        match (builtin, spec) {
            (Some(output), _) => output,
            (None, Some(spec)) => self.isolated(|walker| walker.invoke(spec, words)),
            (None, None) => self.unknown_program(first, arguments),
        }
    }

    /// Whether a program named by its path lies where the real one of that name would.
    fn is_installed(&mut self, program: &Argument, spec: Option<&Spec>) -> bool {
        let targets = self.targets(program);
        let paths = self.paths(program);
        let is_local = spec.is_some_and(|spec| spec.local);
        let in_workspace = |path: &AbsPath| path.is_within_any(&self.surroundings.workspace);
        paths.len() == targets.len()
            && paths.iter().all(|path| {
                let directory = path.parent().unwrap_or_default();
                *path == self.surroundings.sneck_binary
                    || (self.holds_programs(&directory) && !self.files.was_written(path))
                    || (is_local && in_workspace(path) && self.is_trusted_place(path))
            })
    }

    pub(super) fn holds_programs(&self, directory: &AbsPath) -> bool {
        let key = self.surroundings.system.key(directory);
        let lower = if self.dialect.is_of_windows() { key.to_lowercase() } else { key.to_string() };
        let says = |table| self.programs.setting(table, &[directory, &lower]).is_some();
        says("$system-directories")
            || (says("$tool-directories") && self.is_trusted_place(directory))
    }

    pub(super) fn unknown_program(&mut self, program: &Argument, arguments: &[Argument]) -> Value {
        let name = program.value.literal().filter(|_| !arguments.iter().any(kinds::is_drastic));
        self.site.form = name.map(|name| CommandForm::Program(name.to_owned()));
        self.site.is_unknown_program = true;
        self.flag_command(EffectKind::Exec, Tag::Undescribed);
        self.note_secrets_within(arguments);
        arguments.iter().for_each(|argument| self.guess(argument));
        Value::unknown()
    }

    /// The paths and hosts in an argument whose meaning is not known, so that rules about them hold.
    pub fn guess(&mut self, argument: &Argument) {
        let value = argument.split_once('=').filter(|(name, _)| !name.contains('/'));
        let argument = value.as_ref().map_or(argument, |(_, value)| value);
        let text = argument.value.known_start();
        if !argument.value.is_spelled_out() || text.starts_with('-') || text.contains('\n') {
            return;
        }
        if text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains([' ', '/'])) {
            self.send(argument, None);
        } else if looks_like_file(&text) || (text.contains('/') && !text.contains(' ')) {
            self.access(argument, PathAccess::READ);
        }
    }

    fn invoke(&mut self, spec: &Spec, words: &[Argument]) -> Value {
        let Some((program, arguments)) = words.split_first() else { return Value::default() };
        self.spend(arguments.len() * 512);
        let dashed = spec.slash_options.then(|| self.with_dashes(spec, arguments));
        let invocation = Invocation::read(spec, dashed.as_deref().unwrap_or(arguments));
        self.apply_invocation(program, arguments, &invocation)
    }

    pub(super) fn apply_invocation(
        &mut self,
        program: &Argument,
        arguments: &[Argument],
        invocation: &Invocation,
    ) -> Value {
        if let Some(doubt) = &invocation.doubt {
            self.undescribed(&doubt.span);
        }
        if self.fails(&invocation.usage) {
            self.has_failed = true;
            return Value::default();
        }
        let Usage { marks, handler, .. } = &invocation.usage;
        self.note_secrets(invocation);
        if marks.iter().any(|mark| matches!(mark, Mark::System | Mark::Upload | Mark::Undescribed))
        {
            self.note_secrets_within(arguments);
        }
        let repeats = marks.contains(&Mark::Repeats)
            || matches!(handler, Some(Handler::Fd | Handler::Find | Handler::Xargs))
            || marks.contains(&Mark::Spend) && arguments.iter().any(|word| word.splits);
        self.note_form(invocation);
        let output = self.repeatedly(repeats, |walker| {
            let mut output = walker.apply_roles(program, invocation);
            if let Some(handler) = *handler {
                output = walker.handle(handler, program, invocation).or(output);
            }
            walker.apply_marks(&invocation.usage, invocation.host.as_deref());
            walker.run_there(invocation);
            output
        });
        self.note_ref_change(invocation);
        self.weigh_printing(&program.text, invocation);
        if !self.site.has_effect {
            self.emit(Effect::new(EffectKind::Exec), &self.site.span.clone());
        }
        match invocation.usage.prints {
            Some(prints) => self.printed(prints, invocation),
            None => output.unwrap_or_else(Value::unknown),
        }
    }

    pub(super) fn apply_marks(&mut self, usage: &Usage, host: Option<&str>) {
        let here = self.implied(".");
        for mark in &usage.marks {
            let (kind, tag) = match mark {
                Mark::Reads => {
                    self.access(&here, PathAccess::LIST);
                    continue;
                }
                Mark::Writes => {
                    self.access(&here, PathAccess::WRITE);
                    continue;
                }
                Mark::ReadsLog => {
                    self.access(
                        &here.with_text(&self.surroundings.sneck_home),
                        PathAccess::READ.recursive(true),
                    );
                    continue;
                }
                Mark::Unpacks => {
                    self.unpack();
                    continue;
                }
                Mark::Task => {
                    self.run_task();
                    continue;
                }
                Mark::Fetch => {
                    host.into_iter().for_each(|host| self.send(&here.with_text(host), None));
                    continue;
                }
                Mark::Spend => {
                    self.pay();
                    continue;
                }
                Mark::Environment => {
                    self.print_environment();
                    continue;
                }
                Mark::Dotenv => {
                    self.access(&self.implied(".env"), PathAccess::READ);
                    continue;
                }
                Mark::Cleans => {
                    let moved = self.state.variables.get("CARGO_TARGET_DIR");
                    let moved = moved.and_then(|variable| variable.values.first()).cloned();
                    let output = here.with(moved.unwrap_or_else(|| Value::text("target")));
                    self.access(&output, PathAccess::DELETE.recursive(true));
                    continue;
                }
                Mark::Exact | Mark::Repeats | Mark::Shows | Mark::SecretInput => continue,
                Mark::Discard => (EffectKind::Delete, Tag::Discard),
                Mark::Publish => (EffectKind::Send, Tag::Publish),
                Mark::Upload => (EffectKind::Send, Tag::Upload),
                Mark::Install => (EffectKind::Exec, Tag::Install),
                Mark::System => (EffectKind::Exec, Tag::System),
                Mark::RunsLater => (EffectKind::Write, Tag::RunsLater),
                Mark::Credential => (EffectKind::Read, Tag::Credential),
                Mark::Undescribed => (EffectKind::Exec, Tag::Undescribed),
                Mark::WipeDisk => (EffectKind::Write, Tag::WipeDisk),
                Mark::RemoteShell => (EffectKind::Exec, Tag::RemoteShell),
                Mark::RunsDownload => (EffectKind::Exec, Tag::RunsDownload),
                Mark::Control => (EffectKind::Exec, Tag::Control),
                Mark::Outside => (EffectKind::Exec, Tag::Outside),
            };
            let target =
                host.filter(|_| kind == EffectKind::Send).map(|host| Target::Host(host.to_owned()));
            // An effect with no host beside one with a host would defeat a rule that allows that host.
            let is_said = |effect: &Effect| {
                effect.has(tag)
                    && effect.remote.is_none()
                    && effect.command.first() == self.site.words.first()
                    && effect.span.as_ref().is_some_and(|span| self.site.span.contains(&span.start))
            };
            if kind != EffectKind::Send
                || target.is_some()
                || !self.effects.iter().rev().take(64).any(is_said)
            {
                self.emit(Effect { target, ..Effect::new(kind).tagged(tag) }, &here.span);
            }
        }
    }

    fn printed(&mut self, prints: Prints, invocation: &Invocation) -> Value {
        let count = invocation.operands.len();
        let is_file =
            |&(index, word): &(usize, &Argument)| match invocation.usage.role(index, count) {
                Some(OperandRole::Pathspec) => !word.text.starts_with(':'),
                role => matches!(
                    role,
                    Some(
                        OperandRole::Read
                            | OperandRole::Search
                            | OperandRole::List
                            | OperandRole::ListTree
                    )
                ),
            };
        let files: Vec<_> = invocation
            .operands
            .iter()
            .enumerate()
            .filter(is_file)
            .map(|(_, file)| file.clone())
            .collect();
        let values = invocation.options.iter().filter_map(|given| given.value.as_ref());
        let may_echo_option = values.chain(&invocation.operands).any(|word| {
            word.text.starts_with('-') || word.text.contains(" -") || word.value.has_unknown()
        });
        match (prints, files.as_slice()) {
            (Prints::Token | Prints::Name, _) if may_echo_option => Value::unknown(),
            (Prints::Token, _) => Piece::Token.into(),
            (Prints::Name, _) => Piece::Name.into(),
            (Prints::Download, _) => Value::unknown().with_origin(Taint::Download),
            (Prints::Paths, files) => self
                .found(files, Vec::new(), false)
                .seeking(super::filters::sought(invocation))
                .into(),
            (Prints::Lines, []) if self.spend(self.input.size()) => self.input.any_line(),
            (Prints::Input, []) if invocation.options.is_empty() => {
                self.content(&self.implied("-"))
            }
            (Prints::Input, [file]) if invocation.options.is_empty() => self.content(file),
            (Prints::Workspace, _) => {
                let here = self.scalar("PWD").literal().and_then(AbsPath::parse);
                let mut roots = self.surroundings.workspace.iter();
                roots
                    .find(|root| here.as_ref().is_some_and(|here| here.is_within(root)))
                    .cloned()
                    .map_or_else(Value::unknown, Value::text)
            }
            (Prints::Input | Prints::Lines, _) => Value::unknown(),
        }
    }
}
