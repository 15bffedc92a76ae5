//! The index as a file: the length of its tables, the tables, and then all else, which is small.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use sneck_core::AbsPath;
use sneck_os::file::Stamp;

use super::{Index, IndexedFile};
use crate::file::{Content, Passage};
use crate::outline::Symbol;
use crate::packed::{PackedNumbers, Saved};

/// Changes with the layout, and with anything that changes a hash.
const MAGIC: &[u8] = b"sneck index 2\0";
/// How an index of any version begins.
pub(super) const FAMILY: &[u8] = b"sneck index ";
/// A damaged count must not take more memory than this many items.
const MOST_RESERVED: usize = 4096;
/// Of a name or a path.
const LONGEST_TEXT: usize = 1 << 16;

struct IndexWriter<W>(W);

impl<W: Write> IndexWriter<W> {
    fn numbers(&mut self, numbers: &[u32]) -> io::Result<()> {
        numbers.iter().try_for_each(|number| self.0.write_all(&number.to_le_bytes()))
    }

    fn text(&mut self, text: &str) -> io::Result<()> {
        self.numbers(&[text.len() as u32])?;
        self.0.write_all(text.as_bytes())
    }

    fn content(&mut self, content: &Content) -> io::Result<()> {
        let Content { lines, symbols, passages, key, .. } = content;
        self.numbers(&[*lines, symbols.len() as u32])?;
        for Symbol { name, owner, first, line, last, defines } in symbols {
            self.numbers(&[*first, *line, *last, u32::from(*defines)])?;
            [name, owner].iter().try_for_each(|text| self.text(text))?;
        }
        self.numbers(&[passages.len() as u32])?;
        for Passage { first, last, terms, symbol } in passages {
            self.numbers(&[*first, *last, *terms, symbol.map_or(0, |at| at + 1)])?;
        }
        self.numbers(&content.tables().map(|table| table.length() as u32))?;
        self.text(key)
    }
}

pub(super) fn write(index: &Index, out: impl Write) -> io::Result<()> {
    let mut out = IndexWriter(out);
    out.0.write_all(MAGIC)?;
    let tables = || index.contents().flat_map(|(_, content)| content.tables());
    out.0.write_all(&tables().map(|table| table.length() as u64).sum::<u64>().to_le_bytes())?;
    for table in tables() {
        out.0.write_all(&table.read().map_err(io::Error::other)?)?;
    }
    out.text(&index.root)?;
    out.numbers(&[index.files.len() as u32])?;
    for IndexedFile { path, stamp, content } in &index.files {
        out.text(path)?;
        out.0.write_all(
            [stamp.inode, stamp.bytes, stamp.changed_ns].map(u64::to_le_bytes).as_flattened(),
        )?;
        out.numbers(&[content.is_some().into()])?;
        content.iter().try_for_each(|content| out.content(content))?;
    }
    out.0.flush()
}

struct IndexReader<'a> {
    input: BufReader<&'a File>,
    saved: &'a Arc<Saved>,
    /// Where the tables lie that no file has claimed yet.
    tables: Range<u64>,
}

impl IndexReader<'_> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes).ok().map(|()| bytes)
    }

    fn number(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn long(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn text(&mut self) -> Option<String> {
        let length = Some(self.number()? as usize).filter(|length| *length <= LONGEST_TEXT)?;
        let mut bytes = vec![0; length];
        self.input.read_exact(&mut bytes).ok()?;
        String::from_utf8(bytes).ok()
    }

    fn table(&mut self) -> Option<PackedNumbers> {
        let (start, length) = (self.tables.start, self.number()?);
        self.tables.start += u64::from(length);
        (self.tables.start <= self.tables.end)
            .then(|| PackedNumbers::on_disk(self.saved, start, length as usize))
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = self.number()? as usize;
        let mut items = Vec::with_capacity(count.min(MOST_RESERVED));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn content(&mut self) -> Option<Content> {
        let lines = self.number().filter(|lines| u64::from(*lines) <= super::walk::LARGEST_FILE)?;
        let line = |reader: &mut Self| reader.number().filter(|line| (1..=lines).contains(line));
        let symbols = self.list(|it| {
            let (first, line, last, defines) = (line(it)?, line(it)?, line(it)?, it.number()? > 0);
            Some(Symbol { name: it.text()?, owner: it.text()?, first, line, last, defines })
        })?;
        let passages = self.list(|it| {
            let (first, last, terms) = (line(it)?, line(it)?, it.number()?);
            Some(Passage { first, last, terms, symbol: it.number()?.checked_sub(1) })
        })?;
        let (postings, references, prints) = (self.table()?, self.table()?, self.table()?);
        Some(Content { lines, symbols, passages, postings, references, prints, key: self.text()? })
    }
}

pub(super) fn read(saved: &Arc<Saved>) -> Option<Index> {
    let input = BufReader::with_capacity(1 << 16, &saved.file);
    let mut reader = IndexReader { input, saved, tables: 0..0 };
    reader.array::<{ MAGIC.len() }>().filter(|magic| magic == MAGIC)?;
    let start = (MAGIC.len() + size_of::<u64>()) as u64;
    reader.tables = start..start.checked_add(reader.long()?)?;
    reader.input.seek(SeekFrom::Start(reader.tables.end)).ok()?;
    let root = AbsPath::parse(reader.text()?)?;
    let files = reader.list(|it| {
        let path = it.text()?;
        let stamp = Stamp { inode: it.long()?, bytes: it.long()?, changed_ns: it.long()? };
        let content = if it.number()? > 0 { Some(it.content()?) } else { None };
        Some(IndexedFile { path, stamp, content })
    })?;
    let is_whole = reader.tables.is_empty() && reader.array::<1>().is_none();
    is_whole.then_some(Index { root, files, passed_over: 0 })
}
