//! The files that a patch touches, in Codex's format or as a unified diff.

pub const CODEX_START: &str = "*** Begin Patch";

#[derive(Clone, Copy)]
pub enum Change {
    Edited,
    Replaced,
    Deleted,
    /// Its content goes to another file.
    Moved,
}

/// Visits each file that the patch names, as it is written there.
pub fn for_each_file(patch: &str, mut visit: impl FnMut(&str, Change)) {
    let mut add = |path: &str, change| visit(path.trim(), change);
    let is_unified = !patch.contains(CODEX_START);
    let mut updated = None;
    let mut previous = "";
    for line in patch.lines() {
        // The parsers forgive space around a header, so a line of context can pass for one.
        let header = line.trim_start().strip_prefix("***").and_then(|rest| rest.split_once(':'));
        if let Some((title, path)) = header {
            match title.split_whitespace().collect::<String>().to_ascii_lowercase().as_str() {
                "addfile" => add(path, Change::Replaced),
                "deletefile" => add(path, Change::Deleted),
                "updatefile" => {
                    updated = Some(path);
                    add(path, Change::Edited);
                }
                "moveto" => {
                    updated.take().into_iter().for_each(|source| add(source, Change::Moved));
                    add(path, Change::Replaced);
                }
                "movefile" => {
                    let (source, destination) = path.split_once("->").unwrap_or((path, path));
                    add(source, Change::Moved);
                    add(destination, Change::Replaced);
                }
                _ => {}
            }
        } else if is_unified {
            match (unified_name(previous, "--- ", "a/"), unified_name(line, "+++ ", "b/")) {
                (Some(old), Some("/dev/null")) => add(old, Change::Deleted),
                (Some("/dev/null"), Some(new)) => add(new, Change::Replaced),
                (Some(old), Some(new)) => [old, new].iter().for_each(|it| add(it, Change::Edited)),
                _ => {}
            }
            if let Some(source) =
                line.strip_prefix("rename from ").or(line.strip_prefix("copy from "))
            {
                add(source, Change::Moved);
            }
            if let Some(copy) = line.strip_prefix("rename to ").or(line.strip_prefix("copy to ")) {
                add(copy, Change::Replaced);
            }
        }
        previous = line;
    }
}

fn unified_name<'a>(line: &'a str, mark: &str, side: &str) -> Option<&'a str> {
    let name = line.strip_prefix(mark)?.split('\t').next()?.trim_matches('"');
    Some(name.strip_prefix(side).unwrap_or(name))
}
