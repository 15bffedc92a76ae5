use anyhow::Result;
use sneck_core::Json;
use sneck_flow::{Redacted, redact_json};
use sneck_log::{Detail, Payload, Record, RecordType, salted_hash};

/// Arguments and results are cut here.
pub const BODY_LIMIT: usize = 512 << 10;

/// A record that has no number yet. Its text is `Redacted`, so nothing else can be stored.
pub struct Draft {
    pub record: Record,
    salt: [u8; Payload::SALT_BYTES],
    detail: Redacted,
    body: Redacted,
}

impl Draft {
    /// Hashes the payload now, so that no lock is held meanwhile.
    pub fn new(record: Record, detail: Redacted, body: Redacted) -> Result<Self> {
        let mut draft = Self { record, salt: crate::random()?, detail, body };
        draft.record.time = format!("{:.3}", jiff::Timestamp::now());
        draft.record.payload = draft.payload().hash();
        Ok(draft)
    }

    /// A record whose only text is one sentence.
    pub fn remark(record: Record, reason: impl Into<String>) -> Result<Self> {
        Self::new(record, Self::reason(reason)?, Redacted::default())
    }

    /// Something that a person, or the gate itself, did to the gate.
    pub fn control(reason: impl Into<String>) -> Result<Self> {
        Self::remark(Record { kind: RecordType::Control, ..Record::default() }, reason)
    }

    pub fn reason(reason: impl Into<String>) -> Result<Redacted> {
        Self::detail(&Detail { reason: reason.into(), ..Detail::default() })
    }

    /// For a record of no session.
    pub fn detail(detail: &Detail) -> Result<Redacted> {
        Ok(redact_json(&Json::parse(&serde_json::to_string(detail)?)?, BODY_LIMIT))
    }

    pub fn under_policy(mut self, policy_hash: &[u8]) -> Self {
        self.record.policy = Some(salted_hash(&self.salt, &[policy_hash]));
        self
    }

    pub fn under_binding(mut self, root: Option<[u8; 32]>) -> Self {
        self.record.binding = root.map(|root| salted_hash(&self.salt, &[&root]));
        self
    }

    pub(super) fn payload(&self) -> Payload<'_> {
        Payload { salt: &self.salt, detail: self.detail.as_str(), body: self.body.as_str() }
    }

    pub(super) fn bytes(&self) -> usize {
        self.detail.as_str().len() + self.body.as_str().len() + 512
    }
}
