//! The secrets among a command's words, so that they stay out of what is stored and shown.

use sneck_core::GivenSecret;

use super::Walker;
use crate::programs::{Invocation, Mark, OperandRole};
use crate::value::Argument;

/// Openssl's ways to say where a password is, in place of the password.
const PLACES: [&str; 3] = ["env", "fd", "file"];

/// What is only guessed to be a password must not hide a statement from whoever is asked.
fn is_one_word(text: &str) -> bool {
    !text.contains(char::is_whitespace)
}

const SECRET_NAMES: [&str; 5] = ["password", "passwd", "psk", "secret", "secrets"];

/// What stands before a password that is fed to a program.
const FEEDERS: [&str; 4] = ["echo", "-n", "printf", "<<<"];

impl Walker<'_> {
    fn note_secret(&mut self, lead: &str, value: &str) {
        let secret = GivenSecret { lead: lead.to_owned(), value: value.to_owned() };
        if !value.is_empty()
            && !value.starts_with("--")
            && self.spend(self.secrets.len() * 16 + value.len())
            && !self.secrets.contains(&secret)
        {
            self.secrets.push(secret);
        }
    }

    /// `PASSWORD 'x'` and `IDENTIFIED BY 'x'`.
    pub(super) fn note_secrets_in_sql(&mut self, statements: &str) {
        let parts: Vec<_> = statements.split('\'').collect();
        for pair in parts.chunks_exact(2) {
            if let [before, value] = pair
                && is_one_word(value)
                && let Some(lead) = before.split_whitespace().next_back()
                && (lead.eq_ignore_ascii_case("password")
                    || lead.eq_ignore_ascii_case("by")
                        && before.to_ascii_lowercase().contains("identified"))
            {
                self.note_secret(lead, value);
            }
        }
    }

    pub(super) fn note_secrets(&mut self, call: &Invocation) {
        if call.usage.has(Mark::SecretInput) {
            let input = std::rc::Rc::clone(&self.input);
            let line = input.literal().and_then(|text| text.lines().next());
            let line = line.filter(|line| is_one_word(line)).unwrap_or_default();
            FEEDERS.iter().for_each(|lead| self.note_secret(lead, line));
        }
        let options =
            call.options.iter().map(|given| (&*given.name, given.role, given.value.as_ref()));
        let operands = call.operands.iter().enumerate().filter_map(|(index, operand)| {
            Some(match call.usage.role(index, call.operands.len())? {
                OperandRole::NamedSecret => {
                    let name = &*call.operands.get(index.checked_sub(1)?)?.text;
                    let name =
                        name.rsplit(['.', '-']).next().filter(|it| SECRET_NAMES.contains(it))?;
                    (name, OperandRole::Secret, Some(operand))
                }
                role => ("", role, Some(operand)),
            })
        });
        for (option, role, word) in options.chain(operands) {
            let is_secret = matches!(
                role,
                OperandRole::Secret | OperandRole::AttachedSecret | OperandRole::Login
            );
            let Some((word, text)) =
                word.filter(|_| is_secret).and_then(|word| Some((word, word.value.literal()?)))
            else {
                continue;
            };
            let (lead, value) =
                match text.find(|next| ":%=,".contains(next) || next == '/' && option.is_empty()) {
                    _ if role != OperandRole::Login => (option.trim_start_matches('-'), text),
                    Some(at) if !PLACES.iter().any(|place| text.get(..at) == Some(place)) => {
                        text.split_at(at + 1)
                    }
                    _ => continue,
                };
            // With escapes or several quotes in it, the word is spelled otherwise than its value.
            let written = self.line.get(word.span.clone()).unwrap_or_default();
            let is_respelled = !written.contains(value)
                && written.len() <= 4 * text.len() + option.len()
                && !written.starts_with(['$', '`'])
                && !written.starts_with("\"$");
            let written =
                is_respelled.then(|| ("", written.strip_prefix(option).unwrap_or(written)));
            for (lead, value) in [(lead, value)].into_iter().chain(written) {
                self.note_secret(lead, value);
            }
        }
    }

    /// A command that is not followed may hold another, as `docker exec db mysql -pVALUE` does.
    pub(super) fn note_secrets_within(&mut self, arguments: &[Argument]) {
        const MOST_WORDS: usize = 64;
        if !arguments.iter().any(|word| word.text.starts_with('-') || word.text.contains(" -")) {
            return;
        }
        let split = |word: &Argument| match word.value.literal().filter(|text| text.contains(" -"))
        {
            Some(text) => {
                shlex::Shlex::new(text).take(MOST_WORDS).map(|it| word.with_text(&it)).collect()
            }
            None => Vec::new(),
        };
        let inner = arguments.iter().take(MOST_WORDS).map(split);
        for words in inner.chain([arguments.iter().take(MOST_WORDS).cloned().collect()]) {
            for (index, word) in words.iter().enumerate() {
                let name = word.text.rsplit('/').next().unwrap_or_default();
                if let Some(spec) = self.programs.taking_secrets(name)
                    && self.spend(words.iter().map(|word| 512 + word.text.len()).sum())
                {
                    self.note_secrets(&Invocation::read(
                        spec,
                        words.get(index + 1..).unwrap_or_default(),
                    ));
                }
            }
        }
    }
}
