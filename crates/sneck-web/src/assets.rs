//! The files of a machine's page and of a team's, and the headers that both are served with.

use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, Response};
use axum::routing::get;

macro_rules! embedded {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../page/", $name)))),*] };
}

type Files = &'static [(&'static str, &'static str)];

const PAGE: &str = include_str!("../page/index.html");
const SHARED: Files = &embedded! {
    "icon.svg" "base.css" "parts.css" "code.css" "charts.css" "dialogs.css" "views.css"
    "frame.js" "api.js" "dom.js" "format.js" "icons.js" "json.js" "parts.js" "charts.js"
    "action.js" "changes.js" "rule.js" "editor.js" "filters.js" "views/policy.js"
};
const OF_MACHINE: Files = &embedded! {
    "main.js" "feed.js" "pin.js"
    "views/activity.js" "views/approvals.js" "views/sessions.js" "views/agents.js"
    "views/insights.js" "views/log.js" "views/grants.js"
};
const OF_TEAM: Files = &embedded! {
    "team/main.js" "team/sign-in.js" "team/action.js"
    "team/machines.js" "team/activity.js" "team/questions.js"
};

/// Trusted Types with no policy leave a script no way to turn text into markup.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", CONTENT_POLICY),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

/// Their folder is named by the token, so that relative imports carry it.
pub(crate) fn of_machine(token: &str) -> Router {
    routes(token, "main.js", OF_MACHINE)
}

/// They hold nothing of the team's, and need no token.
pub fn of_team() -> Router {
    routes("all", "team/main.js", OF_TEAM)
}

fn routes(folder: &str, main: &str, own: Files) -> Router {
    let page = Html(PAGE.replace("{folder}", folder).replace("{main}", main));
    SHARED.iter().chain(own).fold(Router::new().route("/", get(page)), |routes, (name, text)| {
        let kind = match name.rsplit('.').next() {
            Some("js") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            _ => "image/svg+xml",
        };
        routes.route(&format!("/assets/{folder}/{name}"), get(([(CONTENT_TYPE, kind)], *text)))
    })
}

pub(crate) fn token_in(path: &str) -> Option<&str> {
    path.strip_prefix("/assets/")?.split('/').next()
}

pub async fn with_headers(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
