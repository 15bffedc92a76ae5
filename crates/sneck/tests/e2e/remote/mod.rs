//! Remote servers, the HTTP door, and signing in.

mod bad_input;
#[cfg(unix)]
mod conformance;
pub mod front;
#[cfg(unix)]
mod hub;
#[cfg(unix)]
pub mod login;
pub mod mock;
#[cfg(unix)]
mod register;
mod upstream;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use reqwest::blocking::{Client, ClientBuilder, RequestBuilder};
use serde_json::Value;

use crate::support::{Door, PATIENCE, Scratch, Signal, greeting, installed, request, signal};

/// A program that listens, and says where at the end of its first line. It ends with this value.
pub struct Listening {
    pub url: String,
    process: Child,
}

impl Listening {
    pub fn start(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Self { url: line.split_whitespace().last().expect("it listens").to_owned(), process }
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        if self.process.try_wait().unwrap().is_none() {
            signal(self.process.id(), Signal::TERM);
            self.process.wait().unwrap();
        }
    }
}

pub const TOKEN: &str = "the-doors-token";

fn remote_file(path: &str) -> String {
    installed(&format!("remote/{path}")).to_str().unwrap().to_owned()
}

/// Node 24, which the conformance suite needs.
fn node() -> String {
    remote_file("node/bin/node")
}

pub fn http() -> Client {
    ClientBuilder::from(sneck_http::direct_client()).timeout(PATIENCE).build().unwrap()
}

fn post(url: &str, message: &Value) -> RequestBuilder {
    http().post(url).header("accept", "application/json, text/event-stream").json(message)
}

impl Scratch {
    pub fn node(&self, script: &str, arguments: &[&str]) -> Command {
        let mut command = self.command(node());
        command.arg(remote_file(script)).args(arguments);
        command
    }

    /// `sneck serve --port`, whose token is [`TOKEN`].
    pub fn front(&self, upstream: &[&str]) -> Listening {
        let mut serve = self.sneck(&["serve", "--server-name", "far", "--port", "0"]);
        serve.args(upstream).env("SNECK_TOKEN", TOKEN).stderr(Stdio::null());
        Listening::start(serve)
    }

    /// `sneck hub` on a file of these servers, which stands in the user's home.
    fn hub(&self, servers: &Value, options: &[&str]) -> Command {
        self.write("../hub.json", &serde_json::json!({ "mcpServers": servers }).to_string());
        let mut hub = self.sneck(&["hub", "--config", "../hub.json"]);
        hub.args(options).env("SNECK_TOKEN", TOKEN);
        hub
    }

    pub fn door_to(&self, url: &str, options: &[&str]) -> Door {
        let mut serve = self.sneck(&["serve", "--server-name", "far", "--url", url]);
        serve.args(options);
        Door::start(serve)
    }
}

impl Door {
    /// The text of the error that answers a request.
    #[track_caller]
    pub fn fault_of(&mut self, method: &str, params: Value) -> String {
        let id = self.begin(method, params);
        let reply = self.client.receive();
        assert_eq!(reply["id"], id, "{reply}");
        reply["error"]["message"].as_str().unwrap_or_else(|| panic!("no error: {reply}")).to_owned()
    }
}
