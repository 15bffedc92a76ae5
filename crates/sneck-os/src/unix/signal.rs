//! What this process is told from outside.

use std::io;

use signal_hook::consts::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Stop,
    /// The terminal has gone, or a service is to read its settings again.
    Hangup,
}

/// From the time that it is made, these signals wait here instead of ending the process.
pub struct Signals(signal_hook::iterator::Signals);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP]).map(Self)
    }

    pub fn wait(&mut self) -> Signal {
        if self.0.forever().next() == Some(SIGHUP) { Signal::Hangup } else { Signal::Stop }
    }

    pub fn wait_for_stop(mut self) {
        while self.wait() != Signal::Stop {}
    }
}

/// A write past a limit on file sizes then fails like any other, and does not end the process.
pub fn survive_file_size_limit() -> io::Result<()> {
    signal_hook::flag::register(SIGXFSZ, std::sync::Arc::default()).map(drop)
}
