//! Saved versions of files, their diffs, and restoring them.
//!
//! [`Store::save`] runs before an action and [`Store::finish`] after it, usually in two short-lived
//! processes, beside those of other agents. So the store is plain files that are appended to or
//! put in place whole, and a database is opened only for bulk. A repository's git folder is saved
//! as the files that it is, which needs no git and writes nothing there.

mod action;
pub mod build_output;
mod error;
mod git;
mod history;
mod index;
mod objects;
mod patch;
mod plan;
mod restore;
mod scan;
mod selected;
mod store;
#[cfg(test)]
mod tests;
mod upkeep;
mod version;

pub use action::Saved;
pub use error::Error;
pub use history::{NotFound, Outcomes, Remark, Selection, latest_change, saving_of};
pub use objects::Id;
pub use patch::FileDiff;
pub use plan::{Left, Plan};
pub use restore::{Failures, Restorer};
pub use selected::{Restored, Selected, patience};
pub use store::{Keys, Store};
pub use version::{Change, Record};
