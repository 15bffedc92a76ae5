//! Small helpers for other people's text.

use std::borrow::Cow;

/// Whether a character changes how a terminal or an eye reads the text around it without showing.
pub fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}'
            | '\u{e0100}'..='\u{e01ef}')
}

/// The text on one line, with control and invisible characters spelled out.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_hidden(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// At most `limit` bytes from the start of the text, ending on a character boundary.
pub fn prefix(text: &str, limit: usize) -> &str {
    text.get(..text.floor_char_boundary(limit)).unwrap_or_default()
}

/// The text, cut to about `limit` bytes with an ellipsis where it was longer.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit { text.into() } else { format!("{}…", prefix(text, limit)).into() }
}

/// Whether a URL's host, without its port, is this machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_start_matches('[').trim_end_matches(']').parse::<std::net::IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

/// The message, with `option` in each `sneck ...` between backticks that names no home.
pub fn with_home(message: &str, option: &str) -> String {
    let mut parts = message.split("`sneck ");
    let mut hinted = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let names_home = part.split('`').next().is_some_and(|command| command.contains("--home"));
        hinted += &format!("`sneck{} {part}", if names_home { "" } else { option });
    }
    hinted
}

/// Whether what is sent there stays here. Development servers also go by `0.0.0.0` and
/// `app.localhost`, which would not do where loopback earns trust.
pub fn is_this_machine(host: &str) -> bool {
    let host = host.strip_suffix('.').unwrap_or(host);
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    is_loopback(host)
        || host.ends_with(".localhost")
        || address.is_ok_and(|it| it.is_unspecified() || it.to_canonical().is_loopback())
}

/// Whether the text matches a pattern in which `*` stands for any text.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let inside = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let skip = |text, part| str::split_once(text, part).map(|(_, after)| after);
    inside.and_then(|text| middle.split('*').try_fold(text, skip)).is_some()
}

/// The shell pattern that matches just this text.
pub fn escape_wildcards(text: &str) -> String {
    let escaped = |next| "*?[\\".contains(next).then_some('\\').into_iter().chain([next]);
    text.chars().flat_map(escaped).collect()
}

/// Whether the text, in lower case, fits one of these patterns of [`matches`], which are separated
/// by spaces. With `!` first, a pattern stands for all that does not match it.
pub fn fits_any(patterns: &str, text: &str) -> bool {
    let text = text.trim().to_ascii_lowercase();
    patterns.split(' ').any(|pattern| match pattern.strip_prefix('!') {
        Some(pattern) => !matches(pattern, &text),
        None => matches(pattern, &text),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_direction_marks_are_spelled_out() {
        assert_eq!(visible("a\x1b[2J\u{202e}b\né"), "a\\u{1b}[2J\\u{202e}b\\né");
    }
}
