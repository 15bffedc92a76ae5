//! Records as OpenTelemetry's log records.

use anyhow::{Context, Result};
use jiff::Timestamp;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue};
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs, SeverityNumber};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;
use sneck_core::{Outcome, ToolName, Verdict};
use sneck_log::{LogError, PublicKey, Reader, Record, RecordType, StoredRecord};
use sneck_proto::VERSION;

use crate::fingerprint::fingerprint;

/// MCP methods other than a tool's call are recorded under their own names, which begin so.
const OTHER_METHODS: [&str; 5] =
    ["resources/", "prompts/", "sampling/", "completion/", "elicitation/"];

#[derive(Default)]
struct Attributes(Vec<KeyValue>);

impl Attributes {
    fn add(&mut self, key: &str, value: Option<Value>) {
        if value.is_some() {
            let value = Some(AnyValue { value });
            self.0.push(KeyValue { key: key.into(), value, ..KeyValue::default() });
        }
    }

    fn text<'a>(&mut self, key: &str, value: impl Into<Option<&'a str>>) {
        self.add(key, value.into().map(|text| Value::StringValue(text.into())));
    }

    fn number(&mut self, key: &str, value: impl Into<Option<u64>>) {
        self.add(key, value.into().map(|number| Value::IntValue(number.cast_signed())));
    }
}

pub struct LogBatch<'a> {
    key: &'a PublicKey,
    records: Vec<LogRecord>,
    pub bytes: usize,
}

impl<'a> LogBatch<'a> {
    pub fn new(key: &'a PublicKey) -> Self {
        Self { key, records: Vec::new(), bytes: 0 }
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
            Some(Verdict::Deny) => SeverityNumber::Error,
            Some(Verdict::Ask | Verdict::Flag) => SeverityNumber::Warn,
            _ => SeverityNumber::Info,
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
            SeverityNumber::Info,
            note,
            attributes,
        );
    }

    fn add(
        &mut self,
        kind: &str,
        id: &str,
        time: Timestamp,
        severity: SeverityNumber,
        body: &str,
        mut attributes: Attributes,
    ) {
        // A restored log gives old numbers to new records, which must not be dropped as repeats.
        let hash = fingerprint(body);
        let uid = format!("{}/{id}/{}", self.key.name(), hash.get(..8).unwrap_or_default());
        attributes.text("log.record.uid", uid.as_str());
        attributes.text("sneck.type", kind);
        let nanoseconds = |time: Timestamp| u64::try_from(time.as_nanosecond()).unwrap_or_default();
        let record = LogRecord {
            time_unix_nano: nanoseconds(time),
            observed_time_unix_nano: nanoseconds(Timestamp::now()),
            severity_number: severity.into(),
            severity_text: severity.as_str_name().replace("SEVERITY_NUMBER_", ""),
            body: Some(AnyValue { value: Some(Value::StringValue(body.into())) }),
            attributes: attributes.0,
            event_name: format!("sneck.{kind}"),
            ..LogRecord::default()
        };
        self.bytes += record.encoded_len();
        self.records.push(record);
    }

    pub fn finish(self) -> Vec<u8> {
        let mut attributes = Attributes::default();
        attributes.text("service.name", "sneck");
        attributes.text("service.version", VERSION);
        attributes.text("service.instance.id", self.key.name());
        attributes.text("host.name", hostname::get().unwrap_or_default().to_str());
        attributes.text("sneck.public_key", self.key.to_string().as_str());
        let resource = Some(Resource { attributes: attributes.0, ..Resource::default() });
        let (name, version) = ("sneck".into(), VERSION.into());
        let scope = Some(InstrumentationScope { name, version, ..Default::default() });
        let scope_logs = vec![ScopeLogs { scope, log_records: self.records, ..Default::default() }];
        let resource_logs = vec![ResourceLogs { resource, scope_logs, ..Default::default() }];
        ExportLogsServiceRequest { resource_logs }.encode_to_vec()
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
