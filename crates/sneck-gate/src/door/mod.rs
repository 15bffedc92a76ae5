//! The gate's side of one door's connection.

mod asking;
mod carry_out;
mod channel;
mod evaluated;
mod facts;
mod judge;
mod model;
mod opinion;
mod peer;
mod recording;
mod report;
mod saving;
mod tools;

use std::collections::BTreeMap;
use std::io::{self, BufReader};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use sneck_core::AbsPath;
use sneck_log::{Record, RecordType};
use sneck_os::socket::Stream;
use sneck_policy::ProjectRules;
use sneck_proto::{
    ApprovalState, DoorKind, DoorMessage, Hello, ProjectFile, SecretSourceKind, Welcome,
};

use self::channel::{Channel, GateMessage};
use self::peer::Peer;
use crate::live_doors::Presence;
use crate::policies::LoadedPolicy;
use crate::session::Session;
use crate::sessions::Joined;
use crate::{Gate, control, stored_name};

struct Door<'a> {
    gate: &'a Gate,
    presence: Presence<'a>,
    channel: Channel,
    hello: Hello,
    /// The agent's name as it may be stored.
    agent: String,
    peer: Peer,
    conversation: Option<Joined>,
    /// The session in which calls are running, even if the agent has gone on to another.
    last_session: Option<Arc<Session>>,
    roots: Vec<AbsPath>,
    project_rules: Result<Vec<ProjectRules>, String>,
    tools: tools::Tools,
    /// The calls that wait for a person, with the policy that each began under.
    held: BTreeMap<u64, Arc<LoadedPolicy>>,
    /// A result whose call the door has yet to tell.
    unmatched: Option<String>,
    /// The policy whose fault this door has been told of.
    warned_of: Option<Arc<LoadedPolicy>>,
}

pub fn serve(gate: &Gate, stream: Stream) -> Result<()> {
    let mut stream = BufReader::new(stream);
    // A later version's greeting may have another shape, so the version is looked at first.
    let Ok((mut greeting, mut version)) = sneck_proto::read_frame::<serde_json::Value>(&mut stream)
    else {
        return Ok(());
    };
    let within = greeting.get("Within").cloned().map(serde_json::from_value).transpose()?;
    if within.is_some() {
        (greeting, version) = sneck_proto::read_frame(&mut stream)?;
    }
    let peer = match Peer::identify(gate, stream.get_ref(), within) {
        Ok(peer) => peer,
        Err(error) => {
            let refusal = GateMessage::Failed(format!("{error:#}"));
            return Ok(sneck_proto::write_frame(stream.get_mut(), &refusal, "")?);
        }
    };
    if is_newer(&version) && !peer.is_beyond_boundary {
        gate.stop.send(crate::Stop)?;
        return Ok(sneck_proto::write_frame(stream.get_mut(), &GateMessage::Replaced, "")?);
    }
    let DoorMessage::Hello(hello) = serde_json::from_value(greeting)? else {
        bail!("a door did not begin with its greeting");
    };
    let mut door = Door {
        gate,
        presence: gate.doors.enter(&peer.origin.process, peer.pid, &hello),
        channel: Channel::new(stream),
        agent: stored_name(&hello.agent),
        hello: *hello,
        peer,
        conversation: None,
        last_session: None,
        roots: Vec::new(),
        project_rules: Ok(Vec::new()),
        tools: tools::Tools::default(),
        held: BTreeMap::new(),
        unmatched: None,
        warned_of: None,
    };
    match door.welcome() {
        Ok(welcome) => door.channel.send(&GateMessage::Welcome(welcome))?,
        Err(error) => return Ok(door.channel.send(&GateMessage::Failed(format!("{error:#}")))?),
    }
    // A door that leaves or is killed is no fault of the gate's.
    let _ended = door.converse();
    Ok(())
}

fn is_newer(version: &str) -> bool {
    let numbers =
        |text: &str| text.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u64>>();
    numbers(version) > numbers(sneck_proto::VERSION)
}

impl Door<'_> {
    fn welcome(&mut self) -> Result<Welcome> {
        let Gate { sessions, store, policies, .. } = self.gate;
        if let Some(id) = self.peer.session_served(&self.hello) {
            self.conversation =
                Some(Joined { session: sessions.get(store, id)?, from_host: false });
        } else if let Some((conversation, origin)) = self.peer.conversation(&self.hello) {
            let project = self.hello.surroundings.project();
            let joined = sessions.join(store, &origin, &conversation, project)?;
            if self.hello.door == DoorKind::Mcp {
                crate::pinned_code::pin_for_client(store, self.peer.pid, &joined.session)?;
            }
            self.conversation = Some(joined);
        }
        let in_force = policies.current(store);
        let settings = in_force.policy.settings();
        let session = (self.hello.door != DoorKind::Command).then(|| self.session()).transpose()?;
        // The door goes by these stamps, so the session must stay in memory.
        self.last_session.clone_from(&session);
        let mut stores =
            session.as_ref().map(|it| it.state.lock().memory.stores.clone()).unwrap_or_default();
        if self.gate.judge.lacks_key(settings.judge.as_ref()) {
            // The door then tells of its environment again.
            stores.retain(|name, _| !name.starts_with('$'));
        }
        Ok(Welcome {
            project: session
                .as_ref()
                .and_then(|session| session.state.lock().kept().project.clone()),
            stores,
            session: session.map(|session| session.id.clone()).unwrap_or_default(),
            record_all_messages: settings.log.all_messages,
            redact_results: settings.flow.redact_results,
            has_channels: !settings.approvals.channels.is_empty(),
            takes_answers: !self.peer.is_beyond_boundary,
        })
    }

    fn converse(&mut self) -> io::Result<()> {
        loop {
            let (message, body) = self.channel.receive()?;
            let awaits_answer = message.awaits_answer();
            match self.handle(message, body) {
                Ok(answer) if awaits_answer => self.channel.send(&answer)?,
                Err(error) if awaits_answer => {
                    self.channel.send(&GateMessage::Failed(format!("{error:#}")))?
                }
                Ok(_) => {}
                Err(error) => tracing::warn!("{error:#}"),
            }
        }
    }

    fn handle(&mut self, message: DoorMessage, body: String) -> Result<GateMessage> {
        let gate = self.gate;
        match message {
            DoorMessage::Submit(submission) => {
                return self.judge(submission, body).map(GateMessage::Ruling);
            }
            DoorMessage::SubmitAll(calls) => {
                return Ok(GateMessage::Rulings(self.judge_all(calls)));
            }
            DoorMessage::Tools { first_page, last_page } => {
                return self.take_tools(&body, first_page, last_page).map(GateMessage::Listing);
            }
            DoorMessage::Await { approval, timeout_ms } => {
                let timeout = Duration::from_millis(timeout_ms.min(60_000));
                let mut state = gate.approvals.wait(&gate.store, &approval, timeout)?;
                if state == ApprovalState::Pending && gate.channels.is_undelivered(&approval) {
                    state = ApprovalState::Undelivered;
                }
                return Ok(GateMessage::Answered(state));
            }
            DoorMessage::Sandbox(name) => {
                return gate.policies.sandbox(&gate.store, &name).map(GateMessage::Sandbox);
            }
            DoorMessage::PathRules(name) => {
                // The mistake quotes a file, which may be a link to what the sandbox must not read.
                let Ok(project) = &self.project_rules else {
                    bail!(
                        "the project's .sneck.yaml has a mistake, which `sneck check -- true` shows"
                    );
                };
                let policy = &gate.policies.for_path_rules(&gate.store)?.policy;
                let Hello { agent, surroundings, .. } = &self.hello;
                return Ok(GateMessage::PathRules(policy.path_rules(
                    project,
                    agent,
                    &name,
                    surroundings,
                )));
            }
            DoorMessage::Recent => return self.recent().map(GateMessage::Recent),
            DoorMessage::Spend(message) => {
                return crate::spend::serve_door(gate, self.peer.pid, message)
                    .map(GateMessage::Spend);
            }
            DoorMessage::Spans(request) => {
                let session = self.session()?;
                let record = self.record(RecordType::Control, &session);
                return crate::spans::answer(gate, &session, record, self.peer.pid, request)
                    .map(GateMessage::Spans);
            }
            DoorMessage::Seal => return gate.seal().map(GateMessage::Checkpoint),
            DoorMessage::Report(report) => self.take_report(report, body)?,
            DoorMessage::Routing => return self.routing(&body).map(GateMessage::Routing),
            DoorMessage::ModelReport(report) => self.settle_model_call(*report, &body)?,
            DoorMessage::Prompt => self.take_prompt(&body).and_then(|()| self.prepare())?,
            DoorMessage::Prepare => self.prepare()?,
            DoorMessage::Overheard => self.overhear(body)?,
            DoorMessage::Note { method, from_server, fault } => {
                self.take_note(&method, from_server, fault, &body)?;
            }
            DoorMessage::Store(store) => {
                // With a key of its choosing, an agent could have prompts sent to its own account.
                if store.kind == SecretSourceKind::Variables && !self.peer.is_beyond_boundary {
                    let in_force = gate.policies.current(&gate.store);
                    gate.judge.look_for_key(in_force.policy.settings().judge.as_ref(), &body);
                }
                self.session()?.state.lock().memory.learn_store(store, &body);
            }
            DoorMessage::NoTools => self.tools.cannot_be_listed(),
            DoorMessage::ToolsChanged => self.tools.forget(),
            DoorMessage::Roots(roots) => self.roots = roots,
            DoorMessage::ProjectPolicy(files) => self.project_rules = project_rules(&files),
            DoorMessage::Answer { approval, approved, remember } => {
                ensure!(
                    !self.peer.is_beyond_boundary,
                    "[person-only] a door in a sandbox or of a system gate cannot carry an answer"
                );
                if let Some(text) =
                    control::answer_from_client(gate, &approval, self.peer.pid, approved, remember)?
                {
                    let notify =
                        gate.policies.current(&gate.store).policy.settings().approvals.notify;
                    self.channel.send(&GateMessage::Notice { text, notify })?;
                }
            }
            DoorMessage::Withdraw { approval } => {
                control::withdraw(gate, &approval, self.peer.pid)?
            }
            DoorMessage::Flush if self.unmatched.is_some() => return Ok(GateMessage::NeedCall),
            DoorMessage::Flush => self.store_sessions()?,
            DoorMessage::CallOfResult(submission) => self.take_unmatched(submission, body)?,
            DoorMessage::Hello(_)
            | DoorMessage::Within(_)
            | DoorMessage::Facts(_)
            | DoorMessage::Saving { .. } => {
                bail!("a door spoke out of turn")
            }
        }
        Ok(GateMessage::Done)
    }

    /// Looked up for each action, since an untied door follows its agent from one conversation
    /// to the next.
    fn session(&self) -> Result<Arc<Session>> {
        match &self.conversation {
            Some(joined) => Ok(Arc::clone(&joined.session)),
            None => self.gate.sessions.latest(
                &self.gate.store,
                &self.peer.origin,
                self.hello.surroundings.project(),
            ),
        }
    }

    fn record(&self, kind: RecordType, session: &Session) -> Record {
        let door = match self.hello.door {
            DoorKind::Hook => "hook",
            DoorKind::Sandbox => "sandbox",
            DoorKind::Router => "router",
            _ => "mcp",
        };
        let (session, agent) = (Some(session.id.clone()), Some(self.agent.clone()));
        Record { kind, session, agent, door: Some(door.into()), ..Record::default() }
    }
}

fn project_rules(files: &[ProjectFile]) -> Result<Vec<ProjectRules>, String> {
    let parse = |ProjectFile { path, text }: &ProjectFile| {
        let text = text.as_ref().map_err(|why| format!("{path} cannot be read: {why}"))?;
        ProjectRules::parse(path, text)
            .map_err(|error| format!("the project's policy has a mistake:\n{error}"))
    };
    files.iter().map(parse).collect()
}
