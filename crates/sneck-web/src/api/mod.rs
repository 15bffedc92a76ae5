//! The REST API. Its OpenAPI document is derived from the handlers' types and their comments.

mod actions;
mod events;
mod gate;
mod log;
mod models;
mod policy;
mod reply;
mod undo;

use std::sync::Arc;

use aide::axum::ApiRouter;
use aide::axum::routing::{delete_with, get_with, post_with, put_with};
use aide::openapi::{OpenApi, SecurityScheme};
use axum::extract::DefaultBodyLimit;
use axum::{Extension, Json, Router};
use reply::ErrorBody;
use serde_json::{Value, json};

use crate::app::App;

/// Room for the largest policy, as JSON spells it.
const MAX_BODY_BYTES: usize = 20 << 20;

const ABOUT: &str = "Every request needs the token that `sneck dashboard` printed: as a bearer \
    token or, for GET, as `?token=`. Text in answers comes from agents and servers; treat it as \
    hostile.";
const ERRORS: &str = "400, 413, 415 or 422: the request or its policy is not valid. 401: no \
    token. 403: another Host or Origin. 404: no such action or session. 409: refused, as when an approval \
    has expired or the file has changed. 500: the log or the gate cannot be reached. A request \
    that reaches no handler is answered in plain text.";

macro_rules! router {
    ($($method:ident $path:literal $handler:path, $id:ident $summary:literal)*) => {
        ApiRouter::new()$(.api_route(
            concat!("/api/", $path),
            $method($handler, |it| it.id(stringify!($id)).summary($summary)),
        ))*
    };
}

pub fn routes(app: Arc<App>) -> Router {
    let router = router! {
        get_with "openapi.json" document, describe "This description"
        get_with "status" gate::status, getStatus "How the gate and the log stand"
        get_with "events" events::stream, streamEvents "Server-sent events"
        get_with "actions" actions::list, listActions "Actions that pass every given filter, newest first"
        get_with "actions/{seq}" actions::one, getAction "All that is on record about an action"
        get_with "actions/{seq}/proof" log::proof, proveAction "A proof of inclusion, as `sneck prove` prints it"
        get_with "actions/{seq}/diff" undo::of_action, diffAction "What an action changed in files"
        get_with "sessions/{id}/diff" undo::of_session, diffSession "What a session's actions changed together"
        post_with "undo/plan" undo::plan, planUndo "What an undo would do; no file is touched"
        post_with "undo" undo::undo, undo "Carry out a plan, if its files are still as they were"
        get_with "names" actions::names, listNames "The agents and servers in the log"
        get_with "sessions" actions::sessions, listSessions "Sessions, latest first"
        get_with "activity" actions::activity, getActivity "Counts by verdict over a period"
        get_with "spend" gate::spend, getSpend "Limits and recent payments, as `sneck spend status --json` prints them"
        get_with "models" models::last_day, getModelCosts "The last 24 hours' model calls, by route and by minute"
        get_with "approvals" gate::approvals, listApprovals "Held actions, oldest first"
        post_with "approvals/{id}" gate::answer, answerApproval "Answer a held action"
        get_with "grants" gate::grants, listGrants "Every standing yes, as `sneck grants --json` prints them"
        delete_with "grants/{id}" gate::revoke, revokeGrant "Have what a standing yes covers ask again"
        get_with "pins" gate::pins, listPins "Servers' tools, and how they stand with their pins"
        post_with "pins" gate::settle, settlePin "Accept or reject a tool"
        post_with "freeze" gate::freeze, freeze "Refuse every action of every agent"
        post_with "resume" gate::resume, resume "End the freeze, or one session's halt"
        get_with "agents" gate::agents, listAgents "Who has acted, is connected, and is granted which tool"
        get_with "doctor" gate::doctor, examineAgents "The checks of `sneck doctor` for each installed agent"
        get_with "policy" policy::read, getPolicy "The policy file"
        put_with "policy" policy::save, savePolicy "Replace the policy file, if the text is valid and the file unchanged"
        get_with "policy/schema" policy::schema, getPolicySchema "The JSON Schema of a policy"
        post_with "policy/check" policy::check, checkPolicy "The mistakes in a draft"
        post_with "policy/preview" policy::preview, previewPolicy "Which of the last 5,000 actions a draft would decide otherwise than the policy in force"
        post_with "policy/rule" policy::with_rule, addRule "A draft with one more rule; nothing is saved"
        get_with "log" log::about, getLog "How the log is kept"
        post_with "verify" log::verify, verifyLog "Verify every record"
    };
    let bearer = SecurityScheme::Http {
        scheme: "bearer".into(),
        bearer_format: None,
        description: None,
        extensions: Default::default(),
    };
    let mut api = OpenApi::default();
    let router = router.finish_api_with(&mut api, |api| {
        let api = api.title("sneck dashboard").version("1").description(ABOUT);
        api.security_scheme("bearer", bearer)
            .security_requirement("bearer")
            .default_response_with::<Json<ErrorBody>, _>(|it| it.description(ERRORS))
    });
    router
        .layer(Extension(Arc::new(api)))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(app)
}

async fn document(Extension(api): Extension<Arc<OpenApi>>) -> Json<Value> {
    Json(json!(*api))
}
