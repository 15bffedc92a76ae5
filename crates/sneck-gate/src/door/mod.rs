//! The gate's side of one door's connection.

mod asking;
mod judge;
mod live;
mod model;
mod peer;
mod places;
mod recording;
mod report;
mod rule;
mod tools;

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufReader};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
pub use live::LiveDoors;
use sneck_core::{PathQuery, ResolvedPath};
use sneck_log::{Record, RecordType};
use sneck_os::socket::Stream;
use sneck_policy::ProjectRules;
use sneck_proto::{DoorKind, DoorMessage, GateMessage, Hello, ProjectFile, Welcome};

use self::peer::Peer;
use crate::policies::InForce;
use crate::session::Session;
use crate::sessions::Joined;
use crate::{Gate, control, process};

struct Door<'a> {
    gate: &'a Gate,
    stream: BufReader<Stream>,
    /// Messages that arrived while facts were awaited.
    early: VecDeque<(DoorMessage, String)>,
    hello: Hello,
    /// The agent's name as it may be stored.
    agent: String,
    peer: Peer,
    conversation: Option<Joined>,
    /// The session in which calls are running, even if the agent has gone on to another.
    last_session: Option<Arc<Session>>,
    roots: Vec<String>,
    project_rules: Result<Vec<ProjectRules>, String>,
    tools: tools::Tools,
    /// The calls that wait for a person, with the policy that each began under.
    held: BTreeMap<u64, Arc<InForce>>,
    /// The policy whose fault this door has been told of.
    warned_of: Option<Arc<InForce>>,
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
        gate.stop.send(process::Stop)?;
        return Ok(sneck_proto::write_frame(stream.get_mut(), &GateMessage::Replaced, "")?);
    }
    let DoorMessage::Hello(hello) = serde_json::from_value(greeting)? else {
        bail!("a door did not begin with its greeting");
    };
    let _presence = gate.doors.enter(&peer.origin.process, &hello);
    let mut door = Door {
        gate,
        stream,
        early: VecDeque::new(),
        agent: stored_name(&hello.agent),
        hello: *hello,
        peer,
        conversation: None,
        last_session: None,
        roots: Vec::new(),
        project_rules: Ok(Vec::new()),
        tools: tools::Tools::default(),
        held: BTreeMap::new(),
        warned_of: None,
    };
    match door.welcome() {
        Ok(welcome) => door.send(&GateMessage::Welcome(welcome))?,
        Err(error) => return Ok(door.send(&GateMessage::Failed(format!("{error:#}")))?),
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

/// A name that someone else chose, made fit for a leaf, which can never be pruned.
pub fn stored_name(name: &str) -> String {
    sneck_core::text::shortened(sneck_flow::redact_text(name).as_str(), 200).into_owned()
}

impl Door<'_> {
    fn welcome(&mut self) -> Result<Welcome> {
        let Gate { sessions, store, policies, .. } = self.gate;
        if let Some((conversation, origin)) = self.peer.conversation(&self.hello) {
            let project = self.hello.surroundings.project();
            let joined = sessions.join(store, &origin, &conversation, project)?;
            if self.hello.door == DoorKind::Mcp {
                crate::spans::pin_for_client(store, self.peer.pid, &joined.session)?;
            }
            self.conversation = Some(joined);
        }
        let in_force = policies.current(store);
        let settings = in_force.policy.settings();
        let session = (self.hello.door != DoorKind::Command).then(|| self.session()).transpose()?;
        Ok(Welcome {
            project: session
                .as_ref()
                .and_then(|session| session.state.lock().kept().project.clone()),
            session: session.map(|session| session.id.clone()).unwrap_or_default(),
            record_all_messages: settings.log.all_messages,
            redact_results: settings.flow.redact_results,
            takes_answers: !self.peer.is_beyond_boundary,
        })
    }

    fn converse(&mut self) -> io::Result<()> {
        loop {
            let (message, body) = match self.early.pop_front() {
                Some(early) => early,
                None => sneck_proto::read_frame(&mut self.stream)?,
            };
            let awaits_answer = message.awaits_answer();
            match self.handle(message, body) {
                Ok(answer) if awaits_answer => self.send(&answer)?,
                Err(error) if awaits_answer => {
                    self.send(&GateMessage::Failed(format!("{error:#}")))?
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
                return gate
                    .approvals
                    .wait(&gate.store, &approval, timeout)
                    .map(GateMessage::Answered);
            }
            DoorMessage::Sandbox(name) => {
                return gate.policies.sandbox(&gate.store, &name).map(GateMessage::Sandbox);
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
            DoorMessage::Report(report) => self.take_report(report, &body)?,
            DoorMessage::Routing => return self.routing(&body).map(GateMessage::Routing),
            DoorMessage::ModelReport(report) => self.settle_model_call(*report, &body)?,
            DoorMessage::Prompt => self.take_prompt(&body)?,
            DoorMessage::Overheard => self.overhear(&body)?,
            DoorMessage::Note { method, from_server, fault } => {
                self.take_note(&method, from_server, fault, &body)?;
            }
            DoorMessage::NoTools => self.tools.cannot_be_listed(),
            DoorMessage::ToolsChanged => self.tools.forget(),
            DoorMessage::Roots(roots) => self.roots = roots,
            DoorMessage::ProjectPolicy(files) => self.project_rules = project_rules(&files),
            DoorMessage::Answer { approval, approved } => {
                ensure!(
                    !self.peer.is_beyond_boundary,
                    "[person-only] a door in a sandbox or of a system gate cannot carry an answer"
                );
                control::answer_from_client(gate, &approval, self.peer.pid, approved)?;
            }
            DoorMessage::Withdraw { approval } => {
                control::withdraw(gate, &approval, self.peer.pid)?
            }
            DoorMessage::Flush => {}
            DoorMessage::Hello(_) | DoorMessage::Within(_) | DoorMessage::Facts(_) => {
                bail!("a door spoke out of turn")
            }
        }
        Ok(GateMessage::Done)
    }

    fn send(&mut self, message: &GateMessage) -> io::Result<()> {
        sneck_proto::write_frame(self.stream.get_mut(), message, "")
    }

    fn ask_for_facts(&mut self, queries: &[PathQuery]) -> Result<Vec<Vec<ResolvedPath>>> {
        if queries.is_empty() {
            return Ok(Vec::new());
        }
        self.send(&GateMessage::NeedFacts(queries.to_vec()))?;
        loop {
            match sneck_proto::read_frame(&mut self.stream)? {
                (DoorMessage::Facts(facts), _) => {
                    ensure!(facts.len() == queries.len(), "a door left some paths unanswered");
                    return Ok(facts);
                }
                other => self.early.push_back(other),
            }
        }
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
