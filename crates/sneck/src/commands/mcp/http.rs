//! The options by which `serve` speaks HTTP, to its server or to its clients.

use std::path::PathBuf;

use anyhow::Result;
use sneck_door::{Home, Identity};
use sneck_http::BearerToken;
use sneck_mcp::remote::{HeaderSources, RemoteServer, ServerUrl};
use sneck_mcp::{Backend, Ending};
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

pub fn listen(home: &Home, identity: Identity, upstream: Backend, port: u16) -> Result<Ending> {
    let chosen = std::env::var("SNECK_TOKEN").ok().and_then(|token| BearerToken::chosen(&token));
    let token = chosen.clone().map_or_else(BearerToken::random, Ok)?;
    let shown = chosen.is_none().then(|| token.reveal().to_owned());
    sneck_mcp::listen(home, identity, upstream, port, token, |address| {
        let token = shown.as_deref().unwrap_or("$SNECK_TOKEN");
        say(format!(
            "Serving MCP at http://{address}/mcp\n\
             Authorization: Bearer {token}\n\
             For clients that cannot set a header: http://{address}/mcp/{token}"
        ))
    })
}
