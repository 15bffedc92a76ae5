//! The server, PostgreSQL and simulated machines, all on this machine's cores.
//! `cargo build --release && cargo bench -p sneck-team -- [RECORDS [MACHINES [CALLS [SECONDS]]]]`
//!
//! Uploads stop after SECONDS. All machines stay connected meanwhile, and are frozen once.
#![allow(dead_code, unused_imports, reason = "it uses a part of the tests' helpers")]
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

#[path = "../tests/team/fixture.rs"]
mod fixture;
#[path = "../../sneck/tests/e2e/support/mod.rs"]
mod support;

use std::thread;
use std::time::{Duration, Instant};

use fixture::{SNECK, Served, Simulated, Team};
use rustix::process::Signal;
use serde_json::json;
use sneck_sync::wire::{CheckIn, News};
use sneck_sync::{Client, Freeze};
use support::{Scratch, eventually, signal};

const UPLOADERS: usize = 4;
const BATCH_RECORDS: u64 = 2000;
const FREEZE_AFTER: Duration = Duration::from_secs(5);

fn main() {
    let mut sizes = std::env::args().filter_map(|word| word.parse::<u64>().ok());
    let [records, machines, calls, seconds] =
        [10_000_000, 2000, 2000, 300].map(|usual| sizes.next().unwrap_or(usual));
    sneck_os::process::raise_descriptor_limit();
    let team = Team::new();
    local_calls(&team, team.serve(), calls);
    let served = team.serve();
    let (server, token) = (served.server(), team.invite(&["machine", "--reusable"]));
    let join = |number| Simulated::join(&server, &token, number).unwrap();
    let mut machines = Vec::from_iter((0..machines).map(join));
    thread::scope(|scope| {
        let (server, token, count) = (&server, &token, machines.len());
        let waiting = Vec::from_iter((0..count as u64).map(|number| {
            scope.spawn(move || wait_out_a_freeze(&Simulated::client(server, token, number)))
        }));
        let all = format!("\nsneck_team_waiting_machines {count}\n");
        eventually("all machines wait", || served.get("/metrics").1.contains(&all).then_some(()));
        let freezer = scope.spawn(|| {
            thread::sleep(FREEZE_AFTER);
            let start = Instant::now();
            team.run(&["freeze"]).ok();
            start
        });
        upload(&team, &mut machines, records, Duration::from_secs(seconds));
        let start = freezer.join().unwrap();
        thread::sleep((start + 2 * FREEZE_AFTER).saturating_duration_since(Instant::now()));
        team.run(&["resume"]).ok();
        let last = waiting.into_iter().map(|machine| machine.join().unwrap()).max().unwrap();
        println!("a freeze reaches the last of {count} machines in {:.2?}", last - start);
    });
    search(&team, &machines[0].name);
    team.database.control(&["stop", "--mode=immediate"]).unwrap();
}

/// Stays connected, as a gate does, until a freeze has ended. Gives when it first heard of one.
fn wait_out_a_freeze(client: &Client) -> Instant {
    let (mut check_in, mut heard) = (CheckIn { wait: true, ..CheckIn::default() }, None);
    loop {
        if let Ok(News { freeze: Some(signed), .. }) = client.check_in(&check_in) {
            let Freeze { time, frozen } = serde_json::from_str(&signed.json).unwrap();
            let first = *heard.get_or_insert_with(Instant::now);
            if !frozen {
                return first;
            }
            check_in.freeze_time = Some(time);
        }
        thread::sleep(Duration::from_millis(250));
    }
}

/// The time includes making the records up and signing them.
fn upload(team: &Team, machines: &mut [Simulated], records: u64, longest: Duration) {
    let count = || team.sql("SELECT sum(stored) FROM machines").parse::<f64>().unwrap();
    let (each, before, start) = (records.div_ceil(machines.len() as u64), count(), Instant::now());
    thread::scope(|scope| {
        for share in machines.chunks_mut(machines.len().div_ceil(UPLOADERS)) {
            scope.spawn(move || {
                for sent in (0..each).step_by(BATCH_RECORDS as usize) {
                    for machine in share.iter_mut().take_while(|_| start.elapsed() < longest) {
                        let step = machine.grow(BATCH_RECORDS.min(each - sent));
                        eventually("the batch is taken", || machine.send(&step).ok());
                    }
                }
            });
        }
    });
    let (seconds, stored) = (start.elapsed().as_secs_f64(), count() - before);
    let bytes: f64 = team.sql("SELECT pg_database_size('postgres')").parse().unwrap();
    println!(
        "{stored} records in {seconds:.0} s: {:.0} a second, {:.0} bytes each",
        stored / seconds,
        bytes / stored
    );
}

/// A whole `sneck-team log -n 100`, from start to exit.
fn search(team: &Team, machine: &str) {
    team.sql("ANALYZE records");
    let session = team.log(&["-n", "1", "--machine", machine])[0]["session"].take();
    for filters in [
        &[][..],
        &["--machine", machine],
        &["--session", session.as_str().unwrap()],
        &["--verdict", "deny", "--since", "1d"],
        &["--min-risk", "90"],
        &["--rule", "question-7", "--agent", "agent-3"],
        &["--tool", "Tool9", "--verdict", "deny", "--agent", "agent-1"],
        &["--tool", "Unused"],
    ] {
        let once = || timed(|| drop(team.log(&[&["-n", "100"], filters].concat())));
        let times = Vec::from_iter((0..5).map(|_| once()));
        let first = times[0];
        println!("search {:8.1?} (first {first:8.1?})  {}", median(times), filters.join(" "));
    }
}

/// Calls on a machine of the team and on one of none, by turns, over at least one upload.
fn local_calls(team: &Team, served: Served, calls: u64) {
    let machines = [team.joined(&served, "real"), Scratch::new()];
    let mut doors = machines.each_ref().map(|it| it.serve_plain("notes", &[], &["get_note"]));
    let mut measure = |state| {
        let (mut times, start) = ([Vec::new(), Vec::new()], Instant::now());
        while (times[0].len() as u64) < calls || start.elapsed() < Duration::from_secs(3) {
            // The second of a pair runs beside what the first has left to do.
            for turn in [0, 1, 1, 0] {
                times[turn].push(timed(|| drop(doors[turn].allowed("get_note", json!({})))));
            }
        }
        let [member, alone] = times.map(median);
        let ratio = member.div_duration_f64(alone);
        println!("a call with the server {state}: {member:.2?}, {ratio:.2} times one with no team");
    };
    measure("up");
    signal(served.process.0.id(), Signal::STOP);
    measure("hanging");
    drop(served);
    measure("down");
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
