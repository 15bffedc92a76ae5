//! A project's own tasks: what their names tell, and where their arguments make them run.

use sneck_core::Tag;

use super::{Access, Walker};
use crate::value::{Argument, Origin, Piece};

/// The words of a task's name, in lower case: `:app:testDebug` has `app`, `test` and `debug`.
fn task_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for next in name.chars() {
        if after_lower && next.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if next.is_alphanumeric() { next.to_ascii_lowercase() } else { ' ' });
        after_lower = next.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

impl Walker<'_> {
    /// A task's own definition is not at hand, so it is judged by the words of its name.
    pub(super) fn task(&mut self, name: &Argument, must_be_known: bool) {
        if let Some((variable, value)) = name.split_once('=') {
            // Task runners paste a variable into their recipes.
            if value.value.spelled("").contains([';', '&', '`', '$', '>', '\n'])
                || value.value.has_unknown()
            {
                self.undescribed(&name.span);
            }
            self.project(&value);
            if crate::syntax::is_name(&variable) {
                self.export(name);
            }
            return self.access(&self.implied("."), Access::RUN.tagged(Tag::ProjectTask));
        }
        let words = task_words(&name.text);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        self.spend(words.len() * 256);
        match self.programs.setting("$tasks", &words).filter(|_| name.value.literal().is_some()) {
            Some(usage) => self.apply_marks(usage, None),
            None if must_be_known => self.undescribed(&name.span),
            None => {}
        }
    }

    /// Some runners take several tasks, so a lower-case word may be one.
    pub(super) fn task_argument(&mut self, argument: &Argument) {
        let is_word = argument.text.chars().all(|next| next.is_lowercase() || "-_:".contains(next));
        if is_word && !argument.text.starts_with('-') {
            self.task(argument, false);
        } else {
            self.task_option(argument);
        }
    }

    pub(super) fn task_option(&mut self, argument: &Argument) {
        self.project(
            &argument.split_once('=').map_or_else(|| argument.clone(), |(_, value)| value),
        );
    }

    /// A task may be handed any word; one that names a place outside its directory runs there too.
    pub(super) fn project(&mut self, argument: &Argument) {
        let task = Access::RUN.tagged(Tag::ProjectTask);
        let start = argument.value.known_start();
        if matches!(argument.value.pieces.first(), Some(Piece::Found(_) | Piece::Unknown)) {
            self.access(argument, task);
        } else if start.contains("://") {
            self.send(argument, None);
        } else if argument.value.origin == Origin::Download {
            self.undescribed(&argument.span);
        } else if !argument.value.is_spelled_out()
            && (start.starts_with('/') || start.contains(".."))
        {
            self.access(argument, task);
        } else {
            for path in start
                .split(':')
                .filter(|path| path.starts_with('/') || path.split('/').any(|name| name == ".."))
            {
                self.access(&argument.with_text(path), task);
            }
        }
    }
}
