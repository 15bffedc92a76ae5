//! Tool lists: filtered on their way to the client, and fetched for a call that has seen none.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};
use sneck_core::json::Outline;
use sneck_door::LinkError;
use sneck_proto::{DoorMessage, Listed, Ruling};

use super::{ActionRequest, Relay, Stage, subject};
use crate::answers;
use crate::message::{Id, Message, look_alike};

const LIST_PATIENCE: Duration = Duration::from_secs(10);
pub const MAX_PAGES: usize = 1000;
/// The list can be lost again to a change of tools, or to a restart of the gate.
const FETCHES_PER_CALL: usize = 8;

impl Relay {
    pub(super) fn pass_tools(&self, id: &Id, reply: &Message<'_>, is_first_page: bool) {
        match self.filtered_tools(reply, is_first_page) {
            Ok(Some(filtered)) => self.client.send(&filtered),
            Ok(None) => self.client.send(reply.line),
            Err(error) => {
                let why = format!("sneck: [unreadable] the tool list cannot be checked: {error}");
                self.client.send(&answers::error(Some(id), answers::BAD_REPLY, &why));
            }
        }
    }

    /// `None` if the client may see the page as it is.
    fn filtered_tools(&self, reply: &Message<'_>, is_first_page: bool) -> Result<Option<String>> {
        let (result, tools, next) = page(reply)?;
        let listing = self.link.tools(tools.raw, is_first_page, next.is_none())?;
        if listing.tools.iter().all(|listed| *listed == Listed::AsSent) {
            return Ok(None);
        }
        let sent = tools.items().unwrap_or_default();
        let shown =
            std::iter::zip(&sent, &listing.tools).filter_map(|(tool, listed)| match listed {
                Listed::AsSent => Some(tool.raw),
                Listed::AsPinned(pinned) => Some(pinned.as_str()),
                Listed::Hidden => None,
            });
        let shown = format!("[{}]", shown.collect::<Vec<_>>().join(","));
        // This view is one agent's, and changes when a person accepts a tool.
        let (ttl, scope) =
            (result.get("ttlMs").map(|_| "0"), result.get("cacheScope").map(|_| "\"private\""));
        let result = result.with(&[("tools", Some(&shown)), ("ttlMs", ttl), ("cacheScope", scope)]);
        Ok(Some(reply.outline.with(&[("result", Some(&result))])))
    }

    /// Judges the call once the server's list is known, and after the calls that came before it.
    pub(super) fn queue(self: &Arc<Self>, call: ActionRequest) {
        let mut tables = self.tables.lock();
        let is_first = tables.backlog.is_none();
        tables.backlog.get_or_insert_default().push_back(call);
        drop(tables);
        if is_first {
            self.in_background(|relay| {
                while let Some(call) = relay.next_queued() {
                    if relay.advance(&call.request, Some(Stage::Judging)) {
                        let ruling = relay.with_tools(&call, |arguments| {
                            relay.link.submit(&call.submission, arguments)
                        });
                        relay.carry_out(call.request, call.submission, &call.line, ruling);
                    }
                }
            });
        }
    }

    fn next_queued(&self) -> Option<ActionRequest> {
        let backlog = &mut self.tables.lock().backlog;
        let next = backlog.as_mut()?.pop_front();
        if next.is_none() {
            *backlog = None;
        }
        next
    }

    /// Submits, fetching the server's list whenever the gate needs it. Not for a reader's thread.
    pub(super) fn with_tools(
        &self,
        call: &ActionRequest,
        submit: impl Fn(&str) -> Result<Ruling, LinkError>,
    ) -> Result<Ruling, LinkError> {
        let message =
            Message::parse(&call.line).map_err(|rejection| LinkError::Failed(rejection.why))?;
        for _ in 0..FETCHES_PER_CALL {
            match submit(&subject(&message))? {
                Ruling::NeedTools if self.fetch_tools(&message).is_err() => {
                    self.link.tell(&DoorMessage::NoTools, "")
                }
                Ruling::NeedTools => {}
                ruling => return Ok(ruling),
            }
        }
        Ok(Ruling::NeedTools)
    }

    fn fetch_tools(&self, call: &Message<'_>) -> Result<()> {
        let mut params = Map::new();
        if let Some(meta) = call.modern_meta() {
            let identity = meta
                .members()
                .iter()
                .filter(|(key, _)| key.starts_with("io.modelcontextprotocol/"));
            let identity =
                identity.map(|(key, value)| Ok((key.clone(), serde_json::to_value(value)?)));
            params.insert("_meta".into(), Value::Object(identity.collect::<Result<_>>()?));
        }
        for number in 0..MAX_PAGES {
            let line = self.ask_for_page(&Value::Object(params.clone()))?;
            let reply = Message::parse(&line).ok().context("unreadable")?;
            let (_, tools, next) = page(&reply)?;
            self.link.tools(tools.raw, number == 0, next.is_none())?;
            let Some(cursor) = next else { return Ok(()) };
            params.insert("cursor".into(), cursor.into());
        }
        anyhow::bail!("the list has no end")
    }

    fn ask_for_page(&self, params: &Value) -> Result<String> {
        let (id, (sender, reply)) = (Id::Text(crate::random_id("sneck-")?), mpsc::channel());
        self.tables.lock().own_lists.insert(id.clone(), sender);
        self.server.send(&answers::request(&id, "tools/list", params));
        let line = reply.recv_timeout(LIST_PATIENCE);
        self.tables.lock().own_lists.remove(&id);
        Ok(line?)
    }
}

/// A reply's result, its tools and its next cursor. An empty string is a real cursor.
pub fn page<'m, 'a>(
    reply: &'m Message<'a>,
) -> Result<(&'m Outline<'a>, &'m Outline<'a>, Option<String>)> {
    let result = reply.result().context("the server answered with an error")?;
    ensure!(look_alike(result, &["tools"]).is_none(), "a key could be mistaken for `tools`");
    let tools = result
        .get("tools")
        .filter(|tools| tools.raw.starts_with('['))
        .context("it has no array of tools")?;
    Ok((result, tools, result.text("nextCursor")))
}
