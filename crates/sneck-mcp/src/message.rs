//! One JSON-RPC message, read so strictly that no receiver can take it for another.

use sneck_core::Json;
use sneck_core::json::{JsonError, Outline, fold_key};

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const INVALID_PARAMS: i32 = -32602;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const HEADER_MISMATCH: i32 = -32020;
/// The errors that only a server of revision 2026-07-28 or later gives.
pub const MODERN_ERRORS: std::ops::RangeInclusive<i32> = UNSUPPORTED_VERSION..=HEADER_MISMATCH;
pub const UNSUPPORTED_VERSION: i32 = -32022;
pub const STATELESS_REVISION: &str = "2026-07-28";
/// The newest first.
const SESSION_REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
pub const PROGRESS: &str = "progressToken";
pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

const ENVELOPE_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
const CALL_KEYS: [&str; 6] =
    ["name", "arguments", "uri", "_meta", "requestState", "inputResponses"];
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// Compared by value: `4.0` is `4`, and `"4"` is not.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Number(i64),
    Text(String),
}

impl Id {
    pub fn read(raw: &str) -> Option<Self> {
        match Json::parse(raw).ok()? {
            Json::String(text) => Some(Self::Text(text)),
            Json::Number(digits) => {
                let number: f64 = digits.parse().ok()?;
                (number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER)
                    .then_some(Self::Number(number as i64))
            }
            _ => None,
        }
    }

    pub fn json(&self) -> serde_json::Value {
        match self {
            Self::Number(number) => (*number).into(),
            Self::Text(text) => text.as_str().into(),
        }
    }
}

pub enum MessageKind {
    Request(Id),
    Notification,
    Reply(Id),
}

pub struct Message<'a> {
    pub line: &'a str,
    pub kind: MessageKind,
    /// Empty in a reply.
    pub method: String,
    pub outline: Outline<'a>,
}

/// Why a line is not forwarded, and whatever could be made out of whom to tell.
#[derive(Debug)]
pub struct Rejection {
    pub code: i32,
    pub why: String,
    /// Those of a batch's members, or the message's own.
    pub ids: Vec<Id>,
    pub has_method: bool,
    pub looks_like_rpc: bool,
}

impl<'a> Message<'a> {
    pub fn parse(line: &'a str) -> Result<Self, Rejection> {
        let invalid = |why: &str| Sniffer::of(line.as_bytes()).invalid(why);
        let outline = Outline::parse(line, 3).map_err(|error| match error {
            JsonError::Syntax(_) => Sniffer::of(line.as_bytes()).unparsable(&error.to_string()),
            _ => invalid(&error.to_string()),
        })?;
        if !outline.is_object() {
            return Err(invalid("a message is one JSON object; batches are not relayed"));
        }
        if let Some(key) = look_alike(&outline, &ENVELOPE_KEYS) {
            return Err(invalid(&format!("a key could be mistaken for `{key}`")));
        }
        if outline.text("jsonrpc").as_deref() != Some("2.0") {
            return Err(invalid("`jsonrpc` is not \"2.0\""));
        }
        let id = outline.get("id").map(|id| Id::read(id.raw));
        let replies = ["result", "error"].iter().filter(|key| outline.get(key).is_some()).count();
        let method = outline.text("method");
        let kind = match (id, &method, replies) {
            (Some(None), ..) => return Err(invalid("an id is a string or a safe integer")),
            (Some(Some(id)), Some(_), 0) => MessageKind::Request(id),
            (None, Some(_), 0) => MessageKind::Notification,
            (Some(Some(id)), None, 1) if outline.get("method").is_none() => MessageKind::Reply(id),
            _ => return Err(invalid("it is not plainly a request, a notification or a reply")),
        };
        Ok(Self { line, kind, method: method.unwrap_or_default(), outline })
    }

    pub fn params(&self) -> Option<&Outline<'a>> {
        self.outline.get("params")
    }

    pub fn param(&self, key: &str) -> Option<&Outline<'a>> {
        self.params()?.get(key)
    }

    pub fn result(&self) -> Option<&Outline<'a>> {
        self.outline.get("result")
    }

    /// The `_meta` of a request of revision 2026-07-28 or later.
    pub fn modern_meta(&self) -> Option<Json> {
        Some(self.param("_meta")?.decode()).filter(|meta| meta.get(PROTOCOL_VERSION).is_some())
    }

    pub fn meta(&self, key: &str) -> Option<&Outline<'a>> {
        self.param("_meta")?.get(key)
    }

    /// The line with other JSON in place of one of its own values. All else keeps its bytes.
    pub fn replacing(&self, value: &Outline<'a>, json: &str) -> String {
        let start = value.raw.as_ptr().addr().saturating_sub(self.line.as_ptr().addr());
        let (before, after) = (self.line.get(..start), self.line.get(start + value.raw.len()..));
        [before.unwrap_or_default(), json, after.unwrap_or_default()].concat()
    }

    /// The revision with which sneck answers this `initialize`.
    pub fn agreed_revision(&self) -> &'static str {
        let wanted = self.params().and_then(|params| params.text("protocolVersion"));
        let known = SESSION_REVISIONS.into_iter().find(|known| Some(*known) == wanted.as_deref());
        known.unwrap_or(SESSION_REVISIONS[0])
    }

    pub fn error_code(&self) -> Option<i32> {
        self.outline.get("error")?.get("code")?.raw.parse().ok()
    }

    /// The request that a `notifications/cancelled` names.
    pub fn cancelled(&self) -> Option<Id> {
        Id::read(self.param("requestId").filter(|_| self.method == "notifications/cancelled")?.raw)
    }

    /// Why the server might read this call otherwise than the gate does.
    pub fn ambiguity(&self) -> Option<String> {
        if self.outline.has_lone_surrogate {
            return Some(
                "a string holds half a surrogate pair, which servers read differently".into(),
            );
        }
        let params = self.params()?;
        if !params.is_object() {
            return Some("`params` is not an object".into());
        }
        if let Some(key) = look_alike(params, &CALL_KEYS) {
            return Some(format!("a key could be mistaken for `{key}`"));
        }
        let arguments = params.get("arguments").filter(|arguments| arguments.raw != "null")?;
        (!arguments.is_object())
            .then(|| "`arguments` is not an object".into())
            .or_else(|| clashing_keys(arguments))
    }
}

/// The object with another value for a key of its `_meta`, if it has that key.
pub fn with_meta(object: &Outline<'_>, key: &str, value: &str) -> Option<String> {
    let meta = object.get("_meta").filter(|meta| meta.get(key).is_some())?;
    Some(object.with(&[("_meta", Some(&meta.with(&[(key, Some(value))])))]))
}

pub fn look_alike(object: &Outline<'_>, keys: &[&'static str]) -> Option<&'static str> {
    let strangers =
        object.members.iter().map(|(key, _)| key).filter(|key| !keys.contains(&key.as_ref()));
    strangers
        .map(|key| fold_key(key))
        .find_map(|folded| keys.iter().copied().find(|key| key.eq_ignore_ascii_case(&folded)))
}

/// `x` and `X` are common in mathematics, and no rule reads a key so short.
fn clashing_keys(arguments: &Outline<'_>) -> Option<String> {
    let mut seen = std::collections::HashSet::new();
    let mut keys = arguments.members.iter().map(|(key, _)| key).filter(|key| key.len() > 1);
    keys.any(|key| key.contains('\0') || !seen.insert(fold_key(key)))
        .then(|| "two argument keys differ only in case, or one holds a NUL".into())
}

/// Picks the ids out of a message that cannot be parsed or held, so that its sender does not hang.
#[derive(Default)]
pub struct Sniffer {
    depth: usize,
    in_batch: bool,
    in_string: bool,
    escaped: bool,
    /// The start of the current member of the envelope.
    member: Vec<u8>,
    id: Option<Id>,
    ids: Vec<Id>,
    has_method: bool,
    looks_like_rpc: bool,
}

impl Sniffer {
    const MEMBER_BYTES: usize = 1024;
    const MAX_IDS: usize = 1000;

    pub fn of(bytes: &[u8]) -> Self {
        let mut sniffer = Self::default();
        sniffer.feed(bytes);
        sniffer
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let in_envelope = self.depth == 1 + usize::from(self.in_batch);
            match byte {
                _ if self.in_string => {
                    self.in_string = self.escaped || byte != b'"';
                    self.escaped = !self.escaped && byte == b'\\';
                }
                b'"' => self.in_string = true,
                b'{' | b'[' => {
                    self.in_batch |= self.depth == 0 && byte == b'[';
                    self.depth += 1;
                }
                b',' if in_envelope => {
                    self.end_member();
                    continue;
                }
                b'}' | b']' => {
                    self.depth = self.depth.saturating_sub(1);
                    if in_envelope {
                        self.end_envelope();
                        continue;
                    }
                }
                _ => {}
            }
            if in_envelope && self.member.len() < Self::MEMBER_BYTES {
                self.member.push(byte);
            }
        }
    }

    fn end_member(&mut self) {
        let member = String::from_utf8_lossy(&self.member);
        match member.split_once(':').map(|(key, value)| (key.trim(), value)) {
            Some(("\"id\"", value)) => self.id = Id::read(value),
            Some(("\"method\"", _)) => self.has_method = true,
            Some(("\"jsonrpc\"", _)) => self.looks_like_rpc = true,
            _ => {}
        }
        self.member.clear();
    }

    fn end_envelope(&mut self) {
        self.end_member();
        self.ids.extend(self.id.take().filter(|_| self.ids.len() < Self::MAX_IDS));
    }

    pub fn invalid(self, why: &str) -> Rejection {
        self.reject(INVALID_REQUEST, why)
    }

    pub fn unparsable(self, why: &str) -> Rejection {
        self.reject(PARSE_ERROR, why)
    }

    fn reject(mut self, code: i32, why: &str) -> Rejection {
        self.end_envelope();
        let Self { ids, has_method, looks_like_rpc, .. } = self;
        Rejection { code, why: why.into(), ids, has_method, looks_like_rpc }
    }
}
