//! The dashboard over a long log: how soon it answers, and what it costs guarded calls.
//! `cargo bench --bench dashboard [-- ACTIONS]`

mod support;

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use sneck_core::{Outcome, ToolName};
use sneck_door::{Home, Identity, Link};
use sneck_proto::{DoorKind, Ruling, Submission};
use support::{SNECK, User, median, megabytes};

const POLICY: &str = "rules: [{ name: no-payroll, verdict: deny, paths: [/srv/payroll] }]";
const ACTIONS_A_SESSION: u64 = 500;
const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_secs(2);

/// Those that match little or nothing have the whole log to go through.
const REQUESTS: [&str; 18] = [
    "actions",
    "actions?agent=agent-2",
    "actions?agent=first",
    "actions?server=native",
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
    let actions = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(1_000_000);
    match std::env::args().nth(1).as_deref() {
        Some("fill") => return fill(actions),
        Some("call") => return call(),
        // A link that finds no gate starts one from this program, which must not begin again.
        Some(word) if word != "--bench" && word.parse::<u64>().is_err() => {
            bail!("`{word}` is no number of actions")
        }
        _ => {}
    }
    let user = User::new()?;
    user.write(".sneck/policy.yaml", POLICY)?;
    user.write("project/notes.txt", "notes")?;
    ensure!(user.sneck(&["approvals"]).output()?.status.success(), "no gate");
    as_agent(&user, &["fill", &actions.to_string()])?;
    measure(&user, actions)
}

/// Runs this program under another process, since no agent's descendant may open a dashboard.
fn as_agent(user: &User, arguments: &[&str]) -> Result<String> {
    let mut agent = user.command("perl");
    agent.args(["-e", "exit(system(@ARGV) != 0)"]).arg(std::env::current_exe()?).args(arguments);
    let output = agent.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the agent failed");
    Ok(String::from_utf8(output.stdout)?)
}

fn fill(actions: u64) -> Result<()> {
    let (home, read) = (Home::locate(None)?, Submission::tool(ToolName::parse("native.Read")));
    for first in (0..actions).step_by(ACTIONS_A_SESSION as usize) {
        let agent = if first == 0 {
            "first".into()
        } else {
            format!("agent-{}", first / ACTIONS_A_SESSION % 4)
        };
        let (door, conversation) = (DoorKind::Hook, Some(first.to_string()));
        let link =
            Link::open(&home, Identity { agent, door, conversation, server: None, cwd: None })?;
        for count in first..actions.min(first + ACTIONS_A_SESSION) {
            let folder = if count % 997 == 0 { "/srv/payroll" } else { "src" };
            let arguments =
                json!({ "file_path": format!("{folder}/part-{}/file-{count}.rs", count % 89) });
            if let Ruling::Permitted(permit) = link.submit(&read, &arguments.to_string())? {
                link.report(&permit, Outcome::Ok, None, "null");
            }
        }
        link.flush()?;
    }
    Ok(())
}

/// Prints the mean microseconds of a guarded call, with calls back to back.
fn call() -> Result<()> {
    let mut serve = Command::new(SNECK);
    serve.args(["serve", "--", SNECK, "mcp", "sample"]);
    let mut door =
        serve.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut input, output) = door.stdin.take().zip(door.stdout.take()).context("no pipes")?;
    let (mut replies, mut id) = (BufReader::new(output).lines(), 0);
    let mut request = |method: &str, params: Value| {
        id += 1;
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        input.write_all(format!("{request}\n").as_bytes())?;
        anyhow::Ok(replies.next().context("the door has ended")??)
    };
    let client = json!({ "name": "bench", "version": "1" });
    request(
        "initialize",
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }),
    )?;
    let mut call = || {
        request("tools/call", json!({ "name": "read_file", "arguments": { "path": "notes.txt" } }))
    };
    let reply = call()?;
    ensure!(reply.contains("notes") && !reply.contains("sneck:"), "the call failed: {reply}");
    let (began, mut calls) = (Instant::now(), 0.0);
    while began.elapsed() < ROUND {
        call()?;
        calls += 1.0;
    }
    write!(io::stdout(), "{}", began.elapsed().as_secs_f64() * 1e6 / calls)?;
    drop(input);
    Ok(door.wait().map(drop)?)
}

struct Dashboard {
    process: Child,
    address: String,
    token: String,
}

impl Dashboard {
    fn start(user: &User) -> Result<Self> {
        let mut command = user.command(SNECK);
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
    fn time(&self, path: &str) -> Result<(f64, usize)> {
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
        Ok((began.elapsed().as_secs_f64() * 1e3, found))
    }

    fn wait_for_the_index(&self) -> Result<()> {
        while self.get("status").map(|status| status.get("indexed") != status.get("records"))? {
            std::thread::sleep(Duration::from_millis(100));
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

fn measure(user: &User, actions: u64) -> Result<()> {
    let (mut out, began) = (io::stdout(), Instant::now());
    let dashboard = Dashboard::start(user)?;
    dashboard.get("actions")?;
    writeln!(out, "{actions} actions\nfirst page {:.0?} after the start", began.elapsed())?;
    dashboard.wait_for_the_index()?;
    writeln!(out, "indexed {:.1?} after the start", began.elapsed())?;
    writeln!(out, "peak memory {:.0} MB", megabytes(dashboard.process.id(), "VmHWM")?)?;
    writeln!(out, "\nslowest ms of {ROUNDS}  found  request")?;
    for path in REQUESTS {
        let times = (0..ROUNDS).map(|_| dashboard.time(path)).collect::<Result<Vec<_>>>()?;
        let (slowest, found) =
            times.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        writeln!(out, "{slowest:15.1}  {found:5}  {path}")?;
    }

    let call = || anyhow::Ok(as_agent(user, &["call"])?.parse::<f64>()?);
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
        out,
        "\na guarded call: {alone:.0} µs alone, {watched:.0} µs beside a dashboard ({more:+.1}%)"
    )?)
}
