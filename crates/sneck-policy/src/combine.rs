//! Makes one policy of its layers, so that none loosens what another has set.

use std::time::Duration;

use sha2::{Digest, Sha256};
use sneck_core::AbsPath;
use sneck_core::routing::Routing;
use sneck_core::undo::UNSAVED;

use crate::defaults::{self, DEFAULTS, FLOW_FINDINGS};
use crate::settings::{ContainSettings, UndoSettings};
use crate::{
    ApprovalSettings, ChannelSettings, FlowSettings, HookSettings, Layer, LogSettings, Policy,
    Settings,
};

const TIME_TO_RETRY: Duration = Duration::from_secs(5 * 60);

impl Policy {
    /// `layers` has the highest first, and an included file before the one that names it.
    /// No action may touch a `protected` file.
    pub fn of(mut layers: Vec<Layer>, protected: Vec<AbsPath>) -> Self {
        defaults::rules();
        let mut warnings = Vec::new();
        let mut warn = |layer: &Layer, warning: String| {
            warnings.push(match layer.origin.is_users_own() {
                true => warning,
                false => format!("{}: {warning}", layer.origin.place()),
            });
        };
        for layer in &layers {
            layer.warnings().into_iter().for_each(|warning| warn(layer, warning));
        }
        forbid_observe(&mut layers, &mut warn);
        forbid_trust(&mut layers, &mut warn);
        let settings = settings(&layers);
        for layer in &layers {
            let undo = layer.chosen.undo.as_ref().is_some_and(|it| *it != settings.undo);
            let contain = layer.chosen.contain.as_ref().is_some_and(|it| *it != settings.contain);
            let judge = layer.chosen.judge.is_some() && layer.chosen.judge != settings.judge;
            let overruled = [("undo", undo), ("contain", contain), ("judge", judge)];
            for (key, _) in overruled.into_iter().filter(|(_, is_overruled)| *is_overruled) {
                warn(
                    layer,
                    format!("`{key}` does not hold as written, since another layer decides it"),
                );
            }
        }
        let corrections = layers.iter().map(|layer| layer.corrections.clone()).collect();
        Self {
            corrections,
            hash: hash(&layers),
            router: router(&layers),
            settings,
            layers,
            protected,
            warnings,
        }
    }
}

fn hash(layers: &[Layer]) -> [u8; 32] {
    let mut hash = Sha256::new_with_prefix(DEFAULTS);
    for Layer { origin, text, .. } in layers {
        // No policy holds a NUL.
        match origin.is_users_own() && layers.len() == 1 {
            true => hash.update(text),
            false => hash.update(format!("\0{origin}\0{text}")),
        }
    }
    hash.finalize().into()
}

fn forbid_observe(layers: &mut [Layer], warn: &mut impl FnMut(&Layer, String)) {
    let forbidding = layers.iter().filter(|layer| layer.chosen.forbids_observe);
    for by in Vec::from_iter(forbidding.map(|layer| layer.origin.clone())) {
        for layer in layers.iter_mut().filter(|layer| layer.origin.kind >= by.kind) {
            if layer.origin == by {
                layer.chosen.observe.get_or_insert(false);
            } else if !layer.is_enforced() {
                layer.chosen.observe = Some(false);
                warn(
                    layer,
                    format!("`mode: observe` has no effect, since {} forbids it", by.place()),
                );
            }
        }
    }
}

/// A session has one memory, so these tags would take findings away from every layer's rules.
fn forbid_trust(layers: &mut [Layer], warn: &mut impl FnMut(&Layer, String)) {
    let is_trust = |tag: &String| tag == "trusted" || tag == "public";
    let relying = layers
        .iter()
        .filter(|it| it.is_enforced() && it.restricts_by(|name| FLOW_FINDINGS.contains(&name)));
    let relying = Vec::from_iter(relying.map(|layer| layer.origin.clone()));
    for layer in layers {
        let Some(other) = relying.iter().find(|origin| **origin != layer.origin) else { continue };
        let mut corrections = layer.corrections.to_vec();
        if corrections.iter().any(|(_, it)| it.tags.iter().any(is_trust)) {
            corrections.iter_mut().for_each(|(_, it)| it.tags.retain(|tag| !is_trust(tag)));
            layer.corrections = corrections.into();
            let place = other.place();
            warn(
                layer,
                format!(
                    "the tags `trusted` and `public` have no effect, since {place} has a rule on what they would hide"
                ),
            );
        }
    }
}

fn settings(layers: &[Layer]) -> Settings {
    let chosen = || layers.iter().map(|layer| &layer.chosen);
    let usual = ApprovalSettings::default();
    let wait = chosen().rev().find_map(|it| it.wait).unwrap_or(usual.wait);
    let mut channels = Vec::<ChannelSettings>::new();
    for channel in chosen().flat_map(|it| &it.channels) {
        if channels.iter().all(|known| known.address() != channel.address()) {
            channels.push(channel.clone());
        }
    }
    let contain = || chosen().filter_map(|it| it.contain.as_ref());
    Settings {
        observe: chosen().rev().find_map(|it| it.observe).unwrap_or_default(),
        approvals: ApprovalSettings {
            wait,
            expire: (chosen().filter_map(|it| it.expire).min())
                .unwrap_or(usual.expire.max(wait + TIME_TO_RETRY)),
            notify: chosen().rev().find_map(|it| it.notify).unwrap_or(usual.notify),
            channels,
        },
        log: LogSettings { all_messages: chosen().any(|it| it.all_messages) },
        hooks: HookSettings {
            skip_host_prompt: chosen().filter_map(|it| it.skip_host_prompt).min() == Some(true),
        },
        flow: FlowSettings { redact_results: chosen().any(|it| it.redact_results) },
        undo: undo(layers),
        judge: chosen().find_map(|it| it.judge.clone()),
        contain: ContainSettings {
            is_off: contain().next().is_some_and(|it| it.is_off),
            tasks: contain().map(|it| it.tasks).max().unwrap_or_default(),
        },
    }
}

/// Containment and the rules on saving need it, so a layer with those keeps it on.
fn undo(layers: &[Layer]) -> UndoSettings {
    let mut is_needed = false;
    for layer in layers {
        if let Some(undo) = &layer.chosen.undo {
            return UndoSettings { is_off: undo.is_off && !is_needed, ..undo.clone() };
        }
        is_needed |= layer.chosen.contain.as_ref().is_some_and(|it| !it.is_off)
            || layer.restricts_by(|name| name == UNSAVED || name == "saved");
    }
    UndoSettings::default()
}

/// The lowest layer knows the machine's upstreams. Its prices would get around a budget above it.
fn router(layers: &[Layer]) -> Option<Routing> {
    let all = || layers.iter().filter_map(|layer| layer.router.as_ref());
    let pricing = all().find(|it| it.daily_budget.is_some()).or(all().next_back())?;
    Some(Routing {
        daily_budget: all().filter_map(|it| it.daily_budget).min(),
        prices: pricing.prices.clone(),
        ..all().next_back()?.clone()
    })
}
