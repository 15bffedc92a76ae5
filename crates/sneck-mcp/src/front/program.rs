//! A stdio server behind the HTTP door: one process for each conversation.

use std::ffi::OsString;
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use sneck_os::keeper;
use tokio::io::AsyncWriteExt;

use super::streams::Streams;
use crate::client::end_gently;
use crate::lines::{Lines, Sink};
use crate::relay::Relay;

pub struct Program(Arc<Mutex<Child>>);

struct OutputReader {
    relay: Arc<Relay>,
    streams: Arc<Streams>,
    keeper: Arc<Mutex<Child>>,
    output: ChildStdout,
    title: String,
}

impl Program {
    /// Starts the server, and the relay that `relay_to` makes from its input.
    pub fn start(
        launcher: &[OsString],
        command: &[String],
        name: &str,
        streams: &Arc<Streams>,
        relay_to: impl FnOnce(Sink) -> Arc<Relay>,
    ) -> Result<(Self, Arc<Relay>)> {
        let (program, arguments) = command.split_first().context("there is no server command")?;
        let mut kept = keeper::command_behind(launcher, program)?;
        kept.args(arguments).env_remove("SNECK_TOKEN").stdin(Stdio::piped()).stdout(Stdio::piped());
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

        let mut input = tokio::process::ChildStdin::from_std(input)?;
        let (lines, mut queued) = tokio::sync::mpsc::unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(line) = queued.recv().await
                && input.write_all(line.as_bytes()).await.is_ok()
            {}
        });
        let relay = relay_to(Sink::carried_by(move |line| drop(lines.send(format!("{line}\n")))));
        let started = Self(Arc::new(Mutex::new(child)));
        let reading = OutputReader {
            relay: Arc::clone(&relay),
            streams: Arc::clone(streams),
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
        self.relay.close(&format!(
            "sneck: [server-gone] {title} {fate}. What it printed is on the door's stderr"
        ));
        self.streams.close();
    }
}
