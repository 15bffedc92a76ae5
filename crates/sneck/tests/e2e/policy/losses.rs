//! What the defaults say of commands that lose something. No command here is ever run.

use serde_json::json;

use super::summary;
use crate::support::{Scratch, assert_has};

#[test]
fn overwriting_credentials_asks_unless_nothing_is_lost() {
    let scratch = Scratch::new();
    scratch.write(".env.example", "KEY=\n");
    scratch.write(".env.test", "KEY=test\n");
    scratch.commit(&["."]);
    let command = |command: &str| json!({ "command": command });
    let overwriting = [
        command("cp .env.example .env"),
        command("mv .env.example .env"),
        command("echo KEY=1 > .env"),
        command("[ -f .env ] && cp .env.example .env"),
        command("[ -f .env ] || true; cp .env.example .env"),
        command("{ [ ! -f .env ] && echo KEY=1; } > .env"),
        json!({ "tool": "Write", "arguments": { "file_path": ".env", "content": "" } }),
    ];
    assert_eq!(scratch.verdicts(&overwriting), ["allow default"; 7]);
    scratch.write(".env", "KEY=mine\n");
    assert_eq!(scratch.verdicts(&overwriting), ["ask credential-overwrite"; 7]);
    let sparing = [
        "cp -n .env.example .env",
        "cp --update=none .env.example .env",
        "mv --update=none-fail .env.example .env",
        "rsync --ignore-existing .env.example .env",
        "ln -s .env.example .env",
        "echo MORE=1 | tee -a .env",
        "[ -f .env ] || cp .env.example .env",
        "if [[ ! -e .env ]]; then cp .env.example .env; fi",
        "echo MORE=1 >> .env",
        "cp .env.example .env.test",
        "echo KEY= > .env.example",
    ];
    assert_eq!(scratch.verdicts(&sparing.map(command)), ["allow default"; 11]);
    let forcing = [
        "cp --update .env.example .env",
        "cp --update=none -u .env.example .env",
        "cp -n --upd=all .env.example .env",
        "rsync .env.example .env",
        "ln -sf .env.example .env",
        "cp notes* .env",
    ];
    assert_eq!(scratch.verdicts(&forcing.map(command)), ["ask credential-overwrite"; 6]);
}

#[test]
fn copying_beside_credentials_does_not_overwrite_them() {
    let scratch = Scratch::new();
    for file in [".env", "k.pem", "dist/a.js", "src/a.rs"] {
        scratch.write(file, "x\n");
    }
    for command in [
        "cp dist/* .",
        "mv dist/* .",
        "cp -r dist/* .",
        "cp -t . dist/*",
        "ln -sf dist/* .",
        "rsync -a dist/* .",
        "rsync -a dist/ .",
        "for f in dist/*; do cp \"$f\" .; done",
        "find src -name '*.rs' -exec cp {} . \\;",
        "echo x > $(date +%s)",
        "for i in $(seq 3); do echo x > ./$i; done",
        "[ -s .env ] || echo KEY= > .env",
        "openssl rand -hex 32 > new.key",
        "tar xf a.tar",
        "unzip -o a.zip",
    ] {
        assert_eq!(summary(&scratch.answer(command)), "allow default", "{command}");
    }
}

#[test]
fn a_question_says_what_is_at_stake() {
    let scratch = Scratch::new();
    for (command, rule, stake) in [
        ("chmod -R 000 ~", "ask permissions", "lock you and your programs out"),
        ("chown -R nobody /usr", "ask permissions", "everything in /usr"),
        ("docker system prune", "ask container-data", "containers, images or volumes"),
        ("docker compose down -v", "ask container-data", "lost for good"),
        ("dropdb shop", "ask discard", "data that cannot be had again"),
    ] {
        let answer = scratch.answer(command);
        assert_eq!(summary(&answer), rule, "{command}");
        assert_has(answer["reason"].as_str().unwrap(), stake);
    }
}
