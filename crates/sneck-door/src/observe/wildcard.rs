//! One name of a shell pattern. The glob libraries lack the shell's character classes, or its
//! backslash, or count bytes where it counts characters.

enum Element {
    Literal(char),
    AnyOne,
    AnyRun,
    Set { negated: bool, ranges: Vec<(char, char)> },
}

pub struct Wildcard(Vec<Element>);

impl Wildcard {
    pub fn new(pattern: &str) -> Self {
        let mut tokens = Vec::new();
        let mut rest = pattern.chars();
        while let Some(character) = rest.next() {
            tokens.push(match character {
                '\\' => Element::Literal(rest.next().unwrap_or('\\')),
                '?' => Element::AnyOne,
                '*' => Element::AnyRun,
                '[' => set(&mut rest).unwrap_or(Element::Literal('[')),
                other => Element::Literal(other),
            });
        }
        Self(tokens)
    }

    /// The name itself, if it has no wildcard.
    pub fn literal(&self) -> Option<String> {
        let character =
            |token: &Element| if let Element::Literal(it) = token { Some(*it) } else { None };
        self.0.iter().map(character).collect()
    }

    /// Only a literal dot matches the dot that starts a hidden name.
    pub fn matches(&self, name: &str) -> bool {
        if name.starts_with('.') && !matches!(self.0.first(), Some(Element::Literal('.'))) {
            return false;
        }
        let (mut tokens, mut name) = (self.0.iter(), name.chars());
        let mut retry = None;
        loop {
            let token = tokens.next();
            if let Some(Element::AnyRun) = token {
                retry = Some((tokens.clone(), name.clone()));
                continue;
            }
            match (token, name.next(), &mut retry) {
                (None, None, _) => return true,
                (Some(token), Some(character), _) if token.takes(character) => {}
                (_, Some(_), Some((after_run, run_end))) => {
                    run_end.next();
                    (tokens, name) = (after_run.clone(), run_end.clone());
                }
                _ => return false,
            }
        }
    }
}

impl Element {
    fn takes(&self, character: char) -> bool {
        match self {
            Self::Literal(literal) => *literal == character,
            Self::AnyOne | Self::AnyRun => true,
            Self::Set { negated, ranges } => {
                ranges.iter().any(|&(low, high)| (low..=high).contains(&character)) != *negated
            }
        }
    }
}

/// Reads what follows a `[`. A set with a class in it, which depends on the locale, takes anything.
fn set(text: &mut std::str::Chars<'_>) -> Option<Element> {
    let body = text.as_str().strip_prefix(['!', '^']);
    let (negated, mut rest) = (body.is_some(), body.unwrap_or(text.as_str()).chars());
    let (mut ranges, mut has_class) = (Vec::new(), false);
    loop {
        let low = match rest.next()? {
            ']' if has_class || !ranges.is_empty() => break,
            '[' if rest.as_str().starts_with([':', '=', '.']) => {
                rest.find(|&character| character == ']')?;
                has_class = true;
                continue;
            }
            '\\' => rest.next()?,
            other => other,
        };
        let is_range = rest.as_str().starts_with('-') && !rest.as_str().starts_with("-]");
        ranges.push((low, if is_range { rest.nth(1)? } else { low }));
    }
    *text = rest;
    Some(if has_class { Element::AnyOne } else { Element::Set { negated, ranges } })
}
