//! The index of one directory: built, brought up to date, saved and read from.

mod format;
mod walk;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use sneck_core::{AbsPath, Excerpt};
use sneck_os::file::Stamp;
use sneck_os::path::{canonical, native, portable};

use crate::file::{Analyser, Content};
use crate::packed::{PackedNumbers, Saved};
use crate::{Pick, Span, SpanError};

const FOLDER: &str = ".sneck-index";
/// Recovering from syntax errors can take quadratic time. Such a file is kept as plain text.
const PARSE_PATIENCE: Duration = Duration::from_secs(10);
/// Each may hold the syntax tree of a large file.
const MOST_THREADS: usize = 8;

pub struct Index {
    /// With links resolved.
    root: AbsPath,
    /// In the order of their paths.
    files: Vec<IndexedFile>,
    passed_over: usize,
}

struct IndexedFile {
    path: String,
    stamp: Stamp,
    /// `None` for a file that is binary, huge or unreadable.
    content: Option<Content>,
}

/// How stale an index was.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Staleness {
    pub updated: usize,
    pub removed: usize,
}

impl Staleness {
    pub fn any(self) -> bool {
        self != Self::default()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct IndexSummary {
    pub files: usize,
    pub lines: u64,
    pub symbols: usize,
    pub skipped: usize,
}

fn failed(path: &Path) -> impl Fn(io::Error) -> SpanError {
    move |cause| SpanError::File { path: path.display().to_string(), cause }
}

impl Index {
    /// Where a directory's index is kept unless another place is named.
    pub fn usual_place(root: &Path) -> PathBuf {
        root.join(FOLDER).join("index")
    }

    /// The nearest directory that has an index in its usual place: this one, or one above it in
    /// the same repository.
    pub fn root_around(directory: &Path) -> Option<PathBuf> {
        for directory in canonical(directory).ok()?.ancestors() {
            if Self::usual_place(directory).is_file() {
                return Some(directory.to_owned());
            }
            if directory.join(".git").exists() {
                break;
            }
        }
        None
    }

    /// An index that has no files until it is refreshed.
    pub fn new(root: &Path) -> Result<Self, SpanError> {
        let resolved = canonical(root).map_err(failed(root))?.into_os_string().into_string();
        let root = resolved.map_err(|_| failed(root)(io::Error::other("its name is not UTF-8")))?;
        Ok(Self { root: portable(root), files: Vec::new(), passed_over: 0 })
    }

    /// As [`Self::new`], but starts from the saved index if that is one of this directory. All of
    /// it is read, so nothing that happens to the file later matters.
    pub fn resume(root: &Path, saved: &Path) -> Result<Self, SpanError> {
        let new = Self::new(root)?;
        let saved = Self::load(saved).ok().filter(|saved| saved.root == new.root);
        Ok(saved.and_then(|saved| saved.in_memory().ok()).unwrap_or(new))
    }

    fn in_memory(mut self) -> Result<Self, SpanError> {
        for content in self.files.iter_mut().filter_map(|entry| entry.content.as_mut()) {
            for table in [&mut content.postings, &mut content.references, &mut content.prints] {
                *table = PackedNumbers::new(table.read()?.into_owned());
            }
        }
        Ok(self)
    }

    /// Leaves the tables on disk until they are asked for.
    pub fn load(saved: &Path) -> Result<Self, SpanError> {
        let not_one = || SpanError::NotAnIndex(saved.display().to_string());
        if !fs::metadata(saved).map_err(failed(saved))?.is_file() {
            return Err(not_one());
        }
        let file = File::open(saved).map_err(failed(saved))?;
        let opened = Arc::new(Saved { file, name: saved.display().to_string() });
        let mut index = format::read(&opened).ok_or_else(not_one)?;
        // An index in its usual place is that of the directory around it, wherever that has moved.
        let around = canonical(saved).ok().and_then(|saved| {
            let root = saved.ancestors().nth(2).filter(|root| Self::usual_place(root) == saved)?;
            root.to_str().map(portable)
        });
        index.root = around.unwrap_or(index.root);
        Ok(index)
    }

    /// Replaces the file in one step, so that a reader never sees half an index.
    pub fn save(&self, to: &Path) -> Result<(), SpanError> {
        let save = || {
            let to = std::path::absolute(to)?;
            let folder = to.parent().ok_or(io::ErrorKind::InvalidInput)?;
            if folder.ends_with(FOLDER) && folder.is_symlink() {
                return Err(io::Error::other("its folder is a link"));
            }
            if !folder.ends_with(FOLDER) && holds_something_else(&to)? {
                return Err(io::Error::other("it is not an index, and is left as it is"));
            }
            let is_new = !folder.exists();
            fs::create_dir_all(folder)?;
            if is_new && folder.ends_with(FOLDER) {
                fs::write(folder.join(".gitignore"), "*\n")?;
            }
            let file = tempfile::NamedTempFile::new_in(folder)?;
            format::write(self, BufWriter::with_capacity(1 << 18, file.as_file()))?;
            Ok(file.persist(to).map(drop)?)
        };
        save().map_err(failed(to))
    }

    /// Reads anew the files that changed. `saved` is left out, should it lie under the root.
    /// `progress` is told how many files are done, of how many.
    pub fn refresh(
        &mut self,
        saved: &Path,
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<Staleness, SpanError> {
        let root = &native(&self.root);
        let listing =
            walk::list(root, &canonical(saved).unwrap_or_default()).map_err(failed(root))?;
        // Entries stay where they are, since mostly none has changed.
        let mut listed: HashMap<String, Stamp> = listing.files.into_iter().collect();
        let mut removed = 0;
        self.files.retain(|entry| match listed.get(&entry.path) {
            Some(stamp) => *stamp == entry.stamp && listed.remove(&entry.path).is_some(),
            None => {
                removed += 1;
                false
            }
        });
        let stale = Vec::from_iter(listed);
        self.files.extend(analyse_all(root, &stale, progress));
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
        self.passed_over = listing.passed_over;
        Ok(Staleness { updated: stale.len(), removed })
    }

    pub fn root(&self) -> &AbsPath {
        &self.root
    }

    pub fn summary(&self) -> IndexSummary {
        let contents = || self.contents().map(|(_, content)| content);
        let files = contents().count();
        IndexSummary {
            files,
            lines: contents().map(|content| u64::from(content.lines)).sum(),
            symbols: contents().flat_map(|it| &it.symbols).filter(|it| it.defines).count(),
            skipped: self.passed_over + self.files.len() - files,
        }
    }

    pub(crate) fn contents(&self) -> impl Iterator<Item = (&str, &Content)> {
        self.files.iter().filter_map(|entry| Some((entry.path.as_str(), entry.content.as_ref()?)))
    }

    /// Each file's path, the key of its fingerprints, and those packed.
    pub fn fingerprints(&self) -> impl Iterator<Item = (&str, &str, &PackedNumbers)> {
        self.contents().map(|(path, content)| (path, content.key.as_str(), &content.prints))
    }

    fn entry(&self, path: &str) -> Result<(&IndexedFile, &Content), SpanError> {
        let at = self.files.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok();
        at.and_then(|at| self.files.get(at))
            .and_then(|entry| Some((entry, entry.content.as_ref()?)))
            .ok_or_else(|| SpanError::NotIndexed(path.to_owned()))
    }

    /// The span as the index names it, ending no later than its file.
    pub fn locate(&self, span: &Span) -> Result<Span, SpanError> {
        let inside = span.path.strip_prefix(&*self.root).and_then(|rest| rest.strip_prefix('/'));
        let (entry, &Content { lines, .. }) = self.entry(inside.unwrap_or(&span.path))?;
        if span.first > lines {
            return Err(SpanError::PastTheEnd { span: span.clone(), lines });
        }
        Ok(Span { path: entry.path.clone(), first: span.first, last: span.last.min(lines) })
    }

    /// The text of each pick, with `\n` after every line.
    pub fn excerpts(&self, picks: &[Pick]) -> Result<Vec<Excerpt>, SpanError> {
        let (mut texts, mut excerpts) = (HashMap::new(), Vec::new());
        for Pick { span, symbol, .. } in picks {
            let Span { path, first, last } = self.locate(span)?;
            let (entry, _) = self.entry(&path)?;
            if !texts.contains_key(&path) {
                let file = native(&self.root).join(&path);
                let (text, stamp) = walk::read(&file).map_err(failed(&file))?;
                let text = text.filter(|_| stamp == entry.stamp);
                texts.insert(path.clone(), text.ok_or_else(|| SpanError::Changed(path.clone()))?);
            }
            let lines = texts.get(&path).into_iter().flat_map(|text| text.lines());
            let own = lines.take(last as usize).skip(first.saturating_sub(1) as usize);
            let text = own.flat_map(|line| [line, "\n"]).collect();
            let (symbol, file_bytes) = (symbol.clone(), entry.stamp.bytes);
            excerpts.push(Excerpt { path, first, last, symbol, text, file_bytes });
        }
        Ok(excerpts)
    }
}

fn holds_something_else(path: &Path) -> io::Result<bool> {
    if !path.is_file() {
        return Ok(path.exists());
    }
    let mut start = Vec::new();
    File::open(path)?.take(format::FAMILY.len() as u64).read_to_end(&mut start)?;
    Ok(!format::FAMILY.starts_with(&start))
}

fn analyse_all(
    root: &Path,
    files: &[(String, Stamp)],
    progress: &(dyn Fn(usize, usize) + Sync),
) -> Vec<IndexedFile> {
    let next = AtomicUsize::new(0);
    let work = || {
        let (mut analyser, mut entries) = (Analyser::default(), Vec::new());
        while let Some((path, listed)) = files.get(next.fetch_add(1, Relaxed)) {
            let (text, stamp) = walk::read(&root.join(path)).unwrap_or((None, *listed));
            let began = Instant::now();
            let give_up = || began.elapsed() > PARSE_PATIENCE;
            let content = text.map(|text| analyser.analyse(path, &text, &give_up));
            entries.push(IndexedFile { path: path.clone(), stamp, content });
            progress(next.load(Relaxed).min(files.len()), files.len());
        }
        entries
    };
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..cores.min(MOST_THREADS).min(files.len()))
            .filter_map(|_| std::thread::Builder::new().spawn_scoped(scope, work).ok())
            .collect();
        let mut entries = work();
        for helper in helpers {
            entries.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        entries
    })
}
