//! Writes YAML, and adds it to a person's file without touching the rest.

use std::fmt::Write;

use serde_json::Value;
use sneck_core::pasted::is_false_space;

use super::without_bom;

/// The value as YAML on one line, quoted wherever a reader could take it for something else.
pub(crate) fn flow_yaml(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(flow_yaml).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) => {
            let member =
                |(key, value): (&String, _)| format!("{}: {}", quoted(key), flow_yaml(value));
            format!("{{ {} }}", members.iter().map(member).collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

fn quoted(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "_-.".contains(character))
        && !["true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf", "infinity"]
            .iter()
            .any(|keyword| text.eq_ignore_ascii_case(keyword));
    if is_plain {
        return text.to_owned();
    }
    let mut out = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            _ if sneck_core::text::is_hidden(character)
                || is_false_space(character)
                || matches!(character, '\u{fffe}' | '\u{ffff}') =>
            {
                let _ = write!(out, "\\U{:08x}", u32::from(character));
            }
            _ => out.push(character),
        }
    }
    out + "\""
}

/// The ways to add the entries: to a block list, to a list in brackets, or under a new key.
pub(crate) fn insertions(text: &str, key: &str, entries: &[String]) -> Vec<String> {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let block = |indent: &str| {
        entries.iter().map(|entry| format!("{indent}- {entry}{newline}")).collect::<String>()
    };
    let ended = |head: &str| match without_bom(head) {
        open if !open.is_empty() && !open.ends_with('\n') => format!("{head}{newline}"),
        _ => head.to_owned(),
    };
    let mut ways = Vec::new();
    for (at, _) in text.rmatch_indices(key).take(8) {
        let (before, rest) = text.split_at(at);
        let (line, after) = rest.split_at(rest.find('\n').map_or(rest.len(), |end| end + 1));
        let next_item = after
            .lines()
            .find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        let indent = next_item.and_then(|line| line.split_once('-')).map(|(indent, _)| indent);
        let indent = indent.filter(|indent| indent.trim().is_empty()).unwrap_or("  ");
        ways.push(format!("{}{}{after}", ended(&[before, line].concat()), block(indent)));
        if let Some((key, items)) = rest.split_once('[') {
            ways.push(format!("{before}{key}[{}, {items}", entries.join(", ")));
        }
    }
    ways.push(format!("{}{key}:{newline}{}", ended(text), block("  ")));
    if let Some((before, members)) = text.split_once('{') {
        ways.push(format!("{before}{{ {key}: [{}],{members}", entries.join(", ")));
    }
    ways
}
