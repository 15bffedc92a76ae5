//! `sneck team join`, `sync`, `status` and `leave`.

use std::fs;
use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::json;
use sneck_log::encryption::LockedKey;
use sneck_sync::{Client, Invitation, Membership, Route, Server};

use super::TEAM_FREEZE;
use super::member::Member;
use crate::store::{Draft, Durability};
use crate::{Gate, ensure_key};

const NO_TEAM: &str = "this machine is in no team; `sneck team join URL --token TOKEN` joins one";
const UNREADABLE: &str =
    "this sneck cannot read the team's latest policy; upgrade it. `sneck policy check` tells more";

fn member(gate: &Gate) -> Result<Option<Arc<Member>>> {
    gate.team.member.lock().clone().map_err(|why| anyhow!(why))
}

pub fn join(gate: &Gate, route: Route, token: &str) -> Result<String> {
    let _alone = gate.team.changing.lock();
    if let Some(member) = member(gate)? {
        let url = &member.state.lock().membership.route.url;
        bail!("this machine is in the team at {url} already; `sneck team leave` ends that");
    }
    let (invitation, home): (Invitation, _) = (token.parse()?, &gate.home);
    let server = Server::new(route.clone())?;
    let welcome =
        Client::new(server, ensure_key(home)?, invitation.team.clone()).join(&invitation.secret)?;
    let joined = format!("joined the team at {} as {}", route.url, welcome.name);
    let member = Member::new(home, Membership::new(route, &invitation, &welcome)?)?;
    let member = Arc::new(member);
    let recorded = gate.store.record(Draft::control(&joined)?, Durability::Synced);
    if let Err(error) = recorded.and_then(|_| member.take(gate, &welcome.news)) {
        forget(gate)?;
        return Err(error);
    }
    gate.team.begin(Arc::clone(&member));
    let terms = terms(gate, &member.state.lock().membership)?;
    Ok(format!(
        "This machine has {joined}.\n{terms}\nA later policy of the team's can change that; `sneck team status` tells."
    ))
}

/// What comes down and what goes up, for the person.
fn terms(gate: &Gate, membership: &Membership) -> Result<String> {
    let policy = match &membership.policy {
        Some(policy) => format!("It has version {} of the team's policy.", policy.version),
        None => "The team has published no policy yet.".into(),
    };
    let payloads = match membership.payloads_from {
        None => "Payloads (commands, paths, arguments, results and prompts) stay here.".into(),
        Some(_) if is_encrypted(gate)? => {
            "The team's policy asks for payloads, which stay here while the log is encrypted."
                .into()
        }
        Some(first) => format!(
            "Payloads go up too, from record {first} on: commands, paths, arguments, results and prompts, with secrets redacted."
        ),
    };
    let freeze =
        if membership.is_frozen() { format!("\nFROZEN. {TEAM_FREEZE}") } else { "".into() };
    Ok(format!(
        "{policy}{freeze}\nThe team sees every record of this log, earlier ones too: time, agent, tool, verdict, rule and outcome.\nIt sees which agents are installed here, and whether they are guarded.\n{payloads}"
    ))
}

fn is_encrypted(gate: &Gate) -> Result<bool> {
    gate.store.read(|sql| Ok(LockedKey::stored(sql)?.is_some()))
}

pub fn sync(gate: &Gate) -> Result<String> {
    let member = member(gate)?.context(NO_TEAM)?;
    member.look_at_agents(gate);
    // The second tells the server what the first has brought.
    let contact = member.check_in(gate, false).and_then(|_| member.check_in(gate, false));
    member.note(|state| &mut state.contact_problem, &contact);
    contact?;
    gate.seal()?;
    let mut uploader = member.uploader.lock();
    uploader.start_over();
    member.upload(gate, &mut uploader)?;
    status(gate, false)
}

pub fn status(gate: &Gate, as_json: bool) -> Result<String> {
    let Some(member) = member(gate)? else {
        let json = json!({ "joined": false }).to_string();
        return Ok(if as_json { json } else { gate.home.in_hints(NO_TEAM) });
    };
    let (records, state) = (gate.store.size(), member.state.lock());
    let (membership, stored) = (&state.membership, state.progress.map(|it| it.stored));
    let problem = state.contact_problem.as_deref().or(state.upload_problem.as_deref());
    let problem = problem.or(state.is_policy_unreadable.then_some(UNREADABLE));
    if as_json {
        let status = json!({
            "joined": true,
            "url": membership.route.url,
            "name": membership.name,
            "team_key": membership.team_key,
            "witness_key": membership.witness_key,
            "policy_version": membership.policy.as_ref().map(|policy| policy.version),
            "frozen": membership.is_frozen(),
            "payloads": membership.payloads_from.is_some() && !is_encrypted(gate)?,
            "records": records,
            "uploaded": stored,
            "last_contact": state.last_contact,
            "problem": problem,
        });
        return Ok(status.to_string());
    }
    let (name, url) = (&membership.name, &membership.route.url);
    let mut lines = vec![format!("This machine is {name} in the team at {url}.")];
    lines.push(terms(gate, membership)?);
    lines.extend(stored.map(|stored| format!("The server has {stored} of {records} records.")));
    lines.extend(state.last_contact.map(|time| format!("Last contact: {time:.0}.")));
    lines.extend(problem.map(|problem| format!("Warning: {}", gate.home.in_hints(problem))));
    Ok(lines.join("\n"))
}

/// It works offline too. The team keeps the records that it has.
pub fn leave(gate: &Gate) -> Result<String> {
    let _alone = gate.team.changing.lock();
    let member = member(gate).transpose().context(NO_TEAM)?;
    gate.store.record(Draft::control("left the team")?, Durability::Synced)?;
    let told = member.and_then(|member| {
        let _shows_as_a_shorter_log = member.upload(gate, &mut member.uploader.lock());
        member.state.lock().has_left = true;
        member.client.leave()
    });
    forget(gate)?;
    let done = "This machine has left the team. Its policy is removed, and nothing more goes up.";
    Ok(told
        .map_or_else(|why| format!("{done}\nThe server was not told: {why:#}"), |()| done.into()))
}

fn forget(gate: &Gate) -> Result<()> {
    *gate.team.member.lock() = Ok(None);
    gate.team.frozen.store(false, SeqCst);
    match fs::remove_dir_all(gate.home.team()) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => Ok(removed?),
    }
}
