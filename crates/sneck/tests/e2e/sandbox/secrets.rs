//! Secrets in the environment, and among package managers' settings.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::confined;
use crate::support::{Door, Ran, Scratch, assert_has, eventually};

#[test]
fn only_the_secrets_named_for_it_and_an_agents_own_key_are_passed() {
    let scratch = Scratch::with_policy("sandbox: { claude: { allow_env: [ACME_*] } }");
    for name in ["../bin/claude", "../bin/other"] {
        let program = scratch.write(name, "#!/bin/sh\nenv | grep -e HELD -e PLAIN | sort");
        fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let run = |words: &[&str]| {
        let mut run = scratch.sneck(words);
        run.envs(
            ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "ACME_TOKEN", "DB_PASSWORD"]
                .map(|it| (it, "HELD")),
        );
        run.env("PIP_INDEX_URL", "https://me:HELD-4x9q@PLAIN.example/simple").env("MODE", "PLAIN");
        Ran::from(run.output().unwrap())
    };
    let plain = "MODE=PLAIN\nPIP_INDEX_URL=https://PLAIN.example/simple\n";
    let ran = run(&["run", "--allow-env", "DB_PASSWORD", "--", "../bin/other"]);
    assert_has(&ran.stderr, "ACME_TOKEN, ANTHROPIC_API_KEY, OPENAI_API_KEY, PIP_INDEX_URL");
    assert_has(&ran.stderr, "--allow-env ACME_TOKEN");
    assert_eq!(ran.ok(), format!("DB_PASSWORD=HELD\n{plain}"));
    assert_eq!(
        run(&["run", "--", "../bin/claude"]).ok(),
        format!("ACME_TOKEN=HELD\nANTHROPIC_API_KEY=HELD\n{plain}")
    );
}

#[test]
fn a_server_keeps_the_variables_of_its_entry() {
    let scratch = Scratch::with_policy("sandbox: { notes: }");
    let script = "echo \"got $OWN_TOKEN,$OTHER_TOKEN.\" >&2";
    let entry = json!({ "command": "sh", "args": ["-c", script], "env": { "OWN_TOKEN": "own" } });
    let file =
        scratch.write("../.claude.json", &json!({ "mcpServers": { "notes": entry } }).to_string());
    let words = || {
        scratch.person(&["setup", "--yes"]);
        let settings: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        serde_json::from_value::<Vec<String>>(settings["mcpServers"]["notes"]["args"].clone())
            .unwrap()
    };
    let (first, again) = (words(), words());
    assert_eq!(first, again);
    let mut server = scratch.sneck(&[]);
    server.args(first).envs([("OWN_TOKEN", "own"), ("OTHER_TOKEN", "other")]);
    let door = Door::start(server);
    let said = eventually("the server has spoken", || {
        Some(door.stderr()).filter(|it| it.contains("got "))
    });
    assert_has(said, "got own,.");
}

#[test]
fn package_managers_keep_their_settings_and_lose_their_tokens() {
    let scratch = Scratch::new();
    let files = [
        (".npmrc", "registry=https://corp.example/npm/\r\n//corp.example/npm/:_authToken=HELD\r\n"),
        (".yarnrc.yml", "npmRegistryServer: \"https://corp.example\"\nnpmAuthToken: HELD\n"),
        (".config/pip/pip.conf", "[global]\nindex-url = https://me:HELD@corp.example/simple\n"),
        (".pypirc", "[corp]\nrepository = https://corp.example\npassword = HELD\n"),
        (
            ".m2/settings.xml",
            "<settings><url>https://corp.example</url><password>HELD</password></settings>",
        ),
        (".gradle/gradle.properties", "repo=https://corp.example\nrepoPassword=HELD\n"),
        (".docker/config.json", r#"{"auths":{"corp.example":{"auth":"HELD"}}}"#),
        (
            ".cargo/config.toml",
            "[registries.corp]\nindex = \"https://corp.example\"\ntoken = \"HELD\"\n",
        ),
    ];
    for (name, text) in files {
        scratch.write(scratch.user_home.join(name), text);
    }
    scratch.write("../.claude.json", "HELD");
    let script = format!(
        "cd; grep -l corp.example {}; cat $(ls -A | grep claude) {0} | grep HELD",
        files.map(|it| it.0).join(" ")
    );
    assert!(confined(&scratch, &[], &script).stdout.lines().eq(files.map(|it| it.0)));
    assert_eq!(
        confined(&scratch, &[], "npm config get registry").ok(),
        "https://corp.example/npm/\n"
    );
    confined(&scratch, &["--allow-read", "~/.npmrc"], "grep HELD ~/.npmrc").ok();
}
