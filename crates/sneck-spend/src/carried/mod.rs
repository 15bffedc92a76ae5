//! Payments that something other than the gate signs, read from the bytes that will be sent.

mod command;
mod meta;
mod transaction;

pub use command::in_command;
pub use meta::{in_meta, is_payment_key};
pub use transaction::{EvmTransaction, transactions};
