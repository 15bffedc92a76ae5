//! The effects of a tool that applies a patch.

use sneck_core::Surroundings;
use sneck_core::patch::{Change, for_each_file};

use crate::effects::Effects;
use crate::paths::{self, Access};

pub fn describe(patch: &str, bases: &[&str], surroundings: &Surroundings, effects: &mut Effects) {
    for_each_file(patch, |path, change| {
        let accesses: &[Access] = match change {
            Change::Edited => &[Access::WRITE],
            Change::Replaced => &[Access::REPLACE],
            Change::Deleted => &[Access::DELETE.deep(false)],
            Change::Moved => &[Access::READ, Access::WRITE],
        };
        paths::add(&paths::readings(path, bases, surroundings), accesses, effects);
    });
}
