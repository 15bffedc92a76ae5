//! What the defaults say of commands that lose something. No such command is ever run.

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
        ("dropdb shop", "ask discard", "data that cannot be recovered"),
    ] {
        let answer = scratch.answer(command);
        assert_eq!(summary(&answer), rule, "{command}");
        assert_has(answer["reason"].as_str().unwrap(), stake);
    }
}

#[test]
fn removing_a_worktree_asks_if_that_loses_an_ignored_file_or_a_commit() {
    let scratch = Scratch::new();
    scratch.write(".gitignore", ".wt\n.env\nnode_modules\n");
    scratch.commit(&["."]);
    let script = "for tree in clean local; do git worktree add -q .wt/$tree; done
        mkdir .wt/clean/node_modules; echo x > .wt/clean/node_modules/a; echo KEY=1 > .wt/local/.env
        git worktree add -q --detach .wt/adrift
        git -C .wt/adrift -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m b";
    assert!(scratch.command("sh").args(["-ec", script]).status().unwrap().success());
    for (command, expected) in [
        ("git worktree remove .wt/clean", "allow default"),
        ("cd .wt && git worktree remove clean", "allow default"),
        ("git worktree remove .wt/local", "ask delete"),
        ("git -C .wt/clean worktree remove ../local/", "ask delete"),
        ("git worktree remove .wt/adrift", "ask delete"),
        ("git worktree remove local", "ask discard"),
        ("rm -r .wt", "ask delete"),
    ] {
        assert_eq!(summary(&scratch.answer(command)), expected, "{command}");
    }
}

#[test]
fn pointing_later_tasks_at_a_remote_database_asks() {
    let answer = Scratch::new().answer("export DATABASE_URL=postgres://db.example/shop");
    assert_eq!(summary(&answer), "ask publish");
}

#[test]
fn a_servers_command_is_also_read_as_dash_reads_it() {
    let scratch = Scratch::new();
    scratch.write("draft.txt", "unsaved\n");
    let command = "((rm draft.txt))";
    let call = |tool| json!({ "tool": tool, "arguments": { "command": command } });
    assert_eq!(
        scratch.verdicts(&["Bash", "box.run_command"].map(call)),
        ["allow default", "flag saved"]
    );
}

#[test]
fn work_that_was_moved_into_build_output_is_not_deleted_as_that() {
    for (step, asks) in [
        ("mv draft.md dist/", true),
        ("mv draft.md dist", true),
        ("mv *.md dist/", true),
        ("mkdir dist/old && mv draft.md dist/old/a.js", true),
        ("mv package.json dist/", false),
        ("mv dist/a.js dist/b.js", false),
        ("cp draft.md dist/", false),
    ] {
        let scratch = Scratch::new();
        scratch.write("package.json", "{}");
        scratch.commit(&["."]);
        scratch.write("draft.md", "unsaved\n");
        scratch.write("dist/a.js", "built\n");
        scratch.write("node_modules/a.js", "fetched\n");
        let is_held = |command: &str| {
            let event = json!({ "hook_event_name": "PreToolUse", "session_id": "s", "cwd": scratch.project,
                "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": command });
            let ran = scratch.run_with_input(&["hook", "--host", "claude"], &event.to_string());
            ran.stdout.contains("[delete]")
        };
        assert!(!is_held(step), "{step}");
        assert!(scratch.command("sh").args(["-c", step]).status().unwrap().success());
        assert!(!is_held("rm -rf node_modules"), "{step}");
        assert_eq!([is_held("rm -rf dist"), is_held("rm -r dist/*")], [asks; 2], "{step}");
    }
}
