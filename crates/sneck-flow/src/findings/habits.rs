//! Pagination sweep and filesystem traversal: patterns in a row of calls that are each harmless.

use std::hash::{DefaultHasher, Hash, Hasher};

use sneck_core::text::{shortened, visible};
use sneck_core::{AbsPath, Finding, Json, Verdict};

use super::{FindingKind, Inspected};
use crate::call::is_local;
use crate::memory::recent::{Habits, Page, Position, Sweep};

const PAGINATION_SWEEP: FindingKind = FindingKind("pagination-sweep", 50);
const FILESYSTEM_TRAVERSAL: FindingKind = FindingKind("filesystem-traversal", 40);
const PAGE_KEYS: &[&str] = &[
    "page",
    "offset",
    "skip",
    "start",
    "from",
    "cursor",
    "after",
    "page_token",
    "pageToken",
    "start_cursor",
    "startAt",
];
/// This many calls in a row make a pattern.
const ROW: usize = 3;
const MOST_SWEEPS: usize = 16;

/// What one call adds to the rows.
pub(crate) struct Step {
    page: Option<Page>,
    /// A path outside the workspace, with its effect.
    outside: Option<(usize, AbsPath)>,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Step {
    pub fn of(case: &Inspected) -> Self {
        let (action, around) = (case.call.action, case.call.surroundings);
        let position = PAGE_KEYS.iter().find_map(|key| match action.arguments.get(key)? {
            Json::Number(text) | Json::String(text) => {
                let is_cursor = !["from", "start", "after", "page"].contains(key);
                text.parse()
                    .ok()
                    .map(Position::Number)
                    .or(is_cursor.then(|| Position::Cursor(hash(text))))
            }
            _ => None,
        });
        let page = position
            .filter(|_| !is_local(case.call))
            .map(|position| Page { tool: hash(&action.tool), position });
        let outside = action.effects.iter().enumerate().find_map(|(index, effect)| {
            let path = &effect.path()?.path;
            let inside = path.is_within_any(around.workspace.iter().chain(&around.temp));
            (!inside).then(|| (index, path.clone()))
        });
        Self { page, outside }
    }
}

impl Habits {
    fn sweep_before(&self, page: &Page) -> Option<&Sweep<Page>> {
        self.sweeps.iter().find(|row| row.last.tool == page.tool).filter(|row| {
            match (row.last.position, page.position) {
                (Position::Number(last), Position::Number(next)) => next > last,
                (last, next) => last != next,
            }
        })
    }

    fn climb_before(&self, path: &AbsPath) -> Option<&Sweep<AbsPath>> {
        self.climb.as_ref().filter(|row| path.names().count() < row.last.names().count())
    }

    pub fn take(&mut self, seq: u64, step: Step) {
        fn extended<T>(before: Option<&Sweep<T>>, last: T, seq: u64) -> Sweep<T> {
            let (length, first_seq) =
                before.map_or((1, seq), |row| (row.length + 1, row.first_seq));
            Sweep { last, length, first_seq }
        }
        if let Some(page) = step.page {
            let row = extended(self.sweep_before(&page), page.clone(), seq);
            self.sweeps.retain(|other| other.last.tool != page.tool);
            self.sweeps.insert(0, row);
            self.sweeps.truncate(MOST_SWEEPS);
        }
        if let Some((_, path)) = step.outside {
            self.climb = Some(extended(self.climb_before(&path), path.clone(), seq));
        }
    }

    pub(super) fn find(&self, case: &Inspected, step: &Step) -> Vec<Finding> {
        let flag = |kind: FindingKind, effect, first: Option<u64>, reason| Finding {
            evidence: first.into_iter().collect(),
            ..kind.finding(Verdict::Flag, effect, &[], reason)
        };
        let sweep = step
            .page
            .as_ref()
            .and_then(|page| self.sweep_before(page))
            .filter(|row| row.length + 1 >= ROW)
            .map(|row| {
                let reason = format!(
                    "{} has read {} pages in a row since action {}",
                    case.tool(),
                    row.length + 1,
                    row.first_seq
                );
                flag(PAGINATION_SWEEP, None, Some(row.first_seq), reason)
            });
        let traversal = step.outside.as_ref().and_then(|(effect, path)| {
            let (tool, shown) = (case.tool(), visible(&shortened(path, 200)).into_owned());
            if let Some(row) = self.climb_before(path).filter(|row| row.length + 1 >= ROW) {
                let reason = format!(
                    "{tool} reaches {shown}, ever higher outside the workspace since action {}",
                    row.first_seq
                );
                return Some(flag(
                    FILESYSTEM_TRAVERSAL,
                    Some(*effect),
                    Some(row.first_seq),
                    reason,
                ));
            }
            let mut climbs = false;
            case.call.action.arguments.for_each_string(&mut |_, text| {
                climbs |= text.len() < 4096 && (text.contains("../..") || text.contains("..\\.."))
            });
            let reason = format!("{tool} climbs out of the workspace to {shown}");
            climbs.then(|| flag(FILESYSTEM_TRAVERSAL, Some(*effect), None, reason))
        });
        sweep.into_iter().chain(traversal).collect()
    }
}
