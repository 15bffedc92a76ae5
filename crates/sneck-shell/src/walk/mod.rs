//! Follows a command as its shell would run it, along every branch at once.

mod agents;
mod braces;
mod builtins;
mod cmd;
mod control;
mod dialect;
mod environment;
mod expand;
mod failures;
mod files;
mod filters;
mod git;
mod git_sources;
mod invoke;
mod kinds;
mod network;
mod objects;
mod parameters;
mod passwords;
mod paths;
mod powershell;
mod pushes;
mod redirect;
mod remote;
mod roles;
mod scripts;
mod state;
mod tasks;
mod variables;
mod windows;
mod zsh;

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use sneck_core::{
    AbsPath, CommandForm, CommandKind, Effect, EffectKind, GitRead, GivenSecret, PathTarget,
    Surroundings, Tag, Target,
};

pub use dialect::Dialect;
pub use filters::names_sought;
pub(crate) use git::looks_like_revision;
pub(crate) use network::remote_host;
pub(crate) use paths::{PathAccess, looks_like_file};
pub(crate) use scripts::Language;
pub(crate) use windows::as_one_line;
pub(crate) use zsh::Zsh;

use crate::syntax::{Command, Offset, Span};
use crate::value::{Argument, Taint, Value};
use crate::{MAX_DEPTH, MAX_LENGTH, Programs};

/// Loops, braces, variables and functions can each multiply a short command. All work is paid for
/// from this budget, roughly in bytes handled.
const BUDGET: usize = 48 << 20;
const COMMAND_COST: usize = 1024;

/// Of a longer command, only the first effect carries every word.
const WORDS_REPEATED: usize = 64;

/// What makes an effect the same as an earlier one: kind, target, reach, tags, place and command.
type EffectKey = (EffectKind, Option<String>, Option<Reach>, Vec<Tag>, Span, CommandKey);
type CommandKey = (Rc<[String]>, Option<Box<CommandKind>>);
type Reach = (bool, bool, Vec<String>, Option<Box<GitRead>>, Vec<AbsPath>);

/// The simple command being described.
#[derive(Clone, Default)]
struct Site {
    words: Rc<[String]>,
    span: Span,
    has_effect: bool,
    /// The most dangerous origin of anything that it has taken in.
    origin: Taint,
    /// Where the recursive reads now being described take their files from.
    git: Option<Box<GitRead>>,
    /// The reads now being described fall away if one of these paths exists.
    unless_found: Vec<AbsPath>,
    form: Option<CommandForm>,
    is_unknown_program: bool,
    /// It does the same in any directory of the workspace.
    ignores_directory: bool,
}

pub(crate) struct Walker<'a> {
    line: &'a str,
    pub surroundings: &'a Surroundings,
    programs: &'a Programs,
    pub dialect: Dialect,
    pub state: state::ShellState,
    pub zsh: Zsh,
    progress: powershell::Progress,
    /// The files outside the drives are those of a Linux that Windows runs.
    pub is_in_wsl: bool,
    /// The state if the last command failed, where that differs.
    failed: Option<state::ShellState>,
    /// The states in which `break`, `continue` and `return` left the enclosing loop or function.
    left: Option<state::ShellState>,
    /// For each function being run, the variables that it has made local.
    locals: Vec<Vec<(String, Option<state::Variable>)>>,
    /// Variables with an attribute, such as read-only, that changes what assigning to them does.
    special: HashSet<String>,
    uncalled: Vec<Rc<Command>>,
    pub files: files::KnownFiles,
    pub input: Rc<Value>,
    /// The input is a pipe or a redirection, not the terminal.
    is_fed: bool,
    has_socket: bool,
    /// What is being described may run any number of times.
    repeats: bool,
    /// How many programs have been run so far, which numbers each as a step.
    steps: usize,
    /// The steps whose success later commands rely on.
    fallible: BTreeSet<usize>,
    /// The one of those that is taken to fail.
    failing: Option<usize>,
    /// That step has just given the status of the command being described.
    has_failed: bool,
    substitutions: usize,
    /// The last command that printed or filtered the environment, by where it starts.
    listing: Option<(usize, environment::Listing)>,
    secrets: Vec<GivenSecret>,
    ref_change: pushes::RefChange,
    site: Site,
    depth: usize,
    budget: usize,
    effects: Vec<Effect>,
    seen: HashSet<EffectKey>,
}

impl<'a> Walker<'a> {
    pub fn new(
        line: &'a str,
        surroundings: &'a Surroundings,
        programs: &'a Programs,
        dialect: Dialect,
    ) -> Self {
        Self {
            line,
            surroundings,
            programs,
            dialect,
            state: state::ShellState::at(&surroundings.cwd),
            zsh: if surroundings.has_zsh { Zsh::Possible } else { Zsh::Absent },
            progress: powershell::Progress::default(),
            is_in_wsl: false,
            failed: None,
            left: None,
            locals: Vec::new(),
            special: HashSet::new(),
            uncalled: Vec::new(),
            files: files::KnownFiles::on(surroundings.system),
            input: Rc::new(Value::unknown()),
            is_fed: false,
            has_socket: false,
            repeats: false,
            steps: 0,
            fallible: BTreeSet::new(),
            failing: None,
            has_failed: false,
            substitutions: 0,
            listing: None,
            secrets: Vec::new(),
            ref_change: pushes::RefChange::None,
            site: Site::default(),
            depth: 0,
            budget: BUDGET,
            effects: Vec::new(),
            seen: HashSet::new(),
        }
    }

    fn walk(&mut self) {
        if self.line.len() > MAX_LENGTH || self.line.contains('\0') {
            self.budget = 0;
        } else {
            self.source(self.line, Offset::At(0));
            // A command that only sets variables is meant for the tasks of later ones.
            if self.effects.is_empty() {
                let words = [Argument::literal("export", &(0..self.line.len()))];
                self.at_site(&words, &(0..self.line.len()), Self::aim_by_variables);
            }
            self.weigh_uncalled();
            self.weigh_failures();
            self.weigh_zsh();
        }
    }

    pub fn finish(mut self) -> Vec<Effect> {
        self.walk();
        if self.budget == 0 {
            let past_limit = Effect::new(EffectKind::Unknown).tagged(Tag::Unparsed);
            self.effects.push(Effect { span: Some(0..self.line.len()), ..past_limit });
        }
        network::unmark_if_nothing_leaves(&mut self.effects);
        git_sources::allow_for_changes(&mut self.effects);
        let stays = |it: &&mut Effect| it.path().is_none_or(|path| path.unless_found.is_empty());
        if let Some(effect) = self.effects.iter_mut().find(stays) {
            effect.secrets = self.secrets;
        }
        self.effects
    }

    /// Pays for work, and says whether to go on.
    pub fn spend(&mut self, cost: usize) -> bool {
        self.budget = self.budget.saturating_sub(cost);
        self.budget > 0
    }

    /// Takes one step deeper, unless a limit has been reached.
    fn deeper(&mut self, step: impl FnOnce(&mut Self) -> Value) -> Value {
        if !self.spend(if self.depth < MAX_DEPTH { COMMAND_COST } else { usize::MAX }) {
            return Value::unknown();
        }
        self.depth += 1;
        let output = step(self);
        self.depth -= 1;
        output
    }

    /// Runs a step whose changes to variables and directory end with it, as a subshell's do.
    pub fn isolated<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        let saved = (self.state.clone(), self.failed.take(), self.left.take());
        let result = step(self);
        (self.state, self.failed, self.left) = saved;
        result
    }

    pub fn repeatedly<T>(&mut self, repeats: bool, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.repeats;
        self.repeats |= repeats;
        let result = step(self);
        self.repeats = outer;
        result
    }

    /// A payment has no target if its words say all of it: it runs once, and none of them splits.
    fn pay(&mut self) {
        let (known, span) = (self.effects.len(), self.site.span.clone());
        if !self.repeats {
            self.emit(Effect::new(EffectKind::Spend), &span);
        }
        if self.effects.len() == known {
            self.unresolved(EffectKind::Spend, &self.implied("an amount that is not fixed"));
        }
    }

    pub fn with_input<T>(&mut self, input: Value, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.input, Rc::new(input));
        let was_fed = std::mem::replace(&mut self.is_fed, true);
        let result = step(self);
        (self.input, self.is_fed) = (outer, was_fed);
        result
    }

    /// Runs a step whose effects are those of the command with these words.
    fn at_site<T>(
        &mut self,
        words: &[Argument],
        span: &Span,
        step: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.spend(words.iter().map(|word| word.text.len() + word.value.size()).sum());
        let origin = words.iter().map(|word| word.value.origin).fold(self.input.origin, Taint::max);
        let words = words.iter().map(|word| word.text.to_string()).collect();
        let site = Site { words, span: span.clone(), origin, ..Site::default() };
        let outer = std::mem::replace(&mut self.site, site);
        let result = step(self);
        self.site = outer;
        result
    }

    pub fn emit(&mut self, effect: Effect, span: &Span) {
        let is_repeat = std::mem::replace(&mut self.site.has_effect, true);
        let effect = if self.failing.is_some() { self.after_failure(effect) } else { Some(effect) };
        let Some(mut effect) = effect else { return };
        self.give_kind(&mut effect);
        let words = match self.site.words.get(..WORDS_REPEATED) {
            Some(first) if is_repeat => first.iter().cloned().chain(["…".to_owned()]).collect(),
            _ => Rc::clone(&self.site.words),
        };
        let target = effect.target.as_ref().map(|target| target.text().to_owned());
        let filters = effect.path().into_iter().flat_map(|path| &path.filters);
        let git = effect.path().and_then(|path| path.git.as_ref());
        let revisions = git.into_iter().flat_map(|read| &read.revisions);
        let texts = words.iter().chain(&target).chain(filters).chain(revisions).map(String::len);
        let paths = effect.path().into_iter().flat_map(|path| &path.unless_found);
        let paths = paths.chain(git.into_iter().flat_map(|read| &read.directories));
        let lengths = texts.chain(paths.map(|path| path.len()));
        let size: usize = lengths.map(|length| size_of::<String>() + length).sum();
        let reach = effect.path().map(|path| {
            let PathTarget { recursive, glob, filters, git, unless_found, .. } = path;
            (*recursive, *glob, filters.clone(), git.clone(), unless_found.clone())
        });
        if self.spend(size_of::<Effect>() + size)
            && self.seen.insert((
                effect.kind,
                target,
                reach,
                effect.tags.clone(),
                span.clone(),
                (Rc::clone(&words), effect.command_kind.clone()),
            ))
        {
            effect.command = words.to_vec();
            effect.span = Some(span.clone());
            self.effects.push(effect);
        }
    }

    pub fn flag(&mut self, kind: EffectKind, tag: Tag, span: &Span) {
        self.emit(Effect::new(kind).tagged(tag), span);
    }

    /// An effect of the whole command, with no target.
    pub fn flag_command(&mut self, kind: EffectKind, tag: Tag) {
        self.flag(kind, tag, &self.site.span.clone());
    }

    pub fn undescribed(&mut self, span: &Span) {
        self.flag(EffectKind::Exec, Tag::Undescribed, span);
    }

    pub fn unresolved(&mut self, kind: EffectKind, argument: &Argument) {
        self.emit(Effect::on(kind, Target::Unresolved(argument.text.to_string())), &argument.span);
    }

    /// An argument that the command implies without spelling it.
    pub fn implied(&self, text: &str) -> Argument {
        Argument::literal(text, &self.site.span)
    }
}
