//! The options by which a door speaks HTTP, to its server or to its clients.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use sneck_door::{Home, Identity};
use sneck_http::BearerToken;
use sneck_mcp::remote::{HeaderSources, RemoteServer, ServerUrl};
use sneck_mcp::{Behind, Ending, HttpClient};
use sneck_secrets::{Binding, SecretStore};

use crate::commands::say;

#[derive(clap::Args)]
pub struct Headers {
    /// Send this header, written `Name: value`; may be repeated. Other users can see a command line
    #[arg(long = "header", value_name = "HEADER", requires = "url")]
    lines: Vec<String>,
    /// Send the header NAME with the value of a variable, by default that of the same name
    #[arg(long = "header-env", value_name = "NAME[=VARIABLE]", requires = "url")]
    variables: Vec<String>,
    /// Send this variable's value as a bearer token
    #[arg(long = "bearer-env", value_name = "VARIABLE", requires = "url")]
    bearer_variable: Option<String>,
    /// Send the headers in this file, one `Name: value` a line
    #[arg(long = "header-file", value_name = "FILE", requires = "url")]
    files: Vec<PathBuf>,
}

impl Headers {
    pub fn for_server(
        self,
        address: ServerUrl,
        home: &Home,
        secrets: &[Binding],
    ) -> Result<RemoteServer> {
        let Self { lines, variables, bearer_variable, files } = self;
        let sources = HeaderSources { files, variables, bearer_variable, lines };
        let secrets =
            SecretStore::new(home.path()).header_variables(secrets, address.host_and_port())?;
        let variable = |name: &str| secrets.get(name).cloned().or_else(|| std::env::var(name).ok());
        RemoteServer::new(address, &sources, variable)
    }
}

const TOKEN_VARIABLE: &str = "SNECK_TOKEN";

/// A client, and how its token is shown: itself, unless it came from a variable.
pub struct AnnouncedClient(HttpClient, String);

impl AnnouncedClient {
    pub fn from_variable(agent: &str, variable: &str) -> Option<Self> {
        let token = BearerToken::chosen(&std::env::var(variable).ok()?)?;
        Some(Self(HttpClient { agent: agent.into(), token }, format!("${variable}")))
    }

    pub fn random(agent: &str) -> Result<Self> {
        let token = BearerToken::random()?;
        let shown = token.reveal().to_owned();
        Ok(Self(HttpClient { agent: agent.into(), token }, shown))
    }
}

/// Without `clients`, there is one: the agent of `identity`.
pub fn listen(
    home: &Home,
    identity: Identity,
    behind: Behind,
    port: u16,
    mut clients: Vec<AnnouncedClient>,
) -> Result<Ending> {
    let are_named = !clients.is_empty();
    if !are_named {
        let chosen = AnnouncedClient::from_variable(&identity.agent, TOKEN_VARIABLE);
        clients.push(chosen.map_or_else(|| AnnouncedClient::random(&identity.agent), Ok)?);
    }
    let mut tokens = HashSet::new();
    ensure!(
        clients.iter().all(|it| tokens.insert(it.0.token.reveal())),
        "two clients have one token"
    );
    let shown = Vec::from_iter(clients.iter().map(|it| (it.0.agent.clone(), it.1.clone())));
    let clients = clients.into_iter().map(|it| it.0).collect();
    sneck_mcp::listen(home, identity, behind, port, clients, |address| {
        let mut text = format!("Serving MCP at http://{address}/mcp");
        for (agent, token) in &shown {
            text.extend(are_named.then(|| format!("\n\nFor {agent}:")));
            text += &format!(
                "\nAuthorization: Bearer {token}\n\
                 For clients that cannot set a header: http://{address}/mcp/{token}"
            );
        }
        say(text)
    })
}
