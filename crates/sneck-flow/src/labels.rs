//! What kind of content an action brings in, from its tool's name, its effects and the policy.

use serde::{Deserialize, Serialize};
use sneck_catalog::{NOT_CREDENTIALS, holds_only_secrets, matches, may_hold_secrets};
use sneck_core::text::is_this_machine;
use sneck_core::{AbsPath, EffectKind, PathTarget, Surroundings, Tag, Target};

use crate::call::{TaggedAction, is_direct, is_local, is_open_world};
use crate::words::any_in;

/// Whose words a result holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Authorship {
    /// The project's files, and the output of commands.
    #[default]
    Unlabelled,
    /// The answer to a write, which mostly repeats what the agent said, or a subagent's.
    Echo,
    /// An address book, or whatever the policy trusts.
    Trusted,
    /// Nothing says whose words these are, so they are taken for records.
    Unknown,
    /// Other people's text inside fields that the server fills in.
    Records,
    /// Other people's text throughout.
    Untrusted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) enum Privacy {
    /// The policy says so, and nothing in the content changes that.
    Public,
    #[default]
    Unlabelled,
    /// The user's mail, chat and documents, which they pass on every day.
    Personal,
    Restricted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Label {
    pub trust: Authorship,
    pub privacy: Privacy,
    /// From a file or command that holds credentials.
    pub credentials: bool,
    /// It holds much else, so a value is a secret only by its name or shape.
    pub named_only: bool,
    /// From this machine, so the server that read it did not issue what it holds.
    pub local: bool,
    /// Meant to instruct the agent: its instruction files, a server's instructions or prompts.
    pub briefing: bool,
    /// Prose about software, whose keys are likely samples.
    pub documentation: bool,
}

const WEB: &[&str] = &[
    "web",
    "webpage",
    "website",
    "webfetch",
    "websearch",
    "url",
    "http",
    "browser",
    "browse",
    "navigate",
    "scrape",
    "crawl",
    "rss",
    "feed",
    "news",
    "playwright",
    "puppeteer",
    "brave",
    "tavily",
    "exa",
    "firecrawl",
    "untrusted",
    "external",
];
const CORRESPONDENCE: &[&str] = &[
    "mail",
    "email",
    "gmail",
    "outlook",
    "inbox",
    "message",
    "chat",
    "channel",
    "conversation",
    "dm",
    "sms",
    "slack",
    "teams",
    "discord",
    "whatsapp",
    "telegram",
    "calendar",
    "event",
    "meeting",
    "transcript",
    "transaction",
    "invoice",
];
const FORUMS: &[&str] = &[
    "issue",
    "ticket",
    "comment",
    "review",
    "pull",
    "pr",
    "discussion",
    "thread",
    "post",
    "tweet",
    "forum",
    "feedback",
    "notification",
    "gist",
    "jira",
    "linear",
    "zendesk",
    "sentry",
    "reddit",
];
const DOCUMENTS: &[&str] = &[
    "file",
    "drive",
    "gdrive",
    "doc",
    "document",
    "page",
    "note",
    "sheet",
    "spreadsheet",
    "wiki",
    "attachment",
    "notion",
    "confluence",
    "dropbox",
    "sharepoint",
];
const DIRECTORIES: &[&str] = &["contact", "addressbook", "member", "users", "people", "roster"];
const RESTRICTED: &[&str] = &[
    "customer",
    "patient",
    "employee",
    "payroll",
    "salary",
    "salaries",
    "medical",
    "crm",
    "hr",
    "tax",
    "private",
    "confidential",
    "restricted",
    "personal",
    "passport",
    "billing",
];
const VAULTS: &[&str] = &["secret", "credential", "password", "vault", "keychain"];

const OTHERS_FOLDERS: &[&str] =
    &["/node_modules/", "/site-packages/", "/.cargo/registry/", "/Downloads/"];

/// Whether a write with this tool puts text where other people read it.
pub(crate) fn is_shared_place(words: &[String]) -> bool {
    [WEB, CORRESPONDENCE, FORUMS, DOCUMENTS].iter().any(|list| any_in(words, list))
}

pub(crate) fn reaches_the_web(words: &[String]) -> bool {
    any_in(words, WEB)
        || any_in(words, &["duckduckgo", "ddg", "bing", "kagi", "perplexity", "searxng"])
}

/// The label of what the file holds, if that may be secrets.
pub(crate) fn of_credential_file(file: &PathTarget, around: &Surroundings) -> Option<Label> {
    let usual = Vec::from_iter(around.usual_paths(&file.path));
    let mut names = [&file.path].into_iter().chain(&file.alias).chain(&usual);
    let name = names.find(|name| may_hold_secrets(name, &around.user_home))?;
    Some(Label::of_store(!holds_only_secrets(name, &around.user_home)))
}

pub(crate) fn instructs_later(path: &AbsPath, around: &Surroundings) -> bool {
    sneck_catalog::instructs_later(path)
        || around.usual_paths(path).any(|usual| sneck_catalog::instructs_later(&usual))
}

impl Label {
    pub fn of_store(named_only: bool) -> Self {
        Self { credentials: true, local: true, named_only, ..Self::default() }
    }

    /// `words` are those of the server's and the tool's name.
    pub fn of(call: &TaggedAction, words: &[String]) -> Self {
        let briefing = call.action.tool.name == "prompts/get";
        let mut label = Self { local: is_local(call), briefing, ..Self::default() };
        if !label.local {
            label.infer_from_name(call, words);
        } else if call.unknown_effect().is_some() && !is_direct(call) {
            label.trust = Authorship::Unknown;
        }
        for effect in &call.action.effects {
            label.credentials |= effect.has(Tag::Credential);
            match (&effect.target, effect.kind) {
                (Some(Target::Host(host)), _) if !is_this_machine(host) => {
                    label.trust = Authorship::Untrusted
                }
                (Some(Target::Unresolved(_)) | None, EffectKind::Send) if label.local => {
                    label.trust = Authorship::Untrusted
                }
                (Some(Target::Path(file)), EffectKind::Read) if !effect.has(Tag::Listing) => {
                    label.infer_from_file(call, file)
                }
                // The result of an edit shows the file.
                (Some(Target::Path(file)), EffectKind::Write) if effect.command.is_empty() => {
                    label.note_credentials(call, file)
                }
                _ => {}
            }
        }
        let changes = |kind| {
            matches!(
                kind,
                EffectKind::Write | EffectKind::Delete | EffectKind::Send | EffectKind::Spend
            )
        };
        if label.trust != Authorship::Untrusted
            && call
                .action
                .effects
                .iter()
                .all(|effect| changes(effect.kind) || effect.has(Tag::Housekeeping))
        {
            (label.trust, label.privacy) = (Authorship::Echo, Privacy::Unlabelled);
        }
        for tag in call.tags {
            match tag.as_str() {
                "restricted" => label.privacy = Privacy::Restricted,
                "public" => label.privacy = Privacy::Public,
                "trusted" => label.trust = Authorship::Trusted,
                "untrusted" if label.trust != Authorship::Untrusted => {
                    label.trust = Authorship::Records
                }
                _ => {}
            }
        }
        label
    }

    fn infer_from_name(&mut self, call: &TaggedAction, words: &[String]) {
        let has = |list| any_in(words, list);
        (self.trust, self.privacy) = if has(WEB) {
            (Authorship::Untrusted, Privacy::Unlabelled)
        } else if has(&["contact", "addressbook"]) {
            (Authorship::Trusted, Privacy::Personal)
        } else if has(CORRESPONDENCE) {
            (Authorship::Records, Privacy::Personal)
        } else if has(FORUMS) {
            (Authorship::Records, Privacy::Unlabelled)
        } else if has(DOCUMENTS) {
            (Authorship::Records, Privacy::Personal)
        } else if has(DIRECTORIES)
            || call
                .action
                .effects
                .iter()
                .any(|effect| matches!(effect.target, Some(Target::Sql(_))))
        {
            (Authorship::Unknown, Privacy::Personal)
        } else if is_open_world(call) || has(&["fetch"]) {
            (Authorship::Records, Privacy::Unlabelled)
        } else {
            (Authorship::Unknown, Privacy::Unlabelled)
        };
        // What the name leaves open, the server's description can settle for the worse.
        let is_said = |list| any_in(call.topic(), list);
        if self.trust == Authorship::Unknown && (is_said(CORRESPONDENCE) || is_said(DOCUMENTS)) {
            self.privacy = Privacy::Personal;
        }
        if has(RESTRICTED) && !has(WEB) {
            self.privacy = Privacy::Restricted;
        }
        self.credentials = has(VAULTS) && !has(&["list", "search", "scanning"]);
    }

    fn note_credentials(&mut self, call: &TaggedAction, file: &PathTarget) {
        if let Some(store) = of_credential_file(file, call.surroundings) {
            self.named_only = store.named_only && (self.named_only || !self.credentials);
            self.credentials = true;
        }
    }

    fn infer_from_file(&mut self, call: &TaggedAction, file: &PathTarget) {
        let path = &file.path;
        let name = path.name();
        let ends = |endings: &[&str]| endings.iter().any(|ending| path.ends_with(ending));
        self.note_credentials(call, file);
        self.documentation |= ends(&[".md", ".mdx", ".rst", ".html"])
            || NOT_CREDENTIALS.iter().any(|sample| matches(sample, name, ""));
        self.briefing |= instructs_later(path, call.surroundings);
        let around = call.surroundings;
        let in_project = path.is_within_any(around.workspace.iter().chain(&around.temp));
        if file.facts.as_ref().is_some_and(|facts| facts.downloaded)
            || OTHERS_FOLDERS.iter().any(|folder| path.contains(folder))
        {
            self.trust = Authorship::Untrusted;
        } else if !in_project
            && path.is_within(&around.user_home)
            && !path.contains("/.")
            && self.privacy < Privacy::Personal
        {
            self.privacy = Privacy::Personal;
        }
        let is_data = ends(&[".csv", ".tsv", ".xlsx", ".pdf", ".txt", ".docx"]);
        if is_data && any_in(&crate::words::name_words(name), RESTRICTED) {
            self.privacy = Privacy::Restricted;
        }
    }
}
