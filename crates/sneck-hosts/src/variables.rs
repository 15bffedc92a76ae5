//! The variables that agents fill in where their settings name them.

use std::env;
use std::path::Path;

use anyhow::Context;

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
    match expanded.strip_prefix('~').filter(|below| below.is_empty() || below.starts_with('/')) {
        Some(below) => Ok(user_home().context("there is no home directory")? + below),
        None => Ok(expanded),
    }
}
