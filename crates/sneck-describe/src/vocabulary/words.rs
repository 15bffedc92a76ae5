//! The words of tools' names and descriptions. Examples: `words.examples`.

use std::borrow::Cow;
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
    /// Puts an earlier state in the place of the present one.
    Reset,
    /// Changes how something runs or who may use it, unless that is everyday content.
    Operate,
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
    /// Where infrastructure runs, so that any change there is to infrastructure.
    Platform,
    /// Something that runs or is billed. Changing it is deploying.
    Infrastructure,
    /// Changing it changes who may do what.
    Access,
    /// Adding or changing one changes who may get in, but one may be added to a ticket too.
    Account,
    /// What an account is added to.
    Group,
    Secret,
    /// A service that holds nothing but secrets.
    SecretStore,
    /// Making one is publishing.
    Publication,
    Branch,
    Message,
    /// What people write and change all day.
    Content,
    /// Removing it loses nothing.
    Marker,
    /// It says which side of the noun before it is meant: `policy_rule`, `secret_value`.
    Aspect,
    Preposition,
    /// A tool whose arguments name the operation.
    Editor,
    Conjunction,
}

pub const VERBS: Spellings<Verb> = &[
    (Verb::Get, "get show describe"),
    (
        Verb::Read,
        "analyse analyze calculate cat compare compute echo explain fetch inspect lookup parse \
         peek read resolve retrieve reveal sequentialthinking summarise summarize think validate verify wait whoami",
    ),
    (Verb::List, "exists ls readdir stat"),
    (Verb::Search, "find grep rg"),
    (Verb::Put, "overwrite put save write"),
    (Verb::Create, "create"),
    (Verb::Edit, "amend edit insert modify replace rewrite undo"),
    (
        Verb::Write,
        "accept add append apply approve assign chmod chown click close configure convert \
         decline disable dismiss drag enable fill generate hover init make manage mark \
         mkdir press register reject reopen reschedule reserve resize select set submit \
         toggle touch unassign unlock unpin unsubscribe subscribe update upgrade upsert",
    ),
    (Verb::Write, "activate authorize complete pause resume rotate unpause"),
    (Verb::Reset, "restore revert"),
    (
        Verb::Operate,
        "ban cordon deactivate deprovision drain failover finalize grant kick migrate \
         provision reboot restart shutdown suspend unban uncordon unsuspend void",
    ),
    (Verb::Move, "move mv rename"),
    (Verb::Copy, "compress cp duplicate unzip zip"),
    (
        Verb::Delete,
        "clear del delete deregister destroy drop empty erase evict expunge \
         flushall flushdb forget nuke \
         prune purge remove revoke rm rmdir shred teardown terminate truncate uninstall unlink wipe",
    ),
    (Verb::Discard, "discard"),
    (Verb::Run, "eval evaluate exec execute invoke kill launch rerun spawn start stop"),
    (Verb::Browse, "browse crawl curl goto navigate scrape visit"),
    (Verb::Send, "dispatch notify respond send sendmail"),
    (Verb::Publish, "broadcast deploy promote publish redeploy unpublish"),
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
         schedule star store switch sync tag type",
    ),
    (Verb::Reset, "reset"),
    (Verb::Operate, "rollback scale"),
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
        "athena bigquery clickhouse d1 db duckdb mariadb mssql mysql neon oracle pg planetscale \
         postgres postgresql psql redshift snowflake sql sqlite sqlite3 supabase trino",
    ),
    (Noun::Documents, "doc docs documentation knowledge notion web"),
    (
        Noun::Money,
        "btc eth funds money nft payment payout refund sats settlement sol usdc withdrawal",
    ),
    (Noun::Deal, "charge order spending stake swap tip trade transaction transfer wire"),
    (Noun::Forge, "bitbucket forgejo gitea github gitlab"),
    (Noun::Browser, "browser playwright puppeteer"),
    (
        Noun::Platform,
        "ansible argocd aws azure cloudflare cloudformation digitalocean docker ec2 ecs eks \
         flyio gcloud gcp gke helm heroku hetzner iam k8s kubectl kubernetes linode netlify nomad \
         openshift portainer proxmox pulumi railway terraform vercel",
    ),
    (
        Noun::Infrastructure,
        "addon application balancer bucket build certificate cluster connection container \
         cronjob dag daemonset database deployment dns domain droplet dyno env environment firewall \
         flag gateway ingress instance job lambda maintenance migration namespace network \
         pipeline pod release replica rollout server service stack statefulset subnet subscription \
         vm vpc webhook worker workflow workload",
    ),
    (
        Noun::Access,
        "access acl admin collaborator mfa ownership permission policy privilege protection role \
         ruleset visibility",
    ),
    (Noun::Account, "member membership user"),
    (Noun::Group, "account group org organization project repo repository team tenant workspace"),
    (Noun::Secret, "apikey credential kubeconfig passphrase password secret"),
    (Noun::SecretStore, "1password bitwarden doppler infisical keychain keyvault lastpass"),
    (Noun::Publication, "toot tweet"),
    (Noun::Branch, "branch"),
    (Noun::Message, "message notification"),
    (
        Noun::Content,
        "annotation board calendar card channel chart comment context conversation description \
         diagram document draft event image issue kernel layer meeting mesh note object page \
         pdf playlist report review shape tab task text thread ticket title video",
    ),
    (Noun::Marker, "assignee bookmark cache dependency label link reaction reviewer star watcher"),
    (
        Noun::Aspect,
        "batch bulk config configuration id rule run setting state tool value var variable version",
    ),
    (Noun::Preposition, "about as at by for from in into on that to using via which with within"),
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

/// Pairs of words of which the second means this only after the first.
pub const QUALIFIED: &[(&str, &str, Noun)] = &[
    ("access admin api deploy encryption private rotate secret signing ssh", "key", Noun::Secret),
    ("access api auth bearer oauth refresh session", "token", Noun::Secret),
    ("connection", "string uri url", Noun::Secret),
    ("archive pause restore transfer", "app project repo repository", Noun::Infrastructure),
    ("dns", "record", Noun::Infrastructure),
    ("cloud edge lambda serverless", "function", Noun::Infrastructure),
    ("helm", "chart", Noun::Infrastructure),
    ("create resend send", "invitation", Noun::Access),
    ("security", "group", Noun::Access),
    ("sub", "issue", Noun::Marker),
    ("notification", "subscription", Noun::Marker),
    ("run", "build", Noun::Content),
    (
        "conda dev development language local python virtual",
        "env environment server",
        Noun::Content,
    ),
    ("assign mention tag unassign", "member user", Noun::Marker),
];

/// The words before the verb of a description: `Use this tool to delete`.
pub const LEAD_INS: &str = "a allow allows an can completely endpoint forcefully function immediately \
    is it let lets permanently the this to tool use used will you";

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
    // `pods` names what `pod` does, but `deployments` and `runs` do nothing.
    let plural = || {
        let noun = without_s(word).find_map(|stem| WORDS.get(&*stem)?.noun);
        NameWord {
            noun: noun.filter(|&noun| noun != Noun::Money && noun != Noun::Deal),
            ..NameWord::default()
        }
    };
    WORDS.get(word).copied().unwrap_or_else(plural)
}

/// What a plural, or a verb in the third person, may be a form of.
pub fn without_s(word: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let cut = ["s", "es"].into_iter().filter_map(|ending| word.strip_suffix(ending));
    cut.map(Cow::from).chain(word.strip_suffix("ies").map(|stem| format!("{stem}y").into()))
}
