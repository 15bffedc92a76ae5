//! Compares the catalog's paths with real ones.

pub fn is_in_project(pattern: &str) -> bool {
    !pattern.starts_with(['~', '/', '*'])
}

/// Whether `path` is what `pattern` names, or lies in it. Letter case does not count.
pub fn matches(pattern: &str, path: &str, user_home: &str) -> bool {
    below(pattern, path, user_home).is_some()
}

/// What is left of `path` after `pattern`.
pub(crate) fn below<'p>(pattern: &str, path: &'p str, user_home: &str) -> Option<&'p str> {
    match pattern.strip_prefix("~/") {
        Some(pattern) => after(pattern, path.strip_prefix(user_home)?.strip_prefix('/')?),
        None => after(pattern, path),
    }
}

fn after<'p>(mut pattern: &str, mut path: &'p str) -> Option<&'p str> {
    while !pattern.is_empty() {
        let own;
        (own, pattern) = first_name(pattern);
        if own == "**" {
            let rest = |path: &&'p str| (!path.is_empty()).then(|| first_name(path).1);
            return std::iter::successors(Some(path), rest).find_map(|path| after(pattern, path));
        }
        let (name, rest) = first_name(path);
        if path.is_empty() || !fits(own, name) {
            return None;
        }
        path = rest;
    }
    Some(path)
}

fn first_name(path: &str) -> (&str, &str) {
    let end = path.bytes().position(|byte| byte == b'/').unwrap_or(path.len());
    (path.get(..end).unwrap_or_default(), path.get(end + 1..).unwrap_or_default())
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else {
        return pattern.eq_ignore_ascii_case(name);
    };
    let Some((start, rest)) = name.split_at_checked(head.len()) else { return false };
    let end = rest.len().checked_sub(tail.len()).and_then(|at| rest.get(at..));
    start.eq_ignore_ascii_case(head) && end.is_some_and(|end| end.eq_ignore_ascii_case(tail))
}
