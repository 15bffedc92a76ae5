//! Stands in the agent's shell for a command that runs in the session's sandbox.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{ExitStatusExt, parent_id};
use std::path::Path;
use std::process::{ExitCode, ExitStatus};
use std::{env, fs};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::stdio::{stderr, stdin, stdout};
use signal_hook::consts::*;
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;
use sneck_core::text::visible;
use sneck_door::Home;
use sneck_os::socket::Stream;
use sneck_proto::{read_frame, write_frame};

use super::handles;
use crate::session::{Ended, Request, Shell};

pub fn run(
    home: &Home,
    mut supervisor: Stream,
    number: &str,
    tells_directory: bool,
) -> Result<ExitCode> {
    let caller = sneck_os::process::arguments(parent_id());
    let is_shell =
        |program: &&String| ["bash", "zsh"].iter().any(|it| Path::new(program).ends_with(it));
    let umask = rustix::process::umask(rustix::fs::Mode::empty());
    let directory = env::current_dir().context("the working directory is gone")?;
    let shell = Shell {
        number: number.into(),
        program: caller.first().filter(is_shell).map_or("bash", String::as_str).into(),
        snapshot: caller.iter().find_map(|script| snapshot(script)),
        directory: directory.clone().into(),
        variables: env::vars_os().collect(),
        #[allow(clippy::useless_conversion, reason = "its type differs between systems")]
        umask: umask.as_raw_mode().into(),
        tells_directory,
    };
    let (woken, waker) = UnixStream::pair()?;
    let passed_on = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH];
    let mut signals = SignalDelivery::with_pipe(woken, waker, SignalOnly, passed_on)?;
    write_frame(&mut supervisor, &Request::Run(shell), "")?;
    handles::send(&supervisor, &[0], &[stdin(), stdout(), stderr()])?;
    loop {
        let mut waits = [
            PollFd::new(&supervisor, PollFlags::IN),
            PollFd::new(signals.get_read(), PollFlags::IN),
        ];
        rustix::io::retry_on_intr(|| poll(&mut waits, None))?;
        if !waits[0].revents().is_empty() {
            break;
        }
        for signal in signals.pending() {
            let _ended_meanwhile = write_frame(&mut supervisor, &Request::Signal(signal), "");
        }
    }
    let (ended, _): (Result<Ended, String>, _) =
        read_frame(&mut supervisor).context("the session's sandbox ended while the command ran")?;
    let ended = ended.map_err(anyhow::Error::msg)?;
    if !ended.notes.is_empty() {
        ended.notes.iter().for_each(|note| tracing::warn!("{}", visible(note)));
        tracing::warn!(
            "This command ran contained, in the session's sandbox. If it needs what was refused, run it as \
             `{} outside -- COMMAND`, which asks the user. Put `bash -c '...'` around a whole command line.",
            own_name(home)
        );
    }
    if tells_directory {
        let last = ended.directory.unwrap_or(directory.into());
        fs::File::options().write(true).open("/dev/fd/3")?.write_all(last.as_bytes())?;
    }
    Ok(sneck_os::job::end_like(ExitStatus::from_raw(ended.status)))
}

/// Claude Code begins each command by reading the user's aliases and functions from such a file.
fn snapshot(script: &str) -> Option<String> {
    let first = script.strip_prefix("source ")?.split(" 2>").next()?;
    shlex::split(first)?.into_iter().next().filter(|file| file.contains("/shell-snapshots/"))
}

/// As the agent's shell finds this program.
fn own_name(home: &Home) -> String {
    let own = sneck_os::process::installed_binary().unwrap_or_default();
    let found = sneck_os::process::on_path(
        "sneck".as_ref(),
        "/".as_ref(),
        &env::var_os("PATH").unwrap_or_default(),
    );
    let is_found = found.is_some_and(|found| found.canonicalize().is_ok_and(|real| real == own));
    let name = if is_found { "sneck".into() } else { own.to_string_lossy() };
    format!("{}{}", shlex::try_quote(&name).unwrap_or_default(), home.option())
}
