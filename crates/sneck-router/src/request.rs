//! A client's request: what routing and the budget need of it, and its bytes.

use axum::body::Bytes;
use axum::http::HeaderMap;
use sneck_core::Json;
use sneck_core::json::{Outline, fold_key};

use crate::api::{Api, count, is_name, present};
use crate::failure::RouterError;
use crate::surcharges::{OtherModel, Tier, may_compact, other_models};

/// What a provider adds around messages and tools.
const TEMPLATE_TOKENS: u64 = 1000;
/// Reserved for an image, whose bytes say little about its tokens.
const IMAGE_TOKENS: u64 = 8000;
const OUTPUT_LIMITS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
/// Members that the verdict or the reservation depends on, besides those limits.
const JUDGED: [&str; 12] = [
    "model",
    "models",
    "messages",
    "input",
    "n",
    "stream",
    "stream_options",
    "fallbacks",
    "speed",
    "service_tier",
    "tools",
    "context_management",
];

pub struct ModelRequest {
    pub api: Api,
    pub text: String,
    pub json: Json,
    pub headers: HeaderMap,
    pub query: Option<String>,
    pub model: String,
    /// It is a stream that would not end with its usage unless the router asked.
    pub lacks_usage: bool,
    pub max_output: Option<u64>,
    pub choices: u64,
    /// No token is shorter than a byte.
    pub most_input_tokens: u64,
    pub caches: bool,
    pub caches_for_an_hour: bool,
    pub tier: Tier,
    /// The model may first read all of it to write a summary.
    pub may_compact: bool,
    pub other_models: Vec<OtherModel>,
}

impl ModelRequest {
    pub fn parse(api: Api, body: Vec<u8>) -> Result<Self, RouterError> {
        let mut text = String::from_utf8(body)
            .map_err(|_| RouterError::unreadable("the body is not UTF-8"))?;
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let json = Json::parse(&text).map_err(RouterError::unreadable)?;
        refuse_other_readings(&json)?;
        let model = json.text("model").map(str::trim).filter(|model| is_name(model));
        let model =
            model.ok_or(RouterError::unreadable("`model` must be `auto` or a model's name"))?;
        let is_true = |flag: Option<&Json>| flag == Some(&Json::Bool(true));
        if matches!(api, Api::Responses | Api::Compact) {
            if is_true(json.get("background")) && !is_true(json.get("stream")) {
                let reason = "the router cannot be polled for a `background` response; stream it";
                return Err(RouterError::unreadable(reason));
            }
        } else if !matches!(json.get("messages"), Some(Json::Array(_))) {
            return Err(RouterError::unreadable("`messages` must be a list"));
        }
        let number = |key: &str| {
            let wrong =
                || RouterError::unreadable(format!("`{key}` must be a number, and not negative"));
            present(&json, key).map(|_| count(&json, key).ok_or_else(wrong)).transpose()
        };
        let [messages, chat, responses] = OUTPUT_LIMITS.map(number);
        let (messages, chat, responses) = (messages?, chat?, responses?);
        // A limit that its API does not read limits nothing.
        let max_output = match api {
            Api::Responses => responses,
            Api::Compact => None,
            Api::Chat | Api::Messages | Api::CountTokens => messages.max(chat),
        };
        let asks_for_usage = json.get("stream_options").and_then(|it| it.get("include_usage"));
        let mut survey = Contents::default();
        survey.visit(&json);
        let most_input_tokens = text.len().saturating_sub(survey.image_bytes) as u64
            + survey.images * IMAGE_TOKENS
            + TEMPLATE_TOKENS;
        Ok(Self {
            api,
            headers: HeaderMap::new(),
            query: None,
            model: model.to_owned(),
            lacks_usage: api == Api::Chat
                && is_true(json.get("stream"))
                && !is_true(asks_for_usage),
            max_output,
            choices: number("n")?.unwrap_or(1).max(1),
            most_input_tokens,
            tier: Tier::of(&json),
            may_compact: may_compact(&json, most_input_tokens),
            other_models: other_models(&json, max_output)?,
            caches: survey.caches,
            caches_for_an_hour: survey.caches_for_an_hour,
            text,
            json,
        })
    }

    /// The body for an upstream that knows the model by this name.
    pub fn for_upstream(&self, model: &str, max_output: Option<u64>) -> Result<Bytes, RouterError> {
        if self.json.text("model") == Some(model) && !self.lacks_usage && max_output.is_none() {
            return Ok(self.text.clone().into());
        }
        let outline = Outline::parse(&self.text, 2).map_err(RouterError::unreadable)?;
        let options = self.lacks_usage.then(|| match outline.get("stream_options") {
            Some(options) => options.with(&[("include_usage", Some("true"))]),
            None => r#"{"include_usage":true}"#.into(),
        });
        let changes = [
            ("model", Some(Json::from(model).to_string())),
            ("stream_options", options),
            (self.api.output_limit(), max_output.map(|tokens| tokens.to_string())),
        ];
        let changes = changes.iter().filter(|(_, value)| value.is_some());
        Ok(outline.with(&Vec::from_iter(changes.map(|(key, it)| (*key, it.as_deref())))).into())
    }
}

/// An upstream must not answer with another model, or at more length, than was judged.
fn refuse_other_readings(request: &Json) -> Result<(), RouterError> {
    for (key, _) in request.members() {
        let folded = fold_key(key);
        if folded != *key && JUDGED.iter().chain(&OUTPUT_LIMITS).any(|it| *it == folded) {
            return Err(RouterError::unreadable(format!("write `{folded}` in lower case")));
        }
    }
    if request.get("models").is_some_and(|models| !models.items().is_empty()) {
        let reason = "`models` would let the upstream choose a model that was not judged or \
                      budgeted; name the others in a route's `fallback`";
        return Err(RouterError::unreadable(reason));
    }
    Ok(())
}

#[derive(Default)]
struct Contents {
    images: u64,
    image_bytes: usize,
    caches: bool,
    caches_for_an_hour: bool,
}

impl Contents {
    fn visit(&mut self, value: &Json) {
        if let Some(control) = present(value, "cache_control") {
            self.caches = true;
            self.caches_for_an_hour |= control.text("ttl") == Some("1h");
        }
        if let Some(image) = image_in(value) {
            self.images += 1;
            self.image_bytes +=
                image.as_str().or(image.text("url")).or(image.text("data")).map_or(0, str::len);
        }
        let children = value.members().iter().map(|(_, child)| child).chain(value.items());
        children.for_each(|child| self.visit(child));
    }
}

/// The source of a part of a message that is an image.
pub fn image_in(part: &Json) -> Option<&Json> {
    match part.text("type")? {
        "image_url" => part.get("image_url"),
        "input_image" => present(part, "image_url").or(part.get("file_id")),
        "image" => part.get("source"),
        _ => None,
    }
}
