//! The shell's state at one point of a command, over all the ways of getting there.

use std::collections::BTreeMap;
use std::rc::Rc;

use sneck_core::{AbsPath, PathTarget};

use super::objects::{self, Item};
use crate::syntax::Command;
use crate::value::{Piece, Value};

const MAX_DIRECTORIES: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variable {
    /// One value, or an array's.
    pub values: Rc<[Value]>,
    pub exported: bool,
}

/// A function's body; `None` if it is defined along some ways and not along others.
#[derive(Clone, Debug)]
pub(super) struct Function(pub Option<Rc<Command>>);

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ShellState {
    /// Every directory that the shell may be in; `None` is one that is not known.
    pub directories: Rc<[Option<PathTarget>]>,
    /// The positional parameters are the array `@`.
    pub(super) variables: Rc<BTreeMap<String, Variable>>,
    pub(super) functions: Rc<BTreeMap<String, Function>>,
    /// The variables and functions of PowerShell.
    pub(super) objects: Rc<BTreeMap<String, Rc<[Item]>>>,
    /// Paths at which a test has found no file.
    pub(super) absent: Rc<[AbsPath]>,
    /// As after `set -e`.
    pub(super) exits_on_failure: bool,
    /// As after `set -x`, which prints each command's words.
    pub traces: bool,
    /// No way leads here, as after `exit`.
    pub(super) unreachable: bool,
}

impl ShellState {
    pub(super) fn at(directory: &str) -> Self {
        let directory = AbsPath::parse(directory).map(PathTarget::new);
        Self { directories: [directory].into(), ..Self::default() }
    }

    pub(super) fn set(&mut self, name: &str, variable: Option<Variable>) {
        let variables = Rc::make_mut(&mut self.variables);
        match variable {
            Some(variable) => variables.insert(name.to_owned(), variable),
            None => variables.remove(name),
        };
    }

    /// Leaves what a new shell would inherit.
    pub(super) fn enter_child(&mut self) {
        Rc::make_mut(&mut self.variables).retain(|_, variable| variable.exported);
        (self.functions, self.objects) = Default::default();
        self.exits_on_failure = false;
    }

    /// `None` stands for all of them.
    pub fn forget_variable(&mut self, name: Option<&str>) {
        match name {
            Some(name) => self.set(name, None),
            None => self.variables = Rc::default(),
        }
    }

    pub fn forget_home(&mut self) {
        self.set("HOME", Some(Variable { values: [Value::unknown()].into(), exported: true }));
    }

    pub(super) fn size(&self) -> usize {
        (self.variables.len() + self.functions.len() + self.objects.len())
            * size_of::<(String, Variable)>()
    }

    /// The state after either of two ways.
    pub(super) fn merge(mut self, other: Self) -> Self {
        if self.unreachable != other.unreachable {
            return if self.unreachable { other } else { self };
        }
        self.exits_on_failure &= other.exits_on_failure;
        self.traces |= other.traces;
        if self.directories != other.directories {
            let mut directories = self.directories.to_vec();
            directories.extend(
                other.directories.iter().filter(|new| !self.directories.contains(new)).cloned(),
            );
            if directories.len() > MAX_DIRECTORIES {
                directories.truncate(MAX_DIRECTORIES - 1);
                directories.push(None);
            }
            self.directories = directories.into();
        }
        if self.absent != other.absent {
            self.absent =
                self.absent.iter().filter(|path| other.absent.contains(path)).cloned().collect();
        }
        merge_maps(&mut self.variables, &other.variables, |one, other| {
            let exported = one.exported || other.is_some_and(|other| other.exported);
            let other = other.map_or(&[][..], |other| &other.values);
            let value = match (&*one.values, other) {
                ([one], [other]) => one.either(other),
                // A counter that a loop starts.
                ([one], []) if one.pieces == [Piece::Token] => one.clone(),
                (one, other) => {
                    one.iter().chain(other).fold(Value::unknown(), |all, next| all.either(next))
                }
            };
            Variable { values: [value].into(), exported }
        });
        merge_maps(&mut self.functions, &other.functions, |_, _| Function(None));
        merge_maps(&mut self.objects, &other.objects, |one, other| match other {
            Some(other) => objects::either(one, other).into(),
            // It is empty, or what an earlier command left in it.
            None if **one == [Item::token()] => Rc::clone(one),
            None => [objects::anything_like(one)].into(),
        });
        self
    }
}

fn merge_maps<V: Clone + PartialEq>(
    ours: &mut Rc<BTreeMap<String, V>>,
    theirs: &Rc<BTreeMap<String, V>>,
    differing: impl Fn(&V, Option<&V>) -> V,
) {
    if Rc::ptr_eq(ours, theirs) {
        return;
    }
    let ours = Rc::make_mut(ours);
    for (name, value) in ours.iter_mut().filter(|(name, value)| theirs.get(*name) != Some(value)) {
        *value = differing(value, theirs.get(name));
    }
    for (name, value) in theirs.iter() {
        ours.entry(name.clone()).or_insert_with(|| differing(value, None));
    }
}
