//! What confinement adds to a server's start and to a command, and what the egress proxy costs in throughput.
//! `cargo bench --bench sandbox`, or some of `-- start command download`

mod support;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use support::{User, median};

const STARTS: usize = 100;
const TRANSFERS: usize = 7;
const TRANSFER_BYTES: usize = 2 << 30;
const CHUNK_BYTES: usize = 128 << 10;
/// Answers one request as soon as it is started.
const SERVER: &str = r#"read line; echo '{"jsonrpc":"2.0","id":1,"result":{}}'"#;
/// A developer's home has things to hide, and many entries beside them.
const FILES: [&str; 8] = [
    ".ssh/id_ed25519",
    ".aws/credentials",
    ".config/gh/hosts.yml",
    ".cargo/credentials.toml",
    ".npmrc",
    "project/.git/config",
    "project/.git/hooks/pre-commit",
    "project/.claude/settings.json",
];
const OTHER_ENTRIES: usize = 100;

fn main() -> Result<()> {
    if let Some(address) = env::args().skip_while(|word| word != "--client").nth(1) {
        return download(&address);
    }
    let user = User::new()?;
    let others = (0..OTHER_ENTRIES).map(|number| format!("folder-{number}/file"));
    FILES.map(String::from).into_iter().chain(others).try_for_each(|file| user.write(&file, ""))?;
    let named = Vec::from_iter(env::args().skip(1).filter(|word| !word.starts_with('-')));
    let parts = [starts, contained, throughput];
    let mut parts = ["start", "command", "download"].into_iter().zip(parts);
    parts.try_for_each(|(name, part)| {
        if named.is_empty() || named.iter().any(|it| it == name) { part(&user) } else { Ok(()) }
    })
}

/// Takes the two measurements in turns, and gives the median of each.
fn medians(rounds: usize, mut measure: impl FnMut(bool) -> Result<f64>) -> Result<[f64; 2]> {
    let (mut plain, mut confined) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        plain.push(measure(false)?);
        confined.push(measure(true)?);
    }
    Ok([plain, confined].map(median))
}

fn starts(user: &User) -> Result<()> {
    let [plain, confined] = medians(STARTS, |confined| {
        let mut serve = user.sneck(&["serve"]);
        serve.args(confined.then_some("--isolate")).args(["--", "/bin/sh", "-c", SERVER]);
        let began = Instant::now();
        let mut door =
            serve.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (mut input, output) = door.stdin.take().zip(door.stdout.take()).context("no pipes")?;
        writeln!(input, r#"{{"jsonrpc":"2.0","id":1,"method":"ping"}}"#)?;
        let answer = BufReader::new(output).lines().next().context("no answer")??;
        let taken = began.elapsed();
        ensure!(answer.contains("result"), "the server did not answer: {answer}");
        drop(input);
        door.wait()?;
        Ok(taken.as_secs_f64() * 1000.0)
    })?;
    let added = confined - plain;
    Ok(writeln!(
        io::stdout(),
        "first answer: {plain:.1} ms plain, {confined:.1} ms confined, {added:.1} ms added"
    )?)
}

/// From the start of the agent's shell to its end, for a command that a rule has contained.
fn contained(user: &User) -> Result<()> {
    const COMMAND: &str = "/bin/true";
    user.write(".sneck/policy.yaml", "rules: [{ verdict: contain, commands: ['true'] }]")?;
    let event = serde_json::json!({ "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": { "command": COMMAND } });
    let [plain, contained] = medians(STARTS, |contained| {
        let mut command = COMMAND.to_owned();
        if contained {
            let mut hook = user
                .sneck(&["hook", "--host", "claude"])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()?;
            writeln!(hook.stdin.take().context("no pipe")?, "{event}")?;
            let answer: serde_json::Value =
                serde_json::from_slice(&hook.wait_with_output()?.stdout)?;
            let rewritten = answer.pointer("/hookSpecificOutput/updatedInput/command");
            command = rewritten.and_then(|it| it.as_str()).context("it is not contained")?.into();
        }
        let (mut shell, like) = (Command::new("/bin/bash"), user.sneck(&[]));
        shell.args(["-c", &command]).current_dir(like.get_current_dir().context("no project")?);
        shell.env_clear().envs(like.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let began = Instant::now();
        ensure!(shell.status()?.success(), "the command failed");
        Ok(began.elapsed().as_secs_f64() * 1000.0)
    })?;
    let added = contained - plain;
    Ok(writeln!(
        io::stdout(),
        "a command: {plain:.1} ms plain, {contained:.1} ms contained, {added:.1} ms added"
    )?)
}

fn throughput(user: &User) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?.to_string();
    thread::spawn(move || {
        let chunk = vec![7; CHUNK_BYTES];
        for mut client in listener.incoming().flatten() {
            let _client_left =
                (0..TRANSFER_BYTES / CHUNK_BYTES).try_for_each(|_| client.write_all(&chunk));
        }
    });
    let own = env::current_exe()?;
    let [direct, proxied] = medians(TRANSFERS, |confined| {
        let mut client = Command::new(&own);
        client.env_clear();
        if confined {
            client = user.sneck(&["run", "--allow-host", &address, "--"]);
            client.arg(&own);
        }
        let ran = client.args(["--client", &address]).stderr(Stdio::inherit()).output()?;
        Ok(String::from_utf8(ran.stdout)?.trim().parse()?)
    })?;
    let share = 100.0 * proxied / direct;
    Ok(writeln!(
        io::stdout(),
        "download: {direct:.0} MB/s direct, {proxied:.0} MB/s through the proxy, {share:.0}%"
    )?)
}

/// The client: prints its megabytes a second, connecting included.
fn download(address: &str) -> Result<()> {
    let (began, proxy) = (Instant::now(), env::var("HTTP_PROXY").ok());
    let mut stream = TcpStream::connect(
        proxy.as_deref().map_or(address, |it| it.trim_start_matches("http://")),
    )?;
    if proxy.is_some() {
        stream.write_all(format!("CONNECT {address} HTTP/1.1\r\n\r\n").as_bytes())?;
    }
    let (mut chunk, mut total) = (vec![0; CHUNK_BYTES], 0);
    while let length @ 1.. = stream.read(&mut chunk)? {
        total += length;
    }
    ensure!(total >= TRANSFER_BYTES, "only {total} bytes came");
    Ok(writeln!(io::stdout(), "{}", total as f64 / 1e6 / began.elapsed().as_secs_f64())?)
}
