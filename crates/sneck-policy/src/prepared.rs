//! An action, prepared once for all the rules that look at it.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use sneck_catalog::agent_notes;
use sneck_core::{
    AbsPath, Action, Effect, EffectKind, GitAnswer, PathTarget, Surroundings, System, Tag, Target,
};

use crate::correction::{Correction, Corrections};
use crate::pattern::{ArgumentPattern, EffectPath, SearchFilters, Spelling, lower};

/// A set of built-in tags: those of describers, and those that follow from the target.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tags(u64);

impl Tags {
    pub const WORKSPACE: Self = Self(1 << 63);
    pub const TEMP: Self = Self(1 << 62);
    const RECOVERABLE: Self = Self(1 << 61);
    const DOWNLOADED: Self = Self(1 << 60);
    const UNRESOLVED: Self = Self(1 << 59);
    const ABSENT: Self = Self(1 << 58);
    const HOLDS_SECRET: Self = Self(1 << 57);
    const REMOTE: Self = Self(1 << 56);
    const SESSION_MADE: Self = Self(1 << 55);

    const DERIVED: [(Self, &str); 9] = [
        (Self::WORKSPACE, "workspace"),
        (Self::TEMP, "temp"),
        (Self::RECOVERABLE, "recoverable"),
        (Self::DOWNLOADED, "downloaded"),
        (Self::UNRESOLVED, "unresolved"),
        (Self::ABSENT, "absent"),
        (Self::HOLDS_SECRET, "holds-secret"),
        (Self::REMOTE, "remote"),
        (Self::SESSION_MADE, "session-made"),
    ];

    /// The tags of tools that the flow checks understand.
    pub const OF_TOOLS: [&str; 4] = ["restricted", "public", "untrusted", "trusted"];

    fn of(tag: Tag) -> Self {
        Self(1 << tag as u32)
    }

    fn all() -> impl Iterator<Item = (Self, &'static str)> {
        Tag::ALL.into_iter().map(|(tag, name)| (Self::of(tag), name)).chain(Self::DERIVED)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::all().map(|(_, name)| name).chain(Self::OF_TOOLS)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|(_, own)| *own == name).map(|(tags, _)| tags)
    }

    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

pub(crate) struct PreparedAction<'a> {
    pub action: &'a Action,
    pub surroundings: &'a Surroundings,
    pub agent: Cow<'a, str>,
    pub server: Cow<'a, str>,
    pub tool: Cow<'a, str>,
    /// One for each effect.
    pub subjects: Vec<Subject<'a>>,
    pub risk: u8,
    corrections: &'a [Corrections],
    tool_tags: OnceCell<Vec<String>>,
    argument_matches: RefCell<HashMap<*const ArgumentPattern, bool>>,
}

pub(crate) struct Subject<'a> {
    pub effect: &'a Effect,
    pub tags: Tags,
    pub place: Option<EffectPath<'a>>,
}

/// Stands in for the effects of an action that has none, so that rules on its tool still hold.
static UNDESCRIBED: std::sync::LazyLock<Effect> =
    std::sync::LazyLock::new(|| Effect::new(EffectKind::Unknown));

impl<'a> PreparedAction<'a> {
    pub fn new(
        action: &'a Action,
        corrections: &'a [Corrections],
        surroundings: &'a Surroundings,
        links: &'a [(AbsPath, String)],
    ) -> Self {
        let effects = action.effects.iter().chain(action.effects.is_empty().then(|| &*UNDESCRIBED));
        Self {
            action,
            surroundings,
            agent: lower(&action.agent),
            server: lower(&action.tool.server),
            tool: lower(&action.tool.name),
            subjects: effects.map(|effect| Subject::new(effect, surroundings, links)).collect(),
            risk: 0,
            corrections,
            tool_tags: OnceCell::new(),
            argument_matches: RefCell::default(),
        }
    }

    /// Those that any layer gives the tool.
    pub fn tool_tags(&self) -> &[String] {
        let own = |entries: &Corrections| Correction::of(&self.action.tool, entries).tags;
        self.tool_tags.get_or_init(|| self.corrections.iter().flat_map(own).collect())
    }

    /// Large arguments have many effects, and are not read again for each.
    pub fn has_argument(&self, pattern: &ArgumentPattern) -> bool {
        let matches = || pattern.matches(&self.action.arguments);
        if self.subjects.len() < 8 {
            return matches();
        }
        *self.argument_matches.borrow_mut().entry(pattern).or_insert_with(matches)
    }
}

impl<'a> Subject<'a> {
    fn new(
        effect: &'a Effect,
        surroundings: &'a Surroundings,
        links: &'a [(AbsPath, String)],
    ) -> Self {
        let mut tags = Tags::default();
        effect.tags.iter().for_each(|tag| tags.add(Tags::of(*tag)));
        if matches!(effect.target, Some(Target::Unresolved(_))) {
            tags.add(Tags::UNRESOLVED);
        }
        if effect.remote.is_some() {
            tags.add(Tags::REMOTE);
            let place = effect.path_anywhere().map(|it| effect_path(effect, it, surroundings, &[]));
            return Self { effect, tags, place };
        }
        let place = effect.path().map(|target| {
            let place = effect_path(effect, target, surroundings, links);
            tags.add(derived_tags(target, &place, surroundings));
            if effect.kind == EffectKind::Read && holds_secret(target) {
                tags.add(Tags::HOLDS_SECRET);
            }
            place
        });
        Self { effect, tags, place }
    }

    pub fn is_uncorrected(&self) -> bool {
        self.tags.meets(Tags::of(Tag::Uncorrected))
    }

    pub fn is_unresolved(&self) -> bool {
        self.tags.meets(Tags::UNRESOLVED)
    }
}

pub(crate) fn effect_path<'a>(
    effect: &Effect,
    target: &'a PathTarget,
    surroundings: &'a Surroundings,
    links: &'a [(AbsPath, String)],
) -> EffectPath<'a> {
    let facts = target.facts.as_ref();
    let real = Spelling::new(&target.path, target.glob, true);
    let is_file = facts.is_some_and(|facts| facts.exists && !facts.directory);
    let may_be_in_git = facts.is_some_and(|facts| {
        facts.git_answers.values().any(|answer| *answer != GitAnswer::Nothing)
    });
    let mut others = Vec::new();
    let alias = target.alias.as_deref().map(|alias| Spelling::new(alias, target.glob, false));
    let symlinks = links.iter().filter(|(link, to)| link.as_str() != to.trim_end_matches('/'));
    others.extend(
        symlinks
            .filter_map(|(link, destination)| real.through(link, destination, target.recursive)),
    );
    others.extend(surroundings.moved.iter().flat_map(|moved| {
        // A search of the project comes across what is moved there as it does across a `.env`.
        let is_in_project = moved.actual.is_within_any(&surroundings.workspace);
        let descends = target.recursive && (effect.kind == EffectKind::Delete || !is_in_project);
        let mut written = std::iter::once(&real).chain(&alias);
        let mut usual = written.find_map(|it| it.through(&moved.usual, &moved.actual, descends))?;
        // A variable must not widen what a rule permits, but agents keep their notes unasked.
        usual.is_real &= surroundings.usual_paths(&target.path).any(|path| {
            agent_notes().any(|notes| sneck_catalog::matches(notes, &path, &surroundings.user_home))
        });
        Some(usual)
    }));
    others.extend(by_system(effect, target, &real, surroundings.system));
    // What restricts a path in the project holds in its other worktrees too.
    let given = facts.and_then(|facts| facts.given.as_ref()).zip(surroundings.workspace.first());
    others.extend(given.and_then(|(given, project)| {
        let mut in_project = real.through(project, given, false)?;
        in_project.is_real = false;
        Some(in_project)
    }));
    EffectPath {
        spellings: std::iter::once(real).chain(alias).chain(others).collect(),
        // A new link brings a whole folder into place.
        is_recursive: target.recursive || (target.link_itself && effect.kind == EffectKind::Write),
        may_be_folder: !is_file,
        is_absent: !target.glob && !may_be_in_git && facts.is_some_and(|facts| !facts.exists),
        is_unlisted: target.glob && facts.is_none(),
        is_listing: effect.has(Tag::Listing),
        filters: SearchFilters::new(&target.filters),
        links,
    }
}

/// What else rules call the place on this system.
fn by_system<'a>(
    effect: &Effect,
    target: &PathTarget,
    real: &Spelling<'a>,
    system: System,
) -> Option<Spelling<'a>> {
    match system {
        System::Linux => None,
        System::MacOs => {
            [("/etc", "/private/etc"), ("/tmp", "/private/tmp"), ("/var", "/private/var")]
                .into_iter()
                .find_map(|(link, destination)| real.through(link, destination, false))
        }
        // No pattern stands for any drive, so a whole one counts as the folder of all of them.
        System::Windows => {
            let start = target.path.trim_end_matches(['/', '*']);
            let is_drive = start.len() == "/c".len() && effect.kind == EffectKind::Delete;
            is_drive.then(|| Spelling::new("/Volumes", false, false))
        }
    }
}

/// The gate asks for the text of agents' settings only.
fn holds_secret(target: &PathTarget) -> bool {
    let text = target.facts.as_ref().and_then(|facts| facts.text.as_deref());
    text.is_some_and(|text| sneck_flow::redact_text(text).into_string() != text)
}

fn derived_tags(target: &PathTarget, place: &EffectPath<'_>, surroundings: &Surroundings) -> Tags {
    let mut tags = Tags::default();
    let Some(real) = place.spellings.first() else { return tags };
    let facts = target.facts.as_ref();
    let given = facts.and_then(|facts| facts.given.as_ref());
    let depths = || surroundings.workspace.iter().chain(given).filter_map(|it| real.depth_in(it));
    if depths().next().is_some() {
        tags.add(Tags::WORKSPACE);
    }
    // A project or a home that lies in a temporary folder is not scratch space.
    let is_scratch = |temp: &AbsPath| {
        let keeps = |folder: &AbsPath| {
            folder.is_within(temp) && (real.depth_in(folder).is_some() || place.descends_to(folder))
        };
        let mut projects = surroundings.workspace.iter().filter(|folder| *folder != temp);
        real.depth_in(temp).is_some_and(|depth| {
            let is_destination = depth == 0;
            is_destination || !(keeps(&surroundings.user_home) || projects.any(keeps))
        })
    };
    let is_temp = surroundings.temp.iter().any(is_scratch);
    if is_temp {
        tags.add(Tags::TEMP);
    }
    if facts.is_some_and(|facts| facts.made_by_session) {
        tags.add(Tags::SESSION_MADE);
        tags.add(Tags::RECOVERABLE);
    }
    let is_replaceable = facts.is_some_and(|facts| facts.recoverable || !facts.exists);
    if (is_temp && surroundings.temp.iter().all(|temp| real.depth_in(temp) != Some(0)))
        || (is_replaceable && depths().any(|depth| depth > 0))
    {
        tags.add(Tags::RECOVERABLE);
    }
    if place.is_absent {
        tags.add(Tags::ABSENT);
    }
    if facts.is_some_and(|facts| facts.downloaded) {
        tags.add(Tags::DOWNLOADED);
    }
    tags
}
