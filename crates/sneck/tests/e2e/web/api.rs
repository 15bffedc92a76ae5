use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::UNATTENDED;
use crate::support::{PATIENCE, SNECK, Scratch, assert_has, eventually};

pub struct Dashboard {
    process: Child,
    address: String,
    token: String,
}

impl Dashboard {
    pub fn start(scratch: &Scratch) -> Self {
        Self::of(scratch.sneck(&["dashboard", "--no-open"]))
    }

    pub fn of(mut command: Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self::at(&url, process)
    }

    fn at(url: &str, process: Child) -> Self {
        let (address, token) = url.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { process, address: address.into(), token: token.into() }
    }

    fn begin(&self, request: &str, headers: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        write!(stream, "{request} HTTP/1.0\r\n{headers}\r\n").unwrap();
        stream
    }

    fn raw(&self, request: &str, headers: &str) -> String {
        let mut response = String::new();
        self.begin(request, headers).read_to_string(&mut response).unwrap();
        response
    }

    fn host(&self) -> String {
        format!("Host: {}\r\n", self.address)
    }

    fn bearer(&self) -> String {
        format!("Authorization: Bearer {}\r\n", self.token)
    }

    pub fn get(&self, path: &str) -> Value {
        let response = self.raw(&format!("GET /api/{path}"), &(self.host() + &self.bearer()));
        assert_has(&response, " 200 OK");
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    pub fn post(&self, path: &str, body: &Value) -> Value {
        let client = reqwest::blocking::ClientBuilder::from(sneck_http::direct_client());
        let request = client.build().unwrap().post(format!("http://{}/api/{path}", self.address));
        request.bearer_auth(&self.token).json(body).send().unwrap().json().unwrap()
    }

    /// The numbers of all that match, oldest first, fetched a few at a time.
    fn all(&self, filter: &str) -> Vec<u64> {
        let (mut numbers, mut before) = (Vec::new(), Some(u64::MAX));
        while let Some(seq) = before {
            let page = self.get(&format!("actions?limit=7&before={seq}&{filter}"));
            numbers.extend(
                page["actions"].as_array().unwrap().iter().map(|it| it["seq"].as_u64().unwrap()),
            );
            before = page["next"].as_u64();
        }
        numbers.reverse();
        numbers
    }

    fn wait_for_the_index(&self) {
        eventually("the index is filled", || {
            Some(self.get("status")).filter(|status| status["indexed"] == status["records"])
        });
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
fn nothing_is_served_without_the_token_to_another_origin_or_under_another_host() {
    let scratch = Scratch::new();
    let mut command = scratch.sneck(&["dashboard", "--no-open"]);
    command.env("SNECK_TOKEN", "chosen");
    let dashboard = Dashboard::of(command);
    let (host, bearer, token) = (dashboard.host(), dashboard.bearer(), &dashboard.token);
    let mut requests = vec!["GET /".to_owned(), "GET /assets/chosen/main.js".to_owned()];
    for (path, methods) in dashboard.get("openapi.json")["paths"].as_object().unwrap() {
        let path = path.replace("{seq}", "0").replace("{id}", "0");
        requests.extend(
            methods.as_object().unwrap().keys().map(|it| format!("{} {path}", it.to_uppercase())),
        );
    }
    for request in &requests {
        for (headers, status) in [
            (host.clone(), " 401 "),
            (format!("{host}Authorization: Bearer chosen\r\n"), " 401 "),
            (format!("{host}{bearer}Origin: http://127.0.0.1:1\r\n"), " 403 "),
            (format!("Host: rebound.example\r\n{bearer}"), " 403 "),
        ] {
            assert_has(dashboard.raw(request, &headers), status);
        }
    }
    assert_has(dashboard.raw(&format!("POST /api/freeze?token={token}"), &host), " 401 ");
    assert_eq!(dashboard.get("status")["frozen"], false);
    let page = dashboard.raw(&format!("GET /?token={token}"), &host);
    assert_has(page, "content-security-policy: default-src 'none'; script-src 'self';");
}

#[test]
fn the_api_describes_its_parameters_bodies_and_answers() {
    let scratch = Scratch::with_policy(UNATTENDED);
    scratch.office("a", "").refused("delete_file", json!({ "path": "/srv/x" }));
    let dashboard = Dashboard::start(&scratch);
    let (api, seq) = (dashboard.get("openapi.json"), scratch.log()[0]["seq"].to_string());
    let fields = |content: &Value| {
        let name = content["content"]["application/json"]["schema"]["$ref"].as_str()?;
        let schema = api.pointer(name.strip_prefix('#').unwrap()).unwrap();
        Some(Vec::from_iter(schema["properties"].as_object().unwrap().keys().cloned()))
    };
    let (mut described, session) = (0, scratch.log()[0]["session"].clone());
    for (path, methods) in api["paths"].as_object().unwrap() {
        if let Some(fields) = fields(&methods["get"]["responses"]["200"]) {
            let path = path.replace("/api/", "").replace("{seq}", &seq);
            let answer = dashboard.get(&path.replace("{id}", session.as_str().unwrap()));
            assert_eq!(Vec::from_iter(answer.as_object().unwrap().keys().cloned()), fields);
            described += 1;
        }
    }
    assert!(described >= 15, "{described}");
    let paths = &api["paths"];
    assert_eq!(paths["/api/actions/{seq}"]["get"]["parameters"][0]["name"], "seq");
    assert_has(paths["/api/actions"]["get"]["parameters"].to_string(), "min_risk");
    assert_eq!(fields(&paths["/api/policy"]["put"]["requestBody"]).unwrap(), ["text", "replaces"]);
    assert_eq!(fields(&paths["/api/pins"]["post"]["responses"]["default"]).unwrap(), ["error"]);
    assert_has(paths["/api/events"].to_string(), "text/event-stream");
}

/// A folder for `PATH` whose openers only note the address.
fn fake_browser(scratch: &Scratch) -> std::path::PathBuf {
    for opener in ["xdg-open", "open"] {
        let script =
            scratch.write(format!("bin/{opener}"), "#!/bin/sh\necho \"$1\" > \"$HOME/opened\"\n");
        assert!(scratch.command("chmod").arg("+x").arg(script).status().unwrap().success());
    }
    scratch.project.join("bin")
}

#[cfg(target_os = "linux")]
#[test]
fn the_browser_is_given_a_ticket_that_works_once() {
    let scratch = Scratch::new();
    let mut command = scratch.sneck(&["dashboard"]);
    command.env("PATH", fake_browser(&scratch));
    let dashboard = Dashboard::of(command);
    let url = eventually("a browser is opened", || {
        std::fs::read_to_string(scratch.user_home.join("opened"))
            .ok()
            .filter(|url| url.ends_with('\n'))
    });
    assert!(!url.contains(&dashboard.token));
    let request = format!("GET /{}", url.trim().rsplit('/').next().unwrap());
    assert_has(dashboard.raw(&request, &dashboard.host()), &format!("/?token={}", dashboard.token));
    assert_has(dashboard.raw(&request, &dashboard.host()), " 401 ");
}

#[cfg(target_os = "linux")]
#[test]
fn the_demo_ends_in_a_dashboard_on_a_terminal_and_cleans_up_after_it() {
    let scratch = Scratch::new();
    let temp = scratch.write("temp/empty", "").with_file_name("");
    let path =
        format!("PATH={}:{}", fake_browser(&scratch).display(), std::env::var("PATH").unwrap());
    let line = shlex::try_join(["exec", "env", &path, SNECK, "demo"]).unwrap();
    let mut terminal = scratch.command("script");
    terminal.args(["-qec", &line, "/dev/null"]).env("TMPDIR", &temp);
    let mut process = terminal.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut dashboard =
        Dashboard::at(&lines.find(|line| line.contains("token=")).unwrap(), process);
    assert!(!dashboard.all("verdict=deny").is_empty());
    dashboard.process.stdin.as_ref().unwrap().write_all(b"\x03").unwrap();
    lines.for_each(drop);
    assert!(dashboard.process.wait().unwrap().success());
    assert_eq!(temp.read_dir().unwrap().count(), 1);
}

#[test]
fn an_agent_gets_no_dashboard_and_changes_no_setting() {
    let scratch = Scratch::new();
    scratch.serve_plain("office", &[], &["get_note"]).allowed("get_note", json!({}));
    for arguments in [&["dashboard", "--no-open"][..], &["retention", "1s"], &["encryption", "on"]]
    {
        let ran = scratch.sneck(arguments).env("SNECK_PASSPHRASE", "quince").output().unwrap();
        assert_eq!((ran.status.code(), ran.stdout.len()), (Some(1), 0));
        assert_has(String::from_utf8_lossy(&ran.stderr), "[person-only]");
    }
    scratch.run(&["verify"]).ok();
    assert_eq!(scratch.files_holding("quince"), "");
}

#[test]
fn a_taken_port_gives_way_unless_it_was_named() {
    let scratch = Scratch::new();
    let [first, second] = [(); 2].map(|()| Dashboard::start(&scratch));
    assert!(first.address != second.address && first.token != second.token);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let ran = scratch.run(&["dashboard", "--no-open", "--port", &port]);
    assert_eq!(ran.code, 1);
    assert_has(ran.stderr, &format!("cannot listen on port {port}"));
}

#[test]
fn filters_agree_with_the_log_and_follow_its_records_not_the_index() {
    let scratch = Scratch::with_policy(UNATTENDED);
    let mut offices = ["a", "b"].map(|agent| scratch.office(agent, "done"));
    for step in 0..150 {
        let (tool, path) =
            if step % 10 < 3 { ("delete_file", "/srv") } else { ("get_note", "notes") };
        offices[step % 2].call(tool, json!({ "path": format!("{path}/\"Zoë\"-{step}.") }));
    }
    let dashboard = Dashboard::start(&scratch);
    dashboard.wait_for_the_index();
    let log = scratch.log();
    let (session, time) = (log[1]["session"].as_str().unwrap(), log[70]["time"].as_str().unwrap());
    for filter in [
        "agent=b&verdict=ask",
        "server=office&effect=delete",
        "tool=get_note",
        "min_risk=30",
        &format!("session={session}&since={time}"),
    ] {
        let options: Vec<_> =
            filter.split('&').map(|it| format!("--{}", it.replace("min_", "min-"))).collect();
        let arguments: Vec<_> =
            ["log", "--json"].into_iter().chain(options.iter().map(String::as_str)).collect();
        let expected: Vec<_> = scratch
            .run(&arguments)
            .json_lines()
            .iter()
            .map(|it| it["seq"].as_u64().unwrap())
            .collect();
        assert!((1..150).contains(&expected.len()), "{filter}");
        assert_eq!(dashboard.all(filter), expected, "{filter}");
    }
    let (search, seq) = ("q=NOTES+%22zo%C3%8B%22-77.", log[77]["seq"].as_u64().unwrap());
    assert_eq!(dashboard.all(search), [seq]);
    for (words, count) in
        [("%22-77", 1), ("S/%22", 105), ("_f", 45), ("o%C3%AB%22-14", 11), ("NOT+*%00(", 0)]
    {
        assert_eq!(dashboard.all(&format!("q={words}")).len(), count, "{words}");
    }
    assert_eq!(
        dashboard.get("activity")["total"],
        json!({ "allow": 105, "flag": 0, "ask": 45, "deny": 0 })
    );
    assert_eq!(dashboard.get("sessions")["sessions"][0]["agent"], "b");

    scratch.database().execute("DELETE FROM payloads WHERE seq = ?", [seq]).unwrap();
    assert!(dashboard.all(search).is_empty());
    assert_eq!(dashboard.get(&format!("actions/{seq}"))["payload"], "pruned");
}

#[cfg(unix)]
#[test]
fn the_stream_tells_of_a_new_action_and_its_approval() {
    let scratch = Scratch::with_policy(UNATTENDED);
    let dashboard = Dashboard::start(&scratch);
    let stream =
        dashboard.begin(&format!("GET /api/events?token={}", dashboard.token), &dashboard.host());
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    let mut events =
        lines.filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
    assert_eq!(events.next().unwrap()["approvals"], json!([]));
    scratch.office("a", "").refused("delete_file", json!({ "path": "/srv/x" }));
    let action = events.find(|event| event["seq"].is_u64()).unwrap();
    assert_eq!((&action["summary"], &action["verdict"]), (&json!("/srv/x"), &json!("ask")));
    assert_eq!(events.next().unwrap()["approvals"], json!([scratch.pending_approval()["id"]]));
}

#[test]
fn an_encrypted_log_shows_its_payloads_only_with_the_passphrase() {
    let scratch = Scratch::with_policy(UNATTENDED);
    let knowing = |arguments| {
        let mut command = scratch.sneck(arguments);
        command.env("SNECK_PASSPHRASE", "correct horse");
        command
    };
    assert!(knowing(&["encryption", "on"]).output().unwrap().status.success());
    scratch.office("a", "").allowed("get_note", json!({ "title": "quince" }));
    let (locked, open) =
        (Dashboard::start(&scratch), Dashboard::of(knowing(&["dashboard", "--no-open"])));
    open.wait_for_the_index();
    let action = format!("actions/{}", open.all("q=quince")[0]);
    assert_eq!(open.get(&action)["arguments"], r#"{"title":"quince"}"#);
    assert_eq!(locked.get(&action)["payload"], "encrypted");
    assert_eq!((locked.all("q=quince").len(), &locked.get("status")["locked"]), (0, &json!(true)));
    assert_eq!(scratch.files_holding("quince"), "");
}
