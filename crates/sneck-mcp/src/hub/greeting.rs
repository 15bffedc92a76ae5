//! Agreeing on an era with the client, and with each server.
//!
//! Servers are greeted as the client greeted the hub. One that knows only the other era is spoken to
//! in that, as by a client with no capabilities, so that it has nothing to ask.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use sneck_core::Json;
use sneck_core::text::shortened;

use super::era::{Bridge, Greeting, TASKS, own_info, own_initialize, own_meta};
use super::member::Stage;
use super::{FOR_THE_FIRST, Hub, MemberId, Request, Tables};
use crate::answers::{self, PEER_GONE, REMOTE_FAULT};
use crate::message::{Id, METHOD_NOT_FOUND, Message, SERVER_INFO, STATELESS_REVISION};
use crate::relay::Relay;

/// Long enough for `npx` or `uvx` to fetch a server first.
const START_LIMIT: Duration = Duration::from_secs(120);
/// Some servers with sessions never answer `server/discover`.
const PROBE_LIMIT: Duration = Duration::from_secs(10);
const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

enum Greeted {
    Accepted(Json),
    Declined(String),
    Unanswered,
}

impl Greeted {
    /// Fails if the server has gone, or cannot be reached.
    fn read(reply: Option<&str>) -> Result<Self, String> {
        let Some(reply) = reply.and_then(|line| Message::parse(line).ok()) else {
            return Ok(Self::Unanswered);
        };
        if let Some(result) = reply.result().filter(|result| result.is_object()) {
            return Ok(Self::Accepted(result.decode()));
        }
        let error = reply.outline.get("error");
        let why = error.and_then(|error| error.text("message")).unwrap_or_default();
        // With these, a remote server turns down a request of the other era.
        let status = error.and_then(|error| error.get("data")?.get("status"));
        let is_of_the_era = status.is_some_and(|it| ["400", "404", "405"].contains(&it.raw));
        match reply.error_code() {
            Some(PEER_GONE | REMOTE_FAULT) if !is_of_the_era => Err(why),
            _ => Ok(Self::Declined(sneck_flow::redact_text(&shortened(&why, 500)).into_string())),
        }
    }

    fn result(self) -> Result<Json, String> {
        let why = match self {
            Self::Accepted(result) => return Ok(result),
            Self::Declined(why) => why,
            Self::Unanswered => "it did not answer in time".into(),
        };
        Err(format!("sneck: [server-gone] the server's greeting failed: {why}"))
    }
}

impl Hub {
    /// Notes what a request tells of the client's era. A session, once begun, is for good.
    pub(super) fn note_era(&self, request: &Request, message: &Message<'_>) {
        let mut tables = self.tables.lock();
        let is_probe = message.method == "server/discover";
        let greeting = match (&tables.greeting, request.is_modern) {
            (Some(Greeting::Session(_)), _) => return,
            (Some(Greeting::Stateless), true) if is_probe || !tables.is_probing => return,
            (Some(Greeting::Stateless), true) => None,
            (None, true) => Some(Greeting::Stateless),
            (_, false) if message.method == "ping" => return,
            (_, false) => {
                let params = message.params().filter(|_| message.method == "initialize");
                let params = params.and_then(|params| serde_json::from_str(params.raw).ok());
                tables.is_initialized |= params.is_none();
                Some(Greeting::Session(params.unwrap_or_else(own_initialize)))
            }
        };
        tables.is_probing = is_probe && request.is_modern;
        let is_new = greeting.is_some();
        tables.greeting = greeting.or(tables.greeting.take());
        for member in tables.members.iter_mut().filter(|it| !matches!(it.stage, Stage::Down(_))) {
            if is_new || member.stage == Stage::NeedsSession {
                (member.stage, member.is_awaited) = (Stage::Starting, true);
                member.backlog.get_or_insert_default();
            }
        }
        // A server that has let the probe wait is not waited for twice as long.
        let has_ready = tables.listed().any(|member| member.stage == Stage::Ready);
        if !has_ready {
            tables.patience = Some(Instant::now() + FOR_THE_FIRST);
        }
        drop(tables);
        self.changed.notify_all();
    }

    /// Waits while servers keep arriving, or until `is_enough`.
    pub(super) fn wait_for_members(&self, is_enough: impl Fn(&Tables) -> bool) {
        let mut tables = self.tables.lock();
        while tables.listed().any(|member| member.is_awaited) && !is_enough(&tables) {
            match tables.patience.filter(|patience| Instant::now() < *patience) {
                Some(patience) => _ = self.changed.wait_until(&mut tables, patience),
                None => tables.members.iter_mut().for_each(|member| member.is_awaited = false),
            }
        }
    }

    /// `None` if the client has chosen a session meanwhile. `skips_probe` lasts over a restart,
    /// since some servers with sessions die of `server/discover`.
    pub(super) fn greet(
        &self,
        id: MemberId,
        relay: &Arc<Relay>,
        greeting: &Greeting,
        skips_probe: &mut bool,
    ) -> Result<Option<(Json, Option<Bridge>)>, String> {
        let is_moot = |tables: &Tables| tables.greeting.as_ref() != Some(greeting);
        let ask = |method, params: &Value, limit| {
            let send = |line: &str| self.pass(relay, None, line);
            let reply = self.ask(id, (method, params), limit, send, is_moot)?;
            Greeted::read(reply.as_deref())
        };
        let probe = || ask("server/discover", &json!({ "_meta": own_meta() }), PROBE_LIMIT);
        if let Greeting::Session(params) = greeting {
            if self.tables.lock().running(id)?.bridge.is_some() {
                return Err("sneck: [server-gone] the client has begun a session".into());
            }
            return match ask("initialize", params, START_LIMIT)?.result() {
                Ok(result) => Ok(Some((result, None))),
                Err(why) => {
                    Ok(Some((probe()?.result().map_err(|_| why)?, Some(Bridge::ToStateless))))
                }
            };
        }
        if !std::mem::take(skips_probe) {
            *skips_probe = true;
            let probed = probe()?;
            *skips_probe = false;
            match probed {
                Greeted::Accepted(result) => return Ok(Some((result, None))),
                Greeted::Declined(_) => self.change(|tables| {
                    if tables.is_probing
                        && let Ok(member) = tables.running(id)
                    {
                        member.stage = Stage::NeedsSession;
                    }
                }),
                Greeted::Unanswered => {}
            }
        }
        let has_chosen = |tables: &mut Tables| (!tables.is_probing).then(|| is_moot(tables));
        if self.wait_on(id, None, has_chosen)? == Some(true) {
            return Ok(None);
        }
        let result = ask("initialize", &own_initialize(), START_LIMIT)?.result()?;
        Ok(Some((result, Some(Bridge::ToSession))))
    }

    /// What a member that has just been greeted would have been told, had it been there all along.
    pub(super) fn missed_by(
        &self,
        tables: &mut Tables,
        id: MemberId,
        bridge: Option<Bridge>,
    ) -> VecDeque<(Option<Id>, String)> {
        let (mut lines, mut requests) = (Vec::new(), Vec::new());
        match bridge {
            Some(Bridge::ToSession) => lines.push(INITIALIZED.to_owned()),
            Some(Bridge::ToStateless) => {
                let changes = json!({ "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true });
                requests.push(("subscriptions/listen", json!({ "notifications": changes })));
            }
            None => {
                lines.extend(tables.is_initialized.then(|| INITIALIZED.to_owned()));
                lines.extend(tables.listens.values().map(|listen| tables.listen_for(id, listen)));
                requests.extend(tables.log_level.clone().map(|level| ("logging/setLevel", level)));
                let subscribed = tables.member(id).into_iter().flat_map(|it| &it.subscribed);
                requests
                    .extend(subscribed.map(|uri| ("resources/subscribe", json!({ "uri": uri }))));
            }
        }
        let requests =
            requests.iter().map(|it| answers::request(&self.new_id(tables), it.0, &it.1));
        lines.into_iter().chain(requests).map(|line| (None, line)).collect()
    }

    pub(super) fn answer_initialize(&self, request: &Request, revision: &str) {
        self.wait_for_members(|_| false);
        let mut result = self.tables.lock().merged_greeting();
        result.insert("protocolVersion".into(), revision.into());
        result.insert("serverInfo".into(), own_info());
        self.reply(request, &answers::result(&request.id, false, result.into()));
    }

    /// If a server has only sessions, the client is sent to begin one, in which that can ask it things.
    pub(super) fn answer_discover(&self, request: &Request) {
        let needs_session = |tables: &Tables| {
            matches!(tables.greeting, Some(Greeting::Session(_)))
                || tables.listed().any(|member| member.stage == Stage::NeedsSession)
        };
        self.wait_for_members(needs_session);
        let tables = self.tables.lock();
        let line = if needs_session(&tables) {
            let why = "a server behind this hub needs a session; begin with `initialize`";
            answers::error(Some(&request.id), METHOD_NOT_FOUND, why)
        } else {
            let mut result = tables.merged_greeting();
            result.insert("supportedVersions".into(), json!([STATELESS_REVISION]));
            result.insert("ttlMs".into(), 0.into());
            result.insert("cacheScope".into(), "private".into());
            result.insert("_meta".into(), json!({ SERVER_INFO: own_info() }));
            answers::result(&request.id, true, result.into())
        };
        drop(tables);
        self.reply(request, &line);
    }
}

impl Tables {
    /// Whatever the hub can merge is offered from the start, since servers come and go.
    fn merged_greeting(&self) -> Map<String, Value> {
        let changing = json!({ "listChanged": true });
        let mut capabilities = json!({
            "tools": changing, "prompts": changing, "logging": {}, "completions": {},
            "resources": { "listChanged": true, "subscribe": true },
        });
        let (mut instructions, is_sole) = (Vec::new(), self.listed().count() == 1);
        for member in self.listed() {
            let own = serde_json::to_value(member.greeting.get("capabilities")).unwrap_or_default();
            let tasks = own.get("tasks").map(|it| json!({ "tasks": it }));
            let extension = own.get("extensions").and_then(|all| all.get(TASKS));
            let extension = extension.map(|it| json!({ "extensions": { TASKS: it } }));
            let routable = [tasks, extension, is_sole.then_some(own)].into_iter().flatten();
            routable
                .filter(|_| member.bridge.is_none())
                .for_each(|it| merge(&mut capabilities, it));
            let text = member.greeting.text("instructions");
            instructions.extend(text.map(|text| format!("## {}\n\n{text}", member.prefix)));
        }
        let mut result = Map::from_iter([("capabilities".to_owned(), capabilities)]);
        if !instructions.is_empty() {
            result.insert("instructions".into(), instructions.join("\n\n").into());
        }
        result
    }
}

/// Adds the members that `into` lacks, at any depth.
fn merge(into: &mut Value, more: Value) {
    let (Some(into), Value::Object(more)) = (into.as_object_mut(), more) else { return };
    for (key, value) in more {
        match into.get_mut(&key) {
            Some(present) => merge(present, value),
            None => _ = into.insert(key, value),
        }
    }
}
