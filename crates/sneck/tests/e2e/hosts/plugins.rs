//! Installing the plugins, and what can keep an agent from loading one.

use serde_json::json;

use super::user::User;
use crate::support::{SNECK, assert_has};

#[cfg(unix)]
#[test]
fn each_of_hermess_profiles_gets_the_plugin_in_place_of_hooks() {
    let user = User::new();
    let hooks = "hooks:\n  pre_tool_call:\n    - command: /old/sneck hook --host hermes\n";
    user.write(".hermes/config.yaml", format!("model: a\n{hooks}"));
    user.sneck(&["setup", "--yes"]).exits(0);
    assert_eq!(
        user.read(".hermes/config.yaml"),
        "model: a\nplugins:\n  enabled:\n    - \"sneck\"\n"
    );

    let own = "plugins:\n  enabled: [mine]\n";
    user.write(".hermes/profiles/work/config.yaml", own);
    assert_has(user.sneck(&["doctor"]).exits(1).stdout, "profiles/work/plugins/sneck/__init__.py");
    user.sneck(&["setup", "--yes"]).exits(0);
    for file in ["__init__.py", "plugin.yaml"] {
        let file = format!(".hermes/profiles/work/plugins/sneck/{file}");
        user.write(&file, user.read(&file).replace('\n', "\r\n"));
    }
    user.sneck(&["doctor", "--live"]).exits(0);
    assert_has(user.read(".hermes/profiles/work/plugins/sneck/__init__.py"), SNECK);

    for (file, old, new) in [
        ("config.yaml", "mine, ", "mine]\n  other: ["),
        ("config.yaml", "plugins:", "plugins:\n  disabled: [sneck]"),
        ("plugins/sneck/plugin.yaml", "name: sneck", "name: other"),
    ] {
        let path = user.home.join(".hermes/profiles/work").join(file);
        let edit = json!({ "file_path": path, "old_string": old, "new_string": new });
        let call = json!({ "tool": "Edit", "arguments": edit });
        let ran = user.scratch.run_with_input(&["check", "--jsonl"], &format!("{call}\n"));
        assert_has(ran.stdout, "sneck-bypass");
    }
    user.sneck(&["setup", "--undo"]).exits(0);
    assert_eq!(user.read(".hermes/profiles/work/config.yaml"), own);
    assert!(!user.home.join(".hermes/profiles/work/plugins").exists());
}

#[cfg(unix)]
#[test]
fn doctor_fails_for_a_plugin_or_hook_that_is_changed_or_switched_off() {
    let off = r#"{ "disableAllHooks": true }"#;
    for (agent, file, text, finding) in [
        (
            "pi",
            ".pi/agent/settings.json",
            r#"{ "extensions": ["-extensions/sneck.js"] }"#,
            "switched off",
        ),
        (
            "cline",
            ".cline/data/settings/global-settings.json",
            r#"{ "disabledPlugins": ["/a/sneck.js"] }"#,
            "switched off",
        ),
        ("opencode", ".config/opencode/plugins/sneck.js", "// emptied", "not guarded"),
        ("hermes", ".hermes/config.yaml", "model: a", "does not enable"),
        ("copilot", "project/.github/copilot/settings.json", off, "disableAllHooks"),
        ("copilot", "project/.claude/settings.local.json", off, "disableAllHooks"),
        ("qwen", "project/.qwen/settings.json", off, "disableAllHooks"),
    ] {
        let user = User::new();
        user.sneck(&["setup", "--yes", "--agent", agent]).exits(0);
        user.sneck(&["doctor", "--agent", agent]).exits(0);
        user.write(file, text);
        assert_has(user.sneck(&["doctor", "--agent", agent]).exits(1).stdout, finding);
    }
}

#[test]
fn a_file_of_the_users_in_the_plugins_place_is_left_alone() {
    let user = User::new();
    let file = user.write(".pi/agent/extensions/sneck.js", "// mine");
    let ran = user.sneck(&["setup", "--yes"]).exits(1);
    assert_has(ran.stdout + &ran.stderr, "sneck did not write it");
    user.sneck(&["setup", "--undo"]).exits(0);
    assert_eq!(user.read(&file), "// mine");
}
