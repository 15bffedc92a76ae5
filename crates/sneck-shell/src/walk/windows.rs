//! What PowerShell, cmd and Windows's programs share: names, arguments, paths and the environment.

use sneck_core::{AbsPath, System, windows};

use super::{Dialect, Walker};
use crate::programs::{Handler, Spec, family};
use crate::syntax::Span;
use crate::value::{self, Argument, Piece, Value};

const PROGRAM_ENDINGS: [&str; 4] = [".exe", ".cmd", ".bat", ".com"];

fn map_text(value: &Value, change: impl Fn(&str) -> String) -> Value {
    let mut changed = Value::default().with_origin(value.origin);
    for piece in &value.pieces {
        changed.push(match piece {
            Piece::Text(text) => Piece::Text(change(text)),
            Piece::Glob(text) => Piece::Glob(change(text)),
            other => other.clone(),
        });
    }
    changed
}

/// The value with these wildcards active, from the first name on that holds one.
pub(super) fn with_wildcards(value: &Value, wildcards: &str) -> Value {
    let mut active = Value::default().with_origin(value.origin);
    for piece in &value.pieces {
        let Piece::Text(text) = piece else {
            active.push(piece.clone());
            continue;
        };
        let skipped = if text.starts_with(r"\\?\") || text.starts_with("//?/") { 4 } else { 0 };
        let first = text.char_indices().skip(skipped).find(|(_, next)| wildcards.contains(*next));
        let start = |(at, _)| {
            text.get(..at).and_then(|it: &str| it.rfind(['/', '\\'])).map_or(0, |at| at + 1)
        };
        let (fixed, pattern) = text.split_at(first.map_or(text.len(), start));
        active.push_text(fixed);
        if !pattern.is_empty() {
            active.push(Piece::Glob(pattern.to_owned()));
        }
    }
    active
}

/// Parts a command line as Windows's C library does. What is not known stays in its word.
pub(super) fn split_arguments(line: &Value) -> Vec<Value> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), None::<Value>, false);
    for piece in &line.pieces {
        let (Piece::Text(text) | Piece::Glob(text)) = piece else {
            word.get_or_insert_default()
                .append(Value::from(piece.clone()).with_origin(line.origin));
            continue;
        };
        let mut rest = text.as_str();
        while let Some(next) = rest.chars().next() {
            let slashes = rest.len() - rest.trim_start_matches('\\').len();
            let is_escape = slashes > 0 && rest.as_bytes().get(slashes) == Some(&b'"');
            let (text, length) = match next {
                ' ' | '\t' if !is_quoted => {
                    words.extend(word.take());
                    rest = rest.get(1..).unwrap_or_default();
                    continue;
                }
                '\\' if is_escape => {
                    ("\\".repeat(slashes / 2) + &"\"".repeat(slashes % 2), slashes + slashes % 2)
                }
                '\\' => ("\\".repeat(slashes), slashes),
                '"' if is_quoted && rest.starts_with("\"\"") => (next.into(), 2),
                '"' => {
                    is_quoted = !is_quoted;
                    (String::new(), 1)
                }
                _ => (next.into(), next.len_utf8()),
            };
            word.get_or_insert_default().push(Piece::Text(text));
            rest = rest.get(length..).unwrap_or_default();
        }
    }
    words.extend(word);
    words
}

/// The command line for these arguments, with quotes around those that need them and no escapes.
pub(crate) fn as_one_line(arguments: &[Argument]) -> Option<Argument> {
    let quoted = |argument: &Argument| {
        let text = argument.value.spelled("");
        let mut outside = text.split('"').step_by(2);
        let quote = if outside.any(|it| it.contains(char::is_whitespace)) { "\"" } else { "" };
        let mut value = Value::text(quote);
        value.append(argument.value.clone());
        value.push_text(if text.ends_with('\\') && !quote.is_empty() { "\\\"" } else { quote });
        argument.with(value)
    };
    value::joined(&Vec::from_iter(arguments.iter().map(quoted)))
}

fn has_drive(text: &str) -> bool {
    matches!(text.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}

/// Whether a word that may be anything is a path with backslashes, and not a pattern or code.
fn is_windows_path(word: &Argument) -> bool {
    let text = word.value.spelled("x");
    let is_plain = |next: char| next.is_alphanumeric() || r"\/.-_ :~*@".contains(next);
    has_drive(&text) && text.get(2..).is_some_and(|it| it.starts_with(['\\', '/']))
        || [r".\", r"..\"].iter().any(|start| text.starts_with(start))
        || text.contains('\\') && text.chars().all(is_plain) && !text.starts_with('-')
}

impl<'a> Walker<'a> {
    /// The word with a slash for each backslash.
    pub(crate) fn with_slashes(&self, word: &Argument) -> Argument {
        // `/c/` would be a drive, and `\c\` is a folder.
        let is_folder =
            matches!(word.text.as_bytes(), [b'\\', _, b'\\', ..] if !word.text.starts_with(r"\\"));
        match is_folder
            && self.surroundings.system == System::Windows
            && word.value.literal().is_some()
        {
            true => word.clone(),
            false => word.with(map_text(&word.value, |text| text.replace('\\', "/"))),
        }
    }

    /// `C:/a` as `/c/a`, which no program's description takes for a host.
    fn without_colon(&self, word: Argument) -> Argument {
        let start = word.value.known_start().to_ascii_lowercase();
        let is_drive = self.surroundings.system == System::Windows && has_drive(&start);
        let Some((drive, _)) = start.split_once(":/").filter(|it| is_drive && it.0.len() == 1)
        else {
            return word;
        };
        let mut path = Value::text(format!("/{drive}"));
        path.append(word.value.after(2));
        word.with(path)
    }

    pub(super) fn with_home(&self, word: &Argument) -> Argument {
        let rest = word.strip_prefix("~").filter(|it| {
            it.value.pieces.is_empty() || it.value.known_start().starts_with(['/', '\\'])
        });
        let Some(rest) = rest else { return word.clone() };
        let mut path = self.in_home("");
        path.append(rest.value);
        word.with(path)
    }

    /// A path as the present shell means it, if that is not how bash would.
    pub(super) fn respelled(&self, path: &Argument) -> Option<Argument> {
        let start = self.is_in_wsl.then(|| path.value.known_start());
        if let Some(first) = start.as_deref().and_then(|it| it.strip_prefix('/')?.split('/').next())
        {
            // Its own files cannot be looked at from here.
            let is_shared = first.len() < 2 || ["mnt", "tmp", "dev"].contains(&first);
            return (!is_shared).then(|| path.with(Value::unknown()));
        }
        if !self.dialect.is_of_windows() {
            return (self.dialect == Dialect::PowerShell).then(|| self.with_slashes(path));
        }
        let path = self.with_slashes(path);
        let is_elsewhere = self.surroundings.system != System::Windows;
        Some(path.with(match &*path.value.known_start() {
            _ if is_elsewhere && path.text.eq_ignore_ascii_case("nul") => Value::text("/dev/null"),
            text if is_elsewhere && (has_drive(text) || text.starts_with("//")) => Value::unknown(),
            // No name holds these, and many programs expand them themselves.
            _ => map_text(&with_wildcards(&path.value, "*?"), |text| text.replace("*.*", "*")),
        }))
    }

    fn spelled_for_shell(&self, folder: &AbsPath, rest: &str) -> Value {
        let path = format!("{folder}{rest}");
        Value::text(match self.surroundings.system {
            System::Windows => windows::native(folder) + &rest.replace('/', "\\"),
            _ if self.dialect.is_of_windows() => path.replace('/', "\\"),
            _ => path,
        })
    }

    pub(super) fn in_home(&self, rest: &str) -> Value {
        self.spelled_for_shell(&self.surroundings.user_home, rest)
    }

    pub(super) fn in_temp(&self, rest: &str) -> Value {
        let temp = self.surroundings.temp.last();
        temp.map_or_else(Value::unknown, |temp| self.spelled_for_shell(temp, rest))
    }

    /// On Windows, the case of a variable's name does not count.
    fn variable_name(&self, name: &str) -> String {
        if self.dialect.is_of_windows() { name.to_uppercase() } else { name.to_owned() }
    }

    pub(super) fn environment(&mut self, name: &str) -> Value {
        let name = self.variable_name(name);
        let mut set = self.state.variables.iter().filter(|(_, variable)| variable.exported);
        if let Some((_, variable)) = set.find(|(other, _)| self.variable_name(other) == name) {
            return variable.values.first().cloned().unwrap_or_default();
        }
        self.spend(self.state.size());
        let on_drive = |path: &str| Value::text(format!("C:{path}"));
        match name.as_str() {
            "SNECK_HOME" => self.spelled_for_shell(&self.surroundings.sneck_home, ""),
            _ if !self.dialect.is_of_windows() && !self.state.variables.contains_key(&name) => {
                self.scalar(&name)
            }
            _ if !self.dialect.is_of_windows() => Value::unknown(),
            "USERPROFILE" | "HOMEPATH" => self.in_home(""),
            "APPDATA" => self.in_home("/AppData/Roaming"),
            "LOCALAPPDATA" => self.in_home("/AppData/Local"),
            "TEMP" | "TMP" => self.in_temp(""),
            "SYSTEMDRIVE" => on_drive(""),
            "SYSTEMROOT" | "WINDIR" => on_drive(r"\Windows"),
            "PATH" => on_drive(r"\Windows\System32"),
            "COMSPEC" => on_drive(r"\Windows\System32\cmd.exe"),
            "PROGRAMFILES" => on_drive(r"\Program Files"),
            "PROGRAMFILES(X86)" => on_drive(r"\Program Files (x86)"),
            "PROGRAMDATA" | "ALLUSERSPROFILE" => on_drive(r"\ProgramData"),
            "PUBLIC" => on_drive(r"\Users\Public"),
            "USERNAME" => Value::text(self.surroundings.user_home.name()),
            "COMPUTERNAME" | "OS" | "ERRORLEVEL" | "RANDOM" | "NUMBER_OF_PROCESSORS" => {
                Piece::Token.into()
            }
            _ => self.named_by(&Value::text(if self.is_secret(&name) { name } else { "_".into() })),
        }
    }

    pub(super) fn set_environment(&mut self, name: &str, value: Value, span: &Span) {
        self.assign(&self.variable_name(name), vec![value], true, span);
    }

    /// Prints the variable of this name, or those that fit it if it has a wildcard.
    pub(super) fn list_environment(&mut self, name: &Argument) -> Value {
        let topic = name.value.spelled("\0").trim_matches(['*', '_']).to_uppercase();
        match name.value.literal().filter(|name| !name.is_empty()) {
            Some(name) => Value::unknown().with_origin(self.environment(name).origin),
            None if self.programs.setting("$plain-variables", &[&topic]).is_some() => {
                Value::unknown()
            }
            None => self.print_environment(),
        }
    }

    /// Whether names are looked up as Windows does.
    fn is_on_windows(&self) -> bool {
        self.dialect.is_of_windows() || self.surroundings.system == System::Windows
    }

    /// The name under which a program's file is described.
    pub(super) fn program_name(&self, file: &str) -> String {
        let lower = file.to_ascii_lowercase();
        let is_batch = |name: &str| {
            family(name) == Some("javascript")
                || self.programs.setting("$batch-programs", &[name]).is_some()
        };
        match lower.rsplit_once('.') {
            Some((name, "exe" | "com")) if lower.ends_with("exe") || self.is_on_windows() => {
                name.to_owned()
            }
            Some((name, "cmd" | "bat" | "ps1")) if is_batch(name) => name.to_owned(),
            _ if self.is_on_windows() && self.programs.get(file).is_none() => lower,
            _ => file.to_owned(),
        }
    }

    /// The entry for a program, by its file's name and that without its ending.
    pub(super) fn program(&self, file: &str, name: &str) -> Option<&'a Spec> {
        let is_first = self.dialect.is_of_windows() || file != name && !self.is_on_windows();
        let is_any = is_first || self.is_on_windows();
        let own = self.programs.get(name);
        let of_windows = || self.programs.of_windows(name).filter(|_| is_any);
        if is_first { of_windows().or(own) } else { own.or_else(of_windows) }
    }

    /// The words with the program's plain name and with slashes in their paths, where that differs.
    pub(super) fn as_on_windows(&mut self, words: &[Argument]) -> Option<Vec<Argument>> {
        let (first, arguments) = words.split_first()?;
        let text = first.value.literal()?;
        let is_native = self.dialect.is_of_windows() || self.dialect == Dialect::PowerShell;
        if !is_native && self.surroundings.system != System::Windows {
            return None;
        }
        let mut first = self.with_slashes(first);
        let file = first.text.rsplit('/').next()?.to_owned();
        let name = self.program_name(&file);
        if file == text {
            // Windows looks in the working directory first.
            let files = [""]
                .iter()
                .chain(&PROGRAM_ENDINGS)
                .map(|end| first.with_text(&format!("./{file}{end}")));
            let files = Vec::from_iter(
                files.filter(|_| self.dialect.is_of_windows() && self.files.size() > 0),
            );
            let written = files
                .into_iter()
                .find(|it| self.paths(it).iter().any(|it| self.files.was_written(it)));
            first = written.unwrap_or_else(|| first.with_text(&name));
        }
        let spec = self.program(&file, &name);
        let handler = spec.and_then(|spec| spec.does.as_ref()?.handler);
        let keeps = spec.is_some_and(|spec| spec.slash_options)
            || matches!(
                handler,
                Some(Handler::Cmd | Handler::Powershell | Handler::Shell | Handler::Wsl)
            )
            || !self.dialect.is_of_windows();
        // A batch file's arguments are read by cmd once more.
        let is_batch = self.dialect.is_of_windows()
            && !file.to_lowercase().ends_with(".exe")
            && self.programs.setting("$batch-programs", &[&name]).is_some();
        for argument in arguments
            .iter()
            .filter(|_| is_batch && self.dialect != Dialect::Cmd)
            .cloned()
            .collect::<Vec<_>>()
        {
            let text = argument.value.spelled("");
            if text.contains(['&', '|', '<', '>']) && (text.contains('"') || !text.contains(' ')) {
                self.undescribed(&argument.span);
            }
        }
        let respell = |word: &Argument| match !keeps && is_windows_path(word) {
            true => self.without_colon(self.with_slashes(word)),
            false => word.clone(),
        };
        Some(std::iter::once(first).chain(arguments.iter().map(respell)).collect())
    }

    /// `/S /Q` and `/XD:name` as `-s -q` and `-xd=name`, which the tables can read.
    pub(super) fn with_dashes(&self, spec: &Spec, arguments: &[Argument]) -> Vec<Argument> {
        let mut words = Vec::new();
        for (index, word) in arguments.iter().enumerate() {
            let start = word.value.known_start();
            let (head, value) = start
                .split_once(':')
                .map_or((&*start, None), |(head, _)| (head, Some(word.after(head.len() + 1))));
            // Git Bash takes `/s` for a path, so there it is written `//s`.
            let names = head
                .strip_prefix("//")
                .or(head.strip_prefix(['/', '-']))
                .filter(|it| !it.is_empty());
            let is_bundle = |names: &str| {
                self.dialect.is_of_windows() && names.split('/').all(|it| it.len() == 1)
            };
            match names.filter(|names| !names.contains('/') || is_bundle(names)) {
                Some("?") => words.push(word.with_text("--help")),
                Some(names) if value.is_some() || word.value.literal().is_some() => {
                    for name in names.split('/') {
                        let mut option = Value::text(format!("-{}", name.to_ascii_lowercase()));
                        if let Some(value) = &value {
                            option.push_text("=");
                            option.append(value.value.clone());
                        }
                        words.push(word.with(option));
                    }
                }
                _ if index == 0 && !spec.commands.0.is_empty() => {
                    words.push(word.with(map_text(&word.value, str::to_lowercase)));
                }
                _ => words.push(self.with_slashes(word)),
            }
        }
        words
    }

    /// Starts a program with arguments that are joined into one line as they stand.
    pub(super) fn start_program(&mut self, program: &Argument, arguments: &[Argument]) {
        if program.value.known_start().contains("://") {
            self.send(program, None);
            return self.undescribed(&program.span);
        }
        let mut words = vec![program.clone()];
        if let Some(line) = value::joined(arguments) {
            let word = |value: Value| Argument { splits: value.has_unknown(), ..line.with(value) };
            words.extend(split_arguments(&line.value).into_iter().map(word));
        }
        self.run_wrapped(&words);
    }
}
