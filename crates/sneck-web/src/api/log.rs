//! Whether the record can be trusted. Nothing here goes by the index.

use axum::extract::Path;
use schemars::JsonSchema;
use serde::Serialize;
use sneck_log::verify::VerifyError;
use sneck_log::{proof, retention};

use super::reply::{ActionPath, NoSuchAction, Reply, Work};
use crate::app::{Verification, VerifiedState};

#[derive(Serialize, JsonSchema)]
pub struct LogInfo {
    path: String,
    bytes: u64,
    records: u64,
    public_key: String,
    checkpoint: String,
    encrypted: bool,
    retention: Option<String>,
}

pub async fn about(work: Work) -> Reply<LogInfo> {
    work.run(|app| {
        let (log, path) = (app.log()?, app.home.database());
        let wal_bytes = path.with_extension("db-wal").metadata().map_or(0, |wal| wal.len());
        Ok(LogInfo {
            path: path.to_string_lossy().into(),
            bytes: path.metadata()?.len() + wal_bytes,
            records: log.size()?,
            public_key: app.commands.public_key.to_string(),
            checkpoint: log.checkpoint()?,
            encrypted: log.locked_key()?.is_some(),
            retention: log.retention()?.map(retention::spelled),
        })
    })
    .await
}

pub async fn verify(work: Work) -> Reply<Verification> {
    work.run(|app| {
        let (state, lines) = match (app.commands.verify)(&app.home).map_err(|it| it.downcast()) {
            Ok(lines) => (VerifiedState::Verified, lines),
            Err(Ok(it @ VerifyError::Incomplete(_))) => {
                (VerifiedState::Incomplete, vec![it.to_string()])
            }
            Err(Ok(it)) => (VerifiedState::Failed, vec![it.to_string()]),
            Err(Err(error)) => (VerifiedState::Failed, vec![format!("FAILED: {error:#}")]),
        };
        let found = Verification { state, lines, time: format!("{:.3}", jiff::Timestamp::now()) };
        let _one_at_a_time = app.looking.lock();
        app.status.send_modify(|status| status.verification = Some(found.clone()));
        found.keep(&app.home)?;
        Ok(found)
    })
    .await
}

#[derive(Serialize, JsonSchema)]
pub struct InclusionProof {
    proof: String,
}

pub async fn proof(
    work: Work,
    Path(ActionPath { seq }): Path<ActionPath>,
) -> Reply<InclusionProof> {
    work.run(move |app| {
        anyhow::ensure!(seq < app.control.status()?.records, NoSuchAction(seq));
        Ok(InclusionProof { proof: proof::prove(&app.log()?, &app.commands.public_key, seq)? })
    })
    .await
}
