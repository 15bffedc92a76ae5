//! The door for model calls.

pub(super) mod demo;

use std::process::ExitCode;

use anyhow::Result;
use sneck_door::Home;
use sneck_http::BearerToken;
use sneck_router::Router;

use super::say;

#[derive(clap::Args)]
pub struct Options {
    /// The port on 127.0.0.1 [default: 7477, or any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The agent's name in rules and the log
    #[arg(long, env = "SNECK_AGENT", default_value = "default", value_name = "NAME")]
    agent: String,
}

impl Options {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        let chosen = std::env::var("SNECK_TOKEN").ok().and_then(|text| BearerToken::chosen(&text));
        let token = chosen.clone().map_or_else(BearerToken::random, Ok)?;
        let router = Router::start(home, self.agent, None, self.port, token.clone())?;
        say(format_args!("OPENAI_BASE_URL=http://127.0.0.1:{}/v1", router.port))?;
        say(format_args!("ANTHROPIC_BASE_URL=http://127.0.0.1:{}", router.port))?;
        if chosen.is_none() {
            say(format_args!("SNECK_TOKEN={}", token.reveal()))?;
        }
        tracing::info!("the router is listening; its clients use SNECK_TOKEN as their API key");
        router.wait()?;
        Ok(ExitCode::SUCCESS)
    }
}
