mod reading;
mod serving;
mod tokens;

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sneck_team::{Team, announcements, export, invitations, machines, retention};

#[derive(clap::Parser)]
#[command(version, about)]
pub struct Cli {
    /// PostgreSQL, as postgresql://USER:PASSWORD@HOST/DATABASE
    #[arg(
        long,
        global = true,
        env = "SNECK_TEAM_DATABASE",
        hide_env_values = true,
        value_name = "URL"
    )]
    database: Option<String>,
    /// Trust the certificates in this PEM file for the database, and not the system's
    #[arg(long, global = true, env = "SNECK_TEAM_DATABASE_CA", value_name = "FILE")]
    database_ca: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Serve the team's machines and its dashboard; any number of copies can share a database
    Serve(serving::Options),
    /// Serve, with a PostgreSQL of its own in a folder
    Trial {
        /// Made at first use, and kept
        folder: PathBuf,
        #[command(flatten)]
        options: serving::Options,
    },
    /// Print a token with which one machine can join
    Invite {
        /// The machine's name in the team
        name: String,
        /// Let any number of machines join with it, such as CI runners
        #[arg(long)]
        reusable: bool,
        /// How long the token is good for
        #[arg(long, value_name = "SPAN", default_value = "7d", value_parser = span)]
        expires: Duration,
    },
    /// Shut out a machine, and end the open invitations of that name
    Revoke { name: String },
    /// Manage the tokens with which people sign in to the dashboard
    #[command(subcommand)]
    Token(tokens::Command),
    /// Sign a policy, and send it to every machine
    Publish { file: PathBuf },
    /// Refuse every action on every machine until `resume`
    Freeze,
    /// End a freeze
    Resume,
    /// List the machines, with their state, agents, policy version and last contact
    Machines(reading::MachinesOptions),
    /// Show what agents did on all machines, oldest first
    Log(reading::LogOptions),
    /// List the questions that people were asked most
    Questions(reading::LogOptions),
    /// Print the team's copy of a machine's log, for `sneck verify`
    Export { machine: String },
    /// Drop records some time after they arrive, now and from now on
    Retain {
        /// Such as 90d
        #[arg(value_name = "SPAN", value_parser = span, required_unless_present = "off")]
        age: Option<Duration>,
        /// Keep records for good
        #[arg(long, conflicts_with = "age")]
        off: bool,
    },
}

impl Cli {
    pub async fn run(self) -> Result<()> {
        let team = async || {
            let url = self.database.as_ref();
            let url = url.context("name the database with --database or SNECK_TEAM_DATABASE")?;
            Team::open(url, self.database_ca.as_deref()).await
        };
        match self.command {
            Command::Serve(options) => options.serve(async |_: &str| team().await).await,
            Command::Trial { folder, options } => options.trial(&folder).await,
            Command::Invite { name, reusable, expires } => {
                say(invitations::invite(&team().await?, &name, reusable, expires).await?)
            }
            Command::Revoke { name } => {
                let (machines, invitations) = machines::revoke(&team().await?, &name).await?;
                say(format_args!("Machines revoked: {machines}. Invitations ended: {invitations}."))
            }
            Command::Token(command) => command.run(&team().await?).await,
            Command::Publish { file } => {
                let name = file.display().to_string();
                let text =
                    std::fs::read_to_string(file).with_context(|| format!("cannot read {name}"))?;
                for warning in announcements::check(&name, &text)?.warnings() {
                    tracing::warn!("{warning}");
                }
                let policy = announcements::publish(&team().await?, &name, text, None).await?;
                let payloads =
                    if policy.wants_payloads() { "come up too" } else { "stay on the machines" };
                say(format_args!("Published version {}. Payloads {payloads}.", policy.version))
            }
            Command::Freeze => {
                announcements::set_frozen(&team().await?, true).await?;
                say("Frozen: every machine refuses every action until `sneck-team resume`.")
            }
            Command::Resume => {
                announcements::set_frozen(&team().await?, false).await?;
                say("Resumed.")
            }
            Command::Machines(options) => options.machines(&team().await?).await,
            Command::Log(options) => options.log(&team().await?).await,
            Command::Questions(options) => options.questions(&team().await?).await,
            Command::Export { machine } => {
                let mut out = BufWriter::new(io::stdout());
                export::write(&team().await?, &machine, &mut out).await?;
                Ok(out.flush()?)
            }
            Command::Retain { age, .. } => {
                let dropped = retention::retain(&team().await?, age).await?;
                say(format_args!("The retention is set. Weeks of records dropped now: {dropped}."))
            }
        }
    }
}

fn span(text: &str) -> Result<Duration> {
    let span = text.parse::<jiff::Span>().ok().context("write it like 90d, 12h or 30m")?;
    let now = jiff::ZonedDateTime::now();
    let length = now.checked_add(span)?.timestamp().duration_since(now.timestamp());
    ensure!(length.is_positive(), "it must be longer than nothing");
    Ok(length.unsigned_abs())
}

/// Unlike `println!`, it does not panic on a closed pipe.
fn say(line: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{line}")?)
}
