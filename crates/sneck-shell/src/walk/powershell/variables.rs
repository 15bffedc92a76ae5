//! Variables, assignments and a block's parameters.

use std::rc::Rc;

use super::super::objects::{self, Item};
use super::super::{PathAccess, Walker};
use super::{Word, place};
use crate::syntax::Span;
use crate::syntax::powershell::{Assignment, Node, Parameter};
use crate::value::Taint;

const SCOPES: [&str; 6] = ["global", "local", "private", "script", "using", "variable"];
/// These change what later commands do, or which code they load.
const SETTINGS: [&str; 4] = ["ofs", "psdefaultparametervalues", "executioncontext", "profile"];
/// PowerShell refuses to set these, and goes on with what they were.
const CONSTANTS: [&str; 7] = ["home", "pid", "pshome", "true", "false", "host", "error"];
const NUMBERS: &str = "? lastexitcode pid random iswindows islinux ismacos";

/// A name's drive, which is empty for a plain variable, and the rest.
fn split(name: &str) -> (String, &str) {
    match name.split_once(':').map(|(drive, name)| (drive.to_lowercase(), name)) {
        Some((drive, name)) if SCOPES.contains(&&*drive) => (String::new(), name),
        Some(other) => other,
        None => (String::new(), name),
    }
}

fn key(name: &str) -> String {
    let key = split(name).1.to_lowercase();
    if key == "psitem" { "_".to_owned() } else { key }
}

impl Walker<'_> {
    pub(super) fn keep(&mut self, key: &str, items: Vec<Item>) {
        self.spend(self.state.size() + objects::size(&items));
        Rc::make_mut(&mut self.state.objects).insert(key.to_owned(), items.into());
    }

    pub(super) fn variable(&mut self, name: &str, span: &Span) -> Vec<Item> {
        let ((drive, rest), key) = (split(name), key(name));
        if drive == "env" {
            return vec![Item::Text(self.environment(rest))];
        } else if !drive.is_empty() || key == "psdefaultparametervalues" {
            self.undescribed(span);
        } else if let Some(items) = self.state.objects.get(&key) {
            return items.to_vec();
        }
        vec![match key.as_str() {
            "null" => return Vec::new(),
            "true" => Item::text("True"),
            "false" => Item::text("False"),
            "home" => Item::Text(self.in_home("")),
            "profile" if self.dialect.is_of_windows() => {
                Item::Text(self.in_home("/Documents/PowerShell/Microsoft.PowerShell_profile.ps1"))
            }
            "profile" => {
                Item::Text(self.in_home("/.config/powershell/Microsoft.PowerShell_profile.ps1"))
            }
            "pwd" => Item::File(self.scalar("PWD")),
            "matches" | "psversiontable" => Item::unknown(Taint::Local),
            _ if NUMBERS.split(' ').any(|number| number == key) => Item::token(),
            _ => Item::Object(Taint::Local),
        }]
    }

    pub(super) fn set_variable(&mut self, name: &str, items: Vec<Item>, span: &Span) {
        let ((drive, rest), key) = (split(name), key(name));
        if drive == "env" {
            self.set_environment(rest, objects::joined(&items, " "), span);
        } else if !drive.is_empty() || SETTINGS.contains(&&*key) {
            self.undescribed(span);
        } else if name != rest || ["pwd", "_"].contains(&&*key) {
            // It may be another scope's, or be set again by PowerShell itself.
            let old = self.state.objects.get(&key).map(|old| objects::either(old, &items));
            let is_plain = name != rest && key != "pwd";
            let new = if is_plain { items } else { vec![Item::Object(objects::origin(&items))] };
            self.keep(&key, old.filter(|_| is_plain).unwrap_or(new));
        } else if key != "null" && !CONSTANTS.contains(&&*key) {
            self.keep(&key, items);
        }
    }

    /// A variable that a parameter such as `-OutVariable` names.
    pub(super) fn set_named(&mut self, name: &[Item], items: Vec<Item>, span: &Span) {
        match objects::literal(name).map(|name| name.trim_start_matches('+')) {
            Some(name) if !name.contains(['*', '?', '[']) => {
                self.progress.arrays.insert(key(name));
                self.set_variable(name, items, span);
            }
            _ => self.undescribed(span),
        }
    }

    /// Whether `+` may add an item to it, where it would add text to a string.
    pub(super) fn may_be_array(&self, mut node: &Node) -> bool {
        loop {
            node = match node {
                Node::Text(_) | Node::Joined(_) => return false,
                Node::Variable(name, _) => return self.progress.arrays.contains(&key(name)),
                Node::Member(member) => &member.target,
                Node::Command(command) => return command.elements.len() < 2 || command.is_dotted,
                Node::Operation(operator, operands, _) if operator != "-as" => match &**operands {
                    [first, _] => first,
                    _ => return true,
                },
                _ => return true,
            };
        }
    }

    pub(super) fn assign_objects(&mut self, assignment: &Assignment) -> Vec<Item> {
        let Assignment { target, operator, value, gives_value, span } = assignment;
        let mut items = self.objects(value);
        let mut is_array = self.may_be_array(value);
        if !operator.is_empty() {
            let old = self.objects(target);
            is_array = self.may_be_array(target) || old.is_empty() && is_array;
            items = self.operate(operator, (&old, is_array), &items, span);
        }
        let output = if *gives_value { items.clone() } else { Vec::new() };
        self.assign_to(target, (items, is_array), span);
        output
    }

    pub(super) fn assign_to(&mut self, target: &Node, value: (Vec<Item>, bool), span: &Span) {
        let (items, is_array) = value;
        match target {
            Node::Variable(name, _) => {
                if is_array {
                    self.progress.arrays.insert(key(name));
                }
                self.set_variable(name, items, span);
            }
            Node::Array(targets) => {
                let any = vec![objects::anything_like(&items)];
                targets.iter().for_each(|it| self.assign_to(it, (any.clone(), true), span));
            }
            Node::Operation(cast, operands, _) if cast == "-as" => {
                let [target, name] = operands.as_slice() else { return self.undescribed(span) };
                let is_string = matches!(name, Node::Type(name) if name == "string");
                let name = self.objects(name);
                let items = self.operate("-as", (&items, is_array), &name, span);
                self.assign_to(target, (items, !is_string), span);
            }
            // The usual way to have every cmdlet write UTF-8.
            Node::Index(table, index)
                if matches!((&**table, &**index), (Node::Variable(name, _), Node::Text(index))
                    if key(name) == "psdefaultparametervalues"
                        && index.to_lowercase().ends_with(":encoding")) => {}
            Node::Index(holder, index) => {
                let old = self.objects(holder);
                self.objects(index);
                self.change(holder, &old, &items);
            }
            Node::Member(member) if member.arguments.is_none() => {
                let (old, name) = (self.objects(&member.target), self.objects(&member.name));
                let name = objects::literal(&name).unwrap_or_default().to_lowercase();
                old.iter().for_each(|item| self.set_property(item, &name, span));
                self.change(&member.target, &old, &items);
            }
            _ => self.undescribed(span),
        }
    }

    fn set_property(&mut self, item: &Item, name: &str, span: &Span) {
        match item {
            Item::Text(_) | Item::Table(_) => {}
            Item::File(path) => {
                self.access(&place(&"…".into(), span).with(path.clone()), PathAccess::WRITE)
            }
            Item::Type(_) if name.ends_with("encoding") || name == "securityprotocol" => {}
            _ => self.undescribed(span),
        }
    }

    /// Something is put into an array or a table, which other variables may hold too.
    pub(super) fn change(&mut self, mut holder: &Node, old: &[Item], added: &[Item]) {
        let root = loop {
            holder = match holder {
                Node::Variable(name, _) => break key(name),
                Node::Index(inner, _) => inner,
                Node::Member(member) => &member.target,
                _ => break String::new(),
            };
        };
        self.spend(self.state.objects.values().map(|items| objects::size(items)).sum());
        for (name, items) in Rc::make_mut(&mut self.state.objects) {
            let is_holder = matches!(old, [Item::Table(_)]) || self.progress.arrays.contains(name);
            let is_nested = items.iter().any(|item| item.depth() > 1);
            if *name == root || is_nested || is_holder && **items == *old {
                *items = [objects::anything_like(&[&**items, added].concat())].into();
            }
        }
    }

    /// Gives a block's parameters the words that it was called with.
    pub(super) fn take_parameters(&mut self, parameters: &[Parameter]) {
        let (call, mut unnamed) = (std::mem::take(&mut self.progress.call), Vec::new());
        let mut given: Vec<Option<Vec<Item>>> = vec![None; parameters.len()];
        let (mut words, mut is_clear) = (call.iter(), !call.iter().any(|word| word.is_splat));
        self.spend(call.len() * parameters.len() * 64);
        while let Some(Word { name, items, .. }) = words.next() {
            let Some(name) = name.as_ref().map(|name| name.to_lowercase()) else {
                unnamed.push(items.clone());
                continue;
            };
            let is_meant = |(it, _): &(&Parameter, _)| key(&it.name).starts_with(&name);
            let mut meant = parameters.iter().zip(&mut given).filter(is_meant);
            match (meant.next(), meant.next()) {
                (Some((_, slot)), None) if items.is_some() => slot.clone_from(items),
                (Some((it, slot)), None) if it.is_switch => *slot = Some(vec![Item::token()]),
                (Some((_, slot)), None) => *slot = words.next().and_then(|it| it.items.clone()),
                _ => is_clear = false,
            }
        }
        let mut unnamed = unnamed.into_iter();
        let all = Vec::from_iter(call.iter().flat_map(|word| word.items.clone()).flatten());
        let any = Item::Object(objects::origin(&all));
        for (Parameter { name, is_switch, default }, given) in parameters.iter().zip(given) {
            let default = default.as_ref().map(|default| self.objects(default));
            let given = given.or_else(|| (!is_switch).then(|| unnamed.next().flatten()).flatten());
            let items = given.or(default).filter(|_| is_clear);
            let items = items.unwrap_or_else(|| vec![any.clone()]);
            self.progress.arrays.insert(key(name));
            self.set_variable(name, items, &self.site.span.clone());
        }
        self.keep("args", vec![any]);
    }
}
