//! Parts of configs as a person may see them.

use std::path::Path;

use sneck_core::Json;
use sneck_core::text::shortened;

const SECRET_NAME_ENDINGS: [&str; 9] = [
    "token",
    "secret",
    "password",
    "passwd",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "authorization",
];

pub fn path(path: &Path) -> String {
    match std::env::home_dir().and_then(|home| path.strip_prefix(home).ok()) {
        Some(below) => format!("~{}{}", std::path::MAIN_SEPARATOR, below.display()),
        None => path.display().to_string(),
    }
}

/// A server's URL without the parts that may hold a key.
pub fn url(url: &str) -> String {
    sneck_mcp::remote::ServerUrl::parse(url).map_or("a remote server".into(), |url| url.shown())
}

/// A command line without its secrets.
pub fn command(words: &[String]) -> String {
    let mut previous = "";
    let mut shown = Vec::new();
    for word in words {
        let (key, value) = option(previous, word);
        shown.push(match is_secret(key, value) {
            true => word.replace(value, "[secret]"),
            false => word.clone(),
        });
        previous = word;
    }
    shortened(&shown.join(" "), 2000).into_owned()
}

pub(crate) fn is_secret(key: &str, value: &str) -> bool {
    let last_word = value.rsplit(' ').next().unwrap_or_default().trim_matches(['"', '\'']);
    let is_reference = ["${", "$(", "{env:", "{file:", "op://"].iter().any(|it| value.contains(it))
        || value.matches('`').count() > 1
        || last_word.starts_with(['$', '<'])
        || last_word.starts_with('%') && last_word.ends_with('%');
    if value.len() < 8 || is_reference {
        // Its name says nothing then, but a token of a known shape may stand beside the reference.
        let mut words = value.split(|it: char| !it.is_ascii_alphanumeric() && !"-_.".contains(it));
        return is_reference && words.any(|word| sneck_flow::scrub(&Json::from(word)).is_some());
    }
    let name: String = key.chars().filter(char::is_ascii_alphanumeric).collect();
    let is_named_so = SECRET_NAME_ENDINGS.iter().any(|end| name.to_lowercase().ends_with(end))
        || may_name_a_secret(key) && is_opaque(value);
    let is_placeholder = ["your", "example", "xxxx", "changeme", "placeholder"]
        .iter()
        .any(|mark| value.to_lowercase().contains(mark));
    let is_variable_name = value.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    is_named_so && !is_placeholder && !is_variable_name && !value.starts_with(['/', '~', '.'])
        || sneck_flow::scrub(&Json::from(value)).is_some()
}

/// `BRAVE_KEY` does, and so does `JIRA_PROJECT_KEY`: only the value tells them apart.
fn may_name_a_secret(key: &str) -> bool {
    let key = key.to_lowercase();
    let last_word = key.rsplit(['_', '-', '.']).next().unwrap_or_default();
    ["key", "pat", "auth", "pass", "pwd", "credential", "credentials"].contains(&last_word)
        && !key.contains("publi")
}

/// Long, and with digits among its letters throughout, as no name that a person chose is.
fn is_opaque(value: &str) -> bool {
    let runs = value.split(|it: char| !it.is_ascii_digit()).filter(|run| !run.is_empty());
    let longest_word = value.split(['-', '_']).map(str::len).max().unwrap_or_default();
    value.len() >= 20
        && longest_word >= 12
        && runs.count() >= 3
        && value.chars().all(|it| it.is_ascii_alphanumeric() || "-_=+".contains(it))
}

/// The name and the value in `--name value`, `--name=value` or `NAME=value`.
pub(crate) fn option<'a>(previous: &'a str, word: &'a str) -> (&'a str, &'a str) {
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    let pair = word.split_once('=').filter(|(name, _)| is_name(name));
    let is_value = previous.starts_with('-') && !previous.contains('=') && !word.starts_with('-');
    pair.unwrap_or((if is_value { previous } else { "" }, word))
}
