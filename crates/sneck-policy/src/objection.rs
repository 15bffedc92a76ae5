//! What can be held against an action.

use std::cmp::Reverse;

use sneck_core::{Finding, Halt, Verdict};

use crate::index::CompiledRule;
use crate::matcher::Fit;

/// A denial that comes from no rule.
pub(crate) struct BuiltInDenial {
    pub rule: &'static str,
    pub reason: String,
    pub effect: Option<usize>,
}

/// One thing that is held against an action.
pub(crate) struct Objection<'a> {
    pub name: &'a str,
    pub verdict: Verdict,
    pub effect: Option<usize>,
    pub source: ObjectionSource<'a>,
    /// Its rule's place in its file.
    pub position: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum ObjectionSource<'a> {
    Changed(&'a str),
    Paused,
    Rule { rule: &'a CompiledRule, fit: Fit, project_file: Option<&'a str> },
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
        Self { name, verdict, effect, source, position: 0 }
    }

    pub fn by_rule(
        position: usize,
        rule: &'a CompiledRule,
        fit: Fit,
        effect: Option<usize>,
        project_file: Option<&'a str>,
    ) -> Self {
        let verdict =
            if fit == Fit::Unknown { rule.verdict.min(Verdict::Ask) } else { rule.verdict };
        Self {
            position,
            ..Self::new(
                &rule.name,
                verdict,
                effect,
                ObjectionSource::Rule { rule, fit, project_file },
            )
        }
    }

    /// The least comes first.
    pub fn rank(&self) -> impl Ord + use<> {
        let source = match self.source {
            ObjectionSource::Changed(_) => 0,
            ObjectionSource::Paused => 1,
            ObjectionSource::Rule { rule, .. } if rule.contains => 7,
            ObjectionSource::Rule { fit: Fit::Yes, project_file: None, .. } => 2,
            ObjectionSource::Rule { fit: Fit::Yes, .. } => 3,
            ObjectionSource::Finding(_) => 4,
            ObjectionSource::Default(_) => 5,
            ObjectionSource::Rule { .. } => 6,
        };
        (Reverse(self.verdict), source, self.position, self.effect)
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
    }
}
