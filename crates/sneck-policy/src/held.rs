//! A rule on paths stops a read by git only if git holds a file that the rule covers.
//!
//! The answers are kept among the effect's facts, each under a digest of its rule's paths, so that
//! the decision stays a pure function of the action and the log needs no list of files.

use sha2::{Digest, Sha256};
use sneck_core::{
    AbsPath, Action, GitAnswer, GitRead, PathQuery, PathTarget, ResolvedPath, Target, Verdict,
};

use crate::matcher::{Fit, Matcher};
use crate::pattern::PathSet;
use crate::prepared::{Subject, effect_path};
use crate::{Policy, Situation};

/// Past this many comparisons of a file with a rule, the answer is unknown.
const MOST_COMPARISONS: usize = 5_000_000;

/// The rules that would stop an action's reads by git, unless git holds none of their files.
pub struct GitQuestions<'a> {
    policy: &'a Policy,
    situation: &'a Situation<'a>,
    /// An effect, its query and a rule.
    open: Vec<(usize, usize, &'a Matcher)>,
    /// For the door. Empty under the default policy.
    pub queries: Vec<PathQuery>,
}

impl<'a> GitQuestions<'a> {
    pub fn new(policy: &'a Policy, situation: &'a Situation<'a>, action: &Action) -> Self {
        let mut questions = Self { policy, situation, open: Vec::new(), queries: Vec::new() };
        if !action.effects.iter().any(|effect| effect.path().is_some_and(|it| it.git.is_some())) {
            return questions;
        }
        let mut prepared = situation.prepare(policy, action);
        // The risk is not known yet.
        prepared.risk = u8::MAX;
        prepared.subjects.iter_mut().for_each(look_into_the_past);
        let mut asked = std::collections::HashMap::<&GitRead, usize>::new();
        for set in policy.layers_with(situation.project).map(|layer| &layer.rules) {
            for (at, subject) in prepared.subjects.iter().enumerate() {
                let Some(target) = subject.effect.path().filter(|it| !it.glob) else { continue };
                let (Some(read), Some(place)) = (&target.git, &subject.place) else { continue };
                for (_, rule) in set.candidates(&prepared, subject) {
                    let lies_below =
                        |paths: &PathSet| paths.obstacles(place, prepared.surroundings).is_some();
                    if rule.verdict == Verdict::Allow
                        || rule.matcher.fit(&prepared, subject, None) == Fit::No
                        || !rule.matcher.paths.as_ref().is_some_and(lies_below)
                        || answer(&rule.matcher, subject).is_some()
                    {
                        continue;
                    }
                    let query = *asked.entry(&**read).or_insert_with(|| {
                        let (path, git) = (target.path.clone(), Some(read.clone()));
                        questions.queries.push(PathQuery { path, git, ..PathQuery::default() });
                        questions.queries.len() - 1
                    });
                    questions.open.push((at, query, &rule.matcher));
                }
            }
        }
        questions
    }

    /// Notes in the action what the door's answers to `queries` mean for each rule.
    pub fn settle(self, answers: &[Vec<ResolvedPath>], action: &mut Action) {
        if self.open.is_empty() {
            return;
        }
        let prepared = self.situation.prepare(self.policy, action);
        let mut left = MOST_COMPARISONS;
        let mut settled = Vec::new();
        for &(at, query, matcher) in &self.open {
            let mut search = || {
                let files = answers.get(query)?.first()?.facts.as_ref()?.held_by_git.as_ref()?;
                left = left.checked_sub(files.len())?;
                self.search(matcher, prepared.subjects.get(at)?, files)
            };
            settled.push((at, digest(matcher), search().unwrap_or(GitAnswer::Unknown)));
        }
        drop(prepared);
        for (at, digest, answer) in settled {
            let target = action.effects.get_mut(at).and_then(|effect| effect.target.as_mut());
            if let Some(Target::Path(PathTarget { facts: Some(facts), .. })) = target {
                facts.git_answers.insert(digest, answer);
            }
        }
    }

    fn search(
        &self,
        matcher: &Matcher,
        subject: &Subject<'_>,
        files: &[AbsPath],
    ) -> Option<GitAnswer> {
        let (folder, paths) = (subject.effect.path()?, matcher.paths.as_ref()?);
        let (filters, top) = (&subject.place.as_ref()?.filters, folder.path.trim_end_matches('/'));
        let Situation { surroundings, links, .. } = *self.situation;
        let is_covered = |file: &&AbsPath| {
            // The file system may not tell letter cases apart.
            let Some((_, below)) = file.split_at_checked(top.len()).filter(|(start, below)| {
                start.eq_ignore_ascii_case(top) && (below.is_empty() || below.starts_with('/'))
            }) else {
                return false;
            };
            let alias =
                folder.alias.as_ref().map(|alias| AbsPath::from_root(&format!("{alias}{below}")));
            let target = PathTarget { alias, ..PathTarget::new((*file).clone()) };
            let place = effect_path(subject.effect, &target, surroundings, links);
            paths.matches(&place, surroundings)
                && !filters.skip(below)
                && !matcher.excepted_paths().any(|paths| paths.matches(&place, surroundings))
        };
        Some(files.iter().find(is_covered).cloned().map_or(GitAnswer::Nothing, GitAnswer::Holds))
    }
}

/// Git can print what a folder once held. It takes a path that is gone only after `--`, though.
fn look_into_the_past(subject: &mut Subject<'_>) {
    if let (Some(target), Some(place)) = (subject.effect.path(), &mut subject.place)
        && let Some(read) = &target.git
    {
        let is_named = |name: &String| {
            target.path.strip_suffix(name.as_str()).is_some_and(|it| it.ends_with('/'))
        };
        place.is_absent &= read.revisions.iter().any(is_named);
    }
}

pub(crate) fn answer<'a>(matcher: &Matcher, subject: &Subject<'a>) -> Option<&'a GitAnswer> {
    let answers = &subject.effect.path()?.facts.as_ref()?.git_answers;
    if answers.is_empty() { None } else { answers.get(&digest(matcher)) }
}

/// If another version of sneck spells the paths differently, a replay only asks git again.
fn digest(matcher: &Matcher) -> String {
    let paths = format!("{:?}{:?}", matcher.paths, Vec::from_iter(matcher.excepted_paths()));
    let start = Sha256::digest(paths).iter().take(8).fold(0, |sum, it| sum << 8 | u64::from(*it));
    format!("{start:016x}")
}
