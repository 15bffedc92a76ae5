//! Signing and installing mandates.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use sneck_core::{Json, random};
use sneck_door::Home;
use sneck_os::path::canonical;
use sneck_proto::{Secret, SpendRequest, SpendSetup};
use sneck_spend::credential::{self, DidKey};
use sneck_spend::evm::Wallet;
use sneck_spend::{Mandate, Pinned, Terms, issue_binding};

use super::{order, order_on, read, read_status, status, terms};
use crate::commands::request::{Refused, connect};
use crate::commands::say;

#[derive(clap::Args)]
#[command(
    mut_arg("currencies", |it| it.required(true)),
    mut_arg("per_payment", |it| it.required(true)),
    mut_arg("rails", |it| it.required(true))
)]
pub struct Init {
    #[command(flatten)]
    terms: terms::Options,
    /// A new file for the key that signs mandates; keep it off this machine
    #[arg(long, value_name = "FILE")]
    principal_out: PathBuf,
    #[command(flatten)]
    wallet: WalletOptions,
}

#[derive(clap::Args)]
struct WalletOptions {
    /// A file that holds an existing wallet's private key, in hex [default: a new wallet]
    #[arg(long, value_name = "FILE")]
    wallet_key: Option<PathBuf>,
    #[command(flatten)]
    risk: Risk,
}

#[derive(clap::Args)]
struct Risk {
    /// Allow real money without the system gate, though code that an agent runs could read the key
    #[arg(long)]
    accept_readable_key: bool,
}

#[derive(clap::Args)]
pub struct Reissue {
    /// The file that `init` wrote to --principal-out
    #[arg(long, value_name = "FILE")]
    principal_key: PathBuf,
    /// Keep none of the current terms
    #[arg(long)]
    afresh: bool,
    #[command(flatten)]
    terms: terms::Options,
    #[command(flatten)]
    risk: Risk,
}

#[derive(clap::Args)]
pub struct Import {
    /// The folder with spend-mandate.json and wbc.json
    folder: PathBuf,
    /// hermes-gate's principal-key.json, to bind a wallet that the gate can pay from
    #[arg(long, value_name = "FILE", required_unless_present = "principal")]
    principal_key: Option<PathBuf>,
    /// Or just the principal's did:key, from your own records; the gate then holds no wallet
    #[arg(long, value_name = "DID", conflicts_with_all = ["principal_key", "wallet_key"])]
    principal: Option<String>,
    #[command(flatten)]
    wallet: WalletOptions,
}

fn principal_in(path: &Path) -> Result<DidKey> {
    DidKey::from_file(&read(path)?)
        .with_context(|| format!("{} holds no principal's key", path.display()))
}

/// The mandate and the wallet's binding.
fn sign(
    principal: &DidKey,
    (agent, wallet): (&str, &str),
    terms: &Terms,
    valid: &std::ops::Range<jiff::Timestamp>,
) -> Result<(String, String)> {
    let mandate = Mandate::issue(principal, agent, terms, valid, random()?);
    let binding = issue_binding(principal, wallet, valid, random()?);
    mandate.and_then(|mandate| Ok((mandate, binding?))).map_err(|why| anyhow!("the mandate {why}"))
}

impl WalletOptions {
    fn wallet(&self) -> Result<Wallet> {
        let Some(path) = &self.wallet_key else {
            return Wallet::from_hex(&hex::encode(random::<32>()?)).context("no key could be made");
        };
        // Printing the error's path would print the key.
        ensure!(
            Wallet::from_hex(&path.to_string_lossy()).is_none(),
            "--wallet-key takes a file, since other processes can read a command line"
        );
        Wallet::from_hex(&read(path)?)
            .with_context(|| format!("{} holds no private key of 64 hex digits", path.display()))
    }
}

impl Init {
    pub fn run(self, home: &Home) -> Result<()> {
        let (terms, valid) = (self.terms.over(Terms::default())?, self.terms.validity(None)?);
        let (principal, agent) = (DidKey::new(&random()?), DidKey::new(&random()?));
        let wallet = self.wallet.wallet()?;
        let address = wallet.address().to_string();
        let (mandate, binding) = sign(&principal, (&agent.did(), &address), &terms, &valid)?;

        let out = std::path::absolute(&self.principal_out)?;
        let folder = out.parent().and_then(|folder| canonical(folder).ok());
        ensure!(
            !folder.is_some_and(|folder| folder.starts_with(home.path())),
            "the principal's key must not be kept in sneck's home"
        );
        let gate = connect(home)?;
        let mut file = (sneck_os::file::private().write(true).create_new(true).open(&out))
            .with_context(|| format!("cannot create {}", out.display()))?;
        file.write_all(principal.to_file().as_bytes())?;
        file.sync_all()?;
        let setup = SpendSetup {
            principal: principal.did(),
            agent: agent.did(),
            agent_key: Some(Secret(agent.to_file())),
            wallet_key: Some(Secret(wallet.to_hex())),
            wallet: address,
            mandate,
            binding,
            accept_readable_key: self.wallet.risk.accept_readable_key,
        };
        let ordered = order_on(&gate, SpendRequest::Init(setup.into()));
        if ordered.as_ref().is_err_and(|error| error.is::<Refused>()) {
            std::fs::remove_file(&out)?;
        }
        ordered?;
        status::show(home, &read_status(home)?)?;
        Ok(say(format_args!(
            "\nMove {} off this machine: whoever holds it can sign a new mandate.\n\
             Then fund the address, and run `sneck{} setup`: it says how to give each agent the tools to pay.",
            out.display(),
            home.option()
        ))?)
    }
}

impl Reissue {
    pub fn run(self, home: &Home) -> Result<()> {
        let (principal, current) = (principal_in(&self.principal_key)?, read_status(home)?);
        let (wallet, agent) = current
            .address
            .zip(current.agent)
            .context("there is no mandate; make one with `sneck spend init`")?;
        let (former, end) = match current.mandate.filter(|_| !self.afresh) {
            Some(mandate) => {
                ensure!(
                    mandate.principal == principal.did(),
                    "that is not the key of the pinned principal, {}",
                    mandate.principal
                );
                // What is carried over is signed again, so it is taken only from this key's own signature.
                let signed = Json::from(mandate.credential);
                let terms = credential::verify(&signed, &principal.did()).and_then(|()| {
                    Terms::read(signed.get("credentialSubject").unwrap_or(&Json::Null))
                });
                (
                    terms.map_err(|why| anyhow!("the mandate {why}"))?,
                    mandate.valid_until.parse().ok(),
                )
            }
            None => {
                ensure!(
                    self.afresh,
                    "the current mandate cannot be read; give all of the terms, with --afresh"
                );
                (Terms::default(), None)
            }
        };
        let (terms, valid) = (self.terms.over(former)?, self.terms.validity(end)?);
        let (mandate, binding) = sign(&principal, (&agent, &wallet), &terms, &valid)?;
        let accept_readable_key = self.risk.accept_readable_key;
        order(home, SpendRequest::Reissue { mandate, binding, accept_readable_key })?;
        Ok(status::show(home, &read_status(home)?)?)
    }
}

impl Import {
    pub fn run(self, home: &Home) -> Result<()> {
        let (mandate, agent) = self.credential("spend-mandate.json", "id")?;
        let (binding, wallet) = self.credential("wbc.json", "walletAddress")?;
        let key = self.principal_key.as_deref().map(principal_in).transpose()?;
        let principal = key.as_ref().map(DidKey::did).or(self.principal).unwrap_or_default();
        let pinned = Pinned { principal, agent, wallet, revoked: Vec::new() };
        let valid = Mandate::open(&mandate, &binding, &pinned)?.valid;
        let mut setup = SpendSetup {
            principal: pinned.principal,
            agent: pinned.agent,
            agent_key: None,
            wallet_key: None,
            wallet: pinned.wallet,
            mandate,
            binding,
            accept_readable_key: self.wallet.risk.accept_readable_key,
        };
        // hermes-gate binds an identity, not an address on a chain.
        if let Some(principal) = key {
            let wallet = self.wallet.wallet()?;
            (setup.wallet, setup.wallet_key) =
                (wallet.address().to_string(), Some(Secret(wallet.to_hex())));
            setup.binding = issue_binding(&principal, &setup.wallet, &valid, random()?)
                .map_err(|why| anyhow!("the binding {why}"))?;
        }
        order(home, SpendRequest::Init(setup.into()))?;
        Ok(status::show(home, &read_status(home)?)?)
    }

    /// A file's text, and one member of its subject.
    fn credential(&self, name: &str, member: &str) -> Result<(String, String)> {
        let path = self.folder.join(name);
        let text = read(&path)?;
        let parsed = credential::parse(&text).map_err(|why| anyhow!("{} {why}", path.display()))?;
        let value = parsed.get("credentialSubject").and_then(|subject| subject.text(member));
        let value =
            value.with_context(|| format!("{} has no subject with `{member}`", path.display()))?;
        Ok((text.clone(), value.to_owned()))
    }
}
