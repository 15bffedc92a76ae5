//! A relay with its server behind it, for the doors that have many: HTTP, and the hub.

mod program;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Result, ensure};
use sneck_door::{Home, Link};
use tokio::runtime::Handle;

use self::program::Program;
use crate::lines::Sink;
use crate::relay::Relay;
use crate::remote::{Endpoint, Remote, RemoteServer};

/// The server behind a door.
pub enum Backend {
    Command(ServerCommand),
    Remote(Box<RemoteServer>),
}

#[derive(Default)]
pub struct ServerCommand {
    /// The words that start a sandbox, if any.
    pub launcher: Vec<OsString>,
    pub words: Vec<String>,
    /// Changes to the door's own; `None` takes a variable out.
    pub environment: Vec<(String, Option<String>)>,
    pub directory: Option<PathBuf>,
}

impl ServerCommand {
    pub fn command(&self) -> Result<Command> {
        ensure!(!self.words.is_empty(), "there is no server command");
        let mut words = self.launcher.iter().cloned().chain(self.words.iter().map(OsString::from));
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).env_remove("SNECK_TOKEN");
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        Ok(command)
    }
}

/// A server that any number of conversations can connect to.
pub enum Upstream {
    Command(ServerCommand),
    Remote(Arc<Endpoint>),
}

pub enum Connection {
    Program(Program),
    Remote(Arc<Remote>),
}

impl Upstream {
    pub fn new(home: &Home, backend: Backend) -> Result<Self> {
        Ok(match backend {
            Backend::Command(command) => Self::Command(command),
            Backend::Remote(target) => Self::Remote(Endpoint::new(home, *target)?),
        })
    }

    pub fn words(&self) -> &[String] {
        if let Self::Command(command) = self { &command.words } else { &[] }
    }

    /// Needs a runtime. If the server ends by itself, `on_end` is told why.
    pub fn connect(
        &self,
        link: Link,
        name: &str,
        client: Sink,
        on_end: impl FnOnce(String) + Send + 'static,
    ) -> Result<(Arc<Relay>, Connection)> {
        let relay_to = |server| Relay::new(link, name.to_owned(), client, server);
        Ok(match self {
            Self::Command(command) => {
                let (program, relay) = Program::start(command, name, relay_to, Box::new(on_end))?;
                (relay, Connection::Program(program))
            }
            Self::Remote(endpoint) => {
                let remote = Remote::new(Arc::clone(endpoint), Handle::current());
                let relay = relay_to(remote.sink());
                remote.tell_relay(&relay);
                (relay, Connection::Remote(remote))
            }
        })
    }
}

impl Connection {
    pub async fn end(&self) {
        match self {
            Self::Program(program) => program.end().await,
            Self::Remote(remote) => remote.close().await,
        }
    }
}
