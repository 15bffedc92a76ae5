//! The door's life on stdio: starting the server, and ending without losing an answer.

mod hub;
mod remote;

use std::ffi::OsString;
use std::io;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sneck_door::{Home, Identity, Link};
use sneck_os::keeper;
use sneck_os::signal::Signals;
use sneck_os::stdio::stdout_has_no_reader;

pub use self::hub::serve_hub;
pub use self::remote::serve_remote;
use crate::answers;
use crate::lines::{Lines, Sink};
use crate::message::{Message, MessageKind};
use crate::relay::Relay;
use crate::served::Served;

const DRAIN_ON_SIGNAL: Duration = Duration::from_secs(5);
/// Many servers exit when their stdin closes, whatever they are doing; so it stays open this long
/// for calls in flight, and the server has as long again to finish after that.
const DRAIN_ON_CLOSE: Duration = Duration::from_secs(30);
const EXIT_PATIENCE: Duration = Duration::from_secs(1);
/// A door without a server stays to say why, then exits so that the client can start it afresh.
const LINGER: Duration = Duration::from_secs(2);

pub struct Ending {
    /// Why the server could not serve, if it could not.
    pub fault: Option<String>,
    pub checkpoint: Option<String>,
}

enum StdioEvent {
    ClientClosed,
    ServerClosed,
    Signal,
}

/// Guards the server that `command` starts, until the client or the server leaves.
pub fn serve(
    home: &Home,
    identity: Identity,
    launcher: &[OsString],
    command: &[String],
) -> Result<Ending> {
    let (program, arguments) = command.split_first().context("there is no server command")?;
    let name = identity.server.as_ref().context("the server has no name")?.name.clone();
    let signals = Signals::catch()?;
    let mut server = keeper::command_behind(launcher, program)?
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let link = match Link::open_for_server(home, identity, command) {
        Ok(link) => link,
        Err(error) => {
            keeper::end(&mut server)?;
            refuse_first_request(&error.refusal(), signals)?;
            return Err(error.into());
        }
    };
    let (input, output) =
        server.stdin.take().zip(server.stdout.take()).context("the server has no pipes")?;
    let relay = Relay::new(link, name.clone(), Sink::stdout()?, Sink::new(input));

    let (sender, events) = mpsc::channel();
    watch(&sender, &relay, StdioEvent::ClientClosed, read_client)?;
    watch(&sender, &relay, StdioEvent::ServerClosed, |relay| {
        let mut lines = Lines::new(output);
        while let Some(line) = lines.next() {
            relay.take_from_server(line);
        }
    })?;
    watch(&sender, &relay, StdioEvent::Signal, |_| signals.wait_for_stop())?;

    let mut door = StdioDoor::new(relay, events);
    let fault = door.run(&mut server, &format!("the server `{name}` ({program})"))?;
    Ok(Ending::sealed(home, &door.served.link, fault))
}

impl Ending {
    pub(crate) fn sealed(home: &Home, link: &Link, fault: Option<String>) -> Self {
        // A home that was removed meanwhile is not made anew just to be sealed.
        let checkpoint = home.path().exists().then(|| link.seal()).and_then(|sealed| {
            sealed.inspect_err(|error| tracing::warn!("no closing checkpoint: {error}")).ok()
        });
        Self { fault, checkpoint }
    }
}

fn read_client(relay: &Arc<Relay>) {
    relay.read_client(io::stdin().lock());
}

fn watch<S: Send + Sync + 'static>(
    events: &Sender<StdioEvent>,
    served: &Arc<S>,
    end: StdioEvent,
    work: impl FnOnce(&Arc<S>) + Send + 'static,
) -> io::Result<()> {
    let (events, served) = (events.clone(), Arc::clone(served));
    let watcher = move || {
        work(&served);
        events.send(end)
    };
    thread::Builder::new().spawn(watcher).map(drop)
}

/// Clients show people the error that answers their first request, and little else.
fn refuse_first_request(why: &str, signals: Signals) -> io::Result<()> {
    let (client, why, (done, finished)) = (Sink::stdout()?, why.to_owned(), mpsc::channel());
    let signalled = done.clone();
    thread::Builder::new().spawn(move || {
        signals.wait_for_stop();
        signalled.send(Duration::ZERO)
    })?;
    thread::Builder::new().spawn(move || {
        let mut lines = Lines::new(io::stdin().lock());
        while let Some(line) = lines.next() {
            if let Some(Ok(message @ Message { kind: MessageKind::Request(id), .. })) =
                &line.as_deref().ok().map(Message::parse)
            {
                client.send(&answers::refusal(
                    id,
                    &message.method,
                    message.modern_meta().is_some(),
                    &why,
                ));
                done.send(LINGER)?;
            }
        }
        done.send(Duration::ZERO)
    })?;
    let mut linger = finished.recv().unwrap_or_default();
    while !linger.is_zero() {
        linger = finished.recv_timeout(linger).unwrap_or_default();
    }
    Ok(())
}

struct StdioDoor<S> {
    served: S,
    events: Receiver<StdioEvent>,
    client_closed: bool,
    server_closed: bool,
    signalled: Option<Instant>,
}

impl StdioDoor<Arc<Relay>> {
    fn run(&mut self, server: &mut Child, title: &str) -> io::Result<Option<String>> {
        if let Ok(event) = self.events.recv() {
            self.take(event);
        }
        let mut left_by_itself = self.server_closed;
        if !left_by_itself {
            self.wait(Duration::MAX, |door| {
                door.server_closed || door.served.outstanding().unforwarded == 0
            });
            self.wait(DRAIN_ON_CLOSE, |door| {
                door.server_closed || door.served.outstanding().calls == 0
            });
            left_by_itself = self.server_closed;
            self.served.close_server_input();
            self.wait(DRAIN_ON_CLOSE, |door| {
                door.server_closed || door.served.outstanding().requests == 0
            });
        }
        self.wait(EXIT_PATIENCE, |_| server.try_wait().is_ok_and(|status| status.is_some()));
        let status = keeper::end(server)?;
        self.wait(EXIT_PATIENCE, |door| door.server_closed);

        let fate = format!("{title} {}", keeper::fate(status));
        let left_requests = self.served.outstanding().requests > 0;
        self.served.close(&format!(
            "sneck: [server-gone] {fate}. What it printed is in the client's log for this server"
        ));
        self.wait(Duration::MAX, |door| {
            door.client_closed || door.signalled.is_some() || door.served.has_seen_a_request()
        });
        self.wait(LINGER, |door| door.client_closed || door.signalled.is_some());
        let failed = left_requests
            || !status.success() && (left_by_itself || fate.contains("could not start"));
        Ok((failed && self.signalled.is_none()).then_some(fate))
    }
}

impl<S: Served> StdioDoor<S> {
    fn new(served: S, events: Receiver<StdioEvent>) -> Self {
        Self { served, events, client_closed: false, server_closed: false, signalled: None }
    }

    /// For a door that outlives its servers: serves until the client leaves and has its answers.
    fn run_until_drained(&mut self) {
        if let Ok(event) = self.events.recv() {
            self.take(event);
        }
        self.wait(Duration::MAX, |door| door.served.awaited().unforwarded == 0);
        self.wait(2 * DRAIN_ON_CLOSE, |door| door.served.awaited().requests == 0);
        self.served.end("sneck: [stopping] the door closed before the server answered");
    }

    fn take(&mut self, event: StdioEvent) {
        match event {
            StdioEvent::ClientClosed => self.client_closed = true,
            StdioEvent::ServerClosed => self.server_closed = true,
            StdioEvent::Signal => {
                self.signalled = Some(Instant::now());
                self.served.stop("sneck: [stopping] the door was told to stop");
            }
        }
    }

    /// Waits until `done`, the limit, the end of a signal's drain, or nobody being left to answer.
    fn wait(&mut self, limit: Duration, mut done: impl FnMut(&Self) -> bool) {
        let began = Instant::now();
        while !done(self) && began.elapsed() < limit {
            let drained =
                self.signalled.is_some_and(|signalled| signalled.elapsed() > DRAIN_ON_SIGNAL);
            if drained || limit > EXIT_PATIENCE && stdout_has_no_reader() {
                return;
            }
            let pause =
                (began.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(50));
            if let Ok(event) = self.events.recv_timeout(pause) {
                self.take(event);
            }
        }
    }
}
