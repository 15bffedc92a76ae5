//! A stdio server whose input never holds up its door: one process for each conversation.

use std::process::{Child, ChildStdout};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result};
use futures_util::FutureExt;
use parking_lot::Mutex;
use sneck_os::keeper;
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;

use super::ServerCommand;
use crate::client::{end_gently, kept};
use crate::lines::{Lines, Sink};
use crate::relay::Relay;

pub struct Program(Arc<Mutex<Child>>);

type OnEnd = Box<dyn FnOnce(String) + Send>;

struct OutputReader {
    relay: Arc<Relay>,
    on_end: OnEnd,
    keeper: Arc<Mutex<Child>>,
    output: ChildStdout,
    title: String,
}

impl Program {
    /// Starts the server, and the relay that `relay_to` makes from its input.
    pub fn start(
        command: &ServerCommand,
        name: &str,
        relay_to: impl FnOnce(Sink) -> Arc<Relay>,
        on_end: OnEnd,
    ) -> Result<(Self, Arc<Relay>)> {
        let (mut kept, program) =
            (kept(&command.command()?)?, command.words.first().map_or("", String::as_str));
        let ((spawned, child), (reader, reading)) =
            (mpsc::channel(), mpsc::channel::<OutputReader>());
        // A keeper ends with the thread that spawned it, so its reader does that.
        std::thread::Builder::new().spawn(move || {
            if spawned.send(kept.spawn()).is_ok() {
                reading.recv().into_iter().for_each(OutputReader::run);
            }
        })?;
        let mut child = child.recv()??;
        let (input, output) =
            child.stdin.take().zip(child.stdout.take()).context("the server has no pipes")?;

        let relay = relay_to(queueing(ChildStdin::from_std(input)?));
        let started = Self(Arc::new(Mutex::new(child)));
        let reading = OutputReader {
            relay: Arc::clone(&relay),
            on_end,
            keeper: Arc::clone(&started.0),
            output,
            title: format!("the server `{name}` ({program})"),
        };
        reader.send(reading).ok().context("the server's reader has ended")?;
        Ok((started, relay))
    }

    pub async fn end(&self) {
        let keeper = Arc::clone(&self.0);
        let _already_gone =
            tokio::task::spawn_blocking(move || end_gently(&mut keeper.lock())).await;
    }
}

impl OutputReader {
    fn run(self) {
        let mut lines = Lines::new(self.output);
        while let Some(line) = lines.next() {
            self.relay.take_from_server(line);
        }
        let fate = end_gently(&mut self.keeper.lock()).map_or("was lost".into(), keeper::fate);
        let title = self.title;
        let why =
            format!("sneck: [server-gone] {title} {fate}. What it printed is on the door's stderr");
        self.relay.close(&why);
        (self.on_end)(why);
    }
}

/// Writes what the pipe takes at once, which spares a hand-over between threads, and queues the rest.
fn queueing(input: ChildStdin) -> Sink {
    let shared = Arc::new((tokio::sync::Mutex::new(input), AtomicUsize::new(0)));
    let (queue, mut queued) = tokio::sync::mpsc::unbounded_channel::<Vec<u8>>();
    let writer = Arc::clone(&shared);
    tokio::spawn(async move {
        while let Some(rest) = queued.recv().await
            && writer.0.lock().await.write_all(&rest).await.is_ok()
        {
            writer.1.fetch_sub(1, SeqCst);
        }
    });
    Sink::carried_by(move |line| {
        let ((input, waiting), mut rest) = (&*shared, [line.as_bytes(), b"\n"].concat());
        if waiting.load(SeqCst) == 0
            && let Ok(mut input) = input.try_lock()
            && let Some(Ok(written)) = input.write(&rest).now_or_never()
        {
            rest.drain(..written);
        }
        if !rest.is_empty() {
            waiting.fetch_add(1, SeqCst);
            let _server_left = queue.send(rest);
        }
    })
}
