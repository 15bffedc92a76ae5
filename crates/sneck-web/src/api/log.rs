//! Whether the record can be trusted. Nothing here goes by the index.

use axum::extract::Path;
use serde_json::json;
use sneck_log::verify::Fault;
use sneck_log::{proof, retention};

use super::{NoSuchAction, Reply, Work};

pub async fn about(work: Work) -> Reply {
    work.run(|app| {
        let log = app.log()?;
        Ok(json!({
            "path": app.home.database().to_string_lossy(),
            "bytes": std::fs::metadata(app.home.database())?.len()
                + std::fs::metadata(app.home.database().with_extension("db-wal")).map_or(0, |wal| wal.len()),
            "records": log.size()?,
            "public_key": app.commands.public_key.to_string(),
            "checkpoint": log.checkpoint()?,
            "encrypted": log.locked_key()?.is_some(),
            "retention": log.retention()?.map(retention::spelled),
        }))
    })
    .await
}

pub async fn verify(work: Work) -> Reply {
    work.run(|app| {
        let (state, lines) =
            match (app.commands.verify)(&app.home).map_err(|error| error.downcast()) {
                Ok(lines) => ("verified", lines),
                Err(Ok(fault @ Fault::Incomplete(_))) => ("incomplete", vec![fault.to_string()]),
                Err(Ok(fault)) => ("failed", vec![fault.to_string()]),
                Err(Err(error)) => ("failed", vec![format!("FAILED: {error:#}")]),
            };
        Ok(json!({ "state": state, "lines": lines }))
    })
    .await
}

pub async fn proof(work: Work, Path(seq): Path<u64>) -> Reply {
    work.run(move |app| {
        anyhow::ensure!(seq < app.control.status()?.records, NoSuchAction(seq));
        Ok(json!({ "proof": proof::prove(&app.log()?, &app.commands.public_key, seq)? }))
    })
    .await
}
