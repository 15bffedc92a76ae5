//! Whether the record can be trusted. Nothing here goes by the index.

use axum::extract::Path;
use schemars::JsonSchema;
use serde::Serialize;
use sneck_log::verify::VerifyError;
use sneck_log::{proof, retention};

use super::reply::{ActionPath, NoSuchAction, Reply, Work};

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

/// With the lines that `sneck verify` prints.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase", tag = "state", content = "lines")]
pub enum Verification {
    Verified(Vec<String>),
    Incomplete([String; 1]),
    Failed([String; 1]),
}

pub async fn verify(work: Work) -> Reply<Verification> {
    work.run(|app| {
        Ok(match (app.commands.verify)(&app.home).map_err(|error| error.downcast()) {
            Ok(lines) => Verification::Verified(lines),
            Err(Ok(it @ VerifyError::Incomplete(_))) => Verification::Incomplete([it.to_string()]),
            Err(Ok(it)) => Verification::Failed([it.to_string()]),
            Err(Err(error)) => Verification::Failed([format!("FAILED: {error:#}")]),
        })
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
