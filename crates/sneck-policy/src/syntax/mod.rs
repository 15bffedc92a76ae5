//! A policy file as it is written. The doc comments here are the help that editors show.

pub(crate) mod router;

use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use sneck_core::{EffectKind, Verdict};

use crate::prepared::Tags;
use crate::remembered::Remembered;
use crate::settings::{FlowSettings, HookSettings, LogSettings};
use crate::yaml::{Entries, List, Placed, Switch, Text, one_or_many, written};

/// `findings` are the names that a rule's `findings` can hold.
pub(crate) fn schema(findings: &[&str]) -> serde_json::Value {
    let settings = schemars::generate::SchemaSettings::draft07();
    let mut schema = settings.into_generator().into_root_schema_for::<PolicyFile>();
    let fill_in = |part: &mut Schema| {
        if let Some(names) = part.get_mut("enum").filter(|it| **it == serde_json::json!([])) {
            *names = findings.into();
        }
    };
    RecursiveTransform(fill_in).transform(&mut schema);
    schema.to_value()
}

/// What each agent may do.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "sneck policy")]
pub(crate) struct PolicyFile {
    /// The version of the policy language: 1.
    #[schemars(with = "Option<u8>")]
    pub version: Option<Text>,
    /// Further policy files, each a layer whose rules this one cannot loosen.
    pub include: Option<List>,
    /// What a team's policy decides for its members' machines.
    pub team: Option<WrittenTeam>,
    /// `observe` only records the verdicts of this file's rules and of the defaults.
    #[schemars(extend("enum" = ["enforce", "observe"]))]
    pub mode: Option<Text>,
    /// How you are asked, and how long an action waits for your answer.
    pub approvals: Option<WrittenApprovals>,
    /// What is recorded.
    pub log: Option<LogSettings>,
    /// How hooks answer an agent's own permission prompts.
    pub hooks: Option<HookSettings>,
    /// What is done about secrets in tools' results.
    pub flow: Option<FlowSettings>,
    /// How files are saved before an agent changes them. `off` asks about their loss instead.
    pub undo: Option<Switch<WrittenUndo>>,
    /// A model that is asked whether the user wants an action that cannot be taken back.
    pub judge: Option<WrittenJudge>,
    /// Which commands run in the session's sandbox. `off` asks about them instead.
    pub contain: Option<Switch<WrittenContain>>,
    /// Corrections to what sneck infers, by tool name or pattern.
    pub tools: Option<Entries<WrittenTool>>,
    /// Servers to confine, and what they or the programs of `sneck run` may reach, by name.
    pub sandbox: Option<Entries<Option<Sandbox>>>,
    /// Where `sneck router` sends model calls, and what they may cost.
    pub router: Option<router::WrittenRouter>,
    /// Named lists of what an agent may do. `bindings` gives them to agents.
    pub roles: Option<Entries<Vec<Placed<WrittenGrant>>>>,
    /// Each agent's roles. With this key, whatever no role grants is denied.
    #[serde(default, deserialize_with = "written")]
    pub bindings: Option<Entries<WrittenBinding>>,
    /// Your rules. The strictest one that matches decides.
    pub rules: Option<Vec<Placed<WrittenRule>>>,
    /// Standing approvals. Delete an entry to be asked again.
    pub remembered: Option<Vec<Remembered>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProjectFile {
    pub version: Option<Text>,
    pub rules: Option<Vec<Placed<WrittenRule>>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Team")]
pub(crate) struct WrittenTeam {
    /// Whether members' machines send their team commands, arguments and results: false by default.
    pub payloads: Option<bool>,
    /// Whether `mode: observe` counts in the layers below: true by default.
    pub allow_observe: Option<bool>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Approvals")]
pub(crate) struct WrittenApprovals {
    /// How long a call is held for an answer: 45s by default, 0s for unattended runs.
    pub wait: Option<Text>,
    /// How long an approval can be given and used: by default 10m, or 5m more than `wait`.
    pub expire: Option<Text>,
    /// Whether a desktop notification announces it: true by default.
    pub notify: Option<bool>,
    /// Where else a question is put, and can be answered.
    pub channels: Option<Vec<Placed<WrittenChannel>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Channel")]
pub(crate) struct WrittenChannel {
    /// A URL that gets a signed POST.
    pub webhook: Option<Text>,
    /// An ntfy topic's URL.
    pub ntfy: Option<Text>,
    /// A Slack channel's ID or name.
    pub slack: Option<Text>,
    /// The stored secret that signs the webhook (`webhook` by default), or that logs in to ntfy.
    pub secret: Option<Text>,
    /// The member IDs that may answer in Slack.
    pub approvers: Option<List>,
    /// The stored secret that holds Slack's bot token: `slack-bot` by default.
    pub bot_token: Option<Text>,
    /// The stored secret that holds Slack's app-level token: `slack-app` by default.
    pub app_token: Option<Text>,
    /// The address to use in place of `https://slack.com/api`.
    pub api: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Judge")]
pub(crate) struct WrittenJudge {
    /// An OpenAI-compatible endpoint, such as `http://127.0.0.1:8080/v1`.
    pub url: Text,
    /// The model's name at that endpoint.
    pub model: Text,
    /// The environment variable that holds its key, if it needs one.
    pub key_env: Option<Text>,
    /// After this the action asks: 5s by default, and at most 10s.
    pub timeout: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Tool")]
pub(crate) struct WrittenTool {
    /// `restricted`, `public`, `untrusted` and `trusted` steer the flow checks; others are yours.
    pub tags: Option<List>,
    /// The body of data that the tool belongs to.
    pub scope: Option<Text>,
    /// What the tool really does.
    #[serde(default)]
    #[schemars(schema_with = "effect_names")]
    pub effects: Option<List>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sandbox {
    /// As `--allow-host`: `NAME`, `*.NAME` or an address, each with or without `:PORT`.
    pub allow_hosts: Option<List>,
    /// As `--allow-read`: credentials and temporary files that it may read.
    pub allow_read: Option<List>,
    /// As `--allow-write`: files and folders that it may change, besides its workspace.
    pub allow_write: Option<List>,
    /// As `--allow-env`: variables that it gets although they hold a secret.
    pub allow_env: Option<List>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Binding")]
pub(crate) struct WrittenBinding {
    /// Names of roles under `roles`.
    pub roles: List,
    /// Limits the agent to tools with one of these scopes.
    #[serde(default, deserialize_with = "written")]
    pub scopes: Option<List>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Contain")]
pub(crate) struct WrittenContain {
    /// When the project's own build and test commands are contained: `after-untrusted` by default.
    #[schemars(extend("enum" = ["after-untrusted", "always", "never"]))]
    pub tasks: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Undo")]
pub(crate) struct WrittenUndo {
    /// How long an action can be taken back: 14d by default.
    pub keep: Option<Text>,
    /// The most space for all saved files together: 5GB by default.
    pub max_size: Option<Text>,
    /// A larger file is not saved: 250MB by default.
    pub max_file: Option<Text>,
    /// Files and folders that are saved only when an action names them.
    pub skip: Option<List>,
}

/// serde cannot both flatten a struct and refuse unknown keys, so the matchers are pasted in.
macro_rules! with_matchers {
    ($(#[$about:meta])* struct $name:ident { $($own:tt)* }) => {
        with_matchers!(@fields $(#[$about])* struct $name { $($own)* }
            /// Agents' names, as given by `--agent`.
            agents: List,
            /// `SERVER.TOOL`, `server:NAME`, or a tool's name on any server. `*` is any text.
            tools: List,
            /// Tags of the effect, or of the tool under `tools`.
            #[schemars(schema_with = "tag_names")]
            tags: List,
            /// What the action does.
            #[schemars(schema_with = "effect_names")]
            effects: List,
            /// Files and folders, with `~`, `*`, `**`, `?`, `[a-z]` and `{a,b}`.
            paths: List,
            /// Host names, without scheme or port.
            hosts: List,
            /// Mail addresses, channels, accounts and payees.
            recipients: List,
            /// Shell commands, word by word. A lone `*` is any number of words.
            commands: List,
            /// The verbs of SQL statements, such as `select`.
            sql: List,
            /// Values of arguments, by name; `a.b` reaches into an object.
            args: Placed<Entries<List>>,
            /// Flow findings and built-in defaults, by name.
            #[schemars(schema_with = "known_findings")]
            findings: List,
            /// The lowest risk score, from 0 to 100.
            #[schemars(with = "Option<u8>", range(max = 100))]
            min_risk: Text,
        );
    };
    (@fields $(#[$about:meta])* struct $name:ident { $($own:tt)* }
        $($(#[$help:meta])* $key:ident: $value:ty,)*) => {
        #[derive(Deserialize, JsonSchema)]
        $(#[$about])*
        #[serde(deny_unknown_fields)]
        pub(crate) struct $name {
            $($own)*
            $($(#[$help])* #[serde(default, deserialize_with = "written")] pub $key: Option<$value>,)*
        }

        impl $name {
            #[allow(dead_code, reason = "`Matchers` gets one too")]
            pub fn take_matchers(&mut self) -> Matchers {
                Matchers { $($key: self.$key.take(),)* }
            }
        }
    };
}

with_matchers! {
    /// Matchers, all of which must hold.
    struct Matchers {}
}

with_matchers! {
    /// A verdict for the effects that all its matchers hold for.
    #[schemars(rename = "Rule")]
    struct WrittenRule {
        /// Shown in refusals and in the log.
        pub name: Option<Text>,
        /// What happens to an action that matches.
        #[schemars(extend("enum" = Verdict::ALL.map(Verdict::as_str)))]
        pub verdict: Text,
        /// What the agent and the person are told. `{target}` and `{command}` are filled in.
        pub reason: Option<String>,
        /// Also makes the rest of the session ask (`pause`) or be denied (`end`).
        #[schemars(extend("enum" = ["pause", "end"]))]
        pub halt: Option<Text>,
        /// Whether a yes for a session, a project or always answers its ask. By default it does
        /// in the user's own file and a project's, and nowhere else.
        pub grantable: Option<bool>,
        /// When `paths` fires: if the effect may reach them (`possible`, the default), if it names
        /// them or they are known to be there (`present`), or if it takes all of one (`whole`).
        #[serde(rename = "match")]
        #[schemars(extend("enum" = ["possible", "present", "whole"]))]
        pub reach: Option<Text>,
        /// Exceptions: the rule leaves alone an effect that one of these matches.
        pub unless: Option<Vec<Placed<Matchers>>>,
    }
}

with_matchers! {
    /// Grants the effects that all its matchers hold for.
    #[schemars(rename = "Grant")]
    struct WrittenGrant {
        /// `list` lets the agent see the tools without calling them.
        #[schemars(extend("enum" = ["call", "list"]))]
        pub access: Option<Text>,
        /// Exceptions: an effect that one of these may match is not granted.
        pub unless: Option<Vec<Placed<Matchers>>>,
    }
}

fn effect_names(_: &mut SchemaGenerator) -> Schema {
    one_or_many(json_schema!({"enum": EffectKind::ALL.map(EffectKind::as_str)}))
}

fn tag_names(_: &mut SchemaGenerator) -> Schema {
    let known: Vec<_> = Tags::names().collect();
    one_or_many(json_schema!({"anyOf": [{"enum": known}, {"type": "string"}]}))
}

/// [`schema`] fills in the names.
fn known_findings(_: &mut SchemaGenerator) -> Schema {
    one_or_many(json_schema!({"enum": []}))
}
