//! Flint's router policy. Its routes and their conditions are sneck's too.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use sneck_core::routing::Route;

use super::Sections;
use crate::{PolicyError, parse_yaml};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct FlintRouter {
    schema_version: Option<u32>,
    classifier: Option<FlintClassifier>,
    baseline: Option<FlintBaseline>,
    routes: Option<Vec<Map<String, Value>>>,
    default: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FlintClassifier {
    model: String,
    timeout_ms: Option<u64>,
    max_tokens: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FlintBaseline {
    model: String,
}

pub(super) fn is_one(file: &str, text: &str) -> bool {
    let keys = parse_yaml::<Map<String, Value>>(file, text).unwrap_or_default();
    ["classifier", "baseline", "routes", "default"].iter().any(|key| keys.contains_key(*key))
}

pub(super) fn convert(file: &str, text: &str, sections: &mut Sections) -> Result<(), PolicyError> {
    let FlintRouter { schema_version, classifier, baseline, routes, default } =
        parse_yaml(file, text)?;
    if schema_version.is_some_and(|version| version != 1) {
        return Err(PolicyError::about(file, "only `schema_version: 1` can be imported"));
    }
    if !sections.router.is_empty() {
        return Err(PolicyError::about(file, "a policy has one router, and this is a second"));
    }
    let upstream = json!({"url": "https://openrouter.ai/api/v1", "key_env": "OPENROUTER_API_KEY"});
    let classifier = classifier.map(|FlintClassifier { model, timeout_ms, max_tokens }| {
        let note =
            "without `router.classifier`, prompts are classified locally, at no cost or wait";
        sections.notes.push(note.into());
        let timeout = format!("{}ms", timeout_ms.unwrap_or(1500));
        json!({"model": model, "timeout": timeout, "max_tokens": max_tokens.unwrap_or(150)})
    });
    let members = [
        ("upstreams", Some(json!({ "openrouter": upstream }))),
        ("classifier", classifier),
        ("baseline", baseline.map(|baseline| baseline.model.into())),
        ("routes", routes.map(named_apart)),
        ("default", default),
    ];
    sections.router.extend(members.into_iter().filter_map(|(key, it)| Some((key.into(), it?))));
    Ok(())
}

/// Flint lets routes share a name.
fn named_apart(mut routes: Vec<Map<String, Value>>) -> Value {
    let mut taken = [Route::DEFAULT, Route::NAMED, Route::CLASSIFIER].map(String::from).to_vec();
    for (at, route) in routes.iter_mut().enumerate() {
        let name = route.get("name").and_then(Value::as_str).unwrap_or("route").to_owned();
        let name = if taken.contains(&name) { format!("{name}-{}", at + 1) } else { name };
        route.insert("name".into(), name.as_str().into());
        taken.push(name);
    }
    routes.into()
}
