//! What this process is told from outside: Ctrl+C, Ctrl+Break, or that its console closes.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};

use parking_lot::Mutex;

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Stop,
    /// Windows never sends it.
    Hangup,
}

static CATCHERS: Mutex<Vec<Sender<Signal>>> = Mutex::new(Vec::new());

/// From the time that it is made, these signals wait here instead of ending the process.
pub struct Signals(Receiver<Signal>);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let (mut catchers, (sender, caught)) = (CATCHERS.lock(), mpsc::channel());
        if catchers.is_empty() {
            let tell = || CATCHERS.lock().iter().for_each(|it| _ = it.send(Signal::Stop));
            ctrlc::set_handler(tell).map_err(io::Error::other)?;
        }
        catchers.push(sender);
        Ok(Self(caught))
    }

    pub fn wait(&mut self) -> Signal {
        self.0.recv().unwrap_or(Signal::Stop)
    }

    pub fn wait_for_stop(mut self) {
        self.wait();
    }
}

/// A write past a quota fails like any other here.
pub fn survive_file_size_limit() -> io::Result<()> {
    Ok(())
}
