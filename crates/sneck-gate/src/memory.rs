//! A session's memory of the data that it has seen, and the redaction of what it stores.

use sneck_core::Json;
use sneck_flow::{Inspection, Memory, Redacted, Saved, Source};
use sneck_log::Detail;

use crate::store::BODY_LIMIT;

pub struct SessionMemory {
    memory: Memory,
}

impl SessionMemory {
    pub fn restore(key: [u8; 32], chunks: &[Vec<u8>]) -> anyhow::Result<Self> {
        let memory =
            if chunks.is_empty() { Memory::new(key) } else { Memory::restore(key, chunks)? };
        Ok(Self { memory })
    }

    pub fn hear_user(&mut self, seq: u64, text: &str) {
        self.memory.hear_user(seq, text);
    }

    pub fn flow(&self) -> &Memory {
        &self.memory
    }

    pub fn admit(&mut self, seq: u64, inspection: Inspection) -> Source {
        self.memory.admit(seq, inspection)
    }

    /// Takes in a result, and gives it as it may be stored.
    pub fn observe(&mut self, source: &Source, result: &Json) -> Redacted {
        self.memory.observe(source, result);
        self.redact_json(result)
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
