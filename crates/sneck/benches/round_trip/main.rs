//! A guarded call beside a byte relay, with every default check on.
//!
//! `cargo bench --bench round_trip [-- [PART]... [--peer COMMAND...]]`, where a part is `sizes`,
//! `rules`, `hub`, `start` or `million`. The server's command is put after the peer's.

mod driver;
mod peers;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use driver::{Call, Driver};
use serde_json::{Map, json};
use support::{SNECK, User, median, megabytes};

const SIZES: [usize; 4] = [200, 4 << 10, 64 << 10, 1 << 20];
const HUB_SERVERS: usize = 30;
const READ: &str = "get_text";
const WRITE: &str = "update_text";
/// Contestants take turns, so that a change in the machine's load falls on all alike.
const TURNS: usize = 5;
const TURN: Duration = Duration::from_millis(300);

/// Takes the peer's command, if there is one.
type Part = fn(Option<&[String]>) -> Result<()>;

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let mut halves = words.splitn(2, |word| word == "--peer");
    let (parts, peer) = (halves.next().unwrap_or_default(), halves.next());
    match parts {
        [role] if role == "echo" => return peers::echo(),
        [role, program, arguments @ ..] if role == "relay" => {
            return peers::relay(program, arguments);
        }
        _ => {}
    }
    let all: [(&str, Part); 5] =
        [("sizes", sizes), ("rules", rules), ("hub", hub), ("start", start), ("million", million)];
    all.iter()
        .filter(|(name, _)| parts.is_empty() || parts.iter().any(|part| part == name))
        .try_for_each(|(_, run)| run(peer))
}

macro_rules! say {
    ($($text:tt)*) => { writeln!(io::stdout(), $($text)*)? };
}

impl User {
    fn through(&self, proxy: &[impl AsRef<str>]) -> Result<Driver> {
        let (program, arguments) = proxy.split_first().context("no command")?;
        let mut command = self.command(program.as_ref());
        command.args(arguments.iter().map(AsRef::as_ref));
        command.arg(std::env::current_exe()?).arg("echo");
        Driver::start(command)
    }

    fn through_sneck(&self) -> Result<Driver> {
        self.through(&[SNECK, "serve", "--"])
    }

    fn through_relay(&self) -> Result<Driver> {
        self.through(&[&*std::env::current_exe()?.to_string_lossy(), "relay"])
    }
}

/// The median round trip of each contestant, in microseconds.
fn race(contestants: &mut [(Driver, &str)], bytes: usize) -> Result<Vec<f64>> {
    let mut times = vec![Vec::new(); contestants.len()];
    for _ in 0..TURNS {
        for ((driver, tool), times) in contestants.iter_mut().zip(&mut times) {
            times.extend(driver.round_trips(&mut Call::new(tool, bytes), TURN)?);
            // Lets the work that a contestant has put off end before another's turn.
            std::thread::sleep(TURN / 2);
        }
    }
    Ok(times.into_iter().map(|times| median(times).as_secs_f64() * 1e6).collect())
}

fn sizes(peer: Option<&[String]>) -> Result<()> {
    say!("Median round trip in µs, and as a multiple of the relay's");
    say!("{:>8} {:>8} {:>15} {:>15} {:>15}", "bytes", "relay", "read", "write", "peer");
    for bytes in SIZES {
        let users = [User::new()?, User::new()?];
        let [reader, writer] = &users;
        let mut contestants = vec![
            (reader.through_relay()?, READ),
            (reader.through_sneck()?, READ),
            (writer.through_sneck()?, WRITE),
        ];
        contestants
            .extend(peer.map(|peer| reader.through(peer)).transpose()?.map(|peer| (peer, READ)));
        let medians = race(&mut contestants, bytes)?;
        let (relay, others) = medians.split_first().context("no times")?;
        let others: String =
            others.iter().map(|time| format!(" {time:8.0} {:5.1}x", time / relay)).collect();
        say!("{bytes:8} {relay:8.1}{others}");
    }
    Ok(())
}

fn rules(_: Option<&[String]>) -> Result<()> {
    let (plain, strict) = (User::new()?, User::new()?);
    let rule = |n: usize| {
        let matchers = match n % 5 {
            0 => format!("paths: ['/srv/team{n}/**']"),
            1 => format!("tools: ['server{n}.*']"),
            2 => format!("hosts: ['*.host{n}.example']"),
            3 => format!("commands: ['git verb{n} *']"),
            _ => format!("args: {{ message: room{n} }}"),
        };
        format!(
            "  - {{ name: r{n}, verdict: {}, {matchers} }}\n",
            if n.is_multiple_of(2) { "deny" } else { "ask" }
        )
    };
    let rules: String = (0..1000).map(rule).collect();
    strict.write(".sneck/policy.yaml", &format!("rules:\n{rules}"))?;
    if let [none, many] =
        *race(&mut [(plain.through_sneck()?, READ), (strict.through_sneck()?, READ)], 200)?
    {
        say!("\nNo rules {none:.0} µs, 1,000 rules {many:.0} µs: {:.2}x", many / none);
    }
    Ok(())
}

fn hub(_: Option<&[String]>) -> Result<()> {
    say!("\nMedian round trip in µs through `serve`, and through a hub of {HUB_SERVERS} servers");
    let server = json!({ "command": std::env::current_exe()?, "args": ["echo"] });
    let servers = Map::from_iter((1..=HUB_SERVERS).map(|n| (format!("s{n}"), server.clone())));
    let (config, tool) = (json!({ "mcpServers": servers }), format!("s{HUB_SERVERS}__{READ}"));
    for bytes in SIZES {
        let (alone, merged) = (User::new()?, User::new()?);
        merged.write("hub.json", &config.to_string())?;
        let hub = Driver::start(merged.sneck(&["hub", "--config", "../hub.json"]))?;
        if let [serve, hub] = *race(&mut [(alone.through_sneck()?, READ), (hub, &tool)], bytes)? {
            say!("{bytes:8} bytes {serve:8.0} {hub:8.0} {:5.2}x", hub / serve);
        }
    }
    Ok(())
}

fn start(peer: Option<&[String]>) -> Result<()> {
    let user = User::new()?;
    let timed = |start: &dyn Fn() -> Result<Driver>| {
        (0..31).map(|_| Ok(start()?.start)).collect::<Result<_>>().map(median)
    };
    say!("\nStart to first reply: gate running {:.1?}", timed(&|| user.through_sneck())?);
    say!("  gate cold {:.1?}", timed(&|| user.stop_gate().and_then(|()| user.through_sneck()))?);
    say!("  relay {:.1?}", timed(&|| user.through_relay())?);
    if let Some(peer) = peer {
        say!("  peer {:.1?}", timed(&|| user.through(peer))?);
    }
    Ok(())
}

fn million(peer: Option<&[String]>) -> Result<()> {
    let user = User::new()?;
    let (mut contestants, mut call) =
        ([(user.through_relay()?, READ), (user.through_sneck()?, READ)], Call::new(READ, 200));
    say!("\nOne session of 200 B reads");
    for (more, total) in [(10_000, "10,000"), (90_000, "100,000"), (900_000, "1,000,000")] {
        let [_, (sneck, _)] = &mut contestants;
        let rate = sneck.pipelined(&mut call, more)?;
        if let [relay, guarded] = *race(&mut contestants, 200)? {
            say!(
                "  after {total:>9} calls: {rate:6.0} pipelined calls a second; round trip {:.1}x",
                guarded / relay
            );
        }
    }
    let ([_, (door, _)], gate) = (&contestants, user.gate()?);
    say!(
        "  resident memory: door {:.1} MB, {:.1} of it not shared; gate {:.1} MB",
        megabytes(door.process.id(), "VmRSS")?,
        megabytes(door.process.id(), "RssAnon")?,
        megabytes(gate, "VmRSS")?
    );
    let before = processor_time(gate)?;
    std::thread::sleep(Duration::from_secs(5));
    say!(
        "  the idle gate's processor time over 5 s: {:?}",
        processor_time(gate)?.saturating_sub(before)
    );
    drop(contestants);

    let began = Instant::now();
    let verified = String::from_utf8(user.sneck(&["verify"]).output()?.stdout)?;
    ensure!(verified.starts_with("VERIFIED"), "{verified}");
    let records: f64 = verified.split(' ').nth(1).context("no count")?.parse()?;
    say!("  {:.0} records verified a second", records / began.elapsed().as_secs_f64());
    if let Some(peer) = peer {
        let mut peer = user.through(peer)?;
        let rate = peer.pipelined(&mut call, 10_000)?;
        say!(
            "  peer: {rate:.0} pipelined calls a second, {:.1} MB resident, {:.1} not shared",
            megabytes(peer.process.id(), "VmRSS")?,
            megabytes(peer.process.id(), "RssAnon")?
        );
    }
    Ok(())
}

fn processor_time(pid: u32) -> Result<Duration> {
    let of_thread = |thread: fs::DirEntry| {
        fs::read_to_string(thread.path().join("schedstat"))
            .ok()?
            .split(' ')
            .next()?
            .parse::<u64>()
            .ok()
    };
    Ok(Duration::from_nanos(
        fs::read_dir(format!("/proc/{pid}/task"))?.flatten().filter_map(of_thread).sum(),
    ))
}
