//! What a door's server lists, held against its pins.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use sneck_core::text::{shortened, visible};
use sneck_core::{CallKind, Egress, Json, ToolName};
use sneck_policy::{Standing, tool_allowed};
use sneck_proto::{DoorKind, Listed, Listing, Server, Submission};

use super::Door;
use crate::Gate;
use crate::pins::{self, Offered, PinSet, Upgrade};

#[derive(Default)]
pub(super) struct Tools {
    set: Option<i64>,
    offered: HashMap<String, Arc<Offered>>,
    list: List,
}

#[derive(Default, PartialEq)]
enum List {
    #[default]
    Unseen,
    Begun,
    Whole,
    Unavailable,
}

impl Tools {
    pub(super) fn cannot_be_listed(&mut self) {
        self.list = List::Unavailable;
    }

    pub(super) fn forget(&mut self) {
        self.offered.clear();
        self.list = List::Unseen;
    }
}

pub(super) struct ToolAccess {
    pub standing: Standing,
    pub offered: Option<Arc<Offered>>,
    pub upgrade: Option<Upgrade>,
}

impl Door<'_> {
    /// `None` if the server's list is needed first.
    pub(super) fn access(&mut self, submission: &Submission) -> Result<Option<ToolAccess>> {
        let bare = |standing| Ok(Some(ToolAccess { standing, offered: None, upgrade: None }));
        if submission.kind == CallKind::Connection(Egress::Unlisted) {
            return bare(Standing::OutsideAllowHost);
        }
        let (CallKind::Tool, DoorKind::Mcp, Some(server)) =
            (submission.kind, self.hello.door, &self.hello.server)
        else {
            return bare(Standing::Granted);
        };
        let (pins, store, name) = (&self.gate.pins, &self.gate.store, &submission.tool.name);
        if !tool_allowed(&server.allowed_tools, name) {
            return bare(Standing::OutsideAllowTool);
        }
        if let (Some(offered), Some(id)) = (self.tools.offered.get(name), self.tools.set) {
            let set = pins.get(store, id)?;
            let standing = match set.standing(name, offered) {
                Standing::Changed(hint) => Standing::Changed(self.gate.home.in_hints(&hint)),
                standing => standing,
            };
            let upgrade = matches!(standing, Standing::Changed(_)).then(|| set.upgrade(id));
            return Ok(Some(ToolAccess { standing, offered: Some(Arc::clone(offered)), upgrade }));
        }
        if matches!(self.tools.list, List::Unseen | List::Begun) {
            return Ok(None);
        }
        let (id, has_list) = (self.pin_set(server, &[])?, self.tools.list == List::Whole);
        bare(pins.update(store, id, |set| set.standing_unlisted(name, has_list))?)
    }

    fn pin_set(&self, server: &Server, names: &[&str]) -> Result<i64> {
        if let Some(id) = self.tools.set {
            return Ok(id);
        }
        let (Gate { pins, store, .. }, surroundings) = (self.gate, &self.hello.surroundings);
        let place = crate::hash_of(&[
            &self.hello.agent,
            surroundings.project().unwrap_or(&surroundings.cwd),
        ]);
        let id = pins.set_for(store, server, &place, names)?;
        pins::note_user(store, id, &place, &self.agent, &server.allowed_tools)?;
        self.presence.held_to(id);
        Ok(id)
    }

    pub(super) fn take_tools(
        &mut self,
        page: &str,
        first_page: bool,
        last_page: bool,
    ) -> Result<Listing> {
        let server = self.hello.server.as_ref().context("this door has no server")?;
        let Json::Array(definitions) = Json::parse(page)? else {
            anyhow::bail!("the tools are no list")
        };
        let page: Vec<_> =
            definitions.into_iter().map(|json| Arc::new(Offered::new(json))).collect();
        let names: Vec<&str> =
            page.iter().filter_map(|offered| offered.definition.json.text("name")).collect();
        let id = self.pin_set(server, &names)?;
        if first_page {
            self.tools.forget();
            self.tools.list = List::Begun;
        }
        self.tools.set = Some(id);
        let whole = last_page && self.tools.list == List::Begun;
        let in_force = self.gate.policies.current(&self.gate.store);
        let (agent, home_option) = (&self.hello.agent, &self.gate.home_option);
        let (offered, mut seen) = (&mut self.tools.offered, std::collections::HashSet::new());

        let listing = self.gate.pins.update(&self.gate.store, id, |set| {
            let mut listing = Listing { tools: Vec::new(), notices: Vec::new(), notify: false };
            for tool in &page {
                // Of two tools with one name, the client could show one while the other is judged.
                let Some(name) = tool.definition.json.text("name").filter(|name| seen.insert(*name)) else {
                    listing.tools.push(Listed::Hidden);
                    continue;
                };
                let is_news = set.sight(name, tool);
                offered.insert(name.to_owned(), Arc::clone(tool));
                let full_name = ToolName::new(&server.name, name);
                if !tool_allowed(&server.allowed_tools, name) || !in_force.policy.lists(agent, &full_name) {
                    listing.tools.push(Listed::Hidden);
                    continue;
                }
                let (listed, notice) = present(set, name, tool);
                listing.tools.push(listed);
                if let Some(notice) = notice {
                    let tool = crate::stored_name(&full_name.to_string());
                    let way_out = format!("See `sneck{home_option} pins`, then `sneck{home_option} pins accept {tool}`");
                    listing.notices.push(visible(&format!("{tool} {notice}. {way_out}")).into_owned());
                    listing.notify |= is_news && in_force.policy.settings().approvals.notify;
                }
            }
            set.complete |= whole && !offered.is_empty();
            listing
        })?;
        if whole {
            self.tools.list = List::Whole;
        }
        Ok(listing)
    }
}

/// What the client sees of a tool, and what the person is told about it.
fn present(set: &PinSet, name: &str, tool: &Offered) -> (Listed, Option<String>) {
    let pinned = set.tools.get(name).and_then(|pin| pin.pinned.as_ref());
    match (set.standing(name, tool), pinned) {
        (Standing::Granted, _) => (Listed::AsSent, None),
        (Standing::Changed(_), Some(pinned)) => (
            Listed::AsPinned(pinned.text.clone()),
            Some("has changed since it was pinned, so calling it asks".into()),
        ),
        (Standing::Poisoned(why), _) => (
            Listed::Hidden,
            Some(format!("is hidden, as its definition looks poisoned: {}", shortened(&why, 300))),
        ),
        (Standing::Rejected, _) => (Listed::Hidden, None),
        _ => (Listed::Hidden, Some("is hidden, as it is new since its server was pinned".into())),
    }
}
