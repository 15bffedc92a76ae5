use sneck_core::text::{shortened, visible};

/// Other people's text, fit for one line of a message.
pub(crate) fn shown(text: &str) -> String {
    visible(&shortened(text, 200)).into_owned()
}

/// A word with a space in it is quoted, so that it does not pass for several.
pub(crate) fn shown_command(words: &[String]) -> String {
    let quoted = words.iter().map(|word| match word.contains(' ') {
        true if word.contains('\'') => format!("\"{word}\""),
        true => format!("'{word}'"),
        false => word.clone(),
    });
    shown(&Vec::from_iter(quoted).join(" "))
}
