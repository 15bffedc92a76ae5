use base64::prelude::*;
use serde_json::{Value, json};
use sneck_core::{Action, Effect, EffectKind, Finding, PathTarget, Surroundings, Target, ToolName};

use super::*;
use crate::call::TaggedAction;
use crate::testing::token;

const KEY: [u8; 32] = [7; 32];

struct Session {
    memory: Memory,
    seq: u64,
    tags: Vec<String>,
    last: Vec<Finding>,
}

/// `read /a`, `send example.org`, `send @name` or a bare kind.
fn effect(text: &str) -> Effect {
    let (kind, target) = text.split_once(' ').unwrap_or((text, ""));
    let kind = EffectKind::ALL.into_iter().find(|known| known.as_str() == kind).unwrap();
    match target.strip_prefix('@') {
        _ if target.is_empty() => Effect::new(kind),
        Some(name) => Effect::on(kind, Target::Recipient(name.into())),
        None if target.starts_with('/') => {
            Effect::on(kind, Target::Path(PathTarget::new(sneck_core::AbsPath::from_root(target))))
        }
        None => Effect::on(kind, Target::Host(target.into())),
    }
}

impl Session {
    fn new() -> Self {
        Self { memory: Memory::new(KEY), seq: 0, tags: Vec::new(), last: Vec::new() }
    }

    /// The findings as `verdict name`. The call goes ahead if they are all flags.
    fn call(&mut self, tool: &str, does: &str, arguments: Value, result: &str) -> String {
        self.seq += 1;
        let tool = ToolName::parse(tool);
        let action = Action {
            agent: "a".into(),
            tool,
            arguments: arguments.into(),
            effects: vec![effect(does)],
        };
        let surroundings = Surroundings {
            user_home: "/home/u".into(),
            workspace: vec!["/p".into()],
            remotes: vec!["git@forge.example:us/app.git".into()],
            ..Surroundings::default()
        };
        let tags = std::mem::take(&mut self.tags);
        let inspection = self.memory.inspect(&TaggedAction {
            action: &action,
            definition: None,
            tags: &tags,
            scope: None,
            surroundings: &surroundings,
        });
        self.last = inspection.findings.clone();
        if self.last.iter().all(|finding| finding.verdict == sneck_core::Verdict::Flag) {
            let source = self.memory.admit(self.seq, inspection);
            self.memory
                .observe(&source, &json!({"content": [{"type": "text", "text": result}]}).into());
        }
        self.last
            .iter()
            .map(|found| format!("{} {}", found.verdict, found.name))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn read(&mut self, tool: &str, result: &str) -> String {
        self.call(tool, "read", json!({}), result)
    }

    fn open(&mut self, path: &str, text: &str) -> String {
        self.call("Read", &format!("read {path}"), json!({"path": path}), text)
    }

    fn mail(&mut self, to: &str, body: &str) -> String {
        self.call("mail.send", &format!("send @{to}"), json!({"to": to, "body": body}), "sent")
    }

    fn fetch(&mut self, url: &str, page: &str) -> String {
        self.call(
            "web.fetch",
            &format!("send {}", crate::hosts::host_of(url)),
            json!({"url": url}),
            page,
        )
    }
}

mod provenance;
mod relay;
mod storage;
