//! Servers, gates and the database are killed while logs go up.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use rustix::process::Signal;

use crate::fixture::{Simulated, Team, scattered};
use crate::support::eventually;

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// `SNECK_TEAM_SEED` and `SNECK_TEAM_KILLS` give other and longer runs.
#[test]
fn nothing_is_lost_or_doubled() {
    let setting = |name, usual: u64| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let (seed, kills) = (setting("SNECK_TEAM_SEED", 1), setting("SNECK_TEAM_KILLS", 12));
    let team = Team::new();
    let mut copies = [team.serve(), team.serve()];
    let (real, token) = (team.joined(&copies[0], "real"), team.invite(&["ci", "--reusable"]));
    let mut simulated = [0, 1, 2, 3]
        .map(|it| Simulated::join(&copies[it as usize % 2].server(), &token, it).unwrap());
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        for machine in &mut simulated {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    let step = machine.grow(1 + scattered(seed ^ machine.tree.size()) % 60);
                    eventually("the batch is taken", || machine.send(&step).ok());
                }
            });
        }
        let _ends_the_machines = SetOnDrop(&is_over);
        for kill in 0..kills {
            let chance = scattered(seed << 32 | kill);
            real.act(&["one", "two"]);
            thread::sleep(Duration::from_millis(chance % 200));
            match (seed + kill) % 4 {
                0 => {
                    team.database.control(&["stop", "--mode=immediate"]).unwrap();
                    team.database.resume().unwrap();
                }
                1 => real.end_gate(Signal::KILL),
                _ => {
                    let copy = &mut copies[(chance >> 32) as usize % 2];
                    copy.process.0.kill().unwrap();
                    let port = copy.port();
                    *copy = eventually("the port is free", || team.serve_with(&["--port", &port]));
                }
            }
        }
    });
    eventually("the real machine syncs", || (real.team(&["sync"]).code == 0).then_some(()));

    let mut sizes = Vec::from_iter(simulated.iter().map(|it| (it.name.as_str(), it.tree.size())));
    sizes.push(("real", real.team_status()["records"].as_u64().unwrap()));
    for (name, size) in sizes {
        let count =
            "SELECT count(*), count(DISTINCT seq) FROM records JOIN machines ON id = machine";
        assert_eq!(team.sql(&format!("{count} WHERE name = '{name}'")), format!("{size}|{size}"));
        assert_eq!(team.machine(name)["state"], "ok");
        team.verify_copy(&real, name);
    }
    assert_eq!(team.log(&["--machine", "real"]).len() as u64, 2 * kills);
}
