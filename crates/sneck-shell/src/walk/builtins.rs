//! The builtins that change the shell's state or print known text.

use std::rc::Rc;

use sneck_core::{AbsPath, Effect, EffectKind, PathTarget, Tag, Target};

use super::state::Variable;
use super::{Dialect, Walker};
use crate::syntax::{is_name, unescape};
use crate::value::{Argument, Piece, Taint, Value, joined};

/// Splits off leading options, and gives their letters.
fn options(arguments: &[Argument]) -> (String, &[Argument]) {
    let is_option =
        |argument: &&Argument| argument.text.len() > 1 && argument.text.starts_with('-');
    let (options, operands) = arguments.split_at(arguments.iter().take_while(is_option).count());
    (options.iter().map(|option| option.text.trim_start_matches('-')).collect(), operands)
}

impl Walker<'_> {
    pub(super) fn builtin(&mut self, name: &str, words: &[Argument]) -> Option<Value> {
        let (first, arguments) = words.split_first()?;
        let (letters, operands) = options(arguments);
        match name {
            _ if self.lacks(name) => {}
            "printf" if self.dialect == Dialect::Posix && letters.contains('v') => {}
            ":" | "true" | "false" | "wait" | "unalias" | "disown" => {}
            "test" | "[" => {
                self.check_evaluated(arguments, &[]);
                let words = arguments.split_last().filter(|_| name == "[");
                self.test_for_file(words.map_or(arguments, |(_, words)| words));
            }
            "echo" => return Some(self.echo(arguments)),
            "printf" => return Some(self.printf(arguments)),
            "printenv" | "set" if arguments.is_empty() => return Some(self.print_environment()),
            "printenv" => return Some(self.print_variables(&Vec::from_iter(operands))),
            "pwd" => return Some(self.scalar("PWD")),
            "cd" | "pushd" | "popd" | "chdir" => self.change_directory(name, operands),
            "exit" => self.state.unreachable = true,
            "return" | "break" | "continue" => self.leave(),
            "export" | "declare" | "local" | "readonly" | "typeset" => {
                return Some(self.declaration(words, &[]));
            }
            "unset" => operands.iter().for_each(|name| self.unset(name, &letters)),
            "set" => self.set(arguments),
            "shift" => self.set_positional(&[first.with(Value::unknown())]),
            "let" => arguments.iter().for_each(|expression| self.evaluate(expression)),
            "read" | "mapfile" | "readarray" => self.read(name, arguments),
            "getopts" => self.read(name, arguments.get(1..2).unwrap_or_default()),
            "command" if letters.contains(['v', 'V']) => return Some(Piece::Name.into()),
            "command" | "builtin" => return Some(self.run(operands)),
            "eval" => {
                return Some(
                    joined(operands).map(|code| self.shell_code(&code)).unwrap_or_default(),
                );
            }
            "source" | "." => return Some(self.source_file(operands)),
            "trap" => {
                if let [code, _, ..] = operands
                    && !code.is("-")
                {
                    self.repeatedly(true, |it| it.isolated(|walker| walker.shell_code(code)));
                }
            }
            "alias" if operands.iter().all(|operand| is_name(&operand.text)) => {
                return Some(Value::unknown());
            }
            "alias" => self.flag_command(EffectKind::Write, Tag::RunsLater),
            _ => return None,
        }
        Some(Value::default())
    }

    /// Printing has an effect without a target, so that a rule about the command can fire.
    pub(super) fn disclose(&mut self, arguments: &[Argument]) {
        self.emit(Effect::new(EffectKind::Read), &self.site.span.clone());
        for secret in arguments.iter().filter(|argument| argument.value.origin == Taint::Secret) {
            self.flag(EffectKind::Read, Tag::Credential, &secret.span);
        }
    }

    fn echo(&mut self, arguments: &[Argument]) -> Value {
        self.disclose(arguments);
        let is_option = |argument: &&Argument| {
            argument.text.strip_prefix('-').is_some_and(|letters| {
                !letters.is_empty() && letters.chars().all(|letter| "neE".contains(letter))
            })
        };
        let (options, operands) =
            arguments.split_at(arguments.iter().take_while(is_option).count());
        let has = |letter| options.iter().any(|option| option.text.contains(letter));
        let mut output = joined(operands).map(|line| line.value).unwrap_or_default();
        // Shells differ on whether echo decodes escapes, and on some of the escapes.
        if output.spelled("").contains('\\') {
            output = match output
                .literal()
                .filter(|text| has('e') && !text.contains("\\0") && !text.contains("\\c"))
            {
                Some(text) => Value::text(unescape(text)),
                None => Value::unknown().with_origin(output.origin),
            };
        }
        output.push_text(if has('n') { "" } else { "\n" });
        output
    }

    fn printf(&mut self, arguments: &[Argument]) -> Value {
        self.disclose(arguments);
        let (variable, arguments) = match arguments {
            [option, name, rest @ ..] if option.is("-v") => (Some(name.clone()), rest),
            [option, rest @ ..] if option.is("--") => (None, rest),
            [option, rest @ ..] if option.text.starts_with("-v") => (Some(option.after(2)), rest),
            _ => (None, arguments),
        };
        let Some((format, values)) = arguments.split_first() else { return Value::default() };
        let affordable = self.spend(format.text.len() * values.len());
        let output = format
            .value
            .literal()
            .filter(|_| affordable)
            .and_then(|format| formatted(format, values));
        let output = output.unwrap_or_else(Value::unknown).with_origin(self.site.origin);
        let Some(variable) = variable else { return output };
        self.assign(&variable.text, vec![output], false, &variable.span);
        Value::default()
    }

    pub(super) fn change_directory(&mut self, builtin: &str, operands: &[Argument]) {
        let (before, here) = (self.state.clone(), self.scalar("PWD"));
        let value = match (builtin, operands.first()) {
            ("popd", None) => self.scalar("DIRSTACK"),
            // zsh puts the second word in place of the first in the present directory's path.
            ("cd", _) if operands.len() == 2 && self.as_zsh(|| true) => Value::unknown(),
            ("cd", None) => self.scalar("HOME"),
            (_, Some(operand)) if operand.is("-") => self.scalar("OLDPWD"),
            (_, Some(operand)) if !operand.text.starts_with(['+', '-']) => operand.value.clone(),
            _ => Value::unknown(),
        };
        self.enter(&self.implied("").with(value));
        let mut remember = |name, value| {
            self.state.set(name, Some(Variable { values: [value].into(), exported: false }))
        };
        match builtin {
            "pushd" => remember("DIRSTACK", here.clone()),
            "popd" => remember("DIRSTACK", Value::unknown()),
            _ => {}
        }
        remember("OLDPWD", here);
        self.state.set("PWD", None);
        self.spend(self.state.size());
        let directories = Rc::clone(&self.state.directories);
        let mut directories = directories.iter().flatten();
        let is_sure = operands.len() < 2
            && directories.all(|it| self.surely_exists(&it.path, &before.directories));
        self.spend(
            self.files.directories.iter().map(|(made, _)| made.len() + 64).sum::<usize>()
                * self.state.directories.len(),
        );
        self.failed =
            Some(super::state::ShellState { unreachable: before.unreachable || is_sure, ..before });
    }

    fn surely_exists(&mut self, directory: &AbsPath, current: &[Option<PathTarget>]) -> bool {
        let directory = directory.normal();
        let around = self.surroundings;
        let known =
            around.workspace.iter().chain(&around.temp).chain([&around.user_home, &around.cwd]);
        let mut known = known.chain(current.iter().flatten().map(|current| &current.path));
        let key = around.system.key(&directory);
        if known.any(|known| around.system.key(&known.normal()).is_within(&key)) {
            return true;
        }
        let made = self.files.directories.iter().find(|(made, _)| made.is_within(&directory));
        self.fallible.extend(made.map(|(_, step)| step));
        made.is_some()
    }

    pub fn enter(&mut self, directory: &Argument) {
        if directory.value.pieces.is_empty() {
            return;
        }
        let plain = |target| match target {
            Target::Path(target) => Some(target),
            _ => None,
        };
        let mut directories: Vec<_> = self.targets(directory).into_iter().map(plain).collect();
        directories.dedup();
        self.state.directories = directories.into();
    }

    fn unset(&mut self, name: &Argument, letters: &str) {
        self.spend(self.state.size());
        // With no PATH, programs are looked up in the working directory.
        if !is_name(&name.text) || name.is("PATH") {
            return self.undescribed(&name.span);
        }
        if letters.contains('f') || !self.state.variables.contains_key(&*name.text) {
            Rc::make_mut(&mut self.state.functions).remove(&*name.text);
        }
        if !letters.contains('f') && !self.special.contains(&*name.text) {
            let value = if name.is("HOME") { Value::unknown() } else { Value::default() };
            self.state.set(&name.text, Some(Variable { values: [value].into(), exported: false }));
        }
    }

    fn set(&mut self, mut arguments: &[Argument]) {
        while let Some((first, rest)) = arguments.split_first() {
            if first.is("--") {
                return self.set_positional(rest);
            }
            if !first.text.starts_with(['-', '+']) {
                return self.set_positional(arguments);
            }
            // With -k, `NAME=value` anywhere in a command sets its environment.
            if first.text.contains('k') || rest.first().is_some_and(|name| name.is("keyword")) {
                self.undescribed(&first.span);
            }
            let named = rest.first().filter(|_| first.text.ends_with('o'));
            let sets =
                |letter, name| first.text.contains(letter) || named.is_some_and(|it| it.is(name));
            if sets('e', "errexit") {
                self.state.exits_on_failure = first.text.starts_with('-');
            }
            if sets('x', "xtrace") {
                self.state.traces = first.text.starts_with('-');
            }
            arguments = rest.get(usize::from(first.text.ends_with('o'))..).unwrap_or_default();
        }
    }

    fn read(&mut self, builtin: &str, arguments: &[Argument]) {
        let mut names = Vec::new();
        let mut rest = arguments.iter();
        let mut whole_lines = builtin != "getopts";
        while let Some(argument) = rest.next() {
            if !argument.text.starts_with('-') {
                names.push(argument.clone());
            } else if argument.text.contains('C') {
                self.undescribed(&argument.span);
            } else if argument.text.ends_with(['d', 'i', 'n', 'N', 'p', 'u', 'O'])
                || (builtin == "read" && argument.text.ends_with('t'))
            {
                whole_lines &= rest.next().is_some_and(|value| value.text.is_empty());
            }
        }
        if names.is_empty() {
            names.push(self.implied(if builtin == "read" { "REPLY" } else { "MAPFILE" }));
        }
        let value = if whole_lines && names.len() == 1 {
            self.input.any_line()
        } else {
            Value::unknown().with_origin(self.input.origin)
        };
        for name in names {
            self.assign(&name.text, vec![value.clone()], false, &name.span);
        }
    }
}

/// What `printf` prints, if its format has no conversion but `%s`.
fn formatted(format: &str, values: &[Argument]) -> Option<Value> {
    let texts: Vec<_> = format.split("%s").collect();
    if texts.iter().any(|text| text.contains('%')) {
        return None;
    }
    let mut output = Value::default();
    let mut values = values.iter().peekable();
    loop {
        for (index, text) in texts.iter().enumerate() {
            if index > 0 {
                output.append(values.next().map(|value| value.value.clone()).unwrap_or_default());
            }
            output.push(Piece::Text(unescape(text)));
        }
        if values.peek().is_none() || texts.len() == 1 {
            return Some(output);
        }
    }
}
