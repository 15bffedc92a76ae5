//! The variables that agents fill in where their settings name them.

use std::env;
use std::path::{Path, is_separator};

use anyhow::Context;

/// On Windows, `Path` is `PATH`.
pub fn is_variable(written: &str, name: &str) -> bool {
    written == name || cfg!(windows) && written.eq_ignore_ascii_case(name)
}

/// Fills in `${NAME}`, `${env:NAME}`, `{env:NAME}`, `${NAME:-default}`, a value that is just
/// `$NAME`, the editors' own variables and a leading `~`.
pub fn expand(text: &str, project: &Path) -> anyhow::Result<String> {
    let user_home = || env::home_dir().map(|home| home.to_string_lossy().into_owned());
    let lookup = |name: &str| match name {
        "workspaceFolder" | "CLAUDE_PROJECT_DIR" => Some(project.to_string_lossy().into_owned()),
        "userHome" => user_home(),
        "pathSeparator" | "/" => Some("/".to_owned()),
        _ => env::var(name.strip_prefix("env:").unwrap_or(name)).ok(),
    };
    if let Some(value) = text.strip_prefix('$').and_then(|name| env::var(name).ok()) {
        return Ok(value);
    }
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('{') {
        let is_variable = before.ends_with('$') || after.starts_with("env:");
        let Some((variable, tail)) = after.split_once('}').filter(|_| is_variable) else {
            expanded.extend([before, "{"]);
            rest = after;
            continue;
        };
        let value = match variable.split_once(":-") {
            Some((name, default)) => {
                lookup(name).filter(|value| !value.is_empty()).unwrap_or_else(|| default.to_owned())
            }
            None => lookup(variable).with_context(|| format!("${{{variable}}} is not set here"))?,
        };
        expanded.extend([before.strip_suffix('$').unwrap_or(before), &value]);
        rest = tail;
    }
    expanded.push_str(rest);
    match expanded
        .strip_prefix('~')
        .filter(|below| below.is_empty() || below.starts_with(is_separator))
    {
        Some(below) => Ok(user_home().context("there is no home directory")? + below),
        None => Ok(expanded),
    }
}

/// The variables in an entry's `envFile`. As in the editors, nothing in a value is filled in.
pub fn in_env_file(text: &str) -> Vec<(String, String)> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let (mut variables, mut rest) = (Vec::new(), text.as_str());
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        let whole = std::mem::replace(&mut rest, next);
        let Some((name, plain)) = line.split_once('=') else { continue };
        let from_value = whole.get(name.len() + 1..).unwrap_or_default();
        let name = name.trim().trim_start_matches("export ").trim();
        if name.is_empty() || name.contains(['#', ' ']) {
            continue;
        }
        let quoted = ['"', '\'', '`'].into_iter().find_map(|quote| {
            let inside = from_value.trim_start_matches([' ', '\t']).strip_prefix(quote)?;
            let (value, after) = inside.split_once(quote)?;
            rest = after.split_once('\n').unwrap_or_default().1;
            Some(if quote == '"' { value.replace("\\n", "\n") } else { value.to_owned() })
        });
        let unquoted = || plain.split(" #").next().unwrap_or_default().trim().to_owned();
        variables.push((name.to_owned(), quoted.unwrap_or_else(unquoted)));
    }
    variables
}
