//! In the text of a credential file every value is hidden but a setting's, however it looks: an
//! edit may hold a short password and nothing else.

use std::ops::Range;

use memchr::memmem;
use sneck_core::Json;

use crate::runs::span;
use crate::secrets::ordinary::{is_host, is_place, is_setting};
use crate::words::{any_in, name_words};

const PATH_KEYS: &[&str] =
    &["path", "file_path", "filePath", "absolute_path", "file", "filename", "target_file"];
const CONTENT: &[&str] = &[
    "content", "text", "string", "str", "old", "new", "original", "patch", "diff", "line", "data",
    "replace", "search", "stdout", "output", "result",
];
const PATCH_HEADERS: &[&str] = &["*** Update File: ", "*** Add File: ", "+++ ", "--- "];

/// By its name alone, as the path may be relative.
fn is_credential_file(path: &str) -> bool {
    path.len() <= 4096 && sneck_catalog::may_hold_secrets(path, "")
}

/// Whether the object is about a credential file, as an edit's arguments and result are.
pub(super) fn is_about_one(object: &Json) -> bool {
    object.members().iter().any(|(key, path)| {
        PATH_KEYS.contains(&key.as_str()) && path.as_str().is_some_and(is_credential_file)
    })
}

pub(super) fn holds_content(key: &str) -> bool {
    let words = name_words(key);
    any_in(&words, CONTENT) && !any_in(&words, &["path"])
}

/// The values in a file's text, or else in the parts of a patch that change such a file.
pub(super) fn values(text: &str, is_file: bool) -> Vec<Range<usize>> {
    let has = |mark: &[u8]| memmem::find(text.as_bytes(), mark).is_some();
    if !is_file && (text.len() < 24 || !has(b"\n+++ ") && !has(b" File: ")) {
        return Vec::new();
    }
    let (mut places, mut start, mut in_patch) = (Vec::new(), 0, false);
    for line in text.split_inclusive('\n') {
        if let Some(path) = PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)) {
            let path = path.split('\t').next().unwrap_or(path).trim_end();
            in_patch = is_credential_file(path) || in_patch && path == "/dev/null";
        } else if is_file || in_patch && line.starts_with(['+', '-', ' ']) {
            places.extend(value_in(line).map(|at| start + at.start..start + at.end));
        }
        start += line.len();
    }
    places
}

fn value_in(line: &str) -> Option<Range<usize>> {
    let line = line.trim_end();
    // A listing numbers its lines, and a patch marks them.
    let numbered =
        line.split_once(['\t', '→']).filter(|(lead, _)| lead.trim().parse::<u32>().is_ok());
    let rest = numbered.map_or(line, |(_, rest)| rest);
    let rest = rest.trim_start_matches(['\u{feff}', '+', '-', '#', ' ', '\t']);
    let rest = rest.strip_prefix("export ").unwrap_or(rest);
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.\"".contains(&byte);
    let (name, after) = rest.split_at_checked(span(rest.as_bytes(), is_name))?;
    let assigned = after.trim_start().strip_prefix('=').or(after.strip_prefix(": "));
    let is_padding =
        !name.contains('_') && name.len() > 16 && after.bytes().all(|byte| byte == b'=');
    let value = match assigned.filter(|_| !is_padding) {
        Some(_) if is_setting(name) => return None,
        Some(value) => value.trim_start(),
        None if rest.contains(' ') || rest.starts_with(['[', '<', '{', '@']) => return None,
        None => rest,
    };
    let start = line.len() - value.len();
    let (start, value) = match value.split_at_checked(1) {
        Some((quote @ ("\"" | "'"), inside)) => (start + 1, inside.split(quote).next()?),
        _ => (start, value.split(' ').next()?),
    };
    let is_plain = value.len() < 4
        || value.parse::<u16>().is_ok()
        || ["true", "false", "null", "localhost"].contains(&value)
        // What may be a command stays, for whoever is asked about it.
        || value.contains([' ', '`'])
        || value.contains("$(")
        || value.starts_with("${")
        || is_place(value)
        || is_host(value);
    (!is_plain).then_some(start..start + value.len())
}
