use sneck_core::Json;
use sneck_core::json::fold_key;

use super::{RuleSide, Wildcard, lower};

/// The values that one argument may have.
#[derive(Clone, Debug)]
pub(crate) struct ArgumentPattern {
    key: String,
    values: Vec<Wildcard>,
    side: RuleSide,
}

impl ArgumentPattern {
    pub fn new<'a>(key: &str, values: impl Iterator<Item = &'a str>, side: RuleSide) -> Self {
        let pattern = |value| match side {
            RuleSide::Restrict => Wildcard::new(lower(value)),
            RuleSide::Permit => Wildcard::new(value),
        };
        Self { key: fold_key(key), values: values.map(pattern).collect(), side }
    }

    /// To restrict, one of the argument's values must match; to permit, all of them.
    pub fn matches(&self, arguments: &Json) -> bool {
        let (mut some, mut all) = (false, true);
        visit(arguments, &self.key, &mut |value| {
            let matches = self.matches_scalar(value);
            some |= matches;
            all &= matches;
        });
        some && (all || self.side == RuleSide::Restrict)
    }

    fn matches_scalar(&self, value: &Json) -> bool {
        let text = match value {
            Json::String(text) | Json::Number(text) => text,
            Json::Bool(true) => "true",
            Json::Bool(false) => "false",
            _ => "null",
        };
        if self.side == RuleSide::Permit {
            return self.values.iter().any(|pattern| pattern.matches(text));
        }
        let (text, number) = (lower(text.trim()), text.parse::<f64>().ok());
        self.values.iter().any(|pattern| {
            pattern.matches(&text) || (number.is_some() && pattern.as_str().parse().ok() == number)
        })
    }
}

/// Visits the scalars at and below `key`, reading keys as the most forgiving server does.
fn visit(value: &Json, key: &str, scalar: &mut impl FnMut(&Json)) {
    match value {
        Json::Array(items) => items.iter().for_each(|item| visit(item, key, scalar)),
        Json::Object(members) => {
            for (name, member) in members {
                if let Some(rest) = below(key, name) {
                    visit(member, rest, scalar);
                }
            }
        }
        Json::Number(run) if key.is_empty() && run.contains(',') => {
            run.split(',').for_each(|number| scalar(&Json::Number(number.into())));
        }
        _ if key.is_empty() => scalar(value),
        _ => {}
    }
}

/// What is left of a dotted key inside the member `name`.
fn below<'a>(key: &'a str, name: &str) -> Option<&'a str> {
    if key.is_empty() {
        return Some(key);
    }
    let rest = if name.bytes().all(|byte| byte.is_ascii_graphic()) {
        key.split_at_checked(name.len()).filter(|(head, _)| head.eq_ignore_ascii_case(name))?.1
    } else {
        key.strip_prefix(&fold_key(name))?
    };
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') }
}
