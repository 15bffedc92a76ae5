//! The server, PostgreSQL and simulated machines, all on this machine's cores.
//! `cargo build --release && cargo bench -p sneck-team -- [RECORDS [MACHINES [CALLS]]]`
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
use sneck_sync::wire::CheckIn;
use support::{Scratch, eventually, signal};

const UPLOADERS: usize = 4;
const BATCH_RECORDS: u64 = 2000;

fn main() {
    let mut sizes = std::env::args().filter_map(|word| word.parse::<u64>().ok());
    let [records, machines, calls] =
        [1_000_000, 2000, 2000].map(|usual| sizes.next().unwrap_or(usual));
    sneck_os::process::raise_descriptor_limit();
    let team = Team::new();
    let served = team.serve();
    let (server, token) = (served.server(), team.invite(&["machine", "--reusable"]));
    let join = |number| Simulated::join(&server, &token, number).unwrap();
    let mut machines = Vec::from_iter((0..machines).map(join));
    upload(&team, &mut machines, records);
    search(&team, &machines[0].name);
    freeze(&team, &served, &machines);
    local_calls(&team, served, calls);
}

fn upload(team: &Team, machines: &mut [Simulated], records: u64) {
    let (each, start) = (records.div_ceil(machines.len() as u64), Instant::now());
    thread::scope(|scope| {
        for share in machines.chunks_mut(machines.len().div_ceil(UPLOADERS)) {
            scope.spawn(move || {
                for sent in (0..each).step_by(BATCH_RECORDS as usize) {
                    share.iter_mut().for_each(|it| it.send_more(BATCH_RECORDS.min(each - sent)));
                }
            });
        }
    });
    let seconds = start.elapsed().as_secs_f64();
    let stored: f64 = team.sql("SELECT count(*) FROM records").parse().unwrap();
    let bytes: f64 = team.sql("SELECT pg_database_size('postgres')").parse().unwrap();
    println!(
        "{stored} records: {:.0} a second, {:.0} bytes each",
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
        let times = (0..5).map(|_| timed(|| drop(team.log(&[&["-n", "100"], filters].concat()))));
        println!("search {:8.1?}  {}", median(times.collect()), filters.join(" "));
    }
}

fn freeze(team: &Team, served: &Served, machines: &[Simulated]) {
    thread::scope(|scope| {
        let waiting = Vec::from_iter(machines.iter().map(|machine| {
            scope.spawn(|| {
                let check_in = CheckIn { wait: true, ..CheckIn::default() };
                while !machine.client.check_in(&check_in).is_ok_and(|news| news.freeze.is_some()) {}
                Instant::now()
            })
        }));
        let all = format!("\nsneck_team_waiting_machines {}\n", machines.len());
        eventually("all machines wait", || served.get("/metrics").1.contains(&all).then_some(()));
        let start = Instant::now();
        team.run(&["freeze"]).ok();
        let last = waiting.into_iter().map(|machine| machine.join().unwrap()).max().unwrap();
        println!(
            "a freeze reaches the last of {} machines in {:.2?}",
            machines.len(),
            last - start
        );
    });
    team.run(&["resume"]).ok();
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
