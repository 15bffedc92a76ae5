//! Steps that seldom fail, such as `mktemp`. The command is followed as if they all succeed, and
//! then once more for each that fails, to see what the commands after it would destroy.

use sneck_core::{Effect, EffectKind, Tag, Target};

use super::Walker;
use super::state::ShellState;
use crate::programs::{Handler, Prints, Usage};
use crate::value::{Argument, Piece};

/// Where `"$empty/lib"` leads, and is something that a script would also name a folder of its own.
const SYSTEM_FOLDERS: [&str; 8] = ["/bin", "/etc", "/home", "/lib", "/opt", "/srv", "/usr", "/var"];

impl Walker<'_> {
    pub(super) fn weigh_failures(&mut self) {
        let destroys =
            |effect: &Effect| effect.kind == EffectKind::Delete || effect.has(Tag::Replace);
        if self.fallible.is_empty() || !self.effects.iter().any(destroys) {
            return;
        }
        for step in std::mem::take(&mut self.fallible) {
            let mut again = Walker::new(self.line, self.surroundings, self.programs, self.dialect);
            (again.failing, again.budget) = (Some(step), self.budget);
            again.seen = std::mem::take(&mut self.seen);
            again.source(self.line, crate::syntax::Offset::At(0));
            (self.budget, self.seen) = (again.budget, again.seen);
            self.effects.extend(again.effects);
        }
    }

    /// What counts of an effect that follows a failure. Outside the workspace most only fail in
    /// turn, as a write to `"$empty/notes"` does, and the rest are too unlikely to be refused.
    pub(super) fn after_failure(&self, effect: Effect) -> Option<Effect> {
        let target = effect.path().filter(|_| !self.state.unreachable)?;
        let (start, around) = (target.fixed_start(), self.surroundings);
        if start.is_within_any(&around.workspace) {
            return Some(effect);
        }
        let is_wide = if target.path.contains("..") {
            target.recursive && around.workspace.iter().any(|root| root.is_within(&start))
        } else if start.is_within(&around.user_home) {
            target.glob || target.recursive
        } else {
            target.recursive
                && (around.user_home.is_within(&start) || SYSTEM_FOLDERS.contains(&&*start))
        };
        let path = target.path.normal();
        let target = Some(Target::Unresolved(format!("{path}, if an earlier step fails")));
        (is_wide && effect.kind == EffectKind::Delete).then_some(Effect { target, ..effect })
    }

    /// Whether the program being described is the one that is taken to fail.
    pub(super) fn fails(&mut self, usage: &Usage) -> bool {
        let prints_path = usage.prints == Some(Prints::Workspace)
            || matches!(usage.handler, Some(Handler::Ls | Handler::Mktemp | Handler::Realpath));
        self.steps += 1;
        if prints_path && self.substitutions > 0 {
            self.fallible.insert(self.steps);
        }
        self.failing == Some(self.steps)
    }

    /// The same for a step of PowerShell that gives a path.
    pub(super) fn may_fail(&mut self) -> bool {
        self.steps += 1;
        self.fallible.insert(self.steps);
        self.failing == Some(self.steps)
    }

    /// Gives the last command a failure for its only outcome.
    pub(super) fn fail(&mut self) {
        let unreachable = self.state.unreachable;
        self.failed = Some(ShellState { unreachable, ..self.state.clone() });
        self.state.unreachable = true;
    }

    /// `[ -d "$dir" ]` and its kin notice a step that printed nothing.
    pub(super) fn test_for_emptiness(&mut self, is_negated: bool, test: &str, word: &Argument) {
        let is_known = word.value.pieces.iter().all(|piece| matches!(piece, Piece::Text(_)));
        if self.failing.is_some() && is_known && word.text.is_empty() {
            self.fail();
            if (test == "-z") != is_negated {
                self.swap_outcomes();
            }
        }
    }
}
