//! Lists, asked of every server and merged into one page.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde_json::{Map, Value, json};
use sneck_core::json::Outline;
use sneck_core::text::{shortened, visible};

use super::era::Greeting;
use super::list::{Item, List, quoted};
use super::member::Stage;
use super::{FOR_THE_FIRST, FOR_THE_NEXT, Hub, MemberId, Request, Tables};
use crate::answers;
use crate::message::{METHOD_NOT_FOUND, Message, SUBSCRIPTION};
use crate::relay::listing::MAX_PAGES;

const PAGE_LIMIT: Duration = Duration::from_secs(60);
/// Of one server's list, so that it cannot make the merged one too long to be read.
const MAX_LIST_BYTES: usize = 8 << 20;

impl Hub {
    pub(super) fn answer_list(self: &Arc<Self>, request: &Request, list: List, params: &Value) {
        self.refresh(list, params);
        let (items, key) = (self.tables.lock().merged(list), list.words().1);
        let hints = match request.is_modern {
            // This view is one agent's, and changes as servers come and go.
            true => r#","resultType":"complete","ttlMs":0,"cacheScope":"private""#,
            false => "",
        };
        let (id, items) = (request.id.json(), items.join(","));
        let line =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"{key}":[{items}]{hints}}}}}"#);
        self.reply(request, &line);
    }

    /// Asks every server anew. Of one that is late, the last list stands until its answer comes.
    pub(super) fn refresh(self: &Arc<Self>, list: List, params: &Value) {
        self.wait_for_members(|_| false);
        let asked: Vec<_> = self.change(|tables| {
            tables.has_listed = true;
            let ready = tables.listed().filter(|member| member.stage == Stage::Ready);
            ready
                .filter(|it| it.offers(list.capability()))
                .map(|it| (it.id, it.is_lagging))
                .collect()
        });
        let ((sender, answers), mut awaited) = (mpsc::channel(), Vec::new());
        for (id, is_lagging) in asked {
            awaited.extend((!is_lagging).then_some(id));
            let (sender, params) = (sender.clone(), params.clone());
            self.in_background(move |hub| {
                let (was_lagging, has_changed) = hub.fetch(id, list, params);
                let _gave_up = sender.send(id);
                if has_changed && (is_lagging || was_lagging) {
                    hub.announce(|changed| changed.capability() == list.capability());
                }
            });
        }
        drop(sender);
        let mut patience = FOR_THE_FIRST;
        while !awaited.is_empty()
            && let Ok(answered) = answers.recv_timeout(patience)
        {
            awaited.retain(|id| *id != answered);
            patience = FOR_THE_NEXT;
        }
        for member in self.tables.lock().members.iter_mut().filter(|it| awaited.contains(&it.id)) {
            tracing::warn!("`{}` is slow to give its list", visible(&member.entry.server.name));
            member.is_lagging = true;
        }
    }

    /// Tells whether the member had been given up on, and whether its list has changed.
    fn fetch(&self, id: MemberId, list: List, params: Value) -> (bool, bool) {
        let fetched = self.pages(id, list, params);
        let mut tables = self.tables.lock();
        let Ok(member) = tables.running(id) else { return (false, false) };
        match fetched {
            Ok(items) => {
                let has_changed = member.items(list) != items;
                member.lists.insert(list, items);
                (std::mem::take(&mut member.is_lagging), has_changed)
            }
            Err(why) => {
                let (name, method) = (&member.entry.server.name, list.words().0);
                let why = sneck_flow::redact_text(&shortened(&why, 500)).into_string();
                tracing::warn!("{}", visible(&format!("`{name}` failed at {method}: {why}")));
                (false, false)
            }
        }
    }

    fn pages(&self, id: MemberId, list: List, params: Value) -> Result<Vec<Item>, String> {
        let ((method, key, _), mut items, mut bytes) = (list.words(), Vec::new(), 0);
        let mut params = if let Value::Object(params) = params { params } else { Map::new() };
        for _ in 0..MAX_PAGES {
            let (request, send) =
                (Value::from(params.clone()), |it: &str| self.deliver(id, None, it));
            let line = self.ask(id, (method, &request), PAGE_LIMIT, send, |_| false)?;
            let line = line.ok_or("it did not answer in time")?;
            bytes += line.len();
            if bytes > MAX_LIST_BYTES {
                return Err("its list is over the limit of 8 MiB".into());
            }
            let reply = Message::parse(&line).map_err(|rejection| rejection.why)?;
            let Some(result) = reply.result() else {
                let why = reply.outline.get("error").and_then(|error| error.text("message"));
                let has_none = reply.error_code() == Some(METHOD_NOT_FOUND);
                return if has_none { Ok(Vec::new()) } else { Err(why.unwrap_or_default()) };
            };
            let page = result.get(key).and_then(Outline::items).unwrap_or_default();
            items.extend(page.iter().filter_map(|item| list.item(item)));
            let Some(cursor) = result.text("nextCursor") else { return Ok(items) };
            params.insert("cursor".into(), cursor.into());
        }
        Err("its list has no end".into())
    }

    /// Tells the client that these lists have changed, in the way of its era.
    pub(super) fn announce(&self, has_changed: impl Fn(List) -> bool) {
        let (mut tables, mut lines) = (self.tables.lock(), Vec::new());
        for list in
            [List::Tools, List::Prompts, List::Resources].into_iter().filter(|it| has_changed(*it))
        {
            tables.knows_resources &= list != List::Resources;
            let method = format!("notifications/{}/list_changed", list.capability());
            if tables.has_listed && matches!(tables.greeting, Some(Greeting::Session(_))) {
                lines.push(answers::notification(&method, &json!({})));
            }
            let wish = format!("{}ListChanged", list.capability());
            for (id, listen) in &tables.listens {
                let listen = Message::parse(listen).ok();
                let wished = listen.as_ref().and_then(|it| it.param("notifications")?.get(&wish));
                let params = json!({ "_meta": { SUBSCRIPTION: id.json() } });
                let is_wished = wished.is_some_and(|it| it.raw == "true");
                lines.extend(is_wished.then(|| answers::notification(&method, &params)));
            }
        }
        drop(tables);
        lines.iter().for_each(|line| self.client.send(line));
    }
}

impl Tables {
    /// Each item under the name by which the client reaches just that one.
    fn merged(&self, list: List) -> Vec<String> {
        let mut listers = HashMap::<&str, usize>::new();
        for member in self.listed().filter(|_| list.has_uris()) {
            let uris: HashSet<_> = member.items(list).iter().map(|it| it.name.as_str()).collect();
            uris.into_iter().for_each(|uri| *listers.entry(uri).or_default() += 1);
        }
        let (mut merged, mut seen) = (Vec::new(), HashSet::new());
        for member in self.listed() {
            for item in member.items(list) {
                let is_shared = listers.get(item.name.as_str()).is_some_and(|count| *count > 1);
                let shown = member.shown(list, &item.name, is_shared);
                let leads_elsewhere =
                    self.by_prefix(list, &shown).is_some_and(|it| it.0 != member.id);
                if leads_elsewhere || !seen.insert(shown.clone()) {
                    let (server, name) = (&member.entry.server.name, shortened(&shown, 200));
                    let why = format!("`{name}` of `{server}` is left out: that name is taken");
                    tracing::warn!("{}", visible(&why));
                } else if let Ok(item) = Outline::parse(&item.json, 1) {
                    merged.push(item.with(&[(list.words().2, Some(&quoted(&shown)))]));
                }
            }
        }
        merged
    }
}
