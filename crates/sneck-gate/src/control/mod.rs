//! What a person asks of the gate.

mod answers;
mod ending;

use std::io::BufReader;
use std::sync::atomic::Ordering::SeqCst;

pub use answers::{answer_from_client, approve_as, deny_as, withdraw};
use anyhow::{Result, ensure};
pub use ending::ending;
use sneck_core::{AnswerPlace, Answerer};
use sneck_door::Home;
use sneck_proto::{ControlReply, ControlRequest, Status};

use sneck_os::socket::{self, Stream};

use crate::sessions::Sessions;
use crate::store::{self, Draft, Durability};
use crate::{Gate, approvals, grants, lineage, operations};

pub const FROZEN: &str = "frozen";
pub const PERSON_ONLY: &str = "[person-only] this comes from a guarded agent, and only a person may do it. Run it in a terminal of your own";

pub fn serve(gate: &Gate, stream: Stream) -> Result<()> {
    let (peer, user) = (socket::peer_process(&stream)?, socket::peer_user(&stream)?);
    let Ok((request, _)) = sneck_proto::read_frame::<ControlRequest>(&mut BufReader::new(&stream))
    else {
        return Ok(());
    };
    if let Some(system) = gate.home.system()
        && !system.may_control(user)
    {
        let why = "[person-only] only root may control the system gate; use sudo";
        return Ok(sneck_proto::write_frame(&mut &stream, &ControlReply::Refused(why.into()), "")?);
    }
    let stops = matches!(request, ControlRequest::Stop);
    let reply = authorize(gate, &request, peer).and_then(|()| handle(gate, request, user));
    let stopping = stops && reply.is_ok();
    let reply = reply.unwrap_or_else(|error| ControlReply::Refused(format!("{error:#}")));
    sneck_proto::write_frame(&mut &stream, &reply, "")?;
    if stopping {
        // The connection closes with the process, which tells `sneck stop` that it has ended.
        std::mem::forget(stream);
        gate.stop.send(crate::Stop)?;
    }
    Ok(())
}

/// Anyone may look, and make things stricter. Only a person may loosen them.
fn authorize(gate: &Gate, request: &ControlRequest, peer: u32) -> Result<()> {
    use ControlRequest::{Approve, Resume, SettlePins, Stop, Unfreeze};
    if (matches!(request, Approve { .. } | Resume { .. } | Unfreeze | Stop)
        || matches!(request, SettlePins(answer) if answer.accept)
        || matches!(request, ControlRequest::Operate(_))
        || matches!(request, ControlRequest::Spend(request) if crate::spend::loosens(request)))
        && lineage::acts_for_an_agent(peer, |process| gate.sessions.is_agent(process))
    {
        gate.store.record_soon(Draft::control(format!("refused from an agent: {request:?}"))?)?;
        anyhow::bail!(PERSON_ONLY);
    }
    Ok(())
}

fn handle(gate: &Gate, request: ControlRequest, user: u32) -> Result<ControlReply> {
    let answerer = |in_dashboard| Answerer {
        place: if in_dashboard { AnswerPlace::Dashboard } else { AnswerPlace::Terminal },
        by: Some(sneck_os::user::name(user)),
    };
    let store = &gate.store;
    let done = match request {
        ControlRequest::Status => return status(gate).map(ControlReply::Status),
        ControlRequest::Approvals => {
            return store.read(approvals::waiting).map(ControlReply::Approvals);
        }
        ControlRequest::Pins => {
            return gate
                .pins
                .list(store, &gate.policies.current(store).policy)
                .map(ControlReply::Pins);
        }
        ControlRequest::Grants => return grants::list(gate).map(ControlReply::Grants),
        ControlRequest::Revoke { id } => grants::revoke(gate, &id)?,
        ControlRequest::Doors => return Ok(ControlReply::Doors(gate.doors.list())),
        ControlRequest::Policy => {
            return Ok(ControlReply::Policy(gate.policies.current(store).text.clone()));
        }
        ControlRequest::Operate(operation) => operations::handle(gate, operation)?,
        ControlRequest::Approve { id, remember, in_dashboard } => {
            approve_as(gate, &id, remember, &answerer(in_dashboard))?
        }
        ControlRequest::Deny { id, in_dashboard } => deny_as(gate, &id, &answerer(in_dashboard))?,
        ControlRequest::SettlePins(answer) => answers::settle_pins(gate, &answer)?,
        ControlRequest::Spend(request) => return crate::spend::serve_owner(gate, request),
        ControlRequest::Freeze => {
            gate.frozen.store(true, SeqCst);
            let done = gate.home.in_hints("frozen: every action is refused until `sneck resume`");
            set_frozen(gate, true, done)?
        }
        ControlRequest::Unfreeze | ControlRequest::Resume { session: None }
            if gate.team.is_frozen() =>
        {
            anyhow::bail!("[team-freeze] {}", crate::TEAM_FREEZE)
        }
        ControlRequest::Unfreeze => unfreeze(gate)?,
        ControlRequest::Resume { session: None } if gate.frozen.load(SeqCst) => unfreeze(gate)?,
        ControlRequest::Resume { session } => resume(gate, session.as_deref())?,
        ControlRequest::Stop => {
            "the gate has stopped; an agent's next action starts it again".into()
        }
    };
    Ok(ControlReply::Done(done))
}

fn status(gate: &Gate) -> Result<Status> {
    // A gate that cannot write is the one that people most need to look at.
    let _sealed = gate.seal();
    let written = gate.store.record_outage().and_then(|()| {
        gate.store.damage().map_or(Ok(()), |why| Err(store::damaged(&gate.home, why)))
    });
    let log_fault = written.err().map(|error| format!("{error:#}"));
    let in_force = gate.policies.current(&gate.store);
    let (waiting, halted) =
        match (gate.store.read(approvals::waiting), Sessions::halted(&gate.store)) {
            (Err(_), _) | (_, Err(_)) if log_fault.is_some() => Default::default(),
            (waiting, halted) => (waiting?, halted?),
        };
    Ok(Status {
        pid: std::process::id(),
        version: sneck_proto::VERSION.into(),
        records: gate.store.size(),
        doors: gate.doors.count(),
        pending_approvals: waiting.len(),
        frozen: gate.frozen_by().is_some(),
        frozen_by_team: gate.team.is_frozen(),
        observing: in_force.policy.settings().observe,
        halted_sessions: halted,
        log_fault,
        policy_error: in_force.fault.as_ref().map(|fault| fault.message.clone()),
    })
}

/// A freeze is also an empty file, which outlasts the database and fits on a full disk.
pub fn note_freeze(home: &Home, frozen: bool) -> std::io::Result<()> {
    let path = home.gate_path().join(FROZEN);
    match (frozen, path.exists()) {
        (true, false) => std::fs::write(path, ""),
        (false, true) => std::fs::remove_file(path),
        _ => Ok(()),
    }
}

/// Whether the file or the database says so. Afterwards, both do.
pub fn carry_freeze(home: &Home, sql: &rusqlite::Connection) -> Result<bool> {
    let is_stored = store::setting(sql, FROZEN)?.is_some();
    let frozen = is_stored || home.gate_path().join(FROZEN).exists();
    let _either_will_do = match is_stored {
        true => note_freeze(home, true).is_ok(),
        false => frozen && store::set_setting(sql, FROZEN, Some("yes")).is_ok(),
    };
    Ok(frozen)
}

fn set_frozen(gate: &Gate, frozen: bool, done: String) -> Result<String> {
    let mut draft = Draft::control(&done)?;
    note_freeze(&gate.home, frozen)?;
    gate.store.commit(Durability::Synced, |log| {
        log.append(&mut draft)?;
        store::set_setting(log.sql, FROZEN, frozen.then_some("yes"))
    })?;
    gate.frozen.store(frozen, SeqCst);
    Ok(done)
}

/// A halt has a cause of its own, so it outlasts the freeze.
fn unfreeze(gate: &Gate) -> Result<String> {
    gate.seal()?;
    let mut done = String::from("resumed");
    for id in Sessions::halted(&gate.store)? {
        done += &format!("\nSession {id} stays halted until `sneck resume {id}`.");
    }
    set_frozen(gate, false, gate.home.in_hints(&done))
}

fn resume(gate: &Gate, only: Option<&str>) -> Result<String> {
    gate.seal()?;
    let mut halted = Sessions::halted(&gate.store)?;
    halted.retain(|id| only.is_none_or(|start| id.starts_with(start)));
    ensure!(
        only.is_none() || !halted.is_empty(),
        "no such session is halted; `sneck status` lists those that are"
    );
    ensure!(
        only.is_none() || halted.len() == 1,
        "that could be session {}; give more of the id",
        halted.join(" or ")
    );
    for id in &halted {
        gate.sessions.get(&gate.store, id)?.state.lock().keep().halt = None;
    }
    let done = if halted.is_empty() {
        "resumed".into()
    } else {
        format!("resumed session {}", halted.join(", "))
    };
    gate.store.record(Draft::control(&done)?, Durability::Synced)?;
    Ok(done)
}
