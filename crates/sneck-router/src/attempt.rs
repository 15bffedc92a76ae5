//! One try of one model.

use std::borrow::Cow;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use sneck_core::json::JsonError;
use sneck_core::model::{Basis, MODEL_SERVER, ModelUse};
use sneck_core::routing::{ModelPrice, Route};
use sneck_core::{Json, Outcome, ToolName, Usd};
use sneck_proto::{ModelCall, Submission};
use tokio::time::timeout;

use crate::api::{Api, error_status};
use crate::cost::{self, PricedModel, Pricing, USUAL_MAX_OUTPUT};
use crate::failure::RouterError;
use crate::gate::{GateLinks, PermittedCall, RouterSettings};
use crate::request::ModelRequest;
use crate::route::RoutePlan;
use crate::stream::{SILENT, StreamRelay, broken, refusal};
use crate::surcharges::OtherModel;
use crate::upstream::{UpstreamClient, cause, read_body};

pub struct Attempt<'a> {
    pub gate: &'a GateLinks,
    pub settings: &'a RouterSettings,
    pub request: &'a ModelRequest,
    pub plan: &'a RoutePlan,
    pub model: &'a str,
    pub patience: Duration,
}

impl Attempt<'_> {
    /// A failure is a refusal, which ends the call. What goes wrong upstream is a response.
    pub async fn run(&self) -> Result<Response, RouterError> {
        let Self { settings, request, plan, .. } = *self;
        let (upstream, name) = settings.locate(self.model)?;
        let (planned, pricing) = self.planned(upstream, name).await;
        let is_unbounded = pricing.models.first().is_some_and(|PricedModel { price, .. }| {
            price.output.0 > 0 && price.max_output.or(request.max_output).is_none()
        });
        let needs_limit =
            is_unbounded && request.api != Api::Compact && settings.routing.daily_budget.is_some();
        let body = request.for_upstream(name, needs_limit.then_some(USUAL_MAX_OUTPUT))?;

        let mut arguments = Cow::from(&request.text);
        for other in settings.upstreams.iter().flatten() {
            if let Cow::Owned(masked) = other.key.mask(arguments.as_bytes()) {
                arguments = String::from_utf8_lossy(&masked).into_owned().into();
            }
        }
        let holds_provider_key = arguments.len() != request.text.len();
        let submission = |name: &str, planned| {
            let call = ModelCall { host: upstream.host.clone(), planned, holds_provider_key };
            let tool = ToolName::new(MODEL_SERVER, format!("{}/{name}", upstream.name));
            Submission { model: Some(Box::new(call)), ..Submission::tool(tool) }
        };
        let mut permit = self.gate.permit(&submission(name, planned), &arguments, pricing).await?;
        for OtherModel { name, .. } in self.other_models() {
            let model = format!("{}/{name}", upstream.name);
            let is_priced = name == OtherModel::ANY || settings.price(&model).await.is_some();
            let planned = ModelUse { route: plan.route.clone(), model, ..ModelUse::default() };
            // What it costs is part of the call's own cost.
            let other = submission(name, if is_priced { planned.unbilled() } else { planned });
            let judged = self.gate.permit(&other, &arguments, Pricing::free(request.api)).await;
            judged.inspect_err(|why| permit.end_unanswered(&why.message))?.end(Outcome::Ok, "");
        }
        permit.is_sent = true;

        let outgoing = upstream
            .request(Method::POST, request.api, request.api.path(), request.query.as_deref())
            .headers(request.headers.clone())
            .body(body);
        let mut response = self.exchange(upstream, outgoing, permit).await;
        for (header, text) in
            [("x-sneck-route", plan.route.as_str()), ("x-sneck-model", self.model)]
        {
            if let Ok(value) = HeaderValue::from_str(text) {
                response.headers_mut().insert(header, value);
            }
        }
        Ok(response)
    }

    fn other_models(&self) -> &[OtherModel] {
        if self.request.api == Api::CountTokens { &[] } else { &self.request.other_models }
    }

    async fn planned(&self, upstream: &UpstreamClient, name: &str) -> (ModelUse, Pricing) {
        let Self { settings, request, plan, model, .. } = *self;
        let (task, complexity) = plan.class.unzip();
        let (route, api) = (plan.route.clone(), request.api);
        let planned =
            ModelUse { route, model: model.into(), task, complexity, ..ModelUse::default() };
        if api == Api::CountTokens {
            return (planned.unbilled(), Pricing::free(api));
        }
        let price = settings.price(model).await;
        let (baseline, baseline_estimate_usd) = match &settings.routing.baseline {
            None => (None, None),
            // Without routing there would be nothing to classify, so all of this counts against it.
            Some(_) if plan.route == Route::CLASSIFIER => (None, Some(Usd(0))),
            Some(baseline) => (settings.price(baseline).await.map(|price| price.usual), None),
        };
        let mut pricing = Pricing { baseline, ..Pricing::free(api) };
        let Some(price) = price else {
            return (ModelUse { baseline_estimate_usd, ..planned }, pricing);
        };
        pricing.models.push(PricedModel {
            name: name.to_lowercase(),
            price: price.usual,
            tier: request.tier,
        });
        let mut most = cost::most(request, &price.highest);
        for other in self.other_models() {
            if let Some(price) = self.add_prices(upstream, other, &mut pricing).await {
                let once = cost::most_of(request, &price, other.tier, other.max_output);
                most = most.plus(once.scaled(other.most_runs, 1));
            }
        }
        let (cost_usd, basis) = (Some(most), Basis::Reserved);
        (ModelUse { cost_usd, basis, baseline_estimate_usd, ..planned }, pricing)
    }

    /// Gives the highest price that the other model can have.
    async fn add_prices(
        &self,
        upstream: &UpstreamClient,
        other: &OtherModel,
        pricing: &mut Pricing,
    ) -> Option<ModelPrice> {
        let (routing, tier) = (&self.settings.routing, other.tier);
        if other.name != OtherModel::ANY {
            let price = self.settings.price(&format!("{}/{}", upstream.name, other.name)).await?;
            pricing.models.push(PricedModel { name: other.name.clone(), price: price.usual, tier });
            return Some(price.highest);
        }
        pricing.models.extend(routing.prices.iter().filter_map(|(model, price)| {
            let (_, name) = routing.locate(model).filter(|(its, _)| its.name == upstream.name)?;
            Some(PricedModel { name: name.to_lowercase(), price: *price, tier })
        }));
        pricing.dearest().map(|model| model.price)
    }

    async fn exchange(
        &self,
        upstream: &UpstreamClient,
        outgoing: reqwest::RequestBuilder,
        mut permit: PermittedCall,
    ) -> Response {
        let api = self.request.api;
        let response = match timeout(self.patience, outgoing.send()).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) if error.is_connect() => {
                let failure = broken(&upstream.name, &cause(error));
                permit.end_unanswered(&failure.message);
                return failure.response(api);
            }
            Ok(Err(error)) => return self.lost(upstream, permit, &cause(error)),
            Err(_) => return self.lost(upstream, permit, SILENT),
        };
        let (status, headers) =
            (response.status(), upstream.key.returned_headers(response.headers()));
        let kind = headers.get(header::CONTENT_TYPE).map(HeaderValue::as_bytes).unwrap_or_default();
        if status.is_success() && kind.to_ascii_lowercase().starts_with(b"text/event-stream") {
            let relay = StreamRelay::new(response, permit, upstream, self.request, self.patience);
            return relay.begin(headers).await;
        }
        match timeout(self.patience, read_body(response)).await.unwrap_or(Err(SILENT.into())) {
            Ok(body) => whole_answer(api, upstream, permit, status, headers, body),
            Err(_) if !status.is_success() => {
                whole_answer(api, upstream, permit, status, headers, Vec::new())
            }
            Err(why) => self.lost(upstream, permit, &why),
        }
    }

    /// The request went out, so it may have been billed.
    fn lost(&self, upstream: &UpstreamClient, mut permit: PermittedCall, why: &str) -> Response {
        let failure = broken(&upstream.name, why);
        permit.end(Outcome::Error, &failure.message);
        failure.response(self.request.api)
    }
}

fn whole_answer(
    api: Api,
    upstream: &UpstreamClient,
    mut permit: PermittedCall,
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
) -> Response {
    let answer = Json::parse(String::from_utf8_lossy(&body).trim_start_matches('\u{feff}'));
    if let Ok(answer) = &answer {
        permit.usage.take(api, answer);
    }
    let status = match &answer {
        Ok(answer) if status.is_success() => error_status(answer).unwrap_or(status),
        Err(JsonError::Syntax(_)) if status.is_success() => {
            let failure = broken(&upstream.name, "its answer is not JSON; is its `url` right?");
            permit.end(Outcome::Error, &failure.message);
            return failure.response(api);
        }
        _ => status,
    };
    if status.is_success() {
        permit.end(Outcome::Ok, "");
        return (status, headers, Body::from(upstream.key.mask(&body).into_owned()))
            .into_response();
    }
    let own_words = match status {
        // Providers quote a part of the key that they refuse.
        StatusCode::UNAUTHORIZED => {
            let key = upstream
                .key_env
                .as_ref()
                .map_or("a call without `key_env`".into(), |name| format!("the key in {name}"));
            Some(RouterError {
                status,
                ..broken(&upstream.name, &format!("it does not accept {key}"))
            })
        }
        _ if status.is_redirection() => Some(broken(
            &upstream.name,
            "it redirects, and a key follows no redirect; mend its `url`",
        )),
        _ => None,
    };
    if let Some(failure) = own_words {
        permit.end_unanswered(&failure.message);
        return failure.response(api);
    }
    refusal(&mut permit, status, headers, upstream.key.mask_error(&body).into_owned())
}
