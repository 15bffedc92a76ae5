use std::time::Duration;

use anyhow::Result;
use sneck_team::Team;
use sneck_team::people::{self, Person, Role};

use super::reading::show;
use super::{say, span};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new token
    Create {
        /// Whose it is
        name: String,
        /// What it allows
        #[arg(long, default_value = "viewer")]
        role: Role,
        /// How long it is good for
        #[arg(long, value_name = "SPAN", default_value = "30d", value_parser = span)]
        expires: Duration,
    },
    /// List the tokens, and the sessions of those who signed in by OIDC
    List {
        /// Print one JSON object for each
        #[arg(long)]
        json: bool,
    },
    /// End all tokens and sessions of that name
    Revoke { name: String },
}

impl Command {
    pub async fn run(self, team: &Team) -> Result<()> {
        match self {
            Self::Create { name, role, expires } => {
                say(people::mint(team, &name, role, expires).await?)
            }
            Self::List { json } => show(
                &people::list(team).await?,
                json,
                |Person { name, role, is_session, expires }| {
                    let role = format!("{role:?}").to_lowercase();
                    let kind = if *is_session { "session" } else { "token" };
                    format!("{name:32} {role:13} {kind:7} until {expires:.0}")
                },
            ),
            Self::Revoke { name } => {
                say(format_args!("Tokens ended: {}.", people::revoke(team, &name).await?))
            }
        }
    }
}
