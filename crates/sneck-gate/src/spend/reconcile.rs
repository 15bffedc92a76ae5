//! Settles doubtful payments from the chain or the node.

use anyhow::{Context, Result, bail, ensure};
use reqwest::Url;
use reqwest::blocking::Client;
use serde_json::{Value, json};
use sneck_engine::LedgerRow;
use sneck_proto::{LedgerEntry, Secret};
use sneck_spend::evm::{Address, authorization_state, from_hex};
use sneck_spend::{Once, Rail};

use super::folder::SpendFolder;
use super::ledger::{self, Settlement};
use super::lnd::{self, LndClient, Progress};
use super::seconds;
use crate::Gate;

/// How long after its end an unused authorization is let go, in case the last blocks are replaced.
const REORGANISATION_SECONDS: u64 = 60;

/// One line for each payment that was in doubt.
pub fn reconcile(gate: &Gate, rpc_urls: &[Secret]) -> Result<String> {
    let chains: Vec<_> = rpc_urls.iter().map(|url| Chain::at(&url.0)).collect::<Result<_>>()?;
    let mut lines = Vec::new();
    for row in gate.store.read(ledger::in_doubt)? {
        let LedgerEntry { id, rail, amount, currency, .. } = &row.entry;
        let (found, witness) = match &row.once {
            Some(Once::Authorization { token, from, nonce }) => {
                let chain = chains.iter().find(|chain| chain.rail.to_string() == *rail);
                let chain = chain.with_context(|| format!("it needs an --rpc-url for {rail}"));
                (chain.and_then(|it| it.settlement(*token, *from, nonce, row.expires)), "the chain")
            }
            Some(Once::Invoice { hash }) => (from_node(gate, hash, &row), "the node"),
            None => continue,
        };
        let outcome = match found {
            Ok(settlement) => {
                ledger::settle(gate, *id, &settlement, witness)?;
                let is_spent = matches!(settlement, Settlement::Spent { .. });
                if is_spent { "committed" } else { "released" }.into()
            }
            Err(why) => format!("still counts, as {why:#}"),
        };
        lines.push(format!("payment {id} of {amount} {currency}: {outcome}"));
    }
    Ok(if lines.is_empty() { "no payment is in doubt".into() } else { lines.join("\n") })
}

fn from_node(gate: &Gate, hash: &str, row: &LedgerRow) -> Result<Settlement> {
    let node = LndClient::of(&SpendFolder::of(&gate.home))
        .ok()
        .context("no Lightning node is connected")?;
    let hash = from_hex(hash).context("its hash is damaged")?;
    let is_too_late_to_begin = seconds(jiff::Timestamp::now()) > row.expires;
    match node.track(&hash) {
        Progress::Paid { millisats, .. } => Ok(Settlement::by_node(&hash, millisats)),
        Progress::Failed(_) | Progress::NeverSent if is_too_late_to_begin => {
            Ok(Settlement::Unspent)
        }
        Progress::Failed(_) | Progress::NeverSent => {
            bail!("it may yet be sent; try again in a minute")
        }
        Progress::Unknown(why) => bail!(why),
    }
}

/// A chain as of one block, so that its time and its state belong together.
struct Chain {
    rpc: Rpc,
    rail: Rail,
    block: u64,
    time: u64,
}

struct Rpc(Client, Url);

impl Chain {
    fn at(url: &str) -> Result<Self> {
        let url = Url::parse(url).context("an --rpc-url cannot be read")?;
        ensure!(sneck_http::is_confidential(&url), "an --rpc-url on another machine needs https");
        let rpc = Rpc(lnd::client(None)?, url);
        let rail = Rail::Evm(quantity(Some(&rpc.call("eth_chainId", json!([]))?))?);
        let latest = rpc.call("eth_getBlockByNumber", json!(["latest", false]))?;
        let (block, time) = (quantity(latest.get("number"))?, quantity(latest.get("timestamp"))?);
        Ok(Self { rpc, rail, block, time })
    }

    fn settlement(
        &self,
        token: Address,
        from: Address,
        nonce: &str,
        end: u64,
    ) -> Result<Settlement> {
        let data = authorization_state(from, from_hex(nonce).context("its nonce is damaged")?);
        let call = json!([{ "to": token, "data": data }, format!("{:#x}", self.block)]);
        let state = self.rpc.call("eth_call", call)?;
        let state = state.as_str().and_then(from_hex::<32>).context("the token does not answer")?;
        if state != [0; 32] {
            return Ok(Settlement::Spent { reference: None, amount: None });
        }
        let wait = (end + REORGANISATION_SECONDS).saturating_sub(self.time);
        ensure!(wait == 0, "it is unused but may yet be spent; try again in {wait} s");
        Ok(Settlement::Unspent)
    }
}

impl Rpc {
    fn call(&self, method: &str, params: Value) -> Result<Value> {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let answer =
            self.0.post(self.1.clone()).json(&request).send().and_then(|it| it.json::<Value>());
        // The URL often holds an API key.
        let answer =
            answer.map_err(reqwest::Error::without_url).context("the chain does not answer")?;
        answer.get("result").cloned().with_context(|| format!("the chain refuses {method}"))
    }
}

fn quantity(value: Option<&Value>) -> Result<u64> {
    let digits = value.and_then(Value::as_str).and_then(|text| text.strip_prefix("0x"));
    digits.and_then(|it| u64::from_str_radix(it, 16).ok()).context("the chain gave no number")
}
