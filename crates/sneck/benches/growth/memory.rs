//! The peak memory that one message adds to the gate and to its door, over the message's size.

use std::io::{self, BufRead, BufReader, Write};
use std::process::Stdio;

use anyhow::{Context, Result};
use serde_json::json;

use crate::support::megabytes;

/// Answers each call with the line that is in the file `result` then.
const SERVER: &str = r#"$| = 1; while (<STDIN>) { my ($id) = /"id":(\d+)/ or next;
    my $tools = join ",", map { qq({"name":"$_","inputSchema":{}}) } qw(read_inbox send_message run_command query);
    open my $file, "<", "result"; my $result = /^.{0,60}tools.list/ ? qq({"tools":[$tools]}) : <$file>;
    print qq({"jsonrpc":"2.0","id":$id,"result":$result}\n) }"#;
const MAIL: &str = r#"{"content":[{"type":"text","text":"From: ann@a.example\nThe password is tr0ub4dor-and-3 for the shared folder."}]}"#;
/// A command or a query may be no longer.
const CODE_BYTES: usize = 1 << 20;

fn repeated(bytes: usize, item: impl Fn(usize) -> String) -> String {
    let mut length = 0;
    let items = (0..).map(item).take_while(|item| {
        length += item.len();
        length + 100 < bytes
    });
    items.collect()
}

pub fn measure(bytes: usize) -> Result<()> {
    let list = |item: &str| format!("[{}0]", repeated(bytes, |_| format!("{item},")));
    let text = |item: &dyn Fn(usize) -> String| json!(repeated(bytes, item)).to_string();
    let values = [
        ("digits", list("0")),
        ("short strings", list(r#""a""#)),
        ("empty objects", list("{}")),
        ("nested lists", list("[[0]]")),
        ("records", list(r#"{"id":17,"name":"Ann"}"#)),
        ("keys", format!("{{{}\"\":0}}", repeated(bytes, |at| format!("\"{at:x}\":0,")))),
        ("text of digits", text(&|at| format!("{} ", at % 10))),
        ("text of addresses", text(&|at| format!("{at:x}@a.io "))),
        ("text of passwords", text(&|at| format!("pass={at:08x} "))),
        ("text of base64", text(&|_| "WVdGaFlXRmhZV0Zo".into())),
        ("JSON in text", json!(format!("[{}0]", repeated(bytes, |_| "[0],".into()))).to_string()),
    ];
    writeln!(io::stdout(), "input{:22}  MB   gate: MB     x   door: MB     x", "")?;
    for (name, value) in &values {
        let result = format!(r#"{{"content":[],"structuredContent":{{"result":{value}}}}}"#);
        row(&format!("result: {name}"), "read_inbox", "{}", &result)?;
        let arguments = format!(r#"{{"to":"bob@b.example","body":{value}}}"#);
        row(&format!("call: {name}"), "send_message", &arguments, MAIL)?;
    }
    let code =
        |start: &str, item: &str| format!("{start}{}", repeated(CODE_BYTES, |_| item.into()));
    for (name, start, item) in [
        ("words", "ls", " a"),
        ("commands", "", "a;"),
        ("variables", "ls ", "$a"),
        ("assignments", "", "a= "),
    ] {
        let arguments = json!({ "command": code(start, item) }).to_string();
        row(&format!("shell: {name}"), "run_command", &arguments, MAIL)?;
    }
    row("SQL: values", "query", &json!({ "sql": code("select 1", ",1") }).to_string(), MAIL)
}

fn row(name: &str, tool: &str, arguments: &str, result: &str) -> Result<()> {
    let user = super::user()?;
    let mut door = user.sneck(&["serve", "--server-name", "mail", "--", "perl", "-e", SERVER]);
    let mut door =
        door.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut input, output) = door.stdin.take().zip(door.stdout.take()).context("no pipes")?;
    let (mut replies, mut id) = (BufReader::new(output).lines(), 0);
    let mut call = |tool: &str, arguments: &str, result: &str| {
        user.write("project/result", result)?;
        id += 1;
        let params = format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#);
        let line =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#);
        input.write_all((line + "\n").as_bytes())?;
        anyhow::Ok(replies.next().context("the door has ended")??)
    };
    // What is loaded once, such as the descriptions of programs, is no cost of the message.
    call("run_command", r#"{"command":"ls"}"#, MAIL)?;
    call("read_inbox", "{}", MAIL)?;
    let processes = [user.gate()?, door.id()];
    let before = processes.map(|pid| megabytes(pid, "VmHWM").unwrap_or(f64::NAN));
    call(tool, arguments, result)?;
    // The gate takes a door's messages in order, so it has the result by the end of this.
    call("read_inbox", "{}", MAIL)?;
    let size = (arguments.len() + result.len()) as f64 / 1e6;
    write!(io::stdout(), "{name:26}{size:5.1}")?;
    for (pid, before) in processes.into_iter().zip(before) {
        let more = megabytes(pid, "VmHWM")? - before;
        write!(io::stdout(), "{more:11.1} {:5.1}", more / size)?;
    }
    drop(input);
    door.wait()?;
    Ok(writeln!(io::stdout())?)
}
