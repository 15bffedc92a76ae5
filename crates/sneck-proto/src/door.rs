use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use sneck_core::{
    AbsPath, Allowances, CallKind, Outcome, PathQuery, ResolvedPath, Surroundings, ToolName,
    Verdict,
};

use crate::Permit;

/// What a door sends. Each is answered by the [`GateMessage`] that its comment names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum DoorMessage {
    /// The first message. The body is the door's version, which a gate of any age can read.
    /// `Welcome`.
    Hello(Box<Hello>),
    /// Comes before the `Hello` of a door inside `sneck run`. No answer.
    Within(Within),
    /// What the policy allows the sandbox of this server or program. `Sandbox`.
    Sandbox(String),
    /// The rules on paths that hold for that sandbox. `PathRules`.
    PathRules(String),
    /// The body is the arguments. Any number of `NeedFacts`, then `Ruling`.
    Submit(Submission),
    /// Calls with their arguments, judged in order. Any number of `NeedFacts`, then `Rulings`.
    SubmitAll(Vec<(Submission, String)>),
    /// Answers `NeedFacts`, query for query.
    Facts(Vec<Vec<ResolvedPath>>),
    /// Answers `NeedSaving`.
    Saving { nonce: u64, reply: super::SavingReply },
    /// The agent is about to work, as it is after a prompt. Any `NeedSaving`, then `Done`.
    Prepare,
    /// The body is the result. No answer, so that a result is never held up.
    Report(Report),
    /// The body is what the user asked the agent, as plain text. `Done`.
    Prompt,
    /// The body is JSON from the server that answers no action, yet may reach the model. No answer.
    Overheard,
    /// A message that is no action: recorded if `fault` says why it was dropped, or if the policy
    /// records every message. The body is the message, as plain text. No answer.
    Note { method: String, from_server: bool, fault: Option<String> },
    /// The body is the array of tool definitions on one page of the server's list. `Listing`.
    Tools { first_page: bool, last_page: bool },
    /// The server would not list its tools, so its pins alone must do. No answer.
    NoTools,
    /// The server says that its tools changed. No answer.
    ToolsChanged,
    /// The client's roots, resolved. No answer.
    Roots(Vec<AbsPath>),
    /// The project's `.sneck.yaml` files, whenever they change. No answer.
    ProjectPolicy(Vec<ProjectFile>),
    /// The body is its text, of which only fingerprints are kept. No answer.
    Store(SecretSource),
    /// Waits until a person answers. `Answered`.
    Await { approval: String, timeout_ms: u64 },
    /// What the person said inside the client, about a call that this door holds. `Done`.
    Answer { approval: String, approved: bool, remember: Option<super::Remember> },
    /// The held call was cancelled, so nobody need answer. `Done`.
    Withdraw { approval: String },
    /// The body is the stamp of the settings that the router has. `Routing`.
    Routing,
    /// The body is the error, if there was one, as plain text. No answer.
    ModelReport(Box<super::ModelReport>),
    /// The session's latest decisions. `Recent`.
    Recent,
    /// `Spans`.
    Spans(super::SpanRequest),
    /// `Spend`.
    Spend(super::SpendMessage),
    /// Signs all that is recorded so far. `Checkpoint`.
    Seal,
    /// `Done` once all earlier messages have been taken in and stored, or `NeedCall`.
    Flush,
    /// Answers `NeedCall`. The body is the arguments. Any number of `NeedFacts`, then `Done`.
    CallOfResult(Submission),
}

impl DoorMessage {
    pub fn awaits_answer(&self) -> bool {
        use DoorMessage::*;
        !matches!(
            self,
            Facts(_)
                | Saving { .. }
                | Report(_)
                | ModelReport(_)
                | Overheard
                | Note { .. }
                | NoTools
                | ToolsChanged
                | Roots(_)
                | ProjectPolicy(_)
                | Store(_)
        )
    }
}

/// `P` is [`crate::PermitTerms`] for the gate, and [`Permit`] for a door.
#[derive(Debug, Serialize, Deserialize)]
pub enum GateMessage<P = Permit> {
    Welcome(Welcome),
    NeedFacts(Vec<PathQuery>),
    /// May come before any answer.
    NeedSaving(Box<super::SavingRequest>),
    Ruling(Ruling<P>),
    /// For each call its ruling, or why it has none. They end at the first `NeedTools`.
    Rulings(Vec<Result<Ruling<P>, String>>),
    Listing(Listing),
    Routing(super::RoutingInForce),
    Answered(ApprovalState),
    /// One JSON object an action.
    Recent(Vec<String>),
    Checkpoint(String),
    Spans(super::SpanAnswer),
    Spend(super::SpendAnswer),
    /// `None` if the policy does not confine it.
    Sandbox(Option<Allowances>),
    PathRules(Vec<sneck_core::PathRule>),
    Done,
    /// The last result matches no call that the gate knows, so it needs the call to make sense of it.
    NeedCall,
    /// May come before any answer: something that the person should know.
    Notice {
        text: String,
        notify: bool,
    },
    /// As `Notice`, about this door's action, so that a hook can show it in the agent.
    Remark {
        text: String,
        notify: bool,
    },
    /// Stands in for any answer: the gate could not do what was asked, and says why.
    Failed(String),
    /// Stands in for `Welcome`: this gate is making way for the door's newer binary.
    Replaced,
}

/// What `sneck run` puts before all that a door inside it sends, so no such door can leave it out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Within {
    /// Stands in for whatever conversation the door names.
    pub run: String,
    /// The door's process, where the kernel tells it.
    pub pid: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    pub agent: String,
    pub door: DoorKind,
    /// As the door finds them; the gate keeps the workspace where the session began.
    pub surroundings: Surroundings,
    /// The host's id for the conversation, where the door knows it.
    pub conversation: Option<String>,
    /// The MCP server behind this door.
    pub server: Option<Server>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DoorKind {
    Mcp,
    Hook,
    /// One of sneck's own MCP servers. `allowed_tools` names its tools.
    BuiltIn,
    /// The supervisor of a sandbox, which submits its connections.
    Sandbox,
    /// Model calls.
    Router,
    /// A person's command that pins a server's tools or seals the log; it acts for no agent.
    Command,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Server {
    pub name: String,
    /// Tells two servers of one name apart, as `sneck_door::server_identity` works it out.
    pub identity: String,
    /// The patterns of `--allow-tool`; none means every tool.
    pub allowed_tools: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Welcome {
    pub session: String,
    /// The project directory at the session's start.
    pub project: Option<AbsPath>,
    pub record_all_messages: bool,
    pub redact_results: bool,
    /// Whether the gate takes an `Answer` from this door.
    pub takes_answers: bool,
    /// Approvals also go to Slack, ntfy or a webhook.
    pub has_channels: bool,
    /// The stamp of each [`SecretSource`] that the session has been told of, by its name.
    pub stores: BTreeMap<String, u64>,
}

/// A place that holds the user's secrets, as it was when a door looked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecretSource {
    pub name: String,
    pub stamp: u64,
    pub kind: SecretSourceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SecretSourceKind {
    /// A file in which any random value is a secret.
    Credentials,
    /// A file with a few secrets among its settings.
    Settings,
    /// The door's environment, as a JSON list of pairs.
    Variables,
    /// It has been searched for such files, and has no text.
    Folder,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProjectFile {
    pub path: AbsPath,
    /// The text, or why it cannot be read.
    pub text: Result<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Submission {
    pub tool: ToolName,
    pub kind: CallKind,
    /// Where it runs, if not in the door's directory.
    pub cwd: Option<String>,
    pub model: Option<Box<super::ModelCall>>,
    /// By this a later process reports the call's end.
    pub call_id: Option<CallId>,
    /// For an MCP call at a hook: whether the server's entry in the agent's settings runs sneck,
    /// if the hook has found it.
    pub runs_sneck: Option<bool>,
    pub asking: Asking,
    #[serde(default)]
    pub containment: Containment,
    /// The hosts of the stored secrets whose variables the command names, if it can be contained.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lent_hosts: Vec<sneck_core::AllowedHost>,
    /// The action that this continues: one that was held, or an earlier leg of the same call.
    pub continues: Option<u64>,
    pub paying: Option<Box<super::Paying>>,
}

impl Submission {
    pub fn tool(tool: ToolName) -> Self {
        let kind = CallKind::Tool;
        Self {
            tool,
            kind,
            cwd: None,
            model: None,
            call_id: None,
            runs_sneck: None,
            asking: Asking::Hold,
            containment: Containment::None,
            lent_hosts: Vec::new(),
            continues: None,
            paying: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallId {
    /// The host's own, which no other call has.
    Given(String),
    /// A hash of the call, which a repeat of it shares.
    Derived(String),
}

impl CallId {
    pub fn as_str(&self) -> &str {
        let (Self::Given(id) | Self::Derived(id)) = self;
        id
    }
}

/// Whether a door can run a command in a sandbox.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Containment {
    #[default]
    None,
    /// It finds out when it is told [`Ruling::NeedSandbox`].
    Possible,
    Ready,
    /// All that it runs is in one.
    Within,
}

/// What a door must know in order to have the session's sandbox ready.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SandboxNeed {
    pub session: String,
    pub workspace: Vec<AbsPath>,
    /// The sandbox ends with it.
    pub agent_process: Option<u32>,
    pub has_read_untrusted: bool,
    /// The simple commands on whose account the line is contained.
    pub commands: Vec<String>,
}

/// Before a session's id, it makes the conversation by which that session's sandbox joins it.
pub const OF_SESSION: &str = "session:";

/// How an `ask` gets its answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Asking {
    /// The door holds the call until it is approved; a later retry finds the approval too.
    Hold,
    /// The host asks the person itself, so the call may run without an approval of ours.
    Host,
    /// Only this approval's token lets the call run.
    Token { approval: String, token: String },
    /// Nothing is to run yet: open an approval if the verdict is `ask`, else answer `Judged`.
    RequestToken,
    /// Data for the server that is no action of its own: recorded only if a finding, a freeze or a halt stops it.
    OnlyIfFound,
    /// Nothing is to run or be recorded: answer `Judged`.
    Never,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Ruling<P = Permit> {
    Permitted(P),
    /// The host is to put the question, and may run the action if the person agrees.
    AskHost {
        permit: P,
        question: String,
    },
    Held(Held),
    /// The text starts `sneck:` and gives the rule, the reason and the way out.
    Refused(String),
    Judged {
        verdict: Verdict,
        rule: String,
        reason: String,
    },
    /// Nothing to judge here: a hook saw a call that a door in front of the server will judge,
    /// or nothing was found in data that was only screened.
    Deferred,
    /// The tool was never listed: fetch the server's list, then submit again.
    NeedTools,
    /// It would run contained: have the session's sandbox ready or give that up, then submit again.
    NeedSandbox(SandboxNeed),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Held {
    pub seq: u64,
    pub approval: String,
    /// How long the policy holds the call.
    pub wait_ms: u64,
    /// Whether to tell the person by a desktop notification.
    pub notify: bool,
    /// For the person: the real action and why it asks.
    pub question: String,
    /// The lasting answers that may be given inside the client.
    pub lasting: Vec<super::Remember>,
    /// For the agent, if the wait runs out. Starts `sneck:` and gives the approval's id.
    pub refusal: String,
    /// For the agent, if the person says no.
    pub denial: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ApprovalState {
    Pending,
    /// Pending, and every channel has failed to take it.
    Undelivered,
    Approved {
        token: String,
    },
    Denied,
    /// Its question was settled in another way. It grants nothing: submit the call again.
    Moot,
    /// Also: used, withdrawn, or never known.
    Expired,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub action: ActionRef,
    /// `Unknown` for an interim result: the call goes on, and is reported again.
    pub outcome: Outcome,
    /// Measured by the gate if the door cannot.
    pub duration_us: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ActionRef {
    Seq(u64),
    CallId(String),
}

/// What the client may see of one page of tools.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    /// One for each tool on the page.
    pub tools: Vec<Listed>,
    /// For the person, about tools that are hidden or changed.
    pub notices: Vec<String>,
    /// Whether some notice is news, and worth a desktop notification.
    pub notify: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Listed {
    AsSent,
    Hidden,
    /// The tool changed; this is its pinned definition.
    AsPinned(String),
}
