//! Text and files that are run as code.

use sneck_core::text::matches;
use sneck_core::{AbsPath, EffectKind, Tag};

use super::{Dialect, PathAccess, Walker};
use crate::languages::{self, Touches};
use crate::syntax::{self, Offset, Span};
use crate::value::{Argument, Piece, Taint, Value};

/// Scripts that only put an installed toolchain on the path.
const ACTIVATORS: [&str; 7] = [
    "*/bin/activate",
    "*/bin/activate.ps1",
    "*env*/scripts/activate",
    "*env*/scripts/activate.bat",
    "*env*/scripts/activate.ps1",
    "*/.cargo/env",
    "*/.nvm/nvm.sh",
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Shell,
    Python,
    Perl,
    Javascript,
    Other,
}

/// Text without any of these, or of `BASH_BUILTINS`, means the same to dash or does not run there.
const BASH_SYNTAX: [&str; 12] =
    ["&>", "$'", "$\"", "$[", "+=", "]=", "}>", "}<", "function", "select", "coproc", "printf -v"];
const BASH_BUILTINS: [&str; 10] =
    ["[[", "declare", "let", "mapfile", "popd", "pushd", "readarray", "shopt", "source", "typeset"];

fn may_differ_in_dash(text: &str) -> bool {
    let text = text.replace("\\\n", "").replace("$((", "").replace("${UNKNOWN}", "");
    let is_builtin = |word| BASH_BUILTINS.contains(&word);
    text.contains("((")
        || text.contains("${") && text.contains('\'')
        || BASH_SYNTAX.iter().any(|syntax| text.contains(syntax))
        || text.split(|next: char| !next.is_alphanumeric() && next != '[').any(is_builtin)
}

impl Walker<'_> {
    /// Whether this is a builtin of bash that the present shell does not find.
    pub(super) fn lacks(&self, name: &str) -> bool {
        self.dialect == Dialect::Posix && BASH_BUILTINS.contains(&name)
    }

    pub(super) fn is_bourne_shell(&self) -> bool {
        matches!(self.dialect, Dialect::Bash | Dialect::Either | Dialect::Posix)
    }

    pub fn in_dialect<T>(&mut self, dialect: Dialect, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.dialect, dialect);
        let result = step(self);
        self.dialect = outer;
        result
    }

    pub(crate) fn source(&mut self, text: &str, anchor: Offset) -> Value {
        if !self.spend(text.len() * 8) {
            return Value::unknown();
        }
        match self.dialect {
            Dialect::PowerShell | Dialect::WindowsPowerShell => {
                return self.powershell(text, &anchor);
            }
            Dialect::Cmd => return self.cmd(text, &anchor),
            _ => {}
        }
        if self.dialect == Dialect::Either && may_differ_in_dash(text) {
            let in_dash = self.isolated(|walker| {
                walker.in_dialect(Dialect::Posix, |walker| walker.source(text, anchor.clone()))
            });
            return self.in_dialect(Dialect::Bash, |it| it.source(text, anchor)).either(&in_dash);
        }
        let respelled = self.zsh_redirections(text);
        let text = respelled.as_deref().unwrap_or(text);
        match syntax::parse(text, anchor, self.depth, self.dialect == Dialect::Posix) {
            Ok(script) => self.script(&script),
            Err(error) => {
                self.flag(EffectKind::Unknown, Tag::Unparsed, &error.0);
                Value::unknown()
            }
        }
    }

    /// The text of code, if all of it is known. If not, the effects say so.
    pub(super) fn known_code(&mut self, code: &Argument) -> Option<String> {
        if code.value.origin == Taint::Download && code.value.known_start().trim().is_empty() {
            self.flag_command(EffectKind::Exec, Tag::RunsDownload);
        }
        let is_known = |piece: &Piece| matches!(piece, Piece::Text(_) | Piece::Token);
        if code.value.pieces.iter().all(is_known) {
            return Some(code.value.spelled("0"));
        }
        self.undescribed(&code.span);
        None
    }

    /// Runs code in the present shell. What is known of partly known code is followed too.
    pub fn shell_code(&mut self, code: &Argument) -> Value {
        let is_cmd = self.dialect == Dialect::Cmd;
        let text = match self.known_code(code) {
            Some(_) => code.value.spelled(if is_cmd { "%RANDOM%" } else { "${RANDOM}" }),
            None if code.value.spelled("").trim().is_empty() => return Value::unknown(),
            None => code.value.spelled(if is_cmd { "%UNKNOWN%" } else { "${UNKNOWN}" }),
        };
        let anchor = self.anchor(&text, &code.span);
        let output = self.source(&text, anchor);
        self.listing = None;
        output
    }

    fn anchor(&mut self, text: &str, span: &Span) -> Offset {
        self.spend(self.line.len() / 16);
        let after = self.line.get(span.start..).unwrap_or_default();
        let written = self.line.get(span.clone()).unwrap_or_default();
        // A here-document lies after the command that reads it.
        let offset =
            written.find(text).or_else(|| after.find(text).filter(|_| text.ends_with('\n')));
        offset
            .map_or_else(|| Offset::Within(span.clone()), |offset| Offset::At(span.start + offset))
    }

    pub fn in_child_shell(
        &mut self,
        arguments: &[Argument],
        step: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        self.isolated(|walker| {
            walker.spend(walker.state.size());
            walker.state.enter_child();
            walker.set_positional(arguments);
            step(walker)
        })
    }

    pub fn code(&mut self, code: &Argument, language: Language) -> Value {
        if language == Language::Shell {
            let unknown = [code.with(Value::unknown())];
            return self.in_dialect(Dialect::Either, |walker| {
                walker.in_child_shell(&unknown, |walker| walker.shell_code(code))
            });
        }
        let text = code.value.spelled(" ");
        if languages::opens_remote_shell(&text) {
            self.flag(EffectKind::Exec, Tag::RemoteShell, &code.span);
        }
        if self.site.origin == Taint::Download && languages::runs_its_input(&text) {
            self.flag_command(EffectKind::Exec, Tag::RunsDownload);
        }
        let reader = match language {
            Language::Python => languages::python,
            Language::Perl => languages::perl,
            Language::Javascript => languages::javascript,
            Language::Shell | Language::Other => |_: &str| None,
        };
        self.embedded(code, reader);
        Value::unknown()
    }

    /// Code in a language whose reader tells the files that it touches, or gives up.
    pub(super) fn embedded(&mut self, code: &Argument, read: fn(&str) -> Option<Touches>) {
        let Some(text) = self.known_code(code) else { return };
        let Some(touches) = read(&text) else { return self.undescribed(&code.span) };
        touches.reads.iter().for_each(|file| self.access(&code.with_text(file), PathAccess::READ));
        touches
            .writes
            .iter()
            .for_each(|file| self.access(&code.with_text(file), PathAccess::REPLACE));
    }

    /// An interpreter that takes its program from its input.
    pub fn run_input(&mut self, language: Language, arguments: &[Argument]) -> Value {
        let code = self.implied("").with(Value::clone(&self.input));
        let is_open =
            language == Language::Shell && self.is_fed && code.value.pieces == [Piece::Unknown];
        if is_open && self.has_socket {
            self.flag_command(EffectKind::Exec, Tag::RemoteShell);
        }
        let output = self.with_input(Value::unknown(), |walker| match language {
            Language::Shell => walker.in_child_shell(arguments, |walker| walker.shell_code(&code)),
            _ => walker.code(&code, language),
        });

        output.with_origin(if is_open { Taint::Shell } else { Taint::Local })
    }

    /// A file's content cannot be read here, so running one always asks. If this command wrote it,
    /// what was written is followed as well.
    pub fn run_file(
        &mut self,
        file: &Argument,
        language: Language,
        arguments: &[Argument],
    ) -> Value {
        self.access(file, PathAccess::RUN.tagged(Tag::Undescribed));
        if self.paths(file).iter().any(|path| path.is_within(&self.surroundings.sneck_home)) {
            self.flag_command(EffectKind::Exec, Tag::Control);
        }
        arguments.iter().for_each(|argument| self.guess(argument));
        self.note_secrets_within(arguments);
        let code = file.with(self.content(file));
        let is_stream = file.text.starts_with("/dev/") || file.is("-");
        if !is_stream && code.value.origin != Taint::Download && code.value.known_start().is_empty()
        {
            return Value::unknown();
        }
        let start = code.value.known_start();
        let shebang = start.lines().next().filter(|line| line.starts_with("#!"));
        match language {
            Language::Shell if shebang.is_none_or(|line| line.contains("sh")) => self
                .in_dialect(self.dialect.of_script(&file.text), |walker| {
                    walker.in_child_shell(arguments, |walker| walker.shell_code(&code))
                }),
            _ => self.code(&code, Language::Other),
        }
    }

    pub(super) fn source_file(&mut self, arguments: &[Argument]) -> Value {
        let Some((file, arguments)) = arguments.split_first() else { return Value::default() };
        if self.activates(file) {
            return Value::default();
        }
        self.access(file, PathAccess::READ);
        self.run_file(file, Language::Shell, arguments)
    }

    /// Whether it is one of those scripts, which is then taken as run.
    pub(super) fn activates(&mut self, file: &Argument) -> bool {
        let paths = self.paths(file);
        let is_activator = |path: &AbsPath| {
            ACTIVATORS.iter().any(|pattern| matches(pattern, &path.to_lowercase()))
                && self.is_trusted_place(path)
        };
        let activates = !paths.is_empty() && paths.iter().all(is_activator);
        if activates {
            self.access(file, PathAccess::RUN);
        }
        activates
    }

    /// In the workspace or the user's home, and not put there by this command.
    pub(super) fn is_trusted_place(&self, path: &AbsPath) -> bool {
        let (path, around) = (path.normal(), self.surroundings);
        path.is_within_any(around.workspace.iter().chain([&around.user_home]))
            && !self.files.was_written(&path)
            && !self.files.is_foreign(&path)
    }
}
