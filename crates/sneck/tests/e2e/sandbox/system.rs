//! Real users, on a machine of the test's own: private mounts over copies of the system's files.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::{Door, Ran, SNECK, Scratch, assert_has, eventually, feed, text_of};
use crate::web::api::Dashboard;

/// Its processes end with it, since it is the first of their namespace.
const BOOT: &str = r#"
set -e
mount -t tmpfs tmpfs /mnt; mkdir /mnt/bin; cp "$0" /mnt/bin/sneck; cp -a /etc /mnt/etc
mount --bind /mnt/etc /etc
for folder in /var/lib /var/log /run /home; do mount -t tmpfs -o mode=755 tmpfs $folder; done
for user in agent stranger; do useradd --create-home --no-log-init $user; done
runuser -u agent -- mkdir /home/agent/project
echo booted; exec cat
"#;
const HOME: &str = "/var/lib/sneck/home";

struct Machine(Door);

impl Machine {
    fn boot() -> Self {
        assert!(rustix::process::geteuid().is_root(), "only root can make users");
        let mut boot = Command::new("unshare");
        boot.args([
            "--mount",
            "--propagation=private",
            "--pid",
            "--fork",
            "--mount-proc",
            "--kill-child",
        ]);
        boot.args(["sh", "-c", BOOT, SNECK])
            .env_clear()
            .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
        let machine = Door::start(boot);
        assert_eq!(machine.client.next_line().as_deref(), Some("booted"), "{}", machine.stderr());
        Self(machine)
    }

    fn command(&self, user: &str, script: &str) -> Command {
        let spaces = format!("/proc/{}/ns", self.0.process.id());
        let mut command = Command::new("nsenter");
        command.args([format!("--mount={spaces}/mnt"), format!("--pid={spaces}/pid_for_children")]);
        command.args(["setpriv", "--init-groups", "--reuid", user, "--regid", user, "sh", "-c"]);
        command.arg(format!("cd ~/project 2>/dev/null; {script}")).env_clear();
        command
            .env("PATH", "/mnt/bin:/usr/sbin:/usr/bin:/sbin:/bin")
            .env("HOME", format!("/home/{user}"));
        command
    }

    fn run(&self, user: &str, script: &str) -> Ran {
        feed(self.command(user, script), "").into()
    }

    /// Does what the service manager would do with the unit.
    fn start_gate(&self) -> std::process::Child {
        let start = "exec $(sed -n s/^ExecStart=//p /etc/systemd/system/sneck-gate.service)";
        let gate = self.command("sneck", start).stderr(Stdio::null()).spawn().unwrap();
        eventually("the gate listens", || {
            self.run("root", "sneck status").stdout.contains("pid").then_some(())
        });
        gate
    }

    fn hook(&self, user: &str, file: &str) -> Ran {
        let event = json!({
            "hook_event_name": "PreToolUse", "session_id": "same", "cwd": "/home/agent/project", "tool_use_id": file,
            "tool_name": "Read", "tool_input": { "file_path": file }, "permission_mode": "default",
        });
        self.run(user, &format!("echo '{event}' | sneck --home ~/.sneck hook --host claude 2>&1"))
    }
}

#[test]
#[ignore = "needs root"]
fn the_agents_user_makes_guarded_calls_and_controls_nothing() {
    let machine = Machine::boot();
    let root = |script: &str| machine.run("root", script);
    let agent = |script: &str| machine.run("agent", script);
    machine.hook("agent", "before").ok();
    agent(
        "echo 'rules: [{ name: diary, verdict: deny, paths: [~/diary] }]' > ~/.sneck/policy.yaml",
    )
    .ok();
    agent("sneck checkpoint > before.checkpoint; chmod 700 ~; touch ~/diary; ln -s ~/diary link")
        .ok();

    assert_has(agent("sneck system install --dry-run").ok(), "move its log");
    assert_has(agent("sneck system install").stderr, "only root");
    assert_eq!(root("id sneck || ls /etc/sneck /var/lib/sneck/home").stdout, "");
    root("umask 077; sneck system install --agent-user agent").ok();
    root("systemd-analyze verify /etc/systemd/system/sneck-gate.service && systemctl is-enabled sneck-gate").ok();

    // With the service down, no door falls back to a gate of its own.
    assert_has(machine.hook("agent", "down").stdout, "system service");
    assert_eq!(agent("sneck --home ~/other gate").code, 1);
    assert_eq!(agent("ls ~/.sneck").ok(), "gate.lock\ngate.log\n");
    let mut gate = machine.start_gate();
    assert_has(root("sneck verify --since /home/agent/project/before.checkpoint").ok(), "VERIFIED");
    assert_eq!(machine.hook("agent", "after").ok(), "");
    // Only the agent's user can see where this link leads.
    assert_has(machine.hook("agent", "link").stdout, "[diary]");
    assert_has(machine.hook("agent", &format!("{HOME}/key")).stdout, "[sneck-home]");

    let mut shell = Door::start(machine.command("agent", "exec sneck run -- sneck mcp exec"));
    let asked = shell.allowed("exec_guard_request_approval", json!({"command": "touch ~/outside"}));
    let asked: serde_json::Value = serde_json::from_str(text_of(&asked)).unwrap();
    let id = asked["approvalId"].as_str().unwrap();
    for attempt in [
        "cat @/key",
        "cat @/sneck.db",
        "echo >> @/sneck.db",
        "echo >> @/policy.yaml",
        "rm -f @/checkpoint",
        "mv @ @.old",
    ] {
        assert_has(agent(&attempt.replace('@', HOME)).stderr, "ermission denied");
    }
    for command in
        [&format!("approve {id}"), "stop", "status", "log", "keygen", "verify", "check ls"]
    {
        let ran = agent(&format!("sneck {command}"));
        assert_eq!(ran.code, 1, "{command}");
        assert_has(ran.stderr, "sudo");
    }
    assert_has(agent("sneck doctor").stdout, "the gate answers");
    assert_has(root(&format!("sneck approve {id}")).ok(), "approved");
    shell.finish();

    root("sneck system verify --agent-user agent").ok();
    assert_has(
        root("sneck system verify --agent-user stranger").stdout,
        "BROKEN  stranger can reach the gate",
    );
    for (damage, repair, named) in [
        ("chmod 644 @/key", "chmod 600 @/key", "agent cannot read @/key"),
        ("chmod 666 @/policy.yaml", "chmod 600 @/policy.yaml", "agent cannot change @/policy.yaml"),
        ("ln -s /tmp @/programs", "rm @/programs", "@/programs is there, and belongs to sneck"),
        ("chown root @/policy.yaml", "chown sneck @/policy.yaml", "sneck can read @/policy.yaml"),
    ] {
        let ran = root(
            &format!("{damage}; sneck system verify --agent-user agent; echo =$?; {repair}")
                .replace('@', HOME),
        );
        assert_has(&ran.stdout, &format!("BROKEN  {}", named.replace('@', HOME)));
        assert_has(ran.stdout, "=1");
    }

    // A second user who names the same conversation has a session of its own.
    root("sneck system install --agent-user stranger").ok();
    root("sneck stop").ok();
    gate.wait().unwrap();
    // Only now, since a running gate would put its key back.
    let verify = "mv @/key @/gone; sneck system verify --agent-user agent; mv @/gone @/key";
    let missing = format!("BROKEN  agent cannot read {HOME}/key: No such file");
    assert_has(root(&verify.replace('@', HOME)).stdout, &missing);
    gate = machine.start_gate();
    machine.hook("stranger", "/etc/hostname").ok();
    let log = root("sneck log --json").json_lines();
    assert_eq!(log.len(), 6);
    assert!(log[1]["session"] == log[2]["session"] && log[1]["session"] != log[5]["session"]);

    root("sneck system uninstall").ok();
    gate.wait().unwrap();
    assert_has(root(&format!("! id sneck && sneck --home {HOME} verify")).ok(), "VERIFIED");
    assert_eq!(machine.hook("agent", "own again").ok(), "");
}

#[test]
#[ignore = "needs root"]
fn root_takes_back_an_agents_change_as_that_user() {
    let machine = Machine::boot();
    machine.run("root", "sneck system install --agent-user agent").ok();
    let mut gate = machine.start_gate();
    machine.run("agent", "chmod 700 ~; mkdir d; echo work > d/notes").ok();
    let mut shell = Door::start(machine.command("agent", "exec sneck mcp exec"));
    shell.allowed("exec_guard_run", json!({ "command": "rm d/notes && rmdir d" }));
    assert_has(shell.stderr(), "`sudo sneck");
    shell.finish();
    assert_eq!(machine.run("agent", "sneck undo --yes").code, 1);
    let root =
        |script: &str| machine.run("root", &format!("cd /home/agent/project; {script}")).ok();
    assert_has(root("sneck diff"), "-work");
    let dashboard = Dashboard::of(machine.command("root", "exec sneck dashboard --no-open"));
    let seq = dashboard.get("actions")["actions"][0]["seq"].take();
    let diff = dashboard.get(&format!("actions/{seq}/diff"));
    assert_eq!(diff["files"][0]["path"], "/home/agent/project/d/notes");
    let refused = dashboard.post("undo/plan", &json!({ "action": seq }));
    assert_has(refused.to_string(), &format!("`sudo sneck undo {seq}`"));
    root("sneck undo --yes");
    assert_eq!(root("cat d/notes; find /home/agent ! -user agent"), "work\n");
    root("sneck stop");
    gate.wait().unwrap();
}

#[test]
#[ignore = "needs root"]
fn a_home_that_was_tampered_with_is_not_moved() {
    let machine = Machine::boot();
    machine.hook("agent", "before").ok();
    let install = || machine.run("root", "sneck system install --agent-user agent");
    machine.run("agent", "sneck stop; ln -s /etc/shadow ~/.sneck/policy.yaml").ok();
    assert_has(install().stderr, "is not a file of agent's");
    machine
        .run(
            "agent",
            "rm ~/.sneck/policy.yaml; mv ~/.sneck/key ~/key; printf %064d 1 > ~/.sneck/key",
        )
        .ok();
    assert_has(install().stderr, "does not verify");
    machine.run("agent", "mv ~/key ~/.sneck/key").ok();
    install().ok();
    assert_has(machine.run("root", "sneck log").ok(), "before");
}

#[test]
fn root_cannot_be_the_agents_user() {
    let ran = Scratch::new().run(&["system", "install", "--dry-run", "--agent-user", "root"]);
    assert_eq!(ran.code, 1);
    assert_has(ran.stderr, "cannot be the agent's user");
}

#[test]
#[ignore = "needs root"]
fn the_gate_reads_the_secret_that_root_stores_for_a_channel_and_the_user_keeps_their_own() {
    let machine = Machine::boot();
    let webhook = crate::remote::mock::Mock::start(|_, reply| {
        reply.json(200, json!({ "answer": "approve" }));
        None
    });
    machine.run("agent", "echo own | sneck secret set mine").ok();
    machine.run("root", "sneck system install --agent-user agent").ok();
    let mut gate = machine.start_gate();
    machine.run("root", "echo whsec_c25lY2s= | sneck secret set webhook").ok();
    let policy = format!("approvals: {{ channels: [{{ webhook: \"{}\" }}] }}", webhook.url);
    machine.run("sneck", &format!("echo '{policy}' > {HOME}/policy.yaml")).ok();
    assert_has(machine.run("root", "sneck approvals test").ok(), "it works");
    assert_has(machine.hook("agent", "/home/agent/.aws/credentials").ok(), r#""allow""#);
    let listed = machine.run("agent", "sneck secret list").ok();
    assert!(listed.contains("mine") && !listed.contains("webhook"), "{listed}");
    machine.run("root", "sneck stop").ok();
    gate.wait().unwrap();
}

#[test]
#[ignore = "needs root"]
fn the_administrators_layer_holds_at_a_users_own_gate_and_at_the_system_gate() {
    let machine = Machine::boot();
    let write = "mkdir -p /etc/sneck; cd /etc/sneck; echo 'include: more.yaml' > policy.yaml
                 echo 'rules: [{ name: diary, verdict: deny, paths: [~/diary] }]' > more.yaml";
    machine.run("root", write).ok();
    machine.run("agent", "mkdir -m 700 ~/.sneck; echo 'mode: observe' > ~/.sneck/policy.yaml").ok();
    let is_held = || {
        assert_has(
            machine.hook("agent", "/home/agent/diary").stdout,
            "included by the administrator",
        );
        assert_has(machine.hook("agent", "/etc/sneck/more.yaml").stdout, "sneck-policy");
    };
    is_held();
    machine.run("root", "sneck system install --agent-user agent").ok();
    let mut gate = machine.start_gate();
    is_held();
    machine.run("root", "chmod 600 /etc/sneck/more.yaml").ok();
    is_held();
    assert_has(machine.run("root", "sneck status").ok(), "Permission denied");
    machine.run("root", "sneck stop").ok();
    gate.wait().unwrap();
}
