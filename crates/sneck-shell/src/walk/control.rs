//! Lists, pipelines, branches, loops and functions. Each step returns what it prints.

use std::rc::Rc;

use sneck_core::{EffectKind, Tag};

use super::Walker;
use super::environment::Listing;
use super::state::{Function, ShellState};
use crate::syntax::{Assignment, Chain, Command, Connector, Form, Pipeline, Script, Span, Word};
use crate::value::{Argument, Value};

/// Enough for the directories of `while ...; do cd ..; done` to become unknown.
const MAX_ROUNDS: usize = 12;

/// What is printed by a step that may or may not run, or may run many times.
pub(super) fn perhaps(output: Value) -> Value {
    if output.pieces.is_empty() { output } else { output.any_line() }
}

impl Walker<'_> {
    pub(super) fn script(&mut self, script: &Script) -> Value {
        let (mut output, mut was_alone) = (Value::default(), false);
        for chain in script {
            // `set -e` does not act on a failure before `&&`.
            if was_alone && self.failing.is_some() && self.state.exits_on_failure {
                self.failed.take_if(|_| self.state.unreachable);
            }
            self.settle();
            output.append(if chain.background {
                self.isolated(|walker| walker.chain(chain))
            } else {
                self.chain(chain)
            });
            was_alone = chain.rest.is_empty();
        }
        output
    }

    /// Goes on whether or not the last command failed.
    pub(super) fn settle(&mut self) {
        if let Some(failed) = self.failed.take() {
            self.join(failed);
        }
    }

    pub(super) fn join(&mut self, other: ShellState) {
        if !Rc::ptr_eq(&self.state.variables, &other.variables) {
            let values = other.variables.values().flat_map(|variable| variable.values.iter());
            self.spend(other.size() + values.map(|value| value.size() / 16).sum::<usize>());
        }
        if !Rc::ptr_eq(&self.state.objects, &other.objects) {
            let sizes = other.objects.values().map(|items| super::objects::size(items) / 16);
            self.spend(other.size() + sizes.sum::<usize>());
        }
        self.state = std::mem::take(&mut self.state).merge(other);
    }

    fn take_failed(&mut self) -> ShellState {
        self.failed.take().unwrap_or_else(|| self.state.clone())
    }

    pub(super) fn swap_outcomes(&mut self) {
        let failed = self.take_failed();
        self.failed = Some(std::mem::replace(&mut self.state, failed));
    }

    fn chain(&mut self, chain: &Chain) -> Value {
        let mut output = self.pipeline(&chain.first);
        for (connector, pipeline) in &chain.rest {
            let printed = self.connected(*connector, |walker| walker.pipeline(pipeline));
            match connector {
                Connector::Or if !printed.pieces.is_empty() => {
                    output =
                        output.without_final_newlines().either(&printed.without_final_newlines());
                }
                _ => output.append(perhaps(printed)),
            }
        }
        output
    }

    /// Runs a step only if the one before it succeeded, or only if that failed.
    pub(super) fn connected<T>(
        &mut self,
        connector: Connector,
        step: impl FnOnce(&mut Self) -> T,
    ) -> T {
        if connector == Connector::Or {
            self.swap_outcomes();
        }
        let skipped = self.take_failed();
        let output = step(self);
        if connector == Connector::And {
            self.swap_outcomes();
            self.join(skipped);
            self.swap_outcomes();
        } else {
            self.failed = Some(self.take_failed());
            self.join(skipped);
        }
        output
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Value {
        let output = match pipeline.commands.as_slice() {
            [] => Value::default(),
            [only] => self.command(only),
            [first, later @ ..] => {
                let start = self.effects.len();
                let mut stream = self.isolated(|walker| walker.command(first));
                let prints = self.listing_of(first, &stream) == Some(Listing::Prints);
                let is_listing = |index: &usize| {
                    self.effects.get(*index).is_some_and(|effect| effect.has(Tag::Credential))
                };
                let mut listing = (start..self.effects.len()).rfind(is_listing).filter(|_| prints);
                let before = self.state.clone();
                for command in later {
                    self.state = before.clone();
                    let earlier = self.effects.len().saturating_sub(start);
                    stream = self.with_input(stream, |walker| walker.command(command));
                    match self.listing_of(command, &stream) {
                        Some(Listing::Passes) => {}
                        Some(Listing::Withholds) => {
                            listing.take().into_iter().for_each(|it| self.withhold_listing(it));
                        }
                        _ => listing = None,
                    }
                    super::network::mark_piped(
                        self.effects.get_mut(start..).unwrap_or_default(),
                        earlier,
                    );
                    self.settle();
                }
                // Bash runs the last command in a subshell and zsh does not.
                self.join(before);
                stream
            }
        };
        if pipeline.negated {
            self.swap_outcomes();
        }
        output
    }

    fn command(&mut self, command: &Command) -> Value {
        self.deeper(|walker| match &command.form {
            Form::Simple { assignments, words } => walker.simple(command, assignments, words),
            form => {
                walker.redirected(&command.redirects, |walker| walker.compound(form, &command.span))
            }
        })
    }

    fn simple(&mut self, command: &Command, assignments: &[Assignment], words: &[Word]) -> Value {
        self.has_failed = false;
        let arguments = self.expand_all(words);
        let output = self.redirected(&command.redirects, |walker| {
            let variables = Rc::clone(&walker.state.variables);
            for assignment in assignments {
                walker.assignment(assignment, !arguments.is_empty());
            }
            let Some((name, rest)) = arguments.split_first() else { return Value::default() };
            walker.has_failed = false;
            let output = match walker.state.functions.get(&*name.text).cloned() {
                Some(Function(Some(body))) => walker.call(&body, rest),
                Some(Function(None)) => {
                    walker.undescribed(&command.span);
                    walker.run(&arguments)
                }
                None => walker.run(&arguments),
            };
            for Assignment { name, .. } in assignments {
                for state in std::iter::once(&mut walker.state).chain(&mut walker.failed) {
                    state.set(name, variables.get(name).cloned());
                }
            }
            output
        });
        if std::mem::take(&mut self.has_failed) {
            self.fail();
        }
        output
    }

    fn compound(&mut self, form: &Form, span: &Span) -> Value {
        match form {
            Form::Group(script) => return self.script(script),
            Form::Subshell(script) => return self.isolated(|walker| walker.script(script)),
            Form::If { branches, otherwise } => return self.branch(branches, otherwise),
            Form::For { name, words, body } => {
                return self.for_loop(name, words.as_deref(), body, span);
            }
            Form::While { condition, body } => {
                // Nothing bounds the processes that this starts.
                if body.iter().any(|chain| chain.background) {
                    self.flag(EffectKind::Exec, Tag::System, span);
                }
                return self.repeat(|walker| {
                    let mut output = walker.script(condition);
                    walker.settle();
                    walker.leave();
                    output.append(walker.script(body));
                    output
                });
            }
            Form::Case { subject, arms } => return self.case(subject, arms),
            Form::Declaration { words, assignments } => {
                let arguments = self.expand_all(words);
                let output = self.declaration(&arguments, assignments);
                // Its status is its own, and not that of a substitution.
                self.has_failed = false;
                return output;
            }
            Form::Test(words) => {
                let arguments: Vec<_> = words.iter().map(|word| self.expand_one(word)).collect();
                self.check_evaluated(&arguments, &["-eq", "-ne", "-lt", "-le", "-gt", "-ge"]);
                self.test_for_file(&arguments);
            }
            Form::Arithmetic(expression) => self.arithmetic(expression),
            Form::Function { name, body } => {
                self.spend(self.state.size());
                self.uncalled.push(Rc::clone(body));
                let function = Function(Some(Rc::clone(body)));
                Rc::make_mut(&mut self.state.functions).insert(name.clone(), function);
            }
            Form::Simple { .. } => {}
        }
        Value::default()
    }

    fn branch(&mut self, branches: &[(Script, Script)], otherwise: &Script) -> Value {
        let mut output = Value::default();
        let mut ends = Vec::new();
        for (condition, body) in branches {
            output.append(perhaps(self.script(condition)));
            let untaken = self.take_failed();
            output.append(perhaps(self.script(body)));
            self.settle();
            ends.push(std::mem::replace(&mut self.state, untaken));
        }
        output.append(perhaps(self.script(otherwise)));
        self.settle();
        ends.into_iter().for_each(|end| self.join(end));
        output
    }

    fn case(&mut self, subject: &Word, arms: &[(Vec<Word>, Script)]) -> Value {
        self.expand_one(subject);
        let mut output = Value::default();
        for (patterns, body) in arms {
            patterns.iter().for_each(|pattern| drop(self.expand_one(pattern)));
            let untaken = self.state.clone();
            output.append(perhaps(self.script(body)));
            self.settle();
            self.join(untaken);
        }
        output
    }

    fn for_loop(
        &mut self,
        name: &str,
        words: Option<&[Word]>,
        body: &Script,
        span: &Span,
    ) -> Value {
        let items = match words {
            Some(words) => self.expand_all(words).into_iter().map(|item| item.value).collect(),
            None => self.lookup("@").to_vec(),
        };
        let mut output = Value::default();
        for item in items {
            let is_single = item.literal().is_some();
            let round = |walker: &mut Self| {
                walker.assign(name, vec![item.clone()], false, span);
                walker.script(body)
            };
            let printed = if is_single { self.leavable(round) } else { self.repeat(round) };
            output.append(perhaps(printed));
        }
        output
    }

    /// Runs a loop's body until another round would change nothing.
    pub(super) fn repeat(&mut self, round: impl Fn(&mut Self) -> Value) -> Value {
        let mut output = Value::default();
        for _ in 0..MAX_ROUNDS {
            let (before, files) = (self.state.clone(), self.files.size());
            output = perhaps(self.repeatedly(true, |walker| walker.leavable(&round)));
            let after = std::mem::replace(&mut self.state, before.clone());
            self.join(after);
            if self.state == before && self.files.size() == files {
                return output;
            }
        }
        self.spend(usize::MAX);
        output
    }

    pub(super) fn leavable(&mut self, step: impl FnOnce(&mut Self) -> Value) -> Value {
        let outer = self.left.take();
        let output = step(self);
        self.settle();
        // `break 2` and `return` leave more than this step, so the state is kept for those too.
        if let Some(left) = std::mem::replace(&mut self.left, outer) {
            self.join(left);
            self.leave();
        }
        output
    }

    /// Notes that the enclosing loop or function may end here.
    pub(super) fn leave(&mut self) {
        self.spend(self.state.size());
        let here = self.state.clone();
        self.left = Some(match self.left.take() {
            Some(left) => left.merge(here),
            None => here,
        });
    }

    fn call(&mut self, body: &Rc<Command>, arguments: &[Argument]) -> Value {
        self.spend(self.uncalled.len());
        self.uncalled.retain(|uncalled| !Rc::ptr_eq(uncalled, body));
        self.locals.push(Vec::new());
        self.make_local("@");
        self.set_positional(arguments);
        let outer = self.left.take();
        let output = self.leavable(|walker| walker.command(body));
        let returned_early = std::mem::replace(&mut self.left, outer).is_some();
        for (name, variable) in self.locals.pop().into_iter().flatten().rev() {
            self.state.set(&name, variable);
        }
        if returned_early { perhaps(output) } else { output }
    }

    /// A function that nothing calls stays in the agent's shell, where it may stand in for a
    /// harmless program. It asks if it would do more than read.
    pub(super) fn weigh_uncalled(&mut self) {
        while let Some(body) = self.uncalled.pop() {
            let known = self.effects.len();
            self.call(&body, &[Argument::new(Value::unknown(), &"$@".into(), &body.span)]);
            if self.effects.drain(known..).any(|effect| effect.kind != EffectKind::Read) {
                self.seen.clear();
                self.undescribed(&body.span);
            }
        }
    }
}
