//! Slips in the names of agents and tools. Any name is valid, so a slip makes a rule idle and is no mistake.

use sneck_core::ToolName;

use crate::Policy;
use crate::pattern::{ToolPattern, Wildcard, lower};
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

/// The names that `setup` gives agents, and that of an agent with none.
pub fn usual_agents() -> Vec<&'static str> {
    sneck_catalog::AGENTS.iter().map(|agent| agent.name).chain(["default"]).collect()
}

impl Policy {
    /// The agents that rules, roles and bindings name without a wildcard.
    fn agents(&self) -> Vec<&str> {
        let matched = self.matchers().flat_map(|matcher| matcher.with_exceptions());
        let bound = self
            .layers
            .iter()
            .flat_map(|it| it.bindings.iter().flatten())
            .map(|binding| &binding.agent);
        let all = matched.flat_map(|matcher| &matcher.agents).chain(bound).map(Wildcard::as_str);
        let mut names: Vec<_> = all.filter(|name| !name.contains('*')).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// A warning for each name in the policy that is nearly one of those that setup gives. With
    /// the agents that were `seen` to act, for each that is neither.
    pub fn agent_warnings(&self, seen: Option<&[String]>) -> Vec<String> {
        let lowered = Vec::from_iter(seen.unwrap_or_default().iter().map(|name| lower(name)));
        let mut known = Vec::from_iter(lowered.iter().map(|name| &**name));
        known.extend(usual_agents());
        let warning = |name| {
            let hint = match meant(name, &known) {
                Some(meant) => format!("; did you mean `{}`?", shown(meant)),
                None if seen.is_some() && !known.contains(&name) => {
                    ", and none has acted yet".into()
                }
                None => return None,
            };
            let name = shown(name);
            Some(format!(
                "the agent `{name}` is only one that is started with that `--agent`{hint}"
            ))
        };
        self.agents().into_iter().filter_map(warning).collect()
    }

    /// A warning for each tool or server in a rule or role that is not `known`, but nearly.
    pub fn tool_warnings(&self, known: &[ToolName]) -> Vec<String> {
        let known = Vec::from_iter(known.iter().map(|it| (lower(&it.server), lower(&it.name))));
        let spellings = |(server, name): &(_, _)| {
            [
                format!("{server}.{name}"),
                format!("{server}.*"),
                format!("{server}"),
                format!("{name}"),
            ]
        };
        let spellings = Vec::from_iter(known.iter().flat_map(spellings));
        let warning = |pattern: &ToolPattern| {
            let name = pattern.as_str();
            let distance = |other: &&String| strsim::damerau_levenshtein(name, other);
            let is_near = |other: &&String| {
                other.len().abs_diff(name.len()) <= 2
                    && (1..=(name.len() / 6).clamp(1, 2)).contains(&distance(other))
            };
            let is_idle =
                name.len() <= 128 && !known.iter().any(|it| pattern.matches(&it.0, &it.1));
            let meant =
                is_idle.then(|| spellings.iter().filter(is_near).min_by_key(distance))??;
            Some(format!(
                "no server has listed `{}`; did you mean `{}`?",
                shown(name),
                shown(meant)
            ))
        };
        let matchers = self.matchers().flat_map(|matcher| matcher.with_exceptions());
        matchers.flat_map(|matcher| &matcher.tools).filter_map(warning).collect()
    }

    /// The name, in the policy or among the usual ones, that `agent` is nearly.
    pub fn agent_meant(&self, agent: &str, usual: &[&str]) -> Option<String> {
        meant(&lower(agent), &[self.agents().as_slice(), usual].concat()).map(shown)
    }
}
