//! Many servers as one.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use sneck_door::observe::moved;
use sneck_door::{Home, Identity};
use sneck_mcp::{Behind, Ending, HubConfig};
use sneck_proto::DoorKind;

use super::http::{self, AnnouncedClient};
use crate::commands::AgentOption;

#[derive(clap::Args)]
pub struct Hub {
    /// The servers, under `mcpServers` as in an agent's config; edits are followed
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    #[command(flatten)]
    agent: AgentOption,
    /// Serve clients at http://127.0.0.1:N/mcp in place of stdio; 0 picks a free port
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Give this agent a token of its own: a new one, or that in a variable; may be repeated
    #[arg(long = "client", value_name = "AGENT[=VARIABLE]", requires = "port")]
    clients: Vec<String>,
}

impl Hub {
    pub fn run(self, home: &Home) -> Result<Ending> {
        let clients = self.clients.iter().map(|it| client(it)).collect::<Result<_>>()?;
        let variables = self.clients.iter().filter_map(|it| Some(it.split_once('=')?.1.to_owned()));
        let (tokens, own_home) = (Vec::from_iter(variables), home.clone());
        let file = std::path::absolute(&self.config)?;
        let read =
            move |file: &std::path::Path| sneck_hosts::hub::entries(&own_home, file, &tokens);
        let config = HubConfig::follow(home, file.clone(), read)?;
        if let Err(error) = moved::remember_servers(home, &file) {
            tracing::warn!("agents can change {} unasked: {error}", file.display());
        }
        let (agent, door) = (self.agent.name, DoorKind::Mcp);
        let identity = Identity { agent, door, conversation: None, server: None, cwd: None };
        match self.port {
            Some(port) => http::listen(home, identity, Behind::Hub(config), port, clients),
            None => sneck_mcp::serve_hub(&config, identity),
        }
    }
}

fn client(option: &str) -> Result<AnnouncedClient> {
    ensure!(!option.is_empty() && !option.starts_with('='), "--client needs an agent's name");
    match option.split_once('=') {
        // What follows the sign is not quoted, in case it is the token itself.
        Some((agent, variable)) => AnnouncedClient::from_variable(agent, variable)
            .with_context(|| format!("the variable for the token of `{agent}` is not set")),
        None => AnnouncedClient::random(option),
    }
}
