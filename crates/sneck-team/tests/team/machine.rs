//! A real machine's life in a team.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use rustix::process::Signal;
use serde_json::json;

use crate::fixture::Team;
use crate::support::{Ran, Scratch, assert_has, eventually, feed, signal};

const FIRST: &str = "rules:\n  - { name: first, paths: [/srv/payroll], verdict: deny }\n";
const SECOND: &str = "\u{feff}team: { payloads: true }\r\nrules: []\r\n";

fn team_policy(scratch: &Scratch) -> Option<String> {
    fs::read_to_string(scratch.home.join("team/policy.yaml")).ok()
}

#[test]
fn policy_comes_down_and_the_log_goes_up_with_payloads_only_while_the_policy_says_so() {
    let (team, scratch) = (Team::new(), Scratch::new());
    let served = team.serve();
    assert_has(team.publish("rules: [{ verdict: dney }]").stderr, "dney");
    assert_has(team.publish("\n").stderr, "is empty");
    team.publish(FIRST).ok();
    scratch.act(&["before joining"]);
    let token = team.invite(&["laptop"]);
    let join = ["team", "join", &served.url, "--token", &token];
    for command in [&join[..], &["team", "sync"], &["team", "status"], &["team", "leave"]] {
        assert_has(scratch.run(command).stderr, "[person-only]");
        let line = format!("sneck {}", command.join(" "));
        assert_eq!(scratch.run(&["check", "--json", "--", &line]).code, 1, "{line}");
    }
    assert_has(scratch.person(&join).ok(), "results and prompts) stay here");
    assert_eq!(team_policy(&scratch).unwrap(), FIRST);
    assert!(!scratch.files_with(&token).contains("/.sneck/"));
    assert_has(Scratch::new().person(&join).stderr, "has been used");

    scratch.act(&["under the first"]);
    team.publish(SECOND).ok();
    eventually("the policy arrives by itself", || team_policy(&scratch).filter(|it| it == SECOND));
    assert_has(scratch.team(&["status"]).ok(), "Payloads go up too");
    scratch.act(&["under the second"]);
    let log = eventually("the log arrives by itself", || {
        Some(team.log(&[])).filter(|log| log.len() == 3 && log[2]["outcome"] == "ok")
    });
    for (theirs, ours) in log.iter().zip(scratch.log()) {
        for field in ["seq", "time", "session", "agent", "tool", "verdict", "rule", "outcome"] {
            assert_eq!(theirs[field], ours[field]);
        }
    }
    let titles = Vec::from_iter(log.iter().map(|line| line["arguments"]["title"].as_str()));
    assert_eq!(titles, [None, None, Some("under the second")]);

    scratch.team(&["sync"]).ok();
    let (listed, status) = (team.machine("laptop"), scratch.team_status());
    assert_eq!(
        json!([listed["state"], listed["agents"], listed["policy_version"], listed["records"]]),
        json!(["ok", ["writer"], 2, status["records"]])
    );
    team.verify_copy(&scratch, "laptop");
    let cosigned = scratch.home.join("team/checkpoint");
    assert_has(fs::read_to_string(&cosigned).unwrap(), "\n— sneck-team/");
    scratch.run(&["verify", "--since", cosigned.to_str().unwrap()]).ok();

    scratch.team(&["leave"]).ok();
    assert_eq!((team_policy(&scratch), &team.machine("laptop")["state"]), (None, &json!("left")));
    assert_has(scratch.person(&join).stderr, "has been used");
    assert_has(
        scratch.team(&["join", &served.url, "--token", &team.invite(&["x"])]).ok(),
        "as laptop",
    );
    scratch.team(&["sync"]).ok();
    assert_eq!(team.log(&[]).len(), 3);

    team.run(&["revoke", "laptop"]).ok();
    assert_has(scratch.team(&["sync"]).stderr, "[revoked]");
    assert_eq!(
        (team_policy(&scratch).unwrap(), &team.machine("laptop")["state"]),
        (SECOND.into(), &json!("revoked"))
    );
}

#[test]
fn an_older_or_forged_policy_is_not_taken_and_the_last_one_stays_offline() {
    let team = Team::new();
    let served = team.serve();
    let scratch = team.joined(&served, "laptop");
    team.publish(FIRST).ok();
    team.publish(SECOND).ok();
    scratch.team(&["sync"]).ok();

    team.sql("INSERT INTO policies SELECT 3, now(), false, json, signature FROM policies WHERE version = 1");
    scratch.team(&["sync"]).ok();
    assert_eq!(team_policy(&scratch).unwrap(), SECOND);
    let forged = r#"{"version":4,"time":"2999-01-01T00:00:00Z","text":""}"#;
    team.sql(&format!("UPDATE policies SET time = now(), json = '{forged}' WHERE version = 3"));
    assert_has(scratch.team(&["sync"]).stderr, "the team policy is not signed");
    assert_eq!(team_policy(&scratch).unwrap(), SECOND);

    team.sql("DELETE FROM policies WHERE version = 3");
    fs::write(scratch.home.join("team/policy.yaml"), "").unwrap();
    scratch.team(&["sync"]).ok();
    drop(served);
    scratch.end_gate(Signal::KILL);
    fs::write(scratch.home.join("team/policy.yaml"), "").unwrap();
    scratch.act(&["offline"]);
    assert_has(scratch.team(&["sync"]).stderr, "cannot be reached");
    assert_eq!(
        (team_policy(&scratch).unwrap(), &scratch.team_status()["policy_version"]),
        (SECOND.into(), &json!(2))
    );
    assert_has(scratch.team(&["leave"]).ok(), "was not told");
    assert_eq!(team_policy(&scratch), None);
}

#[test]
fn a_freeze_reaches_the_machines_of_every_copy_and_only_the_team_ends_it() {
    let team = Team::new();
    let copies = [team.serve(), team.serve()];
    let machines = [team.joined(&copies[0], "one"), team.joined(&copies[1], "two")];
    let mut doors = machines.each_ref().map(|it| it.serve_plain("notes", &[], &["get_note"]));
    let await_frozen = |frozen: bool| {
        for machine in &machines {
            let is_so = || machine.run(&["status", "--json"]).json_lines()[0]["frozen"] == frozen;
            eventually("the news arrives", || is_so().then_some(()));
        }
    };
    team.run(&["freeze"]).ok();
    await_frozen(true);
    assert_has(doors[1].refused("get_note", json!({})), "sneck-team resume");
    assert_has(machines[0].person(&["resume"]).stderr, "[team-freeze]");
    eventually("the server is told", || (team.machine("one")["frozen"] == true).then_some(()));

    // A server that hangs holds up no call, and a new gate does not need it to know of the freeze.
    signal(copies[0].process.0.id(), Signal::STOP);
    machines[0].end_gate(Signal::KILL);
    assert_has(doors[0].refused("get_note", json!({})), "[frozen]");
    signal(copies[0].process.0.id(), Signal::CONT);
    team.run(&["resume"]).ok();
    await_frozen(false);
    for door in &mut doors {
        door.allowed("get_note", json!({}));
    }
}

#[test]
fn large_payloads_and_a_long_backlog_go_up_in_batches() {
    let team = Team::new();
    let served = team.serve();
    team.publish(SECOND).ok();
    let (scratch, port) = (team.joined(&served, "laptop"), served.port());
    drop(served);
    scratch.act(&["a long title ".repeat(35_000).as_str(); 6]);
    scratch.act(&["nul \0 and 😀"; 100]);
    let _served = eventually("the port is free", || team.serve_with(&["--port", &port]));
    scratch.team(&["sync"]).ok();
    assert_ne!(
        team.sql("SELECT count(DISTINCT received) FROM records WHERE body IS NOT NULL"),
        "1"
    );
    assert_eq!(team.log(&["--text", "LONG TITLE"]).len(), 6);
    assert_eq!(team.log(&["-n", "1"])[0]["arguments"]["title"], "nul \0 and 😀");
    team.verify_copy(&scratch, "laptop");
}

#[test]
fn the_team_is_told_which_installed_agents_are_guarded() {
    let (team, scratch) = (Team::new(), Scratch::new());
    let served = team.serve();
    let moved = scratch.user_home.join("moved");
    fs::create_dir(&moved).unwrap();
    fs::create_dir(scratch.user_home.join(".codex")).unwrap();
    let run = |arguments: &[&str]| {
        let mut sneck = scratch.sneck(arguments);
        sneck.env("CLAUDE_CONFIG_DIR", &moved);
        Ran::from(feed(sneck, "")).ok()
    };
    let installed = || {
        let all = team.machine("laptop")["installed_agents"].take();
        json!([all["claude-code"], all["codex"]])
    };
    run(&["team", "join", &served.url, "--token", &team.invite(&["laptop"])]);
    eventually("it is told", || (installed() == json!(["unguarded", "unguarded"])).then_some(()));
    run(&["setup", "--agent", "claude-code", "--yes"]);
    scratch.team(&["sync"]).ok();
    assert_eq!(installed(), json!(["guarded", "unguarded"]));
    assert_has(team.run(&["machines"]).ok(), "codex (unguarded)");
}

#[test]
fn every_later_gate_takes_the_proxy_that_the_person_had_on_joining() {
    let (team, scratch) = (Team::new(), Scratch::new());
    let made = rcgen::generate_simple_self_signed(["team.invalid".to_owned()]).unwrap();
    let certificate = team.write("cert.pem", &made.cert.pem());
    let key = team.write("key.pem", &made.signing_key.serialize_pem());
    let served =
        team.serve_with(&["--port", "0", "--tls-cert", &certificate, "--tls-key", &key]).unwrap();
    let (proxy, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), served.port());
    let address = format!("http://{}", proxy.local_addr().unwrap());
    // Only this proxy knows where the name leads.
    thread::spawn(move || {
        for mut near in proxy.incoming().flatten() {
            let lines = BufReader::new(&near).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            if head.first().is_some_and(|line| line.starts_with("CONNECT team.invalid:443 "))
                && let Ok(far) = TcpStream::connect(format!("127.0.0.1:{port}"))
                && near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").is_ok()
            {
                let back = (far.try_clone().unwrap(), near.try_clone().unwrap());
                for (mut from, mut to) in [(near, far), back] {
                    thread::spawn(move || io::copy(&mut from, &mut to));
                }
            }
        }
    });
    let mut join = scratch.sneck(&["team", "join", "https://team.invalid", "--ca", &certificate]);
    join.env("https_proxy", address).env("SNECK_TEAM_TOKEN", team.invite(&["laptop"]));
    Ran::from(feed(join, "")).ok();
    scratch.end_gate(Signal::KILL);
    scratch.act(&["through the proxy"]);
    scratch.team(&["sync"]).ok();
    assert_eq!(team.log(&[]).len(), 1);
}
