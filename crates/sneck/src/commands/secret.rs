//! Storing, listing and removing secrets. Nothing here prints a value.

use std::io::{IsTerminal, stdin};
use std::process::ExitCode;

use anyhow::{Context, Result};
use sneck_core::AllowedHost;
use sneck_core::text::visible;
use sneck_door::Home;
use sneck_proto::{ControlRequest, Operation};
use sneck_secrets::{Secret, SecretStore, Value, ValueCommand, ValueSource};

use super::request::{connect, exchange};
use super::say;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Store a secret, or replace one. Its value comes on stdin
    Set {
        /// What to call it, such as `github`
        name: String,
        /// Never hand the value out; only add it to requests to this host; may be repeated
        #[arg(long = "host", value_name = "HOST[:PORT]")]
        hosts: Vec<AllowedHost>,
        /// The variable in which sandboxed commands find its placeholder; may be repeated [default: from its name and hosts]
        #[arg(long = "variable", value_name = "VARIABLE", requires = "hosts")]
        variables: Vec<String>,
        /// Store no value, and run this shell command for it, as in 'op read op://dev/github/token'
        #[arg(long, value_name = "COMMAND")]
        command: Option<String>,
    },
    /// List the secrets, without their values
    List {
        /// Print one JSON object for each secret
        #[arg(long)]
        json: bool,
    },
    /// Delete a secret
    Rm {
        /// As `secret list` shows it
        name: String,
    },
}

impl Command {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        let store = open_as_person(home)?;
        match self {
            Self::Set { name, hosts, variables, command } => {
                Secret::check_name(&name)?;
                let source = match command.map(ValueCommand::new) {
                    Some(command) => {
                        if let Err(error) = command.run() {
                            tracing::warn!("the secret gives no value just now: {error:#}");
                        }
                        ValueSource::Command(command)
                    }
                    None => ValueSource::Given(given_value()?),
                };
                let secret = store.set(&name, hosts, variables, &source)?;
                tell_gate(home, Some(format!("a secret was stored: {}", described(&secret))))?;
                say(format_args!("Stored {}.\n{}", described(&secret), key_place(&store)?))?;
            }
            Self::List { json } => list(&store, json, home)?,
            Self::Rm { name } => {
                store.remove(&name)?;
                tell_gate(home, Some(format!("a secret was removed: {name}")))?;
                say(format_args!("Removed {name}."))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Refuses an agent.
pub fn open_as_person(home: &Home) -> Result<SecretStore> {
    tell_gate(home, None)?;
    // What root stores in a system gate's home, that gate has to read.
    if let Some(system) = home.system().filter(|system| system.home == home.path())
        && sneck_os::user::current() != system.gate_uid
    {
        sneck_os::user::turn_into(system.gate_uid)?;
    }
    Ok(SecretStore::new(home.path()))
}

fn tell_gate(home: &Home, change: Option<String>) -> Result<()> {
    // A user of a system gate has a store of their own, and no way to that gate's controls.
    if home.path() == home.gate_path() {
        exchange(&connect(home)?, &ControlRequest::Operate(Operation::UseSecrets { change }))?;
    }
    Ok(())
}

fn given_value() -> Result<Value> {
    if !stdin().is_terminal() {
        return Value::read(stdin());
    }
    let typed = rpassword::prompt_password("The value: ").context("the terminal cannot be read")?;
    Value::read(typed.as_bytes())
}

fn list(store: &SecretStore, as_json: bool, home: &Home) -> Result<()> {
    let secrets = store.list()?;
    for secret in &secrets {
        let Secret { name, variables, is_command, .. } = secret;
        let fields = serde_json::json!({
            "name": name, "hosts": hosts_of(secret), "variables": variables, "is_command": is_command,
        });
        say(if as_json { fields.to_string() } else { described(secret) })?;
    }
    Ok(match secrets.as_slice() {
        _ if as_json => Ok(()),
        [] => say(home.in_hints("There are no secrets. Store one with `sneck secret set NAME`.")),
        _ => say(format_args!("\n{}", key_place(store)?)),
    }?)
}

fn hosts_of(secret: &Secret) -> Vec<String> {
    secret.hosts.iter().map(ToString::to_string).collect()
}

fn described(secret: &Secret) -> String {
    let mut line = secret.name.clone();
    if secret.is_command {
        line += ", from a command";
    }
    if !secret.hosts.is_empty() {
        let (hosts, variables) = (hosts_of(secret).join(" "), secret.variables.join(" "));
        line += &format!(", lent for {hosts} in {variables}");
    }
    visible(&line).into_owned()
}

fn key_place(store: &SecretStore) -> Result<&'static str> {
    Ok(if store.has_key_in_keyring()? {
        "The key is in the system's keyring."
    } else {
        "No keyring answered when the key was made, so it is in a private file in sneck's home."
    })
}
