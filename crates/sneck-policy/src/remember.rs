//! Turns the asks that a person has answered into entries under `remembered`.

use std::cell::OnceCell;

use sha2::{Digest, Sha256};
use sneck_core::{Effect, EffectKind, Tag, Target};

use crate::objection::{Objection, ObjectionSource};
use crate::prepared::PreparedAction;
use crate::yaml::{flow_yaml, insertions};
use crate::{Policy, PolicyError, Remembered};

const FILE: &str = "policy.yaml";

/// Programs that take their code from standard input unless they are given some.
const INTERPRETERS: [&str; 16] = [
    "sh",
    "bash",
    "zsh",
    "dash",
    "ksh",
    "fish",
    "python",
    "pypy",
    "node",
    "deno",
    "bun",
    "ruby",
    "perl",
    "php",
    "lua",
    "osascript",
];

/// Words the asks of one action as entries.
pub(crate) struct Questions<'s, 'a> {
    prepared: &'s PreparedAction<'a>,
    digest: OnceCell<String>,
}

impl<'s, 'a> Questions<'s, 'a> {
    pub fn new(prepared: &'s PreparedAction<'a>) -> Self {
        Self { prepared, digest: OnceCell::new() }
    }

    pub fn of(&self, ask: &Objection<'_>) -> Remembered {
        let PreparedAction { action, surroundings, .. } = self.prepared;
        let effect = ask.effect.and_then(|at| action.effects.get(at));
        let command = effect.map(|effect| effect.command.clone()).unwrap_or_default();
        let is_users_rule = matches!(ask.source, ObjectionSource::Rule { .. });
        let digest = || hex::encode(Sha256::digest(action.arguments.sorted().to_string()));
        Remembered {
            rule: ask.name.to_owned(),
            agent: action.agent.clone(),
            tool: action.tool.to_string(),
            effect: effect.map(|effect| match &effect.target {
                Some(Target::Path(target)) if target.recursive => format!("{effect} and below"),
                Some(_) => effect.to_string(),
                None => effect.kind.as_str().to_owned(),
            }),
            project: (!command.is_empty())
                .then(|| surroundings.workspace.first().unwrap_or(&surroundings.cwd).to_string()),
            command,
            arguments: (!effect.is_some_and(|effect| speaks_for_itself(effect, is_users_rule)))
                .then(|| self.digest.get_or_init(digest).clone()),
        }
    }
}

/// Whether the effect says all that the person agreed to.
fn speaks_for_itself(effect: &Effect, is_users_rule: bool) -> bool {
    match (&effect.target, effect.command.as_slice()) {
        _ if effect.has(Tag::Unparsed) || effect.kind == EffectKind::Spend => false,
        (Some(Target::Unresolved(_)), _) => false,
        (Some(Target::Sql(verb)), words) => {
            words.iter().any(|word| word.to_lowercase().contains(verb))
        }
        (_, words @ [_, ..]) => !(effect.has(Tag::Undescribed) && runs_its_input(words)),
        (Some(_), []) => true,
        (None, []) => {
            is_users_rule && effect.kind != EffectKind::Delete && !effect.has(Tag::Undescribed)
        }
    }
}

fn runs_its_input(words: &[String]) -> bool {
    let Some((program, operands)) = words.split_first() else { return false };
    let name = program.rsplit('/').next().unwrap_or_default();
    INTERPRETERS.contains(&name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.'))
        && (operands.iter().all(|word| word.starts_with('-'))
            || operands.iter().any(|word| ["-", "-s", "/dev/stdin"].contains(&word.as_str())))
}

/// The policy file with these entries added, and every other byte as it was.
pub fn remember(policy_text: &str, entries: &[Remembered]) -> Result<String, PolicyError> {
    let mut wanted = Policy::parse(FILE, policy_text)?.remembered;
    let new: Vec<_> = entries
        .iter()
        .filter(|entry| wanted.insert((*entry).clone()))
        .map(|entry| flow_yaml(&serde_json::json!(entry)))
        .collect();
    if new.is_empty() {
        return Ok(policy_text.to_owned());
    }
    let is_right =
        |text: &String| Policy::parse(FILE, text).is_ok_and(|policy| policy.remembered == wanted);
    insertions(policy_text, "remembered", &new).into_iter().find(is_right).ok_or_else(|| {
        PolicyError::about(
            FILE,
            format!("cannot add to this layout; put this under `remembered`: {}", new.join(", ")),
        )
    })
}
