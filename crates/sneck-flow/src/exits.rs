//! The ways by which an action's arguments leave the machine, or reach another server.

use sneck_core::text::is_this_machine;
use sneck_core::{Effect, EffectKind, Json, Tag, Target};

use crate::call::{TaggedAction, is_direct, is_open_world};
use crate::labels::is_shared_place;
use crate::words::{any_in, canonical, name_words};

/// From the least exposed to the most.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Exposure {
    /// The server sees the arguments of a read.
    Query,
    /// The server keeps them.
    Store,
    /// Nothing is known of what the tool does with them.
    Unknown,
    /// A link is followed, so its host sees the URL.
    Visit,
    /// A message, an upload, a payment, or a write where others read.
    Send,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Destination {
    Host(String),
    Recipient(String),
    /// The tool's own server, or wherever it passes things on to.
    Server,
}

#[derive(Clone, Debug)]
pub(crate) struct Outflow {
    pub effect: usize,
    pub way: Exposure,
    pub place: Destination,
}

const BODY_KEYS: &[&str] =
    &["body", "data", "content", "payload", "json", "form", "text", "message", "file", "files"];
const SENDING: &[&str] =
    &["post", "put", "send", "upload", "submit", "publish", "webhook", "notify"];
#[rustfmt::skip]
const SERVICES: &[&str] = &[
    "github", "gitlab", "bitbucket", "gitea", "drive", "gdrive", "onedrive", "dropbox", "box",
    "sharepoint", "nextcloud", "notion", "confluence", "s3", "gcs", "cloud", "remote", "ftp", "sftp",
];
const BROWSERS: &[&str] = &["browser", "playwright", "puppeteer", "chrome", "selenium"];
const PAGE_INPUT: &[&str] = &["type", "fill", "click", "press", "navigate"];

pub(crate) fn is_browser(words: &[String]) -> bool {
    any_in(words, BROWSERS) || any_in(words, PAGE_INPUT)
}

/// Whether the server's paths are those of a service, and not of this machine.
fn is_hosted(call: &TaggedAction) -> bool {
    is_open_world(call) || any_in(&name_words(&call.action.tool.server), SERVICES)
}

/// Whether the server is of a kind that answers from what this machine holds.
pub(crate) fn reads_this_machine(call: &TaggedAction) -> bool {
    let local = ["local", "filesystem", "git", "sqlite", "memory", "note", "obsidian"];
    !is_hosted(call) && any_in(&name_words(&call.action.tool.server), &local)
}

/// `page` is the host that the server's browser is on, if it has one.
pub(crate) fn exits(call: &TaggedAction, words: &[String], page: Option<&str>) -> Vec<Outflow> {
    let direct = is_direct(call);
    let effects = &call.action.effects;
    // A link in a message or a comment is not where the message goes.
    let is_message =
        any_in(words, &["message", "mail", "email", "comment", "issue", "reply", "tweet"]);
    let has_target = effects.iter().any(|effect| match effect.target {
        Some(Target::Host(_)) => !is_message,
        ref other => matches!(other, Some(Target::Recipient(_))),
    });
    let exit = |(index, effect): (usize, &Effect)| {
        let (way, place) = match (&effect.target, effect.kind) {
            (Some(Target::Recipient(name)), _) => {
                (Exposure::Send, Destination::Recipient(canonical(name)))
            }
            (Some(Target::Host(host)), _) => {
                (way_to_host(call, effect, words), Destination::Host(host.clone()))
            }
            (Some(Target::Unresolved(_)), EffectKind::Send) => {
                (way_to_host(call, effect, words), Destination::Server)
            }
            (Some(Target::Path(_)), _) if direct || !is_hosted(call) => return None,
            _ if has_target && !direct => return None,
            (_, kind) if kind != EffectKind::Read && page.is_some() && is_browser(words) => {
                (Exposure::Visit, Destination::Host(page?.to_owned()))
            }
            (_, EffectKind::Send | EffectKind::Spend) => {
                (way_to_host(call, effect, words), Destination::Server)
            }
            _ if direct => return None,
            (_, EffectKind::Write) if is_shared_place(words) => {
                (Exposure::Send, Destination::Server)
            }
            (_, EffectKind::Write | EffectKind::Exec) => (Exposure::Store, Destination::Server),
            (_, EffectKind::Read | EffectKind::Delete) => (Exposure::Query, Destination::Server),
            (_, EffectKind::Unknown) => (Exposure::Unknown, Destination::Server),
        };
        let stays = matches!(&place, Destination::Host(host) if is_this_machine(host));
        (!stays).then_some(Outflow { effect: index, way, place })
    };
    effects.iter().enumerate().filter_map(exit).collect()
}

fn way_to_host(call: &TaggedAction, effect: &Effect, words: &[String]) -> Exposure {
    let arguments = &call.action.arguments;
    let carries = if effect.command.is_empty() {
        let has_body =
            BODY_KEYS.iter().any(|key| arguments.get(key).is_some_and(|body| *body != Json::Null));
        let is_search = any_in(words, &["search", "websearch", "fetch", "webfetch"]);
        let changes =
            arguments.text("method").is_some_and(|method| !method.eq_ignore_ascii_case("get"));
        // What an unknown tool is given beside a link, it may send there.
        let mut texts = 0;
        arguments.for_each_string(&mut |_, text| texts += usize::from(!text.is_empty()));
        let may_send = call.unknown_effect().is_some() && texts > 1;
        let is_said_to_send = any_in(call.topic().get(..1).unwrap_or_default(), SENDING);
        has_body
            || changes
            || may_send
            || is_said_to_send
            || any_in(words, SENDING)
            || effect.target.is_none() && !is_search
    } else {
        effect.has(Tag::Upload) || effect.has(Tag::Publish) || effect.has(Tag::RemoteShell)
    };
    if carries || effect.kind == EffectKind::Spend { Exposure::Send } else { Exposure::Visit }
}

impl Outflow {
    /// For a reason: "… to example.com".
    pub fn shown(&self, call: &TaggedAction) -> String {
        let target = call.action.effects.get(self.effect).and_then(|effect| effect.target.as_ref());
        let name = match (&self.place, target) {
            (Destination::Recipient(_), Some(written)) => written.text(),
            (Destination::Host(name) | Destination::Recipient(name), _) => name,
            (Destination::Server, _) if is_direct(call) => "the network",
            (Destination::Server, _) => return format!("the server {}", call.action.tool.server),
        };
        sneck_core::text::visible(&sneck_core::text::shortened(name, 120)).into_owned()
    }
}
