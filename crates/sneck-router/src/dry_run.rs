//! A model call as the router would submit it, for judging it without sending it.

use anyhow::{Result, ensure};
use sneck_core::model::{MODEL_SERVER, ModelUse};
use sneck_core::routing::Routing;
use sneck_core::{Json, ToolName};
use sneck_proto::ModelCall;

use crate::api::Api;
use crate::cost;
use crate::request::ModelRequest;
use crate::upstream;

/// `None` unless the tool is `model.UPSTREAM/MODEL`, and its arguments are a request to a model.
pub fn model_call(routing: &Routing, tool: &ToolName, request: &Json) -> Option<Result<ModelCall>> {
    let (upstream, _) = routing.locate(&tool.name).filter(|_| tool.server == MODEL_SERVER)?;
    let api = if request.get("input").is_some() { Api::Responses } else { Api::Chat };
    let request = ModelRequest::parse(api, request.to_string().into()).ok()?;
    let cost_usd = routing.price(&tool.name).map(|price| cost::most(&request, &price));
    Some(upstream::address(upstream).and_then(|(_, host)| {
        ensure!(
            cost_usd.is_some() || routing.daily_budget.is_none(),
            "the daily budget needs this model's price, and `router.prices` does not give it"
        );
        let planned = ModelUse { cost_usd, ..ModelUse::default() };
        Ok(ModelCall { host, planned, holds_provider_key: false })
    }))
}
