//! The two fixed points of the benchmark: a server that does almost nothing, and a proxy that
//! does nothing at all.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use sneck_proto::write_parts;

const TOOLS: &str = r#"{"tools":[{"name":"get_text","description":"Returns its input.","inputSchema":{"type":"object"}},{"name":"update_text","description":"Stores and returns its input.","inputSchema":{"type":"object"}}]}"#;
const GREETING: &str = r#"{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}"#;

fn unbuffered(stream: impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

/// Returns each call's `message`. It finds keys by search, which is enough for the driver's lines.
pub fn echo() -> Result<()> {
    let mut input = BufReader::with_capacity(1 << 20, unbuffered(io::stdin())?);
    let (mut output, mut line) = (unbuffered(io::stdout())?, Vec::new());
    while input.read_until(b'\n', &mut line)? > 0 {
        let head = String::from_utf8_lossy(line.get(..line.len().min(160)).unwrap_or_default());
        if let Some(id) =
            head.split("\"id\":").nth(1).and_then(|rest| rest.split([',', '}']).next())
        {
            let result: [&[u8]; 3] = if let Some((before, _)) = head.split_once("\"message\":") {
                let end = line.iter().rposition(|byte| *byte == b'"').unwrap_or_default();
                let text = line.get(before.len() + "\"message\":".len()..=end).unwrap_or_default();
                [br#"{"content":[{"type":"text","text":"#, text, b"}]}"]
            } else {
                [if head.contains("tools/list") { TOOLS } else { GREETING }.as_bytes(), b"", b""]
            };
            let ([open, text, close], start) = (result, br#"{"jsonrpc":"2.0","id":"#);
            write_parts(
                &mut output,
                [start, id.as_bytes(), b",\"result\":", open, text, close, b"}\n"],
            )?;
        }
        line.clear();
    }
    Ok(())
}

/// The floor for any proxy on stdio: two threads that copy bytes.
pub fn relay(program: &str, arguments: &[String]) -> Result<()> {
    fn copy(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
        // Not `io::copy`, which would splice and never see the bytes.
        let mut buffer = vec![0; 64 << 10];
        while let length @ 1.. = from.read(&mut buffer)? {
            to.write_all(buffer.get(..length).unwrap_or_default())?;
        }
        Ok(())
    }
    let mut server = Command::new(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let (input, output) = server.stdin.take().zip(server.stdout.take()).context("no pipes")?;
    let client = unbuffered(io::stdin())?;
    std::thread::spawn(move || copy(client, input));
    copy(output, unbuffered(io::stdout())?)?;
    Ok(server.wait().map(drop)?)
}
