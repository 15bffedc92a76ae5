//! Finds the few rules that can match an effect, so that a long policy costs no more than a short.
//!
//! A word is a run of letters and digits, without regard to case. A pattern that holds a whole
//! word (one that touches no wildcard) matches only text that holds it too, so each rule is filed
//! under the rarest such word of each pattern of one of its matchers.

use std::borrow::Cow;
use std::collections::HashMap;

use sneck_core::{Halt, Tag, Verdict};

use crate::matcher::Matcher;
use crate::prepared::{PreparedAction, Subject};

#[derive(Clone, Debug)]
pub(crate) struct CompiledRule {
    pub name: String,
    /// Never `Contain`: such a rule asks, and the sandbox answers.
    pub verdict: Verdict,
    pub contains: bool,
    pub is_grantable: bool,
    pub reason: Option<String>,
    pub halt: Option<Halt>,
    pub matcher: Matcher,
}

type WordHash = u64;

#[derive(Clone, Debug, Default)]
pub(crate) struct RuleSet {
    pub rules: Vec<CompiledRule>,
    /// The rules with `findings`, which are looked at only once there is one.
    pub about_findings: Vec<usize>,
    /// Sorted.
    filed: Vec<(WordHash, usize)>,
    /// Still to be looked at for a path that stands for many.
    by_path: Vec<usize>,
    /// Still to be looked at when it is unknown what an effect is on.
    by_target: Vec<usize>,
    unfiled: Vec<usize>,
}

/// One matcher of a rule: the whole words of each of its patterns.
struct Choice {
    patterns: Vec<Vec<WordHash>>,
    is_target: bool,
}

impl RuleSet {
    pub fn new(rules: Vec<CompiledRule>) -> Self {
        let choices: Vec<_> = rules.iter().map(|rule| choices(&rule.matcher)).collect();
        let mut counts = HashMap::<WordHash, usize>::new();
        for word in choices.iter().flatten().flat_map(|choice| &choice.patterns).flatten() {
            *counts.entry(*word).or_default() += 1;
        }
        let count = |word: &WordHash| counts.get(word).copied().unwrap_or_default();
        let mut set = Self::default();
        for (at, (rule, choices)) in rules.iter().zip(choices).enumerate() {
            let keys = choices.into_iter().filter_map(|choice| {
                let rarest = |words: Vec<WordHash>| words.into_iter().rev().min_by_key(count);
                let keys: Vec<_> =
                    choice.patterns.into_iter().map(rarest).collect::<Option<_>>()?;
                Some((keys, choice.is_target))
            });
            match keys.min_by_key(|(keys, _)| keys.iter().map(count).sum::<usize>()) {
                _ if !rule.matcher.findings.is_empty() => set.about_findings.push(at),
                Some((keys, is_target)) => {
                    set.filed.extend(keys.into_iter().map(|key| (key, at)));
                    set.by_target.extend(is_target.then_some(at));
                    set.by_path.extend((is_target && rule.matcher.paths.is_some()).then_some(at));
                }
                None => set.unfiled.push(at),
            }
        }
        set.filed.sort_unstable();
        set.filed.dedup();
        Self { rules, ..set }
    }

    /// In order, with their positions: every rule without `findings` that matches, and a few more.
    pub fn candidates<'r>(
        &'r self,
        prepared: &PreparedAction<'_>,
        subject: &Subject<'_>,
    ) -> impl Iterator<Item = (usize, &'r CompiledRule)> + use<'r> {
        let mut found = self.unfiled.clone();
        if !self.filed.is_empty() {
            let effect = subject.effect;
            let mut look_up = |text: &str| {
                for word in words(&comparable(text)) {
                    let first = self.filed.partition_point(|(key, _)| *key < word);
                    let rules = self.filed.iter().skip(first).take_while(|(key, _)| *key == word);
                    found.extend(rules.map(|(_, at)| at));
                }
                if found.len() > 2 * self.filed.len() {
                    found.sort_unstable();
                    found.dedup();
                }
            };
            [&prepared.agent, &prepared.server, &prepared.tool]
                .into_iter()
                .for_each(|name| look_up(name));
            let outer = effect.remote.iter().flat_map(|remote| &remote.command);
            effect.command.iter().chain(outer).for_each(|word| look_up(word));
            match (&subject.place, &effect.target) {
                (Some(place), _) => {
                    place.spellings.iter().flat_map(|one| one.literals()).for_each(look_up)
                }
                (None, Some(target)) => look_up(target.text()),
                (None, None) => {}
            }
            if subject.is_unresolved() || effect.has(Tag::Unparsed) {
                found.extend(&self.by_target);
            } else if effect.path_anywhere().is_some_and(|target| target.glob)
                || subject.place.as_ref().is_some_and(|place| place.descends())
            {
                found.extend(&self.by_path);
            }
            // It is a few sorted runs, which the stable sort merges.
            found.sort();
            found.dedup();
        }
        found.into_iter().filter_map(|at| Some((at, self.rules.get(at)?)))
    }
}

fn choices(matcher: &Matcher) -> Vec<Choice> {
    fn choice<T>(
        items: impl IntoIterator<Item = T>,
        is_target: bool,
        words: impl Fn(T) -> Vec<WordHash>,
    ) -> Choice {
        Choice { patterns: items.into_iter().map(words).collect(), is_target }
    }
    let paths = matcher.paths.iter().flat_map(|paths| paths.outlines());
    let mut choices = vec![
        choice(paths, true, |outline| whole_words(&outline)),
        choice(&matcher.hosts, true, |host| whole_words(host.as_str())),
        choice(&matcher.recipients, true, |recipient| whole_words(recipient.as_str())),
        choice(&matcher.commands, true, |command| {
            command.required().flat_map(whole_words).collect()
        }),
        choice(&matcher.tools, false, |tool| whole_words(tool.as_str())),
        choice(&matcher.agents, false, |agent| whole_words(agent.as_str())),
    ];
    choices.retain(|choice| !choice.patterns.is_empty());
    choices
}

/// Folding a name can join its words, so both sides are folded.
fn comparable(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { sneck_core::folded(text).collect() }
}

fn whole_words(pattern: &str) -> Vec<WordHash> {
    let pattern = comparable(pattern);
    let runs = pattern.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'*');
    runs.filter(|run| !run.is_empty() && !run.contains(&b'*')).map(hash).collect()
}

fn words(text: &str) -> impl Iterator<Item = WordHash> {
    let runs = text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    runs.filter(|run| !run.is_empty()).map(hash)
}

/// A collision only adds a candidate.
fn hash(word: &[u8]) -> WordHash {
    word.iter().fold(0, |hash: WordHash, byte| {
        hash.wrapping_mul(131).wrapping_add(byte.to_ascii_lowercase().into())
    })
}
