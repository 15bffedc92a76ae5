//! The MCP door, and the built-in servers.

mod http;
mod hub;
mod login;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::builder::NonEmptyStringValueParser;
use sneck_core::ToolName;
use sneck_door::{Home, Identity, server_identity};
use sneck_mcp::remote::ServerUrl;
use sneck_mcp::{Backend, Behind, Ending, ServerCommand, servers};
use sneck_os::keeper;
use sneck_proto::{DoorKind, Server};

use super::AgentOption;
use super::run::{Isolation, Secrets};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Guard an MCP server: put `sneck serve --` before its command, or name its --url
    Serve(Box<Serve>),
    /// Serve all the MCP servers of a config as one, each guarded
    Hub(Box<hub::Hub>),
    /// Sign in to a remote MCP server
    Login(Box<login::Login>),
    /// Revoke and delete a remote MCP server's tokens
    Logout(login::Logout),
    /// Run one of sneck's own MCP servers on stdio
    #[command(subcommand)]
    Mcp(BuiltIn),
    /// Run a program, and end its descendants with it
    #[command(hide = true)]
    Keep {
        parent: u32,
        program: OsString,
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    agent: AgentOption,
    /// The server's name in rules and the log [default: taken from its command or URL]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    server_name: Option<String>,
    /// Offer only this tool; may be repeated, and `*` matches any text
    #[arg(long = "allow-tool", value_name = "TOOL")]
    allowed_tools: Vec<String>,
    /// Guard the remote server at this URL, in place of a command
    #[arg(long, value_name = "URL", value_parser = ServerUrl::parse, conflicts_with_all = ["command", "isolate", "Limits"])]
    url: Option<ServerUrl>,
    #[command(flatten)]
    headers: http::Headers,
    /// Serve clients at http://127.0.0.1:N/mcp in place of stdio; 0 picks a free port
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The key and type that `unregister` gives the URL back under
    #[arg(long, hide = true)]
    was: Option<String>,
    #[command(flatten)]
    spans: super::spans::PinOptions,
    /// The server's command
    #[arg(
        required_unless_present = "url",
        conflicts_with = "Headers",
        trailing_var_arg = true,
        value_name = "COMMAND"
    )]
    command: Vec<String>,
    #[command(flatten)]
    isolation: Isolation,
    #[command(flatten)]
    secrets: Secrets,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum BuiltIn {
    /// A guarded shell, for clients that have no hooks
    Exec {
        #[command(flatten)]
        agent: AgentOption,
        /// End a command that runs longer than this, such as 30s or 10m
        #[arg(long, default_value = "2m", value_name = "DURATION", value_parser = duration)]
        timeout: std::time::Duration,
        #[command(flatten)]
        isolation: Isolation,
    },
    /// A tool that pays for URLs, inside the limits set with `sneck spend`
    ///
    /// Add this command to an agent as an MCP server named `spend`. Once there is a mandate,
    /// `sneck setup` says how for each of your agents.
    Spend {
        #[command(flatten)]
        agent: AgentOption,
    },
    /// Tools that find the code that answers a question; only that code may be sent on
    Context {
        #[command(flatten)]
        agent: AgentOption,
        #[command(flatten)]
        project: super::spans::Project,
    },
    /// The demo's server
    #[command(hide = true)]
    Sample,
}

fn duration(text: &str) -> Result<std::time::Duration, jiff::Error> {
    let in_seconds = text.parse::<u32>().map(|seconds| format!("{seconds}s"));
    in_seconds.as_deref().unwrap_or(text).parse::<jiff::SignedDuration>()?.try_into()
}

impl Command {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        match self {
            Self::Serve(serve) => conclude(home, serve.run(home)?)?,
            Self::Hub(hub) => conclude(home, hub.run(home)?)?,
            Self::Login(login) => login.run(home)?,
            Self::Logout(logout) => logout.run(home)?,
            Self::Mcp(BuiltIn::Exec { agent, timeout, isolation }) => {
                let (launcher, _temp) = isolation.for_shell(home, &agent.name)?;
                servers::exec::serve(home, agent.name, timeout, launcher)?
            }
            Self::Mcp(BuiltIn::Context { agent, project }) => {
                let (root, saved) = project.root_and_file()?;
                servers::context::serve(home, agent.name, &root, saved)?
            }
            Self::Mcp(BuiltIn::Spend { agent }) => servers::spend::serve(home, agent.name)?,
            Self::Mcp(BuiltIn::Sample) => servers::sample::serve()?,
            Self::Keep { parent, program, arguments } => {
                return Ok(keeper::keep(parent, &program, &arguments)?.into());
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Serve {
    fn run(self, home: &Home) -> Result<Ending> {
        self.spans.bind(home, &self.agent.name, self.port.is_some())?;
        let cwd = std::env::current_dir().unwrap_or_default();
        let identity = self
            .url
            .as_ref()
            .map_or_else(|| server_identity(&self.command, &cwd), ServerUrl::shown);
        let name = self.server_name.or(self.url.as_ref().map(ServerUrl::name));
        let mut name = name.unwrap_or_else(|| name_from(&identity));
        if name == ToolName::NATIVE {
            // Its tools would be judged as an agent's built-in ones.
            name += "-server";
        }
        let launcher = match self.url {
            Some(_) => Vec::new(),
            None => self.isolation.for_server(
                home,
                &name,
                &self.agent.name,
                &self.secrets,
                &self.command,
            )?,
        };
        let server = Some(Server { name, identity, allowed_tools: self.allowed_tools });
        let identity = Identity {
            agent: self.agent.name,
            door: DoorKind::Mcp,
            conversation: None,
            server,
            cwd: None,
        };
        let target = self.url.map(|url| self.headers.for_server(url, home, &self.secrets.secrets));
        match (target, self.port) {
            (None, None) => sneck_mcp::serve(home, identity, &launcher, &self.command),
            (Some(target), None) => sneck_mcp::serve_remote(home, identity, target),
            (target, Some(port)) => {
                let backend = match target {
                    Some(target) => Backend::Remote(target?.into()),
                    None => Backend::Command(ServerCommand {
                        launcher,
                        words: self.command,
                        ..Default::default()
                    }),
                };
                http::listen(home, identity, Behind::Server(backend), port, Vec::new())
            }
        }
    }
}

fn conclude(home: &Home, ending: Ending) -> Result<()> {
    if let Some(checkpoint) = ending.checkpoint {
        tracing::info!(
            "closing checkpoint, for `sneck{} verify --since`:\n{}",
            home.option(),
            checkpoint.trim_end()
        );
    }
    match ending.fault {
        Some(fault) => bail!(fault),
        None => Ok(()),
    }
}

/// The first word, or part of a path, that says more than how the server is started.
fn name_from(identity: &str) -> String {
    const RUNNERS: &[&str] = &[
        "npx", "npm", "pnpm", "yarn", "bun", "bunx", "deno", "node", "tsx", "uv", "uvx", "pipx",
        "python", "ruby", "java", "go", "cargo", "docker", "podman", "env", "sh", "bash", "run",
        "cmd", "exec", "dlx", "tool", "start", "in",
    ];
    const PLAIN: &[&str] =
        &["", "mcp", "server", "index", "main", "cli", "app", "dist", "build", "src", "bin", "lib"];
    let stem = |part: &str| {
        let file = part.trim_start_matches(['@', '.']).split('.').next().unwrap_or_default();
        let words = file.split('-').filter(|word| !["mcp", "server"].contains(word));
        words.collect::<Vec<_>>().join("-")
    };
    let is_runner = |word: &&str| {
        RUNNERS.contains(
            &stem(word.rsplit('/').next().unwrap_or_default())
                .trim_end_matches(|it: char| it.is_ascii_digit()),
        )
    };
    let is_variable = |word: &&str| !word.contains(|letter: char| letter.is_lowercase());
    let words = identity.split(' ').filter(|word| !is_runner(word) && !is_variable(word));
    let mut stems = words.flat_map(|word| word.rsplit('/')).map(stem);
    let is_name = |stem: &String| {
        stem.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter))
    };
    stems
        .find(|stem| !PLAIN.contains(&stem.as_str()) && is_name(stem))
        .unwrap_or_else(|| "server".into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_server_is_named_after_what_it_runs() {
        for (identity, name) in [
            ("npx @modelcontextprotocol/server-filesystem", "filesystem"),
            ("npx @playwright/mcp", "playwright"),
            ("uvx mcp-server-git", "git"),
            ("/usr/bin/python3.12 /srv/notes/server.py", "notes"),
            ("node /opt/mail-mcp/dist/index.js", "mail"),
            ("docker run GITHUB_TOKEN ghcr.io/github/github-mcp-server", "github"),
            ("npm run mcp in /srv/shop", "shop"),
            ("sh", "server"),
        ] {
            assert_eq!(super::name_from(identity), name);
        }
    }
}
