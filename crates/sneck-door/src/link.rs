use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sneck_core::{Outcome, Surroundings};
use sneck_proto::{
    ActionRef, ApprovalState, DoorMessage, GateMessage, Held, Hello, Listing, Report, Ruling,
    Submission, Welcome,
};

use crate::connection::{ANSWER_PATIENCE, Connection};
use crate::notify::notify;
use crate::{Home, Identity, observe};

const ATTEMPTS: u32 = 8;

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("the gate cannot be started: {0}")]
    Start(io::Error),
    #[error("the gate does not answer: {0}")]
    Lost(#[from] io::Error),
    #[error("{0}")]
    Failed(String),
    #[error("the gate gave an answer that this version of sneck does not expect")]
    Unexpected,
}

impl LinkError {
    /// What an agent is told when its action is refused for this reason.
    pub fn refusal(&self) -> String {
        format!("sneck: [no-record] Nothing runs undecided or unrecorded, and {self}")
    }
}

/// A door's connection to the gate. It restarts the gate and reconnects when it has to.
pub struct Link {
    home: Home,
    hello: Hello,
    roots: Mutex<Vec<String>>,
    connection: Mutex<Arc<Connection>>,
}

impl Link {
    pub fn open(home: &Home, identity: Identity) -> Result<Self, LinkError> {
        Self::open_for_server(home, identity, &[])
    }

    /// As [`Self::open`]; the directories on the server's command line join the workspace.
    pub fn open_for_server(
        home: &Home,
        identity: Identity,
        server_command: &[String],
    ) -> Result<Self, LinkError> {
        let Identity { agent, door, conversation, server, cwd } = identity;
        let cwd = cwd.or_else(|| std::env::current_dir().ok()).unwrap_or_else(|| "/".into());
        let surroundings = observe::surroundings(home, &cwd, server_command);
        Self::greet(home, Hello { agent, door, surroundings, conversation, server })
    }

    fn greet(home: &Home, hello: Hello) -> Result<Self, LinkError> {
        let connection = with_retries(|| Connection::open(home, &hello, &[]))?;
        let connection = Mutex::new(Arc::new(connection));
        Ok(Self { home: home.clone(), hello, roots: Mutex::default(), connection })
    }

    pub fn welcome(&self) -> Welcome {
        self.connection.lock().welcome.clone()
    }

    pub fn surroundings(&self) -> &Surroundings {
        &self.hello.surroundings
    }

    pub fn submit(&self, submission: &Submission, arguments: &str) -> Result<Ruling, LinkError> {
        match self.ask(&DoorMessage::Submit(submission.clone()), arguments)? {
            GateMessage::Ruling(ruling) => Ok(ruling),
            _ => Err(LinkError::Unexpected),
        }
    }

    /// One ruling a call, in order, up to and with the first `NeedTools`.
    pub fn submit_all(&self, calls: Vec<(Submission, String)>) -> Vec<Result<Ruling, LinkError>> {
        let count = calls.len();
        let rulings = match self.ask(&DoorMessage::SubmitAll(calls), "") {
            Ok(GateMessage::Rulings(rulings)) => rulings,
            other => vec![Err(other.err().unwrap_or(LinkError::Unexpected).to_string()); count],
        };
        rulings.into_iter().map(|ruling| ruling.map_err(LinkError::Failed)).collect()
    }

    /// As [`Self::submit`], but waits on an approval, so the ruling is never `Held`.
    pub fn submit_and_wait(
        &self,
        submission: &Submission,
        arguments: &str,
        longest_wait: Duration,
    ) -> Result<Ruling, LinkError> {
        let held = match self.submit(submission, arguments)? {
            Ruling::Held(held) => held,
            ruling => return Ok(ruling),
        };
        self.announce(&held);
        let wait = longest_wait.min(Duration::from_millis(held.wait_ms));
        let state = self.await_answer(&held.approval, wait)?;
        self.conclude(submission, arguments, &held, &state)
    }

    /// Ends a hold. An approved call is submitted again, so that it is judged on today's facts.
    pub fn conclude(
        &self,
        submission: &Submission,
        arguments: &str,
        held: &Held,
        state: &ApprovalState,
    ) -> Result<Ruling, LinkError> {
        let refuse = |held: &Held, refusal: String| {
            let action = ActionRef::Seq(held.seq);
            self.report(Report { action, outcome: Outcome::Refused, duration_us: None }, "");
            Ok(Ruling::Refused(refusal))
        };
        match state {
            ApprovalState::Approved { .. } | ApprovalState::Moot => {
                let again = Submission { continues: Some(held.seq), ..submission.clone() };
                match self.submit(&again, arguments)? {
                    Ruling::Held(anew) => refuse(&anew, anew.refusal.clone()),
                    ruling => Ok(ruling),
                }
            }
            ApprovalState::Denied => refuse(held, held.denial.clone()),
            ApprovalState::Pending | ApprovalState::Expired => refuse(held, held.refusal.clone()),
        }
    }

    /// Tells the person that a call waits for them.
    pub fn announce(&self, held: &Held) {
        if held.notify {
            notify(&held.question);
        }
    }

    /// Waits on a connection of its own, so that other traffic flows meanwhile.
    pub fn await_answer(&self, approval: &str, wait: Duration) -> Result<ApprovalState, LinkError> {
        let deadline = Instant::now() + wait;
        let side = Self::greet(&self.home, self.hello.clone())?;
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let timeout_ms = left.min(ANSWER_PATIENCE / 2).as_millis() as u64;
            match side.ask(&DoorMessage::Await { approval: approval.into(), timeout_ms }, "")? {
                GateMessage::Answered(ApprovalState::Pending) if timeout_ms > 0 => {}
                GateMessage::Answered(state) => return Ok(state),
                _ => return Err(LinkError::Unexpected),
            }
        }
    }

    pub fn report(&self, report: Report, result: &str) {
        self.tell(&DoorMessage::Report(report), result);
    }

    /// Returns once the session has the result, even if the gate has to be started again for it.
    pub fn report_and_wait(&self, report: Report, result: &str) -> Result<(), LinkError> {
        let report = DoorMessage::Report(report);
        self.connected(|connection| {
            connection.send(&report, result)?;
            connection.exchange(&DoorMessage::Flush, "").map(drop)
        })
    }

    pub fn prompt(&self, text: &str) -> Result<(), LinkError> {
        self.ask(&DoorMessage::Prompt, text).map(drop)
    }

    /// Returns once the gate has taken in all that was sent before.
    pub fn flush(&self) -> Result<(), LinkError> {
        self.ask(&DoorMessage::Flush, "").map(drop)
    }

    pub fn tools(
        &self,
        definitions: &str,
        first_page: bool,
        last_page: bool,
    ) -> Result<Listing, LinkError> {
        match self.ask(&DoorMessage::Tools { first_page, last_page }, definitions)? {
            GateMessage::Listing(listing) => {
                for notice in &listing.notices {
                    tracing::warn!("{notice}");
                }
                if listing.notify {
                    notify(&listing.notices.join("\n"));
                }
                Ok(listing)
            }
            _ => Err(LinkError::Unexpected),
        }
    }

    pub fn set_roots(&self, roots: Vec<String>) {
        self.roots.lock().clone_from(&roots);
        self.tell(&DoorMessage::Roots(roots), "");
    }

    /// Has all that is recorded signed, and gives the checkpoint.
    pub fn seal(&self) -> Result<String, LinkError> {
        match self.ask(&DoorMessage::Seal, "")? {
            GateMessage::Checkpoint(checkpoint) => Ok(checkpoint),
            _ => Err(LinkError::Unexpected),
        }
    }

    /// Sends a message that has an answer.
    pub fn ask(&self, message: &DoorMessage, body: &str) -> Result<GateMessage, LinkError> {
        self.connected(|connection| connection.exchange(message, body))
    }

    /// Sends a message that has none. Its loss refuses nothing, so it is only reported.
    pub fn tell(&self, message: &DoorMessage, body: &str) {
        if let Err(error) = self.connected(|connection| Ok(connection.send(message, body)?)) {
            tracing::warn!("a result or note is missing from the log: {error}");
        }
    }

    fn connected<T>(
        &self,
        talk: impl Fn(&Connection) -> Result<T, LinkError>,
    ) -> Result<T, LinkError> {
        let mut failed: Option<Arc<Connection>> = None;
        with_retries(|| {
            let mut current = self.connection.lock();
            if failed.as_ref().is_some_and(|failed| Arc::ptr_eq(failed, &current)) {
                let roots = self.roots.lock().clone();
                *current = Arc::new(Connection::open(&self.home, &self.hello, &roots)?);
            }
            let connection = failed.insert(Arc::clone(&current));
            drop(current);
            talk(connection)
        })
    }
}

/// A gate that died is worth another try; one that refuses to start, or hangs, is not.
fn with_retries<T>(mut attempt: impl FnMut() -> Result<T, LinkError>) -> Result<T, LinkError> {
    for count in 1..ATTEMPTS {
        match attempt() {
            Err(LinkError::Lost(error)) if error.kind() != ErrorKind::WouldBlock => {
                std::thread::sleep(Duration::from_millis(1 << count));
            }
            done => return done,
        }
    }
    attempt()
}
