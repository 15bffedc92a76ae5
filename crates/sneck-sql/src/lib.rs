//! Turns SQL into effects.
//!
//! Nothing says which database will get the text, and databases disagree about where a string or
//! a comment ends. Text that two of them could split differently is therefore read in every
//! dialect, and has the effects of all those readings.

mod functions;
mod pragma;
mod reading;
mod statement;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use sneck_core::{AbsPath, Effect, EffectKind, PathTarget, Tag, Target};
use sqlparser::dialect::{
    BigQueryDialect, ClickHouseDialect, Dialect, DuckDbDialect, GenericDialect, MsSqlDialect,
    MySqlDialect, OracleDialect, PostgreSqlDialect, SQLiteDialect, SnowflakeDialect,
};

use crate::reading::Reading;

/// Longer text is not parsed.
pub const MAX_LENGTH: usize = 1 << 20;
/// Each becomes a token, and most a node of some hundred bytes.
const MAX_MARKS: usize = 120_000;

/// The distinct effects of all statements in the text, in order of appearance.
///
/// What does not parse adds an unknown effect tagged [`Tag::Unparsed`]. Text with no statement in
/// it has no effects.
pub fn describe(text: &str) -> Vec<Effect> {
    let text = text.trim_start_matches('\u{feff}');
    if text.len() > MAX_LENGTH || text.contains('\0') {
        return vec![unparsed()];
    }
    let text = &*without_plain_rows(text);
    if has_too_many_marks(text) {
        return vec![unparsed()];
    }
    let dialects: [&dyn Dialect; 10] = [
        &PostgreSqlDialect {},
        &MySqlDialect {},
        &SQLiteDialect {},
        &MsSqlDialect {},
        &DuckDbDialect {},
        &SnowflakeDialect {},
        &BigQueryDialect {},
        &ClickHouseDialect {},
        &OracleDialect {},
        &GenericDialect {},
    ];
    let splits_alike = splits_alike_everywhere(text);
    let mut readings = Vec::new();
    for dialect in dialects {
        let reading = Reading::new(dialect, text);
        if splits_alike && reading.complete {
            return reading.effects.into_list();
        }
        readings.push(reading);
    }
    combine(readings)
}

/// Rows of constants do what the first of them does, so a bulk insert need not be parsed whole.
fn without_plain_rows(text: &str) -> Cow<'_, str> {
    static QUOTED_OR_ROWS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let (space, word) = (r"[ \t\r\n]*", "(?i-u:null|true|false|default)");
        let constant = format!(r"{space}(?:-?[0-9]+(?:\.[0-9]+)?|(?:'[^']*')+|{word}){space}");
        let row = format!(r"{space}\((?:{constant},)*{constant}\){space}");
        Regex::new(&format!(r#"('[^']*'|"[^"]*")|((?i-u:\bvalues){row})(?:,{row})+"#)).ok()
    });
    let is_worth_it = text.len() > MAX_MARKS && splits_alike_everywhere(text);
    match is_worth_it.then(|| QUOTED_OR_ROWS.as_ref()).flatten() {
        Some(pattern) => pattern.replace_all(text, "$1$2"),
        None => text.into(),
    }
}

/// Spaces and punctuation, but for those in strings where every dialect sees a string.
fn has_too_many_marks(text: &str) -> bool {
    let marks = |part: &str| 1 + part.bytes().filter(|byte| !byte.is_ascii_alphanumeric()).count();
    text.len() > MAX_MARKS
        && match splits_alike_everywhere(text) && !text.contains('"') {
            true => text.split('\'').step_by(2).map(marks).sum(),
            false => marks(text),
        } > MAX_MARKS
}

/// Whether the text is free of all that dialects quote, escape or comment in their own ways.
fn splits_alike_everywhere(text: &str) -> bool {
    !text.contains(['\\', '#', '$', '[', '`'])
        && !["--", "/*", "//", "'''", "\"\"\"", "q'", "Q'"].iter().any(|mark| text.contains(mark))
}

fn combine(readings: Vec<Reading>) -> Vec<Effect> {
    let (complete, broken): (Vec<_>, Vec<_>) =
        readings.into_iter().partition(|reading| reading.complete);
    let is_accounted_for = |place| complete.iter().any(|reading| reading.hazards.contains(place));
    // A dialect that sqlparser cannot finish may still be valid for its database.
    let hides_something =
        broken.iter().flat_map(|reading| &reading.hazards).any(|place| !is_accounted_for(place));
    let understood = !complete.is_empty() && !hides_something;

    let mut effects = DistinctEffects::default();
    for reading in complete.into_iter().chain(broken.into_iter().filter(|_| !understood)) {
        reading.effects.into_list().into_iter().for_each(|effect| effects.add(effect));
    }
    if !understood {
        effects.add(unparsed());
    }
    effects.into_list()
}

fn unparsed() -> Effect {
    Effect::new(EffectKind::Unknown).tagged(Tag::Unparsed)
}

fn sql(kind: EffectKind, verb: &str) -> Effect {
    Effect::on(kind, Target::Sql(verb.to_owned()))
}

fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// Effects without repeats.
#[derive(Default)]
struct DistinctEffects(Vec<Effect>);

impl DistinctEffects {
    /// Only a text that names this many files can reach it.
    const MAX: usize = 256;

    fn add(&mut self, effect: Effect) {
        let effect = if self.0.len() < Self::MAX { effect } else { unparsed() };
        if !self.0.contains(&effect) {
            self.0.push(effect);
        }
    }

    /// A relative name is left unresolved: only the database knows its own directory.
    fn add_file(&mut self, kind: EffectKind, name: &str) {
        let glob = name.contains(['*', '?', '[']);
        let file = |path| Target::Path(PathTarget { glob, ..PathTarget::new(path) });
        let target = AbsPath::parse(name).map_or_else(|| Target::Unresolved(name.to_owned()), file);
        self.add(Effect::on(kind, target));
    }

    fn into_list(self) -> Vec<Effect> {
        self.0
    }
}

#[cfg(test)]
mod tests;
