//! Finds the values in a call's arguments that may be targets, wherever they sit.

use sneck_core::Json;

use crate::definition::{Schema, ToolDefinition};
use crate::vocabulary::keys::{self, IDENTITY_KEYS, KeyRole};

/// A string, number or flag, or a whole command, with what its key says about it.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub role: KeyRole,
    pub key: &'a str,
    pub value: &'a Json,
    pub schema: Schema<'a>,
    /// The object that holds it.
    pub holder: &'a Json,
    /// The schema has the argument, or there is no schema to tell. A server may ignore the others.
    pub declared: bool,
    pub top_level: bool,
}

impl<'a> Argument<'a> {
    pub fn text(&self) -> Option<&'a str> {
        match self.value {
            Json::String(text) | Json::Number(text) => Some(text),
            _ => None,
        }
    }

    /// The strings of a value that is a string or a list of them.
    pub fn strings(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        std::iter::once(self.value).chain(self.value.items()).filter_map(Json::as_str)
    }
}

/// In order. The arguments that one object holds are not split up by those nested in it.
pub fn find<'a>(arguments: &'a Json, schema: Schema<'a>) -> Vec<Argument<'a>> {
    let top = Argument {
        role: KeyRole::Other,
        key: "",
        value: arguments,
        schema,
        holder: arguments,
        declared: true,
        top_level: true,
    };
    let mut found = Vec::new();
    let mut objects = Vec::new();
    value(top, &mut found, &mut objects);
    let mut next = 0;
    while let Some(&object) = objects.get(next) {
        members(object, std::ptr::eq(object.value, arguments), &mut found, &mut objects);
        next += 1;
    }
    found
}

fn members<'a>(
    object: Argument<'a>,
    top_level: bool,
    found: &mut Vec<Argument<'a>>,
    objects: &mut Vec<Argument<'a>>,
) {
    let given = object.value.members().iter().map(|(key, value)| (key.as_str(), value));
    // The server fills in what the agent leaves out.
    let defaults = object.schema.keys().filter(|_| top_level).filter_map(|key| {
        let default = object.schema.member(key).default_value()?;
        object.value.get(key).is_none().then_some((key, default))
    });
    for (key, member) in given.chain(defaults) {
        let schema = object.schema.member(key);
        let spelling = keys::spelling(key);
        let names_someone =
            matches!(object.role, KeyRole::Recipient | KeyRole::Party | KeyRole::Destination)
                && IDENTITY_KEYS.contains(&spelling.as_str());
        let role = match keys::role(&spelling) {
            _ if names_someone => object.role,
            KeyRole::Text if object.role == KeyRole::Amount && spelling == "value" => {
                KeyRole::Amount
            }
            KeyRole::Path if matches!(object.role, KeyRole::Input | KeyRole::Output) => object.role,
            KeyRole::Text => schema.role_by_format().unwrap_or(KeyRole::Text),
            KeyRole::Other => schema.role().unwrap_or(KeyRole::Other),
            role => role,
        };
        let declared = object.declared && (!top_level || schema.exists() || !schema.is_known());
        let holder = object.value;
        let argument = Argument { role, key, value: member, schema, holder, declared, top_level };
        value(argument, found, objects);
    }
}

fn value<'a>(at: Argument<'a>, found: &mut Vec<Argument<'a>>, objects: &mut Vec<Argument<'a>>) {
    let is_scalar = |item: &Json| !matches!(item, Json::Array(_) | Json::Object(_));
    match (at.value, at.role) {
        (Json::Array(words), KeyRole::Command | KeyRole::Argv) if words.iter().all(is_scalar) => {
            found.push(at);
        }
        (Json::Array(items), _) => {
            let schema = at.schema.item();
            let role =
                if at.role == KeyRole::Other { schema.role() } else { None }.unwrap_or(at.role);
            for item in items {
                value(Argument { value: item, schema, role, ..at }, found, objects);
            }
        }
        (Json::Object(_), role) => {
            if role == KeyRole::Environment || role.is_path() {
                found.push(at);
            }
            objects.push(at);
        }
        (Json::Null, _)
        | (_, KeyRole::Text)
        | (Json::Number(_) | Json::Bool(_), KeyRole::Other) => {}
        _ => found.push(at),
    }
}

/// The parameters that are taken for targets, each with a word for what it holds.
pub fn targets(definition: &ToolDefinition) -> impl Iterator<Item = (&str, &'static str)> {
    let schema = Schema::of(Some(definition));
    schema.keys().filter_map(move |key| {
        let role = match keys::role(&keys::spelling(key)) {
            KeyRole::Other => schema.member(key).role()?,
            role => role,
        };
        let what = match role {
            role if role.is_path() => "path",
            KeyRole::Url | KeyRole::Host => "host",
            KeyRole::Recipient => "recipient",
            KeyRole::Sql => "SQL",
            KeyRole::Command | KeyRole::Commands => "command",
            _ => return None,
        };
        Some((key, what))
    })
}

/// The arguments, grouped by the object that holds them.
pub fn by_holder<'b, 'a>(found: &'b [Argument<'a>]) -> impl Iterator<Item = &'b [Argument<'a>]> {
    found.chunk_by(|one, other| std::ptr::eq(one.holder, other.holder))
}
