//! Slips in agents' names. Any name is valid, so a slip makes a rule idle and is no mistake.

use crate::Policy;
use crate::pattern::{Wildcard, lower};
use crate::shown::shown;

/// The name among `known` that `name` was likely meant to be, unless it is one of them.
fn meant<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let distance = |other: &&str| strsim::damerau_levenshtein(name, other);
    let has_word = |name: &str, word: &str| name.split(['-', '_', ' ']).any(|own| own == word);
    let is_like = |other: &&str| {
        name.len().max(other.len()) <= 64
            && (distance(other) <= (other.len() / 4).max(1)
                || has_word(name, other)
                || has_word(other, name))
    };
    known.iter().copied().filter(is_like).min_by_key(distance).filter(|other| *other != name)
}

impl Policy {
    /// The agents that rules, roles and bindings name without a wildcard.
    fn agents(&self) -> Vec<&str> {
        let matched = self.matchers().flat_map(|matcher| matcher.with_exceptions());
        let bound = self.bindings.iter().flatten().map(|binding| &binding.agent);
        let all = matched.flat_map(|matcher| &matcher.agents).chain(bound).map(Wildcard::as_str);
        let mut names: Vec<_> = all.filter(|name| !name.contains('*')).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// A warning for each name in the policy that is nearly one of those that setup gives.
    pub fn agent_warnings(&self, usual: &[&str]) -> Vec<String> {
        let warning = |name| {
            let (meant, name) = (meant(name, usual)?, shown(name));
            Some(format!(
                "the agent `{name}` is only one that is started with that `--agent`; did you mean `{meant}`?"
            ))
        };
        self.agents().into_iter().filter_map(warning).collect()
    }

    /// The name, in the policy or among the usual ones, that `agent` is nearly.
    pub fn agent_meant(&self, agent: &str, usual: &[&str]) -> Option<String> {
        meant(&lower(agent), &[self.agents().as_slice(), usual].concat()).map(shown)
    }
}
