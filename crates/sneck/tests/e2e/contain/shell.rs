//! A contained command behaves as it would in the agent's own shell.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::Agent;
use crate::support::{Ran, SNECK, assert_has, eventually, feed, is_running, signal};

#[test]
fn streams_variables_directory_and_status() {
    let mut agent = Agent::new();
    let token = format!("ghp_{}", "k3J9x7Qm2Lp5".repeat(3));
    agent.variables = vec![("COLOUR", "it's blue".into()), ("GITHUB_TOKEN", token)];
    agent.scratch.write(
        "a b/show.py",
        "import os\nprint(input(), os.getenv('COLOUR'), os.getenv('GITHUB_TOKEN'))",
    );
    let ran = Ran::from(feed(agent.shell("cd 'a b' && python3 show.py", "pwd"), "typed\n"));
    assert_eq!(ran.stderr, "");
    assert_eq!(
        ran.ok(),
        format!("typed it's blue None\n{}/a b\n", agent.scratch.project.display())
    );

    let ran = agent.script("echo out; echo err >/dev/stderr; exit 7");
    assert_eq!((ran.code, ran.stdout.as_str()), (7, "out\n"));
    assert!(
        ran.stderr.starts_with("err\n") && ran.stderr.contains("GITHUB_TOKEN"),
        "{}",
        ran.stderr
    );
    assert_eq!(agent.run("unheard-of").code, 127);
    assert_eq!(
        agent.run("cd . && python3 - <<'END' # why\nimport os; print(os.sep)\nEND").ok(),
        "/\n"
    );
}

#[test]
fn the_temporary_folder_is_the_agents() {
    let (agent, temp) = (Agent::new(), tempfile::tempdir().unwrap());
    fs::write(temp.path().join("in"), "given").unwrap();
    agent.script(&format!("cd {} && cp in out", temp.path().display())).ok();
    assert_eq!(fs::read_to_string(temp.path().join("out")).unwrap(), "given");
}

#[test]
fn signals_reach_it_and_a_killed_caller_ends_it() {
    let agent = Agent::new();
    let script = "import os, signal, sys, time\nsignal.signal(15, lambda *_: sys.exit(9))\n\
                  open('pid', 'w').write(str(os.getpid()))\ntime.sleep(90)";
    agent.scratch.write("wait.py", script);
    let file = agent.scratch.project.join("pid");
    for sent in [Signal::TERM, Signal::KILL] {
        let mut shell = agent.shell("python3 wait.py", "true").spawn().unwrap();
        let pid: u32 = eventually("it runs", || fs::read_to_string(&file).ok()?.parse().ok());
        fs::remove_file(&file).unwrap();
        let children =
            fs::read_to_string(format!("/proc/{0}/task/{0}/children", shell.id())).unwrap();
        signal(children.trim().parse().unwrap(), sent);
        assert_eq!(shell.wait().unwrap().code(), Some(if sent == Signal::TERM { 9 } else { 137 }));
        eventually("it ends", || (!is_running(pid)).then_some(()));
    }
}

#[test]
fn the_sandbox_and_its_jobs_end_with_the_agent() {
    let agent = Agent::new();
    let command = "setsid python3 -c 'import os, time; time.sleep(90); os.system(input())' >/dev/null 2>&1 & echo $!";
    let event = json!({ "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": { "command": command } });
    let host = "import json, os, subprocess as s, sys\n\
                answer = json.loads(s.check_output([sys.argv[1], 'hook', '--host', 'claude']))\n\
                job = int(s.check_output(['bash', '-c', answer['hookSpecificOutput']['updatedInput']['command']]))\n\
                os.kill(job, 0)\nprint(job)";
    let mut python = agent.scratch.command("python3");
    python.args(["-c", host, SNECK]);
    let job: u32 = Ran::from(feed(python, &event.to_string())).ok().trim().parse().unwrap();
    eventually("the job ends", || (!is_running(job)).then_some(()));
    let left = || fs::read_dir(agent.scratch.home.join("contained")).unwrap().count();
    eventually("its folder is removed", || (left() == 0).then_some(()));
}

#[test]
fn a_ticket_serves_once() {
    let agent = Agent::new();
    let mut shell = agent.shell("unheard-of", "true");
    assert_eq!(shell.output().unwrap().status.code(), Some(127));
    assert_has(Ran::from(shell.output().unwrap()).stderr, "has been used");
}

#[test]
fn a_harmless_change_to_gits_settings_raises_no_alarm() {
    let agent = Agent::new();
    agent.script("git remote add origin https://forge.example/app").ok();
    let line = agent.scratch.log().pop().unwrap();
    assert!(line["changed"].to_string().contains(".git/config"), "{line}");
    assert_eq!(line["findings"].to_string(), "[]");
}
