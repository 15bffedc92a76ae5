//! Payments, through the real binary. `faults` has the ways in which a spend gate is known to fail.

#[cfg(target_os = "linux")]
mod chain;
mod faults;
#[cfg(unix)]
mod lightning;
mod limits;
pub mod other_ways;
#[cfg(unix)]
mod owner;
pub mod seller;

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{Door, Peer, Ran, Scratch, installed, text_of};

pub const USDC: &str = "0x036CbD53842c5426634e7929541eC2318f3dCF7e";
pub const PAYEE: &str = "0x2B5AD5c4795c026514f8317c7a215E218DcCD6cF";
const POLICY: &str = "version: 1\napprovals: { wait: 0s, notify: false }\n";
/// 5 a payment and 10 a day.
const USUAL: &str = "--currency USDC --per-payment 5 --daily 10 --rail base-sepolia";

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

fn with_mandate(terms: &str) -> Scratch {
    let scratch = Scratch::with_policy(POLICY);
    scratch.run(&words(&format!("spend init --principal-out ../principal.json {terms}"))).ok();
    scratch
}

impl Scratch {
    fn spend_door(&self) -> Door {
        Door::start(self.sneck(&["mcp", "spend"]))
    }

    fn as_owner(&self, line: &str) -> Ran {
        self.person(&words(&format!("spend {line}")))
    }

    fn spend_status(&self) -> Value {
        serde_json::from_str(&self.run(&["spend", "status", "--json"]).stdout).unwrap()
    }

    /// In the mandate's first currency.
    fn spent(&self) -> Value {
        self.spend_status()["limits"][0]["spent"].take()
    }

    fn ledger(&self) -> Vec<String> {
        self.query("SELECT amount || ' ' || state FROM spend_ledger ORDER BY id")
    }
}

impl Door {
    #[track_caller]
    fn answer(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(text_of(&self.allowed(tool, arguments))).unwrap()
    }

    #[track_caller]
    fn pay(&mut self, url: &str) -> Value {
        self.answer("gate_pay", json!({ "url": url }))
    }
}

/// The rule that refused a payment or an evaluation, or `allowed`.
fn rule_of(answer: &Value) -> &str {
    let allowed = answer["allowed"] == true || answer["allow"] == true;
    assert_eq!(allowed, answer["reasons"] == json!([]), "{answer}");
    answer["reasons"][0]["ruleType"].as_str().unwrap_or("allowed")
}

/// A script of `tests/spend`, which takes orders on stdin.
struct Counterpart(Peer, Child);

impl Counterpart {
    fn start(scratch: &Scratch, script: &str, arguments: &[&str]) -> Self {
        let mut node = scratch.command("node");
        node.arg(installed("spend/node_modules").with_file_name(script)).args(arguments);
        let mut node = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self(Peer::new(node.stdout.take().unwrap(), node.stdin.take().unwrap()), node)
    }

    fn order(&mut self, order: Value) -> Value {
        self.0.send(order);
        self.0.receive()
    }
}

impl Drop for Counterpart {
    fn drop(&mut self) {
        self.0.close();
        self.1.wait().unwrap();
    }
}
