//! What a file would hold after a tool's call, where the arguments say so for certain.

use sneck_core::Json;

const CONTENT_KEYS: [&str; 5] = ["content", "contents", "file_text", "text", "new_content"];
const REPLACEMENT_KEYS: [(&str, &str); 5] = [
    ("old_string", "new_string"),
    ("oldString", "newString"),
    ("old_str", "new_str"),
    ("oldText", "newText"),
    ("old_text", "new_text"),
];
const MOST_EDITS: usize = 256;

/// `replaces` says that the call writes the whole file anew.
pub(super) fn outcome(
    arguments: &Json,
    names: &[&str],
    before: &str,
    replaces: bool,
) -> Option<String> {
    let mut patch = None;
    arguments.for_each_string(&mut |_, text| {
        if text.trim_start().starts_with("*** Begin Patch") {
            patch = Some(text);
        }
    });
    let edits = arguments.get("edits").map_or(std::slice::from_ref(arguments), Json::items);
    let mut contents = CONTENT_KEYS.iter().filter_map(|key| arguments.text(key));
    match (contents.next(), contents.next(), patch) {
        (Some(content), None, _) if replaces || before.is_empty() => Some(content.to_owned()),
        (None, _, _)
            if edits.iter().any(|edit| replacement(edit).is_some())
                && edits.len() <= MOST_EDITS =>
        {
            edits.iter().try_fold(before.to_owned(), |text, edit| {
                let (old, new) = replacement(edit)?;
                let everywhere = edit.get("replace_all").and_then(Json::as_bool) == Some(true);
                replaced(&text, old, new, everywhere)
            })
        }
        (None, _, Some(patch)) => patched(patch, names, before),
        _ => None,
    }
}

fn replacement(edit: &Json) -> Option<(&str, &str)> {
    let given = REPLACEMENT_KEYS.iter().find_map(|(old, new)| edit.text(old).zip(edit.text(new)));
    // Cline makes a file by an edit that has no old text.
    given.or_else(|| Some(("", edit.text("new_text")?)))
}

/// Tools guess where text is missing or ambiguous, and there is no telling what they would guess.
fn replaced(text: &str, old: &str, new: &str, everywhere: bool) -> Option<String> {
    if old.is_empty() {
        return text.is_empty().then(|| new.to_owned());
    }
    let count = text.matches(old).count();
    let is_modest = count.saturating_mul(new.len()) <= 8 << 20 && text.len() <= 16 << 20;
    ((count == 1 || (count > 1 && everywhere)) && is_modest).then(|| text.replace(old, new))
}

/// Applies the one section of an `apply_patch` patch that is about a file of this name.
fn patched(patch: &str, names: &[&str], before: &str) -> Option<String> {
    let file_name = |path: &str| path.trim().rsplit('/').next().map(str::to_owned);
    let mut sections = patch.split("\n*** ").filter_map(|section| {
        let (heading, body) = section.split_once('\n').unwrap_or((section, ""));
        let (verb, path) = heading.split_once(": ")?;
        (verb == "Move to" || names.iter().any(|name| file_name(name) == file_name(path)))
            .then_some((verb, body))
    });
    let (verb, body) = sections.next().filter(|_| sections.next().is_none())?;
    let side = |hunk: &str, mark: char| -> String {
        let kept = hunk.lines().filter_map(|line| {
            if line.is_empty() { Some(line) } else { line.strip_prefix([' ', mark]) }
        });
        kept.collect::<Vec<_>>().join("\n")
    };
    match verb {
        "Add File" => Some(side(body, '+')),
        "Update File" if body.matches("\n@@").count() <= MOST_EDITS => {
            let body = format!("\n{body}");
            let hunks = body.split("\n@@").filter_map(|hunk| Some(hunk.split_once('\n')?.1));
            hunks.into_iter().try_fold(before.to_owned(), |text, hunk| {
                replaced(&text, &side(hunk, '-'), &side(hunk, '+'), false)
            })
        }
        _ => None,
    }
}
