//! The dashboard's API. What needs a browser or an OpenID provider is in `tests/web`.

use serde_json::{Value, json};

use crate::fixture::{SNECK, SNECK_TEAM, Served, Simulated, Team, http};
use crate::support::{Ran, Scratch, assert_has, installed};

/// `request` is a method and a path.
fn ask(served: &Served, token: &str, request: &str, body: Value) -> (u16, Value) {
    let (method, path) = request.split_once(' ').unwrap();
    let request = http().request(method.parse().unwrap(), format!("{}/api/{path}", served.url));
    let response = request.bearer_auth(token).json(&body).send().unwrap();
    let (status, text) = (response.status().as_u16(), response.text().unwrap());
    (status, serde_json::from_str(&text).unwrap_or_else(|_| text.into()))
}

fn token(team: &Team, arguments: &[&str]) -> String {
    team.run(&[&["token", "create"], arguments].concat()).ok().trim().into()
}

#[test]
fn each_request_needs_its_role_and_no_machine_has_one() {
    let team = Team::new();
    let (served, invitation) = (team.serve(), team.invite(&["one"]));
    Simulated::join(&served.server(), &invitation, 1).unwrap().send_more(2);
    let (viewer, expired) = (token(&team, &["v"]), token(&team, &["e", "--expires", "1ms"]));
    let administrator = token(&team, &["a", "--role", "administrator"]);
    let reading = "GET status,GET machines,GET actions,GET action?machine=one&seq=0,GET questions,\
                   GET policy,GET policy/schema,POST policy/check,POST policy/preview";
    let changing = "GET invitations,POST invitations,POST invitations/end,PUT policy,POST freeze,\
                    POST resume,POST machines/revoke";
    let body = json!({ "text": "rules: []", "name": "one", "reusable": false, "days": 1 });
    for (requests, for_viewer) in [(reading, 200), (changing, 403)] {
        for request in requests.split(',') {
            let statuses = ["", &invitation, &expired, &viewer, &administrator]
                .map(|token| ask(&served, token, request, body.clone()).0);
            assert_eq!(statuses, [401, 401, 401, for_viewer, 200], "{request}");
        }
    }
    assert_eq!(team.machine("one")["state"], "revoked");
    let stale = json!({ "text": "rules: []", "replaces": "0" });
    assert_eq!(ask(&served, &administrator, "PUT policy", stale).0, 412);
    assert_eq!(ask(&served, &administrator, "PUT policy", json!({ "text": "rulez: 1" })).0, 422);

    team.publish("team: { payloads: true }\napprovals: { channels: [{ ntfy: 'https://ntfy.example/private-topic-9f3c7a1e5b8d2460c4e7a9b1d3f50862' }] }").ok();
    let shows_topic = |token| {
        ask(&served, token, "GET policy", json!({})).1.to_string().contains("private-topic")
    };
    assert_eq!([shows_topic(&viewer), shows_topic(&administrator)], [false, true]);

    assert_eq!(team.run(&["token", "list", "--json"]).json_lines().len(), 2);
    team.run(&["token", "revoke", "v"]).ok();
    assert_eq!(ask(&served, &viewer, "GET status", json!({})).0, 401);
}

#[test]
fn pages_hold_every_action_once_and_a_bad_search_is_told_why() {
    let team = Team::new();
    let (served, viewer) = (team.serve(), token(&team, &["v"]));
    let invitation = team.invite(&["ci", "--reusable"]);
    for number in [1, 2] {
        Simulated::join(&served.server(), &invitation, number).unwrap().send_more(130);
    }
    let get = |query: &str| ask(&served, &viewer, &format!("GET actions?{query}"), json!({}));
    let place = |action: &Value| json!([action["machine"], action["seq"]]);
    let (mut page, mut found) = (get("").1, Vec::new());
    loop {
        found.extend(page["actions"].as_array().unwrap().iter().map(place));
        let Some(next) = page["next"].as_str() else { break };
        page = get(&format!("after={next}")).1;
    }
    assert_eq!(found, Vec::from_iter(team.log(&[]).iter().rev().map(place)));
    for (query, status) in [("machine=none", 404), ("text=%00", 400), ("after=1", 400)] {
        assert_eq!(get(query).0, status, "{query}");
    }
}

#[test]
fn a_draft_is_replayed_as_the_machine_itself_replays_it() {
    let team = Team::new();
    let (served, viewer) = (team.serve(), token(&team, &["v"]));
    let scratch = team.joined(&served, "laptop");
    scratch.act(&["without a payload"]);
    team.publish("team: { payloads: true }").ok();
    scratch.team(&["sync"]).ok();
    for command in ["cat README.md", "cat notes/100%_\\\"plan.md", "ls /srv/payroll", "git status"]
    {
        let event = json!({ "hook_event_name": "PreToolUse", "session_id": "s", "cwd": scratch.project,
            "tool_name": "Bash", "tool_input": { "command": command } });
        scratch.run_with_input(&["hook", "--host", "claude"], &event.to_string()).ok();
    }
    scratch.team(&["sync"]).ok();
    let draft = "rules:
  - { name: payroll, verdict: deny, paths: [/srv/payroll] }
  - { name: notes, verdict: ask, paths: [notes] }";
    let (status, preview) = ask(&served, &viewer, "POST policy/preview", json!({ "text": draft }));
    let counts = json!([status, preview["replayed"], preview["changed"], preview["undecidable"]]);
    assert_eq!(counts, json!([200, 5, 2, 1]), "{preview}");
    let changes = preview["changes"].as_array().unwrap().iter().rev();
    let theirs = changes.map(|it| json!([it["action"]["seq"], it["verdict"], it["rule"]]));
    let own = scratch.person(&["policy", "replay", "--json", &team.write("draft.yaml", draft)]);
    let own = own.json_lines().into_iter().map(|it| json!([it["seq"], it["verdict"], it["rule"]]));
    assert_eq!(Vec::from_iter(theirs), Vec::from_iter(own));

    for (text, count) in [("100%_\\\"PLAN", 1), ("R_ADME", 0), ("get_note", 1)] {
        assert_eq!(team.log(&["--text", text]).len(), count, "{text}");
    }
    assert_has(team.run(&["log"]).ok(), "ls /srv/payroll");
}

/// In a network that has only loopback. The database's socket is a file, and reaches into it.
#[test]
fn the_page_works_in_a_browser() {
    installed("web/node_modules/oidc-provider");
    let (team, scratch) = (Team::new(), Scratch::new());
    let script = r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec node --test "$0""#;
    let mut node = scratch.command("unshare");
    // A user namespace would take from root its way to the database's folder.
    node.arg(if rustix::process::geteuid().is_root() { "-n" } else { "-rn" });
    node.args(["sh", "-c", script]).arg(installed("web/team.test.js"));
    node.envs([("SNECK", SNECK), ("SNECK_TEAM", SNECK_TEAM)]);
    node.env("SNECK_TEAM_DATABASE", team.database.url());
    for name in ["CHROMIUM", "SCREENSHOTS"] {
        node.envs(std::env::var_os(name).map(|value| (name, value)));
    }
    Ran::from(node.output().unwrap()).ok();
}
