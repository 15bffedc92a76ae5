//! The sandbox: `run`, and the options that `serve` and `mcp exec` share with it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use sneck_core::{Allowances, AllowedHost};
use sneck_door::{GateMode, Home};
use sneck_os::process;
use sneck_sandbox::Sandbox;
use sneck_secrets::{Binding, SecretStore};

use super::AgentOption;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run any command, a whole agent too, in a sandbox
    ///
    /// `claude`, `codex` and `gemini` get their own login and folder, but no host that you do not name.
    Run {
        #[command(flatten)]
        agent: AgentOption,
        #[command(flatten)]
        limits: Limits,
        #[command(flatten)]
        secrets: Secrets,
        /// The program and its arguments, best given after `--`. No shell reads them
        #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
        #[arg(help_heading = None::<&str>)]
        command: Vec<OsString>,
    },
    /// For agents: run a command outside the sandbox, after asking you
    Outside {
        /// The program and its arguments, best given after `--`. No shell reads them
        #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
        command: Vec<OsString>,
    },
    /// Run the command that a door has left with the session's sandbox
    #[command(hide = true)]
    Contained {
        ticket: String,
        #[arg(long)]
        tell_directory: bool,
    },
    /// Start a server as `serve` would, but with no door before it, to list its tools
    #[command(hide = true)]
    Launch {
        #[command(flatten)]
        agent: AgentOption,
        #[arg(long)]
        server_name: String,
        #[command(flatten)]
        isolation: Isolation,
        #[command(flatten)]
        secrets: Secrets,
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// Become a program that has these secrets' values in its environment
    #[command(hide = true)]
    WithSecrets {
        secrets: Vec<Binding>,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    /// Supervise the sandbox that a door has worked out
    #[command(hide = true)]
    Confine {
        sandbox: String,
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    /// Check what git did to settings in a sandbox whose supervisor was killed
    #[command(hide = true)]
    Settle { journal: PathBuf },
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Sandbox")]
pub struct Limits {
    /// Let it reach this name, `*.name` or address; may be repeated
    #[arg(long = "allow-host", value_name = "HOST[:PORT]")]
    hosts: Vec<AllowedHost>,
    /// Let it read this credential or temporary file; may be repeated
    #[arg(long = "allow-read", value_name = "PATH")]
    read: Vec<String>,
    /// Let it change this file or folder besides its workspace; may be repeated
    #[arg(long = "allow-write", value_name = "PATH")]
    write: Vec<String>,
    /// Pass it this variable although it holds a secret; may be repeated. This alone starts no sandbox
    #[arg(id = "allow_env", long = "allow-env", value_name = "NAME", value_parser = Allowances::variable)]
    variables: Vec<String>,
    /// Forbid Unix sockets even among its own processes, as older kernels must
    #[arg(long)]
    no_unix_sockets: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sandbox")]
pub struct Isolation {
    /// Run it in a sandbox: no network, no credentials, no writing outside the workspace. Each option below implies this
    #[arg(long)]
    isolate: bool,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Secrets")]
pub struct Secrets {
    /// Give it a stored secret; may be repeated. For one with hosts, it runs in a sandbox and gets a placeholder
    #[arg(long = "secret", value_name = "VARIABLE=NAME")]
    pub secrets: Vec<Binding>,
}

impl Command {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        match self {
            Self::Run { agent, limits, secrets, command } => {
                let program = command.first().and_then(|word| Path::new(word).file_name());
                let name = program.unwrap_or_default().to_string_lossy();
                let mut sandbox = Sandbox { has_doors: true, ..limits.sandbox(&name, &agent.name) };
                let giver = secrets.give(home, &mut sandbox)?;
                if giver.is_empty() {
                    return sandbox.supervise(home, &command);
                }
                // A keyring's client starts threads, which a supervisor must not have yet.
                Ok(go_on_as(giver.into_iter().chain(sandbox.launcher(home)?).chain(command), []))
            }
            Self::Launch { agent, server_name, isolation, secrets, command } => {
                let launcher =
                    isolation.for_server(home, &server_name, &agent.name, &secrets, &command)?;
                Ok(go_on_as(launcher.into_iter().chain(command.into_iter().map(Into::into)), []))
            }
            Self::Outside { command } => {
                anyhow::ensure!(
                    !matches!(home.gate_mode(), GateMode::Confined),
                    "nothing can leave a sandbox from inside. Give `sneck outside` as a command of its own; under `sneck run`, ask the user to run it"
                );
                Ok(go_on_as(command.into_iter(), []))
            }
            Self::WithSecrets { secrets, command } => {
                let store = SecretStore::new(home.path());
                let read =
                    |it: Binding| Ok((it.variable, store.unbound_value(&it.name)?.expose().into()));
                Ok(go_on_as(
                    command.into_iter(),
                    secrets.into_iter().map(read).collect::<Result<Vec<_>>>()?,
                ))
            }
            Self::Contained { ticket, tell_directory } => {
                sneck_sandbox::contain::run(home, &ticket, tell_directory)
            }
            Self::Settle { journal } => {
                sneck_sandbox::settle(&journal);
                Ok(ExitCode::SUCCESS)
            }
            Self::Confine { sandbox, command } => {
                let sandbox: Sandbox = serde_json::from_str(&sandbox)?;
                Ok(sandbox.supervise(home, &command).unwrap_or_else(|error| {
                    tracing::error!("{error:#}");
                    sandbox.failure_code().into()
                }))
            }
        }
    }
}

/// Returns only if the program does not start.
fn go_on_as(
    mut words: impl Iterator<Item = OsString>,
    variables: impl IntoIterator<Item = (String, String)>,
) -> ExitCode {
    let program = words.next().unwrap_or_default();
    let error = process::hand_over(process::command(&program).args(words).envs(variables));
    process::not_started(&program, &error).into()
}

impl Secrets {
    /// Has the sandbox lend those with hosts. Gives the words that pass on the others' values, if any.
    fn give(&self, home: &Home, sandbox: &mut Sandbox) -> Result<Vec<OsString>> {
        let (store, mut given) = (SecretStore::new(home.path()), Vec::new());
        for binding @ Binding { variable, name } in &self.secrets {
            anyhow::ensure!(
                self.secrets.iter().all(|other| other.variable != *variable || other == binding),
                "--secret gives {variable} two secrets"
            );
            if store.get(name)?.hosts.is_empty() {
                sandbox.allowances.variables.push(variable.clone());
                given.push(binding.to_string().into());
            } else {
                sandbox.lent.push((variable.clone(), name.clone()));
            }
        }
        if given.is_empty() {
            return Ok(given);
        }
        let start = vec![
            process::running_binary()?.into(),
            "--home".into(),
            home.path().into(),
            "with-secrets".into(),
        ];
        Ok([start, given, vec!["--".into()]].concat())
    }
}

impl Limits {
    fn sandbox(self, name: &str, agent: &str) -> Sandbox {
        let Self { hosts, read, write, variables, no_unix_sockets } = self;
        Sandbox {
            name: name.into(),
            agent: agent.into(),
            allowances: Allowances { hosts, read, write, variables },
            directory: std::env::current_dir().unwrap_or_else(|_| "/".into()),
            no_unix_sockets,
            ..Sandbox::default()
        }
    }
}

impl Isolation {
    /// The words that give a server's command its secrets, and confine it if anything asks for that.
    pub fn for_server(
        self,
        home: &Home,
        name: &str,
        agent: &str,
        secrets: &Secrets,
        command: &[String],
    ) -> Result<Vec<OsString>> {
        let (mut sandbox, is_asked) = self.sandbox(name, agent);
        let mut words = secrets.give(home, &mut sandbox)?;
        if confinement(home, &sandbox, is_asked || !sandbox.lent.is_empty()).is_some() {
            words.extend(Sandbox { server_command: command.into(), ..sandbox }.launcher(home)?);
        }
        Ok(words)
    }

    /// As [`Self::for_server`], for `mcp exec`. Its commands share one temporary directory.
    pub fn for_shell(
        self,
        home: &Home,
        agent: &str,
    ) -> Result<(Vec<OsString>, Option<tempfile::TempDir>)> {
        let (sandbox, is_asked) = self.sandbox("exec", agent);
        let Some(from_policy) = confinement(home, &sandbox, is_asked) else {
            return Ok((Vec::new(), None));
        };
        sandbox.tell_withheld(&from_policy);
        let temp = sneck_os::file::private_temp_folder()?;
        let launcher = Sandbox { temp: Some(sneck_os::path::canonical(temp.path())?), ..sandbox }
            .launcher(home)?;
        Ok((launcher, Some(temp)))
    }

    /// And whether the options ask for it.
    fn sandbox(self, name: &str, agent: &str) -> (Sandbox, bool) {
        // `setup` names the variables of every server, confined or not.
        let unconfined = Limits { variables: self.limits.variables.clone(), ..Limits::default() };
        let is_asked = self.isolate || self.limits != unconfined;
        (self.limits.sandbox(name, agent), is_asked)
    }
}

/// What the policy allows it, if it is to be confined.
fn confinement(home: &Home, sandbox: &Sandbox, is_asked: bool) -> Option<Allowances> {
    // Without a policy, a server need not wait for the gate before it starts.
    if !is_asked && matches!(home.gate_mode(), GateMode::Own) && !sneck_gate::has_policy(home) {
        return None;
    }
    // Asking also starts the gate, which the server's keeper would end if it were started later.
    // If there is no answer, the supervisor asks again, and says why the server cannot start.
    let entry = sandbox.entry_in_policy(home).unwrap_or(Some(Allowances::default()));
    entry.or(is_asked.then(Allowances::default))
}
