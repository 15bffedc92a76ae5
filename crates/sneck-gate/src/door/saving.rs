//! Has the door save files before an action, and compare them after it.

use std::time::Duration;

use anyhow::{Result, bail};
use sneck_core::text::{shortened, visible};
use sneck_core::undo::{Changes, Expects, SAVED, Saving, Scope};
use sneck_core::{AbsPath, Effect, Tag, ToolName};
use sneck_engine::Copies;
use sneck_log::encryption::LockedKey;
use sneck_proto::{DoorKind, SavingReply, SavingRequest, SavingTask};

use super::Door;
use super::channel::GateMessage;
use crate::session::{InFlight, Session, SessionState};

/// What changes while a read takes longer than this is more likely the work of others.
const LONGEST_CHECKED_READ: Duration = Duration::from_secs(5);
/// A tool that names no file, and has changed none this many times in a row, works elsewhere.
const ENOUGH_RUNS: i32 = 20;

/// What came of saving.
#[derive(Default)]
pub(super) struct Saved {
    pub saving: Option<Saving>,
    pub lacking: Option<String>,
}

impl Saved {
    pub fn copies(saved: Option<&Self>, tool: &ToolName, state: &SessionState) -> Copies {
        match saved {
            Some(Self { saving: Some(_), .. }) => Copies::Made,
            Some(_) => Copies::None,
            None => Copies::Untried {
                is_large: state.saving.is_large,
                works_elsewhere: state.saving.idle_runs.get(tool) >= Some(&ENOUGH_RUNS),
            },
        }
    }
}

impl Door<'_> {
    /// The session must not be locked: a door that is slow holds up no other.
    pub(super) fn save(&mut self, scope: Scope, session: &Session) -> Result<Saved> {
        let holds_all = |it: &&AbsPath| scope.places.iter().any(|place| place.path.is_within(it));
        let project = scope.workspace.iter().find(holds_all).or(scope.workspace.first()).cloned();
        let expects = scope.expects.clone();
        Ok(match self.have_door(SavingTask::Save(scope))? {
            SavingReply::Saved { pending, lacking, home, is_large } => {
                session.state.lock().saving.is_large |= is_large;
                let owner =
                    self.peer.user.trim_end_matches(':').parse().ok().map(|uid| (uid, home));
                Saved {
                    saving: pending.map(|pending| Saving { pending, project, owner, expects }),
                    lacking,
                }
            }
            SavingReply::Failed(why) => Saved { saving: None, lacking: Some(why) },
            SavingReply::Done => Saved::default(),
            SavingReply::Changed(_) => bail!("a door spoke out of turn"),
        })
    }

    pub(super) fn abandon(&mut self, saving: Saving) -> Result<()> {
        self.have_door(SavingTask::Abandon(saving.pending)).map(drop)
    }

    /// Begins the first copy of the workspace, before any call needs it.
    pub(super) fn prepare(&mut self) -> Result<()> {
        let session = self.session()?;
        let workspace = self.surroundings(&session, None).workspace;
        let is_off = self.gate.policies.current(&self.gate.store).policy.settings().undo.is_off;
        if is_off
            || workspace.is_empty()
            || std::mem::replace(&mut session.state.lock().saving.is_prepared, true)
        {
            return Ok(());
        }
        self.have_door(SavingTask::Prepare(workspace)).map(drop)
    }

    /// What the action changed, if the door can tell.
    pub(super) fn finish_saving(
        &mut self,
        (seq, InFlight { tool, is_contained, .. }): (u64, &InFlight),
        saving: &Saving,
        took: Duration,
        session: &Session,
    ) -> Result<Option<Changes>> {
        if saving.expects == Expects::Nothing && took > LONGEST_CHECKED_READ {
            return self.abandon(saving.clone()).map(|()| Some(Changes::default()));
        }
        let mut changes = match self.have_door(SavingTask::Finish(saving.pending.clone()))? {
            SavingReply::Changed(changes) => changes,
            SavingReply::Failed(why) => {
                tracing::warn!("what action {seq} changed is not recorded, since {why}");
                return Ok(None);
            }
            _ => bail!("a door spoke out of turn"),
        };
        let user_home = &self.hello.surroundings.user_home;
        changes.finding = sneck_engine::unexpected_change(
            &saving.expects,
            &changes.changed,
            user_home,
            *is_contained,
        );
        changes.cut();
        let mut state = session.state.lock();
        if !tool.is_native() {
            let runs = state.saving.idle_runs.entry(tool.clone()).or_default();
            // One that has changed a file is watched for good.
            *runs = if changes.count > 0 { i32::MIN } else { runs.saturating_add(1) };
        }
        let told = changes.finding.as_ref().map(|it| format!("[{}] {}", it.name, it.reason));
        let told = told.map(|text| state.memory.redact_text(&text).into_string());
        drop(state);
        told.map(|text| self.offer_undo(seq, &text, true)).transpose()?;
        Ok(Some(changes))
    }

    /// Tells the person, in one line, of a loss that ran unasked.
    pub(super) fn tell_of_loss(
        &mut self,
        seq: u64,
        effects: &[Effect],
        state: &SessionState,
    ) -> Result<()> {
        let Some(loss) = effects.iter().find(|effect| effect.has(Tag::Saved)) else {
            return Ok(());
        };
        let what = if loss.command.is_empty() { loss.to_string() } else { loss.command.join(" ") };
        let what = state.memory.redact_text(&what);
        let text =
            format!("[{SAVED}] `{}` runs, and its files are saved.", shortened(what.as_str(), 200));
        // A hook shows it in the agent.
        self.offer_undo(seq, &text, self.hello.door != DoorKind::Hook)
    }

    fn offer_undo(&mut self, seq: u64, text: &str, is_news: bool) -> Result<()> {
        let (gate, text) = (self.gate, visible(text));
        let text = format!("{text} To take it back: `{} undo {seq}`", self.sneck());
        let notify =
            is_news && gate.policies.current(&gate.store).policy.settings().approvals.notify;
        Ok(self.channel.send(&GateMessage::Remark { text, notify })?)
    }

    fn have_door(&mut self, task: SavingTask) -> Result<SavingReply> {
        let store = &self.gate.store;
        self.channel.ask_to_save(SavingRequest {
            nonce: u64::from_le_bytes(crate::random()?),
            limits: self.gate.policies.current(store).policy.settings().undo.limits.clone(),
            public_key: store.read(|sql| Ok(LockedKey::stored(sql)?))?.map(|key| key.public()),
            task,
        })
    }
}
