use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sneck_core::{AbsPath, Outcome, Surroundings};
use sneck_os::desktop::notify;
use sneck_proto::{
    ActionRef, ApprovalState, CallId, DoorMessage, Duty, GateMessage, Held, Hello, Listing, Permit,
    Report, Ruling, Submission, Welcome,
};

use crate::connection::{ANSWER_PATIENCE, Connection, LinkError};
use crate::{Home, Identity, observe};

const ATTEMPTS: u32 = 8;
const FIRST_LOOK: Duration = Duration::from_millis(50);

/// A door's connection to the gate. It restarts the gate and reconnects when it has to.
pub struct Link {
    home: Home,
    hello: Hello,
    roots: Mutex<Vec<AbsPath>>,
    is_sole_door: AtomicBool,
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
        Ok(Self {
            home: home.clone(),
            hello,
            roots: Mutex::default(),
            is_sole_door: AtomicBool::new(false),
            connection,
        })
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
        match self.ask(&DoorMessage::SubmitAll(calls), "") {
            Ok(GateMessage::Rulings(rulings)) => {
                rulings.into_iter().map(|ruling| ruling.map_err(LinkError::Failed)).collect()
            }
            other => {
                let why = other.err().unwrap_or(LinkError::Unexpected).to_string();
                (0..count).map(|_| Err(LinkError::Failed(why.clone()))).collect()
            }
        }
    }

    /// Waits for a person if need be. The error is what the agent is told.
    pub fn permit(&self, submission: &Submission, arguments: &str) -> Result<Permit, String> {
        match self.submit_and_wait(submission, arguments, Duration::MAX) {
            Ok(Ruling::Permitted(permit)) => Ok(permit),
            other => Err(refusal_text(other)),
        }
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
            self.report_unrun(held.seq, Outcome::Refused);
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
            ApprovalState::Pending | ApprovalState::Undelivered | ApprovalState::Expired => {
                refuse(held, held.refusal.clone())
            }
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
        self.await_answer_while(approval, wait, |_| true)
    }

    /// As [`Self::await_answer`]. `goes_on` is asked soon, and then at least every ten seconds.
    pub fn await_answer_while(
        &self,
        approval: &str,
        wait: Duration,
        mut goes_on: impl FnMut(&ApprovalState) -> bool,
    ) -> Result<ApprovalState, LinkError> {
        let began = Instant::now();
        let side = Self::greet(&self.home, self.hello.clone())?;
        loop {
            let step = began.elapsed().clamp(FIRST_LOOK, ANSWER_PATIENCE / 2);
            let timeout_ms = wait.saturating_sub(began.elapsed()).min(step).as_millis() as u64;
            match side.ask(&DoorMessage::Await { approval: approval.into(), timeout_ms }, "")? {
                GateMessage::Answered(
                    open @ (ApprovalState::Pending | ApprovalState::Undelivered),
                ) => {
                    if timeout_ms == 0 || !goes_on(&open) {
                        return Ok(ApprovalState::Pending);
                    }
                }
                GateMessage::Answered(state) => return Ok(state),
                _ => return Err(LinkError::Unexpected),
            }
        }
    }

    /// Ends an action that was held.
    pub fn report_unrun(&self, seq: u64, outcome: Outcome) {
        let report = Report { action: ActionRef::Seq(seq), outcome, duration_us: None };
        self.tell(&DoorMessage::Report(report), "");
    }

    /// Tells how a permitted action went, and waits for the gate if that is a duty.
    pub fn report(&self, permit: &Permit, outcome: Outcome, took: Option<Duration>, result: &str) {
        let duration_us = took.map(|took| took.as_micros() as u64);
        let report = DoorMessage::Report(Report {
            action: ActionRef::Seq(permit.seq),
            outcome,
            duration_us,
        });
        let confirms = permit.duties.iter().any(|duty| match duty {
            Duty::ConfirmResult => !self.is_sole_door.load(Relaxed),
            other => *other == Duty::CompareFiles,
        });
        warn_if_lost(self.connected(|connection| match confirms {
            true => connection.send_and_flush(&report, result).map(drop),
            false => connection.send_result(&report, result),
        }));
    }

    /// No other door can join this one's session, and its own messages arrive in order.
    pub fn stands_alone(&self) {
        self.is_sole_door.store(true, Relaxed);
    }

    /// For a call that another process submitted. Returns once the session has the result, even if
    /// the gate has to be started again for it.
    pub fn report_call(
        &self,
        (submission, arguments): (&Submission, &str),
        outcome: Outcome,
        result: &str,
    ) -> Result<(), LinkError> {
        let action =
            ActionRef::CallId(submission.call_id.as_ref().map_or("", CallId::as_str).into());
        let report = DoorMessage::Report(Report { action, outcome, duration_us: None });
        self.connected(|connection| match connection.send_and_flush(&report, result)? {
            GateMessage::NeedCall => connection
                .exchange(&DoorMessage::CallOfResult(submission.clone()), arguments)
                .map(drop),
            _ => Ok(()),
        })
    }

    /// What the person should hear of the latest action, for a door that can show it to them.
    pub fn take_remark(&self) -> Option<String> {
        self.connection.lock().remark.lock().take()
    }

    /// Passes on what a server says outside any result.
    pub fn overhear(&self, message: &str) {
        warn_if_lost(self.connected(|it| it.send_result(&DoorMessage::Overheard, message)));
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

    pub fn set_roots(&self, roots: Vec<AbsPath>) {
        self.roots.lock().clone_from(&roots);
        warn_if_lost(self.connected(|connection| Ok(connection.set_roots(&roots)?)));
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
        warn_if_lost(self.connected(|connection| Ok(connection.send(message, body)?)));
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
                let anew = Connection::open(&self.home, &self.hello, &roots)?;
                anew.take_over_from(&current)?;
                *current = Arc::new(anew);
            }
            let connection = failed.insert(Arc::clone(&current));
            drop(current);
            talk(connection)
        })
    }
}

fn warn_if_lost(sent: Result<(), LinkError>) {
    if let Err(error) = sent {
        tracing::warn!("a result or note is missing from the log: {error}");
    }
}

/// What the agent is told for any ruling but a permit.
pub fn refusal_text(ruling: Result<Ruling, LinkError>) -> String {
    match ruling {
        Ok(Ruling::Refused(text)) => text,
        Ok(Ruling::NeedTools) => {
            "sneck: [unlisted-tool] the server's tools keep changing; retry".into()
        }
        Ok(_) => LinkError::Unexpected.refusal(),
        Err(error) => error.refusal(),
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
