//! `approvals test`: one made-up question through each channel, and its answer back.

use std::process::{Command, ExitCode};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sneck_channels::{Choice, Delivery, Event, Messenger, Progress, Question};
use sneck_core::text::visible;
use sneck_door::Home;
use sneck_policy::ChannelSettings;
use sneck_proto::{Covers, PendingApproval};

use super::policy::Judge;
use super::say;

/// For a message to go out, and again for its buttons to be taken away.
const SENDING_PATIENCE: Duration = Duration::from_secs(25);
const LONGEST_WAIT: Duration = Duration::from_secs(120);

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Test {
    /// Send a test question through each of the policy's channels, and wait for your answers
    Test {
        /// It has the gate's environment already
        #[arg(long, hide = true)]
        as_gate: bool,
    },
}

struct Trial<'a> {
    channel: &'a ChannelSettings,
    /// The start of its choices' codes.
    key: String,
    /// Until it has a result.
    delivery: Option<Delivery>,
    is_posted: bool,
    has_ended: bool,
    has_failed: bool,
}

impl Test {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        if matches!(self, Self::Test { as_gate: false }) {
            // What works only with this shell's variables would fail in the gate.
            let mut again = Command::new(std::env::current_exe()?);
            again.arg("--home").arg(home.path()).args(["approvals", "test", "--as-gate"]);
            sneck_door::with_gates_variables(&mut again);
            return Err(sneck_os::process::hand_over(&mut again).into());
        }
        super::secret::open_as_person(home)?;
        let settings = Judge::load(home, None)?.policy.settings().approvals.clone();
        ensure!(
            !settings.channels.is_empty(),
            "the policy has no channel; add one, as in `approvals: {{ channels: [{{ ntfy: URL }}] }}`"
        );
        let (sender, events) = mpsc::channel();
        let mut messenger =
            Messenger::new(home.gate_path(), move |event| drop(sender.send(event)))?;
        let (wait, question) = (settings.wait.min(LONGEST_WAIT), made_up_approval()?);
        let mut trials = Vec::new();
        for channel in &settings.channels {
            let key = hex::encode(sneck_core::random::<16>()?);
            let question = Question::new(&question, |choice| format!("{key} {}", choice.as_str()))?;
            let delivery = Some(messenger.deliver(channel, question, None));
            let (is_posted, has_ended, has_failed) = Default::default();
            trials.push(Trial { channel, key, delivery, is_posted, has_ended, has_failed });
        }

        let began = Instant::now();
        let limit = |trial: &Trial| match trial.is_posted {
            true => wait,
            false => wait.max(SENDING_PATIENCE),
        };
        while let Some(next) = trials.iter().filter(|it| it.delivery.is_some()).map(limit).min() {
            if let Ok(event) = events.recv_timeout(next.saturating_sub(began.elapsed())) {
                take(event, &mut trials, home)?;
            }
            for trial in trials.iter_mut().filter(|trial| limit(trial) <= began.elapsed()) {
                match trial.is_posted {
                    true => trial.conclude(false, "no answer came, so its way back is untested")?,
                    false => trial.conclude(true, "it does not answer")?,
                }
            }
        }
        while trials.iter().any(|trial| trial.is_posted && !trial.has_ended)
            && let Ok(event) = events.recv_timeout(SENDING_PATIENCE)
        {
            take(event, &mut trials, home)?;
        }
        Ok(ExitCode::from(u8::from(trials.iter().any(|trial| trial.has_failed))))
    }
}

impl Trial<'_> {
    /// The first result is the one that counts.
    fn conclude(&mut self, has_failed: bool, result: &str) -> Result<()> {
        let Some(delivery) = self.delivery.take() else { return Ok(()) };
        delivery.end(format!("The test is over: {result}."));
        self.has_failed = has_failed;
        let failed = if has_failed { "FAILED: " } else { "" };
        Ok(say(format_args!("{}: {failed}{}", self.channel, visible(result)))?)
    }
}

fn take(event: Event, trials: &mut [Trial<'_>], home: &Home) -> Result<()> {
    match event {
        Event::Message { channel, progress, .. } => {
            let Some(trial) = trials.iter_mut().find(|it| *it.channel == channel) else {
                return Ok(());
            };
            match progress {
                Progress::Failed(why) => trial.conclude(true, &home.in_hints(&why))?,
                Progress::Posted(_) if trial.delivery.is_some() => {
                    trial.is_posted = true;
                    say(format_args!("{channel}: sent; answer it there"))?;
                }
                Progress::Posted(_) => {}
                Progress::Ended => trial.has_ended = true,
            }
        }
        Event::Reply(reply) => {
            let (key, choice) = reply.code.split_once(' ').unwrap_or_default();
            if let Some(trial) = trials.iter_mut().find(|trial| trial.key == key) {
                let answer = if choice == Choice::Deny.as_str() { "denied" } else { "approved" };
                let by = reply.by.as_ref().map(|name| format!(" by {name}")).unwrap_or_default();
                match trial.channel.admits(reply.by.as_deref()) {
                    true => trial.conclude(false, &format!("it works; {answer}{by}"))?,
                    false => {
                        trial.conclude(true, &format!("{answer}{by}, who is not in `approvers`"))?
                    }
                }
            }
            reply.conclude(Ok(()));
        }
    }
    Ok(())
}

fn made_up_approval() -> Result<PendingApproval> {
    Ok(PendingApproval {
        id: hex::encode(sneck_core::random::<4>()?),
        agent: "sneck".into(),
        tool: "sneck.test".into(),
        arguments: "{}".into(),
        effects: vec!["none".into()],
        rule: "test".into(),
        reason: "This tests the channel. Give either answer.".into(),
        expires: format!("{:.3}", jiff::Timestamp::now() + LONGEST_WAIT),
        covers: Covers { once: "nothing runs".into(), ..Covers::default() },
        ..PendingApproval::default()
    })
}
