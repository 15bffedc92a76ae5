//! Tells secrets from settings, in variables and in programs' configuration files.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use sneck_core::Json;

use crate::secrets::{looks_random, naming};
use crate::{redact_text, scrub};

/// An XML element that holds only text.
static ELEMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"<([A-Za-z0-9_.-]+)([^<>]*)>((?:[^<]|<!\[CDATA\[(?s:.*?)\]\]>|<!--(?s:.*?)-->)*)</")
        .ok()
});

/// Whether this variable or setting holds a secret.
pub fn is_secret(name: &str, value: &str) -> bool {
    !is_switch(value) && scrub(&Json::object([(name, value.into())])).is_some()
}

/// The text with the user and password taken out of each URL.
pub fn without_logins(text: &str) -> String {
    let parts = text.split("://").enumerate().map(|(index, part)| {
        let authority = part.split(['/', ' ', '\n', '"', '<']).next().unwrap_or_default();
        authority.rfind('@').filter(|_| index > 0).and_then(|at| part.get(at + 1..)).unwrap_or(part)
    });
    parts.collect::<Vec<_>>().join("://")
}

/// A file of JSON, XML or lines of keys and values, with each secret's value left empty.
pub fn without_secrets(text: &str) -> String {
    let start = text.trim_start_matches('\u{feff}').trim_start();
    if start.starts_with('{') {
        let json = Json::parse(start).unwrap_or(Json::Object(Vec::new()));
        let clean = in_json("", &json);
        if clean == json && !json.members().is_empty() { text.into() } else { clean.to_string() }
    } else if start.starts_with('<') {
        in_xml(text).unwrap_or_default()
    } else {
        in_lines(text)
    }
}

fn is_switch(value: &str) -> bool {
    ["0", "1", "true", "false", "yes", "no", "on", "off"]
        .iter()
        .any(|it| value.eq_ignore_ascii_case(it))
}

/// In a file that is kept for credentials, less is enough than in any other text.
fn is_withheld(name: &str, value: &str) -> bool {
    let value = value.trim().trim_matches(['"', '\'']);
    let variable = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    let is_reference = variable.is_some_and(|name| !name.contains('-'));
    let is_telling = |word: &str| naming(word).is_some() || word.eq_ignore_ascii_case("key");
    let is_named = naming(name).is_some()
        || name.ends_with("AuthIdent")
        || name.rsplit(['.', '_', '-']).next().is_some_and(is_telling);
    let is_bare_key = value.len() >= 16 && !value.contains([' ', ':', '.']) && looks_random(value);
    !value.is_empty() && !is_switch(value) && !is_reference && (is_named || is_bare_key)
}

fn cleaned(text: &str) -> String {
    redact_text(&without_logins(text)).into_string()
}

fn in_json(name: &str, value: &Json) -> Json {
    match value {
        Json::String(text) if is_withheld(name, text) => "".into(),
        Json::String(text) => Json::String(cleaned(text)),
        Json::Array(items) => Json::Array(items.iter().map(|item| in_json(name, item)).collect()),
        Json::Object(members) => {
            Json::Object(members.iter().map(|(key, it)| (key.clone(), in_json(key, it))).collect())
        }
        other => other.clone(),
    }
}

fn in_xml(text: &str) -> Option<String> {
    let element = |found: &Captures| {
        let (whole, [name, attributes, content]) = found.extract();
        // Maven gives a header's content as a `value`.
        match name == "value" || is_withheld(name, content) {
            true => format!("<{name}{attributes}></"),
            false => whole.to_owned(),
        }
    };
    Some(cleaned(&ELEMENT.as_ref()?.replace_all(text, element)))
}

fn in_lines(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut clean, mut lines) = (String::new(), text.split_inclusive('\n').peekable());
    while let Some(line) = lines.next() {
        let content = line.trim_end();
        let separator = [content.find('='), content.find(": ")].into_iter().flatten().min();
        // A file of properties may also part a key from its value by a bare colon or a space.
        let separator = separator.or_else(|| {
            content.get(indent(line)..)?.find([':', ' ', '\t']).map(|at| at + indent(line))
        });
        let (key, rest) = content.split_at(separator.unwrap_or(content.len()));
        let (mark, value) = rest.split_at_checked(1).unwrap_or_default();
        let name = key.trim().trim_matches(['"', '\'']);
        let is_begun_below =
            ["", "\"\"\"", "'''"].contains(&value.trim()) && naming(name).is_some();
        if !is_withheld(name, value) && !is_begun_below {
            clean += &if value.trim().starts_with("${") { line.into() } else { cleaned(line) };
            continue;
        }
        let is_quoted = value.trim().starts_with(['"', '\'']) || rest.starts_with(": ");
        let end = line.get(content.len()..).unwrap_or_default();
        clean.extend([key, mark, if is_quoted { " \"\"" } else { "" }, end]);
        // The value may go on: after a backslash, further in, or up to its closing quotes.
        let quotes = |line: &str| line.matches("\"\"\"").count() + line.matches("'''").count();
        let (mut last, mut is_open) = (content, quotes(content) % 2 == 1);
        while let Some(next) = lines.next_if(|next| {
            is_open
                || last.ends_with('\\')
                || !next.trim().is_empty() && indent(next) > indent(line)
        }) {
            (last, is_open) = (next.trim_end(), is_open && quotes(next) == 0);
        }
    }
    clean
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_withheld_however_it_is_written() {
        for (written, expected) in [
            ("\u{feff}a=1\r\n//h/:_authToken=tea\r\n", "\u{feff}a=1\r\n//h/:_authToken=\r\n"),
            ("; _auth = tea\nalways-auth=true", "; _auth =\nalways-auth=true"),
            ("//h/:_authToken=${NPM_TOKEN}\n", "//h/:_authToken=${NPM_TOKEN}\n"),
            ("index-url = https://me:t@ea@h/simple\n", "index-url = https://h/simple\n"),
            ("a:\n  npmAuthIdent: me:tea\n  b: c\n", "a:\n  npmAuthIdent: \"\"\n  b: c\n"),
            ("npmAuthToken: >\n  tea\nb: c\n", "npmAuthToken: \"\"\nb: c\n"),
            ("password =\n  tea\nb = c\n", "password =\nb = c\n"),
            ("gpr.key=t\\\nea\nrepoPassword tea\nb=c", "gpr.key=\nrepoPassword \nb=c"),
            ("token = \"\"\"\ntea\n\"\"\"\nb = 1\n", "token = \"\"\nb = 1\n"),
            (
                "<a><password>\n<![CDATA[<tea]]></password><b>c</b></a>",
                "<a><password></password><b>c</b></a>",
            ),
            (r#"{"auths":{"h":{"auth":"tea"}},"b":"c"}"#, r#"{"auths":{"h":{"auth":""}},"b":"c"}"#),
            (r#"{"auth":"tea""#, "{}"),
        ] {
            assert_eq!(without_secrets(written), expected);
        }
    }

    #[test]
    fn a_switch_or_a_path_is_no_secret() {
        for (name, value, expected) in [
            ("DB_PASSWORD", "tea", true),
            ("DATABASE_URL", "postgres://app:n0t-f0r-y0u@db/app", true),
            ("DATABASE_URL", "postgres://db/app", false),
            ("SKIP_AUTH", "True", false),
            ("PWD", "/srv/app", false),
        ] {
            assert_eq!(is_secret(name, value), expected, "{name}");
        }
    }
}
