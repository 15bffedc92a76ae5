//! What the router adds to a model call, with routing, a budget and every default check on.
//!
//! `cargo bench --bench router [-- FOLDER]`. The log is kept in FOLDER, by default on cargo's disk.

mod support;

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

const TOKEN: &str = "benchmark";
const SIZES: [usize; 4] = [200, 4 << 10, 40 << 10, 200 << 10];
/// The direct and the routed client take turns, so that the machine's load falls on both alike.
const TURNS: usize = 5;
const CALLS_A_TURN: usize = 200;
const EVENTS: usize = 500;
const SENTENCE: &str = "The function reads the file, and returns its lines if it can. ";
const POLICY: &str = "router:
  upstreams: { local: { url: 'http://127.0.0.1:PORT/v1' } }
  baseline: large
  daily_budget: 1000 USD
  prices: { large: { input: 2.50, output: 10 }, small: { input: 0.15, output: 0.60 } }
  routes: [{ name: hard-code, if: { task: code, complexity: high }, target: large }]
  default: { target: small }";
const ANSWER: &str = r#"{"choices":[{"message":{"content":"Yes."},"finish_reason":"stop"}],"usage":{"prompt_tokens":50,"completion_tokens":2}}"#;

fn main() -> Result<()> {
    let folder = std::env::args().skip(1).find(|word| word != "--bench");
    let home = tempfile::tempdir_in(folder.as_deref().unwrap_or(env!("CARGO_TARGET_TMPDIR")))?;
    let (listener, epoch) = (TcpListener::bind("127.0.0.1:0")?, Instant::now());
    let upstream = listener.local_addr()?;
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || provide(stream, epoch));
        }
    });
    fs::write(
        home.path().join("policy.yaml"),
        POLICY.replace("PORT", &upstream.port().to_string()),
    )?;
    let _gate = Process::start(home.path(), &["gate"])?;
    while !home.path().join("door.sock").exists() {
        ensure!(epoch.elapsed() < Duration::from_secs(10), "the gate did not start");
        std::thread::sleep(Duration::from_millis(10));
    }
    let mut router = Process::start(home.path(), &["router", "--port", "0"])?;
    let printed = BufReader::new(router.0.stdout.as_mut().context("no output")?).lines().nth(1);
    let printed = printed.context("the router did not start")??;
    let address = printed.rsplit('/').next().unwrap_or_default();
    let mut clients = [connect(&upstream.to_string())?, connect(address)?];

    let mut out = io::stdout();
    writeln!(
        out,
        "Medians in µs\n{:>8} {:>8} {:>8} {:>8} {:>8}",
        "bytes", "direct", "routed", "added", "classify"
    )?;
    for bytes in SIZES {
        let question = SENTENCE.repeat(bytes / SENTENCE.len());
        let request = request(&question, false);
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..TURNS {
            for (client, times) in clients.iter_mut().zip(&mut times) {
                times.extend(timed(|| {
                    client.get_mut().write_all(request.as_bytes())?;
                    ensure!(read_message(client)? == ANSWER, "the call failed");
                    Ok(())
                })?);
            }
        }
        let [direct, routed] = times.map(median);
        let classify = median(timed(|| {
            std::hint::black_box(sneck_router::classify::difficulty(&question));
            Ok(())
        })?);
        writeln!(out, "{bytes:>8} {direct:>8} {routed:>8} {:>8} {classify:>8}", routed - direct)?;
    }
    let [direct, routed] = clients.map(|client| event_delay(client, epoch));
    writeln!(out, "An event of a stream: {} direct, {} routed", direct?, routed?)?;
    let mut file = fs::File::create(home.path().join("sync"))?;
    let sync = timed(|| Ok(file.write_all(&[0; 4096]).and_then(|()| file.sync_data())?))?;
    Ok(writeln!(out, "Writing and syncing 4 KiB in this folder: {}", median(sync))?)
}

struct Process(Child);

impl Process {
    fn start(home: &Path, arguments: &[&str]) -> Result<Self> {
        let mut command = Command::new(support::SNECK);
        command.args(arguments).env("HOME", home).env("SNECK_HOME", home).env("SNECK_TOKEN", TOKEN);
        Ok(Self(command.current_dir(home).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _already_gone = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn timed(mut work: impl FnMut() -> Result<()>) -> Result<Vec<Duration>> {
    let once = |_| {
        let began = Instant::now();
        work().map(|()| began.elapsed())
    };
    (0..CALLS_A_TURN).map(once).collect()
}

fn median(times: Vec<Duration>) -> i64 {
    support::median(times).as_micros() as i64
}

fn connect(address: &str) -> Result<BufReader<TcpStream>> {
    let stream = TcpStream::connect(address)?;
    stream.set_nodelay(true)?;
    Ok(BufReader::new(stream))
}

fn request(question: &str, stream: bool) -> String {
    let messages = [json!({ "role": "user", "content": question })];
    let body =
        json!({ "stream": stream, "model": "auto", "max_tokens": 100, "messages": messages });
    let head =
        format!("POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\nx-api-key: {TOKEN}");
    format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.to_string().len())
}

/// The body of a request or response.
fn read_message(input: &mut BufReader<TcpStream>) -> Result<String> {
    let head = input.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last();
    let mut body = vec![0; length.context("the connection ended")?];
    input.read_exact(&mut body)?;
    Ok(String::from_utf8(body)?)
}

/// Answers at once; or streams an event every millisecond, each holding the time it was written.
fn provide(stream: TcpStream, epoch: Instant) -> Result<()> {
    stream.set_nodelay(true)?;
    let mut peer = BufReader::new(stream);
    let answer = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{ANSWER}", ANSWER.len());
    while !read_message(&mut peer)?.starts_with(r#"{"stream":true"#) {
        peer.get_mut().write_all(answer.as_bytes())?;
    }
    peer.get_mut().write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")?;
    for _ in 0..EVENTS {
        std::thread::sleep(Duration::from_millis(1));
        let event = json!({ "choices": [{ "delta": { "content": format!("@{}@", epoch.elapsed().as_nanos()) } }] });
        peer.get_mut().write_all(format!("data: {event}\n\n").as_bytes())?;
    }
    Ok(peer.get_mut().write_all(b"data: [DONE]\n\n")?)
}

fn event_delay(mut client: BufReader<TcpStream>, epoch: Instant) -> Result<i64> {
    client.get_mut().write_all(request("Hi", true).as_bytes())?;
    let lines = client.lines().map_while(Result::ok).take_while(|line| !line.contains("[DONE]"));
    let written = lines.filter_map(|line| line.split('@').nth(1)?.parse().ok());
    let delays: Vec<_> =
        written.map(|nanos| epoch.elapsed() - Duration::from_nanos(nanos)).collect();
    ensure!(delays.len() == EVENTS, "events were lost");
    Ok(median(delays))
}
