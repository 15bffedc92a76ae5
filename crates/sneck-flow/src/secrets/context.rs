//! Secrets that only their surroundings give away: `KEY=value`, `"key": "value"`, headers, command
//! line options, XML elements, a URL's password and private key blocks.

use std::ops::Range;

use super::names::{Naming, naming};
use super::ordinary::{is_identifier, is_place, is_primitive};
use super::{FoundSecret, SecretKind, looks_random};
use crate::runs::{span, span_back};

const LONGEST_NAME: usize = 80;
/// A longer value is taken for a secret whatever it looks like, so that none is read twice.
const LONGEST_INNOCENT: usize = 256;
const LONGEST_URL_LOGIN: usize = 2048;
const OWNERS: &[&str] = &[
    "args",
    "body",
    "cfg",
    "conf",
    "config",
    "credentials",
    "creds",
    "ctx",
    "data",
    "env",
    "form",
    "import",
    "options",
    "opts",
    "os",
    "params",
    "process",
    "props",
    "req",
    "request",
    "res",
    "response",
    "secrets",
    "self",
    "settings",
    "this",
    "user",
    "var",
];

pub(super) fn find(text: &str, found: &mut Vec<FoundSecret>) {
    let bytes = text.as_bytes();
    let mut done = 0;
    for at in memchr::memchr3_iter(b'=', b':', b'-', bytes) {
        if at < done {
            continue;
        }
        let secret = match bytes.get(at..).unwrap_or_default() {
            [b'-', b'-', b'-', b'-', b'-', b'B', ..] => private_key(text, at),
            [b'-', b'-', b'-', b'-', b'-', b'E', ..] => key_without_header(text, done, at),
            [b'-', b'-', b'a'..=b'z', ..] | [b'-', b'u', b' ', ..] => option(text, at),
            [b'-', ..] | [b':', b':', ..] | [b'=', b'=', ..] => None,
            [b':', b'/', b'/', ..] => url_password(text, at + 3),
            _ => assignment(text, at),
        };
        if let Some(secret) = secret {
            done = secret.range.end;
            found.push(secret);
        }
    }
}

/// Looks at what leads up to a long stretch: `Bearer …`, `the password is …`, `<password>…`.
pub(super) fn find_in_run(
    text: &str,
    run: Range<usize>,
    found: &mut Vec<FoundSecret>,
) -> Option<()> {
    let stretch = text.get(run.clone())?;
    for at in memchr::memchr_iter(b'>', stretch.as_bytes()) {
        let name = name_before(text, run.start + at);
        if text.get(..name.start)?.ends_with('<') && naming(text.get(name.clone())?).is_some() {
            let start = run.start + at + 1;
            let end = start + span(text.as_bytes().get(start..)?, |byte| !b"<>\n".contains(&byte));
            if end > start && text.get(end..)?.starts_with("</") {
                found.push(FoundSecret { range: start..end, kind: SecretKind::Named(name) });
            }
        }
    }
    let before = text.get(..run.start)?.strip_suffix(' ')?;
    let name = name_before(text, before.strip_suffix(" is").unwrap_or(before).len());
    naming(text.get(name.clone())?).filter(|naming| *naming == Naming::Secret)?;
    let start = run.start + span(stretch.as_bytes(), |byte| b"`'\"".contains(&byte));
    let length =
        span(text.as_bytes().get(start..)?, |byte| is_name(byte) || b"+/=~!#%@".contains(&byte));
    let value = text.get(start..start + length)?.trim_end_matches(['.', '!']);
    if value.len() >= 14 && looks_random(value) && !is_place(value) {
        found
            .push(FoundSecret { range: start..start + value.len(), kind: SecretKind::Named(name) });
    }
    Some(())
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

fn name_before(text: &str, end: usize) -> Range<usize> {
    let window = text.as_bytes().get(end.saturating_sub(LONGEST_NAME)..end).unwrap_or_default();
    let start = end - span_back(window, is_name);
    let escaped = start < end && text.get(..start).is_some_and(|before| before.ends_with('\\'));
    start + usize::from(escaped)..end
}

fn assignment(text: &str, sign: usize) -> Option<FoundSecret> {
    let bytes = text.as_bytes();
    let padding = span_back(bytes.get(..sign)?, |byte| {
        matches!(byte, b' ' | b'\t' | b'"' | b'\'' | b'\\' | b']' | b'*')
    });
    let mut name = name_before(text, sign - padding);
    // `API key: …` is one name in two words.
    if text.get(name.clone())?.eq_ignore_ascii_case("key") && text.get(..name.start)?.ends_with(' ')
    {
        name.start = name_before(text, name.start - 1).start;
    }
    let naming = naming(text.get(name.clone())?)?;
    let after = sign + 1 + usize::from(matches!(bytes.get(sign + 1), Some(b'=' | b'>')));
    let start = after + span(bytes.get(after..)?, |byte| matches!(byte, b' ' | b'\t'));
    let range = quoted(text, start).or_else(|| bare(text, &name, start, naming))?;
    let value = text.get(range.clone())?;
    let telling = naming != Naming::Perhaps || value.len() >= 16 && looks_random(value);
    (value.len() > LONGEST_INNOCENT || telling && !is_reference(value))
        .then_some(FoundSecret { range, kind: SecretKind::Named(name) })
}

/// `$TOKEN`, `${{ secrets.X }}`, `<your key>`: the place of a secret, not a secret.
fn is_reference(value: &str) -> bool {
    let variable = |name: &str| name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let last = value.rsplit(' ').next().unwrap_or(value);
    value.is_empty()
        || ["${", "$(", "{{", "<", super::MARK]
            .iter()
            .any(|start| value.starts_with(start) || last.starts_with(start))
        || last.strip_prefix('$').is_some_and(variable)
}

/// What is inside the quotes at `start`, which are themselves escaped in JSON inside JSON.
fn quoted(text: &str, start: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let depth = span(bytes.get(start..)?, |byte| byte == b'\\');
    let quote = *bytes.get(start + depth).filter(|byte| b"\"'`".contains(byte))?;
    let first = start + depth + 1;
    let inside = bytes.get(first..)?;
    let length = memchr::memchr2_iter(quote, b'\n', inside).find_map(|at| {
        let escapes = span_back(inside.get(..at)?, |byte| byte == b'\\');
        let closes = escapes % (2 * depth + 2) == depth;
        if inside.get(at) == Some(&b'\n') { Some(at) } else { closes.then(|| at - depth) }
    });
    Some(first..first + length.unwrap_or(inside.len()))
}

fn bare(text: &str, name: &Range<usize>, start: usize, naming: Naming) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let rest = bytes.get(start..)?;
    let lead = text.get(..name.start)?.trim_end_matches([' ', '\t', '\u{feff}']);
    let starts_line = lead.is_empty() || lead.ends_with('\n') || lead.ends_with("export");
    let spaced = bytes.get(start - 1).is_some_and(u8::is_ascii_whitespace);
    if matches!(rest.first()?, b'{' | b'[' | b'(' | b'&' | b'|' | b'<') {
        return None;
    }
    let length = match naming {
        Naming::Header => span(rest, |byte| byte >= b' ' && !b"'\"\\".contains(&byte)),
        _ if starts_line && !spaced => span(rest, |byte| byte > b' '),
        _ if starts_line => span(rest, |byte| byte > b' ' && byte != b'('),
        _ => span(rest, |byte| byte > b' ' && !b"'\"`\\&,;(){}<>".contains(&byte)),
    };
    let value = text.get(start..start + length)?;
    let after = rest.get(length..)?;
    let ends_line = after.first().is_none_or(|byte| b"\r\n".contains(byte));
    let wordy = !value.bytes().any(|byte| byte.is_ascii_digit()) && !looks_random(value);
    let code = after.starts_with(b"(")
        || spaced && is_primitive(value)
        || spaced && (wordy || is_identifier(value)) && value.ends_with([',', ';', ')'])
        || naming != Naming::Header && is_lookup(text.get(start..)?, spaced)
        || is_handed_on(text.get(name.clone())?, value, spaced, after);
    let prose = spaced && wordy && !ends_line && naming != Naming::Header;
    let constant = ["true", "false", "null", "None", "str", "string", "String"].contains(&value);
    (length > LONGEST_INNOCENT || length >= 3 && !code && !prose && !constant)
        .then_some(start..start + length)
}

/// `os.environ["KEY"]`, `args.password`: source code that fetches a secret.
fn is_lookup(rest: &str, spaced: bool) -> bool {
    let Some((path, after)) = plain_names(rest) else { return false };
    let subscript = |quote: &str| {
        let (_, after) = plain_names(after.strip_prefix('[')?.strip_prefix(quote)?)?;
        after.strip_prefix(quote)?.strip_prefix(']')
    };
    let ends_word = |after: &str| {
        let closers = span(after.as_bytes(), |byte| b",;)".contains(&byte));
        after.as_bytes().get(closers).is_none_or(|byte| *byte <= b' ')
    };
    // A password may have dots too, so they count only after a name that programs use, and not
    // in the bare `NAME=value` of an environment file.
    let is_member = path.split_once('.').is_some_and(|(owner, _)| OWNERS.contains(&owner))
        && (spaced || after.starts_with([',', ')']));
    subscript("\"").or(subscript("'")).or(is_member.then_some(after)).is_some_and(ends_word)
}

/// Splits off leading names, joined by dots, that a programmer could have chosen.
fn plain_names(text: &str) -> Option<(&str, &str)> {
    let window = text.as_bytes().get(..LONGEST_NAME).unwrap_or(text.as_bytes());
    let (names, after) = text.split_at_checked(span(window, is_name))?;
    (!names.is_empty() && !names.split('.').any(looks_random)).then_some((names, after))
}

/// `self.password = password`, `login(token=token)`.
fn is_handed_on(name: &str, value: &str, spaced: bool, after: &[u8]) -> bool {
    match name.rsplit_once('.') {
        Some((_, field)) => spaced && field.trim_start_matches('_') == value,
        None => {
            name == value.trim_end_matches(',')
                && (value != name || after.starts_with(b",") || after.starts_with(b")"))
        }
    }
}

/// `--password value`, and `-u user:password` as curl takes it.
fn option(text: &str, dash: usize) -> Option<FoundSecret> {
    let bytes = text.as_bytes();
    text.get(..dash).filter(|before| before.is_empty() || before.ends_with([' ', '\t', '\n']))?;
    let name = dash..dash + span(bytes.get(dash..)?, is_name);
    bytes.get(name.end).filter(|byte| **byte == b' ')?;
    let option = text.get(name.clone())?;
    let is_login = matches!(option, "-u" | "--user" | "--proxy-user");
    if !is_login && (naming(option).is_none() || option.starts_with("--no-")) {
        return None;
    }
    let mut start = name.end + 1;
    while let Some(gap) = [" ", "\t", "\\\n", "\\\r\n"]
        .into_iter()
        .find(|gap| text.get(start..).is_some_and(|rest| rest.starts_with(gap)))
    {
        start += gap.len();
    }
    let is_aligned = start > name.end + 1;
    let word =
        start..start + span(bytes.get(start..)?, |byte| byte > b' ' && !b"\"\\".contains(&byte));
    let mut range = quoted(text, start).unwrap_or(word);
    if is_login {
        range.start += text.get(range.clone())?.find(':')? + 1;
    }
    let value = text.get(range.clone())?;
    let other = value.starts_with(['-', '/']) || is_login && value.parse::<u16>().is_ok();
    // In a help text, a description follows the gap.
    let other = other
        || is_aligned
            && value.bytes().all(|byte| byte.is_ascii_alphabetic())
            && !looks_random(value);
    (!other && !is_reference(value)).then_some(FoundSecret { range, kind: SecretKind::Named(name) })
}

fn url_password(text: &str, start: usize) -> Option<FoundSecret> {
    let rest = text.as_bytes().get(start..)?;
    let rest = rest.get(..LONGEST_URL_LOGIN).unwrap_or(rest);
    let authority = rest.get(..span(rest, |byte| byte > b' ' && !b"/\"'<>\\".contains(&byte)))?;
    let at = memchr::memrchr(b'@', authority)?;
    let login = text.get(start..start + at)?;
    let (user, password) = login.split_once(':').unwrap_or(("", login));
    let is_port = password
        .split(['?', '#', ','])
        .next()
        .is_some_and(|port| port != password && port.parse::<u16>().is_ok());
    if is_port
        || is_reference(password)
        || user.is_empty() && !login.starts_with(':') && (login.len() < 20 || !looks_random(login))
    {
        return None;
    }
    let host = start + at + 1;
    let host = host..host + span(authority.get(at + 1..)?, is_name);
    Some(FoundSecret {
        range: start + at - password.len()..start + at,
        kind: SecretKind::UrlPassword(host),
    })
}

fn private_key(text: &str, start: usize) -> Option<FoundSecret> {
    let rest = text.get(start..)?.strip_prefix("-----BEGIN ")?;
    let (label, body) = rest.split_at_checked(span(rest.as_bytes(), |byte| {
        byte.is_ascii_alphanumeric() || byte == b' '
    }))?;
    let body = body.strip_prefix("-----").filter(|_| label.contains("PRIVATE KEY"))?;
    // The block ends at the next rule of dashes. Without one it was cut off, and runs as far as
    // its lines of base64 do.
    let next_rule = body.find("-----");
    let inside = body.get(..next_rule.unwrap_or(body.len()))?;
    let closed = body.get(inside.len()..)?.starts_with("-----END");
    let mut lines = inside.as_bytes().split(|&byte| !is_base64(byte));
    lines.by_ref().take(40).find(|line| line.len() >= 16)?;
    let length = if closed {
        inside.len()
    } else {
        let is_key_line = |line: &&str| {
            line.trim().rsplit([' ', '\t']).next().is_some_and(|last| {
                !line.trim().contains(' ') || line.contains(':') || last.len() >= 40
            })
        };
        inside.split_inclusive('\n').take_while(is_key_line).map(str::len).sum()
    };
    let first = text.len() - body.len();
    (length > 0)
        .then_some(FoundSecret { range: first..first + length, kind: SecretKind::PrivateKey })
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// The lines of base64 before a key's last rule, as `tail` prints them, back to `earliest`.
fn key_without_header(text: &str, earliest: usize, rule: usize) -> Option<FoundSecret> {
    let label = text.get(rule..)?.strip_prefix("-----END ")?;
    let length = span(label.as_bytes(), |byte| byte.is_ascii_alphanumeric() || byte == b' ');
    label.get(..length).filter(|label| label.contains("PRIVATE KEY"))?;
    let (mut start, mut longest) = (rule, 0);
    for (index, line) in text.get(earliest..rule)?.rsplit('\n').enumerate() {
        // A line may be numbered, and in JSON the line ends are escapes.
        let word = span_back(line.trim_end().as_bytes(), |byte| is_base64(byte) || byte == b'\\');
        let lead = line.trim_end().len() - word;
        let is_whole = word >= 40 || index == 0 && word == 0;
        if !is_whole && (index > 1 || line.get(..lead)?.contains(char::is_alphabetic)) {
            break;
        }
        longest = longest.max(word);
        start = start.saturating_sub(line.len() + usize::from(index > 0));
        if word > 0 && line.get(..lead)?.contains(char::is_alphabetic) {
            start += lead;
            break;
        }
    }
    (longest >= 16).then_some(FoundSecret { range: start..rule, kind: SecretKind::PrivateKey })
}
