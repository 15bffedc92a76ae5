//! What sneck adds to a loopback HTTP call, and its memory under 500 streams.
//!
//! `cargo bench --bench http`. The server and the clients are bare sockets, so nothing hides in them.

#[path = "../support/mod.rs"]
mod support;
mod wire;

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{self, Resource, Rlimit};
use support::{User, median, megabytes};
use wire::{Connection, TOKEN, message};

const STREAMS: usize = 500;
/// Contestants take turns, so that a change in the machine's load falls on all alike.
const TURNS: usize = 8;
const TURN: Duration = Duration::from_millis(250);

/// Sends a message, and gives the reply.
type Call<'a> = &'a mut dyn FnMut(&str) -> Result<String>;

macro_rules! say {
    ($($text:tt)*) => { writeln!(io::stdout(), $($text)*)? };
}

/// A door with a scratch home and a gate of its own.
struct Door {
    process: Child,
    user: User,
}

impl Door {
    fn start(server: &str, options: &[&str]) -> Result<Self> {
        let user = User::new()?;
        let mut serve = user.sneck(&["serve", "--url", &format!("http://{server}/mcp")]);
        serve.args(options).env("SNECK_TOKEN", TOKEN);
        let process =
            serve.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        Ok(Self { process, user })
    }

    fn listening(server: &str) -> Result<(Self, String)> {
        let (mut door, mut line) = (Self::start(server, &["--port", "0"])?, String::new());
        BufReader::new(door.process.stdout.as_mut().context("no pipe")?).read_line(&mut line)?;
        Ok((door, line.split('/').nth(2).context("the door does not listen")?.to_owned()))
    }
}

impl Drop for Door {
    fn drop(&mut self) {
        let _ended = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn main() -> Result<()> {
    let maximum = process::getrlimit(Resource::Nofile).maximum;
    process::setrlimit(
        Resource::Nofile,
        Rlimit { current: Some(maximum.unwrap_or(8192).min(8192)), maximum },
    )?;
    let server = wire::start_server()?;
    say!("Median round trip of a read with 200 B each way, in µs (added to the direct call)");
    latency(&server, false)?;
    latency(&server, true)?;
    say!("\nPeak resident memory with {STREAMS} calls streaming at once through --port");
    memory(&server, false)?;
    memory(&server, true)
}

fn era(is_modern: bool) -> &'static str {
    if is_modern { "2026-07-28" } else { "2025-11-25" }
}

fn latency(server: &str, is_modern: bool) -> Result<()> {
    let (mut piped, (_front, address)) = (Door::start(server, &[])?, Door::listening(server)?);
    let mut input = piped.process.stdin.take().context("no pipe")?;
    let mut output = BufReader::new(piped.process.stdout.take().context("no pipe")?);
    let mut by_stdio = |message: &str| {
        let mut reply = String::new();
        input.write_all(format!("{message}\n").as_bytes())?;
        output.read_line(&mut reply)?;
        Ok(reply)
    };
    if !is_modern {
        by_stdio(wire::GREETING)?;
    }
    let (mut direct, mut front) =
        (Connection::open(server, is_modern)?, Connection::open(&address, is_modern)?);
    let contestants: [Call; 3] =
        [&mut |message| direct.call("get_text", message), &mut by_stdio, &mut |message| {
            front.call("get_text", message)
        }];
    let mut contestants = contestants.map(|call| (call, Vec::new()));
    for _ in 0..TURNS {
        for (call, times) in &mut contestants {
            let turn = Instant::now();
            while turn.elapsed() < TURN {
                let number = times.len();
                let (message, began) = (message(number, "get_text", is_modern), Instant::now());
                let reply = call(&message)?;
                times.push(began.elapsed());
                ensure!(reply.contains(&format!("note {number} ")), "not the reply: {reply}");
            }
            std::thread::sleep(TURN / 2);
        }
    }
    let [direct, stdio, port] = contestants.map(|(_, times)| median(times).as_secs_f64() * 1e6);
    let (by_url, by_port) = (stdio - direct, port - direct);
    say!(
        "  {}: direct {direct:.0}, --url {stdio:.0} (+{by_url:.0}), --port --url {port:.0} (+{by_port:.0})",
        era(is_modern)
    );
    Ok(())
}

fn memory(server: &str, is_modern: bool) -> Result<()> {
    let (door, address) = Door::listening(server)?;
    let open = |number| {
        let mut connection = Connection::open(&address, is_modern)?;
        connection.stream("get_slowly", &message(number, "get_slowly", is_modern))?;
        Ok(connection)
    };
    let _streams: Vec<_> = (0..STREAMS).map(open).collect::<Result<_>>()?;
    let (own, gate) =
        (megabytes(door.process.id(), "VmHWM")?, megabytes(door.user.gate()?, "VmHWM")?);
    let conversations = if is_modern { "one conversation" } else { "a session each" };
    say!("  {}, {conversations}: door {own:.0} MB, gate {gate:.0} MB", era(is_modern));
    Ok(())
}
