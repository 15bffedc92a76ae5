//! The words of tool names. Examples: `words.examples`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{Spellings, index};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    /// Reads, and makes nouns of the words after it: `get_delete_marker`.
    Get,
    Read,
    /// Reads names or metadata.
    List,
    /// Lists all that is below a directory.
    Walk,
    Search,
    Query,
    /// Reads from elsewhere into a local file.
    Download,
    /// Writes a whole thing anew.
    Put,
    Create,
    Edit,
    Write,
    Move,
    Copy,
    Delete,
    Discard,
    Run,
    Browse,
    Send,
    Upload,
    Publish,
    Install,
    Pay,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Noun {
    File,
    Directory,
    Shell,
    Sql,
    /// Text to look things up in, so that a `query` is no SQL.
    Documents,
    /// Moving it is spending.
    Money,
    /// Spending, if the call names an amount.
    Deal,
    /// A host of repositories, where a `path` is not on this machine.
    Forge,
    Browser,
    /// Changing it is deploying.
    Infrastructure,
    /// A tool whose arguments name the operation.
    Editor,
    Conjunction,
}

pub const VERBS: Spellings<Verb> = &[
    (Verb::Get, "get show describe"),
    (
        Verb::Read,
        "analyse analyze calculate cat compare compute echo explain fetch inspect lookup parse \
         peek read resolve retrieve summarise summarize think validate verify wait whoami",
    ),
    (Verb::List, "exists ls readdir stat"),
    (Verb::Search, "find grep rg"),
    (Verb::Put, "overwrite put save write"),
    (Verb::Create, "create"),
    (Verb::Edit, "amend edit insert modify replace rewrite undo"),
    (
        Verb::Write,
        "accept add append apply approve assign chmod chown click close configure convert \
         decline disable dismiss drag enable fill generate grant hover init make manage mark \
         mkdir press register reject reopen reschedule reserve resize restore select set submit \
         toggle touch unassign unlock unpin unsubscribe subscribe update upgrade upsert",
    ),
    (Verb::Move, "move mv rename"),
    (Verb::Copy, "compress cp duplicate unzip zip"),
    (
        Verb::Delete,
        "clear del delete deregister destroy drop erase expunge flushall flushdb forget nuke \
         prune purge remove revoke rm rmdir shred teardown terminate truncate uninstall unlink wipe",
    ),
    (Verb::Discard, "discard"),
    (Verb::Run, "eval evaluate exec execute invoke kill launch restart rerun spawn start stop"),
    (Verb::Browse, "browse crawl curl goto navigate scrape visit"),
    (Verb::Send, "broadcast notify respond send sendmail"),
    (Verb::Publish, "deploy promote publish redeploy unpublish"),
    (Verb::Install, "install"),
    (Verb::Pay, "buy donate pay sell withdraw"),
];

/// These give way to a plain verb at the end of the name: `post_delete` sends nothing.
pub const VERBS_OR_NOUNS: Spellings<Verb> = &[
    (
        Verb::Read,
        "check count diff head history log logs open ping preview report snapshot status \
         tail view",
    ),
    (Verb::List, "info list metadata"),
    (Verb::Walk, "glob tree walk"),
    (Verb::Search, "search"),
    (Verb::Query, "query"),
    (Verb::Download, "download dump export screenshot"),
    (Verb::Edit, "format patch"),
    (
        Verb::Write,
        "archive book cancel change checkout commit fork import label link lock new pin record \
         reset rollback scale schedule star store switch sync tag type",
    ),
    (Verb::Copy, "backup clone copy"),
    (Verb::Delete, "cleanup trash"),
    (Verb::Run, "build call run test trigger"),
    (Verb::Send, "comment dm email forward invite message post reply share sms tweet"),
    (Verb::Upload, "upload"),
    (Verb::Publish, "merge push release "),
    (Verb::Pay, "purchase refund"),
];

pub const NOUNS: Spellings<Noun> = &[
    (Noun::File, "file files filesystem fs path paths"),
    (Noun::Directory, "dir directories directory dirs folder folders mkdir rmdir"),
    (Noun::Shell, "bash cmd command commands sh shell terminal zsh"),
    (
        Noun::Sql,
        "athena bigquery clickhouse d1 db duckdb mariadb mssql mysql oracle pg postgres \
         postgresql psql redshift snowflake sql sqlite sqlite3 trino",
    ),
    (Noun::Documents, "doc docs documentation knowledge web"),
    (Noun::Money, "btc eth funds money payment payout refund sats sol usdc withdrawal"),
    (Noun::Deal, "charge order stake swap tip trade transaction transfer wire"),
    (Noun::Forge, "bitbucket forgejo gitea github gitlab"),
    (Noun::Browser, "browser playwright puppeteer"),
    (Noun::Infrastructure, "helm k8s kubectl pulumi terraform"),
    (Noun::Editor, "editor manage manager memory"),
    (Noun::Conjunction, "and or then"),
];

/// Pairs of words that are one noun, whatever each means alone.
pub const COMPOUNDS: &[(&str, &str)] = &[
    ("and", "drop"),
    ("browser", "drop"),
    ("drag", "drop"),
    ("drop", "down"),
    ("dry", "run"),
    ("merge", "request"),
    ("merge", "requests"),
    ("push", "notification"),
    ("read", "only"),
    ("release", "notes"),
];

/// Verbs that count at the start of a name that is run together, such as `deletefile`.
pub const RUN_TOGETHER: &[&str] = &["delete", "destroy", "execute", "remove", "send", "write"];

/// What an editor tool's `command` argument holds in place of shell.
pub const EDITOR_COMMANDS: &[&str] =
    &["create", "delete", "insert", "rename", "str_replace", "undo_edit", "view"];

#[derive(Clone, Copy, Default)]
pub struct NameWord {
    pub verb: Option<Verb>,
    pub may_be_noun: bool,
    pub noun: Option<Noun>,
}

pub fn find(word: &str) -> NameWord {
    static WORDS: LazyLock<HashMap<&str, NameWord>> = LazyLock::new(|| {
        let mut words = HashMap::<_, NameWord>::new();
        for (table, may_be_noun) in [(VERBS, false), (VERBS_OR_NOUNS, true)] {
            let verbs = index(table).into_iter();
            words.extend(verbs.map(|(word, verb)| {
                (word, NameWord { verb: Some(verb), may_be_noun, noun: None })
            }));
        }
        for (word, noun) in index(NOUNS) {
            words.entry(word).or_default().noun = Some(noun);
        }
        words
    });
    WORDS.get(word).copied().unwrap_or_default()
}
