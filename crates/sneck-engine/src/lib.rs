//! The whole decision. `steps.rs` goes from a call to its disposition.
//!
//! It touches no file, clock or network: what it must know of the world, it asks of [`Facts`] and
//! [`Recall`]. So the gate, `check`, policy tests and replay differ only in where facts come from.

mod case;
mod checks;
mod contain;
mod describe;
mod facts;
mod inquiries;
mod paths;
mod session;
mod steps;
#[cfg(test)]
mod tests;
mod uncorrected;
mod undo;

pub use case::{Call, Charge, Debit, InForce, Links};
pub use describe::command_text;
pub use facts::{Facts, Funds, LedgerRow, Opinion, PERMIT_LIFETIME};
pub use session::{Lapse, Recall, ServedCode, SessionFiles, SessionView};
pub use steps::{
    Disposition, DoorAbilities, Evaluation, Progress, Recorded, dispose, evaluate, evaluate_again,
};
pub use undo::{Copies, unexpected_change};
