mod author;
mod defaults;
mod layers;
mod mistakes;
mod properties;
mod protection;
mod remembering;
mod rules;
mod sessions;

use sneck_core::{
    AbsPath, Action, Decision, Effect, EffectKind, Finding, Json, PathFacts, PathTarget,
    Surroundings, Tag, Target, ToolName,
};

use crate::{Layer, LayerKind, Origin, Policy, Situation, decide};

fn surroundings() -> Surroundings {
    Surroundings {
        cwd: "/home/dev/proj".into(),
        user_home: "/home/dev".into(),
        temp: vec!["/tmp".into()],
        workspace: vec!["/home/dev/proj".into()],
        sneck_home: "/var/guard/home".into(),
        sneck_binary: "/home/dev/.cargo/bin/sneck".into(),
        moved: Vec::new(),
        ..Surroundings::default()
    }
}

fn absolute(path: &str) -> AbsPath {
    let path = path.replacen("./", "/home/dev/proj/", usize::from(path.starts_with("./")));
    AbsPath::from_root(&path.replacen('~', "/home/dev", 1))
}

/// `KIND [TARGET] [+FLAG]... [#TAG]... [`COMMAND`]`. A path is an existing file unless flagged.
fn effect(text: &str) -> Effect {
    let (text, command) = text.split_once('`').unwrap_or((text, ""));
    let mut words = text.split_whitespace();
    let kind = words.next().unwrap();
    let mut effect =
        Effect::new(EffectKind::ALL.into_iter().find(|one| one.as_str() == kind).unwrap());
    effect.command = shlex::split(command.trim_end_matches('`')).unwrap();
    for word in words {
        if let Some(name) = word.strip_prefix('#') {
            effect.tags.push(Tag::ALL.into_iter().find(|(_, own)| *own == name).unwrap().0);
        } else if let (Some(flag), Some(Target::Path(target))) =
            (word.strip_prefix('+'), &mut effect.target)
        {
            let facts = target.facts.as_mut().unwrap();
            match flag {
                "r" => (target.recursive, facts.directory) = (true, true),
                "r-file" => target.recursive = true,
                "link" => target.link_itself = true,
                "absent" => facts.exists = false,
                "recoverable" => facts.recoverable = true,
                "made" => facts.made_by_session = true,
                "downloaded" => facts.downloaded = true,
                "no-facts" => target.facts = None,
                alias => target.alias = Some(absolute(alias.strip_prefix("via=").unwrap())),
            }
        } else {
            effect.target = Some(match word.split_once(':') {
                Some(("host", host)) => Target::Host(host.into()),
                Some(("to", recipient)) => Target::Recipient(recipient.into()),
                Some(("sql", verb)) => Target::Sql(verb.into()),
                _ if word.starts_with('$') => Target::Unresolved(word.into()),
                _ => {
                    let glob = word.contains(['*', '?', '[']);
                    let facts = Some(PathFacts { exists: !glob, ..PathFacts::default() });
                    Target::Path(PathTarget { glob, facts, ..PathTarget::new(absolute(word)) })
                }
            });
        }
    }
    effect
}

/// Effects are separated by `;`.
fn call(tool: &str, effects: &str) -> Action {
    Action {
        agent: "default".into(),
        tool: ToolName::parse(tool),
        arguments: Json::Object(Vec::new()),
        effects: effects.split(';').map(effect).collect(),
    }
}

fn policy(text: &str) -> Policy {
    Policy::parse("policy.yaml", text).unwrap_or_else(|error| panic!("{error}"))
}

fn layered(team: &str, user: &str) -> Policy {
    let layer = |kind, text| Layer::parse(Origin::new(kind, "policy.yaml"), text).unwrap();
    Policy::of(vec![layer(LayerKind::Team, team), layer(LayerKind::User, user)], Vec::new())
}

fn judge(policy: &Policy, action: &Action) -> Decision {
    decide(policy, &Situation::new(&surroundings()), action)
}

fn summary(decision: &Decision) -> String {
    format!("{} {}", decision.verdict, decision.rule)
}

/// Each line is `[TOOL:: ]EFFECTS => VERDICT [RULE]`.
#[track_caller]
fn expect_in(policy: &Policy, situation: &Situation<'_>, table: &str) {
    let mut wrong = Vec::new();
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (action, expected) = line.split_once(" => ").unwrap();
        let (tool, effects) = action.split_once(":: ").unwrap_or(("Bash", action));
        let decision = decide(policy, situation, &call(tool, effects));
        if summary(&decision) != expected && decision.verdict.as_str() != expected {
            wrong.push(format!("{line}, but got {}", summary(&decision)));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[track_caller]
fn expect(policy_text: &str, table: &str) {
    expect_in(&policy(policy_text), &Situation::new(&surroundings()), table);
}

fn with_arguments(tool: &str, effects: &str, arguments: serde_json::Value) -> Action {
    Action { arguments: arguments.into(), ..call(tool, effects) }
}

fn finding(name: &str, effect: Option<usize>) -> Finding {
    let verdict = crate::usual_verdict(&name.replace('_', "-")).unwrap();
    Finding {
        name: name.into(),
        verdict,
        score: 40,
        reason: "Seen in action 3.".into(),
        evidence: vec![3],
        effect,
    }
}
