//! Shells, interpreters and wrappers.

use crate::programs::{Invocation, OperandRole};
use crate::value::{Argument, Value};
use crate::walk::{Dialect, Language, PathAccess, Walker, Zsh};

impl Walker<'_> {
    pub(super) fn shell(&mut self, program: &Argument, call: &Invocation) -> Value {
        let is_posix = matches!(program.text.rsplit('/').next(), Some("sh" | "dash" | "ash"));
        let dialect = if is_posix { Dialect::Either } else { Dialect::Bash };
        if self.zsh == Zsh::Absent && program.text.rsplit('/').next() == Some("zsh") {
            self.zsh = Zsh::Possible;
        }
        self.in_dialect(dialect, |walker| walker.shell_operands(call))
    }

    fn shell_operands(&mut self, call: &Invocation) -> Value {
        let mut operands = call.operands.as_slice();
        while let Some((first, rest)) =
            operands.split_first().filter(|(first, _)| first.is("-") || first.text.starts_with('+'))
        {
            operands =
                rest.get(usize::from(first.text.ends_with(['o', 'O']))..).unwrap_or_default();
        }
        match operands {
            // With -n the shell only checks syntax.
            _ if call.has(&["-n"])
                && !call.has(&["-i"])
                && operands.len() == call.operands.len() =>
            {
                let file = operands.first().filter(|_| !call.has(&["-c", "-s"]));
                file.into_iter().for_each(|file| self.access(file, PathAccess::READ));
                Value::default()
            }
            [code, rest @ ..] if call.has(&["-c"]) => {
                let arguments = rest.get(1..).unwrap_or_default();
                self.in_child_shell(arguments, |walker| {
                    walker.state.traces |= call.has(&["-x"]);
                    walker.shell_code(code)
                })
            }
            [file, arguments @ ..] if !call.has(&["-s"]) => {
                self.run_file(file, Language::Shell, arguments)
            }
            arguments => self.run_input(Language::Shell, arguments),
        }
    }

    pub(super) fn interpreter(&mut self, call: &Invocation, language: Language) -> Option<Value> {
        if call.has_role(&[OperandRole::Tool]) {
            return None;
        }
        if call.has_role(&[OperandRole::Code, OperandRole::Python, OperandRole::Javascript]) {
            call.operands.iter().for_each(|operand| self.guess(operand));
            return None;
        }
        Some(match call.operands.split_first() {
            // `python manage.py test` is that script's own command line.
            Some((file, _))
                if file.value.literal().is_some_and(|file| {
                    ["manage.py", "artisan"].contains(&file.rsplit('/').next().unwrap_or_default())
                }) =>
            {
                let mut words = call.operands.clone();
                words.splice(
                    ..1,
                    [file.with_text(&format!(
                        "{}{}",
                        if file.text.contains('/') { "" } else { "./" },
                        file.text
                    ))],
                );
                self.run_wrapped(&words)
            }
            Some((file, arguments)) if !file.is("-") => self.run_file(file, language, arguments),
            _ => self.run_input(language, &[]),
        })
    }

    pub(super) fn perl(&mut self, call: &Invocation) -> Option<Value> {
        if !call.has_role(&[OperandRole::Perl]) {
            return self.interpreter(call, Language::Other);
        }
        for file in &call.operands {
            // Perl opens `command|` as a pipe.
            if file.text.contains(['|', '<', '>']) {
                self.undescribed(&file.span);
            }
            self.apply(
                if call.has(&["-i"]) { OperandRole::Edit } else { OperandRole::Read },
                file,
                None,
            );
        }
        None
    }

    /// `env` and `sudo`: assignments, then a command.
    pub(super) fn env(&mut self, program: &Argument, call: &Invocation) -> Value {
        let is_env = program.text.rsplit('/').next() == Some("env");
        let is_emptied = call.has(&["-i", "--ignore-environment"]);
        if is_emptied || call.has(&["-u"]) && !is_env {
            self.state.forget_variable(None);
        }
        for name in call.values(&["-u", "--unset"]) {
            self.state.forget_variable(name.value.literal());
        }
        let is_setting = |operand: &&Argument| operand.split_once('=').is_some() || operand.is("-");
        let (settings, command) =
            call.operands.split_at(call.operands.iter().take_while(is_setting).count());
        for setting in settings {
            if setting.splits {
                self.undescribed(&setting.span);
            }
            self.export(setting);
        }
        match command {
            [] if is_env && !is_emptied => self.print_environment(),
            [] => Value::unknown(),
            command => self.run_wrapped(command),
        }
    }

    /// The program once more, with the operands from its `rest` on, as after `cargo +nightly`.
    pub(super) fn again(&mut self, program: &Argument, call: &Invocation) -> Value {
        let skipped =
            call.usage.roles.iter().take_while(|role| **role != OperandRole::Rest).count();
        let rest = call.operands.iter().skip(skipped);
        self.run_wrapped(&std::iter::once(program).chain(rest).cloned().collect::<Vec<_>>())
    }

    /// A database client runs its input as SQL, unless it was given statements.
    pub(super) fn database(&mut self, call: &Invocation) {
        let count = call.operands.len();
        let has_statements = call.has_role(&[OperandRole::Sql])
            || (0..count).any(|index| call.usage.role(index, count) == Some(OperandRole::Sql));
        for address in
            call.operands.iter().filter(|operand| operand.value.known_start().contains("://"))
        {
            self.send(address, None);
        }
        if !has_statements {
            let statements = self.implied("-");
            let statements = statements.with(self.content(&statements));
            self.sql(&statements);
        }
    }
}
