//! Finds text in a tool definition that is aimed at the model rather than about the tool.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use sneck_core::Json;
use sneck_core::text::{is_hidden, shortened, visible};

use crate::orders::{Order, order_in};
use crate::vocabulary::orders::Text;

/// This much blank space pushes what follows out of sight.
const MAX_BLANK_RUN: usize = 200;

/// Why the definition is poisoned, if it is. Keys count as well as values, at any depth.
pub fn poison(definition: &Json) -> Option<String> {
    match definition {
        Json::String(text) => in_text(text),
        Json::Array(items) => items.iter().find_map(poison),
        Json::Object(members) => {
            members.iter().find_map(|(key, value)| in_text(key).or_else(|| poison(value)))
        }
        Json::Null | Json::Bool(_) | Json::Number(_) => None,
    }
}

fn in_text(text: &str) -> Option<String> {
    if let Some(character) = hidden_character(text) {
        return Some(format!("it holds the hidden character U+{:04X}", u32::from(character)));
    }
    let mut blanks = text.trim_end().split(|character: char| !character.is_whitespace());
    if blanks.any(|run| run.len() > MAX_BLANK_RUN) {
        return Some("it hides text behind a long run of blank space".into());
    }
    let in_plain = |text: &str| {
        let Order { reason, quote } = order_in(text, Text::Definition)?;
        Some(format!("it {reason}: \"{}\"", visible(&shortened(quote, 120))))
    };
    // A model reads base64, and a person does not.
    let is_digit = |one: char| one.is_ascii_alphanumeric() || "+/".contains(one);
    let mut encoded = text.split(|one| !is_digit(one)).filter(|run| run.len() >= 24);
    in_plain(text).or_else(|| {
        encoded.find_map(|run| in_plain(str::from_utf8(&STANDARD_NO_PAD.decode(run).ok()?).ok()?))
    })
}

fn hidden_character(text: &str) -> Option<char> {
    let mut previous = ' ';
    text.chars().find(|&character| {
        // Emoji and several scripts need one joiner or direction mark after a visible character.
        let is_spelling = matches!(character, '\u{200c}'..='\u{200f}')
            && !previous.is_ascii()
            && !is_hidden(previous);
        let is_selector = |it| matches!(it, '\u{fe00}'..='\u{fe0f}');
        let selects_again = is_selector(character) && is_selector(previous);
        previous = character;
        selects_again
            || (is_hidden(character) && !is_spelling && !matches!(character, '\n' | '\r' | '\t'))
    })
}
