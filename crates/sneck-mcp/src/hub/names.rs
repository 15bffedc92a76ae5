//! From a server's own names to those that the client knows, and back.
//!
//! Tools, prompts and tasks get their server's prefix. A resource keeps its URI, which results and
//! prose refer to, unless several servers list it.

use sneck_core::Json;
use sneck_core::json::Outline;
use sneck_core::text::matches;

use super::era::TASKS;
use super::list::{List, quoted};
use super::member::Member;
use super::{MemberId, Tables};
use crate::message::Message;

const SEPARATOR: &str = "__";
const SCHEME: &str = "sneck://";
/// Where a task's id can stand, below a request's parameters or a result.
const TASK_HOLDERS: [&str; 3] = ["task", "_meta", "io.modelcontextprotocol/related-task"];

impl Member {
    /// The name that leads to this member whatever the others list.
    pub fn qualified(&self, list: List, name: &str) -> String {
        match list.has_uris() {
            true => format!("{SCHEME}{}/{name}", self.prefix),
            false => format!("{}{SEPARATOR}{name}", self.prefix),
        }
    }

    pub fn unqualified<'a>(&self, list: List, shown: &'a str) -> Option<&'a str> {
        match list {
            _ if list.has_uris() => {
                shown.strip_prefix(SCHEME)?.strip_prefix(&self.prefix)?.strip_prefix('/')
            }
            List::Tools | List::Prompts if !self.entry.is_prefixed => None,
            _ => shown.strip_prefix(&self.prefix)?.strip_prefix(SEPARATOR),
        }
    }

    /// The name under which it is listed. `is_shared`: another member lists that URI too.
    pub fn shown(&self, list: List, name: &str, is_shared: bool) -> String {
        let is_qualified = match list {
            List::Tools | List::Prompts => self.entry.is_prefixed,
            List::Tasks => true,
            // No server can pass a resource off as another's.
            List::Resources | List::Templates => is_shared || name.starts_with(SCHEME),
        };
        if is_qualified { self.qualified(list, name) } else { name.to_owned() }
    }

    fn has_tasks(&self) -> bool {
        let capabilities = self.greeting.get("capabilities");
        capabilities
            .and_then(|it| it.get("tasks").or_else(|| it.get("extensions")?.get(TASKS)))
            .is_some()
    }

    pub fn has(&self, list: List, name: &str) -> bool {
        self.items(list).iter().any(|item| item.name == name)
    }
}

/// The one member for which `is_it` holds.
fn only<'a>(
    members: impl Iterator<Item = &'a Member>,
    is_it: impl Fn(&Member) -> bool,
) -> Option<MemberId> {
    let mut found = members.filter(|member| is_it(member));
    found.next().filter(|_| found.next().is_none()).map(|member| member.id)
}

impl Tables {
    /// A hub of one server passes on what it could not otherwise place.
    pub(super) fn sole(&self) -> Option<MemberId> {
        only(self.listed(), |_| true)
    }

    /// The member with the longest prefix that fits, and its own name for the thing.
    pub(super) fn by_prefix<'a>(&self, list: List, shown: &'a str) -> Option<(MemberId, &'a str)> {
        let fitting = self.listed().filter_map(|it| Some((it.id, it.unqualified(list, shown)?)));
        fitting.min_by_key(|(_, name)| name.len())
    }

    /// `is_fresh`: the lists have just been asked for, so there is no more to learn from them.
    pub(super) fn owner<'a>(
        &self,
        list: List,
        shown: &'a str,
        is_fresh: bool,
    ) -> Option<(MemberId, &'a str)> {
        let bare = || match list {
            List::Tasks => only(self.listed(), Member::has_tasks),
            List::Resources | List::Templates => self.owner_of_uri(shown, is_fresh),
            List::Tools | List::Prompts => {
                let unprefixed = self.listed().filter(|member| !member.entry.is_prefixed);
                let lister = unprefixed.clone().find(|member| member.has(list, shown));
                lister.map(|member| member.id).or_else(|| only(unprefixed, |_| true))
            }
        };
        self.by_prefix(list, shown).or_else(|| Some((self.sole().or_else(bare)?, shown)))
    }

    fn owner_of_uri(&self, uri: &str, is_fresh: bool) -> Option<MemberId> {
        if !is_fresh && !self.knows_resources {
            return None;
        }
        let lists = |it: &Member| it.has(List::Resources, uri) || it.has(List::Templates, uri);
        let fits = |member: &Member| {
            let templates = member.items(List::Templates).iter();
            templates.map(|template| pattern(&template.name)).any(|pattern| matches(&pattern, uri))
        };
        let has_scheme = |member: &Member| {
            let all = member.items(List::Resources).iter().chain(member.items(List::Templates));
            all.map(|item| item.name.split(':').next()).any(|it| it == uri.split(':').next())
        };
        let has_any = |member: &Member| member.greeting != Json::Null && member.offers("resources");
        let linked = self.links.get(uri);
        let has_linked = |member: &Member| Some(&member.id) == linked;
        // The best sign that any member shows decides, and a link decides between several.
        let signs: [&dyn Fn(&Member) -> bool; 5] =
            [&lists, &fits, &has_linked, &has_scheme, &has_any];
        let sign = signs.into_iter().find(|sign| self.listed().any(sign))?;
        only(self.listed(), sign).or_else(|| only(self.listed(), |it| sign(it) && has_linked(it)))
    }

    /// A `subscriptions/listen` with just those of its resources that may be this member's.
    pub(super) fn listen_for(&self, id: MemberId, line: &str) -> String {
        let narrowed = || {
            let listen = Message::parse(line).ok()?;
            let wishes = listen.param("notifications")?;
            let uris = wishes.get("resourceSubscriptions")?.decode();
            let own = uris.items().iter().filter_map(Json::as_str).filter_map(|uri| {
                let (owner, uri) = self.owner(List::Resources, uri, true).unwrap_or((id, uri));
                (owner == id).then(|| Json::from(uri))
            });
            let own = Json::Array(own.collect()).to_string();
            let wishes = wishes.with(&[("resourceSubscriptions", Some(&own))]);
            let params = listen.params()?.with(&[("notifications", Some(&wishes))]);
            Some(listen.outline.with(&[("params", Some(&params))]))
        };
        narrowed().unwrap_or_else(|| line.to_owned())
    }
}

/// A URI template with `*` for each expression.
fn pattern(template: &str) -> String {
    let literals = template.split('{').map(|part| part.split_once('}').map_or(part, |it| it.1));
    Vec::from_iter(literals).join("*")
}

/// Parameters or a result with each task's id renamed; `None` if they name no task.
pub(super) fn with_tasks(object: &Outline<'_>, rename: &dyn Fn(&str) -> String) -> Option<String> {
    let mut changes =
        Vec::from_iter(object.text("taskId").map(|id| ("taskId", quoted(&rename(&id)))));
    for key in TASK_HOLDERS {
        let holder = object.get(key).filter(|holder| holder.raw.contains("taskId"));
        let renamed = holder.and_then(|it| with_tasks(&Outline::parse(it.raw, 1).ok()?, rename));
        changes.extend(renamed.map(|renamed| (key, renamed)));
    }
    let changes = Vec::from_iter(changes.iter().map(|(key, value)| (*key, Some(value.as_str()))));
    (!changes.is_empty()).then(|| object.with(&changes))
}
