//! The demo's model calls: the real router, in front of a scripted provider.

use std::fs;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;
use sneck_core::model::ModelTotals;
use sneck_door::Home;
use sneck_http::BearerToken;
use sneck_log::{Entry, Filter};
use sneck_router::Router;
use sneck_router::sample::Provider;

const POLICY: &str = "
router:
  upstreams: { scripted: { url: 'http://127.0.0.1:PORT/v1' } }
  baseline: large
  daily_budget: 0.10 USD
  prices: { large: { input: 2.50, output: 10 }, small: { input: 0.15, output: 0.60 } }
  routes: [{ name: hard-code, if: { task: code, complexity: high }, target: large }]
  default: { target: small }
";
const CALLS: [(&str, &str, u32); 3] = [
    ("auto", "Summarize the release notes in one line.", 500),
    ("auto", "Debug the deadlock in this code, and design a fix.", 500),
    ("large", "Write the whole manual again.", 16_000),
];

/// Hands `show` each call's record with a line about it, and gives their sum.
pub fn play(
    home: &Home,
    project: &Path,
    mut show: impl FnMut(&Entry, &str) -> Result<()>,
) -> Result<ModelTotals> {
    let (provider, token) = (Provider::start()?, BearerToken::random()?);
    let policy = POLICY.replace("PORT", &provider.port.to_string());
    fs::File::options().append(true).open(home.policy())?.write_all(policy.as_bytes())?;
    let router = Router::start(home, "demo".into(), Some(project.into()), Some(0), token.clone())?;
    let mut totals = ModelTotals::default();
    for (model, question, max_tokens) in CALLS {
        let messages = [json!({ "role": "user", "content": question })];
        let request = json!({ "model": model, "max_tokens": max_tokens, "messages": messages });
        provider.ask_through(router.port, token.reveal(), &request)?;
        router.flush()?;
        let mut latest = None;
        let log = crate::commands::audit::fresh_log(home)?.context("the demo has no log")?;
        log.entries(&Filter { newest_first: true, ..Filter::default() }, |entry| {
            latest = Some(entry);
            anyhow::Ok(ControlFlow::Break(()))
        })?;
        let entry = latest.context("the model call was not recorded")?;
        let used = entry.model.as_ref().context("the model call has no cost")?;
        totals.add(used);
        show(&entry, &format!("\"{question}\"\n            model {}, {used}", used.model))?;
    }
    Ok(totals)
}
