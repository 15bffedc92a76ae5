use std::borrow::Cow;

use sneck_core::{AbsPath, PathPattern, Surroundings};

use super::RuleSide;
use super::filter::{Below, Obstacle, SearchFilters, start_apart};
use super::segment::{LONGEST, Relation, Segment, States};

/// When a pattern that restricts fires: a rule's `match`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PathMatch {
    Possible,
    Present,
    Whole,
}

/// One way to write the path of an effect.
#[derive(Debug)]
pub(crate) struct Spelling<'a> {
    segments: Vec<Segment<'a>>,
    /// The effect really happens here. An alias is only the way to it.
    pub is_real: bool,
}

impl<'a> Spelling<'a> {
    pub fn new(path: &'a str, is_glob: bool, is_real: bool) -> Self {
        let mut segments = Vec::with_capacity(8);
        for name in names(path) {
            match name {
                ".." => drop(segments.pop()),
                _ if is_glob => segments.push(Segment::parse(name).bounded()),
                _ => segments.push(Segment::Literal(name.into())),
            }
        }
        Self { segments, is_real }
    }

    /// The same place by way of `link`, a symlink to `destination`, if it may lie there.
    pub fn through(&self, link: &'a str, destination: &str, descends: bool) -> Option<Self> {
        let below = match containment(destination, &self.segments, Relation::Overlaps) {
            Containment::Within(rest) => rest.len(),
            Containment::Above if descends => 0,
            Containment::Above | Containment::Apart => return None,
        };
        let mut spelling = Self::new(link, false, self.depth_in(destination).is_some());
        spelling.segments.extend_from_slice(self.segments.get(self.segments.len() - below..)?);
        Some(spelling)
    }

    /// How many names below `folder` it lies, if it surely lies there.
    pub fn depth_in(&self, folder: &str) -> Option<usize> {
        match containment(folder, &self.segments, Relation::Contains) {
            Containment::Within(rest) => Some(rest.len()),
            _ => None,
        }
    }

    pub fn literals(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().filter_map(Segment::literal)
    }
}

/// The path of an effect, with all that decides what it can reach.
#[derive(Debug)]
pub(crate) struct EffectPath<'a> {
    /// The resolved path comes first.
    pub spellings: Vec<Spelling<'a>>,
    /// The effect is recursive, whether or not there is a folder.
    pub is_recursive: bool,
    pub may_be_folder: bool,
    pub is_absent: bool,
    /// A glob whose present matches are not among the effects.
    pub is_unlisted: bool,
    pub is_listing: bool,
    pub filters: SearchFilters,
    /// As `Situation::links`.
    pub links: &'a [(AbsPath, String)],
}

impl EffectPath<'_> {
    pub fn descends(&self) -> bool {
        self.is_recursive && self.may_be_folder
    }

    fn present_relation(&self) -> Relation {
        if self.is_unlisted { Relation::Overlaps } else { Relation::Aimed }
    }

    /// Whether it is `path` or lies below it.
    pub fn enters(&self, path: &str) -> bool {
        self.against(path).any(|containment| matches!(containment, Containment::Within(_)))
    }

    /// Whether it is a folder above `path`, which the effect descends from.
    pub fn descends_to(&self, path: &str) -> bool {
        self.descends()
            && self.against(path).any(|containment| matches!(containment, Containment::Above))
    }

    fn against<'s>(&'s self, path: &'s str) -> impl Iterator<Item = Containment<'s>> {
        let spellings = self.spellings.iter().filter(move |_| !path.is_empty());
        spellings
            .map(move |spelling| containment(path, &spelling.segments, self.present_relation()))
    }
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

/// Where a target stands to a folder.
#[derive(Clone, Copy)]
enum Containment<'t> {
    Apart,
    Above,
    Within(&'t [Segment<'t>]),
}

fn containment<'t>(
    folder: &str,
    mut target: &'t [Segment<'t>],
    relation: Relation,
) -> Containment<'t> {
    for name in names(folder) {
        let own = Segment::Literal(Cow::Borrowed(name));
        match target.split_first() {
            None => return Containment::Above,
            Some((Segment::Deep, _)) if relation == Relation::Overlaps => break,
            Some((first, rest)) if own.meets(first, relation) => target = rest,
            Some(_) => return Containment::Apart,
        }
    }
    Containment::Within(target)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum PathAnchor {
    Root,
    Home,
    Workspace,
}

impl PathAnchor {
    fn folders(self, surroundings: &Surroundings) -> impl Iterator<Item = &str> {
        let (one, many): (_, &[AbsPath]) = match self {
            Self::Root => (Some("/"), &[]),
            Self::Home => (Some(surroundings.user_home.as_str()), &[]),
            Self::Workspace if surroundings.workspace.is_empty() => (Some(&surroundings.cwd), &[]),
            Self::Workspace => (None, &surroundings.workspace),
        };
        one.into_iter().chain(many.iter().map(AbsPath::as_str))
    }
}

#[derive(Clone, Debug)]
struct Pattern {
    segments: Vec<Segment<'static>>,
    /// How many segments a folder must match before the pattern is known to lie below it. That is
    /// none, unless a `**` lets the pattern lie anywhere.
    located_after: usize,
}

impl Pattern {
    /// Its leading part that holds no wildcard, from its anchor's `folder`.
    fn root(&self, folder: &str) -> Option<AbsPath> {
        let literals: Vec<_> = self.segments.iter().map_while(Segment::literal).collect();
        (!literals.is_empty()).then(|| AbsPath::from_root(folder).join(&literals.join("/")))
    }

    fn names_a_folder(&self, folder: &str, links: &[(AbsPath, String)]) -> bool {
        let mut from_wildcard = self.segments.iter().skip_while(|one| one.literal().is_some());
        let is_folder =
            |root: AbsPath| links.iter().any(|(own, to)| *own == root && to.ends_with('/'));
        from_wildcard.all(|one| *one == Segment::Deep) && self.root(folder).is_some_and(is_folder)
    }
}

/// How an effect comes upon a pattern.
enum Contact<'p> {
    Itself,
    /// By descending, with the states of the pattern and how far they must have come.
    Descent(States<'p, Segment<'static>>, usize),
}

#[derive(Clone, Debug)]
pub(crate) struct PathSet {
    groups: Vec<(PathAnchor, Vec<Pattern>)>,
    side: RuleSide,
    pub reach: PathMatch,
    pub written: Vec<PathPattern>,
}

impl PathSet {
    pub fn new(side: RuleSide, reach: PathMatch) -> Self {
        Self { groups: Vec::new(), side, reach, written: Vec::new() }
    }

    /// A relative pattern starts in `base`, or else in the workspace.
    pub fn add(&mut self, text: &str, base: Option<&str>) -> Result<(), String> {
        let (anchor, mut segments, rest) = self.start(text, base)?;
        for name in names(rest) {
            match Segment::parse(name) {
                _ if name == ".." => {
                    if segments.pop().is_none_or(|last| last.literal().is_none()) {
                        return Err("write this path without `..`".into());
                    }
                }
                Segment::Wild(tokens) if tokens.len() > LONGEST => {
                    return Err(format!("a name with wildcards may have {LONGEST} characters"));
                }
                Segment::Deep if segments.last() == Some(&Segment::Deep) => {}
                segment => segments.push(segment),
            }
        }
        let inner = segments.split_last().map_or(&[][..], |(_, inner)| inner);
        let located_after =
            inner.iter().rposition(|one| *one == Segment::Deep).map_or(0, |at| at + 2);
        let includes_content = match segments.last() {
            Some(Segment::Deep) => false,
            Some(Segment::Wild(_)) => self.side == RuleSide::Restrict && located_after == 0,
            Some(Segment::Literal(_)) | None => true,
        };
        if includes_content && self.reach != PathMatch::Whole {
            segments.push(Segment::Deep);
        }
        if segments.len() > LONGEST {
            return Err(format!("a path may have {} names", LONGEST - 1));
        }
        self.written.push(PathPattern { text: text.into(), base: base.map(Into::into) });
        let pattern = Pattern { segments, located_after };
        match self.groups.iter_mut().find(|(own, _)| *own == anchor) {
            Some((_, patterns)) => patterns.push(pattern),
            None => self.groups.push((anchor, vec![pattern])),
        }
        Ok(())
    }

    fn start<'t>(
        &self,
        text: &'t str,
        base: Option<&str>,
    ) -> Result<(PathAnchor, Vec<Segment<'static>>, &'t str), String> {
        let (first, rest) = text.split_once('/').unwrap_or((text, ""));
        let is_bare_name = rest.is_empty() && first != ".";
        let (anchor, mut segments) = match (first, base) {
            ("~" | "$HOME", _) => return Ok((PathAnchor::Home, Vec::new(), rest)),
            ("" | "**", _) => return Ok((PathAnchor::Root, Vec::new(), text)),
            ("file:", _) => return Err("write the path without `file://`".into()),
            _ if first.starts_with(['~', '$']) => {
                return Err("a path can start with `~/`, but with no variable or `~user`".into());
            }
            _ if first.starts_with('!') => return Err("write an exception under `unless`".into()),
            _ if is_bare_name && self.side == RuleSide::Restrict => (PathAnchor::Root, Vec::new()),
            (_, Some(base)) => {
                let literal = |name: &str| Segment::Literal(name.to_owned().into());
                (PathAnchor::Root, names(base).map(literal).collect())
            }
            (_, None) => (PathAnchor::Workspace, Vec::new()),
        };
        segments.extend(is_bare_name.then_some(Segment::Deep));
        Ok((anchor, segments, text))
    }

    /// Each pattern with `*` for its wildcards.
    pub fn outlines(&self) -> impl Iterator<Item = String> {
        self.groups.iter().flat_map(|(_, patterns)| patterns).map(|pattern| {
            pattern.segments.iter().map(Segment::outline).collect::<Vec<_>>().join("/")
        })
    }

    /// Whether each pattern names one file or folder.
    pub fn is_literal(&self) -> bool {
        self.groups.iter().flat_map(|(_, patterns)| patterns).all(|pattern| {
            matches!(pattern.segments.as_slice(), [names @ .., Segment::Deep]
                if !names.is_empty() && names.iter().all(|name| name.literal().is_some()))
        })
    }

    /// The leading parts of the patterns that hold no wildcard.
    pub fn roots(&self, surroundings: &Surroundings, roots: &mut Vec<AbsPath>) {
        for (anchor, patterns) in &self.groups {
            for pattern in patterns {
                roots
                    .extend(anchor.folders(surroundings).filter_map(|folder| pattern.root(folder)));
            }
        }
    }

    pub fn matches(&self, place: &EffectPath<'_>, surroundings: &Surroundings) -> bool {
        self.find(place, surroundings, |_| true)
    }

    /// What a search must skip so as to match no more; `None` if skipping cannot help.
    pub fn obstacles(
        &self,
        place: &EffectPath<'_>,
        surroundings: &Surroundings,
    ) -> Option<Vec<Obstacle>> {
        let mut obstacles = Vec::new();
        let is_unavoidable = self.find(place, surroundings, |below| {
            let Some(obstacle) = below.and_then(Below::obstacle) else { return true };
            obstacles.push(obstacle);
            false
        });
        (!is_unavoidable && self.reach != PathMatch::Whole).then_some(obstacles)
    }

    /// Offers each match until one `settles` the matter: the part of its pattern that lies below
    /// the place, or `None` if the place itself matches.
    fn find(
        &self,
        place: &EffectPath<'_>,
        surroundings: &Surroundings,
        mut settles: impl FnMut(Option<Below<'_>>) -> bool,
    ) -> bool {
        let relation = match (self.side, self.reach) {
            (RuleSide::Permit, _) => Relation::Contains,
            (_, PathMatch::Possible) => Relation::Overlaps,
            (_, PathMatch::Present) => place.present_relation(),
            (_, PathMatch::Whole) if place.is_recursive => Relation::Aimed,
            (_, PathMatch::Whole) => return false,
        };
        let spellings = place.spellings.iter().enumerate();
        let mut counting =
            spellings.filter(|(_, one)| one.is_real || self.side == RuleSide::Restrict);
        counting.any(|(position, spelling)| {
            let mut target = spelling.segments.as_slice();
            while let Some((last, folder)) = target.split_last()
                && self.reach == PathMatch::Whole
                && last.is_everything()
            {
                target = folder;
            }
            self.groups.iter().any(|(anchor, patterns)| {
                anchor.folders(surroundings).any(|folder| {
                    let (rest, is_anchored) = match containment(folder, target, relation) {
                        Containment::Within(rest) => (rest, position == 0),
                        Containment::Above
                            if self.side == RuleSide::Restrict && place.descends() =>
                        {
                            (&[][..], false)
                        }
                        Containment::Above | Containment::Apart => return false,
                    };
                    patterns.iter().any(|pattern| {
                        match self.contact(pattern, rest, place, relation) {
                            None => false,
                            Some(Contact::Itself) => settles(None),
                            Some(Contact::Descent(states, count)) => states
                                .remainders(count)
                                .map(|segments| {
                                    let is_folder = pattern.names_a_folder(folder, place.links);
                                    Below { segments, is_folder, is_anchored }
                                })
                                .find(|below| {
                                    self.reach == PathMatch::Whole
                                        || !place.filters.pass_over(*below)
                                })
                                .is_some_and(|below| settles(Some(below))),
                        }
                    })
                })
            })
        })
    }

    fn contact<'p>(
        &self,
        pattern: &'p Pattern,
        target: &[Segment<'_>],
        place: &EffectPath<'_>,
        relation: Relation,
    ) -> Option<Contact<'p>> {
        let lies_anywhere = pattern.located_after > 0;
        // Names are no secret, so a listing is not held to every file that it might come across.
        let guesses = self.reach == PathMatch::Possible && !place.is_listing;
        let relation = match relation {
            Relation::Overlaps if lies_anywhere && !guesses => Relation::Aimed,
            other => other,
        };
        if start_apart(&pattern.segments, target) {
            return None;
        }
        // What arrives in a new folder is judged where it comes from.
        let may_hold_anything = guesses && place.descends() && !place.is_absent;
        // Most patterns that lie anywhere are ruled out by their first name alone.
        if let [Segment::Deep, first, ..] = pattern.segments.as_slice()
            && !may_hold_anything
            && !target
                .iter()
                .any(|segment| *segment == Segment::Deep || first.meets(segment, relation))
        {
            return None;
        }
        let mut states = States::new(&pattern.segments);
        for segment in target {
            match (segment, relation) {
                (Segment::Deep, Relation::Overlaps) => states.skip(|own| !own.is_hidden()),
                (Segment::Deep, Relation::Aimed) => {}
                _ => states.step(|own| own.meets(segment, relation)),
            }
        }
        if self.side == RuleSide::Permit {
            let covers_itself = states.accepts();
            states.step(|_| false);
            let covers_content =
                states.accepts() && pattern.segments.last() == Some(&Segment::Deep);
            let covers = covers_itself && (covers_content || !place.descends() || place.is_absent);
            return covers.then_some(Contact::Itself);
        }
        if states.accepts() {
            return Some(Contact::Itself);
        }
        let located_after = if may_hold_anything { 0 } else { pattern.located_after };
        place.descends().then_some(Contact::Descent(states, located_after))
    }
}
