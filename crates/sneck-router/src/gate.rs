//! The router's dealings with the gate: its settings, a permit before each try, a report after.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use parking_lot::Mutex;
use sneck_core::model::{Basis, ModelUse};
use sneck_core::routing::Routing;
use sneck_core::{Outcome, Usd};
use sneck_door::{Link, LinkError};
use sneck_proto::{
    DoorMessage, GateMessage, Held, ModelReport, Permit, RoutingInForce, Ruling, Submission,
};
use tokio::task::{block_in_place, spawn_blocking};

use crate::cost::{self, Pricing};
use crate::failure::RouterError;
use crate::upstream::UpstreamClient;
use crate::upstream::prices::ListedPrice;
use crate::usage::Usage;

/// The link blocks, for microseconds as a rule. Doing that in place spares each call two
/// hand-overs between threads.
pub struct GateLinks {
    pub link: Arc<Link>,
    known: Mutex<(String, Option<Arc<RouterSettings>>)>,
}

pub struct RouterSettings {
    pub routing: Routing,
    /// In the order of the policy's; one that cannot be used says why.
    pub upstreams: Vec<Result<UpstreamClient, String>>,
}

impl RouterSettings {
    /// The model's upstream, and its name there.
    pub fn locate<'a>(
        &'a self,
        model: &'a str,
    ) -> Result<(&'a UpstreamClient, &'a str), RouterError> {
        let unusable = |why: &str| RouterError::new(StatusCode::UNAUTHORIZED, "no-upstream", why);
        let found = self.routing.locate(model).and_then(|(written, name)| {
            Some((self.upstreams.get(self.routing.upstreams.element_offset(written)?)?, name))
        });
        let (upstream, name) = found.ok_or_else(|| unusable("the policy names no upstream"))?;
        Ok((upstream.as_ref().map_err(|why| unusable(why))?, name))
    }

    pub async fn price(&self, model: &str) -> Option<ListedPrice> {
        if let Some(price) = self.routing.price(model) {
            return Some(price.into());
        }
        let (upstream, name) = self.locate(model).ok()?;
        upstream.listed_price(name).await
    }
}

impl GateLinks {
    pub fn new(link: Link) -> Self {
        Self { link: Arc::new(link), known: Mutex::default() }
    }

    /// Asked for each call, so that a saved policy holds from the next one on.
    pub fn settings(&self) -> Result<Arc<RouterSettings>, RouterError> {
        let (known_stamp, settings) = &mut *self.known.lock();
        let GateMessage::Routing(RoutingInForce { stamp, routing }) =
            self.link.ask(&DoorMessage::Routing, known_stamp)?
        else {
            return Err(LinkError::Unexpected.into());
        };
        if stamp != *known_stamp {
            *known_stamp = stamp;
            *settings = routing.map(|routing| {
                let open = |it| UpstreamClient::new(it).map_err(|why| format!("{why:#}"));
                let upstreams = routing.upstreams.iter().map(open).collect();
                Arc::new(RouterSettings { routing: *routing, upstreams })
            });
        }
        let advice = "The policy has no `router` section. Add one to policy.yaml, such as `router: \
            { upstreams: { openrouter: { url: \"https://openrouter.ai/api/v1\", key_env: \
            OPENROUTER_API_KEY } } }`";
        settings.clone().ok_or_else(|| RouterError::new(StatusCode::FORBIDDEN, "no-router", advice))
    }

    /// Returns once the call is decided, recorded and reserved for, or refused.
    pub async fn permit(
        &self,
        submission: &Submission,
        request: &str,
        pricing: Pricing,
    ) -> Result<PermittedCall, RouterError> {
        let mut ruling = block_in_place(|| self.link.submit(submission, request))?;
        if let Ruling::Held(held) = &ruling {
            ruling = self.hold(submission, request, held).await?;
        }
        match (ruling, &submission.model) {
            (Ruling::Permitted(permit), Some(call)) => Ok(PermittedCall {
                link: Arc::clone(&self.link),
                permit,
                began: Instant::now(),
                planned: Some(call.planned.clone()),
                pricing,
                usage: Usage::default(),
                is_sent: false,
            }),
            (Ruling::Refused(refusal), _) => Err(RouterError::refused(refusal)),
            _ => Err(LinkError::Unexpected.into()),
        }
    }

    async fn hold(
        &self,
        submission: &Submission,
        request: &str,
        held: &Held,
    ) -> Result<Ruling, LinkError> {
        let mut waiting = Waiting { link: &self.link, seq: Some(held.seq) };
        let (link, question) = (Arc::clone(&self.link), held.clone());
        let answer = spawn_blocking(move || {
            link.announce(&question);
            link.await_answer(&question.approval, Duration::from_millis(question.wait_ms))
        });
        let answer = answer.await.map_err(|_| LinkError::Unexpected)??;
        waiting.seq = None;
        block_in_place(|| self.link.conclude(submission, request, held, &answer))
    }
}

/// Records that a held call's client left. Its approval stays open for a retry.
struct Waiting<'a> {
    link: &'a Link,
    seq: Option<u64>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(seq) = self.seq {
            block_in_place(|| self.link.report_unrun(seq, Outcome::Cancelled));
        }
    }
}

/// A call that may go ahead. Dropped before it has ended, it is settled as cancelled.
pub struct PermittedCall {
    link: Arc<Link>,
    permit: Permit,
    began: Instant,
    /// Taken when it ends.
    planned: Option<ModelUse>,
    pricing: Pricing,
    /// Set only once the figures are final.
    pub usage: Usage,
    /// Until it is, a client that leaves owes nothing.
    pub is_sent: bool,
}

impl PermittedCall {
    /// Without usage, the reservation counts.
    pub fn end(&mut self, outcome: Outcome, error: &str) {
        let Some(planned) = self.planned.take() else { return };
        let (Self { pricing, usage, .. }, tokens) = (&*self, self.usage.total());
        let (cost_usd, basis) = match (usage.cost, pricing.cost(usage)) {
            (Some(cost), _) => (Some(cost), Basis::Reported),
            (None, Some(cost)) => (Some(cost), Basis::Priced),
            (None, None) => (planned.cost_usd, planned.basis),
        };
        let baseline_estimate_usd = pricing
            .baseline
            .zip(tokens)
            .map(|(price, tokens)| cost::of(pricing.api, &price, &tokens))
            .or(planned.baseline_estimate_usd);
        let used = ModelUse { cost_usd, basis, baseline_estimate_usd, tokens, ..planned };
        let duration_us = self.began.elapsed().as_micros() as u64;
        let report = Box::new(ModelReport { seq: self.permit.seq, outcome, duration_us, used });
        block_in_place(|| self.link.tell(&DoorMessage::ModelReport(report), error));
    }

    /// No model began to answer, so nothing is owed unless the upstream says otherwise.
    pub fn end_unanswered(&mut self, error: &str) {
        if let Some(planned) = &mut self.planned {
            (planned.cost_usd, planned.basis) = (Some(Usd(0)), Basis::Unbilled);
        }
        self.end(Outcome::Error, error);
    }
}

impl Drop for PermittedCall {
    fn drop(&mut self) {
        if !self.is_sent {
            self.planned = self.planned.take().map(ModelUse::unbilled);
        }
        self.end(Outcome::Cancelled, "");
    }
}
