//! Signing in to a remote server, and out.

use std::process::{Command, Stdio};

use anyhow::{Result, anyhow};
use sneck_core::text::visible;
use sneck_door::Home;
use sneck_mcp::remote::{Account, ClientMetadataUrl, ServerUrl, SignIn, challenge};

use super::http::Headers;
use crate::commands::say;

#[derive(clap::Args)]
pub struct Login {
    /// The server's URL, as `serve --url` has it
    #[arg(value_parser = ServerUrl::parse)]
    url: ServerUrl,
    /// Print the sign-in page's address without opening a browser
    #[arg(long)]
    no_open: bool,
    /// Ask for this scope too; may be repeated
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<String>,
    /// An application that you registered yourself. Its secret, if any, is $SNECK_CLIENT_SECRET
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// Your client ID metadata document, for servers that take one
    #[arg(long, env = "SNECK_CLIENT_METADATA", value_name = "URL")]
    client_metadata: Option<ClientMetadataUrl>,
    /// The port in its redirect address, http://127.0.0.1:PORT/callback [default: any free one]
    #[arg(long, value_name = "PORT")]
    callback_port: Option<u16>,
    #[command(flatten)]
    headers: Headers,
}

#[derive(clap::Args)]
pub struct Logout {
    /// The server's URL
    #[arg(value_parser = ServerUrl::parse)]
    url: ServerUrl,
}

impl Login {
    pub fn run(self, home: &Home) -> Result<()> {
        let (account, server) = (Account::new(home.path(), &self.url.0), self.url.shown());
        let secret = std::env::var("SNECK_CLIENT_SECRET").ok();
        let wish = SignIn {
            scopes: self
                .scopes
                .iter()
                .flat_map(|it| it.split_whitespace())
                .map(String::from)
                .collect(),
            client_secret: secret.filter(|secret| self.client_id.is_some() && !secret.is_empty()),
            client_id: self.client_id,
            client_metadata: self.client_metadata,
            callback_port: self.callback_port,
        };
        let show = |page: &str| {
            say(format!("Sign in at this page, in a browser on this machine:\n{page}"))?;
            if !self.no_open {
                open(page);
            }
            Ok(())
        };
        challenge(&self.headers.for_server(self.url, home, &[])?)
            .and_then(|challenge| account.sign_in(&challenge.unwrap_or_default(), &wish, show))
            .map_err(|error| {
                anyhow!("cannot sign in to {server}: {}", visible(&format!("{error:#}")))
            })?;
        Ok(say(format!(
            "Signed in to {server}. If an agent could not connect to it, reconnect there."
        ))?)
    }
}

impl Logout {
    pub fn run(self, home: &Home) -> Result<()> {
        let server = self.url.shown();
        let Some(revoked) = Account::new(home.path(), &self.url.0).sign_out()? else {
            return Ok(say(format!("Not signed in to {server}."))?);
        };
        if let Err(error) = revoked {
            tracing::warn!("the tokens are deleted, but could not be revoked: {error:#}");
        }
        Ok(say(format!("Signed out of {server}."))?)
    }
}

/// Without a desktop, the printed address does.
fn open(page: &str) {
    let Some(browser) = std::env::var_os("BROWSER") else { return drop(open::that_detached(page)) };
    let mut browser = Command::new(browser);
    drop(
        browser.arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn(),
    );
}
