//! An MCP client that measures.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

const WORDS: [&str; 16] = [
    "let",
    "total",
    "=",
    "rows.len();",
    "return",
    "if",
    "the",
    "index",
    "for",
    "item",
    "in",
    "{",
    "}",
    "parse(line)",
    "//",
    "self.next",
];

pub struct Driver {
    pub process: Child,
    /// From the spawn to the first reply.
    pub start: Duration,
    input: Option<ChildStdin>,
    replies: Replies,
    calls: u64,
}

struct Replies {
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
}

/// A call whose payload is source-like text, different each time.
pub struct Call {
    line: Vec<u8>,
    payload_at: usize,
    bytes: usize,
}

impl Call {
    pub fn new(tool: &str, bytes: usize) -> Self {
        let head = format!(
            r#"{{"jsonrpc":"2.0","id":10000000,"method":"tools/call","params":{{"name":"{tool}","arguments":{{"message":""#
        );
        let (mut payload, mut state) = (String::from("10000000 "), 1_u32);
        for count in 1.. {
            state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345);
            let word = WORDS.get((state >> 16) as usize % WORDS.len()).copied().unwrap_or_default();
            if payload.len() + word.len() + 2 > bytes {
                break;
            }
            payload.extend([word, if count % 10 == 0 { "\\n" } else { " " }]);
        }
        let padding = ".".repeat(bytes.saturating_sub(payload.len()));
        Self {
            payload_at: head.len(),
            line: [&head, &payload, &padding, "\"}}}\n"].concat().into_bytes(),
            bytes,
        }
    }

    fn numbered(&mut self, number: u64) -> &[u8] {
        let digits = (10_000_000 + number).to_string();
        for at in [r#"{"jsonrpc":"2.0","id":"#.len(), self.payload_at] {
            self.line
                .iter_mut()
                .skip(at)
                .zip(digits.bytes())
                .for_each(|(place, digit)| *place = digit);
        }
        &self.line
    }
}

impl Replies {
    /// A refusal is short, so it can never pass for a fast answer.
    fn next(&mut self, at_least: usize) -> Result<()> {
        self.line.clear();
        self.output.read_until(b'\n', &mut self.line)?;
        let start =
            String::from_utf8_lossy(self.line.get(..self.line.len().min(120)).unwrap_or_default());
        ensure!(
            self.line.len() > at_least && start.contains("\"result\"") && !start.contains("sneck:"),
            "bad reply: {start}"
        );
        Ok(())
    }
}

impl Driver {
    pub fn start(mut command: Command) -> Result<Self> {
        let began = Instant::now();
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (mut input, output) =
            process.stdin.take().zip(process.stdout.take()).context("no pipes")?;
        let mut replies =
            Replies { output: BufReader::with_capacity(1 << 20, output), line: Vec::new() };
        input.write_all(b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"initialize\",\"params\":{\"protocolVersion\":\"2025-06-18\",\"capabilities\":{},\"clientInfo\":{\"name\":\"bench\",\"version\":\"1\"}}}\n")?;
        replies.next(0)?;
        let start = began.elapsed();
        input.write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n{\"jsonrpc\":\"2.0\",\"id\":2,\"method\":\"tools/list\"}\n")?;
        replies.next(0)?;
        Ok(Self { process, start, input: Some(input), replies, calls: 0 })
    }

    /// Calls one after another for so long, and gives each round trip.
    pub fn round_trips(&mut self, call: &mut Call, period: Duration) -> Result<Vec<Duration>> {
        let (input, began, mut times) =
            (self.input.as_mut().context("closed")?, Instant::now(), Vec::new());
        while began.elapsed() < period {
            self.calls += 1;
            let (line, sent) = (call.numbered(self.calls), Instant::now());
            input.write_all(line)?;
            self.replies.next(call.bytes)?;
            times.push(sent.elapsed());
        }
        Ok(times)
    }

    /// Sends without waiting for replies, and gives the calls a second.
    pub fn pipelined(&mut self, call: &mut Call, count: u64) -> Result<f64> {
        let (input, bytes, first) =
            (self.input.as_mut().context("closed")?, call.bytes, self.calls + 1);
        self.calls += count;
        let began = Instant::now();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                (first..first + count).try_for_each(|number| input.write_all(call.numbered(number)))
            });
            (0..count)
                .try_for_each(|_| self.replies.next(bytes))
                .inspect_err(|_| drop(self.process.kill()))
        })?;
        Ok(count as f64 / began.elapsed().as_secs_f64())
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.input = None;
        let _ended = self.process.wait();
    }
}
