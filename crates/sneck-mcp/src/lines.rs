//! Newline-delimited messages, read in bounded memory.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read, Write};

use parking_lot::Mutex;
use sneck_proto::{MAX_MESSAGE_BYTES, write_parts};

use crate::message::{Rejection, Sniffer};

const KEPT_BUFFER_BYTES: usize = 4 << 20;

pub struct Lines<R> {
    input: BufReader<R>,
    line: Vec<u8>,
}

pub type Line<'a> = Result<Cow<'a, str>, Rejection>;

impl<R: Read> Lines<R> {
    pub fn new(input: R) -> Self {
        Self { input: BufReader::with_capacity(256 << 10, input), line: Vec::new() }
    }

    /// The next line that is not blank, or `None` at the end of the input.
    pub fn next(&mut self) -> Option<Line<'_>> {
        self.next_and_whether_more().map(|(line, _)| line)
    }

    /// As [`Self::next`], and whether a whole further line can be had without waiting.
    pub fn next_and_whether_more(&mut self) -> Option<(Line<'_>, bool)> {
        self.line.clear();
        self.line.shrink_to(KEPT_BUFFER_BYTES);
        while self.line.trim_ascii().is_empty() {
            if self.read_some(MAX_MESSAGE_BYTES + 2) == 0 {
                return None;
            }
        }
        if self.line.len() > MAX_MESSAGE_BYTES + 1
            || self.line.trim_ascii_end().len() > MAX_MESSAGE_BYTES
        {
            let mut sniffer = Sniffer::of(&self.line);
            while !self.line.ends_with(b"\n") && self.read_some(1 << 20) > 0 {
                sniffer.feed(&self.line);
            }
            return Some((Err(sniffer.invalid("the message is over the limit of 64 MiB")), false));
        }
        let more = memchr::memchr(b'\n', self.input.buffer().trim_ascii_start()).is_some();
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        let line = match std::str::from_utf8(line).map(|line| line.trim_end_matches(['\r', '\n'])) {
            // Some readers end a line at a bare CR, and would find a second message in this one.
            Ok(line) if memchr::memchr(b'\r', line.as_bytes()).is_some() => {
                Ok(Cow::Owned(line.replace('\r', "\t")))
            }
            Ok(line) => Ok(Cow::Borrowed(line)),
            Err(_) => Err(Sniffer::of(line).unparsable("the message is not UTF-8")),
        };
        Some((line, more))
    }

    fn read_some(&mut self, limit: usize) -> usize {
        self.line.clear();
        self.input.by_ref().take(limit as u64).read_until(b'\n', &mut self.line).unwrap_or(0)
    }
}

/// An HTTP body or an event as one line. A tab is as blank as a line break between JSON's tokens,
/// and as wrong inside a string.
pub fn one_line(body: &[u8]) -> Line<'_> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    match std::str::from_utf8(body) {
        Ok(text) if body.contains(&b'\n') || body.contains(&b'\r') => {
            Ok(Cow::Owned(text.replace(['\r', '\n'], "\t")))
        }
        Ok(text) => Ok(Cow::Borrowed(text)),
        Err(_) => Err(Sniffer::of(body).unparsable("the message is not UTF-8")),
    }
}

/// Where whole lines go, from any thread.
pub struct Sink(Mutex<Option<Output>>);

enum Output {
    Pipe(Box<dyn Write + Send>),
    Carrier(Box<dyn Fn(&str) + Send>),
}

impl Sink {
    pub fn new(output: impl Write + Send + 'static) -> Self {
        Self(Mutex::new(Some(Output::Pipe(Box::new(output)))))
    }

    /// `carry` must neither wait nor call the relay.
    pub fn carried_by(carry: impl Fn(&str) + Send + 'static) -> Self {
        Self(Mutex::new(Some(Output::Carrier(Box::new(carry)))))
    }

    pub fn stdout() -> io::Result<Self> {
        sneck_os::stdio::unbuffered_stdout().map(Self::new)
    }

    /// A peer that has stopped reading is noticed when its own output ends.
    pub fn send(&self, line: &str) {
        match &mut *self.0.lock() {
            Some(Output::Pipe(pipe)) => drop(write_parts(pipe, [line.as_bytes(), b"\n"])),
            Some(Output::Carrier(carry)) => carry(line),
            None => {}
        }
    }

    /// Does nothing while a write is stuck; ending the peer releases that.
    pub fn close(&self) {
        if let Some(mut output) = self.0.try_lock() {
            output.take();
        }
    }
}
