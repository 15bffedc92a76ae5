//! A small MCP client: enough to pin a server's tools, and to play the demo's agent.

use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use sneck_door::Home;
use sneck_os::keeper;

use crate::answers;
use crate::lines::{Lines, Sink};
use crate::message::{CLIENT_CAPABILITIES, Id, Message, MessageKind, PROTOCOL_VERSION};
use crate::relay::listing::{MAX_PAGES, page};
use crate::remote::{Endpoint, Incoming, Remote, RemoteServer};

pub struct Client {
    /// `None` for a remote server.
    keeper: Option<Child>,
    input: Sink,
    output: Receiver<String>,
    deadline: Instant,
    next_id: i64,
    /// Set if the server speaks only revision 2026-07-28 or later.
    meta: Option<Value>,
}

/// Starts the server, and gives the JSON array of definitions on each page of its tool list.
pub fn list_tools(command: Command, timeout: Duration) -> Result<Vec<String>> {
    pages(Client::start(&command, timeout)?)
}

/// As [`list_tools`], of a remote server.
pub fn list_remote_tools(
    home: &Home,
    target: RemoteServer,
    timeout: Duration,
) -> Result<Vec<String>> {
    let runtime = crate::runtime(1)?;
    let remote = Remote::new(Endpoint::new(home, target)?, runtime.handle().clone());
    let (sender, output) = mpsc::sync_channel(1024);
    remote.tell(move |incoming| {
        if let Incoming::Line(Ok(line)) = incoming {
            let _is_flooded = sender.try_send(line.into_owned());
        }
    });
    let pages = Client::greeting(None, remote.sink(), output, timeout).and_then(pages);
    runtime.block_on(remote.close());
    runtime.shutdown_background();
    pages
}

fn pages(mut client: Client) -> Result<Vec<String>> {
    let (mut pages, mut params) = (Vec::new(), json!({}));
    while pages.len() < MAX_PAGES {
        let line = client.request("tools/list", params)?;
        let reply = Message::parse(&line).ok().context("its reply cannot be read")?;
        if let Some(why) = reply.outline.get("error").and_then(|error| error.text("message")) {
            bail!("{}", sneck_core::text::shortened(why.trim_start_matches("sneck: "), 500));
        }
        let (_, tools, next) = page(&reply)?;
        pages.push(tools.raw.to_owned());
        let Some(cursor) = next else { return Ok(pages) };
        params = json!({ "cursor": cursor });
    }
    bail!("its tool list has no end")
}

impl Client {
    pub fn start(command: &Command, timeout: Duration) -> Result<Self> {
        let mut keeper =
            kept(command)?.stderr(Stdio::null()).spawn().context("it could not start")?;
        let (input, stdout) =
            keeper.stdin.take().zip(keeper.stdout.take()).context("it has no pipes")?;
        let (sender, output) = mpsc::sync_channel(16);
        std::thread::Builder::new().spawn(move || {
            let mut lines = Lines::new(stdout);
            while lines.next().is_some_and(|line| {
                line.map_or(true, |line| sender.send(line.into_owned()).is_ok())
            }) {}
        })?;
        Self::greeting(Some(keeper), Sink::new(input), output, timeout)
    }

    fn greeting(
        keeper: Option<Child>,
        input: Sink,
        output: Receiver<String>,
        timeout: Duration,
    ) -> Result<Self> {
        let deadline = Instant::now() + timeout;
        let mut client = Self { keeper, input, output, deadline, next_id: 0, meta: None };
        client.greet()?;
        Ok(client)
    }

    /// Claims every capability, since servers list some tools only to clients that have them.
    fn greet(&mut self) -> Result<()> {
        let capabilities =
            json!({ "roots": {}, "sampling": {}, "elicitation": { "form": {}, "url": {} } });
        let info = json!({ "name": "sneck", "version": sneck_proto::VERSION });
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": info });
        let line = self.request("initialize", params)?;
        if Message::parse(&line).is_ok_and(|reply| reply.result().is_some()) {
            self.input.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        } else {
            self.meta =
                Some(json!({ PROTOCOL_VERSION: "2026-07-28", CLIENT_CAPABILITIES: capabilities }));
        }
        Ok(())
    }

    /// Gives the reply's line.
    pub fn request(&mut self, method: &str, mut params: Value) -> Result<String> {
        if let (Some(meta), Some(members)) = (&self.meta, params.as_object_mut()) {
            members.insert("_meta".into(), meta.clone());
        }
        self.next_id += 1;
        let id = Id::Number(self.next_id);
        self.input.send(&answers::request(&id, method, &params));
        loop {
            let line = match self
                .output
                .recv_timeout(self.deadline.saturating_duration_since(Instant::now()))
            {
                Ok(line) if Instant::now() < self.deadline => line,
                Err(RecvTimeoutError::Disconnected) => bail!("it {}", keeper::fate(self.finish()?)),
                _ => bail!("it did not answer `{method}` in time"),
            };
            match Message::parse(&line).map(|message| message.kind) {
                Ok(MessageKind::Reply(answered)) if answered == id => return Ok(line),
                Ok(MessageKind::Request(theirs)) => {
                    self.input.send(&answers::error(Some(&theirs), -32601, "not offered"))
                }
                _ => {}
            }
        }
    }

    fn finish(&mut self) -> std::io::Result<std::process::ExitStatus> {
        self.input.close();
        self.keeper.as_mut().map_or(Ok(Default::default()), end_gently)
    }
}

/// The program, arguments, environment changes and directory of `command`, under a keeper and
/// with pipes.
pub fn kept(command: &Command) -> std::io::Result<Command> {
    let mut kept = keeper::command(command.get_program())?;
    kept.args(command.get_args()).stdin(Stdio::piped()).stdout(Stdio::piped());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => kept.env(name, value),
            None => kept.env_remove(name),
        };
    }
    if let Some(directory) = command.get_current_dir() {
        kept.current_dir(directory);
    }
    Ok(kept)
}

/// Lets a server whose input is closed exit by itself, if it does so promptly.
pub fn end_gently(keeper: &mut Child) -> std::io::Result<std::process::ExitStatus> {
    let deadline = Instant::now() + Duration::from_secs(1);
    while keeper.try_wait()?.is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(2));
    }
    keeper::end(keeper)
}

impl Drop for Client {
    fn drop(&mut self) {
        let _already_gone = self.finish();
    }
}
