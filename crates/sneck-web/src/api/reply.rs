//! What the handlers share: where their work runs, and how it fails.

use std::sync::Arc;

use aide::{OperationInput, OperationOutput};
use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sneck_policy::PolicyError;
use sneck_undo::NotFound;

use crate::app::App;
use crate::control::RefusedByGate;

pub type Reply<T> = Result<Json<T>, ApiError>;

/// Runs a handler's work where it may block on the database or the gate.
pub struct Work(pub Arc<App>);

impl OperationInput for Work {}

impl FromRequestParts<Arc<App>> for Work {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(_: &mut Parts, app: &Arc<App>) -> Result<Self, Self::Rejection> {
        Ok(Self(Arc::clone(app)))
    }
}

impl Work {
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App) -> anyhow::Result<T> + Send + 'static,
    ) -> Reply<T> {
        let app = Arc::clone(&self.0);
        let done = tokio::task::spawn_blocking(move || work(&app)).await;
        done.map_err(Into::into).flatten().map(Json).map_err(ApiError)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ActionPath {
    pub seq: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no action {0}")]
pub struct NoSuchAction(pub u64);

#[derive(Serialize, JsonSchema)]
pub struct ErrorBody {
    error: String,
}

pub struct ApiError(anyhow::Error);

impl OperationOutput for ApiError {
    type Inner = ErrorBody;
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = match &self.0 {
            error if error.is::<NoSuchAction>() => StatusCode::NOT_FOUND,
            error
                if error
                    .downcast_ref::<NotFound>()
                    .is_some_and(|it| !matches!(it, NotFound::Log(_))) =>
            {
                StatusCode::NOT_FOUND
            }
            error if error.is::<RefusedByGate>() => StatusCode::CONFLICT,
            error if error.is::<PolicyError>() => StatusCode::UNPROCESSABLE_ENTITY,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, Json(ErrorBody { error: format!("{:#}", self.0) })).into_response()
    }
}
