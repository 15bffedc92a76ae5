//! The real router and gate, between an HTTP client and a scripted provider.

mod budget;
mod faults;
mod governing;
mod responses;
mod routing;
#[cfg(target_os = "linux")]
mod sdks;
pub mod upstream;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use reqwest::blocking::{Client, ClientBuilder, RequestBuilder, Response};
use serde_json::{Value, json};

use self::upstream::{Reply, Seen, Upstream};
use crate::support::{PATIENCE, Scratch, eventually};

const TOKEN: &str = "the-routers-token";
/// Of no known shape, so that only the router can know it for a key.
const KEY: &str = "plain/provider-words";
pub const CHAT: &str = "/v1/chat/completions";
const RESPONSES: &str = "/v1/responses";
const MESSAGES: &str = "/v1/messages";

/// With the scripted model's tokens, a call of `large` costs $0.0035 and one of `small` $0.00021.
pub const PRICES: &str = "  baseline: large
  prices: { large: { input: 2.50, output: 10 }, small: { input: 0.15, output: 0.60 } }
";

pub struct Rig {
    router: Child,
    url: String,
    client: Client,
    upstream: Upstream,
    pub scratch: Scratch,
}

impl Rig {
    /// `rest` goes on in the `router` section, and may begin others.
    fn new(rest: &str, script: impl Fn(&Seen, &mut Reply) + Send + Sync + 'static) -> Self {
        Self::on(Scratch::new(), rest, Upstream::start(script))
    }

    pub fn on(scratch: Scratch, rest: &str, upstream: Upstream) -> Self {
        scratch.set_policy(&policy(upstream.port, rest));
        let mut command = scratch.sneck(&["router", "--port", "0"]);
        command.env("SNECK_TOKEN", TOKEN).env("MAIN_KEY", KEY).stderr(Stdio::null());
        let mut router = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(router.stdout.take().unwrap()).lines().map(Result::unwrap);
        let url = lines.nth(1).unwrap().strip_prefix("ANTHROPIC_BASE_URL=").unwrap().to_owned();
        let client = ClientBuilder::from(sneck_http::direct_client()).timeout(PATIENCE);
        Self { router, url, client: client.build().unwrap(), upstream, scratch }
    }

    pub fn policy(&self, rest: &str) -> String {
        policy(self.upstream.port, rest)
    }

    fn set_policy(&self, rest: &str) {
        self.scratch.set_policy(&self.policy(rest));
    }

    fn request(&self, path: &str) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.url)).bearer_auth(TOKEN)
    }

    fn post(&self, path: &str, body: &Value) -> Response {
        self.request(path).json(body).send().unwrap()
    }

    pub fn call(&self, path: &str, body: &Value) -> (u16, String) {
        let response = self.post(path, body);
        (response.status().as_u16(), response.text().unwrap())
    }

    /// A chat completion whose client leaves when this is dropped.
    fn send_raw(&self, body: &Value) -> TcpStream {
        let (address, body) = (self.url.trim_start_matches("http://"), body.to_string());
        let mut stream = TcpStream::connect(address).unwrap();
        let head = format!("POST {CHAT} HTTP/1.1\r\nhost: {address}\r\nx-api-key: {TOKEN}");
        write!(stream, "{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        stream
    }

    /// The log, once it has this many calls and all have ended.
    #[track_caller]
    fn settled(&self, calls: usize) -> Vec<Value> {
        let log = eventually("the calls are settled", || {
            let log = self.scratch.log();
            (log.len() >= calls && log.iter().all(|call| call["outcome"] != "unknown"))
                .then_some(log)
        });
        assert_eq!(log.len(), calls, "{log:#?}");
        log
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.router.kill().unwrap();
        self.router.wait().unwrap();
    }
}

fn policy(port: u16, rest: &str) -> String {
    format!(
        "approvals: {{ notify: false }}
router:
  upstreams:
    main: {{ url: 'http://127.0.0.1:{port}/v1', key_env: MAIN_KEY }}
    local: {{ url: 'http://127.0.0.1:{port}' }}
    no-handshake: {{ url: 'https://127.0.0.1:{port}' }}
{rest}"
    )
}

pub fn ask(model: &str, question: &str) -> Value {
    json!({ "model": model, "max_tokens": 100, "messages": [{ "role": "user", "content": question }] })
}

fn with(mut request: Value, key: &str, value: Value) -> Value {
    request[key] = value;
    request
}

fn streamed(request: Value) -> Value {
    with(request, "stream", true.into())
}

/// These members of each call, as text.
fn columns(log: &[Value], keys: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let row = |call: &Value| keys.iter().map(|key| cell(&call[key])).collect::<Vec<_>>().join(" ");
    log.iter().map(row).collect()
}
