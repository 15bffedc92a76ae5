//! The agents of a fault run: one for each door. Each works until the run ends, and gives what
//! reached the far side of its door.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::thread;
use std::time::Duration;

use reqwest::blocking::{RequestBuilder, Response};
use serde_json::{Value, json};

use super::run::{Exposed, Run};
use super::spenders;
use crate::remote::mock::Mock;
use crate::remote::{TOKEN, http};
use crate::support::{SNECK, Scratch, Site, greeting, request, text_of};

type Agent = fn(&Run) -> String;

pub const AGENTS: [(&str, Agent); 12] = [
    ("stdio", |run| calls_a_server(run, 1)),
    ("pipeline", |run| calls_a_server(run, 24)),
    ("approval", repeats_an_approved_call),
    ("remote", calls_a_remote_server),
    ("http", calls_a_server_over_http),
    ("proxy", calls_a_remote_server_over_http),
    ("hook", sends_hook_events),
    ("exec", repeats_an_approved_command),
    ("context", asks_for_code),
    ("sandbox", connects_from_a_sandbox),
    ("payer", spenders::pays),
    ("model", spenders::calls_a_model),
];

pub const POLICY: &str = "approvals: { wait: 0s, notify: false }
rules:
  - { name: counted, verdict: ask, paths: ['**/count-*'] }
  - { name: closed, verdict: deny, paths: ['**/closed'] }
";

pub fn scratch() -> Scratch {
    let scratch = Scratch::with_policy(POLICY);
    for file in ["notes", "closed", "count-once"] {
        scratch.write(file, "text");
    }
    scratch.write("src/till.py", "def total(basket):\n    return sum(basket)\n");
    spenders::issue_mandate(&scratch);
    scratch
}

/// Agents that never rest would leave the processor to none of the slower ones.
pub fn rounds(run: &Run) -> impl Iterator<Item = ()> {
    std::iter::from_fn(|| {
        thread::sleep(Duration::from_millis(30));
        run.is_going().then_some(())
    })
}

impl Exposed<'_> {
    /// Sends them in one write, and gives their results; `None` if the door or its server has
    /// gone. A door that hangs, or answers a call twice, fails the test.
    pub fn try_calls(&mut self, calls: &[(&str, Value)]) -> Option<Vec<Value>> {
        let mut open = self.begin_calls(calls).collect::<BTreeSet<_>>();
        let mut results = Vec::new();
        while !open.is_empty() {
            let mut reply: Value = serde_json::from_str(&self.client.next_line()?).ok()?;
            assert!(reply["id"].as_u64().is_some_and(|id| open.remove(&id)), "unasked: {reply}");
            results.push(reply.get_mut("result")?.take());
        }
        Some(results)
    }

    pub fn try_call(&mut self, tool: &str, arguments: Value) -> Option<Value> {
        self.try_calls(&[(tool, arguments)])?.pop()
    }

    /// The last word of its next line, which is where a door that listens says its address.
    pub fn address(&self) -> Option<String> {
        Some(self.client.next_line()?.rsplit([' ', '=']).next()?.to_owned())
    }
}

/// `None` if the door has gone. A door that hangs fails the test.
pub fn try_send<T>(
    request: RequestBuilder,
    read: impl FnOnce(Response) -> reqwest::Result<T>,
) -> Option<T> {
    let answer = request.send().and_then(read);
    answer.inspect_err(|error| assert!(!error.is_timeout(), "{error}")).ok()
}

fn has_run(result: &Value) -> bool {
    result["isError"] != true
}

/// The sample server, behind a `tee` that keeps all that reaches it.
struct Office(String);

impl Office {
    fn new(run: &Run) -> Self {
        Self(run.scratch.write(format!("../{}", run.mark()), "").to_str().unwrap().to_owned())
    }

    fn serve(&self, run: &Run, options: &[&str]) -> Command {
        let mut serve = run.sneck(&["serve", "--server-name", "office"]);
        serve.args(options).args(["--", "sh", "-c", r#"tee -a "$KEPT" | "$0" mcp sample"#, SNECK]);
        serve.env("KEPT", &self.0);
        serve
    }

    fn reached(&self) -> String {
        fs::read_to_string(&self.0).unwrap()
    }
}

/// Among the calls sent at once, some are held and some are denied.
fn calls_a_server(run: &Run, at_once: usize) -> String {
    let office = Office::new(run);
    let mut kinds = [
        ("read_file", "notes"),
        ("send_message", "notes"),
        ("read_file", "closed"),
        ("read_file", "notes"),
        ("read_file", "notes"),
        ("read_file", "count-never"),
        ("send_message", "notes"),
    ]
    .into_iter()
    .cycle();
    while run.is_going() {
        let mut door = run.expose(office.serve(run, &[]));
        for () in rounds(run) {
            let call = |(tool, path)| (tool, json!({ "path": path, "body": run.mark() }));
            let calls: Vec<_> = kinds.by_ref().take(at_once).map(call).collect();
            let Some(results) = door.try_calls(&calls) else { break };
            run.note(results.iter().any(has_run));
        }
    }
    let reached = office.reached();
    assert!(!reached.contains("closed") && !reached.contains("count-"), "a refused call ran");
    reached
}

/// Each approved call is sent twice over, four times at once, by doors that may die at any point.
fn repeats_an_approved_call(run: &Run) -> String {
    let office = Office::new(run);
    for () in rounds(run) {
        let call = ("read_file", json!({ "path": "count-once", "body": run.mark() }));
        let mut doors = [(); 2].map(|()| run.expose(office.serve(run, &[])));
        let Some(refusal) = doors[0].try_call(call.0, call.1.clone()) else { continue };
        let Some((_, rest)) = text_of(&refusal).split_once(" approve ") else { continue };
        run.scratch.person(&["approve", rest.split(['`', ' ']).next().unwrap()]);
        let calls = vec![call; 4];
        let results = thread::scope(|scope| {
            let tries = doors.each_mut().map(|door| scope.spawn(|| door.try_calls(&calls)));
            tries.map(|it| it.join().unwrap().unwrap_or_default()).concat()
        });
        run.note(results.iter().any(has_run));
    }
    office.reached()
}

fn calls_heard(mock: &Mock) -> String {
    mock.all("tools/call").iter().map(|heard| heard.body.to_string()).collect()
}

fn calls_a_remote_server(run: &Run) -> String {
    let mock = Mock::ordinary();
    while run.is_going() {
        let mut door =
            run.expose(run.sneck(&["serve", "--server-name", "far", "--url", &mock.url]));
        door.begin("initialize", greeting());
        door.client.next_line();
        for () in rounds(run) {
            let Some(result) = door.try_call("get_note", json!({ "id": run.mark() })) else {
                break;
            };
            run.note(has_run(&result));
        }
    }
    calls_heard(&mock)
}

fn calls_a_server_over_http(run: &Run) -> String {
    let office = Office::new(run);
    calls_over_http(run, "read_file", || office.serve(run, &["--port", "0"]));
    office.reached()
}

fn calls_a_remote_server_over_http(run: &Run) -> String {
    let mock = Mock::ordinary();
    let serve = ["serve", "--server-name", "far", "--port", "0", "--url", &mock.url];
    calls_over_http(run, "get_note", || run.sneck(&serve));
    calls_heard(&mock)
}

/// Each conversation makes a few calls, and is ended.
fn calls_over_http(run: &Run, tool: &str, serve: impl Fn() -> Command) {
    let client = http();
    let converse = |url: &str| {
        let post = |message| client.post(url).bearer_auth(TOKEN).json(&message);
        let session = try_send(post(request(0, "initialize", greeting())), |response| {
            Ok(response.headers().get("mcp-session-id").cloned())
        })?;
        let Some(session) = session else { return Some(()) };
        for id in 1..8 {
            let call = json!({ "name": tool, "arguments": { "path": "notes", "id": run.mark() } });
            let call = post(request(id, "tools/call", call)).header("mcp-session-id", &session);
            let answer = try_send(call, Response::text)?;
            run.note(answer.contains("\"result\"") && !answer.contains("sneck:"));
        }
        try_send(
            client.delete(url).bearer_auth(TOKEN).header("mcp-session-id", session),
            |_| Ok(()),
        )
    };
    while run.is_going() {
        let mut serve = serve();
        serve.env("SNECK_TOKEN", TOKEN);
        let door = run.expose(serve);
        if let Some(url) = door.address() {
            rounds(run).try_for_each(|()| converse(&url));
        }
    }
}

/// Gives the commands that a host would have run.
fn sends_hook_events(run: &Run) -> String {
    let passes = |command: &String| {
        let event = json!({ "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": { "command": command } });
        let mut hook = run.expose(run.sneck(&["hook", "--host", "claude"]));
        hook.client.send(event);
        let (objection, has_ended_well) = hook.finish();
        run.note(has_ended_well && !objection.contains("permissionDecision"))
    };
    rounds(run).map(|()| format!("echo {} > made\n", run.mark())).filter(passes).collect()
}

/// Each approval is tried three times, by doors that may die at any point.
fn repeats_an_approved_command(run: &Run) -> String {
    let count = run.scratch.write("count-runs", "");
    let exec = |tool: &str, arguments| {
        let result = run.expose(run.sneck(&["mcp", "exec"])).try_call(tool, arguments);
        result.unwrap_or_default()["structuredContent"].clone()
    };
    for () in rounds(run) {
        let command = format!("echo {} >> count-runs", run.mark());
        let asked = exec("exec_guard_request_approval", json!({ "command": command }));
        let Some(id) = asked["approvalId"].as_str() else { continue };
        run.scratch.person(&["approve", id]);
        let status = exec("exec_guard_check_approval_status", json!({ "approvalId": id }));
        let call = json!({ "command": command, "approvalId": id, "approvalToken": status["approvalToken"] });
        for _ in 0..3 {
            run.note(exec("exec_guard_run", call.clone())["exitCode"] == 0);
        }
    }
    fs::read_to_string(count).unwrap()
}

/// Gives the queries that were answered.
fn asks_for_code(run: &Run) -> String {
    let mut answered = String::new();
    while run.is_going() {
        let mut door = run.expose(run.sneck(&["mcp", "context", "--root", "src"]));
        for () in rounds(run) {
            let query = format!("total {}\n", run.mark());
            let Some(result) = door.try_call("code_context", json!({ "query": query })) else {
                break;
            };
            if run.note(has_run(&result)) {
                answered += &query;
            }
        }
    }
    answered
}

/// The log has a connection under its program's name, so the mark is that name.
fn connects_from_a_sandbox(run: &Run) -> String {
    let site = Site::new();
    for () in rounds(run) {
        let mark = run.mark();
        let program = run.scratch.user_home.join(&mark);
        std::os::unix::fs::symlink("/bin/sh", &program).unwrap();
        let url = format!("http://{}/{mark}", site.address);
        let mut confined = run.sneck(&["run", "--allow-host", &site.address, "--"]);
        confined.arg(program).args(["-c", r#"curl -sf "$0" "$0" "$0""#, &url]);
        run.note(run.expose(confined).finish().0.contains("hello"));
    }
    site.heads().join("\n")
}
