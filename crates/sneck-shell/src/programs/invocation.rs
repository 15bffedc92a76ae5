//! A command line, as its program reads it.

use std::collections::BTreeMap;

use super::{OperandRole, Usage};
use crate::value::Argument;

/// One option on a command line, under its full name.
#[derive(Debug)]
pub(crate) struct Given {
    pub name: String,
    pub role: OperandRole,
    pub value: Option<Argument>,
}

#[derive(Debug, Default)]
pub(crate) struct Invocation {
    pub options: Vec<Given>,
    pub operands: Vec<Argument>,
    pub usage: Usage,
    /// How many operands came before the first option that is not listed, if there is one.
    pub unlisted_at: Option<usize>,
    /// The operands that may be the value of the option before them, each with that option.
    pub maybe_values: BTreeMap<usize, String>,
    pub subcommands: Vec<String>,
    /// How many operands came before `--`, if it is given.
    pub options_end: Option<usize>,
    /// Some word may not be the option, value or operand that it was taken for.
    pub is_vague: bool,
    pub host: Option<String>,
    /// An argument that may change what the program does in a way that cannot be told.
    pub doubt: Option<Argument>,
    /// An unquoted unknown, which may stand for further operands.
    pub spill: Option<Argument>,
}

impl Invocation {
    /// Whether one of these options is given, and not as `--option=false`.
    pub fn has(&self, names: &[&str]) -> bool {
        let is_off = |value: &Argument| value.is("false");
        self.options.iter().any(|given| {
            names.contains(&given.name.as_str())
                && !(given.role == OperandRole::Flag && given.value.as_ref().is_some_and(is_off))
        })
    }

    pub fn values<'a>(&'a self, names: &[&str]) -> impl Iterator<Item = &'a Argument> {
        let named = self.options.iter().filter(|given| names.contains(&given.name.as_str()));
        named.filter_map(|given| given.value.as_ref())
    }

    pub fn value(&self, names: &[&str]) -> Option<&Argument> {
        self.values(names).last()
    }

    pub fn has_role(&self, roles: &[OperandRole]) -> bool {
        self.options.iter().any(|given| roles.contains(&given.role))
    }
}
