//! The risk score. It orders actions for people and for `min_risk`; the defaults never use it.

use sneck_core::{Action, EffectKind, Finding, Risk, RiskFactor, Verdict};

use crate::index::CompiledRule;

const NAME_FACTORS: [(&str, u8, &[&str]); 2] = [
    (
        "credential-name",
        30,
        &[
            "auth",
            "oauth",
            "authentication",
            "authorization",
            "credential",
            "password",
            "token",
            "secret",
            "key",
        ],
    ),
    ("configuration-name", 20, &["config", "configuration", "setting", "permission"]),
];

fn points(kind: EffectKind) -> u8 {
    match kind {
        EffectKind::Read => 0,
        EffectKind::Unknown => 10,
        EffectKind::Write => 20,
        EffectKind::Send => 25,
        EffectKind::Exec => 30,
        EffectKind::Delete => 40,
        EffectKind::Spend => 50,
    }
}

pub(crate) fn assess<'a>(
    action: &Action,
    defaults: impl Iterator<Item = &'a CompiledRule>,
    findings: &[Finding],
) -> Risk {
    let mut risk = Risk::default();
    if let Some(kind) =
        action.effects.iter().map(|effect| effect.kind).max_by_key(|kind| points(*kind))
    {
        add(&mut risk, kind.as_str(), points(kind));
    }
    for word in words(&action.tool.name) {
        let singular = word.strip_suffix(['s', 'S']).unwrap_or(word);
        for (name, points, telling) in NAME_FACTORS {
            if telling.iter().any(|one| one.eq_ignore_ascii_case(singular)) {
                add(&mut risk, name, points);
            }
        }
    }
    for rule in defaults {
        add(&mut risk, &rule.name, if rule.verdict == Verdict::Deny { 100 } else { 30 });
    }
    for finding in findings {
        add(&mut risk, &finding.name, finding.score);
    }
    risk
}

/// Each factor counts once.
pub(crate) fn add(risk: &mut Risk, name: &str, points: u8) {
    if points > 0 && !risk.factors.iter().any(|factor| factor.name == name) {
        risk.score = risk.score.saturating_add(points).min(100);
        risk.factors.push(RiskFactor { name: name.to_owned(), points });
    }
}

/// The words of a name in snake, kebab or camel case.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|character: char| !character.is_ascii_alphabetic());
        let capitals = rest.bytes().take_while(u8::is_ascii_uppercase).count();
        let small = rest.bytes().skip(capitals).take_while(u8::is_ascii_lowercase).count();
        // In `APIKey`, the last capital starts the next word.
        let length = if capitals > 1 && small > 0 { capitals - 1 } else { capitals + small };
        let (word, tail) = rest.split_at_checked(length)?;
        rest = tail;
        Some(word).filter(|word| !word.is_empty())
    })
}
