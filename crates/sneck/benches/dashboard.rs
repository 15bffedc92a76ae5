//! The dashboard over a long log: how soon it answers, and what it costs guarded calls.
//! `cargo bench --bench dashboard [-- ACTIONS [PEER]]`, where PEER is an earlier `sneck` to compare.
//! `growth` has its other parts, on what a long life adds to disk and memory.

mod growth;
mod support;

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use support::{SNECK, User, median, megabytes};

const POLICY: &str = "rules: [{ name: no-payroll, verdict: deny, paths: [/srv/payroll] }]";
const ACTIONS_A_SESSION: u64 = 500;
const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(1);

const STARTING: [&str; 3] = ["first page", "index built", "peak memory (MB)"];
/// Those that match little or nothing have the whole log to go through.
const REQUESTS: [&str; 18] = [
    "actions",
    "actions?agent=agent-2",
    "actions?agent=first",
    "actions?server=files",
    "actions?server=none",
    "actions?verdict=deny",
    "actions?verdict=flag",
    "actions?effect=delete",
    "actions?min_risk=99",
    "actions?until=2020-01-01T00:00:00Z",
    "actions?agent=agent-1&verdict=deny&effect=read",
    "actions?q=payroll",
    "actions?q=file-1234.rs",
    "actions?q=nowhere",
    "activity",
    "sessions",
    "agents",
    "names",
];

fn main() -> Result<()> {
    let words = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
    if growth::run(&words)? {
        return Ok(());
    }
    let mut words = words.into_iter();
    let actions = words.next().map_or(Ok(100_000), |word| word.parse());
    let (actions, peer) =
        (actions.context("the first argument is a number of actions")?, words.next());
    let first = User::new()?;
    first.write(".sneck/policy.yaml", POLICY)?;
    first.write("project/notes.txt", "notes")?;
    // Both read one log, which the earlier version has to write.
    fill(&first, peer.as_deref().unwrap_or(SNECK), actions)?;
    first.stop_gate()?;
    let Some(peer) = peer else {
        compare(&[(&first, SNECK)], actions)?;
        return cost_to_calls(&first);
    };
    let copy = User::new()?;
    let mut cp = first.command("cp");
    ensure!(cp.arg("-a").arg(first.path().join(".sneck")).arg(copy.path()).status()?.success());
    compare(&[(&copy, SNECK), (&first, &peer)], actions)
}

/// A guarded server, under an agent of its own: no agent's descendant may open a dashboard.
struct Door {
    agent: Child,
    input: ChildStdin,
    replies: io::Lines<BufReader<ChildStdout>>,
    requests: u64,
}

impl Door {
    fn open(user: &User, sneck: &str, name: &str) -> Result<Self> {
        let mut agent = user.command("perl");
        agent.args([
            "-e",
            "system(@ARGV)",
            sneck,
            "serve",
            "--server-name",
            "files",
            "--agent",
            name,
        ]);
        agent.args(["--", sneck, "mcp", "sample"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut agent = agent.stderr(Stdio::null()).spawn()?;
        let (input, output) = agent.stdin.take().zip(agent.stdout.take()).context("no pipes")?;
        let mut door = Self { agent, input, replies: BufReader::new(output).lines(), requests: 0 };
        let client = json!({ "name": "bench", "version": "1" });
        door.send(
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }),
        )?;
        door.reply()?;
        Ok(door)
    }

    fn send(&mut self, method: &str, params: Value) -> Result<()> {
        self.requests += 1;
        let request =
            json!({ "jsonrpc": "2.0", "id": self.requests, "method": method, "params": params });
        Ok(self.input.write_all(format!("{request}\n").as_bytes())?)
    }

    fn read_file(&mut self, path: &str) -> Result<()> {
        self.send("tools/call", json!({ "name": "read_file", "arguments": { "path": path } }))
    }

    fn reply(&mut self) -> Result<String> {
        Ok(self.replies.next().context("the door has ended")??)
    }

    fn close(mut self) -> Result<()> {
        drop(self.input);
        Ok(self.agent.wait().map(drop)?)
    }
}

fn fill(user: &User, sneck: &str, actions: u64) -> Result<()> {
    for first in (0..actions).step_by(ACTIONS_A_SESSION as usize) {
        let agent = format!("agent-{}", first / ACTIONS_A_SESSION % 4);
        let mut door = Door::open(user, sneck, if first == 0 { "first" } else { &agent })?;
        for batch in Vec::from_iter(first..actions.min(first + ACTIONS_A_SESSION)).chunks(50) {
            for count in batch {
                let folder = if count % 997 == 0 { "/srv/payroll" } else { "src" };
                door.read_file(&format!("{folder}/part-{}/file-{count}.rs", count % 89))?;
            }
            batch.iter().try_for_each(|_| door.reply().map(drop))?;
        }
        door.close()?;
    }
    Ok(())
}

/// The mean microseconds of a guarded call, with calls back to back.
fn call(user: &User) -> Result<f64> {
    let mut door = Door::open(user, SNECK, "caller")?;
    let mut call = || door.read_file("notes.txt").and_then(|()| door.reply());
    let reply = call()?;
    ensure!(reply.contains("notes") && !reply.contains("sneck:"), "the call failed: {reply}");
    let (began, mut calls) = (Instant::now(), 0.0);
    while began.elapsed() < ROUND {
        call()?;
        calls += 1.0;
    }
    let mean = began.elapsed().as_secs_f64() * 1e6 / calls;
    door.close().map(|()| mean)
}

struct Dashboard {
    process: Child,
    address: String,
    token: String,
}

impl Dashboard {
    fn start(user: &User, sneck: &str) -> Result<Self> {
        let mut command = user.command(sneck);
        command
            .args(["dashboard", "--no-open", "--port", "0"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut process = command.spawn()?;
        let mut url = String::new();
        BufReader::new(process.stdout.take().context("no stdout")?).read_line(&mut url)?;
        let (address, token) =
            url.trim().trim_start_matches("http://").split_once("/?token=").context("no URL")?;
        Ok(Self { process, address: address.into(), token: token.into() })
    }

    fn begin(&self, path: &str) -> Result<TcpStream> {
        let (mut stream, Self { address, token, .. }) = (TcpStream::connect(&self.address)?, self);
        let request = format!(
            "GET /api/{path} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n\r\n"
        );
        stream.write_all(request.as_bytes())?;
        Ok(stream)
    }

    fn get(&self, path: &str) -> Result<Value> {
        let response = io::read_to_string(self.begin(path)?)?;
        let (head, body) = response.split_once("\r\n\r\n").context("no body")?;
        ensure!(head.contains(" 200 "), "{path}: {response}");
        Ok(serde_json::from_str(body)?)
    }

    /// Milliseconds until the page is full or the log is exhausted, over as many requests as that takes.
    fn time(&self, path: &str) -> Result<f64> {
        let (began, mut found, mut page) = (Instant::now(), 0, self.get(path)?);
        while let Some(actions) = page.get("actions").and_then(Value::as_array) {
            found += actions.len();
            let Some(next) = page.get("next").and_then(Value::as_u64).filter(|_| found < 50) else {
                break;
            };
            page = self.get(&format!(
                "{path}{}before={next}",
                if path.contains('?') { '&' } else { '?' }
            ))?;
        }
        Ok(began.elapsed().as_secs_f64() * 1e3)
    }

    fn wait_for_the_index(&self) -> Result<()> {
        while self.get("status").map(|status| status.get("indexed") != status.get("records"))? {
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    /// Asks what the open Activity view does while calls keep coming, at its pace.
    fn be_watched(&self, done: &AtomicBool) -> Result<()> {
        let mut events = self.begin("events")?;
        events.set_nonblocking(true)?;
        while !done.load(SeqCst) {
            let _until_it_would_block = io::copy(&mut events, &mut io::sink());
            for path in ["actions?limit=100", "activity", "names"] {
                self.get(path)?;
            }
            std::thread::sleep(Duration::from_millis(500));
        }
        Ok(())
    }

    fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.process), signal)?)
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let _already_gone = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// The figures of one start of the dashboard, in the order of [`STARTING`] and [`REQUESTS`].
fn measure(user: &User, sneck: &str) -> Result<Vec<f64>> {
    let began = Instant::now();
    let dashboard = Dashboard::start(user, sneck)?;
    dashboard.get("actions")?;
    let mut figures = vec![began.elapsed().as_secs_f64() * 1e3];
    dashboard.wait_for_the_index()?;
    figures.push(began.elapsed().as_secs_f64() * 1e3);
    figures.push(megabytes(dashboard.process.id(), "VmHWM")?);
    for path in REQUESTS {
        figures.push(dashboard.time(path)?);
    }
    Ok(figures)
}

/// The binaries take turns, so that a busy moment does not fall on one alone.
fn compare(binaries: &[(&User, &str)], actions: u64) -> Result<()> {
    let (mut out, mut rounds) = (io::stdout(), vec![Vec::new(); binaries.len()]);
    for _ in 0..ROUNDS {
        for ((user, sneck), rounds) in binaries.iter().zip(&mut rounds) {
            rounds.push(measure(user, sneck)?);
        }
    }
    let columns = if binaries.len() > 1 { "    this     peer  ratio" } else { "    this" };
    writeln!(out, "{actions} actions; medians of {ROUNDS} starts, in ms\n{columns}")?;
    for (at, name) in STARTING.iter().chain(&REQUESTS).enumerate() {
        let of = |rounds: &Vec<Vec<f64>>| {
            median(rounds.iter().filter_map(|it| it.get(at)).copied().collect())
        };
        match Vec::from_iter(rounds.iter().map(of))[..] {
            [this, peer] => writeln!(out, "{this:8.1} {peer:8.1} {:6.2}  {name}", this / peer)?,
            [this, ..] => writeln!(out, "{this:8.1}  {name}")?,
            [] => {}
        }
    }
    Ok(())
}

fn cost_to_calls(user: &User) -> Result<()> {
    let (dashboard, call) = (Dashboard::start(user, SNECK)?, || call(user));
    let (mut alone, mut watched) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        dashboard.signal(Signal::STOP)?;
        alone.push(call()?);
        dashboard.signal(Signal::CONT)?;
        dashboard.wait_for_the_index()?;
        let done = AtomicBool::new(false);
        watched.push(std::thread::scope(|scope| {
            let page = scope.spawn(|| dashboard.be_watched(&done));
            let time = call();
            done.store(true, SeqCst);
            page.join().ok().context("the page panicked")?.and(time)
        })?);
    }
    let [alone, watched] = [alone, watched].map(median);
    let more = 100.0 * (watched / alone - 1.0);
    Ok(writeln!(
        io::stdout(),
        "\na guarded call: {alone:.0} µs alone, {watched:.0} µs beside a dashboard ({more:+.1}%)"
    )?)
}
