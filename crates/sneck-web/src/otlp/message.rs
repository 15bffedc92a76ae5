//! Records as an `ExportLogsServiceRequest`. The numbers are those of the fields in
//! OpenTelemetry's `logs.proto`, `common.proto` and `logs_service.proto`.

use anyhow::{Context, Result};
use jiff::Timestamp;
use prost::encoding::{self, WireType};
use sneck_core::{Outcome, ToolName, Verdict};
use sneck_log::{LogError, PublicKey, Reader, Record, RecordType, StoredRecord};
use sneck_proto::VERSION;

const INFO: (u64, &str) = (9, "INFO");
const WARN: (u64, &str) = (13, "WARN");
const ERROR: (u64, &str) = (17, "ERROR");

/// MCP methods other than a tool's call are recorded under their own names, which begin so.
const OTHER_METHODS: [&str; 5] =
    ["resources/", "prompts/", "sampling/", "completion/", "elicitation/"];

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn bytes(mut self, field: u32, bytes: impl AsRef<[u8]>) -> Self {
        encoding::encode_key(field, WireType::LengthDelimited, &mut self.0);
        encoding::encode_varint(bytes.as_ref().len() as u64, &mut self.0);
        self.0.extend(bytes.as_ref());
        self
    }

    fn number(mut self, field: u32, number: u64) -> Self {
        encoding::uint64::encode(field, &number, &mut self.0);
        self
    }

    fn time(mut self, field: u32, time: Timestamp) -> Self {
        let nanoseconds = u64::try_from(time.as_nanosecond()).unwrap_or_default();
        encoding::fixed64::encode(field, &nanoseconds, &mut self.0);
        self
    }

    fn attributes(self, field: u32, attributes: Attributes) -> Self {
        attributes.0.into_iter().fold(self, |message, attribute| message.bytes(field, attribute.0))
    }
}

/// An `AnyValue`.
fn text(text: &str) -> Message {
    Message::default().bytes(1, text)
}

#[derive(Default)]
struct Attributes(Vec<Message>);

impl Attributes {
    fn add(&mut self, key: &str, value: Option<Message>) {
        self.0.extend(value.map(|value| Message::default().bytes(1, key).bytes(2, value.0)));
    }

    fn text<'a>(&mut self, key: &str, value: impl Into<Option<&'a str>>) {
        self.add(key, value.into().map(text));
    }

    fn number(&mut self, key: &str, value: impl Into<Option<u64>>) {
        self.add(key, value.into().map(|number| Message::default().number(3, number)));
    }
}

pub struct Batch<'a> {
    key: &'a PublicKey,
    /// A `ScopeLogs`.
    records: Message,
}

impl<'a> Batch<'a> {
    pub fn new(key: &'a PublicKey) -> Self {
        let scope = Message::default().bytes(1, "sneck").bytes(2, VERSION);
        Self { key, records: Message::default().bytes(1, scope.0) }
    }

    pub fn bytes(&self) -> usize {
        self.records.0.len()
    }

    pub fn add_record(&mut self, log: &Reader, seq: u64, with_payload: bool) -> Result<()> {
        let mut read = None;
        log.records_in(seq..seq + 1, with_payload, |stored| {
            read = parse(&stored).map(|record| {
                let attributes = payload_attributes(&record, &stored);
                (record, stored.leaf.to_owned(), attributes)
            });
            Ok::<_, LogError>(())
        })?;
        let (record, leaf, mut attributes) =
            read.with_context(|| format!("record {seq} cannot be read; run `sneck verify`"))?;
        // An outcome says what it is the outcome of, so that it can be read alone.
        let mut action = None;
        if let Some(began) = record.action.filter(|_| record.tool.is_none()) {
            log.records_in(began..began.saturating_add(1), false, |stored| {
                action = parse(&stored);
                Ok::<_, LogError>(())
            })?;
        }
        describe_call(action.as_ref().unwrap_or(&record), &mut attributes);
        describe_record(&record, &mut attributes);
        let severity = match record.verdict {
            Some(Verdict::Deny) => ERROR,
            Some(Verdict::Ask | Verdict::Flag) => WARN,
            _ => INFO,
        };
        let kind = serde_json::from_str::<serde_json::Value>(&leaf)?;
        let kind = kind.get("type").and_then(|kind| kind.as_str()).unwrap_or_default();
        self.add(kind, &seq.to_string(), record.time.parse()?, severity, &leaf, attributes);
        Ok(())
    }

    pub fn add_checkpoint(&mut self, note: &str, size: u64) {
        let mut attributes = Attributes::default();
        attributes.number("sneck.checkpoint.size", size);
        self.add(
            "checkpoint",
            &format!("checkpoint/{size}"),
            Timestamp::now(),
            INFO,
            note,
            attributes,
        );
    }

    fn add(
        &mut self,
        kind: &str,
        id: &str,
        time: Timestamp,
        (severity, severity_name): (u64, &str),
        body: &str,
        mut attributes: Attributes,
    ) {
        // A restored log gives old numbers to new records, which must not be dropped as repeats.
        let hash = crate::fingerprint(body);
        let uid = format!("{}/{id}/{}", self.key.name(), hash.get(..8).unwrap_or_default());
        attributes.text("log.record.uid", uid.as_str());
        attributes.text("sneck.type", kind);
        let record = Message::default()
            .time(1, time)
            .number(2, severity)
            .bytes(3, severity_name)
            .bytes(5, text(body).0)
            .attributes(6, attributes)
            .time(11, Timestamp::now())
            .bytes(12, format!("sneck.{kind}"));
        self.records = std::mem::take(&mut self.records).bytes(2, record.0);
    }

    pub fn finish(self) -> Vec<u8> {
        let mut attributes = Attributes::default();
        attributes.text("service.name", "sneck");
        attributes.text("service.version", VERSION);
        attributes.text("service.instance.id", self.key.name());
        attributes.text("host.name", hostname::get().unwrap_or_default().to_str());
        attributes.text("sneck.public_key", self.key.to_string().as_str());
        let resource = Message::default().attributes(1, attributes);
        let logs = Message::default().bytes(1, resource.0).bytes(2, self.records.0);
        Message::default().bytes(1, logs.0).0
    }
}

fn parse(stored: &StoredRecord<'_>) -> Option<Record> {
    serde_json::from_str(stored.leaf).ok()
}

fn describe_call(record: &Record, attributes: &mut Attributes) {
    attributes.text("gen_ai.agent.name", record.agent.as_deref());
    attributes.text("gen_ai.conversation.id", record.session.as_deref());
    attributes.text("sneck.door", record.door.as_deref());
    let Some(tool) = record.tool.as_deref().map(ToolName::parse) else { return };
    if let Some(call) = &record.model {
        attributes.text("gen_ai.operation.name", "chat");
        attributes.text("gen_ai.request.model", call.model.as_str());
        return;
    }
    let method = Some(tool.name.as_str())
        .filter(|name| OTHER_METHODS.iter().any(|start| name.starts_with(start)));
    attributes.text("sneck.server", tool.server.as_str());
    if !tool.is_native() && matches!(record.door.as_deref(), Some("mcp" | "hook")) {
        attributes.text("mcp.method.name", method.unwrap_or("tools/call"));
        attributes.text("mcp.session.id", record.session.as_deref());
    }
    if method.is_none() {
        attributes.text("gen_ai.operation.name", "execute_tool");
        attributes.text("gen_ai.tool.name", tool.name.as_str());
    }
}

fn describe_record(record: &Record, attributes: &mut Attributes) {
    attributes.number("sneck.seq", record.seq);
    attributes.number("sneck.action", record.action);
    attributes.text("sneck.verdict", record.verdict.map(Verdict::as_str));
    attributes.text("sneck.rule", record.rule.as_deref());
    attributes.number("sneck.risk", record.risk.map(u64::from));
    attributes.text("sneck.outcome", record.outcome.map(Outcome::as_str));
    attributes.number("sneck.duration_us", record.duration_us);
    attributes.text("error.type", (record.outcome == Some(Outcome::Error)).then_some("tool_error"));
}

fn payload_attributes(record: &Record, stored: &StoredRecord<'_>) -> Attributes {
    let mut attributes = Attributes::default();
    if let Some(payload) = stored.payload {
        let body_name = match record.kind {
            RecordType::Action | RecordType::Release => "gen_ai.tool.call.arguments",
            RecordType::Outcome => "gen_ai.tool.call.result",
            _ => "sneck.payload.body",
        };
        attributes.text(body_name, payload.body);
        attributes.text("sneck.payload.detail", payload.detail);
        attributes.text("sneck.payload.salt", hex::encode(payload.salt).as_str());
    }
    attributes
}

/// `partial_success.rejected_log_records` of a response, which encoders write first.
pub fn rejected(mut response: &[u8]) -> Option<u64> {
    let mut first_field = |kind| {
        let is_first = encoding::decode_key(&mut response).ok()? == (1, kind);
        encoding::decode_varint(&mut response).ok().filter(|_| is_first)
    };
    first_field(WireType::LengthDelimited)?;
    first_field(WireType::Varint)
}
