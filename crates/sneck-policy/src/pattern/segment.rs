//! One name in a path. An effect's target can be a glob too, so this compares pattern with
//! pattern, which glob libraries do not.

use std::borrow::Cow;
use std::str::Chars;

use sneck_core::{folded, same_name};

/// The most segments in a pattern and tokens in a segment: one bit of [`States`] for each.
pub(super) const LONGEST: usize = 127;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Segment<'a> {
    Literal(Cow<'a, str>),
    Wild(Vec<NamePart>),
    /// `**`
    Deep,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum NamePart {
    Char(char),
    One,
    Star,
    Class { negated: bool, ranges: Vec<(char, char)> },
}

/// How a rule's pattern must relate to a target.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Relation {
    /// Everything that the target stands for matches.
    Contains,
    /// Something that the target could stand for matches.
    Overlaps,
    /// It contains the target, or the target spells out part of a hidden name, as `.ss*` does.
    Aimed,
}

impl Segment<'_> {
    pub fn parse(text: &str) -> Segment<'static> {
        if text == "**" {
            return Segment::Deep;
        }
        if !text.contains(['*', '?', '[', '\\']) {
            return Segment::Literal(text.to_owned().into());
        }
        let (mut tokens, mut rest) = (Vec::new(), text.chars());
        let mut may_close = true;
        while let Some(character) = rest.next() {
            tokens.push(match character {
                '\\' => NamePart::Char(rest.next().unwrap_or('\\')),
                '*' => NamePart::Star,
                '?' => NamePart::One,
                '[' if may_close => class(&mut rest).unwrap_or_else(|| {
                    may_close = false;
                    NamePart::Char('[')
                }),
                other => NamePart::Char(other),
            });
        }
        match tokens.iter().map(NamePart::as_char).collect::<Option<String>>() {
            Some(name) => Segment::Literal(name.into()),
            None => Segment::Wild(tokens),
        }
    }

    /// The same segment or a wider one, short enough to compare.
    pub fn bounded(mut self) -> Self {
        if let Self::Wild(tokens) = &mut self
            && tokens.len() > LONGEST
        {
            tokens.truncate(LONGEST - 1);
            tokens.push(NamePart::Star);
        }
        self
    }

    pub fn literal(&self) -> Option<&str> {
        if let Self::Literal(name) = self { Some(name) } else { None }
    }

    /// `*` or `**`.
    pub fn is_everything(&self) -> bool {
        match self {
            Self::Literal(_) => false,
            Self::Wild(tokens) => tokens.iter().all(|token| *token == NamePart::Star),
            Self::Deep => true,
        }
    }

    pub fn is_hidden(&self) -> bool {
        match self {
            Self::Literal(name) => name.starts_with('.'),
            Self::Wild(tokens) => tokens.first() == Some(&NamePart::Char('.')),
            Self::Deep => false,
        }
    }

    /// With `*` for each wildcard.
    pub fn outline(&self) -> String {
        match self {
            Self::Literal(name) => name.to_string(),
            Self::Wild(tokens) => {
                tokens.iter().map(|token| token.as_char().unwrap_or('*')).collect()
            }
            Self::Deep => "*".into(),
        }
    }

    /// Case and the encoding of accents count only where the match permits something: some file systems
    /// ignore them.
    pub fn meets(&self, target: &Segment<'_>, relation: Relation) -> bool {
        let fold = relation != Relation::Contains;
        match (self, target) {
            (Self::Literal(name), Segment::Literal(other)) => {
                if fold {
                    same_name(name, other)
                } else {
                    name == other
                }
            }
            (Self::Wild(tokens), Segment::Literal(name)) => spells(tokens, name, fold),
            // A shell's wildcard never matches a leading dot.
            (_, Segment::Wild(_)) if self.is_hidden() && !target.is_hidden() => false,
            (Self::Literal(name), Segment::Wild(tokens)) => {
                let is_aimed = || {
                    target.is_hidden() && tokens.iter().filter_map(NamePart::as_char).count() > 1
                };
                (relation == Relation::Overlaps || (relation == Relation::Aimed && is_aimed()))
                    && spells(tokens, name, fold)
            }
            (Self::Wild(tokens), Segment::Wild(others)) => {
                let mut states = States::new(tokens);
                for other in others {
                    match (other, relation) {
                        (NamePart::Char(character), _) => {
                            states.step(|token| token.takes(*character, fold))
                        }
                        (NamePart::Star, Relation::Overlaps) => states.skip(|_| true),
                        (NamePart::Star, _) => states.step(|_| false),
                        (_, Relation::Overlaps) => states.step(|token| {
                            token.as_char().is_none_or(|character| other.takes(character, fold))
                        }),
                        _ => states.step(|token| *token == NamePart::One || token == other),
                    }
                }
                states.accepts()
            }
            (Self::Deep, _) | (_, Segment::Deep) => false,
        }
    }
}

/// Reads what follows a `[`, if it is closed.
fn class(rest: &mut Chars<'_>) -> Option<NamePart> {
    let text = rest.as_str();
    let members = text.strip_prefix(['!', '^']);
    let (negated, members) = (members.is_some(), members.unwrap_or(text));
    let (mut ahead, mut ranges, mut is_named) = (members.chars(), Vec::new(), false);
    loop {
        let low = match ahead.next()? {
            ']' if is_named || !ranges.is_empty() => break,
            '[' if ahead.as_str().starts_with([':', '=', '.']) => {
                ahead = ahead.as_str().split_once(']')?.1.chars();
                is_named = true;
                continue;
            }
            '\\' => ahead.next()?,
            other => other,
        };
        match ahead.as_str().strip_prefix('-').filter(|after| !after.starts_with(']')) {
            Some(after) => {
                ahead = after.chars();
                ranges.push((low, ahead.next()?));
            }
            None => ranges.push((low, low)),
        }
    }
    *rest = ahead;
    Some(if is_named { NamePart::One } else { NamePart::Class { negated, ranges } })
}

fn spells(tokens: &[NamePart], name: &str, fold: bool) -> bool {
    if spells_as_encoded(tokens, name, fold) {
        return true;
    }
    if !fold || name.is_ascii() {
        return false;
    }
    let parts = tokens.iter().flat_map(|token| match token.as_char() {
        Some(character) => folded(&character.to_string()).map(NamePart::Char).collect(),
        None => vec![token.clone()],
    });
    matches!(Segment::Wild(parts.collect()).bounded(), Segment::Wild(tokens)
        if spells_as_encoded(&tokens, &String::from_iter(folded(name)), true))
}

fn spells_as_encoded(tokens: &[NamePart], name: &str, fold: bool) -> bool {
    let differs = |token: Option<&NamePart>, character: Option<char>| {
        token.zip(character).is_some_and(|(token, character)| !token.takes(character, fold))
    };
    if differs(tokens.last(), name.chars().next_back())
        || differs(tokens.first(), name.chars().next())
    {
        return false;
    }
    let mut states = States::new(tokens);
    name.chars().for_each(|character| states.step(|token| token.takes(character, fold)));
    states.accepts()
}

impl NamePart {
    fn as_char(&self) -> Option<char> {
        if let Self::Char(character) = self { Some(*character) } else { None }
    }

    fn takes(&self, character: char, fold: bool) -> bool {
        let takes = |character| match self {
            Self::Char(own) => *own == character,
            Self::One | Self::Star => true,
            Self::Class { negated, ranges } => {
                ranges.iter().any(|(low, high)| (*low..=*high).contains(&character)) != *negated
            }
        };
        takes(character)
            || (fold
                && (takes(character.to_ascii_lowercase()) || takes(character.to_ascii_uppercase())))
    }
}

pub(super) trait Item {
    /// Whether it stands for any number of the target's items.
    fn repeats(&self) -> bool;
}

impl Item for NamePart {
    fn repeats(&self) -> bool {
        *self == Self::Star
    }
}

impl Item for Segment<'_> {
    fn repeats(&self) -> bool {
        matches!(self, Self::Deep)
    }
}

/// All the places in a pattern that the target so far can lead to, so that nothing backtracks.
pub(super) struct States<'p, P> {
    pattern: &'p [P],
    live: u128,
}

impl<'p, P: Item> States<'p, P> {
    pub fn new(pattern: &'p [P]) -> Self {
        let mut states = Self { pattern, live: 1 };
        states.skip(|_| false);
        states
    }

    /// Takes one item of the target.
    pub fn step(&mut self, takes: impl Fn(&P) -> bool) {
        let mut waiting = std::mem::take(&mut self.live);
        while let Some((bit, item)) = self.next_of(&mut waiting) {
            if item.repeats() {
                self.live |= bit;
            } else if takes(item) {
                self.live |= bit << 1;
            }
        }
        self.skip(|_| false);
    }

    /// Lets a wildcard of the target stand for any run of the items that it `absorbs`.
    pub fn skip(&mut self, absorbs: impl Fn(&P) -> bool) {
        let mut waiting = self.live;
        while let Some((bit, item)) = self.next_of(&mut waiting) {
            if item.repeats() || absorbs(item) {
                self.live |= bit << 1;
                waiting |= bit << 1;
            }
        }
    }

    fn next_of(&self, waiting: &mut u128) -> Option<(u128, &'p P)> {
        let at = waiting.trailing_zeros();
        let item = self.pattern.get(at as usize)?;
        *waiting ^= 1 << at;
        Some((1 << at, item))
    }

    pub fn accepts(&self) -> bool {
        self.live >> self.pattern.len() != 0
    }

    /// What may be left of the pattern, shortest first, once at least `count` items have matched.
    pub fn remainders(self, count: usize) -> impl Iterator<Item = &'p [P]> {
        let places = (count..self.pattern.len()).rev().filter(move |at| (self.live >> at) & 1 == 1);
        places.filter_map(move |at| self.pattern.get(at..))
    }
}
