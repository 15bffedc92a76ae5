//! Approvals that outlast one call.
//!
//! These are not allow rules: an allow rule cannot lift the user's own ask, and would lift asks
//! that nobody answered. An entry is the question itself, compared exactly.

use std::cell::OnceCell;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sneck_core::text::visible;
use sneck_core::{Effect, EffectKind, Tag, Target};

use crate::decide::{Objection, Source};
use crate::scene::Scene;
use crate::yaml::{flow_yaml, insertions};
use crate::{Policy, PolicyError};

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

/// One ask that a person has answered for good.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remembered {
    /// The rule, default or finding that asked.
    rule: String,
    agent: String,
    tool: String,
    /// The effect's kind and target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    effect: Option<String>,
    /// The command's words, without redirections and variable assignments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    command: Vec<String>,
    /// The project that the command runs in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    project: Option<String>,
    /// SHA-256 of the arguments, where nothing else tells this call from another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    arguments: Option<String>,
}

impl fmt::Display for Remembered {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} no longer asks when {} ", visible(&self.rule), visible(&self.agent))?;
        match (self.command.as_slice(), &self.effect) {
            ([], Some(effect)) => {
                write!(out, "calls {} ({})", visible(&self.tool), visible(effect))?
            }
            ([], None) => write!(out, "calls {}", visible(&self.tool))?,
            (words, _) => write!(out, "runs `{}`", visible(&words.join(" ")))?,
        }
        if let Some(project) = &self.project {
            write!(out, " in {}", visible(project))?;
        }
        out.write_str(if self.arguments.is_some() { " with these very arguments" } else { "" })
    }
}

/// Words the asks of one action as entries.
pub(crate) struct Questions<'s, 'a> {
    scene: &'s Scene<'a>,
    digest: OnceCell<String>,
}

impl<'s, 'a> Questions<'s, 'a> {
    pub fn new(scene: &'s Scene<'a>) -> Self {
        Self { scene, digest: OnceCell::new() }
    }

    pub fn of(&self, ask: &Objection<'_>) -> Remembered {
        let Scene { action, surroundings, .. } = self.scene;
        let effect = ask.effect.and_then(|at| action.effects.get(at));
        let command = effect.map(|effect| effect.command.clone()).unwrap_or_default();
        let is_users_rule = matches!(ask.source, Source::Rule { .. });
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
                .then(|| surroundings.workspace.first().unwrap_or(&surroundings.cwd).clone()),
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
