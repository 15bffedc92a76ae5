//! The addressees in one argument.

use sneck_core::Target;

use crate::effects::unresolved;

const MAX_RECIPIENT: usize = 1024;

/// `Ann <ann@a.example>, bob@b.example` has two. Mail addresses are put in lower case.
pub fn in_list(list: &str) -> impl Iterator<Item = Target> {
    let has_display_names = list.contains('<') && list.contains('@');
    list.split([',', ';', '\n']).map(str::trim).flat_map(move |entry| {
        let words = entry.split(|it: char| it.is_whitespace() || "<>\"()".contains(it));
        let addresses = words.filter(|word| word.contains('@'));
        let addresses = addresses.map(|word| word.trim_start_matches("mailto:").to_lowercase());
        let is_whole = !entry.is_empty() && !entry.contains('@') && !has_display_names;
        addresses.chain(is_whole.then(|| entry.to_owned())).map(|recipient| {
            if recipient.len() > MAX_RECIPIENT {
                unresolved(&recipient)
            } else {
                Target::Recipient(recipient)
            }
        })
    })
}

/// Whether a value looks like a mail address, a channel or a phone number.
pub fn is_evident(value: &str) -> bool {
    let start = sneck_core::text::prefix(value, MAX_RECIPIENT);
    let is_phone = |digits: &str| digits.bytes().filter(u8::is_ascii_digit).count() >= 7;
    (start.contains('@') && !start.contains('/')) || start.strip_prefix('+').is_some_and(is_phone)
}

/// Whether a value is nothing but mail addresses, accounts or phone numbers, whatever its key.
pub fn are_addresses(value: &str) -> bool {
    let is_address = |entry: &str| {
        let entry =
            entry.strip_suffix('>').and_then(|it| it.rsplit_once('<')).map_or(entry, |it| it.1);
        let is_phone = entry.starts_with('+')
            && is_evident(entry)
            && entry.bytes().all(|it| it.is_ascii_digit() || b"+-() ".contains(&it));
        is_mail_address(entry.trim_start_matches("mailto:")) || is_account(entry) || is_phone
    };
    let mut entries = value.split([',', ';']).map(str::trim).filter(|it| !it.is_empty()).peekable();
    entries.peek().is_some()
        && entries.all(|entry| entry.len() <= MAX_RECIPIENT && is_address(entry))
}

/// Not `react@18.2`, `git@host.example:repo` or `logo@2x.png`.
fn is_mail_address(word: &str) -> bool {
    let ending = word
        .split_once('@')
        .and_then(|(name, host)| host.rsplit_once('.').filter(|_| !name.is_empty()));
    ending.is_some_and(|(host, last)| {
        last.len() > 1 && last.chars().all(char::is_alphabetic) && !matches!(host, "2x" | "3x")
    }) && !word.contains(|it: char| it.is_whitespace() || "/:".contains(it))
}

/// An IBAN by its form: a country, two digits, and a number that is mostly digits.
pub fn is_account(word: &str) -> bool {
    let compact: Vec<u8> = word.bytes().filter(|it| *it != b' ').take(35).collect();
    let digits = compact.iter().filter(|it| it.is_ascii_digit()).count();
    matches!(compact[..], [b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', b'0'..=b'9', ..])
        && (15..=34).contains(&compact.len())
        && digits * 3 >= compact.len() * 2
        && compact.iter().all(|it| it.is_ascii_digit() || it.is_ascii_uppercase())
}
