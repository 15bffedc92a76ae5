//! How a door has a command run in the session's sandbox.
//!
//! It leaves the command with the sandbox's supervisor and gets a ticket. `sneck contained` runs it
//! by that ticket, with its own streams, directory and variables.

use std::io::{self, Read};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};
use sneck_door::{Home, Link, LinkError};
use sneck_os::socket::{self, Stream};
use sneck_proto::{Containment, Duty, Ruling, SandboxNeed, Submission, read_frame, write_frame};
use sneck_secrets::{Secret, SecretStore};

use crate::Sandbox;
use crate::egress::allowed_by_policy;
use crate::session::{READY, Request, SOCKET, Session, remove};
use crate::supervisor::path_rules;

/// The sandbox's name in the policy and the log, and that of its folders in sneck's home.
const NAME: &str = "contained";

/// Submits a shell command, and starts the session's sandbox if the gate would have it contained.
/// `accepts` says whether this door can do that soundly. The ticket comes with a permit to use it.
pub fn submit(
    (home, link, agent): (&Home, &Link, &str),
    submission: &mut Submission,
    (arguments, command): (&str, &str),
    accepts: impl FnOnce(&SandboxNeed) -> bool,
) -> Result<(Ruling, Option<String>), LinkError> {
    if submission.containment == Containment::Possible && command.contains('$') {
        let mut secrets = lent_secrets(home).unwrap_or_default();
        secrets.retain(|it| it.variables.iter().any(|name| command.contains(name)));
        submission.lent_hosts = secrets.into_iter().flat_map(|secret| secret.hosts).collect();
    }
    let ruling = link.submit(submission, arguments);
    let lent_hosts = std::mem::take(&mut submission.lent_hosts);
    let need = match ruling? {
        Ruling::NeedSandbox(need) => need,
        ruling => return Ok((ruling, None)),
    };
    let server = &submission.tool.server;
    let kept = accepts(&need).then(|| keep((home, link, agent), need, server, command));
    let ticket = kept.and_then(|kept| {
        kept.inspect_err(|why| tracing::warn!("commands cannot be contained: {why:#}")).ok()
    });
    submission.containment = if ticket.is_some() { Containment::Ready } else { Containment::None };
    submission.lent_hosts = ticket.as_ref().map(|_| lent_hosts).unwrap_or_default();
    let ruling = link.submit(submission, arguments)?;
    let is_due = matches!(&ruling, Ruling::Permitted(it) if it.duties.contains(&Duty::Contain));
    (submission.containment, submission.lent_hosts) = (Containment::None, Vec::new());
    Ok((ruling, ticket.filter(|_| is_due)))
}

/// Whether a session's sandbox can be made here, found out by making one.
pub fn probe(home: &Home, link: &Link) -> Result<()> {
    let workspace = link.surroundings().workspace.clone();
    let need = SandboxNeed { workspace, ..SandboxNeed::default() };
    let sandbox = describe((home, link, "default"), need, NAME)?;
    connect(home, &sandbox)?;
    Ok(sandbox.session.map_or(Ok(()), |session| std::fs::remove_file(session.socket()))?)
}

fn keep(
    door: (&Home, &Link, &str),
    need: SandboxNeed,
    server: &str,
    command: &str,
) -> Result<String> {
    let sandbox = describe(door, need, server)?;
    let mut supervisor = connect(door.0, &sandbox)?;
    write_frame(&mut supervisor, &Request::Keep, command)?;
    let (number, _): (String, _) = read_frame(&mut supervisor)?;
    let key = sandbox.session.as_ref().and_then(|session| session.folder.file_name());
    Ok(format!("{}-{number}", key.unwrap_or_default().display()))
}

/// Its walls stand from its start, so other rules on paths or other secrets make for another sandbox.
fn describe(
    (home, link, agent): (&Home, &Link, &str),
    need: SandboxNeed,
    server: &str,
) -> Result<Sandbox> {
    let allowed = allowed_by_policy(link, NAME)?.unwrap_or_default();
    let secrets = lent_secrets(home)?;
    let lent = secrets
        .iter()
        .flat_map(|it| it.variables.iter().map(|name| (name.clone(), it.name.clone())));
    let lent = lent.collect();
    let walls =
        (path_rules(link, server)?, allowed.read, allowed.write, allowed.variables, secrets);
    let whose = (sneck_proto::VERSION, &need.session, need.agent_process, &need.workspace);
    let key = hex::encode(Sha256::digest(serde_json::to_vec(&(whose, walls))?));
    let folder = home.path().join(NAME).join(format!("{key:.10}"));
    Ok(Sandbox {
        name: NAME.into(),
        agent: agent.into(),
        directory: need.workspace.first().map_or("/".into(), sneck_os::path::native),
        session: Some(Session { need, server: server.into(), folder }),
        lent,
        ..Sandbox::default()
    })
}

fn lent_secrets(home: &Home) -> Result<Vec<Secret>> {
    let mut secrets = SecretStore::new(home.path()).list()?;
    secrets.retain(|secret| !secret.hosts.is_empty());
    Ok(secrets)
}

fn connect(home: &Home, sandbox: &Sandbox) -> Result<Stream> {
    let session = sandbox.session.as_ref().context("the sandbox is no session's")?;
    if let Ok(supervisor) = socket::connect(&session.socket()) {
        return Ok(supervisor);
    }
    let all = home.path().join(NAME);
    sneck_os::file::create_private_folder(&all)?;
    // Doors queue here, so one of them starts the sandbox and the rest find it running.
    let queue = std::fs::File::open(&all)?;
    queue.lock()?;
    if let Ok(supervisor) = socket::connect(&session.socket()) {
        return Ok(supervisor);
    }
    for folder in all.read_dir()?.flatten().map(|entry| entry.path()) {
        if socket::connect(&folder.join(SOCKET)).is_err() {
            let _tried_again_later = remove(&folder);
        }
    }
    sneck_os::file::create_private_folder(&session.folder)?;
    let words = sandbox.launcher(home)?;
    let (program, arguments) = words.split_first().context("there is no launcher")?;
    let (mut said, writer) = io::pipe()?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&sandbox.directory);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(writer);
    sneck_os::process::detached(&mut command).status()?;
    drop(command);
    let mut text = String::new();
    said.read_to_string(&mut text)?;
    if !text.ends_with(READY) {
        let _tried_again_later = remove(&session.folder);
        bail!(
            "{}",
            text.lines().next_back().unwrap_or("it ended at once").trim_start_matches("sneck: ")
        );
    }
    Ok(socket::connect(&session.socket())?)
}

/// Runs a ticket's command, and ends as it does. With `tells_directory`, the directory in which it
/// succeeded is written to descriptor 3.
pub fn run(home: &Home, ticket: &str, tells_directory: bool) -> Result<ExitCode> {
    let gone = "the session's sandbox has ended or cannot be reached, so the command has not run. Try it again";
    let is_plain = |(key, _): &(&str, &str)| key.bytes().all(|byte| byte.is_ascii_hexdigit());
    let (key, number) = ticket.split_once('-').filter(is_plain).context("that is no ticket")?;
    let supervisor =
        socket::connect(&home.path().join(NAME).join(key).join(SOCKET)).context(gone)?;
    crate::unix::run_contained(home, supervisor, number, tells_directory)
}
