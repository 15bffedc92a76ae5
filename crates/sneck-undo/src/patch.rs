//! Changes as patches that `git apply` takes.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};
use sneck_core::undo::ChangeKind;

use crate::error::Result;
use crate::plan::history;
use crate::store::Store;
use crate::version::{Change, GitPart, Record, Version, path_bytes};

const CONTEXT_LINES: usize = 3;
/// After this, a file's diff is still right, but may be longer than need be.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct FileDiff {
    pub path: PathBuf,
    pub change: ChangeKind,
    /// Lines added and removed, unless the file is binary or was not saved.
    pub lines: Option<(usize, usize)>,
    /// Empty for what no patch can say: a folder, a ref, a file that was not saved.
    pub patch: String,
}

struct Side {
    mode: &'static str,
    bytes: Vec<u8>,
}

impl Store {
    /// What the actions changed together, without what others did in between where that can be
    /// told apart. `records` are oldest first.
    pub fn net(&self, records: &[Record]) -> Result<Record> {
        let mut net = Record::default();
        for (path, changes) in history(records, |_| true) {
            let (Some(&[oldest, _]), Some(&[_, after])) = (changes.first(), changes.last()) else {
                continue;
            };
            let unwound =
                GitPart::of(&path).is_none().then(|| self.unwind(&path, &changes, after, 0));
            let before = match unwound.transpose()? {
                Some((before, None)) => before,
                _ => oldest,
            };
            net.changes.extend((before != after).then_some(Change { path, before, after }));
        }
        Ok(net)
    }

    /// One for each path of [`Record::notable`], with names that start at `top`.
    pub fn diffs<'a>(
        &'a self,
        record: &'a Record,
        top: &'a Path,
    ) -> impl Iterator<Item = Result<FileDiff>> + 'a {
        record.notable().map(move |change| self.diff(change, top))
    }

    pub fn diff(&self, change: &Change, top: &Path) -> Result<FileDiff> {
        let Change { path, before, after } = change;
        let (lines, patch) = (None, String::new());
        let mut diff = FileDiff { path: path.clone(), change: change.kind(), lines, patch };
        let is_unsaved = [before, after].iter().any(|it| matches!(it, Version::Unsaved { .. }));
        if is_unsaved || GitPart::of(path).is_some() {
            return Ok(diff);
        }
        let name = path.strip_prefix(top).or_else(|_| path.strip_prefix("/")).unwrap_or(path);
        match (self.side(*before)?, self.side(*after)?) {
            (None, None) => {}
            // git has no patch from a link to a file.
            (Some(old), Some(new)) if (old.mode == LINK) != (new.mode == LINK) => {
                diff.add(name, Some(&old), None);
                diff.add(name, None, Some(&new));
            }
            (old, new) => diff.add(name, old.as_ref(), new.as_ref()),
        }
        Ok(diff)
    }

    fn side(&self, version: Version) -> Result<Option<Side>> {
        let mode = match version {
            Version::File { mode, .. } if mode & 0o100 != 0 => "100755",
            Version::File { .. } => "100644",
            _ => LINK,
        };
        version.content().map(|it| Ok(Side { mode, bytes: self.objects.read(it)? })).transpose()
    }
}

const LINK: &str = "120000";

impl FileDiff {
    fn add(&mut self, name: &Path, old: Option<&Side>, new: Option<&Side>) {
        let [a, b] = ["a/", "b/"].map(|side| quoted(side, name));
        let modes = match (old, new) {
            (None, Some(new)) => format!("new file mode {}\n", new.mode),
            (Some(old), None) => format!("deleted file mode {}\n", old.mode),
            (Some(old), Some(new)) if old.mode != new.mode => {
                format!("old mode {}\nnew mode {}\n", old.mode, new.mode)
            }
            _ => String::new(),
        };
        let [old_bytes, new_bytes] = [old, new].map(|side| side.map_or(&[][..], |it| &it.bytes));
        let text = |bytes| str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let body = match (text(old_bytes), text(new_bytes)) {
            _ if old_bytes == new_bytes => {
                self.lines.get_or_insert_default();
                String::new()
            }
            (Some(old_text), Some(new_text)) => {
                // A tab ends a name that has a space.
                let end = if a.contains(' ') && !a.starts_with('"') { "\t" } else { "" };
                let [from, to] = [(old, &a), (new, &b)].map(|(side, name)| {
                    side.map_or("/dev/null".into(), |_| format!("{name}{end}"))
                });
                let hunks = hunks(old_text, new_text, self.lines.get_or_insert_default());
                format!("--- {from}\n+++ {to}\n{hunks}")
            }
            _ => format!(
                "index {}..{}\nGIT binary patch\n{}{}",
                blob_id(old),
                blob_id(new),
                literal(new_bytes),
                literal(old_bytes)
            ),
        };
        if !modes.is_empty() || !body.is_empty() {
            let _infallible = write!(self.patch, "diff --git {a} {b}\n{modes}{body}");
        }
    }
}

/// `similar`'s own printer also ends a line at a carriage return, which git does not.
fn hunks(old: &str, new: &str, (added, removed): &mut (usize, usize)) -> String {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let deadline = Some(Instant::now() + PATIENCE);
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
    let (mut out, mut shift) = (String::new(), 0isize);
    for hunk in similar::group_diff_ops(steps, CONTEXT_LINES) {
        let (mut body, mut counts) = (String::new(), [0, 0]);
        let mut start = None;
        for (tag, from, to) in hunk.iter().map(|step| step.as_tag_tuple()) {
            if tag != DiffTag::Insert {
                start.get_or_insert(from.start);
            }
            counts = [counts[0] + from.len(), counts[1] + to.len()];
            let (from, to) = (old.get(from).unwrap_or_default(), new.get(to).unwrap_or_default());
            let parts = match tag {
                DiffTag::Equal => [(' ', from), (' ', &[])],
                _ => {
                    (*added, *removed) = (*added + to.len(), *removed + from.len());
                    [('-', from), ('+', to)]
                }
            };
            for (sign, line) in
                parts.iter().flat_map(|(sign, lines)| lines.iter().map(move |it| (sign, it)))
            {
                let end =
                    if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
                let _infallible = write!(body, "{sign}{line}{end}");
            }
        }
        let start = start.unwrap_or(0);
        let [from, to] = [(start, counts[0]), (start.saturating_add_signed(shift), counts[1])]
            .map(|(start, count)| format!("{},{count}", start + usize::from(count > 0)));
        shift += counts[1] as isize - counts[0] as isize;
        let _infallible = write!(out, "@@ -{from} +{to} @@\n{body}");
    }
    out
}

/// As git spells a name with unusual bytes.
fn quoted(side: &str, name: &Path) -> String {
    let is_special = |letter: char| letter.is_control() || matches!(letter, '"' | '\\');
    let text = name.to_str().map(|name| name.replace(std::path::MAIN_SEPARATOR, "/"));
    let name = text.as_deref().map_or(name, Path::new);
    if let Some(name) = text.as_ref().filter(|name| !name.contains(is_special)) {
        return format!("{side}{name}");
    }
    let spell = |&byte: &u8| match byte {
        b' '..=b'~' if !is_special(byte.into()) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{side}{}\"", String::from_iter(path_bytes::of(name).iter().map(spell)))
}

fn blob_id(side: Option<&Side>) -> String {
    side.map_or("0".repeat(40), |side| {
        let mut hash = ring::digest::Context::new(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY);
        hash.update(format!("blob {}\0", side.bytes.len()).as_bytes());
        hash.update(&side.bytes);
        hex::encode(hash.finish())
    })
}

/// The bytes deflated, in lines of git's base 85.
fn literal(bytes: &[u8]) -> String {
    const DIGITS: &[u8] =
        b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    let digit = |value: usize| DIGITS.get(value).copied().map(char::from);
    let mut out = format!("literal {}\n", bytes.len());
    for line in miniz_oxide::deflate::compress_to_vec_zlib(bytes, 1).chunks(52) {
        out.extend(digit(9 + line.len()));
        for group in line.chunks(4) {
            let value =
                (0..4).fold(0, |sum, at| sum << 8 | usize::from(*group.get(at).unwrap_or(&0)));
            out.extend((0..5).rev().filter_map(|place| digit(value / 85usize.pow(place) % 85)));
        }
        out.push('\n');
    }
    out + "\n"
}
