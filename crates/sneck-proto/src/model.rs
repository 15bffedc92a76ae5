//! What the router tells the gate of a model call.

use serde::{Deserialize, Serialize};
use sneck_core::Outcome;
use sneck_core::model::ModelUse;
use sneck_core::routing::Routing;

/// Goes with a submission whose arguments are a request to a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelCall {
    pub host: String,
    /// Its cost is the most that the call can cost.
    pub planned: ModelUse,
    /// The door took a provider's key out of the arguments that it submits.
    pub holds_provider_key: bool,
}

/// The end of a model call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelReport {
    pub seq: u64,
    pub outcome: Outcome,
    pub duration_us: u64,
    pub used: ModelUse,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RoutingInForce {
    /// Changes whenever the policy does.
    pub stamp: String,
    /// `None` if the policy has no `router`, or if the door knew this stamp.
    pub routing: Option<Box<Routing>>,
}
