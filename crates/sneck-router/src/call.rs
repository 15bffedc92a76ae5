//! One call of a client: it is routed, and its models are tried in turn.

use axum::http::StatusCode;
use axum::response::Response;
use sneck_core::routing::{Classifier, Route, Routing};
use sneck_proto::MAX_MESSAGE_BYTES;

use crate::api::Api;
use crate::attempt::Attempt;
use crate::classify::{self, Class};
use crate::failure::RouterError;
use crate::gate::{GateLinks, RouterSettings};
use crate::prompt::LastQuestion;
use crate::request::ModelRequest;
use crate::route::{RoutePlan, Turns};
use crate::upstream::is_transient;

pub struct RoutedCall<'a> {
    pub gate: &'a GateLinks,
    pub turns: &'a Turns,
    pub settings: &'a RouterSettings,
    pub request: &'a ModelRequest,
}

impl RoutedCall<'_> {
    pub async fn answer(&self) -> Result<Response, RouterError> {
        let Self { gate, turns, settings, request } = *self;
        let is_routed = request.model.eq_ignore_ascii_case(Routing::AUTO);
        let prompt = is_routed.then(|| LastQuestion::of(&request.json));
        let plan = &match &prompt {
            Some(prompt) => self.plan(prompt).await?,
            None => RoutePlan::only(Route::NAMED, &request.model),
        };
        let mut last = Err(no_route());
        for model in &plan.models {
            let patience = settings.routing.timeout;
            let response = Attempt { gate, settings, request, plan, model, patience }.run().await?;
            if is_transient(response.status()) {
                last = Ok(response);
                continue;
            }
            if let Some(prompt) = prompt.filter(|it| it.has_tools && response.status().is_success())
                && request.api != Api::CountTokens
            {
                turns.remember(prompt.turn, plan, model);
            }
            return Ok(response);
        }
        last
    }

    async fn plan(&self, prompt: &LastQuestion<'_>) -> Result<RoutePlan, RouterError> {
        let routing = &self.settings.routing;
        if prompt.in_tool_loop
            && let Some(plan) = self.turns.recall(prompt.turn, routing)
        {
            return Ok(plan);
        }
        let mut class = classify::locally(prompt);
        if let Some(classifier) = &routing.classifier
            && !matches!(self.request.api, Api::CountTokens | Api::Compact)
        {
            match self.ask(classifier, prompt, &class).await {
                Ok(said) => class = said,
                Err(why) => tracing::warn!("the prompt was classified locally: {why}"),
            }
        }
        RoutePlan::choose(routing, &class, prompt.bytes).ok_or_else(no_route)
    }

    async fn ask(
        &self,
        classifier: &Classifier,
        prompt: &LastQuestion<'_>,
        local: &Class,
    ) -> Result<Class, String> {
        let Self { gate, settings, request: &ModelRequest { api, ref headers, .. }, .. } = *self;
        let body = classify::model::request(api, classifier, prompt.question);
        let request = ModelRequest::parse(api, body.into()).map_err(|failure| failure.message)?;
        let request = &ModelRequest { headers: headers.clone(), ..request };
        let (model, patience) = (classifier.model.as_str(), classifier.timeout);
        let plan = &RoutePlan::only(Route::CLASSIFIER, model);
        let answer = async {
            let attempt = Attempt { gate, settings, request, plan, model, patience };
            let response = attempt.run().await.map_err(|failure| failure.message)?;
            let status = response.status();
            let body = axum::body::to_bytes(response.into_body(), MAX_MESSAGE_BYTES).await;
            classify::model::read(&String::from_utf8_lossy(&body.unwrap_or_default()), local)
                .ok_or_else(|| format!("the classifier gave no class (status {status})"))
        };
        let late = |_| Err("the classifier took longer than its timeout".into());
        tokio::time::timeout(patience, answer).await.unwrap_or_else(late)
    }
}

fn no_route() -> RouterError {
    let reason =
        "No route matches `model: auto`. Name a model, or add `router.default` to the policy.";
    RouterError::new(StatusCode::BAD_REQUEST, "no-route", reason)
}
