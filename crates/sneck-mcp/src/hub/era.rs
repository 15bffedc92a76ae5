//! The protocol's two eras, and speaking to a server in the one that the client does not use.

use serde_json::{Value, json};

use crate::message::{
    CLIENT_CAPABILITIES, CLIENT_INFO, Message, PROTOCOL_VERSION, STATELESS_REVISION,
};

pub(super) const TASKS: &str = "io.modelcontextprotocol/tasks";

#[derive(Clone, PartialEq)]
pub(super) enum Greeting {
    Stateless,
    /// With the parameters of `initialize`.
    Session(Value),
}

/// The era of a member that does not know the client's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bridge {
    ToStateless,
    ToSession,
}

impl Bridge {
    /// A request as the member must get it, if that differs.
    pub fn request(self, line: &str) -> Option<String> {
        let message = Message::parse(line).ok().filter(|it| it.outline.get("id").is_some())?;
        let params = message.params().filter(|params| params.is_object());
        let own = own_meta();
        let values = [PROTOCOL_VERSION, CLIENT_CAPABILITIES, CLIENT_INFO].map(|key| {
            (key, own.get(key).filter(|_| self == Self::ToStateless).map(Value::to_string))
        });
        let changes = values.each_ref().map(|(key, value)| (*key, value.as_deref()));
        let meta = match params.and_then(|params| params.get("_meta")) {
            Some(meta) => meta.with(&changes),
            None if self == Self::ToStateless && !message.method.is_empty() => own.to_string(),
            None => return None,
        };
        let params = params.map_or_else(
            || format!(r#"{{"_meta":{meta}}}"#),
            |it| it.with(&[("_meta", Some(&meta))]),
        );
        Some(message.outline.with(&[("params", Some(&params))]))
    }
}

pub(super) fn own_info() -> Value {
    json!({ "name": "sneck", "version": sneck_proto::VERSION })
}

pub(super) fn own_meta() -> Value {
    json!({ PROTOCOL_VERSION: STATELESS_REVISION, CLIENT_CAPABILITIES: {}, CLIENT_INFO: own_info() })
}

pub(super) fn own_initialize() -> Value {
    json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": own_info() })
}
