//! Who a request of the dashboard's is from.
//!
//! The token travels in a header and in no cookie, so no other site or port can use it.

use std::sync::Arc;

use anyhow::Result;
use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::failure::Failure;
use super::sender::{self, SHORT_BODY_BYTES};
use super::{App, Reply, Shared};
use crate::oidc::{Begun, Provider};
use crate::people::{self, Person, Role};
use crate::refusal::{malformed, not_found, refusal};

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/api/sign-in", get(ways))
        .route("/api/sign-in/begin", post(begin))
        .route("/api/sign-in/finish", post(finish))
        .route("/api/sign-out", post(sign_out))
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl FromRequestParts<Arc<App>> for Person {
    type Rejection = Failure;

    async fn from_request_parts(head: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        let person = people::find(&app.team, bearer(&head.headers).unwrap_or_default()).await?;
        let why = "this token is unknown, revoked or expired; sign in again, or ask for a new one";
        Ok(person.ok_or_else(|| refusal(StatusCode::UNAUTHORIZED, "token", why))?)
    }
}

/// With their name.
pub struct Administrator(pub String);

impl FromRequestParts<Arc<App>> for Administrator {
    type Rejection = Failure;

    async fn from_request_parts(head: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        let Person { name, role, .. } = Person::from_request_parts(head, app).await?;
        if role != Role::Administrator {
            let why = "only an administrator may do this, and you are signed in as a viewer";
            return Err(refusal(StatusCode::FORBIDDEN, "viewer", why).into());
        }
        Ok(Self(name))
    }
}

async fn ways(State(app): Shared) -> Json<Value> {
    Json(json!({ "provider": app.provider.as_ref().map(Provider::host) }))
}

#[derive(Deserialize)]
struct Beginning {
    redirect: String,
}

async fn begin(State(app): Shared, body: Body) -> Reply<Begun> {
    let begin = |provider: &Provider, it: Beginning| provider.begin(it.redirect);
    Ok(Json(with_provider(&app, body, begin).await?))
}

async fn finish(State(app): Shared, body: Body) -> Reply<Value> {
    let (name, role) = with_provider(&app, body, Provider::finish).await?;
    tracing::info!(?name, ?role, "signed in");
    Ok(Json(json!({ "token": people::begin_session(&app.team, &name, role).await? })))
}

async fn sign_out(State(app): Shared, headers: HeaderMap) -> Reply<()> {
    Ok(Json(people::end_session(&app.team, bearer(&headers).unwrap_or_default()).await?))
}

async fn with_provider<Given: DeserializeOwned + Send + 'static, T: Send + 'static>(
    app: &Arc<App>,
    body: Body,
    work: fn(&Provider, Given) -> Result<T>,
) -> Result<T> {
    let given = sender::read(body, SHORT_BODY_BYTES).await?;
    let given: Given = serde_json::from_slice(&given).map_err(malformed)?;
    let (turn, app) = (Arc::clone(&app.sign_ins).acquire_owned().await?, Arc::clone(app));
    let work = move || {
        let _turn = turn;
        let provider = app.provider.as_ref();
        let provider = provider.ok_or_else(|| not_found("the server has no --oidc-issuer"))?;
        work(provider, given)
            .map_err(|why| refusal(StatusCode::FORBIDDEN, "sign-in", format!("{why:#}")))
    };
    tokio::task::spawn_blocking(work).await?
}
