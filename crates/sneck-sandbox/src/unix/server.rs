//! Outside a session's sandbox: takes its commands, and tells each client how its command ended.

use std::collections::{HashMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::process::{self, Pid, Signal};
use serde::{Deserialize, Serialize};
use sneck_os::socket::{self, Stream};
use sneck_os::tunnel;
use sneck_proto::{read_frame, write_frame};

use super::{handles, toolchains};
use crate::environment::{self, Withheld};
use crate::lend::{GIT_SETTINGS, Lender};
use crate::session::{Ended, Notes, READY, Request, Session, Shell, Urgency};

const MOST_WAITING: usize = 256;
const PAUSE: Duration = Duration::from_millis(200);
/// With no agent to end with, it waits this long for a command that a door has left.
const TICKET_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub program: OsString,
    pub words: Vec<String>,
    pub directory: OsString,
    pub variables: Vec<(OsString, OsString)>,
    pub umask: u32,
}

impl Job {
    pub fn not_started(&self) -> String {
        let directory = self.directory.display();
        format!(
            "no shell starts in {directory} in the session's sandbox. Use `sneck outside -- COMMAND`"
        )
    }
}

/// A system's way to run jobs in the sandbox. It reports their ends to [`Server::exited`].
pub trait Backend: Send + Sync {
    /// Gives the process, which leads a new process session. The streams are closed here, so that
    /// they end when the command is done with them.
    fn start(&self, job: &Job, streams: Vec<OwnedFd>) -> Result<u32>;

    /// Ends the sandbox, with all that runs in it.
    fn end(&self);
}

pub struct Server {
    pub session: Session,
    pub backend: Arc<dyn Backend>,
    pub notes: Arc<Notes>,
    /// The sandbox's `/`.
    pub root: OwnedFd,
    /// A folder that only this sandbox can write to.
    pub own_temp: PathBuf,
    /// Its URL and its port.
    pub proxy: (String, u16),
    pub lender: Option<Arc<Lender>>,
    pub variables: Vec<(&'static str, OsString)>,
    pub allowed_variables: Vec<String>,
    /// Said to every command that fails.
    pub on_failure: Option<&'static str>,
    pub state: State,
}

#[derive(Default)]
pub struct State {
    /// Each command's number, when it was left here, and its text.
    waiting: Mutex<VecDeque<(String, Instant, String)>>,
    running: Mutex<HashMap<u32, Running>>,
    clients: AtomicUsize,
    has_told_variables: AtomicBool,
}

struct Running {
    client: Stream,
    text: String,
    withheld: Vec<String>,
    /// The file to which its shell writes where it has gone.
    last_directory: Option<String>,
}

impl Server {
    pub fn start(self) -> Result<Arc<Self>> {
        let server = Arc::new(self);
        let (serving, watching) = (Arc::clone(&server), Arc::clone(&server));
        let agent = server.session.need.agent_process.and_then(sneck_os::process::inspect);
        tunnel::listen(socket::listen(&server.session.socket())?.into(), move |client| {
            serving.state.clients.fetch_add(1, SeqCst);
            let _client_left = serving.answer(client.into());
            serving.state.clients.fetch_sub(1, SeqCst);
        })?;
        thread::Builder::new().spawn(move || {
            let Self { session, state, backend, .. } = &*watching;
            let began = Instant::now();
            let is_needed = || match &agent {
                Some(agent) => agent.id.is_alive(),
                None => {
                    let is_awaited =
                        state.waiting.lock().iter().any(|it| it.1.elapsed() < TICKET_PATIENCE);
                    is_awaited || state.clients.load(SeqCst) > 0 || began.elapsed() < 10 * PAUSE
                }
            };
            while session.socket().exists() && is_needed() {
                thread::sleep(PAUSE);
            }
            backend.end();
        })?;
        // The door that started this process reads until the stream closes.
        let log = sneck_os::file::private()
            .append(true)
            .create(true)
            .open(server.session.folder.join("log"))?;
        io::stderr().write_all(READY.as_bytes())?;
        rustix::stdio::dup2_stderr(&log)?;
        Ok(server)
    }

    pub fn exited(&self, command: u32, status: i32) {
        let Some(mut ran) = self.state.running.lock().remove(&command) else { return };
        let is_named = ran.withheld.iter().any(|name| ran.text.contains(name));
        let may_be_missed = status != 0 && !ran.withheld.is_empty();
        if is_named || may_be_missed && !self.state.has_told_variables.swap(true, SeqCst) {
            let names = ran.withheld.join(", ");
            let text = format!("These variables hold secrets, and were not passed on: {names}.");
            self.notes.add(command, Urgency::Always, text);
        }
        if let Some(text) = self.on_failure {
            self.notes.add(command, Urgency::IfItFails, text.into());
        }
        let directory = ran.last_directory.and_then(|file| self.take_line(&file));
        let ended = Ended { status, directory, notes: self.notes.end(command, status != 0) };
        // A client that is stopped must not hold up other commands.
        let _client_left = (ran.client.set_write_timeout(Some(PAUSE)))
            .and_then(|()| write_frame(&mut ran.client, &Ok::<_, String>(ended), ""));
    }

    fn answer(&self, mut client: Stream) -> io::Result<()> {
        match read_frame(&mut client)? {
            (Request::Keep, command) => {
                let number = hex::encode(sneck_core::random::<4>().map_err(io::Error::other)?);
                let mut waiting = self.state.waiting.lock();
                waiting.push_front((number.clone(), Instant::now(), command));
                waiting.truncate(MOST_WAITING);
                drop(waiting);
                write_frame(&mut client, &number, "")
            }
            (Request::Run(shell), _) => match self.run(&client, shell) {
                Ok(command) => {
                    self.pass_on_signals(&client, command);
                    Ok(())
                }
                Err(error) => write_frame(&mut client, &Err::<Ended, _>(format!("{error:#}")), ""),
            },
            (Request::Signal(_), _) => Ok(()),
        }
    }

    fn run(&self, client: &Stream, shell: Shell) -> Result<u32> {
        let (_, streams) = handles::receive(client, &mut [0])?;
        anyhow::ensure!(streams.len() == 3, "no streams came");
        let text = {
            let mut waiting = self.state.waiting.lock();
            let at = waiting.iter().position(|(number, ..)| *number == shell.number);
            at.and_then(|at| waiting.remove(at))
                .context("that ticket has been used. Run the command itself")?
                .2
        };
        let last_directory = shell
            .tells_directory
            .then(|| format!("{}/.directory-{}", self.own_temp.display(), shell.number));
        let withheld = Withheld::among(
            shell.variables.iter().cloned(),
            self.allowed_variables.iter().map(String::as_str),
        );
        let job = self.job(shell, &text, &withheld, last_directory.as_deref())?;
        let client = client.try_clone()?;
        // Locked first, since the command may end at once.
        let mut running = self.state.running.lock();
        let command = self.backend.start(&job, streams)?;
        self.notes.begin(command, text.clone());
        running
            .insert(command, Running { client, text, withheld: withheld.names(), last_directory });
        Ok(command)
    }

    fn job(
        &self,
        shell: Shell,
        text: &str,
        withheld: &Withheld,
        last_directory: Option<&str>,
    ) -> Result<Job> {
        let mut script = text.to_owned();
        if shell.snapshot.is_some() || last_directory.is_some() {
            let first = shell.snapshot.as_deref().map(shlex::try_quote).transpose()?;
            let first =
                first.map(|file| format!("source {file} 2>/dev/null; ")).unwrap_or_default();
            let last = last_directory.map(|file| format!(" && pwd >|{file}")).unwrap_or_default();
            script = format!("{first}eval {}{last}", shlex::try_quote(text)?);
        }
        let directory = Path::new(&shell.directory);
        let search_path = shell.variable("PATH").unwrap_or("/usr/bin:/bin".as_ref());
        let program = sneck_os::process::on_path(shell.program.as_ref(), directory, search_path)
            .with_context(|| format!("{} is not on the PATH", shell.program))?;
        let mut added = self.variables.clone();
        toolchains::adapt(&mut added, &shell, text, self.proxy.1, &self.own_temp);
        let mut command = Command::new(&program);
        command.env_clear().envs(shell.variables.iter().cloned());
        environment::adapt(&mut command, withheld, &added, &self.proxy.0);
        if let Some(lender) = &self.lender {
            let folder = sneck_os::path::sandbox_folder(&self.own_temp);
            lender.adapt(&mut command, &folder, shell.variable(GIT_SETTINGS));
        }
        let variables =
            command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
        Ok(Job {
            program: program.into(),
            variables: variables.collect(),
            words: vec![shell.program, "-c".into(), "--".into(), script],
            directory: shell.directory,
            umask: shell.umask,
        })
    }

    /// A client that is killed takes its command with it.
    fn pass_on_signals(&self, mut client: &Stream, command: u32) {
        let send = |signal: Option<Signal>| {
            let running = self.state.running.lock();
            let group = Pid::from_raw(command.cast_signed());
            let group = group.filter(|_| running.contains_key(&command));
            let _maybe_gone =
                group.zip(signal).map(|(group, it)| process::kill_process_group(group, it));
        };
        while let Ok((Request::Signal(number), _)) = read_frame(&mut client) {
            send(Signal::from_named_raw(number));
        }
        send(Some(Signal::KILL));
    }

    fn take_line(&self, file: &str) -> Option<OsString> {
        let file = file.trim_start_matches('/');
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let opened =
            fs::File::from(rustix::fs::openat(&self.root, file, flags, Mode::empty()).ok()?);
        let _only_untidy = rustix::fs::unlinkat(&self.root, file, AtFlags::empty());
        let mut line = Vec::new();
        opened.take(8192).read_to_end(&mut line).ok()?;
        Some(OsStr::from_bytes(line.strip_suffix(b"\n").filter(|it| it.starts_with(b"/"))?).into())
    }
}
