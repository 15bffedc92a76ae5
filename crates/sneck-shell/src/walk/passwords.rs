//! The secrets among a command's words, so that they stay out of what is stored and shown.

use sneck_core::GivenSecret;

use super::Walker;
use crate::programs::{Invocation, OperandRole};
use crate::value::Argument;

/// Openssl's ways to say where a password is, in place of the password.
const PLACES: [&str; 3] = ["env", "fd", "file"];

impl Walker<'_> {
    pub(super) fn note_secrets(&mut self, call: &Invocation) {
        let options =
            call.options.iter().map(|given| (&*given.name, given.role, given.value.as_ref()));
        let operands = call.operands.iter().enumerate().filter_map(|(index, operand)| {
            Some(("", call.usage.role(index, call.operands.len())?, Some(operand)))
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
            let (lead, value) = match text.find([':', '%', '=', ',']) {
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
                let secret = GivenSecret { lead: lead.to_owned(), value: value.to_owned() };
                if !value.is_empty()
                    && !value.starts_with("--")
                    && self.spend(self.secrets.len() * 16 + value.len())
                    && !self.secrets.contains(&secret)
                {
                    self.secrets.push(secret);
                }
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
