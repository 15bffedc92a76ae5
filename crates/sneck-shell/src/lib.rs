//! Turns a shell command into effects.
//!
//! The command is parsed (`syntax`) and then followed as its shell would run it (`walk`), on values that
//! say how much is known of them (`value`). What each program does with its arguments is data
//! (`programs`); the few whose arguments need more than a table have code (`handlers`), as do the
//! small languages that they take (`languages`). No verdict is made here: what cannot be worked
//! out becomes an effect that says so, and the policy asks.

mod handlers;
mod languages;
mod programs;
mod syntax;
mod value;
mod walk;
mod written;

#[cfg(test)]
mod tests;

use sneck_core::{AbsPath, Effect, Surroundings};

pub use programs::{Programs, ProgramsError};
pub use walk::{Dialect, names_sought};
pub use written::{WrittenCommand, as_written};

/// The longest command that is read, in bytes.
pub const MAX_LENGTH: usize = 1 << 20;

/// How deeply commands, substitutions, wrappers and calls may nest.
pub const MAX_DEPTH: usize = 64;

/// What the command would do if it were started in `surroundings.cwd`.
pub fn describe(command: &str, surroundings: &Surroundings, programs: &Programs) -> Vec<Effect> {
    walk::Walker::new(command, surroundings, programs, Dialect::Bash).finish()
}

/// The same for a command of any shell.
pub fn describe_in(
    dialect: Dialect,
    command: &str,
    surroundings: &Surroundings,
    programs: &Programs,
) -> Vec<Effect> {
    walk::Walker::new(command, surroundings, programs, dialect).finish()
}

/// Where a shell that outlives the command may be afterwards, as far as that is known.
pub fn directories_after(
    command: &str,
    surroundings: &Surroundings,
    programs: &Programs,
) -> Vec<AbsPath> {
    let mut walker = walk::Walker::new(command, surroundings, programs, Dialect::Bash);
    if command.len() <= MAX_LENGTH {
        walker.source(command, syntax::Offset::At(0));
    }
    walker.state.directories.iter().flatten().map(|it| it.path.normal()).collect()
}
