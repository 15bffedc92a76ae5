//! Starting a configured server as its agent would: to learn its tools, to test it, or in a hub.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use sneck_door::{Home, Identity, Link};
use sneck_mcp::remote::{HeaderSources, RemoteServer, ServerUrl};
use sneck_mcp::{Backend, ServerCommand};
use sneck_proto::{DoorKind, Listed};
use sneck_secrets::{Binding, SecretStore};

use crate::agents::ServerFile;
use crate::servers::{ServerEntry, gate_name, servers};
use crate::variables::{expand, in_env_file, is_variable};
use crate::{Backups, program, shown, store};

/// Long enough for `npx` or `uvx` to fetch a server first.
const START_LIMIT: Duration = Duration::from_secs(60);
const AT_ONCE: usize = 8;

pub struct ServerLaunch {
    name: String,
    agent: String,
    allowed_tools: Vec<String>,
    /// For a wrapped server: the options of its entry that decide its sandbox.
    sandbox: Option<Vec<String>>,
    words: Vec<String>,
    /// The entry's whole command line, sneck's part too.
    entry: Vec<String>,
    environment: Vec<(String, String)>,
    secrets: Vec<Binding>,
    /// Its config, unless that is in the user's own settings.
    foreign_file: Option<PathBuf>,
    pub(crate) directory: PathBuf,
    remote: Option<(ServerUrl, HeaderSources)>,
}

impl ServerLaunch {
    pub(crate) fn new(file: &ServerFile, server: &ServerEntry) -> anyhow::Result<Self> {
        let project = server.project.map_or(file.directory.as_path(), Path::new);
        let value = |text: &str| match file.expands_variables {
            true => expand(text, project),
            false => Ok(text.to_owned()),
        };
        let option = |name| server.guard().map(|call| call.values(name)).unwrap_or_default();
        let environment = server.environment().iter().map(|variable| {
            Ok((variable.key.clone(), value(variable.word().unwrap_or_default())?))
        });
        let env_file = server.holder.text("envFile").map(|path| {
            let path = project.join(value(path)?);
            let text = store::read(&path).and_then(|text| text.context("it is missing"));
            text.with_context(|| format!("its envFile {} cannot be read", shown::path(&path)))
        });
        let from_file = in_env_file(&env_file.transpose()?.unwrap_or_default());
        let environment = from_file.into_iter().map(Ok).chain(environment);
        let sandbox = server.guard().map(|call| {
            let is_switch =
                |word: &String| ["--isolate", "--no-unix-sockets"].contains(&word.as_str());
            let switches = call.options.iter().filter(|word| is_switch(word)).cloned().map(Ok);
            let valued = [
                "--home",
                "--allow-host",
                "--allow-read",
                "--allow-write",
                "--allow-env",
                "--secret",
            ]
            .into_iter()
            .flat_map(|name| {
                call.values(name)
                    .into_iter()
                    .map(move |text| Ok(format!("{name}={}", value(&text)?)))
            });
            switches.chain(valued).collect::<anyhow::Result<_>>()
        });
        let directory = project.join(value(server.holder.text("cwd").unwrap_or("."))?);
        let values = |name| option(name).iter().map(|it| value(it)).collect::<Result<Vec<_>, _>>();
        let remote = server.guarded_url().map(|url| {
            let sources = HeaderSources {
                files: values("--header-file")?.iter().map(|file| directory.join(file)).collect(),
                variables: option("--header-env"),
                bearer_variable: option("--bearer-env").pop(),
                lines: values("--header")?,
            };
            anyhow::Ok((ServerUrl::parse(&value(&url)?)?, sources))
        });
        Ok(Self {
            remote: remote.transpose()?,
            sandbox: sandbox.transpose()?,
            name: option("--server-name").pop().unwrap_or_else(|| gate_name(server.name())),
            agent: option("--agent").pop().unwrap_or_else(|| file.agent.clone()),
            allowed_tools: option("--allow-tool"),
            words: server.command().iter().map(|word| value(word)).collect::<Result<_, _>>()?,
            entry: server.words().iter().map(|word| value(word)).collect::<Result<_, _>>()?,
            environment: environment.collect::<anyhow::Result<_>>()?,
            secrets: server.bindings(),
            foreign_file: (!file.is_personal).then(|| file.path.clone()),
            directory,
        })
    }

    /// Why its program would not start from here, and whether that holds wherever the agent runs.
    pub(crate) fn hindrance(&self) -> Option<(String, bool)> {
        let program = self.words.first()?;
        if !self.directory.is_dir() {
            return Some((
                format!("its directory {} is gone", shown::path(&self.directory)),
                false,
            ));
        }
        let own_path = self.environment.iter().rfind(|(name, _)| is_variable(name, "PATH"));
        let search_path = own_path.map(|(_, path)| path.into()).or_else(|| env::var_os("PATH"))?;
        let why = program::hindrance(program, &self.directory, &search_path)?;
        let path = Path::new(program);
        Some((format!("`{}` {why}", shown::path(path)), path.is_absolute()))
    }

    /// How it is started or reached for this agent, with no door before it. A program does not
    /// inherit the variables in `withheld`.
    pub(crate) fn backend(
        &self,
        home: &Home,
        agent: &str,
        withheld: &[String],
    ) -> anyhow::Result<Backend> {
        if let Some((address, sources)) = &self.remote {
            let secrets = SecretStore::new(home.path())
                .header_variables(&self.secrets, address.host_and_port())?;
            let variable = |name: &str| {
                let own = self.environment.iter().rfind(|(key, _)| key == name);
                secrets
                    .get(name)
                    .or(own.map(|(_, value)| value))
                    .cloned()
                    .or_else(|| env::var(name).ok())
            };
            return Ok(Backend::Remote(
                RemoteServer::new(address.clone(), sources, variable)?.into(),
            ));
        }
        let mut launcher: Vec<OsString> = Vec::new();
        if let Some(sandbox) = &self.sandbox {
            let names = [format!("--server-name={}", self.name), format!("--agent={agent}")];
            launcher.extend([sneck_os::process::running_binary()?.into(), "launch".into()]);
            launcher.extend(names.iter().chain(sandbox).map(OsString::from).chain(["--".into()]));
        }
        Ok(Backend::Command(ServerCommand { launcher, ..self.command(&self.words, withheld) }))
    }

    fn command(&self, words: &[String], withheld: &[String]) -> ServerCommand {
        let withheld = withheld.iter().map(|name| (name.clone(), None));
        let own = self.environment.iter().map(|(name, value)| (name.clone(), Some(value.clone())));
        ServerCommand {
            launcher: Vec::new(),
            words: words.to_vec(),
            environment: withheld.chain(own).collect(),
            directory: Some(self.directory.clone()),
        }
    }

    /// Each page of its tools, as a JSON array.
    pub(crate) fn list_tools(&self, home: &Home) -> anyhow::Result<Vec<String>> {
        // A project's file may have come from anywhere, and name any secret.
        if let Some(file) = self.foreign_file.as_ref().filter(|_| !self.secrets.is_empty()) {
            let moved = Backups::open(home)?.moved_from(file);
            ensure!(
                self.secrets.iter().all(|binding| moved.contains(&binding.name)),
                "only its agent starts it with a stored secret that did not come from its file"
            );
        }
        match self.backend(home, &self.agent, &[])? {
            Backend::Remote(target) => sneck_mcp::list_remote_tools(home, *target, START_LIMIT),
            Backend::Command(command) => sneck_mcp::list_tools(command.command()?, START_LIMIT),
        }
    }

    /// Starts the entry as it stands, calls a tool, and gives the reply's line.
    pub(crate) fn call(&self, tool: &str, arguments: &Value) -> anyhow::Result<String> {
        let command = self.command(&self.entry, &[]).command()?;
        let call = json!({ "name": tool, "arguments": arguments });
        sneck_mcp::Client::start(&command, START_LIMIT)?.request("tools/call", call)
    }

    /// As the gate knows it.
    pub(crate) fn server(&self) -> sneck_proto::Server {
        sneck_proto::Server {
            name: self.name.clone(),
            identity: match &self.remote {
                Some((address, _)) => address.shown(),
                None => {
                    sneck_door::server_identity(&self.words, &store::real_path(&self.directory))
                }
            },
            allowed_tools: self.allowed_tools.clone(),
        }
    }

    /// Shows the gate the tools, which pins them at first sight, and gives its view of each.
    pub(crate) fn present(&self, home: &Home, pages: &[String]) -> anyhow::Result<Vec<Listed>> {
        let identity = Identity {
            agent: self.agent.clone(),
            door: DoorKind::Command,
            conversation: None,
            server: Some(self.server()),
            cwd: Some(self.directory.clone()),
        };
        let link = Link::open(home, identity)?;
        let mut tools = Vec::new();
        for (index, page) in pages.iter().enumerate() {
            tools.extend(link.tools(page, index == 0, index + 1 == pages.len())?.tools);
        }
        Ok(tools)
    }
}

/// Starts each enabled, wrapped server of the files once, or those named `only`, and pins its tools.
pub fn pin_all(
    home: &Home,
    files: &[ServerFile],
    only: &[String],
) -> Vec<(String, anyhow::Result<Vec<Listed>>)> {
    let mut launches = Vec::new();
    for file in files {
        let Ok(document) = store::read_document(&file.path) else { continue };
        let chosen = servers(&document).into_iter().filter(|server| {
            let is_named = only.is_empty() || only.contains(&server.entry.key);
            is_named
                && (server.is_wrapped() || server.guarded_url().is_some())
                && !server.is_disabled()
        });
        launches.extend(chosen.map(|server| {
            (format!("`{}` ({})", server.name(), file.agent), ServerLaunch::new(file, &server))
        }));
    }
    let outcomes = side_by_side(&launches, |(_, launch)| match launch {
        Ok(launch) => launch.present(home, &launch.list_tools(home)?),
        Err(error) => bail!("{error}"),
    });
    launches.into_iter().map(|(label, _)| label).zip(outcomes).collect()
}

/// Servers spend their start waiting, so several start at once.
pub(crate) fn side_by_side<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> anyhow::Result<R> + Sync,
) -> Vec<anyhow::Result<R>> {
    let batches = items.chunks(AT_ONCE).flat_map(|batch| {
        std::thread::scope(|scope| {
            let threads: Vec<_> = batch.iter().map(|item| scope.spawn(|| work(item))).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined.map(|end| end.unwrap_or_else(|_| bail!("sneck failed"))).collect::<Vec<_>>()
        })
    });
    batches.collect()
}
