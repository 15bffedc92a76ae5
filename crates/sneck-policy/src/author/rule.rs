//! A rule made from one action.

use serde_json::{Map, Value};
use sneck_core::{Action, Effect, Surroundings, Target};

use super::suggest::{condition, is_literal};
use crate::yaml::{flow_yaml, insertions};
use crate::{Policy, PolicyError};

const FILE: &str = "policy.yaml";

/// The narrowest matchers that hold for one effect of the action. Text that would read as a
/// wildcard is left out.
pub fn matchers(
    action: &Action,
    effect: Option<&Effect>,
    around: &Surroundings,
) -> Map<String, Value> {
    let names = [("agents", action.agent.clone()), ("tools", action.tool.to_string())];
    let mut found: Vec<_> = names.into_iter().filter(|(_, name)| is_literal(name)).collect();
    if let Some(effect) = effect {
        found.push(("effects", effect.kind.as_str().into()));
        // With no workspace to stand for it, a path stands for itself.
        let bare = Surroundings { user_home: around.user_home.clone(), ..Surroundings::default() };
        let target = Effect { command: Vec::new(), ..effect.clone() };
        if !matches!(effect.target, Some(Target::Amount(_))) {
            found.extend(condition(&target, &bare).and_then(|(key, value)| Some((key?, value))));
        }
        if !effect.command.is_empty() && effect.command.iter().all(|word| is_literal(word)) {
            let words = shlex::try_join(effect.command.iter().map(String::as_str));
            found.extend(words.ok().map(|command| ("commands", command)));
        }
    }
    found.into_iter().map(|(key, value)| (key.into(), vec![value].into())).collect()
}

/// The policy file with this rule added, and every other byte as it was.
pub fn add_rule(policy_text: &str, rule: &Value) -> Result<String, PolicyError> {
    let rule = flow_yaml(rule);
    Policy::parse("the new rule", &format!("rules: [{rule}]"))?;
    let count = |policy: Policy| policy.layers.iter().map(|it| it.rules.rules.len()).sum::<usize>();
    let wanted = count(Policy::parse(FILE, policy_text)?) + 1;
    let ways = insertions(policy_text, "rules", std::slice::from_ref(&rule));
    ways.into_iter().find(|text| Policy::parse(FILE, text).map(count).ok() == Some(wanted)).ok_or_else(|| {
        let advice = format!("its name is taken, or this layout cannot be added to; put this under `rules`: {rule}");
        PolicyError::about(FILE, advice)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use sneck_core::{EffectKind, Json, PathTarget, ToolName};

    use super::*;

    #[test]
    fn a_rule_joins_any_layout_and_leaves_the_rest() {
        let rule = json!({ "name": "new", "verdict": "deny", "tools": ["a.b"] });
        let line = "- { name: new, verdict: deny, tools: [a.b] }";
        for (before, after) in [
            ("# my rules\n", format!("# my rules\nrules:\n  {line}\n")),
            (
                "rules: # mine\r\n- { verdict: ask, tools: x }\r\n",
                format!("rules: # mine\r\n{line}\r\n- {{ verdict: ask, tools: x }}\r\n"),
            ),
        ] {
            assert_eq!(add_rule(before, &rule).unwrap(), after);
        }
    }

    #[test]
    fn an_agents_text_does_not_become_a_wildcard() {
        let tool = ToolName::parse("files.*");
        let action = Action { agent: "a".into(), tool, arguments: Json::Null, effects: Vec::new() };
        let mut effect = Effect::on(EffectKind::Delete, Target::Path(PathTarget::new("/x/*")));
        effect.command = vec!["rm".into(), "*".into()];
        assert_eq!(
            Value::from(matchers(&action, Some(&effect), &Surroundings::default())),
            json!({ "agents": ["a"], "effects": ["delete"], "paths": ["/x/\\*"] })
        );
    }
}
