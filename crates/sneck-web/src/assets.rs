//! The page's files. Their folder is named by the token, so that relative imports carry it.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::response::Html;
use axum::routing::get;

macro_rules! embedded {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../page/", $name)))),*] };
}

const PAGE: &str = include_str!("../page/index.html");
const FILES: &[(&str, &str)] = &embedded! {
    "icon.svg" "base.css" "parts.css" "code.css" "charts.css" "dialogs.css" "views.css"
    "main.js" "api.js" "dom.js" "format.js" "icons.js" "json.js" "parts.js" "charts.js"
    "action.js" "changes.js" "feed.js" "rule.js" "editor.js" "pin.js"
    "views/activity.js" "views/approvals.js" "views/sessions.js" "views/agents.js"
    "views/policy.js" "views/insights.js" "views/log.js" "views/grants.js"
};

pub fn routes(token: &str) -> Router {
    let page = Html(PAGE.replace("{token}", token));
    FILES.iter().fold(Router::new().route("/", get(page)), |routes, (name, text)| {
        let kind = match name.rsplit('.').next() {
            Some("js") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            _ => "image/svg+xml",
        };
        routes.route(&format!("/assets/{token}/{name}"), get(([(CONTENT_TYPE, kind)], *text)))
    })
}

pub fn token_in(path: &str) -> Option<&str> {
    path.strip_prefix("/assets/")?.split('/').next()
}
