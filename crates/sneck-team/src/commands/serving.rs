use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use sneck_os::signal::Signals;
use sneck_team::Team;
use sneck_team::oidc::OidcOptions;
use sneck_team::people::{self, Role};
use sneck_team::server::{self, Listener};
use sneck_team::trial::TrialDatabase;

use super::say;

const TRIAL_TOKEN_LIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(clap::Args)]
pub struct Options {
    /// 0 takes any that is free
    #[arg(long, env = "SNECK_TEAM_PORT", default_value_t = 7443)]
    port: u16,
    /// The address to listen on; any but loopback needs TLS
    #[arg(long, env = "SNECK_TEAM_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1")]
    listen: IpAddr,
    /// The server's certificate and its chain, in PEM
    #[arg(long, env = "SNECK_TEAM_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, env = "SNECK_TEAM_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    #[command(flatten)]
    oidc: OidcOptions,
}

impl Options {
    /// A request that a stop cuts off has changed nothing or all, and its machine asks again.
    /// `team` is given the server's URL.
    pub async fn serve(self, team: impl AsyncFnOnce(&str) -> Result<Team>) -> Result<()> {
        let provider = self.oidc.provider()?;
        sneck_os::process::raise_descriptor_limit();
        let (signals, (stop, stopped)) = (Signals::catch()?, tokio::sync::oneshot::channel());
        std::thread::spawn(move || {
            signals.wait_for_stop();
            stop.send(())
        });
        let tls = self.tls_cert.as_deref().zip(self.tls_key.as_deref());
        let listener = Listener::bind(SocketAddr::new(self.listen, self.port), tls).await?;
        let url = listener.url()?;
        let on_ready = || say(format_args!("Listening on {url}"));
        tokio::select! {
            served = async { server::serve(team(&url).await?, listener, provider, on_ready).await } => served,
            _ = stopped => Ok(()),
        }
    }

    pub async fn trial(self, folder: &Path) -> Result<()> {
        let mut running = None;
        self.serve(async |server: &str| {
            let url = running.insert(TrialDatabase::start(folder)?).url();
            say(format_args!("For the other commands: export SNECK_TEAM_DATABASE='{url}'"))?;
            let team = Team::open(&url, None).await?;
            let token = people::mint(&team, "trial", Role::Administrator, TRIAL_TOKEN_LIFE).await?;
            say(format_args!("The dashboard: {server}/#token={token}"))?;
            Ok(team)
        })
        .await
    }
}
