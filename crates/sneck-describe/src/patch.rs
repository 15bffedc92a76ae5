//! The effects of a tool that applies a patch.

use sneck_core::Surroundings;
use sneck_core::patch::{Change, for_each_file};

use crate::effects::Effects;
use crate::paths::{self, ToolAccess};

pub fn describe(patch: &str, bases: &[&str], surroundings: &Surroundings, effects: &mut Effects) {
    for_each_file(patch, |path, change| {
        let accesses: &[ToolAccess] = match change {
            Change::Edited => &[ToolAccess::WRITE],
            Change::Replaced => &[ToolAccess::REPLACE],
            Change::Deleted => &[ToolAccess::DELETE.deep(false)],
            Change::Moved => &[ToolAccess::READ, ToolAccess::WRITE],
        };
        paths::add(&paths::readings(path, bases, surroundings), accesses, effects);
    });
}
