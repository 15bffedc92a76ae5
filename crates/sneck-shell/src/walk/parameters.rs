//! The values of `$name`, `${name...}` and arithmetic.

use std::rc::Rc;

use sneck_core::System;
use sneck_core::text::matches;

use super::Walker;
use crate::syntax::{Parameter, Span, Word, is_name};
use crate::value::{Argument, Piece, Taint, Value};

/// Removing a pattern takes time quadratic in the text, so a longer one becomes unknown.
const MAX_TRIMMED: usize = 512;

/// Bash runs a substitution in an array subscript even if it arrives as quoted text.
fn hides_substitution(value: &Value) -> bool {
    let text = value.spelled("");
    text.split_once('[')
        .is_some_and(|(_, subscript)| subscript.contains("$(") || subscript.contains('`'))
}

impl Walker<'_> {
    pub(super) fn lookup(&mut self, name: &str) -> Rc<[Value]> {
        if let Some(variable) = self.state.variables.get(name) {
            return Rc::clone(&variable.values);
        }
        let value = match (name, &*self.state.directories) {
            ("HOME", _) => Value::text(self.surroundings.user_home.clone()),
            ("PWD", [Some(directory)]) if !directory.glob => Value::text(directory.path.normal()),
            // macOS always sets it.
            ("TMPDIR", _) if self.surroundings.system == System::MacOs => {
                let temp = self.surroundings.temp.last();
                temp.map_or_else(Value::unknown, |temp| Value::text(format!("{temp}/")))
            }
            ("PATH", _) => Value::text("/usr/bin:/bin"),
            // Whatever its number, this is the shell's own last job.
            ("!", _) => Value::text("%+"),
            ("$" | "?" | "#" | "RANDOM" | "SECONDS" | "UID" | "EUID" | "PPID" | "BASHPID", _)
            | ("USER" | "LOGNAME" | "HOSTNAME" | "LINENO" | "EPOCHSECONDS" | "PIPESTATUS", _) => {
                Piece::Token.into()
            }
            _ if self.is_secret(name) => Value::unknown().with_origin(Taint::Secret),
            _ => Value::unknown(),
        };
        [value].into()
    }

    pub(super) fn scalar(&mut self, name: &str) -> Value {
        self.lookup(name).first().cloned().unwrap_or_default()
    }

    pub(super) fn parameter(&mut self, parameter: &Parameter, span: &Span) -> Vec<Value> {
        let Parameter { name, prefix, subscript, operator, operand } = parameter;
        let selector = subscript.as_ref().map(|subscript| subscript.bare().unwrap_or_default());
        if let Some(subscript) = subscript {
            self.arithmetic(subscript);
        }
        let mut values = match (name.as_str(), selector, name.parse::<usize>()) {
            ("@" | "*", ..) => self.lookup("@").to_vec(),
            (_, Some("@" | "*"), _) => self.lookup(name).to_vec(),
            (_, Some(index), _) => vec![self.element(name, index.parse().ok())],
            (.., Ok(position)) => vec![self.element("@", position.checked_sub(1))],
            _ => vec![self.scalar(name)],
        };
        values = self.zsh_array(parameter).unwrap_or(values);
        let operand = self.expand_one(operand);
        if *operator == ":" {
            self.check_arithmetic(&operand, span);
        }
        if *prefix == Some('!') && selector.is_none() {
            let name = operand.with(self.scalar(name));
            self.check_evaluated(&[name.with_text("-v"), name], &[]);
        }
        if *operator == "@" && operand.is("P") {
            self.undescribed(span);
        }
        match prefix {
            Some('#') => return vec![Piece::Token.into()],
            // These give names or keys, and no value.
            Some(_) if selector.is_some() || matches!(*operator, "*" | "@") => {
                return vec![Value::unknown()];
            }
            Some(_) => {
                let name = self.scalar(name);
                let is_hidden = matches!(*operator, ":+" | "+");
                return vec![if is_hidden { Value::unknown() } else { self.named_by(&name) }];
            }
            None if operator.is_empty() => return values,
            None if *operator == ":"
                && (selector.is_some() || matches!(name.as_str(), "@" | "*")) =>
            {
                return vec![Value::unknown()];
            }
            None if values.is_empty() => values.push(Value::default()),
            None => {}
        }
        let is_empty = || values.iter().all(|value| value.pieces.is_empty());
        self.state.unreachable |= self.failing.is_some() && *operator == ":?" && is_empty();
        if name == "TMPDIR" && *operator == ":-" && !self.state.variables.contains_key(name) {
            return vec![operand.value];
        }
        if !self.spend(values.len() * (operand.value.size() + MAX_TRIMMED)) {
            return Vec::new();
        }
        let values: Vec<_> =
            values.into_iter().map(|value| operate(value, operator, &operand.value)).collect();
        if operator.ends_with('=') {
            self.assign(name, values.clone(), false, span);
        }
        values
    }

    fn element(&mut self, name: &str, index: Option<usize>) -> Value {
        let values = self.lookup(name);
        self.spend(values.len());
        // An element that is not known exactly may be several, which shifts all after it.
        let is_exact = |index| values.iter().take(index).all(|value| value.literal().is_some());
        match index.filter(|&index| is_exact(index)) {
            Some(index) => values.get(index).cloned().unwrap_or_default(),
            None => Value::unknown()
                .with_origin(values.iter().map(|value| value.origin).max().unwrap_or_default()),
        }
    }

    pub(super) fn arithmetic(&mut self, expression: &Word) {
        let expression = self.expand_one(expression);
        self.evaluate(&expression);
    }

    pub(super) fn evaluate(&mut self, expression: &Argument) {
        self.check_arithmetic(expression, &expression.span);
        let text = expression.value.spelled(" ");
        if ["=", "++", "--"].iter().any(|operator| text.contains(operator)) {
            let names = text.split(|next: char| !next.is_ascii_alphanumeric() && next != '_');
            for name in names.filter(|name| is_name(name)) {
                let value = self.scalar(name);
                let is_path = value.spelled("").contains('/');
                let value = if is_path { Value::unknown() } else { Piece::Token.into() };
                self.assign(name, vec![value], false, &expression.span);
            }
        }
    }

    /// Arithmetic evaluates the variables that it names, and text in them may run a command.
    fn check_arithmetic(&mut self, expression: &Argument, span: &Span) {
        let variables = Rc::clone(&self.state.variables);
        let text = expression.value.spelled(" ");
        let named = text.split(|next: char| !next.is_ascii_alphanumeric() && next != '_');
        let named: Vec<_> = named.filter_map(|name| variables.get(name)).collect();
        let is_number = |value: &Value| {
            value.pieces.iter().all(|piece| matches!(piece, Piece::Text(_) | Piece::Token))
                && !value
                    .spelled("")
                    .contains(|next: char| next.is_alphabetic() || "_[".contains(next))
        };
        let mut values = named.iter().flat_map(|variable| variable.values.iter());
        if expression.value.has_unknown()
            || hides_substitution(&expression.value)
            || !values.all(|value| self.spend(value.size()) && is_number(value))
        {
            self.undescribed(span);
        }
    }

    /// For tests, in which `-v` and these operators evaluate the words beside them.
    pub(super) fn check_evaluated(&mut self, arguments: &[Argument], operators: &[&str]) {
        for (left, right) in arguments.iter().zip(arguments.iter().skip(1)) {
            if left.is("-v") {
                if !is_name(&right.text) {
                    self.check_arithmetic(right, &right.span);
                }
            } else if operators.contains(&&*left.text) {
                self.check_arithmetic(right, &right.span);
            } else if operators.contains(&&*right.text) {
                self.check_arithmetic(left, &left.span);
            }
        }
    }
}

fn operate(value: Value, operator: &str, operand: &Value) -> Value {
    let is_empty = value.pieces.is_empty();
    let result = match operator {
        ":?" | "?" => Some(value.clone()),
        ":-" | ":=" if is_empty => Some(operand.clone()),
        ":-" | ":=" | "-" | "=" if !is_empty && !value.has_unknown() => Some(value.clone()),
        ":+" | "+" if !is_empty && value.is_spelled_out() => Some(operand.clone()),
        ":+" | "+" => return Value::unknown(),
        ":" if value.pieces == [Piece::Token] => Some(value.clone()),
        ":" => {
            value.literal().zip(operand.literal()).and_then(|(text, range)| substring(text, range))
        }
        "#" | "##" | "%" | "%%" => {
            operand.literal().and_then(|pattern| trim(&value, operator, pattern))
        }
        _ => None,
    };
    result.unwrap_or_else(Value::unknown).with_origin(value.origin.max(operand.origin))
}

fn substring(text: &str, range: &str) -> Option<Value> {
    // A leading zero makes a number octal.
    let number =
        |digits: &str| digits.parse::<usize>().ok().filter(|number| number.to_string() == digits);
    let (start, length) = range
        .split_once(':')
        .map_or((range, Some(usize::MAX)), |(start, length)| (start, number(length)));
    Some(Value::text(text.chars().skip(number(start)?).take(length?).collect::<String>()))
}

fn trim(value: &Value, operator: &str, pattern: &str) -> Option<Value> {
    if pattern.contains(['?', '[']) || pattern.len() > MAX_TRIMMED {
        return None;
    }
    let from_start = operator.starts_with('#');
    let Some(text) = value.literal().filter(|text| text.len() <= MAX_TRIMMED) else {
        let mut trimmed = value.clone();
        match trimmed.pieces.last_mut()? {
            Piece::Glob(text) if !from_start => text.truncate(text.strip_suffix(pattern)?.len()),
            _ if operator == "##" && pattern == "*/" && !value.has_unknown() => {
                return Some(Piece::Token.into());
            }
            _ => return None,
        }
        return Some(trimmed);
    };
    let halves = (0..=text.len()).filter_map(|cut| text.split_at_checked(cut));
    let halves = halves.map(|(start, end)| if from_start { (start, end) } else { (end, start) });
    let kept = halves.filter(|(removed, _)| matches(pattern, removed)).map(|(_, kept)| kept);
    let kept = if operator.len() == 2 {
        kept.min_by_key(|kept| kept.len())
    } else {
        kept.max_by_key(|kept| kept.len())
    };
    Some(Value::text(kept.unwrap_or(text)))
}
