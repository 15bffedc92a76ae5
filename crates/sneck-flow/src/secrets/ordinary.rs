//! Names and values that stand where secrets do, and are none.

use super::looks_random;
use crate::words::{any_in, name_words};

/// Settings that stand beside secrets, and may look as random.
const SETTINGS: &str = "id sid url uri host endpoint region bucket name user username email public \
    publishable version sha commit path arn model domain project uuid certificate fingerprint";
/// These make a setting only at the end of its name: `PGHOST`, but not `DB_SALT`.
const LAST_SETTINGS: &str = "host hostname user database db dbname schema account tenant org \
    cluster server address addr port dir file image tag queue topic audience issuer cert env level \
    price product plan page sheet folder channel contract zone team workspace index collection";
const EXTENSIONS: &str = "json pem key txt yaml yml toml p12 crt env conf sock db sqlite";
/// The numbers in the names of types and algorithms.
const SIZES: &str = "8 16 32 58 64 128 256 384 509 512 2048 4096 25519";
/// What a lone digit follows in such a name: `V2`, `secp256k1`, `OAuth2`.
const NUMBERED: &str = "v k r s h ec md sha auth oauth argon pbkdf http certificate";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|one| one == word)
}

pub(crate) fn is_setting(name: &str) -> bool {
    let words = name_words(name);
    let last = words.last().map_or("", |last| last.strip_prefix("pg").unwrap_or(last));
    listed(LAST_SETTINGS, last) || SETTINGS.split(' ').any(|one| any_in(&words, &[one]))
}

/// A URL or a file. Base64 may start with a slash too, but not with a word after it.
pub(crate) fn is_place(value: &str) -> bool {
    let is_word = |part: &str| part.len() > 2 && part.bytes().all(|byte| byte.is_ascii_lowercase());
    let top = value.strip_prefix('/').and_then(|rest| Some(rest.split_once('/')?.0));
    value.contains("://")
        || ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || top.is_some_and(|top| is_word(top) || top == "Users")
        || value.starts_with(['/', '~', '.', '^']) && !looks_random(value)
        || value.contains('/') && value.rsplit_once('.').is_some_and(|it| listed(EXTENSIONS, it.1))
}

/// A name under a public suffix or an inner one, perhaps with a login before it.
pub(crate) fn is_host(value: &str) -> bool {
    let host = value.rsplit('@').next().unwrap_or(value);
    let is_spelled = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-');
    host.contains('.')
        && host.bytes().all(is_spelled)
        && psl::suffix(host.as_bytes()).is_some_and(|suffix| {
            suffix.is_known() || matches!(suffix.as_bytes(), b"internal" | b"local")
        })
}

/// A type or a variable in source code, such as `Uint8Array` or `Option<Ed25519Key>`.
pub(crate) fn is_identifier(value: &str) -> bool {
    let is_spelled = |byte: u8| byte.is_ascii_alphanumeric() || b"_<>[]&:|?,;)".contains(&byte);
    let words = name_words(value);
    let parts = words.iter().flat_map(|word| {
        word.as_bytes().chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit())
    });
    let (mut before, mut short) = ("", 0);
    for part in parts.filter_map(|part| str::from_utf8(part).ok()) {
        if !part.starts_with(|first: char| first.is_ascii_digit()) {
            short += usize::from(part.len() < 3 || !part.contains(['a', 'e', 'i', 'o', 'u', 'y']));
        } else if !(listed(SIZES, part) || part.len() == 1 && listed(NUMBERED, before)) {
            return false;
        }
        before = part;
    }
    value.bytes().all(is_spelled)
        && !value.starts_with(|first: char| first.is_ascii_digit())
        && short <= 1 + value.len() / 16
}

/// One of the types that hold bytes or numbers.
pub(crate) fn is_primitive(value: &str) -> bool {
    let starts = ["Uint", "uint", "BigUint", "Int", "int", "bytes", "Bytes", "Vec<u"];
    starts.iter().any(|start| {
        let rest = value.strip_prefix(start);
        rest.is_some_and(|rest| rest.starts_with(|next: char| next.is_ascii_digit()))
    }) && is_identifier(value)
}
