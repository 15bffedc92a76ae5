//! A session's memory of the data that it has seen, and the redaction of what it stores.

use std::collections::BTreeMap;

use sneck_core::{Action, Json, Surroundings};
use sneck_flow::{Inspection, Memory, Redacted, Saved, Source};
use sneck_log::Detail;
use sneck_proto::{SecretSource, SecretSourceKind};

use crate::store::BODY_LIMIT;

const MOST_STORES: usize = 512;
const MOST_ENVIRONMENTS: usize = 8;

pub struct SessionMemory {
    memory: Memory,
    /// What doors have told of, with the stamps. It is not saved, so a new gate is told again.
    pub stores: BTreeMap<String, u64>,
}

impl SessionMemory {
    pub fn restore(key: [u8; 32], chunks: &[Vec<u8>]) -> anyhow::Result<Self> {
        let memory =
            if chunks.is_empty() { Memory::new(key) } else { Memory::restore(key, chunks)? };
        Ok(Self { memory, stores: BTreeMap::new() })
    }

    pub fn hear_user(&mut self, seq: u64, text: &str) {
        self.memory.hear_user(seq, text);
    }

    pub fn flow(&self) -> &Memory {
        &self.memory
    }

    pub fn note_given(&mut self, action: &Action) {
        self.memory.note_given(action);
    }

    pub fn admit(&mut self, seq: u64, inspection: Inspection) -> Source {
        self.memory.admit(seq, inspection)
    }

    /// Takes in a result, and gives it as it may be stored.
    pub fn observe(&mut self, source: &Source, result: &Json) -> Redacted {
        self.memory.observe(source, result);
        self.memory.redactor_for(source).json(result, BODY_LIMIT)
    }

    pub fn learn_store(&mut self, SecretSource { name, stamp, kind }: SecretSource, text: &str) {
        match kind {
            SecretSourceKind::Credentials => self.memory.learn_file(&name, text, false),
            SecretSourceKind::Settings => self.memory.learn_file(&name, text, true),
            SecretSourceKind::Variables => {
                self.memory
                    .learn_variables(&serde_json::from_str::<Vec<_>>(text).unwrap_or_default());
                // A host may give every hook another environment. Their names sort first.
                if self.stores.keys().nth(MOST_ENVIRONMENTS).is_some_and(|it| it.starts_with('$')) {
                    self.stores.pop_first();
                }
            }
            SecretSourceKind::Folder => {}
        }
        if self.stores.len() < MOST_STORES && name.len() <= 4096 || self.stores.contains_key(&name)
        {
            self.stores.insert(name, stamp);
        }
    }

    pub fn learn_written(&mut self, action: &Action, around: &Surroundings) {
        self.memory.learn_written(action, around);
    }

    pub fn overhear(&mut self, server: &str, message: &Json) {
        self.memory.overhear(server, message);
    }

    pub fn redact_json(&self, value: &Json) -> Redacted {
        self.memory.redactor().json(value, BODY_LIMIT)
    }

    pub fn redact_detail(&self, detail: &Detail) -> anyhow::Result<Redacted> {
        let text = serde_json::to_string(detail)?;
        // Without escapes, JSON reads as the text that it holds; and most details hold no secret.
        if text.len() <= BODY_LIMIT && !text.contains('\\') {
            let redacted = self.redact_text(&text);
            if redacted.as_str() == text {
                return Ok(redacted);
            }
        }
        Ok(self.redact_json(&Json::parse(&text)?))
    }

    pub fn redact_text(&self, text: &str) -> Redacted {
        self.memory.redactor().text(text)
    }

    pub fn take_changes(&mut self) -> Option<Saved> {
        self.memory.take_changes()
    }
}
