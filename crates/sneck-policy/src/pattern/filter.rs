//! What a search leaves out, held against what is left of a rule's pattern below the searched folder.

use super::expand_braces;
use super::segment::{LONGEST, Relation, Segment};

#[derive(Debug, Default)]
pub(crate) struct SearchFilters {
    skipped_files: Vec<Glob>,
    skipped_folders: Vec<Glob>,
    /// Empty for any file.
    only: Vec<Glob>,
}

#[derive(Debug)]
struct Glob {
    /// It is a path from the searched folder, not a name at any depth.
    is_anchored: bool,
    segments: Vec<Segment<'static>>,
}

/// The part of a rule's pattern that lies below a searched folder.
#[derive(Clone, Copy)]
pub(crate) struct Below<'p> {
    pub(super) segments: &'p [Segment<'p>],
    /// The pattern names one place, which is known to be a folder.
    pub(super) is_folder: bool,
    /// The segments start right in the searched folder, as it is really named.
    pub(super) is_anchored: bool,
}

/// A name that a search must skip, as a file, a folder or both.
#[derive(PartialEq)]
pub(crate) struct Obstacle {
    pub name: String,
    pub as_file: bool,
    pub as_folder: bool,
}

impl<'p> Below<'p> {
    /// The segments that name something, and whether all that lies in it counts too.
    fn named(self) -> (&'p [Segment<'p>], bool) {
        match self.segments.split_last() {
            Some((Segment::Deep, named)) => (named, true),
            _ => (self.segments, false),
        }
    }

    pub fn obstacle(self) -> Option<Obstacle> {
        let (named, has_content) = self.named();
        let (from_end, name) =
            named.iter().rev().enumerate().find(|(_, name)| !name.is_everything())?;
        Some(Obstacle {
            name: name.outline(),
            as_file: from_end == 0 && !self.is_folder,
            as_folder: from_end > 0 || has_content,
        })
    }
}

impl SearchFilters {
    /// In the notation of `PathTarget::filters`.
    pub fn new(written: &[String]) -> Self {
        let mut filters = Self::default();
        for text in written {
            match text.strip_prefix('!') {
                // Longer ones cannot be compared, and so skip nothing.
                Some(skipped) if skipped.len() > LONGEST => {}
                Some(folder) if folder.ends_with('/') => {
                    filters.skipped_folders.push(Glob::new(folder))
                }
                Some(file) => filters.skipped_files.push(Glob::new(file)),
                None => {
                    let alternatives = expand_braces(text).unwrap_or_else(|_| vec!["*".into()]);
                    filters.only.extend(alternatives.iter().map(|one| Glob::new(one)));
                }
            }
        }
        filters
    }

    /// Whether the search leaves out the file at this path from its folder.
    pub fn skip(&self, file: &str) -> bool {
        let names = file.split('/').filter(|name| !name.is_empty());
        let segments: Vec<_> = names.map(|name| Segment::Literal(name.into())).collect();
        self.pass_over(Below { segments: &segments, is_folder: false, is_anchored: true })
    }

    /// Whether the search surely reads nothing that the segments stand for.
    pub(super) fn pass_over(&self, below: Below<'_>) -> bool {
        let (named, has_content) = below.named();
        let skips = |globs: &[Glob], path: &[Segment<'_>]| {
            globs.iter().any(|glob| glob.contains(path, below.is_anchored))
        };
        let leaves_out = |path: &[Segment<'_>]| {
            !self.only.is_empty()
                && self.only.iter().all(|glob| glob.is_apart(path, below.is_anchored))
        };
        let mut folders_above = (1..named.len()).filter_map(|depth| named.get(..depth));
        let as_file = below.is_folder || skips(&self.skipped_files, named) || leaves_out(named);
        let as_folder =
            !has_content || skips(&self.skipped_folders, named) || leaves_out(below.segments);
        (as_file && as_folder) || folders_above.any(|folder| skips(&self.skipped_folders, folder))
    }
}

impl Glob {
    fn new(text: &str) -> Self {
        let names = text.split('/').filter(|name| !name.is_empty());
        Self {
            is_anchored: text.starts_with('/'),
            segments: names.map(|name| Segment::parse(name).bounded()).collect(),
        }
    }

    fn contains(&self, path: &[Segment<'_>], is_anchored: bool) -> bool {
        let is_comparable = match self.is_anchored {
            true => is_anchored && self.segments.len() == path.len(),
            false => self.segments.len() == 1 && !path.is_empty(),
        };
        let mut pairs = self.segments.iter().rev().zip(path.iter().rev());
        is_comparable && pairs.all(|(own, name)| own.meets(name, Relation::Contains))
    }

    fn is_apart(&self, path: &[Segment<'_>], is_anchored: bool) -> bool {
        let ends_apart = match (self.segments.last(), path.last()) {
            (None | Some(Segment::Deep), _) | (_, None | Some(Segment::Deep)) => false,
            // Both ways, since unlike a shell's wildcard a filter's matches a leading dot.
            (Some(own), Some(name)) => {
                !own.meets(name, Relation::Overlaps) && !name.meets(own, Relation::Overlaps)
            }
        };
        ends_apart || (self.is_anchored && is_anchored && start_apart(&self.segments, path))
    }
}

/// Whether two paths differ before either has a wildcard.
pub(super) fn start_apart(one: &[Segment<'_>], other: &[Segment<'_>]) -> bool {
    let mut leading =
        one.iter().map_while(Segment::literal).zip(other.iter().map_while(Segment::literal));
    leading.any(|(one, other)| !sneck_core::same_name(one, other))
}
