//! Secrets that a command is given in its words, as in `mysql -pVALUE`.
//!
//! They must be masked in the very record and question that are about the command, and many are
//! too short for a print. So the latest are held as they are, and never saved.

use std::collections::VecDeque;
use std::ops::Range;

use sneck_core::{Action, GivenSecret, Json};

use super::{Memory, Source};
use crate::labels::Label;
use crate::secrets::tracked::for_each_secret;

const MOST_HELD: usize = 256;

#[derive(Default)]
pub(super) struct Given(VecDeque<GivenSecret>);

fn as_password(value: &str) -> Json {
    Json::Object(vec![("password".into(), value.into())])
}

/// The secrets in an action's words, but for those that it also names as a place: a command must
/// not hide where it goes by calling that a password.
pub(crate) fn worth_following(action: &Action) -> Vec<String> {
    let is_target = |value: &str| {
        action
            .effects
            .iter()
            .flat_map(|it| &it.target)
            .any(|it| it.text().to_lowercase().contains(&value.to_lowercase()))
    };
    let is_telling = |value: &&String| {
        let mut is_password = false;
        for_each_secret(&as_password(value), Label::default(), &mut |_| is_password = true);
        is_password && !is_target(value)
    };
    let given = action.effects.iter().flat_map(|effect| &effect.secrets).take(MOST_HELD);
    given.map(|secret| &secret.value).filter(is_telling).cloned().collect()
}

impl Given {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A value such as `root` is a secret only after its option, or as a list's whole item.
    pub fn places(&self, text: &str) -> Vec<Range<usize>> {
        let is_word = |letter: char| letter.is_alphanumeric();
        let mut places = Vec::new();
        for GivenSecret { lead, value } in &self.0 {
            let stands_alone = |place: &Range<usize>| {
                let before = text.get(..place.start).unwrap_or_default();
                let gap = [' ', '\t', '\n', '\r', '\\', '\'', '"', '='];
                let is_led = match lead.as_str() {
                    "" => !before.ends_with(is_word),
                    lead => before.ends_with(lead) || before.trim_end_matches(gap).ends_with(lead),
                };
                is_led && !text.get(place.end..).unwrap_or_default().starts_with(is_word)
            };
            let found = text.match_indices(value).map(|(start, _)| start..start + value.len());
            places.extend(found.filter(|place| place.len() == text.len() || stands_alone(place)));
        }
        places
    }
}

impl Memory {
    /// Call this before anything of the action is stored or shown, whatever its verdict.
    pub fn note_given(&mut self, action: &Action) {
        let anywhere = worth_following(action).into_iter();
        let anywhere = anywhere.map(|value| GivenSecret { lead: String::new(), value });
        let given = action.effects.iter().flat_map(|effect| &effect.secrets).cloned();
        for secret in given.take(MOST_HELD / 2).chain(anywhere.take(MOST_HELD / 2)) {
            self.given.0.retain(|held| *held != secret);
            self.given.0.push_front(secret);
            self.given.0.truncate(MOST_HELD);
        }
    }

    /// They belong to the hosts that the command reaches.
    pub(crate) fn follow_given(&mut self, source: &Source, values: &[String]) {
        for value in values {
            let label = Label { local: true, ..Label::default() };
            let Source { origin, hosts, .. } = source.clone();
            self.learn_secrets(
                &Source { origin, hosts, label, ..Source::default() },
                &as_password(value),
            );
        }
    }
}
