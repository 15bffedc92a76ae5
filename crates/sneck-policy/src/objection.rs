//! What can be held against an action.

use std::cmp::Reverse;

use sneck_core::{Finding, Halt, Verdict};

use crate::index::CompiledRule;
use crate::matcher::Fit;
use crate::{Layer, Origin};

/// A denial that comes from no rule.
pub(crate) struct BuiltInDenial {
    pub rule: &'static str,
    pub reason: String,
    pub effect: Option<usize>,
}

/// One thing that is held against an action.
#[derive(Clone, Copy)]
pub(crate) struct Objection<'a> {
    pub name: &'a str,
    pub verdict: Verdict,
    pub effect: Option<usize>,
    pub source: ObjectionSource<'a>,
    /// Its rule's place in its file.
    pub position: usize,
    /// The layer with its rule, or with the setting that brings its default about.
    pub layer: Option<&'a Layer>,
    /// Or else `mode: observe` only records it.
    pub is_enforced: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum ObjectionSource<'a> {
    Changed(&'a str),
    Paused,
    Rule { rule: &'a CompiledRule, fit: Fit, origin: &'a Origin },
    Finding(&'a Finding),
    Default(&'a CompiledRule),
}

impl<'a> Objection<'a> {
    pub fn new(
        name: &'a str,
        verdict: Verdict,
        effect: Option<usize>,
        source: ObjectionSource<'a>,
    ) -> Self {
        Self { name, verdict, effect, source, position: 0, layer: None, is_enforced: true }
    }

    pub fn by_rule(
        position: usize,
        rule: &'a CompiledRule,
        fit: Fit,
        effect: Option<usize>,
        layer: &'a Layer,
    ) -> Self {
        let verdict =
            if fit == Fit::Unknown { rule.verdict.min(Verdict::Ask) } else { rule.verdict };
        Self {
            position,
            layer: Some(layer),
            is_enforced: layer.is_enforced(),
            ..Self::new(
                &rule.name,
                verdict,
                effect,
                ObjectionSource::Rule { rule, fit, origin: &layer.origin },
            )
        }
    }

    /// The least comes first.
    pub fn rank(&self) -> impl Ord + use<> {
        let source = match self.source {
            ObjectionSource::Changed(_) => 0,
            ObjectionSource::Paused => 1,
            ObjectionSource::Rule { rule, .. } if rule.contains => 6,
            ObjectionSource::Rule { fit: Fit::Yes, .. } => 2,
            ObjectionSource::Finding(_) => 3,
            ObjectionSource::Default(_) => 4,
            ObjectionSource::Rule { .. } => 5,
        };
        // A person who could lift one rule should first hear of the one that they cannot.
        let layer = self.layer.map(|it| (it.origin.kind, !it.origin.is_included));
        (Reverse(self.verdict), source, layer, self.position, self.effect)
    }

    /// Whether running the action contained answers it.
    pub fn is_containable(&self) -> bool {
        matches!(self.source, ObjectionSource::Rule { rule, .. } | ObjectionSource::Default(rule) if rule.contains)
    }

    pub fn halt(&self) -> Option<Halt> {
        if let ObjectionSource::Rule { rule, fit: Fit::Yes, .. } = self.source {
            rule.halt
        } else {
            None
        }
    }

    /// A changed tool is settled by its pin, and a pause by `resume`.
    pub fn can_be_remembered(&self) -> bool {
        self.verdict == Verdict::Ask
            && !matches!(self.source, ObjectionSource::Changed(_) | ObjectionSource::Paused)
            && self.is_grantable()
    }

    pub fn is_grantable(&self) -> bool {
        match self.source {
            ObjectionSource::Rule { rule, .. } => rule.is_grantable,
            _ => self.layer.is_none_or(|layer| layer.origin.is_grantable()),
        }
    }
}
