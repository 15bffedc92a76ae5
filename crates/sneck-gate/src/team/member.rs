//! One membership, from joining to leaving: what comes down, and what goes up.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use parking_lot::Mutex;
use sneck_door::Home;
use sneck_log::witness::WitnessKey;
use sneck_sync::wire::{CheckIn, InstalledAgents, News, Progress};
use sneck_sync::{Client, Membership, SyncError, Uploader};

use crate::store::Draft;
use crate::{Gate, ensure_key};

pub struct Member {
    pub client: Client,
    witness: WitnessKey,
    /// Never held over a request.
    pub state: Mutex<State>,
    pub uploader: Mutex<Uploader>,
}

pub struct State {
    pub membership: Membership,
    /// The membership's file is behind.
    is_unsaved: bool,
    pub has_left: bool,
    pub is_policy_unreadable: bool,
    installed_agents: Option<InstalledAgents>,
    /// As last heard, which may be stale: the server then says so.
    pub progress: Option<Progress>,
    pub last_contact: Option<Timestamp>,
    pub contact_problem: Option<String>,
    pub upload_problem: Option<String>,
}

fn membership_file(home: &Home) -> PathBuf {
    home.team().join("membership.json")
}

pub fn stored_membership(home: &Home) -> Result<Option<Membership>> {
    let path = membership_file(home);
    let membership = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        json => json.map_err(anyhow::Error::from).and_then(|it| Ok(serde_json::from_slice(&it)?)),
    };
    let way_out = "run `sneck team leave`, and join again";
    membership.with_context(|| format!("cannot read {}; {way_out}", path.display()))
}

fn is_unreadable(membership: &Membership) -> bool {
    membership.policy.as_ref().is_some_and(|policy| policy.layer().is_err())
}

impl Member {
    pub fn new(home: &Home, membership: Membership) -> Result<Self> {
        Ok(Self {
            client: membership.client(ensure_key(home)?)?,
            witness: membership.witness_key.parse()?,
            uploader: Mutex::new(Uploader::new(home.database())),
            state: Mutex::new(State {
                is_policy_unreadable: is_unreadable(&membership),
                installed_agents: None,
                membership,
                is_unsaved: true,
                has_left: false,
                progress: None,
                last_contact: None,
                contact_problem: None,
                upload_problem: None,
            }),
        })
    }

    pub fn has_left(&self) -> bool {
        self.state.lock().has_left
    }

    /// Keeps what went wrong for `team status`, and logs it once.
    pub fn note<T>(&self, problem: fn(&mut State) -> &mut Option<String>, outcome: &Result<T>) {
        let now = outcome.as_ref().err().map(|error| format!("{error:#}"));
        let before = std::mem::replace(problem(&mut self.state.lock()), now.clone());
        if let (None, Some(now)) = (before, now) {
            tracing::warn!("{now}");
        }
    }

    /// Another process looks, since the gate opens no agent's files. A system gate cannot see its
    /// users' homes. Gives whether anything has changed.
    pub fn look_at_agents(&self, gate: &Gate) -> bool {
        let variables = self.state.lock().membership.route.variables.clone();
        let look = || {
            let mut sneck = Command::new(std::env::current_exe().ok()?);
            sneck.arg("--home").arg(gate.home.path()).args(["team", "agents"]).envs(variables);
            serde_json::from_slice::<InstalledAgents>(&sneck.output().ok()?.stdout).ok()
        };
        let Some(found) = (!gate.is_system()).then(look).flatten() else { return false };
        self.state.lock().installed_agents.replace(found.clone()) != Some(found)
    }

    pub fn check_in(&self, gate: &Gate, wait: bool) -> Result<Progress> {
        let check_in = CheckIn { wait, ..self.state.lock().check_in() };
        let news = self.client.check_in(&check_in)?;
        self.take(gate, &news).map(|()| news.progress)
    }

    /// A freeze holds whatever else goes wrong.
    pub fn take(&self, gate: &Gate, news: &News) -> Result<()> {
        let (home, log_size) = (&gate.home, gate.store.size());
        let mut state = self.state.lock();
        ensure!(!state.has_left, "this machine has left the team");
        (state.progress, state.last_contact) = (Some(news.progress), Some(Timestamp::now()));
        let (membership, mut remarks) = (&mut state.membership, Vec::new());
        let freeze = news.freeze.as_ref().map(|it| membership.take_freeze(it)).transpose();
        let is_frozen = membership.is_frozen();
        if gate.team.frozen.swap(is_frozen, SeqCst) != is_frozen {
            remarks.push(format!(
                "the team's freeze has {}",
                if is_frozen { "begun" } else { "ended" }
            ));
        }
        let policy =
            news.policy.as_ref().map_or(Ok(None), |it| membership.take_policy(it, log_size));
        let version = policy.map(|policy| policy.map(|policy| policy.version));
        if let Ok(Some(version)) = version {
            let payloads = if membership.payloads_from.is_some() { "go up" } else { "stay here" };
            remarks
                .push(format!("took version {version} of the team's policy; payloads {payloads}"));
            state.is_policy_unreadable = is_unreadable(&state.membership);
        }
        state.is_unsaved |= !remarks.is_empty() || matches!(freeze, Ok(Some(true)));
        state.save(home)?;
        drop(state);
        remarks.into_iter().try_for_each(|it| gate.store.record_soon(Draft::control(it)?))?;
        if matches!(version, Ok(Some(_))) {
            // The next call would read it too, and wait for that.
            gate.policies.reload(&gate.store);
        }
        freeze.and(version).map(drop)
    }

    pub fn upload(&self, gate: &Gate, uploader: &mut Uploader) -> Result<()> {
        let mut outcome = self.try_upload(gate, uploader);
        let failure = outcome.as_ref().err().and_then(|error| error.downcast_ref());
        match failure {
            Some(SyncError::Conflict) => outcome = self.try_upload(gate, uploader),
            Some(SyncError::Damaged) => {
                let check_in = CheckIn { damaged: true, ..self.state.lock().check_in() };
                let _told_again_next_time = self.client.check_in(&check_in);
            }
            _ => {}
        }
        self.note(|state| &mut state.upload_problem, &outcome);
        outcome
    }

    /// One that fails leaves the progress unknown, so the next asks before it reads the log.
    fn try_upload(&self, gate: &Gate, uploader: &mut Uploader) -> Result<()> {
        let known = self.state.lock().progress;
        let mut progress = known.map_or_else(|| self.check_in(gate, false), Ok)?;
        let mut round = || {
            let note = gate.store.seal()?;
            let cosigned = uploader.cosign(&self.client, &self.witness, note, &mut progress)?;
            if let state = self.state.lock()
                && !state.has_left
            {
                sneck_os::file::replace(&gate.home.team().join("checkpoint"), cosigned)?;
            }
            while progress.stored < progress.witnessed && !self.has_left() {
                let payloads_from = self.state.lock().membership.payloads_from;
                uploader.send_batch(&self.client, &mut progress, payloads_from)?;
            }
            anyhow::Ok(())
        };
        let outcome = round();
        self.state.lock().progress = outcome.is_ok().then_some(progress);
        outcome
    }
}

impl State {
    fn check_in(&self) -> CheckIn {
        CheckIn {
            policy_unreadable: self.is_policy_unreadable,
            installed_agents: self.installed_agents.clone(),
            ..self.membership.check_in()
        }
    }

    /// Also puts back a file that was changed or removed.
    pub fn save(&mut self, home: &Home) -> Result<()> {
        ensure!(!self.has_left, "this machine has left the team");
        let text = self.membership.policy.as_ref().map(|policy| &policy.text);
        let is_there = |text: &&String| {
            fs::read_to_string(home.team_policy()).is_ok_and(|found| found == **text)
        };
        let text = text.filter(|text| !is_there(text));
        if self.is_unsaved || text.is_some() || !membership_file(home).exists() {
            let is_there = home.database().exists() || home.damage_note().exists();
            ensure!(is_there, "sneck's home was deleted");
            sneck_os::file::create_private_folder(&home.team())?;
            sneck_os::file::replace(&membership_file(home), serde_json::to_vec(&self.membership)?)?;
            text.map(|text| sneck_os::file::replace(&home.team_policy(), text)).transpose()?;
            sneck_os::file::sync_folder(&home.team())?;
            self.is_unsaved = false;
        }
        Ok(())
    }
}
