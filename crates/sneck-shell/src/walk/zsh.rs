//! Text that parses as bash and means something else to zsh, which macOS gives its users.
//!
//! A command is followed as bash runs it. If that meets such text, it is followed once more as zsh
//! runs it, and has the effects of both.

use super::Walker;
use crate::syntax::{Offset, Parameter, Part, Word};
use crate::value::Value;

/// After `$name:` these change the value, as `h` takes its folder.
const MODIFIERS: &str = "aAcefFghlPqQrsStuwW&";
/// `$=name` splits its value, `$~name` expands it, and `***` follows links.
const EXPANSIONS: [&str; 5] = ["$=", "$~", "$^", "$+", "***"];
/// Arrays that are tied to the variable of the same name in capitals.
const TIED: [&str; 2] = ["path", "cdpath"];
/// These say what a name runs.
const TABLES: [&str; 10] = [
    "aliases",
    "galiases",
    "saliases",
    "commands",
    "functions",
    "nameddirs",
    "options",
    "fpath",
    "NULLCMD",
    "READNULLCMD",
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Zsh {
    Absent,
    Possible,
    /// It is possible, and would do something else.
    Differs,
    Running,
}

impl Walker<'_> {
    pub(super) fn weigh_zsh(&mut self) {
        if self.zsh == Zsh::Differs {
            let mut again = Walker::new(self.line, self.surroundings, self.programs, self.dialect);
            (again.zsh, again.budget) = (Zsh::Running, self.budget);
            again.seen = std::mem::take(&mut self.seen);
            again.source(self.line, Offset::At(0));
            (self.budget, self.seen) = (again.budget, again.seen);
            self.effects.extend(again.effects);
        }
    }

    /// Whether to go zsh's way at a place where it may differ.
    pub(super) fn as_zsh(&mut self, differs: impl FnOnce() -> bool) -> bool {
        match self.zsh {
            Zsh::Possible if differs() => self.zsh = Zsh::Differs,
            Zsh::Running => return true,
            _ => {}
        }
        false
    }

    /// `>!` overwrites. The text keeps its length, and so the spans hold.
    pub(super) fn zsh_redirections(&mut self, text: &str) -> Option<String> {
        let has_one = self.zsh != Zsh::Absent && text.contains(">!");
        (has_one && self.as_zsh(|| true)).then(|| text.replace(">!", "> "))
    }

    /// Whether only zsh can tell what the word is.
    pub(super) fn is_zsh_expansion(&mut self, word: &Word) -> bool {
        let differs = self.zsh != Zsh::Absent && has_expansion(word);
        differs && self.as_zsh(|| true)
    }

    /// An array's bare name stands for all of it, and its elements count from one.
    pub(super) fn zsh_array(&mut self, parameter: &Parameter) -> Option<Vec<Value>> {
        let values = self.state.variables.get(&parameter.name)?.values.clone();
        let is_plain = parameter.name != "@" && parameter.prefix.is_none();
        let found = match parameter.subscript.as_ref().map(Word::bare) {
            _ if self.zsh == Zsh::Absent || !is_plain => return None,
            Some(Some("@" | "*")) => return None,
            None if values.len() < 2 => return None,
            None => values.to_vec(),
            Some(index) => {
                let index = index.and_then(|it| it.parse::<usize>().ok()?.checked_sub(1));
                // Of a single text it takes a character.
                let is_exact = values.len() > 1 && values.iter().all(|it| it.literal().is_some());
                let value = index.and_then(|index| values.get(index)).filter(|_| is_exact);
                vec![value.cloned().unwrap_or_else(Value::unknown)]
            }
        };
        self.as_zsh(|| true).then_some(found)
    }

    /// The variable whose effect on programs an assignment to `name` has.
    pub(super) fn zsh_variable<'n>(&mut self, name: &'n str) -> &'n str {
        let is_special =
            self.zsh != Zsh::Absent && (TIED.contains(&name) || TABLES.contains(&name));
        match name {
            _ if !is_special || !self.as_zsh(|| true) => name,
            "path" => "PATH",
            _ => "CDPATH",
        }
    }
}

fn has_expansion(word: &Word) -> bool {
    fn text(part: &Part) -> &str {
        if let Part::Bare(text) | Part::Quoted(text) = part { text } else { "" }
    }
    let is_changed = |(part, next): (&Part, &Part)| {
        let Part::Parameter { parameter, .. } = part else { return false };
        let unbraced = format!("${}", parameter.name);
        let mut afters = word.written.split(unbraced.as_str()).skip(1).map(str::chars);
        text(next).starts_with([':', '['])
            && afters.any(|mut after| match after.next() {
                Some(':') => after.next().is_some_and(|letter| MODIFIERS.contains(letter)),
                next => next == Some('['),
            })
    };
    // `=name` is the path of that program.
    let is_program = matches!(word.parts.first(), Some(Part::Bare(start))
        if start.strip_prefix('=').is_some_and(|name| name.starts_with(char::is_alphabetic)));
    let is_expanded = |part: &Part| match part {
        Part::Bare(text) => EXPANSIONS.iter().any(|it| text.contains(it)),
        _ => ["$=", "$~", "$^"].iter().any(|it| is_before_name(text(part), it)),
    };
    let pairs = word.parts.iter().zip(word.parts.iter().skip(1));
    is_program || word.parts.iter().any(is_expanded) || pairs.take(64).any(is_changed)
}

fn is_before_name(text: &str, mark: &str) -> bool {
    text.split(mark).skip(1).any(|after| after.starts_with(char::is_alphabetic))
}
