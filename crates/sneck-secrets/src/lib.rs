//! The encrypted store of a person's secrets.
//!
//! Whichever process needs a value reads the files itself. The gate never hands one out, so no
//! message that an agent could send brings one back.

mod command;
mod key;
mod secret;
mod store;

pub use command::ValueCommand;
pub use secret::{Binding, Secret, Value};
pub use store::{SecretStore, ValueSource};
