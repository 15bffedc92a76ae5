//! Follows a command as `cmd.exe` would run it. Each step returns what it prints.

use sneck_core::{EffectKind, Tag};

use super::windows::{split_arguments, with_wildcards};
use super::{PathAccess, Walker};
use crate::syntax::cmd::{self, Command, Form, Script, is_delimiter};
use crate::syntax::{Offset, Span, is_name};
use crate::value::{Argument, Piece, Value};

/// Characters of Unicode's private area stand in a line for values that are not plain text.
const STAND_INS: std::ops::Range<u32> = 0xe000..0xf900;
/// These take their arguments apart in cmd's own way, and need no space after their names.
const BUILTINS: &str = "call cd chdir copy del dir echo endlocal erase md mkdir mklink move popd \
    pushd rd ren rename rmdir set start type";

#[derive(Clone, Default)]
struct Line {
    values: Vec<Value>,
    /// The variables of the loops around the command, innermost last.
    loops: Vec<(char, Value)>,
}

impl Line {
    fn spell(&mut self, value: &Value) -> String {
        if let Some(text) = value.literal().filter(|_| value.origin == Default::default()) {
            return text.to_owned();
        }
        let code =
            u32::try_from(self.values.len()).map_or(STAND_INS.end, |it| STAND_INS.start + it);
        self.values.push(if code < STAND_INS.end - 1 { value.clone() } else { Value::unknown() });
        char::from_u32(code.min(STAND_INS.end - 1)).into_iter().collect()
    }

    fn value(&self, text: &str) -> Value {
        let mut value = Value::default();
        for character in text.chars() {
            let index = STAND_INS
                .contains(&character.into())
                .then(|| u32::from(character) - STAND_INS.start);
            match index.map(|index| self.values.get(index as usize)) {
                Some(other) => value.append(other.cloned().unwrap_or_else(Value::unknown)),
                None => value.push_text(character.encode_utf8(&mut [0; 4])),
            }
        }
        value
    }

    /// The text with what is expanded only as a command runs: `%i`, `%~ni` and `!name!`.
    fn late(&mut self, text: &str) -> String {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some(at) = rest.find(['%', '!']) {
            let (before, marked) = rest.split_at(at);
            expanded.push_str(before);
            let (value, length) = self
                .late_value(marked)
                .unwrap_or((Value::text(marked.get(..1).unwrap_or_default()), 1));
            expanded.push_str(&self.spell(&value));
            rest = marked.get(length..).unwrap_or_default();
        }
        expanded + rest
    }

    fn late_value(&self, text: &str) -> Option<(Value, usize)> {
        if let Some(rest) = text.strip_prefix('!') {
            let (name, _) = rest.split_once('!')?;
            return is_name(name.split(':').next()?).then(|| (Value::unknown(), name.len() + 2));
        }
        let rest = text.strip_prefix("%%").or(text.strip_prefix('%'))?;
        let find = |name: char| self.loops.iter().rfind(|it| it.0 == name).map(|it| it.1.clone());
        let Some(letters) = rest.strip_prefix('~') else {
            let name = rest.chars().next()?;
            return Some((find(name)?, text.len() - rest.len() + name.len_utf8()));
        };
        let known = letters.find(|next| !"fdpnxsatz".contains(next)).unwrap_or(letters.len());
        let named = letters.char_indices().take(known.min(9) + 1);
        let (at, value) = named.filter_map(|(at, name)| Some((at, find(name)?))).last()?;
        let value = match letters.get(..at)? {
            "" | "f" => value,
            "n" | "x" | "nx" | "z" => Piece::Token.into(),
            _ => Value::unknown(),
        };
        Some((value, text.len() - letters.len() + at + 1))
    }
}

/// The words of a built-in command: no quotes are left, and `a/s` is `a` and `/s`.
fn builtin_words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), String::new(), false);
    for (at, character) in text.char_indices() {
        let after = text.get(at + 1..).unwrap_or_default();
        let is_option = character == '/'
            && after.strip_prefix(|next| "sqfySQFY".contains(next)).is_some_and(|rest| {
                rest.chars().next().is_none_or(|next| is_delimiter(next) || next == '/')
            });
        if !is_quoted && (is_delimiter(character) || is_option) {
            words.push(std::mem::take(&mut word));
        }
        is_quoted ^= character == '"';
        if character != '"' && (is_quoted || !is_delimiter(character)) {
            word.push(character);
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

impl Walker<'_> {
    pub(super) fn cmd(&mut self, text: &str, anchor: &Offset) -> Value {
        let (mut output, mut start, mut end) = (Value::default(), 0, 0);
        // Variables are expanded a line at a time, or a whole block at once.
        for line in text.split_inclusive('\n') {
            end += line.len();
            let (Some(lines), true) = (text.get(start..end), self.spend((end - start) * 64)) else {
                break;
            };
            let span = anchor.locate(start..end);
            let is_last = end == text.len();
            let anchor = if matches!(anchor, Offset::At(_)) {
                Offset::At(span.start)
            } else {
                Offset::Within(span)
            };
            if !is_last && lines.trim_end_matches(['\r', '\n']).ends_with('^') {
                continue;
            }
            if let Some(printed) = self.cmd_line(lines, &Line::default(), &anchor, is_last) {
                output.append(printed);
                start = end;
            }
        }
        output
    }

    /// `None` if it does not parse and more may follow.
    fn cmd_line(
        &mut self,
        text: &str,
        line: &Line,
        anchor: &Offset,
        is_whole: bool,
    ) -> Option<Value> {
        self.settle();
        let (mut line, span) = (line.clone(), anchor.locate(0..text.len()));
        let expanded = self.expand_percents(text, &mut line, &span);
        let anchor = if expanded == text { anchor.clone() } else { Offset::Within(span) };
        match cmd::parse(&expanded, &anchor, self.depth) {
            Ok(script) => Some(self.cmd_script(&script, &line)),
            Err(error) => is_whole.then(|| {
                self.flag(EffectKind::Unknown, Tag::Unparsed, &error.0);
                Value::unknown()
            }),
        }
    }

    fn expand_percents(&mut self, text: &str, line: &mut Line, span: &Span) -> String {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('%') {
            expanded.push_str(before);
            let (inside, later) = after.split_once('%').unwrap_or_default();
            let (name, is_changed) =
                inside.split_once(':').map_or((inside, false), |it| (it.0, true));
            if !is_name(name) && !name.eq_ignore_ascii_case("ProgramFiles(x86)") {
                expanded.push('%');
                rest = after;
                continue;
            }
            let value = if name.eq_ignore_ascii_case("cd") {
                self.scalar("PWD")
            } else {
                self.environment(name)
            };
            let value = if is_changed { Value::unknown().with_origin(value.origin) } else { value };
            // What this command put there is read as part of the line, operators and all.
            if value.has_unknown()
                && (is_changed || self.state.variables.contains_key(&name.to_uppercase()))
            {
                self.undescribed(span);
            }
            if !self.spend(value.size() * 64) {
                return String::new();
            }
            expanded.push_str(&line.spell(&value));
            rest = later;
        }
        expanded + rest
    }

    fn cmd_script(&mut self, script: &Script, line: &Line) -> Value {
        let mut output = Value::default();
        for (connector, pipeline) in script {
            let run = |walker: &mut Self| walker.cmd_pipeline(pipeline, line);
            output.append(match connector {
                Some(connector) => super::control::perhaps(self.connected(*connector, run)),
                None => {
                    self.settle();
                    run(self)
                }
            });
        }
        output
    }

    fn cmd_pipeline(&mut self, pipeline: &[Command], line: &Line) -> Value {
        if let [only] = pipeline {
            return self.cmd_command(only, line, false);
        }
        let mut stream = None;
        for command in pipeline {
            // Each is run by a new cmd, which reads its text again.
            if !matches!(command.form, Form::Simple(_)) && self.line.contains('^') {
                self.undescribed(&command.span);
            }
            let run = |walker: &mut Self| walker.isolated(|it| it.cmd_command(command, line, true));
            stream = Some(match stream {
                Some(input) => self.with_input(input, run),
                None => run(self),
            });
        }
        stream.unwrap_or_default()
    }

    fn cmd_command(&mut self, command: &Command, line: &Line, is_piped: bool) -> Value {
        self.deeper(|walker| {
            walker.spend(line.values.iter().map(Value::size).sum());
            let (mut line, mut input, mut files) = (line.clone(), None, Vec::new());
            for redirect in &command.redirects {
                let file = line.late(&redirect.file);
                let file = Argument::new(line.value(&file), &"%…%".into(), &redirect.span);
                if redirect.operator == "<" {
                    walker.at_site(&[], &redirect.span, |it| it.access(&file, PathAccess::READ));
                    input = Some(walker.content(&file));
                } else {
                    files.push((redirect, file));
                }
            }
            let directories = walker.state.directories.clone();
            let mut run = |walker: &mut Self| walker.cmd_form(command, &mut line, is_piped);
            let mut output = match input {
                Some(input) => walker.with_input(input, run),
                None => run(walker),
            };
            let later = std::mem::replace(&mut walker.state.directories, directories);
            for (redirect, file) in files {
                let content = if redirect.takes_output {
                    std::mem::take(&mut output)
                } else {
                    Value::unknown()
                };
                walker.at_site(&[], &redirect.span, |it| {
                    it.store(&file, content, redirect.operator == ">>")
                });
            }
            walker.state.directories = later;
            output
        })
    }

    fn cmd_form(&mut self, command: &Command, line: &mut Line, is_piped: bool) -> Value {
        match &command.form {
            Form::Simple(text) => {
                self.spend(
                    text.len() * (64 + line.loops.len())
                        + text.matches('%').count()
                            * line.loops.iter().map(|it| it.1.size()).sum::<usize>(),
                );
                if self.budget == 0 {
                    return Value::unknown();
                }
                let text = line.late(text);
                let mut outside = text.split('"').step_by(2);
                if is_piped && outside.any(|it| it.contains(['&', '|', '<', '>', '^'])) {
                    self.read_again(&text, line, &command.span);
                }
                self.cmd_simple(&text, line, &command.span)
            }
            Form::Group(script) => self.cmd_script(script, line),
            Form::If(body, otherwise) => {
                self.settle();
                let untaken = self.state.clone();
                let mut output = self.cmd_script(body, line);
                self.settle();
                let taken = std::mem::replace(&mut self.state, untaken);
                output.append(self.cmd_script(otherwise, line));
                self.settle();
                self.join(taken);
                super::control::perhaps(output)
            }
            Form::For { options, variable, set, body } => {
                let (set, mut output) = (line.late(set), Value::default());
                for item in self.loop_items(options, &set, line, &command.span) {
                    let mut line = line.clone();
                    // `for /f` may give further tokens to the letters that follow.
                    let is_parsed = options.iter().any(|it| it.to_lowercase().contains("tokens"));
                    let later = (*variable..='z').skip(1).filter(|_| is_parsed);
                    line.loops.extend(
                        later.map(|name| (name, Value::unknown().with_origin(item.origin))),
                    );
                    line.loops.push((*variable, item));
                    output.append(self.repeat(|walker| walker.cmd_script(body, &line)));
                }
                output
            }
        }
    }

    fn read_again(&mut self, text: &str, line: &Line, span: &Span) -> Value {
        self.cmd_line(text, line, &Offset::Within(span.clone()), true).unwrap_or_default()
    }

    fn loop_items(
        &mut self,
        options: &[String],
        set: &str,
        line: &Line,
        span: &Span,
    ) -> Vec<Value> {
        let has = |name: &str| options.iter().any(|option| option.eq_ignore_ascii_case(name));
        let argument = |text: &str| Argument::new(line.value(text), &"%…%".into(), span);
        let words = Vec::from_iter(builtin_words(set).iter().map(|word| argument(word)));
        if has("/l") {
            return vec![Piece::Token.into()];
        } else if has("/r") {
            let root = options.iter().find(|option| !option.starts_with('/'));
            let root =
                self.with_slashes(&argument(&root.map_or(".".into(), |it| it.replace('"', ""))));
            let is_named = words.iter().all(|it| {
                it.value.literal().is_some_and(|it| !it.contains(['/', '\\']) && it != "..")
            });
            let names = words.iter().map(|word| word.text.to_string()).filter(|name| name != ".");
            return vec![if is_named {
                self.found(&[root], names.collect(), false).into()
            } else {
                Value::unknown()
            }];
        } else if !has("/f") {
            return words
                .iter()
                .map(|word| with_wildcards(&self.with_slashes(word).value, "*?"))
                .collect();
        }
        let set = set.trim();
        let code =
            ['\'', '`'].iter().find_map(|quote| set.strip_prefix(*quote)?.strip_suffix(*quote));
        let printed = match code {
            Some(code) => self.isolated(|walker| walker.read_again(code, line, span)),
            None => {
                let read = |file: &Argument| {
                    self.at_site(&[], span, |walker| walker.access(file, PathAccess::READ));
                    self.content(file).origin
                };
                Value::unknown().with_origin(words.iter().map(read).max().unwrap_or_default())
            }
        };
        vec![printed.any_line()]
    }

    fn cmd_simple(&mut self, text: &str, line: &Line, span: &Span) -> Value {
        let text = text.trim_start_matches(|next| is_delimiter(next) || next == '@');
        let argument = |value: Value| Argument {
            splits: false,
            ..Argument::new(value, &"%…%".into(), span)
        };
        let (name, rest) = text
            .split_at(text.find(|next: char| !next.is_ascii_alphabetic()).unwrap_or(text.len()));
        let name = name.to_ascii_lowercase();
        // `echo.` and `cd..` are built in, and `dir.exe` or `copy\x.bat` may be files.
        let is_apart = rest.is_empty()
            || rest.starts_with(|next| is_delimiter(next) || "/(:".contains(next))
            || ["cd", "echo"].contains(&&*name) && rest.starts_with(['.', '\\']);
        if !is_apart || !BUILTINS.split_whitespace().any(|builtin| builtin == name) {
            let mut is_quoted = false;
            let end = text.find(|next| {
                is_quoted ^= next == '"';
                !is_quoted && is_delimiter(next)
            });
            let (program, rest) = text.split_at(end.unwrap_or(text.len()));
            let program = argument(line.value(&program.replace('"', "")));
            if program.text.len() == 2 && program.text.ends_with(':') {
                self.at_site(&[], span, |walker| walker.change_directory("cd", &[program]));
                return Value::default();
            } else if program.text.is_empty() {
                return Value::default();
            }
            let is_open = |value: &Value| value.has_unknown() && !rest.contains('"');
            let words = split_arguments(&line.value(rest)).into_iter();
            let words = words.map(|value| Argument { splits: is_open(&value), ..argument(value) });
            return self.run_wrapped(&Vec::from_iter(std::iter::once(program).chain(words)));
        }
        let mut words = vec![argument(Value::text(&name))];
        words.extend(builtin_words(rest).iter().map(|word| argument(line.value(word))));
        let after = rest.get(rest.chars().next().map_or(0, char::len_utf8)..).unwrap_or_default();
        match name.as_str() {
            "call" if rest.trim_start().starts_with(':') => {}
            "call" => return self.read_again(rest, line, span),
            "start" => self.isolated(|walker| walker.start(rest, line, span)),
            "echo" => {
                let mut printed = line.value(after);
                self.at_site(&words, span, |walker| walker.disclose(&[argument(printed.clone())]));
                printed.push_text("\n");
                return printed;
            }
            "set" => return self.at_site(&words, span, |walker| walker.cmd_set(rest, line, span)),
            "endlocal" => self.state.forget_variable(None),
            "cd" | "chdir" | "pushd" | "popd" => {
                let to = rest.trim_start_matches(is_delimiter);
                let to = ["/d ", "/D "].iter().find_map(|it| to.strip_prefix(it)).unwrap_or(to);
                let to = Some(to.trim().replace('"', "")).filter(|to| !to.is_empty());
                let to = to.map(|to| argument(line.value(&to)));
                if to.is_none() && name != "popd" {
                    return self.scalar("PWD");
                }
                self.at_site(&words, span, |walker| walker.change_directory(&name, to.as_slice()));
            }
            _ => return self.run_wrapped(&words),
        }
        Value::default()
    }

    fn cmd_set(&mut self, text: &str, line: &Line, span: &Span) -> Value {
        let text = text.trim_start();
        let option = text.get(..2).filter(|it| it.starts_with('/')).map(str::to_ascii_lowercase);
        let text =
            text.get(if option.is_some() { 2 } else { 0 }..).unwrap_or_default().trim_start();
        let quoted = text.strip_prefix('"').map(|it| it.rsplit_once('"').map_or(it, |it| it.0));
        let Some((name, value)) = quoted.unwrap_or(text).split_once('=') else {
            let pattern = self.implied("").with(Piece::Glob(format!("{}*", text.trim())).into());
            return if option.is_some() {
                Value::unknown()
            } else {
                self.list_environment(&pattern)
            };
        };
        let (name, value) = match option.as_deref() {
            Some("/a") if !value.contains('=') => {
                (name.trim_end_matches(|it| "+-*/ ".contains(it)), Piece::Token.into())
            }
            Some("/p") => (name, Value::unknown().with_origin(self.input.origin)),
            Some(_) => ("", Value::unknown()),
            None => (name, line.value(value)),
        };
        self.set_environment(name, value, span);
        Value::default()
    }

    /// `start ["title"] [options] command`.
    fn start(&mut self, text: &str, line: &Line, span: &Span) {
        let (mut rest, mut has_title, mut is_folder) = (text.trim_start(), false, false);
        loop {
            let end = match rest.strip_prefix('"') {
                Some(inside) => inside.find('"').map(|at| at + 2),
                None => rest.find(' '),
            };
            let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
            if std::mem::take(&mut is_folder) {
                self.enter(&Argument::new(line.value(&word.replace('"', "")), &"%…%".into(), span));
            } else if word.starts_with('"') && !has_title {
                has_title = true;
            } else if ["/b", "/d", "/i", "/min", "/max", "/wait"].contains(&&*word.to_lowercase()) {
                is_folder = word.eq_ignore_ascii_case("/d");
            } else {
                break;
            }
            rest = after.trim_start();
        }
        self.read_again(rest, line, span);
    }
}
