//! What is known of the objects that PowerShell keeps in variables and passes along pipelines.

use std::rc::Rc;

use crate::syntax::powershell::Block;
use crate::value::{Piece, Taint, Value};

/// One object, or any number of like ones if its value is not known exactly.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Item {
    /// A string, a number or parsed data: nothing that a method could do harm with.
    Text(Value),
    /// A file or a folder, by its path.
    File(Value),
    /// Its keys are in lower case.
    Table(Rc<[(String, Vec<Item>)]>),
    Block(Rc<Block>),
    Type(String),
    /// An object of this type.
    Instance(String),
    /// Any object at all.
    Object(Taint),
}

impl Item {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(Value::text(text))
    }

    pub fn token() -> Self {
        Self::Text(Piece::Token.into())
    }

    pub fn unknown(origin: Taint) -> Self {
        Self::Text(Value::unknown().with_origin(origin))
    }

    pub fn origin(&self) -> Taint {
        match self {
            Self::Text(value) | Self::File(value) => value.origin,
            Self::Table(entries) => {
                entries.iter().map(|it| origin(&it.1)).max().unwrap_or_default()
            }
            Self::Object(origin) => *origin,
            Self::Block(_) | Self::Type(_) | Self::Instance(_) => Taint::Local,
        }
    }

    /// What it is as a string.
    pub fn value(&self) -> Value {
        match self {
            Self::Text(value) | Self::File(value) => value.clone(),
            _ => Value::unknown().with_origin(self.origin()),
        }
    }

    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Text(value) | Self::File(value) => value.literal(),
            _ => None,
        }
    }

    pub fn is_data(&self) -> bool {
        match self {
            Self::Table(entries) => entries.iter().flat_map(|it| &it.1).all(Self::is_data),
            other => matches!(other, Self::Text(_)),
        }
    }

    /// Roughly the bytes that it takes, counting what it shares.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(value) | Self::File(value) => value.size(),
            Self::Table(entries) => entries.iter().map(|it| 64 + size(&it.1)).sum::<usize>() + 64,
            _ => size_of::<Self>(),
        }
    }

    /// How many tables lie inside each other.
    pub fn depth(&self) -> usize {
        let Self::Table(entries) = self else { return 0 };
        1 + entries.iter().flat_map(|it| &it.1).map(Self::depth).max().unwrap_or_default()
    }
}

pub(super) fn origin(items: &[Item]) -> Taint {
    items.iter().map(Item::origin).max().unwrap_or_default()
}

pub(super) fn size(items: &[Item]) -> usize {
    items.iter().map(Item::size).sum()
}

pub(super) fn literal(items: &[Item]) -> Option<&str> {
    if let [only] = items { only.literal() } else { None }
}

pub(super) fn joined(items: &[Item], separator: &str) -> Value {
    let mut value = Value::default();
    for (index, item) in items.iter().enumerate() {
        value.push_text(if index > 0 { separator } else { "" });
        value.append(item.value());
    }
    value
}

/// Anything that is no more dangerous than these.
pub(super) fn anything_like(items: &[Item]) -> Item {
    let origin = origin(items);
    if items.iter().all(Item::is_data) {
        Item::unknown(origin)
    } else if items.iter().all(|item| matches!(item, Item::File(_))) {
        Item::File(Value::unknown().with_origin(origin))
    } else {
        Item::Object(origin)
    }
}

/// Some of these, or none, or each several times.
pub(super) fn some_of(items: &[Item]) -> Vec<Item> {
    let some = |item: &Item| match item {
        Item::File(path) if path.literal().is_some() => item.clone(),
        Item::File(paths) => Item::File(paths.any_line()),
        Item::Text(lines) => Item::Text(lines.any_line()),
        other => anything_like(std::slice::from_ref(other)),
    };
    let mut items = Vec::from_iter(items.iter().map(some));
    items.dedup();
    items
}

/// What is known of objects that are either of these.
pub(super) fn either(one: &[Item], other: &[Item]) -> Vec<Item> {
    match (one, other) {
        _ if one == other => one.to_vec(),
        ([Item::Text(one)], [Item::Text(other)]) => vec![Item::Text(one.either(other))],
        _ => vec![anything_like(&[one, other].concat())],
    }
}
