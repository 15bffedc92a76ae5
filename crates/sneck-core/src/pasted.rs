//! What comes along when YAML is copied from a web page or a chat.

use std::ops::Range;

pub struct PasteMistake {
    pub span: Range<usize>,
    pub message: String,
}

/// It looks like a space or like nothing, and YAML takes it for a letter.
pub fn is_false_space(character: char) -> bool {
    matches!(
        character,
        '\u{a0}' | '\u{2000}'..='\u{200b}' | '\u{202f}' | '\u{205f}' | '\u{3000}' | '\u{feff}'
    )
}

fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n')
        .scan(0, |start, line| Some((std::mem::replace(start, *start + line.len()), line)))
}

/// In a pattern it would make a rule idle unseen. Prose, and names in other scripts, may hold one.
pub fn false_space(text: &str) -> Option<PasteMistake> {
    let mut lines = lines(text).filter(|(_, line)| !line.is_ascii() && !line.starts_with('#'));
    lines.find_map(|(start, line)| {
        let code = line.split(" #").next()?.split("reason: ").next()?;
        let follows_other_script = |at: usize| {
            let before = code.get(..at).and_then(|before| before.chars().next_back());
            before.is_some_and(|letter| letter.is_alphanumeric() && !letter.is_ascii())
        };
        let (at, space) =
            code.char_indices().find(|&(at, it)| is_false_space(it) && !follows_other_script(at))?;
        let (what, remedy) = match space {
            '\u{a0}' | '\u{202f}' => ("a no-break space", "type a plain space"),
            '\u{200b}' | '\u{feff}' => ("an invisible character", "delete it"),
            _ => ("a special space", "type a plain space"),
        };
        let number = u32::from(space);
        let message = format!(
            "this is {what} (U+{number:04X}); {remedy}, or if it is meant, write `\\u{number:04x}` within double quotes"
        );
        Some(PasteMistake { span: start + at..start + at + space.len_utf8(), message })
    })
}

pub fn fence(text: &str) -> Option<PasteMistake> {
    let (start, line) =
        lines(text).find(|(_, line)| line.starts_with("```") || line.starts_with("~~~"))?;
    let message = "this is a Markdown code fence; delete the lines that open and close it";
    Some(PasteMistake { span: start..start + line.trim_end().len(), message: message.into() })
}
