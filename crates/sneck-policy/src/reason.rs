//! What the agent and the person are told: why, and the narrow way out.

use serde_json::{Map, Value, json};
use sneck_core::text::shortened;
use sneck_core::{Action, AllowedHost, Effect, Halt, Target, Verdict};

use crate::index::CompiledRule;
use crate::matcher::Fit;
use crate::objection::{BuiltInDenial, Objection, ObjectionSource};
use crate::pattern::escaped;
use crate::prepared::PreparedAction;
use crate::shown::{shown, shown_command};
use crate::yaml::flow_yaml;
use crate::{FrozenBy, LayerKind, Origin, Situation, Standing, narrowing};

fn refusal(rule: &'static str, reason: String) -> BuiltInDenial {
    BuiltInDenial { rule, reason, effect: None }
}

pub(crate) fn frozen_or_unreadable(situation: &Situation<'_>) -> Option<BuiltInDenial> {
    if let Some(by) = situation.frozen {
        let until = match by {
            FrozenBy::Person => format!("a person runs `sneck resume{}`", situation.home_option),
            FrozenBy::Team => "the team's administrator runs `sneck-team resume`".into(),
        };
        return Some(refusal("frozen", format!("sneck is frozen until {until}.")));
    }
    situation
        .unreadable
        .map(|cause| refusal("unreadable", format!("This cannot be judged: {cause}")))
}

pub(crate) fn ended(situation: &Situation<'_>) -> BuiltInDenial {
    let home = situation.home_option;
    refusal(
        "session-ended",
        format!("A rule ended this session. A person can continue it with `sneck resume{home}`."),
    )
}

pub(crate) fn standing(situation: &Situation<'_>, action: &Action) -> Option<BuiltInDenial> {
    let (rule, fault) = match situation.standing {
        Standing::Granted | Standing::Changed(_) => return None,
        Standing::OutsideAllowTool => {
            let name = shown(&action.tool.name);
            let reason = format!(
                "{name} is not among this server's allowed tools. A person can add `--allow-tool {name}` to its entry."
            );
            return Some(refusal("allow-tool", reason));
        }
        Standing::OutsideAllowHost => {
            let host = shown(action.arguments.text("host").unwrap_or_default());
            let port = action.arguments.get("port").and_then(|port| port.to_string().parse().ok());
            let (place, name) =
                (AllowedHost { host, port }.to_string(), shown(&action.tool.server));
            let reason = format!(
                "{place} is not among the hosts that this sandbox may reach. A person can add `--allow-host {}` to its command, or `{}` to policy.yaml.",
                if place.starts_with('[') { format!("'{place}'") } else { place.clone() },
                format_args!(
                    "sandbox: {}",
                    flow_yaml(&json!({ name: { "allow_hosts": [place] } }))
                ),
            );
            return Some(refusal("allow-host", reason));
        }
        Standing::NewSincePinned => {
            ("tool-new", "was not there when its server was pinned".to_owned())
        }
        Standing::Unlisted => ("tool-unlisted", "is not in its server's list of tools".to_owned()),
        Standing::Rejected => ("tool-rejected", "was rejected by a person".to_owned()),
        Standing::Poisoned(why) => {
            ("tool-poisoned", format!("has a poisoned definition: {}", shown(why)))
        }
    };
    let (tool, home) = (shown(&action.tool.to_string()), situation.home_option);
    let word = shlex::try_quote(&tool).unwrap_or_default();
    Some(refusal(
        rule,
        format!("{tool} {fault}. A person can accept it with `sneck pins accept {word}{home}`."),
    ))
}

pub(crate) fn unbound(
    prepared: &PreparedAction<'_>,
    namesake: Option<String>,
    origin: &Origin,
) -> BuiltInDenial {
    let agent = shown(&prepared.action.agent);
    let hint = namesake.map(|name| format!(", which names `{name}` instead")).unwrap_or_default();
    refusal(
        "no-binding",
        format!(
            "The agent {agent} has no role. A person can give it one under `bindings` in {}{hint}.{}",
            origin.place(),
            of_layer(origin)
        ),
    )
}

pub(crate) fn out_of_scope(
    prepared: &PreparedAction<'_>,
    scope: Option<String>,
    origin: &Origin,
) -> BuiltInDenial {
    let (agent, tool) = (shown(&prepared.action.agent), shown(&prepared.action.tool.to_string()));
    let place = origin.place();
    let reason = match scope {
        Some(scope) => format!(
            "{tool} has the scope {scope}, which the binding of {agent} lacks. A person can add it to `scopes` in {place}."
        ),
        None => format!(
            "The binding of {agent} is limited to scopes, and {tool} has none. A person can give it one under `tools` in {place}."
        ),
    };
    refusal("out-of-scope", reason + &of_layer(origin))
}

pub(crate) fn not_granted(
    prepared: &PreparedAction<'_>,
    at: usize,
    origin: &Origin,
) -> BuiltInDenial {
    let effect = effect_at(prepared, Some(at));
    let mut grant = narrow_matchers(prepared, effect);
    grant.extend(effect.map(|effect| ("effects".to_owned(), json!([effect.kind]))));
    let reason = format!(
        "No role of {} grants {}. A person can add `{}` to one in {}.{}",
        shown(&prepared.action.agent),
        doing(prepared, effect),
        flow_yaml(&grant.into()),
        origin.place(),
        of_layer(origin),
    );
    BuiltInDenial { rule: "not-granted", reason, effect: Some(at) }
}

pub(crate) fn allowed(rule: &CompiledRule, prepared: &PreparedAction<'_>) -> String {
    rule.reason
        .as_ref()
        .map_or_else(|| "The policy allows this.".into(), |reason| filled(reason, prepared, None))
}

pub(crate) fn objection(
    deciding: &Objection<'_>,
    all: &[Objection<'_>],
    halt: Option<Halt>,
    prepared: &PreparedAction<'_>,
    situation: &Situation<'_>,
) -> String {
    let effect = effect_at(prepared, deciding.effect);
    let home = situation.home_option;
    let mut reason = match deciding.source {
        ObjectionSource::Changed(difference) => {
            format!(
                "{} has changed since it was pinned: {difference}",
                shown(&prepared.action.tool.to_string())
            )
        }
        ObjectionSource::Paused => format!(
            "A rule paused this session, so every action asks until a person runs `sneck resume{home}`."
        ),
        ObjectionSource::Rule { fit: Fit::Unknown, .. } => {
            format!("sneck cannot tell whether this rule holds for {}.", doing(prepared, effect))
        }
        ObjectionSource::Rule { rule, origin, .. } => {
            let reason = by_rule(rule, origin, prepared, effect);
            let stopped = deciding.effect.filter(|_| deciding.verdict >= Verdict::Ask);
            match stopped
                .and_then(|at| narrowing::advice(rule, prepared, prepared.subjects.get(at)?))
            {
                Some(advice) => format!("{}. {advice}", reason.trim_end_matches('.')),
                None => reason,
            }
        }
        ObjectionSource::Finding(finding) if finding.verdict == Verdict::Flag => {
            finding.reason.clone()
        }
        ObjectionSource::Finding(finding) => {
            format!(
                "{}. {}",
                finding.reason.trim_end_matches('.'),
                how_to_lift(deciding, prepared, effect)
            )
        }
        ObjectionSource::Default(rule) => {
            let reason = filled(rule.reason.as_deref().unwrap_or_default(), prepared, effect);
            match rule.verdict {
                Verdict::Deny => format!("{reason} {}", how_to_lift(deciding, prepared, effect)),
                _ => reason,
            }
        }
    };
    if let Some(remote) = effect.and_then(|effect| effect.remote.as_ref()) {
        reason += &format!(" It runs on {}.", shown(&remote.place));
    }
    if let Some(layer) = deciding.layer.filter(|_| deciding.verdict >= Verdict::Ask) {
        let asks_again = deciding.verdict == Verdict::Ask && !deciding.is_grantable();
        if asks_again && !deciding.is_containable() {
            reason += " A yes holds for one call.";
        }
        reason += &of_layer(&layer.origin);
    }
    // One approval answers every ask, so the person must hear of them all.
    let mut others = Vec::new();
    for other in
        all.iter().filter(|other| deciding.verdict == Verdict::Ask && other.verdict == Verdict::Ask)
    {
        if other.name != deciding.name && others.len() < 8 && !others.contains(&other.name) {
            others.push(other.name);
        }
    }
    if !others.is_empty() {
        reason += &format!(" (Also asking: {}.)", others.join(", "));
    }
    if let Some(halt) = halt {
        let state = if halt == Halt::Pause { "paused" } else { "ended" };
        reason += &format!(" The session is {state} until a person runs `sneck resume{home}`.");
    }
    reason
}

fn of_layer(origin: &Origin) -> String {
    format!(" (Layer: {origin}.)")
}

fn by_rule(
    rule: &CompiledRule,
    origin: &Origin,
    prepared: &PreparedAction<'_>,
    effect: Option<&Effect>,
) -> String {
    let file = origin.place();
    match (&rule.reason, rule.verdict) {
        (Some(reason), _) if origin.kind != LayerKind::Project => filled(reason, prepared, effect),
        // A repository's words must not pass for sneck's.
        (Some(reason), _) => format!("{file} says: {}", shown(&filled(reason, prepared, effect))),
        (None, Verdict::Deny) => {
            format!(
                "The rule forbids {}. Only a person can change it, in {file}.",
                doing(prepared, effect)
            )
        }
        (None, Verdict::Ask) => {
            format!("A rule in {file} asks before {}.", doing(prepared, effect))
        }
        (None, _) => format!("A rule in {file} marks {}.", doing(prepared, effect)),
    }
}

fn how_to_lift(
    found: &Objection<'_>,
    prepared: &PreparedAction<'_>,
    effect: Option<&Effect>,
) -> String {
    let mut rule = Map::from_iter([
        ("verdict".into(), json!("allow")),
        ("findings".into(), json!([found.name])),
    ]);
    rule.extend(narrow_matchers(prepared, effect));
    format!(
        "To allow this, the user can add `{}` to `rules` in {}.",
        flow_yaml(&rule.into()),
        found.layer.map_or_else(|| "policy.yaml".into(), |layer| layer.origin.place()),
    )
}

/// Matchers for this tool and this target.
fn narrow_matchers(prepared: &PreparedAction<'_>, effect: Option<&Effect>) -> Map<String, Value> {
    let mut matchers =
        Map::from_iter([("tools".into(), json!([shown(&prepared.action.tool.to_string())]))]);
    let target = effect.and_then(|effect| match &effect.target {
        Some(Target::Path(target)) => Some((
            "paths",
            if target.glob { target.path.to_string() } else { escaped(&target.path) },
        )),
        Some(Target::Host(host)) => Some(("hosts", host.clone())),
        Some(Target::Recipient(recipient)) => Some(("recipients", recipient.clone())),
        Some(Target::Sql(verb)) => Some(("sql", verb.clone())),
        _ if effect.command.is_empty() => None,
        _ => Some(("commands", shlex::try_join(effect.command.iter().map(String::as_str)).ok()?)),
    });
    matchers.extend(target.map(|(key, value)| (key.to_owned(), json!([shortened(&value, 200)]))));
    matchers
}

fn effect_at<'a>(prepared: &PreparedAction<'a>, at: Option<usize>) -> Option<&'a Effect> {
    Some(prepared.subjects.get(at?)?.effect)
}

/// The action as a noun: "`git push`", "files.read (read /a)".
fn doing(prepared: &PreparedAction<'_>, effect: Option<&Effect>) -> String {
    let actor = match effect {
        Some(effect) if !effect.command.is_empty() => {
            format!("`{}`", command(prepared, Some(effect)))
        }
        _ => shown(&prepared.action.tool.to_string()),
    };
    match effect {
        Some(effect) if effect.path().is_some_and(|target| target.recursive) => {
            format!("{actor} ({} and all below it)", shown(&effect.to_string()))
        }
        Some(effect) if effect.target.is_some() => {
            format!("{actor} ({})", shown(&effect.to_string()))
        }
        _ => actor,
    }
}

fn command(prepared: &PreparedAction<'_>, effect: Option<&Effect>) -> String {
    match effect.filter(|effect| !effect.command.is_empty()) {
        Some(effect) => shown_command(&effect.command),
        None => shown(&prepared.action.tool.to_string()),
    }
}

fn filled(template: &str, prepared: &PreparedAction<'_>, effect: Option<&Effect>) -> String {
    let command = command(prepared, effect);
    let target = match effect.and_then(Effect::target_text) {
        Some(target) => shown(&target),
        None => format!("what `{command}` names"),
    };
    let pieces: Vec<_> = template
        .trim()
        .split("{target}")
        .map(|piece| piece.replace("{command}", &command))
        .collect();
    pieces.join(&target)
}
