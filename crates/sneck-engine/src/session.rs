//! What the engine knows of a session.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sneck_core::{AbsPath, Effect, EffectKind, Finding, Halt, Tag, Target};
use sneck_flow::Memory;
use sneck_policy::Remembered;

const MAX_PATHS: usize = 4096;

/// Gives the session as it is now.
pub trait Recall {
    fn recall(&mut self) -> anyhow::Result<SessionView<'_>>;
}

#[derive(Clone, Copy)]
pub struct SessionView<'a> {
    pub memory: &'a Memory,
    pub files: &'a SessionFiles,
    pub halt: Option<Halt>,
    pub knows_prompt: bool,
    pub remembered: &'a [Remembered],
    /// Absent while the session has no binding.
    pub code: Option<&'a dyn ServedCode>,
    pub lapse: Option<Lapse>,
    /// The record of this same call, if it is running: an earlier leg, or a host's first hook for it.
    pub earlier_leg: Option<u64>,
    /// Held against the action as if the session had led to them.
    pub supposed: &'a [Finding],
}

impl<'a> SessionView<'a> {
    /// A session with no more past than this memory.
    pub fn new(memory: &'a Memory) -> Self {
        static NO_FILES: SessionFiles = SessionFiles::NONE;
        Self {
            memory,
            files: &NO_FILES,
            halt: None,
            knows_prompt: false,
            remembered: &[],
            code: None,
            lapse: None,
            earlier_leg: None,
            supposed: &[],
        }
    }
}

impl Recall for SessionView<'_> {
    fn recall(&mut self) -> anyhow::Result<SessionView<'_>> {
        Ok(*self)
    }
}

/// A session's indexed code. Each method gives the spans that the session was not served.
pub trait ServedCode {
    fn unserved_in(&self, text: &str) -> Vec<String>;

    fn unserved_at(&self, path: &AbsPath) -> Vec<String>;
}

/// The kind of index that was pruned, and whose place none has taken.
#[derive(Clone, Copy)]
pub enum Lapse {
    Own,
    Pins,
}

impl Lapse {
    /// An index is kept for this long after its last use.
    pub const AFTER_DAYS: i64 = 30;
}

/// The files that a session has made, and those that it wrote from the network.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionFiles {
    made: BTreeSet<AbsPath>,
    downloaded: BTreeSet<AbsPath>,
    /// Places in build output to which it moved files that exist nowhere else.
    moved_work: BTreeSet<AbsPath>,
    /// Without that, no server is its own.
    has_run_code: bool,
}

impl SessionFiles {
    const NONE: Self = Self {
        made: BTreeSet::new(),
        downloaded: BTreeSet::new(),
        moved_work: BTreeSet::new(),
        has_run_code: false,
    };

    /// Adds what only the session knows to the door's facts.
    pub(crate) fn annotate(&self, effects: &mut [Effect]) {
        let may_serve = self.has_run_code || effects.iter().any(runs_code);
        for effect in effects {
            effect.tags.retain(|tag| may_serve || *tag != Tag::OwnServer);
            if let Some(Target::Path(target)) = &mut effect.target
                && let Some(facts) = &mut target.facts
            {
                facts.made_by_session = covers(&self.made, &target.path);
                facts.downloaded = covers(&self.downloaded, &target.path);
                let meets =
                    |work: &AbsPath| work.is_within(&target.path) || target.path.is_within(work);
                facts.recoverable &= !(facts.relies_on_output && self.moved_work.iter().any(meets));
            }
        }
    }

    /// Notes the files that an action which is going ahead makes. One that a person may yet refuse
    /// is not `certain`, and earns no right to delete them. Returns whether anything was noted.
    pub fn note(&mut self, effects: &[Effect], certain: bool) -> bool {
        let mut is_news = self.note_moves(effects, certain);
        if !self.has_run_code && effects.iter().any(runs_code) {
            (self.has_run_code, is_news) = (true, true);
        }
        let moves_older_files = moves_older_files(effects);
        for effect in effects.iter().filter(|effect| effect.kind == EffectKind::Write) {
            let Some(target) = effect.path().filter(|target| !target.glob) else { continue };
            let Some(facts) = &target.facts else { continue };
            if moves_older_files {
                // Deleting the new place would lose what the session did not make.
                is_news |= self.made.extract_if(.., |made| target.path.is_within(made)).count() > 0;
            } else if certain
                && !facts.exists
                && !facts.made_by_session
                && self.made.len() < MAX_PATHS
            {
                is_news |= self.made.insert(target.path.clone());
            }
            if effect.has(Tag::Download) && !facts.directory && !target.path.starts_with("/dev/") {
                let downloaded = &mut self.downloaded;
                if downloaded.len() >= MAX_PATHS {
                    downloaded.pop_first();
                }
                is_news |= downloaded.insert(target.path.clone());
            } else if certain && effect.has(Tag::Replace) && facts.downloaded {
                is_news |= self.downloaded.remove(&target.path);
            }
        }
        is_news
    }

    fn note_moves(&mut self, effects: &[Effect], certain: bool) -> bool {
        let mut is_news = false;
        let deletes = effects.iter().filter(|it| certain && it.kind == EffectKind::Delete);
        for gone in deletes.filter_map(Effect::path).filter(|it| it.recursive && !it.glob) {
            is_news |= self.moved_work.extract_if(.., |it| it.is_within(&gone.path)).count() > 0;
        }
        for place in sneck_describe::work_moved_into_output(effects) {
            if self.moved_work.len() >= MAX_PATHS {
                self.moved_work.pop_first();
            }
            is_news |= self.moved_work.insert(place);
        }
        is_news
    }
}

fn runs_code(effect: &Effect) -> bool {
    effect.remote.is_none() && (effect.has(Tag::Undescribed) || effect.has(Tag::ProjectTask))
}

/// Whether the path, or a directory above it, is in the set.
fn covers(paths: &BTreeSet<AbsPath>, path: &AbsPath) -> bool {
    !paths.is_empty() && path.ancestors().any(|path| paths.contains(path))
}

/// A move shows as a path that is both read and changed.
fn moves_older_files(effects: &[Effect]) -> bool {
    let older_paths = |wanted: &'static [EffectKind]| {
        let targets =
            effects.iter().filter(|effect| wanted.contains(&effect.kind)).filter_map(Effect::path);
        targets
            .filter(|target| {
                target.facts.as_ref().is_none_or(|facts| facts.exists && !facts.made_by_session)
            })
            .map(|target| target.path.as_str())
    };
    let read: BTreeSet<&str> = older_paths(&[EffectKind::Read]).collect();
    older_paths(&[EffectKind::Write, EffectKind::Delete]).any(|path| read.contains(path))
}
