//! Which branches a `git push` names, and what the commands before it may have changed of that.

use sneck_core::{Head, Push};

use super::Walker;
use super::git_sources::{is_git, subcommand};
use crate::programs::Invocation;
use crate::value::Argument;

/// The empty name is that of an option before the subcommand.
#[rustfmt::skip]
const PLAIN_OPTIONS: [&str; 12] = [
    "", "--", "-u", "--set-upstream", "-q", "--quiet", "-v", "--verbose", "--no-verify",
    "--progress", "--porcelain", "--atomic",
];
const FORCING_OPTIONS: [&str; 4] = ["-f", "--force", "--force-with-lease", "--force-if-includes"];
const PRESENT_BRANCH: [&str; 2] =
    ["$(git branch --show-current)", "$(git rev-parse --abbrev-ref HEAD)"];
#[rustfmt::skip]
const STAY_ON_BRANCH: [&str; 14] = [
    "add", "am", "apply", "cherry-pick", "commit", "fetch", "merge", "mv", "pull", "push", "reset",
    "restore", "revert", "rm",
];

/// What the command line may have changed so far. The door sees the repository as it was before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RefChange {
    None,
    Head,
    /// Remotes, tags or settings.
    Anything,
}

impl Walker<'_> {
    pub(super) fn note_ref_change(&mut self, call: &Invocation) {
        let names = Vec::from_iter(call.subcommands.iter().map(String::as_str));
        let change = match (is_git(&self.site.words), names.as_slice()) {
            (false, ["pr" | "mr", "checkout" | "co"] | ["repo", "clone"]) => RefChange::Anything,
            (false, _) => RefChange::None,
            _ if call.usage.only_reads() => RefChange::None,
            (_, [name]) if STAY_ON_BRANCH.contains(name) => RefChange::None,
            (_, ["rebase" | "stash", ..]) if call.operands.len() < 2 => RefChange::None,
            (_, ["checkout" | "switch" | "rebase" | "stash" | "worktree", ..]) => RefChange::Head,
            _ => RefChange::Anything,
        };
        self.ref_change = self.ref_change.max(change);
    }

    /// Without its directory. `None` for any other command.
    pub(super) fn push(&self, call: &Invocation) -> Option<Push> {
        let words = &self.site.words;
        (is_git(words) && call.subcommands == ["push"]).then_some(())?;
        let is_here = words.get(1).is_some_and(|word| word == "push");
        let spelled = |word: &Argument| match word.value.literal() {
            Some(text) => Some(text.to_owned()),
            None => (is_here && PRESENT_BRANCH.contains(&word.text.trim_matches('"')))
                .then(|| "HEAD".to_owned()),
        };
        let Some(operands) = call.operands.iter().map(spelled).collect::<Option<Vec<_>>>() else {
            return Some(Push { head: Head::Unknown, ..Push::default() });
        };
        let mut refspecs = operands.get(1..).unwrap_or_default().to_vec();
        refspecs.extend(call.has(&["--tags", "--all", "--mirror"]).then(|| "*".into()));
        let is_known =
            |name: &str| PLAIN_OPTIONS.contains(&name) || FORCING_OPTIONS.contains(&name);
        let is_redirected = |name: &String| name.starts_with("GIT_") && name != "GIT_PAGER";
        Some(Push {
            remote: operands.first().cloned(),
            refspecs: refspecs.iter().map(|it| it.trim_start_matches('+').to_owned()).collect(),
            is_forced: call.has(&FORCING_OPTIONS) || refspecs.iter().any(|it| it.starts_with('+')),
            is_plain: subcommand(words).is_some()
                && call.doubt.is_none()
                && self.ref_change != RefChange::Anything
                && call.options.iter().all(|given| is_known(&given.name))
                && !self.state.variables.keys().any(is_redirected),
            head: match self.ref_change {
                RefChange::None if !self.repeats => Head::Present,
                _ => Head::Unknown,
            },
            ..Push::default()
        })
    }
}
