//! Assignments, and what setting a variable makes other programs do.

use std::collections::HashSet;

use super::Walker;
use super::state::Variable;
use crate::syntax::{Assignment, Span, is_name};
use crate::value::{Argument, Value};

/// `declare` reads such text as an array, and runs the substitutions in it.
fn is_array_text(value: &Value) -> bool {
    value.known_start().starts_with('(')
}

impl Walker<'_> {
    pub(super) fn assignment(&mut self, assignment: &Assignment, export: bool) {
        let values = self.assigned(assignment);
        self.assign(&assignment.name, values, export, &assignment.span);
    }

    fn assigned(&mut self, assignment: &Assignment) -> Vec<Value> {
        let Assignment { name, subscript, append, array, values, .. } = assignment;
        let mut values: Vec<Value> = if *array {
            let elements = self.expand_all(values);
            let is_keyed = elements.iter().any(|element| element.text.starts_with('['));
            let known = elements.into_iter().map(|element| element.value);
            if is_keyed { vec![Value::unknown()] } else { known.collect() }
        } else {
            values.iter().map(|word| self.expand_one(word).value).collect()
        };
        if let Some(subscript) = subscript {
            self.arithmetic(subscript);
            values = values.iter().map(|value| value.either(&Value::unknown())).collect();
        } else if *append && *array {
            values.splice(..0, self.lookup(name).iter().cloned());
        } else if *append {
            let mut joined = self.scalar(name);
            values.drain(..).for_each(|value| joined.append(value));
            values.push(joined);
        }
        values
    }

    pub(super) fn assign(&mut self, name: &str, mut values: Vec<Value>, export: bool, span: &Span) {
        if !self.spend(self.state.size() + values.iter().map(Value::size).sum::<usize>()) {
            return;
        }
        if !is_name(name)
            || (self.special.contains(name)
                && values
                    .iter()
                    .any(|value| value.has_unknown() || value.spelled("").contains('[')))
        {
            return self.undescribed(span);
        }
        if self.special.contains(name) {
            values = vec![Value::unknown()];
        }
        let acts_as = self.zsh_variable(name);
        if let Some(usage) = self.programs.setting("$variables", &[acts_as]) {
            let value =
                Argument::new(values.first().cloned().unwrap_or_default(), &"…".into(), span);
            let words = [value.with_text(&format!("{name}={}", value.text))];
            self.at_site(&words, span, |walker| walker.apply_setting(usage, &value));
        }
        let exported = export || self.state.variables.get(name).is_some_and(|old| old.exported);
        self.state.set(name, Some(Variable { values: values.into(), exported }));
    }

    /// `NAME=value` as an argument of `env` or `export`.
    pub fn export(&mut self, argument: &Argument) {
        match argument.split_once('=') {
            Some((name, value)) => self.assign(&name, vec![value.value], true, &argument.span),
            None => self.undescribed(&argument.span),
        }
    }

    pub(super) fn set_positional(&mut self, arguments: &[Argument]) {
        self.spend(self.state.size());
        let values = arguments.iter().map(|argument| argument.value.clone()).collect();
        self.state.set("@", Some(Variable { values, exported: false }));
    }

    pub(super) fn make_local(&mut self, name: &str) {
        if let Some(locals) = self.locals.last_mut() {
            locals.push((name.to_owned(), self.state.variables.get(name).cloned()));
        }
    }

    /// `export`, `declare`, `local`, `readonly` and `typeset`.
    pub(super) fn declaration(
        &mut self,
        arguments: &[Argument],
        assignments: &[Assignment],
    ) -> Value {
        let Some((builtin, rest)) = arguments.split_first() else { return Value::default() };
        let (options, operands): (Vec<_>, Vec<_>) =
            rest.iter().partition(|argument| argument.text.starts_with(['-', '+']));
        let given: HashSet<_> = options.iter().flat_map(|option| option.text.chars()).collect();
        let has = |letters: &str| letters.chars().any(|letter| given.contains(&letter));
        if self.lacks(&builtin.text) {
            return Value::default();
        }
        if assignments.is_empty() && (operands.is_empty() || (has("pF") && !builtin.is("export"))) {
            if has("fF") || builtin.is("local") || builtin.is("readonly") {
                return Value::unknown();
            }
            let span = builtin.span.clone();
            return self.at_site(arguments, &span, |walker| walker.print_variables(&operands));
        }
        // A reference to another variable, or a function that child shells inherit.
        if has("n") || (has("f") && (builtin.is("export") || has("x"))) {
            self.undescribed(&builtin.span);
        }
        let export = builtin.is("export") || has("x");
        let is_local = !builtin.is("export") && !builtin.is("readonly") && !has("g");
        let operand_names =
            operands.iter().map(|operand| operand.text.split('=').next().unwrap_or_default());
        let names: Vec<_> = assignments
            .iter()
            .map(|assignment| assignment.name.as_str())
            .chain(operand_names)
            .collect();
        for name in &names {
            if is_local {
                self.make_local(name);
            }
            if has("ilu") {
                self.special.insert((*name).to_owned());
            }
        }
        // Unlike plain assignments, these are all expanded before any takes effect.
        let values: Vec<_> =
            assignments.iter().map(|assignment| self.assigned(assignment)).collect();
        for (assignment, values) in assignments.iter().zip(values) {
            if !assignment.array && (has("aA") || values.iter().any(is_array_text)) {
                self.undescribed(&assignment.span);
            }
            self.assign(&assignment.name, values, export, &assignment.span);
        }
        for operand in &operands {
            if let Some((name, value)) = operand.split_once('=') {
                if has("aA") || is_array_text(&value.value) {
                    self.undescribed(&operand.span);
                }
                self.assign(&name, vec![value.value], export, &operand.span);
            } else if !is_name(&operand.text) {
                self.undescribed(&operand.span);
            } else if is_local && !self.locals.is_empty() {
                self.assign(&operand.text, vec![Value::unknown()], export, &operand.span);
            } else if let Some(old) = self.state.variables.get(&*operand.text).cloned() {
                self.state
                    .set(&operand.text, Some(Variable { exported: export || old.exported, ..old }));
            }
        }
        if builtin.is("readonly") || has("r") {
            self.special.extend(names.into_iter().map(str::to_owned));
        }
        Value::default()
    }
}
