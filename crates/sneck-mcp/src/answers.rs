//! The messages that sneck itself writes.

use serde_json::{Value, json};

use crate::message::{Id, Rejection};

/// Outside the range that JSON-RPC and MCP reserve.
pub const REFUSED: i32 = -31001;
pub const PEER_GONE: i32 = -31002;
pub const BAD_REPLY: i32 = -31003;
pub const REMOTE_FAULT: i32 = -31004;

pub fn error(id: Option<&Id>, code: i32, message: &str) -> String {
    json!({ "jsonrpc": "2.0", "id": id.map(Id::json), "error": { "code": code, "message": message } }).to_string()
}

pub fn result(id: &Id, modern: bool, mut result: Value) -> String {
    if let Some(members) = result.as_object_mut().filter(|_| modern) {
        members.entry("resultType").or_insert("complete".into());
    }
    json!({ "jsonrpc": "2.0", "id": id.json(), "result": result }).to_string()
}

pub fn request(id: &Id, method: &str, params: &Value) -> String {
    json!({ "jsonrpc": "2.0", "id": id.json(), "method": method, "params": params }).to_string()
}

pub fn notification(method: &str, params: &Value) -> String {
    json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string()
}

pub fn cancellation(id: &Id, reason: &str) -> String {
    notification("notifications/cancelled", &json!({ "requestId": id.json(), "reason": reason }))
}

/// A tool's error is a result, because clients must show those to the model.
pub fn refusal(id: &Id, method: &str, modern: bool, text: &str) -> String {
    if method != "tools/call" {
        return error(Some(id), REFUSED, text);
    }
    result(id, modern, json!({ "content": [{ "type": "text", "text": text }], "isError": true }))
}

/// What the sender of a rejected line is told. A reply gets no answer.
pub fn rejection(rejection: &Rejection) -> Vec<String> {
    let Rejection { code, ids, has_method, .. } = rejection;
    let text = format!("sneck: [unreadable] {}", rejection.why);
    if *has_method && !ids.is_empty() {
        ids.iter().map(|id| error(Some(id), *code, &text)).collect()
    } else if ids.is_empty() {
        vec![error(None, *code, &text)]
    } else {
        Vec::new()
    }
}
