//! PowerShell, cmd and WSL as programs, and those of Windows's commands that need more than a table.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sneck_core::System;

use crate::programs::{Given, Handler, Invocation, OperandRole};
use crate::value::{Argument, Piece, Value, joined};
use crate::walk::{Dialect, Language, PathAccess, Walker, as_one_line};

/// PowerShell's own options, each with its shortest form and any other name.
const OPTIONS: [(&str, usize, &str); 18] = [
    ("command", 1, "c"),
    ("commandwithargs", 15, "cwa"),
    ("encodedcommand", 1, "ec"),
    ("executionpolicy", 2, "ep"),
    ("file", 1, "f"),
    ("help", 1, "?"),
    ("inputformat", 3, "if"),
    ("interactive", 1, "i"),
    ("login", 1, "l"),
    ("noexit", 3, "noe"),
    ("nologo", 3, "nol"),
    ("noninteractive", 4, "noni"),
    ("noprofile", 3, "nop"),
    ("outputformat", 1, "of"),
    ("sta", 3, "mta"),
    ("version", 1, "v"),
    ("windowstyle", 1, "w"),
    ("workingdirectory", 2, "wd"),
];

/// The text of `-EncodedCommand`, which is UTF-16 in Base64.
fn decoded(encoded: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(encoded).ok().filter(|bytes| bytes.len() % 2 == 0)?;
    let units = bytes.as_chunks::<2>().0.iter().map(|pair| u16::from_le_bytes(*pair));
    char::decode_utf16(units).collect::<Result<_, _>>().ok()
}

/// A path's folder with its last slash, and its last name.
fn parted(path: &Argument) -> Option<(&str, &str)> {
    let text = Some(&*path.text).filter(|_| path.value.is_spelled_out())?;
    Some(text.split_at(text.trim_end_matches('/').rfind('/').map_or(0, |at| at + 1)))
}

impl Walker<'_> {
    pub(super) fn start_powershell(&mut self, program: &Argument, words: &[Argument]) -> Value {
        let name = program.text.rsplit('/').next().unwrap_or_default().to_lowercase();
        let is_old = name.starts_with("powershell");
        let is_on_windows = is_old
            || name.ends_with(".exe")
            || self.dialect.is_of_windows()
            || self.surroundings.system == System::Windows;
        let dialect = if is_on_windows { Dialect::WindowsPowerShell } else { Dialect::PowerShell };
        let (mut rest, mut code, mut is_file) = (words, None, !is_old);
        while let Some((word, after)) = rest.split_first() {
            let lower = word.value.literal().unwrap_or_default().to_lowercase();
            let Some(name) = lower.strip_prefix(['-', '/', '\u{2013}', '\u{2014}', '\u{2015}'])
            else {
                break;
            };
            let name = name.strip_prefix('-').unwrap_or(name);
            let is_named = |(full, shortest, other): &&(&str, usize, &str)| {
                *other == name || name.len() >= *shortest && full.starts_with(name)
            };
            let (value, after_value) =
                after.split_first().map_or((None, after), |it| (Some(it.0), it.1));
            rest = match OPTIONS.iter().find(is_named).map(|option| option.0) {
                Some(option @ ("command" | "commandwithargs" | "file")) => {
                    (rest, is_file) = (
                        if option == "commandwithargs" {
                            after.get(..1).unwrap_or(after)
                        } else {
                            after
                        },
                        option == "file",
                    );
                    break;
                }
                Some("help") => return Value::unknown(),
                Some("version") if !is_old => return Value::unknown(),
                Some("encodedcommand") => {
                    let text = |it: &Argument| it.value.literal().and_then(decoded);
                    let unknown = |it: &Argument| Value::unknown().with_origin(it.value.origin);
                    code =
                        value.map(|it| it.with(text(it).map_or_else(|| unknown(it), Value::text)));
                    after_value
                }
                Some("workingdirectory") => {
                    value.into_iter().for_each(|directory| self.enter(directory));
                    after_value
                }
                Some(
                    "executionpolicy" | "inputformat" | "outputformat" | "version" | "windowstyle",
                ) => after_value,
                Some(_) => after,
                None if name.is_empty() || lower.starts_with('/') => break,
                None => {
                    self.undescribed(&word.span);
                    after
                }
            };
        }
        self.in_dialect(dialect, |walker| {
            let encoded = code.map(|code| walker.in_child_shell(&[], |it| it.shell_code(&code)));
            match (rest, joined(rest), encoded) {
                ([], _, Some(output)) => output,
                ([first, ..], _, _) if first.is("-") => walker.run_input(Language::Shell, &[]),
                ([file, arguments @ ..], ..) if is_file => {
                    walker.run_file(file, Language::Shell, arguments)
                }
                (_, Some(code), _) => walker.in_child_shell(&[], |it| it.shell_code(&code)),
                _ => walker.run_input(Language::Shell, &[]),
            }
        })
    }

    pub(super) fn start_cmd(&mut self, words: &[Argument]) -> Value {
        let mut rest = words;
        let mut code = Vec::new();
        while let Some((word, after)) = rest.split_first() {
            let start = word.value.known_start().to_ascii_lowercase();
            let option = start.trim_start_matches('/');
            rest = after;
            if start.starts_with('/') && option.starts_with(['c', 'k', 'r']) {
                let attached = Some(word.after(start.len() - option.len() + 1));
                code.extend(
                    attached
                        .into_iter()
                        .filter(|it| !it.value.pieces.is_empty())
                        .chain(after.iter().cloned()),
                );
                break;
            } else if !start.starts_with('/') || option.contains('/') {
                self.undescribed(&word.span);
            }
        }
        // It takes the quotes off a line that starts with one, unless they only hold a program's path.
        let line = match code.as_slice() {
            [only] if !only.text.starts_with('"') => Some(only.clone()),
            _ => as_one_line(&code).map(|line| {
                let text = line.value.literal().unwrap_or_default();
                let inside = text.split('"').nth(1).unwrap_or_default().to_lowercase();
                let is_path = [".exe", ".bat", ".cmd"].iter().any(|end| inside.ends_with(end))
                    && !inside.contains(['&', '<', '>', '(', ')', '@', '^', '|'])
                    && text.matches('"').count() == 2;
                let stripped = text.strip_prefix('"').and_then(|it| it.rsplit_once('"'));
                match stripped.filter(|_| !is_path) {
                    Some((start, end)) => line.with_text(&format!("{start}{end}")),
                    None => line.clone(),
                }
            }),
        };
        self.in_dialect(Dialect::Cmd, |walker| match line {
            Some(line) => walker.in_child_shell(&[], |walker| walker.shell_code(&line)),
            None => walker.run_input(Language::Shell, &[]),
        })
    }

    /// It runs a command in the working directory, with a home and a root of its own.
    pub(super) fn start_wsl(&mut self, mut words: &[Argument]) -> Value {
        let mut is_exact = false;
        while let Some((word, after)) =
            words.split_first().filter(|it| it.0.text.starts_with(['-', '~']))
        {
            words = match &*word.text {
                "-l" | "--list" | "--status" | "-v" | "--version" | "--help" => {
                    return Value::unknown();
                }
                "-e" | "--exec" | "--" => {
                    (words, is_exact) = (after, !word.is("--"));
                    break;
                }
                "-d" | "--distribution" | "--cd" => {
                    if let Some(directory) = after.first().filter(|_| word.is("--cd")) {
                        self.enter(&directory.with(Value::unknown()));
                    }
                    after.get(1..).unwrap_or_default()
                }
                other => {
                    self.flag_command(sneck_core::EffectKind::Exec, sneck_core::Tag::System);
                    after.get(usize::from(["-u", "--user"].contains(&other))..).unwrap_or_default()
                }
            };
        }
        let was_inside = std::mem::replace(&mut self.is_in_wsl, true);
        let output = self.in_dialect(Dialect::Bash, |walker| {
            walker.in_child_shell(&[], |walker| {
                walker.state.forget_home();
                match as_one_line(words) {
                    _ if is_exact => walker.run_wrapped(words),
                    Some(line) => walker
                        .shell_code(words.first().filter(|_| words.len() == 1).unwrap_or(&line)),
                    None => walker.run_input(Language::Shell, &[]),
                }
            })
        });
        self.is_in_wsl = was_inside;
        output
    }

    /// Does what `cp`, `mv` or `ln` does with one option and these operands.
    pub(crate) fn copy_files(&mut self, handler: Handler, option: &str, operands: Vec<Argument>) {
        let options = vec![Given { name: option.to_owned(), role: OperandRole::Flag, value: None }];
        self.copy(handler, &Invocation { options, operands, ..Invocation::default() });
    }

    /// The new name is in the file's own folder, and takes no other file's place.
    pub(crate) fn rename(&mut self, file: &Argument, name: &Argument) {
        let name = self.with_slashes(name);
        let mut path = match parted(file) {
            _ if name.text.contains('/') => Value::default(),
            Some((folder, _))
                if file.value.literal().is_some() || !folder.contains(['*', '?', '[']) =>
            {
                Value::text(folder)
            }
            _ => Value::unknown(),
        };
        path.append(name.value.clone());
        self.copy_files(Handler::Move, "-n", vec![file.clone(), name.with(path)]);
    }

    /// With `/s`, the last name of a path is looked for in all folders below the rest.
    pub(super) fn below_too(&mut self, call: &Invocation) {
        for (index, operand) in call.operands.iter().enumerate() {
            let (Some(role), Some((folder, name))) =
                (call.usage.role(index, call.operands.len()), parted(operand))
            else {
                continue;
            };
            let mut path = Value::text(folder);
            path.push(Piece::Glob(format!("**/{name}")));
            self.apply(role, &operand.with(path), None);
        }
    }

    /// `xcopy` and `robocopy`.
    pub(super) fn mirror(&mut self, call: &Invocation) {
        let Some(source) = call.operands.first() else { return };
        let destination = call.operands.get(1).cloned().unwrap_or_else(|| self.implied("."));
        self.access(source, PathAccess::READ.recursive(true));
        self.access(&destination, PathAccess::WRITE.recursive(true));
        if call.has(&["-mir", "-purge"]) {
            self.access(&destination, PathAccess::DELETE.recursive(true));
        }
        if call.has(&["-mov", "-move"]) {
            self.access(source, PathAccess::DELETE.recursive(true));
        }
    }
}
