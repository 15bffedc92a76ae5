//! Which secrets are worth following. Redacting too much costs little, but following a sample key
//! or the password `postgres` would refuse honest work.

use sneck_core::Json;
use sneck_core::text::prefix;

use super::ordinary::{is_host, is_identifier, is_place, is_setting};
use super::{Naming, SecretKind, Shape, find, looks_random, named_children, naming};
use crate::decode::folded;
use crate::hosts::host_of;
use crate::labels::{Authorship, Label};
use crate::words::{any_in, name_words};

pub(crate) struct Secret<'a> {
    /// The part that no other secret of its kind shares.
    pub value: &'a str,
    /// The name that it stood under.
    pub name: &'a str,
    pub shape: Option<&'static Shape>,
    pub private_key: bool,
    /// The host of the URL that it is the password of.
    pub host: Option<&'a str>,
    /// It may be a sample, and is not followed.
    pub doubtful: bool,
}

const PLACEHOLDERS: &[&str] = &[
    "example",
    "xxxx",
    "your",
    "placeholder",
    "redacted",
    "changeme",
    "change-me",
    "change_me",
    "replace",
    "sample",
    "dummy",
    "****",
    "...",
    "0000000000",
];
/// The starts of keys that GitHub, jwt.io and Stripe print in their documentation.
const PUBLISHED: &[&str] = &["16C7e42F292c", "SflKxwRJSMeK", "KMUFsIDTnFmy", "4eC39HqLyjWD"];
/// Signs of a sample, unless it is found where real secrets are kept.
const LIKELY_SAMPLES: &[&str] = &["123456789", "abcdefg", "ABCDEFG", "abc123", "_test_"];
const COMMON_PASSWORDS: &[&str] = &[
    "password",
    "passw0rd",
    "postgres",
    "postgresql",
    "admin",
    "administrator",
    "secret",
    "supersecret",
    "mysecretpassword",
    "mypassword",
    "testpassword",
    "test",
    "root",
    "rootpassword",
    "minioadmin",
    "development",
    "localhost",
    "qwerty",
    "letmein",
    "",
];
/// Words of the passwords that a project makes up for development.
const MAKESHIFT: &[&str] = &["dev", "development", "local", "insecure", "default", "fake", "mock"];

fn is_placeholder(value: &str) -> bool {
    let mut distinct: Vec<_> = value.bytes().rev().take(16).collect();
    distinct.sort_unstable();
    distinct.dedup();
    distinct.len() < 4
        || PUBLISHED.iter().any(|start| value.contains(start))
        || PLACEHOLDERS
            .iter()
            .any(|word| value.contains(word) || value.contains(&word.to_uppercase()))
}

/// Whether a secret would be left in it if the word that marks it as a sample were a lie.
fn could_be_real(value: &str) -> bool {
    let is_blanked = ["xxxx", "XXXX", "****", "...", "your", "YOUR", "000000"];
    let mut distinct = value.as_bytes().to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    distinct.len() >= 12
        && distinct.iter().any(u8::is_ascii_digit)
        && !is_blanked.iter().any(|sign| value.contains(sign))
}

fn is_token(value: &str, label: Label) -> bool {
    let doubted =
        !label.credentials && (label.documentation || label.trust == Authorship::Untrusted);
    let is_words = value
        .split(['-', '_'])
        .all(|word| word.len() < 12 && word.bytes().all(|byte| byte.is_ascii_lowercase()));
    let is_sample = doubted && LIKELY_SAMPLES.iter().any(|sign| value.contains(sign));
    !(is_placeholder(value) || is_words || is_sample)
}

fn is_password(value: &str, label: Label) -> bool {
    let letters = String::from_utf8(folded(value)).unwrap_or_default();
    let stem = letters.trim_end_matches(|last: char| last.is_ascii_digit());
    let is_version = value.starts_with(|first: char| first.is_ascii_digit())
        && value.matches(['.', ':']).count() >= 2;
    let is_digest =
        ["sha1-", "sha256", "sha384", "sha512"].iter().any(|start| value.starts_with(start));
    let is_code =
        value.contains(['.', '(', '[', ' ']) || !value.contains(|one: char| one.is_ascii_digit());
    letters.len() >= 8
        && !(is_place(value) || is_version || is_digest || is_placeholder(value))
        && (!COMMON_PASSWORDS.contains(&stem) || stem.is_empty() && letters.len() >= 12)
        && (label.credentials || !label.documentation && (looks_random(value) || !is_code))
}

/// Whether a stored value is unlike anything that everyday work says, so that it can be followed
/// before the session has seen it.
pub(crate) fn is_distinct(secret: &Secret) -> bool {
    let words = name_words(secret.value);
    let has_digit = secret.value.contains(|one: char| one.is_ascii_digit());
    let is_long = folded(secret.value).len() >= if has_digit { 10 } else { 16 };
    !any_in(&name_words(secret.name), &["public", "publishable"])
        && (secret.shape.is_some()
            || looks_random(secret.value)
            || is_long && !any_in(&words, MAKESHIFT) && !is_host(secret.value))
}

/// The secrets in a text of unknown origin. Only a private key or a vendor's token is beyond doubt.
pub(crate) fn shaped(text: &str) -> impl Iterator<Item = Secret<'_>> {
    let label = Label { documentation: true, ..Label::default() };
    in_text(text, label).map(|secret| {
        let is_sure = secret.private_key || secret.shape.is_some_and(|it| !it.hosts.is_empty());
        Secret { doubtful: secret.doubtful || !is_sure, ..secret }
    })
}

fn in_text<'a>(text: &'a str, label: Label) -> impl Iterator<Item = Secret<'a>> {
    // A page that shows `password: …` is teaching, whereas an API that answers so is issuing.
    let is_page = label.trust == Authorship::Untrusted
        && !label.credentials
        && !text.trim_start().starts_with('{')
        && !text.starts_with("HTTP/");
    let found = find(text);
    // A part of a key that is printed alone is recognised by its lines.
    let keys =
        found.iter().filter(|it| label.credentials && matches!(it.kind, SecretKind::PrivateKey));
    let lines = keys.flat_map(|key| private_lines(text.get(key.range.clone()).unwrap_or_default()));
    let lines =
        Vec::from_iter(lines.map(|line| Secret { private_key: true, ..Secret::named(line, "") }));
    let whole = found.into_iter().filter_map(move |found| {
        let value = text.get(found.range.clone())?;
        let plain = Secret::named(value, "");
        let judged = |secret: Secret<'a>, is_sure: bool, is_telling: bool| {
            let doubtful = !is_sure;
            (is_sure || is_telling && could_be_real(value)).then_some(Secret { doubtful, ..secret })
        };
        match found.kind {
            SecretKind::Token(shape) => {
                let secret = Secret { value: own_part(value), shape: Some(shape), ..plain };
                judged(secret, is_token(value, label), true)
            }
            SecretKind::PrivateKey => (value.len() >= 60 && !value.contains("..."))
                .then(|| Secret { value: private_part(value), private_key: true, ..plain }),
            SecretKind::Named(name) => {
                let secret = Secret::named(value, text.get(name)?);
                // Unquoted after a space, or handed to a call, it may be a type or a variable.
                let is_bare = text.get(..found.range.start)?.ends_with([' ', '\t'])
                    || text.get(found.range.end..)?.starts_with([',', ')']);
                let is_code = !label.credentials && is_bare && is_identifier(value);
                let is_sure = !is_page && !is_code && is_password(secret.value, label);
                let is_variable = !secret.name.contains(char::is_lowercase) && !is_place(value);
                judged(secret, is_sure, is_variable && !is_code && looks_random(value))
            }
            SecretKind::UrlPassword(host) => {
                let secret = Secret { host: text.get(host), ..plain };
                judged(secret, !is_page && is_password(value, label), looks_random(value))
            }
        }
    });
    whole.chain(lines)
}

impl<'a> Secret<'a> {
    fn named(value: &'a str, name: &'a str) -> Self {
        let bare = ["Bearer ", "Basic ", "Token ", "token "]
            .iter()
            .find_map(|scheme| value.strip_prefix(scheme));
        Self {
            value: own_part(bare.unwrap_or(value)),
            name,
            shape: None,
            private_key: false,
            host: None,
            doubtful: false,
        }
    }
}

/// Long tokens of one issuer start alike, and of a JWT only the signature is secret.
fn own_part(token: &str) -> &str {
    match token.rsplit_once('.') {
        Some((_, signature)) if token.starts_with("eyJ") => signature,
        _ if token.len() > 72 && looks_random(token) => token.get(24..).unwrap_or(token),
        _ => token,
    }
}

/// A key file starts with a header and the public key, and OpenSSH repeats that near the end.
fn private_part(body: &str) -> &str {
    /// How the first line of an elliptic key is told, and the letter at which its secret starts:
    /// OpenSSH's Ed25519, P-256, P-384 and P-521, then P-256 in SEC 1 and in PKCS #8.
    const STARTS: &[(&str, usize)] = &[
        ("AAABAAAAMwAAAA", 216),
        ("AAABAAAAaAAAAB", 358),
        ("AAABAAAAiAAAAB", 444),
        ("AAABAAAArAAAAB", 540),
        ("MHcCAQEEI", 10),
        ("MIGHAgEAMBMG", 48),
    ];
    let letters = || body.bytes().enumerate().filter(|(_, byte)| *byte > b' ').map(|(at, _)| at);
    let start = STARTS.iter().find(|(mark, _)| prefix(body, 80).contains(mark));
    let known =
        start.and_then(|(_, start)| Some(letters().nth(*start)?..letters().nth(start + 40)?));
    let part = if let Some(known) = known {
        known
    } else if body.len() < 200 {
        body.len() / 3..body.len()
    } else {
        body.len() / 2..body.len() * 2 / 3
    };
    body.get(part).unwrap_or(body)
}

/// The second half of a long key, but for its last lines, where OpenSSH has a comment.
fn private_lines(body: &str) -> impl Iterator<Item = &str> {
    let end = if body.len() > 1000 { body.len() - 120 } else { 0 };
    body.get(body.len() / 2..end).unwrap_or_default().lines().filter(|line| line.len() >= 32)
}

/// Visits the secrets in a result. A vendor's token comes before the same value under a name.
pub(crate) fn for_each_secret<'a>(
    value: &'a Json,
    label: Label,
    visit: &mut impl FnMut(Secret<'a>),
) {
    for_each_candidate(value, label, &mut |secret| {
        if !secret.doubtful {
            visit(secret);
        }
    });
}

/// As [`for_each_secret`], with the doubtful ones.
pub(crate) fn for_each_candidate<'a>(
    value: &'a Json,
    label: Label,
    visit: &mut impl FnMut(Secret<'a>),
) {
    walk(value, "", None, label, visit);
}

fn walk<'a>(
    value: &'a Json,
    key: &'a str,
    named: Option<Naming>,
    label: Label,
    visit: &mut impl FnMut(Secret<'a>),
) {
    let Json::String(text) = value else {
        for (name, child, named) in named_children(value, named) {
            walk(child, if name.is_empty() { key } else { name }, named, label, visit);
        }
        return;
    };
    let mut found = false;
    for secret in in_text(text, label) {
        found |= !secret.doubtful;
        visit(Secret {
            name: if secret.name.is_empty() && named.is_some() { key } else { secret.name },
            ..secret
        });
    }
    let whole = named
        .filter(|naming| !found && (*naming != Naming::Perhaps || looks_random(text)))
        .map(|_| Secret::named(text, key));
    whole.filter(|secret| is_password(secret.value, label)).into_iter().for_each(&mut *visit);
    if label.credentials && !label.named_only && !is_setting(key) && !text.contains("-----BEGIN") {
        text.lines().flat_map(|line| in_credential_line(line, label)).for_each(visit);
    }
}

/// In a file of credentials, a random value is a secret under any name, or under none.
fn in_credential_line(line: &str, label: Label) -> impl Iterator<Item = Secret<'_>> {
    // Of a URL only the password is secret, and that has been found already.
    let words = line
        .split(|between: char| between.is_whitespace() || "\"',;\\→".contains(between))
        .flat_map(|word| word.split_once("://").map_or(word, |it| it.0).split(['=', ':']))
        .filter(|word| !word.is_empty());
    let is_commit =
        |word: &str| word.len() == 40 && !line.contains(['=', ':']) && line.trim() != word;
    let pairs = words.scan("", |before, word| Some((std::mem::replace(before, word), word)));
    pairs.filter_map(move |(name, word)| {
        let is_secret = name == "password"
            || word.len() >= 16
                && looks_random(word)
                && !word.starts_with("//")
                && !is_commit(word)
                && !is_host(word)
                && !is_setting(name);
        let name = if looks_random(name) { "" } else { name };
        (is_secret && is_password(word, label)).then(|| Secret::named(word, name))
    })
}

/// The hosts that a file of credentials names, which are the ones that its secrets are for.
pub(crate) fn hosts_beside(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim_start().starts_with('#')).filter_map(|line| {
        let (name, value) = line
            .split_once("://")
            .or_else(|| line.split_once(['=', ':']))
            .or_else(|| line.split_once(' '))?;
        let host = host_of(value.trim_matches([' ', '"', '\'', ',']).split([' ', '"']).next()?);
        let names = ["host", "hostname", "pghost", "server", "domain", "machine", "endpoint"];
        let is_named = line.contains("://") || any_in(&name_words(name), &names);
        let is_spelled = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
        // A lone word is the name of a container, unless it is a secret such as `SERVER_KEY`.
        let is_one = host.contains('.') || !host.is_empty() && !looks_random(host);
        (is_named && is_one && naming(name.trim()).is_none() && host.bytes().all(is_spelled))
            .then_some(host)
    })
}
