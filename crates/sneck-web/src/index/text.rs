//! Text search without keeping the text: FTS5 notes which blocks of actions hold each trigram.

use std::collections::HashSet;
use std::ops::Range;

use parking_lot::Mutex;
use rusqlite::{Connection, Result};
use sneck_core::{Json, Target};
use sneck_log::Detail;

/// Neighbours share most of their words, so a block takes a tenth of what its actions would alone.
const BLOCK_ACTIONS: usize = 32;
/// A fuller block would seem to hold too many words that it does not.
const BLOCK_BYTES: usize = 4 << 10;
/// Text is indexed about this much at a time, which bounds both its memory and the lock's hold.
const PENDING_BYTES: usize = 512 << 10;
/// Further ones would rule out little more.
const MOST_TRIGRAMS: usize = 64;

const TABLE: &str = "PRAGMA temp_store = MEMORY; CREATE VIRTUAL TABLE blocks USING fts5(
    words, content = '', columnsize = 0, detail = none, tokenize = 'trigram case_sensitive 1')";

/// Actions are numbered in the order in which they are added.
#[derive(Default)]
pub struct TextIndex {
    /// In memory, from the first flush on. A block's rowid is the number of its first action.
    sql: Mutex<Option<Connection>>,
    /// The first action of each block in `sql`.
    starts: Vec<usize>,
    flushed: usize,
    /// The text of the actions after those.
    pending: Vec<String>,
    pending_bytes: usize,
}

impl TextIndex {
    pub fn add(&mut self, text: String) {
        self.pending_bytes += text.len();
        self.pending.push(text);
    }

    pub fn is_due(&self) -> bool {
        self.pending_bytes > PENDING_BYTES
    }

    pub fn flush(&mut self) -> Result<()> {
        let sql = match self.sql.get_mut() {
            Some(sql) => sql,
            none => {
                let sql = Connection::open_in_memory()?;
                sql.execute_batch(TABLE)?;
                none.insert(sql)
            }
        };
        let (transaction, mut starts) = (sql.transaction()?, Vec::new());
        let mut texts = (self.flushed..).zip(&self.pending).peekable();
        while let Some(&(start, _)) = texts.peek() {
            let (mut seen, mut block) = (HashSet::new(), String::new());
            let has_room =
                |at, block: &str| at < start + BLOCK_ACTIONS && block.len() < BLOCK_BYTES;
            while let Some((_, text)) = texts.next_if(|(at, _)| has_room(*at, &block)) {
                let new = text.split(ends_word).filter(|word| seen.insert(*word));
                block.extend(new.flat_map(|word| [word, " "]));
            }
            let insert = "INSERT INTO blocks (rowid, words) VALUES (?, ?)";
            transaction.prepare_cached(insert)?.execute((start, block))?;
            starts.push(start);
        }
        transaction.commit()?;
        self.starts.extend(starts);
        self.pending_bytes = 0;
        self.flushed += std::mem::take(&mut self.pending).len();
        Ok(())
    }

    /// Visits the actions below `end` that may hold all the words, latest block first, for as long
    /// as `visit` returns true.
    pub fn visit_blocks(
        &self,
        words: &[&str],
        end: usize,
        mut visit: impl FnMut(Range<usize>) -> bool,
    ) -> Result<()> {
        let query = trigrams(words);
        if query.is_empty() {
            visit(0..end);
            return Ok(());
        }
        let sql = self.sql.lock();
        let Some(sql) = sql.as_ref().filter(|_| visit(self.flushed.min(end)..end)) else {
            return Ok(());
        };
        let select = "SELECT rowid FROM blocks(?) WHERE rowid < ? ORDER BY rowid DESC";
        for start in sql.prepare_cached(select)?.query_map((query, end), |row| row.get(0))? {
            let start: usize = start?;
            let next = self.starts.get(self.starts.partition_point(|other| *other <= start));
            if !visit(start..end.min(*next.unwrap_or(&self.flushed))) {
                break;
            }
        }
        Ok(())
    }
}

/// SQLite reads no text past a NUL.
fn ends_word(letter: char) -> bool {
    letter.is_whitespace() || letter == '\0'
}

/// As an FTS5 query that asks for all of them. Each is quoted, so none is read as syntax.
fn trigrams(words: &[&str]) -> String {
    let words = words.iter().flat_map(|word| word.split(ends_word));
    let words: Vec<Vec<char>> = words.map(|word| word.chars().collect()).collect();
    let trigrams = words.iter().flat_map(|word| word.windows(3)).take(MOST_TRIGRAMS);
    trigrams.map(|it| format!("\"{}\" ", String::from_iter(it).replace('"', "\"\""))).collect()
}

/// All that a search looks at in one action, in lower case.
pub fn searchable(names: [&str; 3], detail: Option<&Detail>, arguments: Option<&str>) -> String {
    let mut text = names.join("\n");
    let mut add = |part: &str| text.extend(["\n", part]);
    if let Some(detail) = detail {
        add(&detail.reason);
        detail
            .effects
            .iter()
            .filter_map(|effect| effect.target.as_ref())
            .map(Target::text)
            .for_each(&mut add);
    }
    let arguments = arguments.unwrap_or_default();
    add(arguments);
    // People search for `say "hi"`, not for its spelling in JSON.
    if arguments.contains('\\')
        && let Ok(arguments) = Json::parse(arguments)
    {
        arguments.for_each_string(&mut |_, value| add(value));
    }
    folded(&text)
}

/// Letter by letter, so that a part of a text folds as it does within the whole.
pub fn folded(text: &str) -> String {
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.chars().flat_map(char::to_lowercase).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_of_a_text_is_found_in_its_block_and_other_words_nowhere() {
        let arguments = r#"{"x":"Say \"ΟΔΟΣ\" to Zoë\u0000after NOT(a*b) \uffffx\ufffdy"}"#;
        let (mut index, text) =
            (TextIndex::default(), searchable(["a", "b.c", "d"], None, Some(arguments)));
        for at in 0..100 {
            index.add(if at == 40 { text.clone() } else { "other".into() });
        }
        index.flush().unwrap();
        let proposed = |word: &str, end| {
            let mut all = Vec::new();
            let visit = |block| {
                all.extend(block);
                true
            };
            index.visit_blocks(&[&folded(word)], end, visit).unwrap();
            all
        };
        let letters: Vec<char> = text.chars().collect();
        for part in (1..8).flat_map(|length| letters.windows(length)).map(String::from_iter) {
            assert!(proposed(&part, 100).contains(&40), "{part:?}");
        }
        assert_eq!(proposed("ZOË", 100), Vec::from_iter(32..64));
        assert_eq!(proposed("ZOË", 35), [32, 33, 34]);
        assert_eq!(proposed("other", 100).len(), 100);
        assert!(proposed("payroll", 100).is_empty());
    }
}
