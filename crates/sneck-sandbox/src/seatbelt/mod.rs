//! The macOS sandbox: a Seatbelt profile, run by `sandbox-exec`.

mod jobs;
mod profile;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use rustix::process::{self, Pid, Signal, WaitOptions};
use sneck_door::GateMode;
use sneck_os::socket;

use self::jobs::Jobs;
use self::profile::Profile;
use crate::canary::{self, Canary};
use crate::egress::Proxy;
use crate::layout::Layout;
use crate::session::Session;
use crate::settings::Watch;
use crate::unix::Server;
use crate::{Launch, environment};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
/// Left in a temporary folder that outlasts its command, so that the next is not checked again.
const CHECKED: &str = "checked";
/// Seatbelt does not say what it has refused.
const ON_FAILURE: &str = "If an operation was \"not permitted\", the sandbox refused it.";

/// Prints what gets through, and last that the sandbox's own folder can be written.
const SELF_CHECK: &str = r#"
(: >"$1") 2>/dev/null && echo "$6"
(: <"$2") 2>/dev/null && echo "$7"
(: <>"/dev/tcp/127.0.0.1/$3") 2>/dev/null && echo "$8"
[ -e "$4" ] && echo "a look at $4"
: >"$5" && echo ran"#;

struct Launcher {
    program: PathBuf,
    profile: String,
}

impl Launcher {
    #[expect(unsafe_code, reason = "the descriptors of a new process have no safe interface")]
    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("-p").arg(&self.profile).arg("--").arg(program);
        // SAFETY: between fork and exec, only async-signal-safe system calls are made.
        unsafe {
            // Seatbelt checks a file as it is opened, so one that is inherited would be a way out.
            command.pre_exec(|| {
                for descriptor in 3..libc::c_int::from(sneck_os::process::MOST_DESCRIPTORS) {
                    libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
                }
                Ok(())
            });
        }
        command
    }

    fn check(&self, canary: &Canary, temp: &Path) -> Result<()> {
        let own = temp.join(".sneck-canary");
        let mut bash = self.command("/bin/bash");
        bash.args(["-c", SELF_CHECK, "bash"]).args([&canary.to_write, &canary.to_read]);
        bash.arg(canary.port.to_string()).arg(GateMode::SEATBELT_MARK).arg(&own);
        bash.args([canary::WRITE, canary::READ, canary::CONNECTION]);
        let ran = bash.env_clear().current_dir("/").stdin(Stdio::null()).output();
        let ran = ran.with_context(|| format!("the sandbox needs {}", self.program.display()))?;
        let _only_untidy = fs::remove_file(own);
        let printed = String::from_utf8_lossy(&ran.stdout);
        canary.judge(printed.lines().filter(|line| *line != "ran"))?;
        ensure!(
            printed == "ran\n",
            "the sandbox failed its self-check, since nothing runs in it ({}): {}",
            ran.status,
            String::from_utf8_lossy(&ran.stderr).lines().next().unwrap_or_default()
        );
        Ok(())
    }
}

pub(crate) fn run(mut launch: Launch, watch: &Watch) -> Result<ExitStatus> {
    let own_temp = socket::short_folder()?;
    let temp = launch.sandbox.temp.as_deref().unwrap_or(own_temp.path()).canonicalize()?;
    let folder = sneck_os::path::sandbox_folder(&temp);
    fs::create_dir_all(&folder)?;
    launch.judge.lender.iter().try_for_each(|lender| lender.write_bundle(&folder))?;
    launch.variables.extend(masked_copies(&launch.layout, &folder)?);
    // zsh and Claude Code would use `/tmp`, whatever `TMPDIR` says.
    launch.variables.push(("TMPPREFIX", temp.join("zsh").into()));
    launch.variables.push(("CLAUDE_CODE_TMPDIR", temp.clone().into()));
    sneck_os::process::raise_descriptor_limit();

    // Loopback is the whole machine's here, so the proxy wants a token.
    let (listener, token) =
        (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, hex::encode(sneck_core::random::<16>()?));
    let address = listener.local_addr()?;
    let session = launch.sandbox.session.as_ref();
    let profile = Profile {
        layout: &launch.layout,
        temp: &temp,
        folder: &folder,
        ports: &[vec![address.port()], launch.judge.named_loopback_ports()].concat(),
        may_listen: session.is_some() || launch.sandbox.has_doors,
        has_unix_sockets: !launch.sandbox.no_unix_sockets,
    };
    let launcher = Launcher { program: SANDBOX_EXEC.into(), profile: profile.text()? };
    if !folder.join(CHECKED).exists() {
        launcher.check(&launch.canary, &temp)?;
        File::create(folder.join(CHECKED))?;
    }

    watch.before_write("/".as_ref())?;
    if let Some(doors) = launch.doors.take() {
        doors.serve(socket::listen(&folder.join(GateMode::SANDBOX_DOOR[0]))?.into())?;
    }
    let credentials = base64::prelude::BASE64_STANDARD.encode(format!("sneck:{token}"));
    let (judge, authorization) = (Arc::clone(&launch.judge), Some(format!("Basic {credentials}")));
    let proxy = Proxy { judge, authorization, inward: Box::new(|_| None) };
    let url = format!("http://sneck:{token}@{address}");
    match session {
        Some(session) => serve(&launch, session, launcher, (proxy, listener, url), &temp),
        None => {
            proxy.serve(listener.into())?;
            let mut command = launcher.command(launch.program);
            command.args(launch.arguments);
            match environment::start(command, &launch, &url, &temp) {
                Ok(child) => stand_for(Pid::from_child(&child)),
                Err(code) => Ok(ExitStatus::from_raw(i32::from(code) << 8)),
            }
        }
    }
}

fn stand_for(child: Pid) -> Result<ExitStatus> {
    sneck_os::stdio::release()?;
    sneck_os::job::forward_signals(move |number| {
        let _maybe_gone = Signal::from_named_raw(number).map(|it| process::kill_process(child, it));
    })?;
    loop {
        match rustix::io::retry_on_intr(|| process::waitpid(Some(child), WaitOptions::UNTRACED))? {
            Some((_, status)) if !status.stopped() => {
                return Ok(ExitStatus::from_raw(status.as_raw()));
            }
            _ => sneck_os::job::stop_too(),
        }
    }
}

fn serve(
    launch: &Launch,
    session: &Session,
    launcher: Launcher,
    (proxy, listener, url): (Proxy, TcpListener, String),
    temp: &Path,
) -> Result<ExitStatus> {
    let (jobs, events) = Jobs::new(launcher);
    let (own, proxy_port) = (Arc::clone(&jobs), listener.local_addr()?.port());
    // Seatbelt cannot tell the session's ports from the machine's, so the proxy does.
    let inward = Box::new(move |port| {
        let holders = sneck_os::process::listeners(port)?;
        let is_own = !holders.is_empty() && holders.iter().all(|holder| own.has(*holder));
        is_own.then(|| TcpStream::connect(("localhost", port)).ok())?
    });
    Proxy { inward, ..proxy }.serve(listener.into())?;
    let mut variables = launch.variables.clone();
    variables.retain(|(name, _)| !name.eq_ignore_ascii_case("no_proxy"));
    variables.push(("TMPDIR", temp.into()));
    let server = Server {
        session: session.clone(),
        backend: jobs.clone(),
        notes: Arc::clone(&launch.notes),
        root: File::open("/")?.into(),
        own_temp: temp.into(),
        proxy: (url, proxy_port),
        lender: launch.judge.lender.clone(),
        variables,
        allowed_variables: launch.allowed_variables.clone(),
        on_failure: Some(ON_FAILURE),
        state: Default::default(),
    };
    let (server, ending) = (server.start()?, Arc::clone(&jobs));
    sneck_os::job::forward_signals(move |signal| {
        if [libc::SIGTERM, libc::SIGINT].contains(&signal) {
            crate::unix::Backend::end(&*ending);
        }
    })?;
    jobs.wait(&events, |command, status| server.exited(command, status));
    Ok(ExitStatus::default())
}

/// Nothing can be put in a file's place here, so a variable leads its program to the copy.
fn masked_copies(layout: &Layout, folder: &Path) -> Result<Vec<(&'static str, OsString)>> {
    let mut variables = Vec::new();
    for (index, (path, text)) in layout.masked.iter().enumerate() {
        let copy = folder.join(format!("masked-{index}"));
        fs::write(&copy, text)?;
        let leads_there = |it: &&sneck_catalog::Variable| {
            path.ends_with(it.moves.trim_start_matches("~/"))
                && it.places(copy.as_ref()) == [copy.clone()]
        };
        variables.extend(
            sneck_catalog::variables().filter(leads_there).map(|it| (it.name, copy.clone().into())),
        );
    }
    Ok(variables)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In place of `sandbox-exec`, a script that is given the command as its arguments.
    pub(super) fn launcher(folder: &Path, script: &str) -> Launcher {
        let program = folder.join("launcher");
        // Written by another process, since a fork of this one could hold the file open.
        let mut write = Command::new("sh");
        write.args(["-c", r#"printf '#!/bin/sh\nshift 3\n%s\n' "$1" >"$0" && chmod +x "$0""#]);
        assert!(write.arg(&program).arg(script).status().unwrap().success());
        Launcher { program, profile: String::new() }
    }

    #[test]
    fn the_self_check_fails_where_nothing_is_refused_and_where_nothing_runs() {
        let root = tempfile::tempdir().unwrap();
        let (root, layout) = (root.path(), Layout::default());
        let mut canary = Canary::new(&root.join(".sneck"), Some(root), &layout).unwrap();
        let fault = |script, canary: &Canary| {
            launcher(root, script).check(canary, root).err().map(|error| error.to_string())
        };
        let open = fault("exec \"$@\"", &canary).unwrap();
        let all = [canary::WRITE, canary::READ, canary::CONNECTION];
        assert!(all.iter().all(|it| open.contains(it)) && !canary.to_write.exists(), "{open}");
        let broken = fault("echo unbound variable >&2; exit 65", &canary).unwrap();
        assert!(broken.ends_with("unbound variable"), "{broken}");

        // Targets that cannot be reached look as refused ones do.
        (canary.to_write, canary.to_read, canary.port) = (root.join("a/b"), root.join("a/c"), 0);
        let is_marked = Path::new(GateMode::SEATBELT_MARK).exists();
        assert_eq!(fault("exec \"$@\"", &canary).is_some(), is_marked);
    }

    #[test]
    fn npm_is_led_to_its_masked_settings() {
        let masked = [("/Users/a/.npmrc".into(), "registry=x".into())].into();
        let folder = tempfile::tempdir().unwrap();
        let variables =
            masked_copies(&Layout { masked, ..Layout::default() }, folder.path()).unwrap();
        let (_, copy) =
            variables.iter().find(|(name, _)| *name == "npm_config_userconfig").unwrap();
        assert_eq!(fs::read_to_string(copy).unwrap(), "registry=x");
    }
}
