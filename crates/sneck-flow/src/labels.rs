//! What kind of content an action brings in, from its tool's name, its effects and the policy.

use serde::{Deserialize, Serialize};
use sneck_core::text::is_within;
use sneck_core::{EffectKind, Json, PathTarget, Tag, Target};

use crate::Call;
use crate::exits::is_local;
use crate::hosts::is_this_machine;
use crate::words::any_in;

/// Whose words a result holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Trust {
    /// The project's files, and tools that nothing is known about.
    #[default]
    Unlabelled,
    /// The answer to a write, which mostly repeats what the agent said.
    Echo,
    /// An address book, or whatever the policy trusts.
    Trusted,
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
    pub trust: Trust,
    pub privacy: Privacy,
    /// From a file or command that holds credentials.
    pub credentials: bool,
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

const CREDENTIAL_FOLDERS: &[&str] = &[
    "/.ssh/",
    "/.aws/",
    "/.gnupg/",
    "/.kube/",
    "/.azure/",
    "/.config/gcloud/",
    "/run/secrets/",
    "/.secrets/",
    "/.config/gh/",
];
const CREDENTIAL_FILES: &[&str] = &[
    ".env",
    ".envrc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    "credentials",
    "credentials.json",
    "credentials.toml",
    "secrets.json",
    "secrets.yaml",
    "secrets.yml",
    "secrets.toml",
    ".tfvars",
    ".key",
    ".pem",
    "/token",
    "-token",
    ".dev.vars",
    ".my.cnf",
    ".s3cfg",
    ".boto",
    ".terraformrc",
    ".databrickscfg",
    "/.docker/config.json",
    "/environ",
];
const NOT_CREDENTIALS: &[&str] =
    &[".example", ".sample", ".template", ".dist", ".pub", "known_hosts", "authorized_keys"];
const OTHERS_FOLDERS: &[&str] =
    &["/node_modules/", "/site-packages/", "/.cargo/registry/", "/Downloads/"];

/// Whether a write with this tool puts text where other people read it.
pub(crate) fn is_shared_place(words: &[String]) -> bool {
    [WEB, CORRESPONDENCE, FORUMS, DOCUMENTS].iter().any(|list| any_in(words, list))
}

impl Label {
    /// `words` are those of the server's and the tool's name.
    pub fn of(call: &Call, words: &[String]) -> Self {
        let briefing = call.action.tool.name == "prompts/get";
        let mut label = Self { local: is_local(call), briefing, ..Self::default() };
        if !label.local {
            label.infer_from_name(call, words);
        }
        for effect in &call.action.effects {
            label.credentials |= effect.has(Tag::Credential);
            match (&effect.target, effect.kind) {
                (Some(Target::Host(host)), _) if !is_this_machine(host) => {
                    label.trust = Trust::Untrusted
                }
                (Some(Target::Unresolved(_)) | None, EffectKind::Send) if label.local => {
                    label.trust = Trust::Untrusted
                }
                (Some(Target::Path(file)), EffectKind::Read) if !effect.has(Tag::Listing) => {
                    label.infer_from_file(call, file)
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
        if label.trust != Trust::Untrusted
            && call.action.effects.iter().all(|effect| changes(effect.kind))
        {
            (label.trust, label.privacy) = (Trust::Echo, Privacy::Unlabelled);
        }
        for tag in call.tags {
            match tag.as_str() {
                "restricted" => label.privacy = Privacy::Restricted,
                "public" => label.privacy = Privacy::Public,
                "trusted" => label.trust = Trust::Trusted,
                "untrusted" if label.trust != Trust::Untrusted => label.trust = Trust::Records,
                _ => {}
            }
        }
        label
    }

    fn infer_from_name(&mut self, call: &Call, words: &[String]) {
        let has = |list| any_in(words, list);
        let open_world = call
            .definition
            .and_then(|tool| tool.get("annotations")?.get("openWorldHint"))
            .and_then(Json::as_bool);
        (self.trust, self.privacy) = if has(WEB) {
            (Trust::Untrusted, Privacy::Unlabelled)
        } else if has(&["contact", "addressbook"]) {
            (Trust::Trusted, Privacy::Personal)
        } else if has(CORRESPONDENCE) {
            (Trust::Records, Privacy::Personal)
        } else if has(FORUMS) {
            (Trust::Records, Privacy::Unlabelled)
        } else if has(DOCUMENTS) {
            (Trust::Records, Privacy::Personal)
        } else if has(DIRECTORIES)
            || call
                .action
                .effects
                .iter()
                .any(|effect| matches!(effect.target, Some(Target::Sql(_))))
        {
            (Trust::Unlabelled, Privacy::Personal)
        } else if open_world == Some(true) || has(&["fetch"]) {
            (Trust::Records, Privacy::Unlabelled)
        } else {
            (Trust::Unlabelled, Privacy::Unlabelled)
        };
        if has(RESTRICTED) && !has(WEB) {
            self.privacy = Privacy::Restricted;
        }
        self.credentials = has(VAULTS) && !has(&["list", "search", "scanning"]);
    }

    fn infer_from_file(&mut self, call: &Call, file: &PathTarget) {
        let path = file.path.as_str();
        let name = path.rsplit('/').next().unwrap_or(path);
        let ends = |endings: &[&str]| endings.iter().any(|ending| path.ends_with(ending));
        self.credentials |= !ends(NOT_CREDENTIALS)
            && (ends(CREDENTIAL_FILES)
                || name.starts_with(".env.")
                || CREDENTIAL_FOLDERS.iter().any(|folder| path.contains(folder)));
        self.documentation |= ends(NOT_CREDENTIALS) || ends(&[".md", ".mdx", ".rst", ".html"]);
        self.briefing |= crate::findings::instructs_later(path);
        let around = call.surroundings;
        let in_project =
            around.workspace.iter().chain(&around.temp).any(|root| is_within(path, root));
        if file.facts.as_ref().is_some_and(|facts| facts.downloaded)
            || OTHERS_FOLDERS.iter().any(|folder| path.contains(folder))
        {
            self.trust = Trust::Untrusted;
        } else if !in_project
            && is_within(path, &around.user_home)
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
