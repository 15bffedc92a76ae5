//! Redirections: what they open, and where a command's input and output go.

use sneck_core::Tag;

use super::paths::is_socket;
use super::{PathAccess, Walker};
use crate::syntax::{Redirect, Redirection, Word};
use crate::value::{Argument, Taint, Value};

/// A file that receives the command's output.
struct Sink {
    file: Argument,
    appends: bool,
    is_stdout: bool,
}

impl Walker<'_> {
    /// These effects carry no command words, so that a rule that allows a command does not also
    /// allow wherever its output is sent.
    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        step: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if redirects.is_empty() {
            return step(self);
        }
        let (mut input, mut sinks, mut diverted) = (None, Vec::new(), false);
        for redirect in redirects {
            diverted |= redirect.descriptor.is_none_or(|descriptor| descriptor == 1);
            let content =
                self.at_site(&[], &redirect.span, |walker| walker.open(redirect, &mut sinks));
            if redirect.descriptor == Some(0) {
                input = content.or(Some(Value::unknown()));
            }
        }
        let (directories, absent) = (self.state.directories.clone(), self.state.absent.clone());
        let output = match input {
            Some(input) => self.with_input(input, step),
            None => step(self),
        };
        let later = std::mem::replace(&mut self.state.directories, directories);
        let absent_later = std::mem::replace(&mut self.state.absent, absent);
        for Sink { file, appends, is_stdout } in sinks {
            let content = if is_stdout { output.clone() } else { Value::unknown() };
            self.at_site(&[], &file.span, |walker| walker.store(&file, content, appends));
        }
        (self.state.directories, self.state.absent) = (later, absent_later);
        if diverted { Value::default() } else { output }
    }

    /// Returns what can be read from the redirection.
    fn open(&mut self, redirect: &Redirect, sinks: &mut Vec<Sink>) -> Option<Value> {
        let (word, appends) = match &redirect.source {
            Redirection::HereDocument(body) => return Some(self.expand_one(body.get()?).value),
            Redirection::HereString(word) => {
                let mut text = self.expand_one(word).value;
                text.push_text("\n");
                return Some(text);
            }
            Redirection::Read(word) => {
                let file = self.redirect_target(word, redirect)?;
                self.access(&file, PathAccess::READ);
                return Some(self.content(&file));
            }
            Redirection::Append(word) | Redirection::ReadWrite(word) => (word, true),
            Redirection::Replace(word) | Redirection::Duplicate(word) => (word, false),
        };
        let file = self.redirect_target(word, redirect)?;
        match redirect.source {
            Redirection::Duplicate(_)
                if file.text.chars().all(|next| next.is_ascii_digit() || next == '-') =>
            {
                return None;
            }
            Redirection::ReadWrite(_) => self.access(&file, PathAccess::READ),
            _ => {}
        }
        if is_socket(&file.text) {
            self.access(&file, PathAccess::WRITE);
        }
        let is_stdout = redirect.descriptor.is_none_or(|descriptor| descriptor == 1);
        sinks.push(Sink { file, appends, is_stdout });
        None
    }

    fn redirect_target(&mut self, word: &Word, redirect: &Redirect) -> Option<Argument> {
        let mut files = self.expand_all(std::slice::from_ref(word));
        // Bash refuses a target that expands to several words; zsh opens them all.
        let file = files.pop()?;
        files.iter().for_each(|other| self.access(other, PathAccess::REPLACE));
        Some(Argument { span: redirect.span.clone(), ..file })
    }

    /// Writes to a file, and remembers what it then holds.
    pub fn store(&mut self, file: &Argument, mut content: Value, appends: bool) {
        let access = if appends { PathAccess::WRITE } else { PathAccess::REPLACE };
        let is_download = content.origin == Taint::Download;
        if !appends && content.pieces.is_empty() {
            self.access(file, PathAccess::EMPTY);
        }
        if appends {
            let added = std::mem::replace(&mut content, self.content(file));
            content.append(added);
        }
        self.access(file, if is_download { access.tagged(Tag::Download) } else { access });
        self.remember_content(file, &content);
    }
}
