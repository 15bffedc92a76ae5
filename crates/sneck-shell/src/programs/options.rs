//! Reads a program's arguments as the program would: subcommands, options and operands.

use super::condition::Truth;
use super::{Given, Handler, Invocation, Mark, OperandRole, Spec, Usage};
use crate::value::{Argument, Piece};

struct OptionReader<'a> {
    /// The program and the subcommands named so far.
    path: Vec<&'a Spec>,
    spec: &'a Spec,
    rest: std::slice::Iter<'a, Argument>,
    invocation: Invocation,
    unlisted: Option<&'a Argument>,
    maybe_option: Option<&'a Argument>,
}

impl Invocation {
    pub fn read(spec: &Spec, arguments: &[Argument]) -> Self {
        OptionReader::new(spec, arguments, Self::default()).read()
    }

    /// For a cmdlet, whose arguments the shell has told apart.
    pub fn of(spec: &Spec, options: Vec<Given>, operands: Vec<Argument>) -> Self {
        OptionReader::new(spec, &[], Self { options, operands, ..Self::default() }).conclude()
    }
}

impl<'a> OptionReader<'a> {
    fn new(spec: &'a Spec, arguments: &'a [Argument], invocation: Invocation) -> Self {
        let rest = arguments.iter();
        Self { path: vec![spec], spec, rest, invocation, unlisted: None, maybe_option: None }
    }

    fn read(mut self) -> Invocation {
        let (mut options_ended, mut open_option) = (false, None);
        if self.asks_for(&["--help", "--version"]) {
            return self.invocation;
        }
        if self
            .spec
            .does
            .as_ref()
            .and_then(|usage| usage.handler)
            .is_some_and(Handler::reads_options)
        {
            self.invocation.operands.extend(self.rest.by_ref().cloned());
        }
        while let Some(argument) = self.rest.next() {
            let (start, option_before) = (argument.value.known_start(), open_option.take());
            if !options_ended && argument.is("--") {
                options_ended = true;
                self.invocation.options_end = Some(self.invocation.operands.len());
                self.give("--", OperandRole::Flag, None);
            } else if !options_ended && start.starts_with('-') && !argument.is("-") {
                self.option(argument, &start);
                open_option = self.open_option();
            } else if let Some(command) = self.subcommand(argument) {
                self.distrust_unlisted();
                self.hide_own_options();
                self.invocation.subcommands.push(start);
                self.path.push(command);
                self.spec = command;
                if self.asks_for(&["--help"])
                    && self.invocation.options.is_empty()
                    && !self.runs_rest()
                {
                    return self.invocation;
                }
            } else {
                let index = self.invocation.operands.len();
                self.invocation.maybe_values.extend(option_before.map(|name| (index, name)));
                self.operand(argument, options_ended);
            }
        }
        self.conclude()
    }

    /// The option just read, if it may take the next word though that is left among the operands.
    fn open_option(&self) -> Option<String> {
        let Given { name, role, value } = self.invocation.options.last()?;
        let is_count = name.ends_with(|last: char| last.is_ascii_digit()) && name.len() == 2;
        let is_unlisted = value.is_none() && !is_count && self.find(name).is_none();
        (is_unlisted || *role == OperandRole::Undescribed).then(|| name.clone())
    }

    /// Keeps the `-C` of `git -C dir branch` from being taken for the subcommand's `-C`.
    fn hide_own_options(&mut self) {
        let own = || self.spec.options.0.iter().flat_map(|(_, names)| &names.0);
        for given in &mut self.invocation.options {
            if given.role != OperandRole::Secret && own().any(|name| *name == given.name) {
                given.name.clear();
            }
        }
    }

    fn asks_for(&self, options: &[&str]) -> bool {
        matches!(self.rest.as_slice(), [only] if options.contains(&&*only.text))
    }

    fn runs_rest(&self) -> bool {
        self.spec.does.as_ref().is_some_and(|usage| usage.has(Mark::Undescribed))
    }

    fn subcommand(&self, argument: &Argument) -> Option<&'a Spec> {
        self.spec.command(argument.value.literal().filter(|_| self.invocation.operands.is_empty())?)
    }

    /// An unlisted option may have taken the word after it, which then is not what it seems.
    fn distrust_unlisted(&mut self) {
        if let Some(option) = self.unlisted.take() {
            self.invocation.doubt.get_or_insert_with(|| option.clone());
        }
    }

    fn operand(&mut self, argument: &'a Argument, options_ended: bool) {
        let index = self.invocation.operands.len();
        if index == 0 && !self.spec.commands.0.is_empty() && argument.value.literal().is_none() {
            self.invocation.doubt = Some(argument.clone());
        }
        self.invocation.operands.push(argument.clone());
        let role = self.spec.does.as_ref().and_then(|usage| usage.roles.get(index));
        if role.is_some_and(|role| role.takes_rest()) {
            if role != Some(&OperandRole::Rest) {
                self.distrust_unlisted();
            }
            self.invocation.operands.extend(self.rest.by_ref().cloned());
        } else if argument.may_be_option() && !options_ended {
            self.maybe_option = Some(argument);
        }
        if argument.splits {
            self.invocation.spill = Some(argument.clone());
        }
    }

    fn listed(&self) -> impl Iterator<Item = (&'a str, OperandRole)> {
        let tables = std::iter::once(&self.spec.options)
            .chain(self.path.iter().rev().map(|spec| &spec.shared));
        let declared = tables.flat_map(|table| &table.0);
        let declared =
            declared.flat_map(|(role, names)| names.0.iter().map(|name| (name.as_str(), *role)));
        let tested = self.spec.when.0.iter().flat_map(|(condition, _)| condition.options());
        declared.chain(tested.map(|name| (name, OperandRole::Flag)))
    }

    fn find(&self, name: &str) -> Option<(&'a str, OperandRole)> {
        self.listed().find(|(listed, _)| *listed == name)
    }

    fn option(&mut self, argument: &'a Argument, start: &str) {
        let (name, value) = match start.split_once('=') {
            Some((name, _)) => (name, Some(argument.after(name.len() + 1))),
            None => (start, None),
        };
        if argument.splits {
            self.maybe_option = Some(argument);
        }
        let whole = self.path.iter().any(|spec| spec.whole_options || spec.slash_options);
        let long = name.starts_with("--");
        let listed = self.find(name).or_else(|| match (whole, long) {
            (true, true) => self.find(name.strip_prefix('-')?),
            (false, true) => {
                self.listed().find(|(listed, _)| name.len() > 2 && listed.starts_with(name))
            }
            (_, false) => None,
        });
        if !whole && !long && (listed.is_none() || name.len() <= 2) {
            return self.bundle(argument, start);
        }
        if name.contains(['*', '?', '[']) || (value.is_none() && argument.value.has_unknown()) {
            self.maybe_option = Some(argument);
        }
        match listed {
            Some((name, role)) => self.take(name, role, value),
            None => {
                self.invocation.unlisted_at.get_or_insert(self.invocation.operands.len());
                if value.is_none() || self.spec.strict {
                    self.unlisted = Some(argument);
                }
                self.give(name, OperandRole::Flag, value);
            }
        }
    }

    fn bundle(&mut self, argument: &'a Argument, start: &str) {
        let mut seen = String::new();
        for (index, letter) in start.char_indices().skip(1) {
            if seen.contains(letter) {
                continue;
            }
            seen.push(letter);
            let name = format!("-{letter}");
            match self.find(&name) {
                Some((_, OperandRole::Flag)) => self.give(&name, OperandRole::Flag, None),
                Some((_, role)) => {
                    let attached = Some(argument.after(index + letter.len_utf8()));
                    return self.take(
                        &name,
                        role,
                        attached.filter(|value| !value.value.pieces.is_empty()),
                    );
                }
                None if !letter.is_ascii() => break,
                None if letter.is_ascii_digit() => self.give(&name, OperandRole::Flag, None),
                None => {
                    self.unlisted = Some(argument);
                    self.invocation.unlisted_at.get_or_insert(self.invocation.operands.len());
                    self.give(&name, OperandRole::Flag, None);
                }
            }
        }
        if argument.value.has_unknown() || start.contains(['*', '[']) {
            self.maybe_option = Some(argument);
        }
    }

    fn take(&mut self, name: &str, role: OperandRole, attached: Option<Argument>) {
        let value = match role {
            OperandRole::Flag | OperandRole::Attached | OperandRole::AttachedSecret => attached,
            OperandRole::Undescribed => attached.or_else(|| self.rest.as_slice().first().cloned()),
            OperandRole::Pair | OperandRole::PairRead => {
                self.next_value().and_then(|_| self.next_value())
            }
            _ => attached.or_else(|| self.next_value()),
        };
        if role.takes_rest() {
            self.invocation.operands =
                value.iter().cloned().chain(self.rest.by_ref().cloned()).collect();
        }
        self.give(name, role, value);
    }

    fn next_value(&mut self) -> Option<Argument> {
        let value = self.rest.next()?;
        // The shell may turn a wildcard into several words.
        self.invocation.is_vague |=
            value.value.pieces.iter().any(|it| matches!(it, Piece::Glob(_)));
        if value.splits {
            self.maybe_option = Some(value);
            self.invocation.spill = Some(value.clone());
        }
        Some(value.clone())
    }

    fn give(&mut self, name: &str, role: OperandRole, value: Option<Argument>) {
        self.invocation.options.push(Given { name: name.to_owned(), role, value });
    }

    fn conclude(mut self) -> Invocation {
        if self.spec.strict {
            self.distrust_unlisted();
        }
        let only_reads = || {
            self.listed().all(|(_, role)| role.only_reads())
                && self.spec.when.0.iter().all(|(_, usage)| usage.only_reads())
                && !self.spec.does.as_ref().is_some_and(|usage| usage.has(Mark::Task))
        };
        if let Some(argument) = self.maybe_option.filter(|_| !only_reads()) {
            self.invocation.doubt = Some(argument.clone());
        }
        self.invocation.is_vague |=
            self.invocation.unlisted_at.is_some() || self.maybe_option.is_some();
        self.invocation.usage = self.usage();
        self.invocation.host = self.path.iter().rev().find_map(|spec| spec.host.clone());
        self.invocation
    }

    /// The first case that holds. One without roles keeps those of `does`, and its handler.
    fn usage(&mut self) -> Usage {
        let mut usage = self.spec.does.clone().unwrap_or_default();
        for (condition, case) in &self.spec.when.0 {
            match condition.truth(&self.invocation) {
                Truth::Yes if case.roles.is_empty() => {
                    usage.marks.extend(&case.marks);
                    usage.prints = case.prints.or(usage.prints);
                    return usage;
                }
                Truth::Yes => return case.clone(),
                Truth::Perhaps if !case.only_reads() => {
                    let values =
                        self.invocation.options.iter().filter_map(|given| given.value.as_ref());
                    let mut arguments = self.invocation.operands.iter().chain(values);
                    self.invocation.doubt =
                        arguments.find(|argument| argument.value.has_unknown()).cloned();
                }
                Truth::Perhaps | Truth::No => {}
            }
        }
        let names_no_command =
            !self.spec.commands.0.is_empty() && !self.invocation.operands.is_empty();
        if self.spec.does.is_none() && names_no_command {
            usage.marks.push(Mark::Undescribed);
        }
        usage
    }
}
