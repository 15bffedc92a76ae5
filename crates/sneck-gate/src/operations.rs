//! The gate's part in the dashboard, encryption and retention.

use std::io::ErrorKind;

use anyhow::{Result, ensure};
use sneck_policy::Policy;
use sneck_proto::Operation;

use crate::Gate;
use crate::store::{Draft, Durability};

pub fn handle(gate: &Gate, operation: Operation) -> Result<String> {
    let store = &gate.store;
    match operation {
        Operation::MintDashboardToken => {
            store.record(Draft::control("the dashboard was opened")?, Durability::Committed)?;
            Ok(hex::encode(crate::random::<24>()?))
        }
        Operation::SavePolicy { text, replaces } => {
            // `approve --always` edits the file under this lock.
            let _answering = gate.approvals.exclusively();
            edit_policy(gate, |found| {
                ensure!(
                    found == replaces,
                    "[policy-changed] the file was changed elsewhere since this edit began"
                );
                Policy::parse(&gate.home.policy().to_string_lossy(), &text)?;
                Ok(text)
            })?;
            Ok("saved, and in force".into())
        }
        Operation::Encrypt { passphrase } => store.encrypt(&passphrase),
        Operation::Decrypt { passphrase } => store.decrypt(&passphrase),
        Operation::ChangePassphrase { old, new } => store.change_passphrase(&old, &new),
        Operation::Retain(age) => store.retain(age),
        Operation::Prune(age) => store.prune(age),
    }
}

/// Replaces the policy file in one step, and puts it in force.
pub fn edit_policy(gate: &Gate, edit: impl FnOnce(&str) -> Result<String>) -> Result<()> {
    // People keep the file in their dotfiles, behind a link that must stay one.
    let path = gate.home.policy().canonicalize().unwrap_or_else(|_| gate.home.policy());
    let text = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        text => text?,
    };
    sneck_os::file::replace(&path, edit(&text)?)?;
    gate.policies.reload(&gate.store);
    Ok(())
}
