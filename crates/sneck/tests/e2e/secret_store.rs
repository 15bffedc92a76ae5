//! `sneck secret`, with and without a real Secret Service.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;
use sneck_secrets::SecretStore;

use crate::remote::Listening;
#[cfg(unix)]
use crate::remote::login::sign_in;
use crate::remote::mock::Mock;
use crate::support::{Daemon, Ran, Scratch, assert_has, eventually, feed};

const VALUE: &str = "k7Qw2-plain-Zx90";

fn value_of(scratch: &Scratch, name: &str) -> Result<String, String> {
    let store = SecretStore::new(&scratch.home);
    let value = store.get(name).and_then(|secret| store.value(&secret));
    value.map(|value| value.expose().to_owned()).map_err(|error| format!("{error:#}"))
}

#[cfg(unix)]
#[test]
fn a_secret_is_stored_listed_and_removed_and_is_in_no_file() {
    let scratch = Scratch::new();
    scratch
        .set_secret(&["work", "--host", "API.GitHub.com"], &format!("\u{feff}{VALUE} \r\n \r\n"));
    scratch.set_secret(&["plain"], "two\nlines\n");
    assert_eq!(value_of(&scratch, "work").unwrap(), VALUE);
    assert_eq!(value_of(&scratch, "plain").unwrap(), "two\nlines");
    assert_eq!(
        scratch.run(&["secret", "list", "--json"]).json_lines(),
        [
            json!({"name": "plain", "hosts": [], "variables": [], "is_command": false}),
            json!({"name": "work", "hosts": ["api.github.com"], "variables": ["GH_TOKEN", "WORK_TOKEN"], "is_command": false}),
        ]
    );
    assert_has(scratch.run(&["secret", "list"]).ok(), "private file");
    assert_eq!(scratch.files_with(VALUE), "");
    assert_has(scratch.query("SELECT reason FROM events").concat(), "a secret was stored: work");

    let file = scratch.home.join("secrets/work.json");
    let redirected = fs::read_to_string(&file).unwrap().replace("api.github.com", "example.com");
    fs::write(&file, redirected).unwrap();
    assert_has(value_of(&scratch, "work").unwrap_err(), "was changed");
    scratch.run(&["secret", "rm", "work"]).ok();
    assert_has(scratch.run(&["secret", "rm", "work"]).stderr, "there is no secret work");
    assert_has(value_of(&scratch, "work").unwrap_err(), "`sneck secret set work`");
}

#[test]
fn bad_names_hosts_and_values_are_refused() {
    let scratch = Scratch::new();
    let long = "x".repeat(70_000);
    for (arguments, value, why) in [
        (&["../key"][..], VALUE, "a secret's name"),
        (&["a"], "\n", "empty"),
        (&["a"], "a\0b", "not UTF-8"),
        (&["a"], &long, "64 KiB"),
        (&["a", "--host", "*"], VALUE, "every host"),
        (&["a", "--host", "https://example.com/"], VALUE, "without scheme"),
        (&["a", "--host", "example.com", "--variable", "A=B"], VALUE, "no variable's name"),
    ] {
        let ran = scratch.run_with_input(&[&["secret", "set"], arguments].concat(), value);
        assert_has(ran.stderr, why);
    }
    assert_has(scratch.run(&["secret", "list"]).ok(), "There are no secrets");
}

#[cfg(unix)]
#[test]
fn a_command_is_run_for_each_use() {
    let scratch = Scratch::new();
    let vault = scratch.write("vault", "first\n");
    scratch.set_secret(&["op", "--command", &format!("cat '{}'", vault.display())], "");
    assert_eq!(value_of(&scratch, "op").unwrap(), "first");
    scratch.write("vault", "second\n");
    assert_eq!(value_of(&scratch, "op").unwrap(), "second");
    fs::remove_file(vault).unwrap();
    assert_has(value_of(&scratch, "op").unwrap_err(), "its command failed");
}

#[test]
fn an_agent_can_neither_use_the_commands_nor_bind_a_secret() {
    let scratch = Scratch::new();
    scratch.set_secret(&["a"], VALUE);
    let mut door = scratch.serve_plain("files", &[], &["list"]);
    door.allowed("list", json!({}));
    for arguments in [&["secret", "set", "a"][..], &["secret", "list"], &["secret", "rm", "a"]] {
        assert_has(scratch.run_with_input(arguments, "other").stderr, "[person-only]");
    }
    assert_eq!(value_of(&scratch, "a").unwrap(), VALUE);
    for command in [
        "sneck secret list",
        "sneck run --secret X=a -- printenv X",
        "sneck serve --secret=X=a -- ./server",
        "cat ~/.sneck/secrets/.key",
    ] {
        assert_has(scratch.run(&["check", "--json", "--", command]).stdout, r#""verdict":"deny""#);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_key_goes_into_gnome_keyring_and_is_found_without_the_desktops_variables() {
    let scratch = Scratch::new();
    let runtime = tempfile::tempdir().unwrap();
    let config = format!(
        r#"<busconfig><listen>unix:dir={}</listen><policy context="default">
           <allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"#,
        runtime.path().display()
    );
    let mut bus = scratch.command("dbus-daemon");
    bus.arg("--config-file").arg(scratch.write("bus.conf", &config)).arg("--print-address");
    let mut bus = Daemon(bus.stdout(Stdio::piped()).spawn().unwrap());
    let address = BufReader::new(bus.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let on_bus = |program: &str, arguments: &[&str]| {
        let mut command = scratch.command(program);
        command.args(arguments).env("DBUS_SESSION_BUS_ADDRESS", &address);
        command.env("XDG_RUNTIME_DIR", runtime.path());
        command
    };
    let mut keyring =
        on_bus("gnome-keyring-daemon", &["--foreground", "--unlock", "--components=secrets"]);
    keyring.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut keyring = Daemon(keyring.spawn().unwrap());
    keyring.0.stdin.take().unwrap().write_all(b"login password").unwrap();
    eventually("the keyring answers", || {
        let probe = on_bus("secret-tool", &["store", "--label=probe", "probe", "1"]);
        feed(probe, "x").status.success().then_some(())
    });

    let set = on_bus(crate::support::SNECK, &["secret", "set", "a"]);
    assert_has(Ran::from(feed(set, VALUE)).ok(), "in the system's keyring");
    let key = Ran::from(feed(on_bus("secret-tool", &["lookup", "application", "sneck"]), "")).ok();
    assert_eq!((key.len(), scratch.files_with(&key)), (64, String::new()));
    scratch.set_secret(&["webhook"], "whsec_c25lY2s=");

    // Neither the gate nor a door is told of the bus.
    let webhook = Mock::start(|_, reply| {
        reply.json(200, json!({ "answer": "approve" }));
        None
    });
    scratch.set_policy(&format!("approvals: {{ channels: [{{ webhook: '{}' }}] }}", webhook.url));
    let sdk = Listening::start(scratch.node("sdk.mjs", &[]));
    let url = format!("{}/mcp", sdk.url);
    sign_in(&scratch, &url);
    scratch.door_to(&url, &[]).greeted().allowed("count", json!({}));
    scratch.serve_plain("notes", &[], &["delete_note"]).allowed("delete_note", json!({}));

    drop(keyring);
    let refused = scratch.person(&["secret", "set", "c", "--command", "echo c"]);
    assert_has(refused.stderr, "the key is in the system's keyring");
}
