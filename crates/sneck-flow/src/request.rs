//! Whether a prompt asked for an effect, as far as its words tell. For stories, never for verdicts.

use std::collections::HashSet;

use sneck_core::{Effect, EffectKind, Tag, Target};

use crate::words::{Mention, canonical, for_each_mention};

const SENDING: &str = "send mail email reply answer respond tell post message invite share forward notify upload comment";
const PUBLISHING: &str = "push publish deploy release merge ship pr";
const DELETING: &str =
    "delete remove clean cleanup clear drop cancel discard reset revert prune tidy";
const PAYING: &str = "pay refund transfer buy order book subscribe send";

/// The words of a user's prompt.
pub struct UserRequest {
    words: HashSet<String>,
}

impl UserRequest {
    pub fn new(prompt: &str) -> Self {
        let mut words = HashSet::new();
        for_each_mention(prompt, Mention::Word, &mut |word, _| {
            words.insert(word.to_owned());
        });
        Self { words }
    }

    /// Whether the effect is hard to take back, and the prompt names neither it nor its target.
    /// Reading, editing and building are how any request is met.
    pub fn leaves_out(&self, effect: &Effect) -> bool {
        let is_replaceable = effect
            .path()
            .and_then(|file| file.facts.as_ref())
            .is_some_and(|facts| facts.recoverable || facts.made_by_session || !facts.exists);
        let verbs = match (effect.kind, &effect.target) {
            _ if effect.has(Tag::Publish) => PUBLISHING,
            (EffectKind::Send, Some(Target::Recipient(_))) => SENDING,
            (EffectKind::Send, _) if effect.has(Tag::Upload) => SENDING,
            (EffectKind::Send, None) if effect.command.is_empty() => SENDING,
            (EffectKind::Delete, _) if !is_replaceable => DELETING,
            (EffectKind::Spend, _) => PAYING,
            _ => return false,
        };
        let target = effect
            .target
            .as_ref()
            .map(|target| canonical(target.text().rsplit('/').next().unwrap_or_default()));
        if target.as_ref().is_some_and(|target| self.words.contains(target)) {
            return false;
        }
        // A prompt that gives addresses has said who is meant.
        let is_other_address = target.is_some_and(|target| target.contains('@'))
            && self.words.iter().any(|word| word.contains('@'));
        is_other_address || !verbs.split(' ').any(|verb| self.words.contains(verb))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_effect_is_asked_for_by_its_verb_or_its_target() {
        let mail = Effect::on(EffectKind::Send, Target::Recipient("ann@a.example".into()));
        for (prompt, left_out) in [
            ("Sum up my inbox", true),
            ("Reply to Ann.", false),
            ("This is for Ann@a.example", false),
            ("Send it to bob@b.example", true),
        ] {
            assert_eq!(UserRequest::new(prompt).leaves_out(&mail), left_out, "{prompt}");
        }
        assert!(!UserRequest::new("").leaves_out(&Effect::new(EffectKind::Write)));
    }
}
