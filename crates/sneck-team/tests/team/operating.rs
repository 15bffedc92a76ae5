//! What an administrator does.

use std::process::Command;

use rustix::process::Signal;

use crate::fixture::{SNECK_TEAM, Served, Simulated, Team, http};
use crate::support::{Ran, Scratch, assert_has, eventually, feed, signal};

fn sneck_team(arguments: &[&str]) -> Ran {
    let mut command = Command::new(SNECK_TEAM);
    command.args(arguments);
    feed(command, "").into()
}

#[test]
fn a_trial_needs_one_command_and_keeps_its_data() {
    let folder = tempfile::tempdir().unwrap();
    assert_has(
        sneck_team(&["trial", folder.path().to_str().unwrap(), "--port", "0"]).stderr,
        "no trial's",
    );
    let data = folder.path().join("a trial");
    for machines in 1..=2 {
        let mut trial = Command::new(SNECK_TEAM);
        let (mut served, printed) =
            Served::start(trial.args(["trial", "--port", "0"]).arg(&data)).unwrap();
        let database = printed.split('\'').nth(1).unwrap();
        let administrator = printed.split("/#token=").nth(1).unwrap();
        let status = http().get(format!("{}/api/status", served.url)).bearer_auth(administrator);
        assert_has(status.send().unwrap().text().unwrap(), "administrator");
        let token = sneck_team(&["invite", "laptop", "--database", database]).ok();
        Simulated::join(&served.server(), &token, machines).unwrap();
        let listed = sneck_team(&["--database", database, "machines", "--json"]).json_lines();
        assert_eq!(listed.len() as u64, machines);
        signal(served.process.0.id(), Signal::TERM);
        assert!(served.process.0.wait().unwrap().success());
        assert!(!data.join("postmaster.pid").exists());
    }
}

#[test]
fn tls_is_needed_away_from_loopback_and_certificates_are_checked() {
    let (team, scratch) = (Team::new(), Scratch::new());
    // These are refused before any socket is opened.
    assert_has(team.run(&["serve", "--listen", "0.0.0.0"]).stderr, "[tls-only]");
    let remote = "postgresql://db.invalid/team?sslmode=disable";
    assert_has(sneck_team(&["machines", "--database", remote]).stderr, "[tls-only]");
    let token = team.invite(&["laptop"]);
    assert_has(
        scratch.team(&["join", "http://team.invalid", "--token", &token]).stderr,
        "[tls-only]",
    );

    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let as_windows_saves_it = |pem: String| format!("\u{feff}{}", pem.replace('\n', "\r\n"));
    let certificate = team.write("cert.pem", &as_windows_saves_it(made.cert.pem()));
    let key = team.write("key.pem", &as_windows_saves_it(made.signing_key.serialize_pem()));
    let served =
        team.serve_with(&["--port", "0", "--tls-cert", &certificate, "--tls-key", &key]).unwrap();
    let join = ["join", &served.url, "--token", &token, "--ca", &certificate];
    assert_has(scratch.team(&join[..4]).stderr, "certificate");
    scratch.team(&join).ok();
    scratch.end_gate(Signal::KILL);
    scratch.team(&["sync"]).ok();

    let port = served.port();
    drop((scratch, served));
    let data = team.folder.path().join("data");
    for (name, pem) in
        [("server.crt", made.cert.pem()), ("server.key", made.signing_key.serialize_pem())]
    {
        sneck_os::file::replace(&data.join(name), pem).unwrap();
        let like = data.join("PG_VERSION").metadata().unwrap();
        sneck_os::file::copy_access(&like, &std::fs::File::open(data.join(name)).unwrap()).unwrap();
    }
    let options = format!("-c ssl=on -c listen_addresses=127.0.0.1 -p {port}");
    team.database
        .control(&["restart", "-o", &options, "-l", data.join("log").to_str().unwrap()])
        .unwrap();
    let url = format!("postgresql://sneck@127.0.0.1:{port}/postgres?sslmode=verify-full");
    let list = ["machines", "--database", &url, "--database-ca", &certificate];
    assert_has(sneck_team(&list[..3]).stderr, "certificate");
    assert_has(sneck_team(&list).ok(), "laptop");
}

#[test]
fn searches_find_what_a_look_at_every_action_finds_and_old_weeks_are_dropped() {
    let team = Team::new();
    let (served, token) = (team.serve(), team.invite(&["ci", "--reusable"]));
    let mut machines = [1, 2].map(|it| Simulated::join(&served.server(), &token, it).unwrap());
    machines.iter_mut().for_each(|machine| machine.send_more(2400));
    let all = team.log(&[]);
    assert_eq!(all.len(), 2400);
    assert!(all.iter().all(|line| line["outcome"] == "ok"));
    let asked = all.iter().find(|line| line["verdict"] == "ask").unwrap();
    let alike =
        |field: &str| Vec::from_iter(all.iter().filter(|it| it[field] == asked[field]).cloned());
    for field in ["machine", "agent", "session", "tool", "verdict", "rule"] {
        let found = team.log(&[&format!("--{field}"), asked[field].as_str().unwrap()]);
        assert_eq!(found, alike(field), "{field}");
    }
    let risky = all.iter().filter(|line| line["risk"] != 0).count();
    assert_eq!(team.log(&["--min-risk", "55", "--since", "1h"]).len(), risky);
    assert_eq!(team.log(&["--since", "2020-03-01", "-n", "3"]), all[2397..]);
    assert!(team.log(&["--agent", "' OR true --"]).is_empty());
    let questions = team.run(&["questions", "--json"]).json_lines();
    let counts = Vec::from_iter(questions.iter().map(|it| it["asked"].as_u64().unwrap() as usize));
    assert!(
        counts.iter().rev().is_sorted() && counts.iter().sum::<usize>() == alike("verdict").len()
    );

    team.sql(&format!(
        "CREATE TABLE records_20200106 PARTITION OF records FOR VALUES FROM ('2020-01-06') TO ('2020-01-13');
         UPDATE records SET received = '2020-01-07' WHERE machine = (SELECT id FROM machines WHERE name = '{}')",
        machines[0].name
    ));
    assert_has(team.run(&["retain", "--off"]).ok(), "now: 0");
    assert_has(team.run(&["retain", "1s"]).ok(), "now: 1");
    machines[0].send_more(2);
    assert_eq!(team.log(&[]).len(), 1201);
    assert_has(team.run(&["export", &machines[0].name]).stderr, "only 2 of its 2402");

    assert_eq!(served.get("/health").0, 200);
    let metrics = served.get("/metrics").1;
    assert_has(&metrics, "\nsneck_team_records_total 4802\n");
    assert_has(&metrics, "\nsneck_team_machines{state=\"ok\"} 2\n");
    team.database.control(&["stop"]).unwrap();
    assert_eq!(served.get("/health").0, 503);
    assert_has(served.get("/metrics").1, "\nsneck_team_database_up 0\n");
    team.database.resume().unwrap();
    eventually("it is healthy again", || (served.get("/health").0 == 200).then_some(()));

    team.sql("INSERT INTO sneck_migrations VALUES (999, 'later', '2030-01-01T00:00:00Z', '0')");
    assert_has(team.run(&["machines"]).stderr, "upgrade this one");
}
