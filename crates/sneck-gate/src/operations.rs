//! The gate's part in the dashboard, encryption, retention, undo, the secret store and teams.

use std::io::ErrorKind;

use anyhow::{Result, ensure};
use sneck_core::Verdict;
use sneck_core::text::shortened;
use sneck_core::undo::{Changes, Saving, UNDO_DOOR};
use sneck_flow::Redacted;
use sneck_log::{Detail, Record, RecordType};
use sneck_os::path::canonical;
use sneck_proto::{Operation, TeamOperation};

use crate::store::{Draft, Durability};
use crate::{Gate, team};

pub fn handle(gate: &Gate, operation: Operation) -> Result<String> {
    let store = &gate.store;
    match operation {
        Operation::MintDashboardToken => {
            store.record(Draft::control("the dashboard was opened")?, Durability::Committed)?;
            Ok(hex::encode(crate::random::<24>()?))
        }
        Operation::SavePolicy { text, replaces } => {
            // `grants revoke` edits the file under this lock.
            let _answering = gate.approvals.exclusively();
            edit_policy(gate, |found| {
                ensure!(
                    found == replaces,
                    "[policy-changed] the file was changed elsewhere since this edit began"
                );
                crate::policy_files::check_edit(&gate.home, &text)?;
                Ok(text)
            })?;
            Ok("saved, and in force".into())
        }
        Operation::Encrypt { passphrase } => store.encrypt(&passphrase),
        Operation::Decrypt { passphrase } => store.decrypt(&passphrase),
        Operation::ChangePassphrase { old, new } => store.change_passphrase(&old, &new),
        Operation::Retain(age) => store.retain(age),
        Operation::Prune(age) => store.prune(age),
        Operation::Cap(bytes) => store.cap(bytes),
        Operation::Compact { passphrase } => store.compact(passphrase.as_deref()),
        Operation::Undo { actions, saving, changes } => {
            let draft = undo_record(&actions, *saving, *changes)?;
            Ok(store.record(draft, Durability::Synced)?.to_string())
        }
        Operation::Undone { seq, outcome } => {
            let (kind, action, outcome) = (RecordType::Outcome, Some(seq), Some(outcome));
            let record = Record { kind, action, outcome, ..Record::default() };
            let draft = Draft::new(record, Redacted::default(), Redacted::default())?;
            store.record(draft, Durability::Committed).map(|_| String::new())
        }
        Operation::Team(TeamOperation::Join { url, token, authorities, variables }) => {
            team::join(gate, sneck_sync::Route { url, authorities, variables }, &token)
        }
        Operation::Team(TeamOperation::Sync) => team::sync(gate),
        Operation::Team(TeamOperation::Status { json }) => team::status(gate, json),
        Operation::Team(TeamOperation::Leave) => team::leave(gate),
        Operation::UseSecrets { change } => {
            if let Some(change) = change {
                store.record(Draft::control(change)?, Durability::Committed)?;
            }
            Ok(String::new())
        }
    }
}

/// An undo is an action of the person's, so that it is listed, and taken back, like any other.
fn undo_record(actions: &[u64], saving: Saving, mut changes: Changes) -> Result<Draft> {
    changes.cut();
    let numbers = Vec::from_iter(actions.iter().map(u64::to_string)).join(", ");
    let detail = Detail {
        reason: match actions {
            [] => "A person finished an undo that was cut off.".into(),
            _ => format!("A person took back {}.", shortened(&numbers, 1000)),
        },
        saving: Some(saving),
        changes: Some(changes),
        ..Detail::default()
    };
    let record = Record {
        agent: Some("person".into()),
        door: Some(UNDO_DOOR.into()),
        tool: Some("sneck.undo".into()),
        verdict: Some(Verdict::Allow),
        rule: Some("person".into()),
        ..Record::default()
    };
    Draft::new(record, Draft::detail(&detail)?, Redacted::default())
}

/// Replaces the policy file in one step, and puts it in force.
pub fn edit_policy(gate: &Gate, edit: impl FnOnce(&str) -> Result<String>) -> Result<()> {
    // People keep the file in their dotfiles, behind a link that must stay one.
    let path = canonical(gate.home.policy()).unwrap_or_else(|_| gate.home.policy());
    let text = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        text => text?,
    };
    sneck_os::file::replace(&path, edit(&text)?)?;
    gate.policies.reload(&gate.store);
    Ok(())
}
