//! The owner's side of the spend gate. The principal's key is used here, and never reaches the gate.

mod conflicts;
mod issue;
pub(super) mod seller;
mod status;
mod terms;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use sneck_core::text::visible;
use sneck_door::Home;
use sneck_os::socket::Stream;
use sneck_proto::{ControlReply, ControlRequest, LightningNode, Secret, SpendRequest, SpendStatus};

use super::request::{OTHER_VERSION, connect, exchange};
use super::say;

const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a wallet, and sign the first mandate: the limits inside which agents may pay
    #[command(after_help = "Example, with test money:\n  sneck spend init --currency USDC \
        --per-payment 1 --daily 10 \\\n    --rail base-sepolia --principal-out principal.json")]
    Init(issue::Init),
    /// Show the address, the limits and what is left of them
    Status {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Sign a new mandate in place of the current one, keeping the terms that are not given
    Reissue(issue::Reissue),
    /// Refuse every payment until a mandate is reissued
    Revoke,
    /// Take over a mandate from hermes-gate
    Import(issue::Import),
    /// Pay Lightning invoices through an LND node
    Connect {
        /// Its REST address, such as https://localhost:8080
        url: String,
        /// A macaroon that may send and track payments
        #[arg(long, value_name = "FILE")]
        macaroon: PathBuf,
        /// The node's own tls.cert, unless a public authority signed it
        #[arg(long, value_name = "FILE")]
        tls_cert: Option<PathBuf>,
    },
    /// Ask the chain or the node what became of payments that got no receipt
    Reconcile {
        /// A JSON-RPC endpoint that you trust; repeat it for each chain
        #[arg(long = "rpc-url", value_name = "URL")]
        rpc_urls: Vec<String>,
    },
    /// Allow payments again after the ledger was lost or rolled back, or the clock set back
    Recover,
}

impl Command {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        match self {
            Self::Init(init) => init.run(home)?,
            Self::Reissue(reissue) => reissue.run(home)?,
            Self::Import(import) => import.run(home)?,
            Self::Status { json } => {
                let status = read_status(home)?;
                if json {
                    say(serde_json::to_string(&status)?)?
                } else {
                    status::show(home, &status)?
                }
                return Ok(u8::from(status.fault.is_some()).into());
            }
            Self::Revoke => order(home, SpendRequest::Revoke)?,
            Self::Recover => order(home, SpendRequest::Recover)?,
            Self::Connect { url, macaroon, tls_cert } => {
                let bytes = read_bytes(&macaroon)?;
                let as_hex = hex::decode(bytes.trim_ascii());
                let macaroon = Secret(hex::encode(as_hex.unwrap_or(bytes)));
                let certificate = tls_cert.as_deref().map(read).transpose()?;
                order(home, SpendRequest::Connect(LightningNode { url, macaroon, certificate }))?;
            }
            Self::Reconcile { rpc_urls } => {
                let rpc_urls = rpc_urls.into_iter().map(Secret).collect();
                order(home, SpendRequest::Reconcile { rpc_urls })?;
                return Ok(u8::from(read_status(home)?.reconciliation_required > 0).into());
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn order(home: &Home, request: SpendRequest) -> Result<()> {
    order_on(&connect(home)?, request)
}

fn order_on(stream: &Stream, request: SpendRequest) -> Result<()> {
    match exchange(stream, &ControlRequest::Spend(request))? {
        ControlReply::Done(done) => Ok(done.lines().try_for_each(|line| say(visible(line)))?),
        _ => bail!(OTHER_VERSION),
    }
}

fn read_status(home: &Home) -> Result<SpendStatus> {
    match exchange(&connect(home)?, &ControlRequest::Spend(SpendRequest::Status))? {
        ControlReply::Spend(status) => Ok(*status),
        _ => bail!(OTHER_VERSION),
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "{} is over the limit of 1 MiB", path.display());
    Ok(bytes)
}

fn read(path: &Path) -> Result<String> {
    String::from_utf8(read_bytes(path)?)
        .ok()
        .with_context(|| format!("{} is not UTF-8 text", path.display()))
}
