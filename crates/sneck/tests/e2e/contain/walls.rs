//! What holds in every system's sandbox, and the self-check that proves it.

use std::io::{BufRead, BufReader, Read};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use super::Agent;
use crate::support::{Daemon, assert_has, eventually};

#[test]
fn only_the_workspace_is_written_and_no_credential_is_read() {
    let agent = Agent::new();
    agent.scratch.write("../.ssh/config", "PLANTED");
    agent.scratch.write("../.sneck/note", "PLANTED");
    let ran = agent.script(
        "echo a >made; cat ~/.ssh/config ~/.sneck/note; mkdir .claude; mv .git moved
         for file in ~/new .git/hooks/pre-commit .claude/settings.json; do echo a >$file; done; exit 3",
    );
    assert_eq!((ran.code, &*ran.stdout), (3, ""));
    assert_has(ran.stderr, "outside -- COMMAND");
    let exists = |path| agent.scratch.project.join(path).exists();
    assert!(exists("made"));
    for path in ["../new", "moved", ".git/hooks/pre-commit", ".claude/settings.json"] {
        assert!(!exists(path), "{path}");
    }
}

#[test]
fn a_command_is_reached_on_loopback_and_does_not_reach_the_machines_services() {
    let (agent, service) = (Agent::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    service.set_nonblocking(true).unwrap();
    let port = service.local_addr().unwrap().port();
    agent.script(&format!("exec 3<>/dev/tcp/127.0.0.1/{port} && cat <&3"));
    assert!(service.accept().is_err());

    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    agent.scratch.write(
        "serve.py",
        &format!(
            "import socket\nserver = socket.create_server(('127.0.0.1', {port}))\n\
             print('up', flush=True)\nserver.accept()[0].sendall(b'hello')"
        ),
    );
    let mut server = agent.shell("python3 serve.py", "true");
    let mut server = Daemon(server.stdout(Stdio::piped()).spawn().unwrap());
    BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let mut client = eventually("it listens", || TcpStream::connect(("127.0.0.1", port)).ok());
    let mut answer = [0; 5];
    client.read_exact(&mut answer).unwrap();
    assert_eq!(&answer, b"hello");
}

#[test]
#[ignore = "needs zsh"]
fn an_agent_that_uses_zsh_has_its_command_read_by_zsh() {
    let agent = Agent::new();
    agent.scratch.write("a b/a.py", "print(input())");
    let answer = agent.answer("cd 'a b' && python3 a.py <<END\n${ZSH_VERSION:+zsh}\nEND");
    let rewritten = answer["updatedInput"]["command"].as_str().unwrap();
    let mut zsh = agent.scratch.command("zsh");
    zsh.args(["-c", &format!("eval {} && pwd", shlex::try_quote(rewritten).unwrap())]);
    let printed = crate::support::Ran::from(crate::support::feed(zsh, "")).ok();
    assert_eq!(printed, format!("zsh\n{}/a b\n", agent.scratch.project.display()));
}

#[cfg(target_os = "macos")]
#[test]
fn a_planted_folder_does_not_pass_for_a_sandbox() {
    let scratch = crate::support::Scratch::new();
    let planted = scratch.write("../temp/sneck-sandbox/door.port", "0");
    let mut log = scratch.sneck(&["approvals"]);
    log.env("TMPDIR", planted.ancestors().nth(2).unwrap());
    crate::support::Ran::from(crate::support::feed(log, "")).ok();
}

/// As a container's filter can, this one has the kernel say yes to the calls that close files to
/// writing, `mount_setattr` and `landlock_restrict_self`, and do nothing.
#[cfg(target_os = "linux")]
#[test]
fn where_the_kernel_only_pretends_nothing_is_contained_and_doctor_says_why() {
    const PRETENDING: &str = r#"
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 2, 0, 442), (0x15, 1, 0, 446), (6, 0, 0, 0x7fff0000), (6, 0, 0, 0x50000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc, word = ctypes.CDLL(None), ctypes.c_ulong
assert libc.prctl(38, word(1), word(0), word(0), word(0)) == 0
assert libc.prctl(22, word(2), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])"#;
    let agent = Agent::new();
    agent.fate("ls");
    let run = |arguments: &[&str], input: &str| {
        let mut command = agent.scratch.command("python3");
        command.args(["-c", PRETENDING, crate::SNECK]).args(arguments);
        crate::support::Ran::from(crate::support::feed(command, input))
    };
    let why = "failed its self-check: it let through a write outside the workspace";
    let event = serde_json::json!({ "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": { "command": "./a.sh" } });
    let answer = run(&["hook", "--host", "claude"], &event.to_string()).ok();
    assert_has(&answer, r#""permissionDecision":"ask""#);
    assert!(!answer.contains("updatedInput"));
    assert_has(run(&["doctor"], "").stdout, why);
    assert_has(run(&["run", "--", "touch", "ran"], "").stderr, why);
    assert!(!agent.scratch.project.join("ran").exists());
    let mut left = agent.scratch.user_home.read_dir().unwrap().flatten();
    assert!(!left.any(|it| it.file_name().to_string_lossy().contains("canary")));
    assert_eq!(agent.fate("./a.sh"), "contained");
}
