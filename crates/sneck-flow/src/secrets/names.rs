//! Names that say that their value is a secret.

use sneck_core::Json;

/// How much a name says about its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Naming {
    Secret,
    /// A header, whose value has spaces in it.
    Header,
    /// `STRIPE_KEY`, `sig`: a secret if the value looks random.
    Perhaps,
}

const HEADERS: &[&str] = &["authorization", "cookie", "cookies"];
const ENDINGS: &[&str] = &[
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "passcode",
    "secret",
    "secrets",
    "token",
    "credential",
    "credentials",
    "apikey",
    "apikeys",
    "accesskey",
    "privatekey",
    "privkey",
    "secretkey",
    "signingkey",
    "encryptionkey",
    "masterkey",
    "licensekey",
    "accountkey",
    "authkey",
    "sessionkey",
    "servicekey",
    "rolekey",
    "clientkey",
    "subscriptionkey",
    "mnemonic",
    "seedphrase",
    "bearer",
    "jwt",
    "connectionstring",
    "sshpass",
    "requirepass",
    "bwsession",
];
/// These are also the ends of other words: `bypass`, `compat`.
const WORDS: &[&str] = &["pass", "pwd", "auth", "pat", "otp", "cvv", "cvc", "ssn"];
/// What may follow the telling word: `SECRET_KEY_BASE`, `SecretString`.
const TRAILERS: &[&str] =
    &["value", "string", "base", "data", "prod", "production", "live", "hash"];
/// Tokens that mark a place or a word.
const PLAIN_TOKENS: &[&str] = &[
    "page",
    "next",
    "continuation",
    "pagination",
    "progress",
    "sync",
    "cursor",
    "resume",
    "cancellation",
    "idempotency",
    "eos",
    "bos",
    "pad",
    "unk",
    "sell",
    "buy",
    "from",
    "base",
];
const PLAIN_KEYS: &[&str] =
    &["public", "pub", "publishable", "cache", "primary", "foreign", "idempotency", "site", "gpg"];

pub(crate) fn naming(name: &str) -> Option<Naming> {
    let name = name.trim_end_matches(|last: char| !last.is_ascii_alphabetic());
    let telling = |name| Some(name).filter(|name: &&str| may_tell(name)).and_then(by_ending);
    telling(name).or_else(|| {
        let stem = TRAILERS.iter().find_map(|trailer| without(name, trailer))?;
        telling(stem).filter(|naming| *naming == Naming::Secret)
    })
}

/// Turns most names away by their last two letters, as this runs for every `=` and `:`.
fn may_tell(name: &str) -> bool {
    name.as_bytes().last_chunk().is_some_and(|&[first, second]| {
        matches!(
            &[first | 0x20, second | 0x20],
            b"rd"
                | b"ds"
                | b"wd"
                | b"se"
                | b"de"
                | b"et"
                | b"ts"
                | b"en"
                | b"al"
                | b"ls"
                | b"ey"
                | b"ys"
                | b"ic"
                | b"er"
                | b"wt"
                | b"ng"
                | b"ss"
                | b"th"
                | b"at"
                | b"tp"
                | b"vv"
                | b"vc"
                | b"sn"
                | b"on"
                | b"ie"
                | b"es"
                | b"ig"
                | b"re"
        )
    })
}

fn by_ending(name: &str) -> Option<Naming> {
    let ends = |name, endings: &[&str]| endings.iter().any(|end| without(name, end).is_some());
    if without(name, "token").is_some_and(|stem| ends(stem, PLAIN_TOKENS))
        || name.ends_with("OLDPWD")
    {
        None
    } else if ends(name, HEADERS) {
        Some(Naming::Header)
    } else if ends(name, ENDINGS)
        || name != "PWD" && WORDS.iter().any(|word| ends_in_word(name, word))
    {
        Some(Naming::Secret)
    } else {
        let variable = name.strip_suffix("_KEY").is_some_and(|stem| !ends(stem, PLAIN_KEYS));
        (variable || name == "sig" || name.ends_with("-Signature")).then_some(Naming::Perhaps)
    }
}

/// The name without the ending, which it may spell in any case and with `_` or `-` inside.
#[inline]
fn without<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    name.bytes().last().filter(|last| Some(last | 0x20) == ending.bytes().last())?;
    let mut letters = name.bytes().enumerate().rev().filter(|(_, byte)| !b"_-. ".contains(byte));
    let mut start = name.len();
    for wanted in ending.bytes().rev() {
        (start, _) = letters.next().filter(|(_, byte)| byte.to_ascii_lowercase() == wanted)?;
    }
    Some(name.get(..start)?.trim_end_matches(['_', '-', '.', ' ']))
}

/// Whether the name's last word, or words, spell this lower-case one.
pub(crate) fn ends_in_word(name: &str, word: &str) -> bool {
    without(name, word).is_some_and(|stem| {
        let next = name.as_bytes().get(stem.len()).copied().unwrap_or_default();
        stem.is_empty()
            || !next.is_ascii_alphabetic()
            || next.is_ascii_uppercase() && stem.ends_with(|last: char| last.is_ascii_lowercase())
    })
}

/// The members or items of a value, each with what its name says about it. A name may also be the
/// item before (`["--token", …]`) or a sibling (`{"name": "API_KEY", "value": …}`).
pub(crate) fn named_children(
    parent: &Json,
    inherited: Option<Naming>,
) -> impl Iterator<Item = (&str, &Json, Option<Naming>)> {
    let members = parent.members().iter().map(move |(key, value)| {
        let sibling =
            || ["name", "key", "Name", "Key"].iter().find_map(|name| naming(parent.text(name)?));
        let by_sibling = key.eq_ignore_ascii_case("value").then(sibling).flatten();
        let describes = ["type", "name", "id", "description", "title"].contains(&key.as_str());
        (key.as_str(), value, naming(key).or(by_sibling).or(inherited.filter(|_| !describes)))
    });
    let items = parent.items().iter().scan(None, move |option: &mut Option<Naming>, item| {
        let named = option.or(inherited);
        *option = item
            .as_str()
            .filter(|text| text.starts_with("--") && !text.contains(['=', ' ']))
            .and_then(naming);
        Some(("", item, named))
    });
    members.chain(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_name_tells() {
        for name in [HEADERS, ENDINGS, WORDS].concat() {
            assert!(naming(name).is_some() && naming(&format!("MY_{name}_2")).is_some(), "{name}");
        }
        for name in
            ["PGPASSWORD", "x-api-key", "dbPass", "SECRET_KEY_BASE", "SecretString", "_auth"]
        {
            assert_eq!(naming(name), Some(Naming::Secret), "{name}");
        }
    }

    #[test]
    fn look_alikes_do_not() {
        for name in [
            "author",
            "bypass",
            "max_tokens",
            "nextPageToken",
            "progressToken",
            "key",
            "PWD",
            "",
            "PUBLIC_KEY",
            "token_type",
            "password_file",
            "secretary",
            "compat",
            "value",
            "clé",
        ] {
            assert_eq!(naming(name), None, "{name}");
        }
    }
}
