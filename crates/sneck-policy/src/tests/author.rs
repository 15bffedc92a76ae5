use super::*;
use crate::{Suggestion, import};

fn imported(texts: &[&str]) -> Result<crate::DraftPolicy, String> {
    let files: Vec<_> =
        texts.iter().map(|text| ("old.yaml".to_owned(), (*text).to_owned())).collect();
    import(&files).map_err(|error| error.to_string())
}

const TOOLS: &str = "tools:
  - { name: disk.read, scope: Office }
  - { name: disk.stat, scope: office }
  - { name: pg.run, scope: office, payload_class: restricted }
  - { name: chat.post, scope: office, tags: [network_egress] }
  - { name: inbox.read, scope: outside, tags: [external_data] }";

const ROLES: &str = "roles:
  - name: clerk
    rules:
      - { resources: ['server:disk'], verbs: [invoke], constraints: { path_prefix: [/data/] }, constraint_modes: { path_prefix: permissive } }
      - { resources: [pg.run], verbs: [admin], constraints: { sql_intent: [SELECT, with] } }
      - { resources: [chat.post], verbs: [discover] }
      - { resources: [inbox.read], verbs: [invoke] }
      - { resources: ['*'], verbs: [invoke], effect: deny, constraints: { path_prefix: [/data/hr] } }";

const BINDINGS: &str = "bindings:
  - { agent: default, roles: [clerk] }
  - { agent: default, roles: [], scopes: [' OFFICE '] }";

#[test]
fn flints_files_keep_their_meaning() {
    let text = imported(&[BINDINGS, TOOLS, ROLES]).unwrap().text;
    expect(
        &text,
        "disk.read:: read /data/a => allow
         disk.stat:: read => allow
         disk.read:: read /etc/a => deny not-granted
         disk.read:: read /data/hr-2026/a => deny clerk#4
         disk.unlisted:: read /data/a => deny
         pg.run:: read sql:select => allow
         pg.run:: write sql:insert => deny not-granted
         chat.post:: send => deny not-granted
         inbox.read:: read => deny out-of-scope",
    );
    let (policy, tool) = (policy(&text), ToolName::parse);
    assert!(policy.lists("default", &tool("chat.post")));
    assert_eq!(policy.correction(&tool("pg.run")).tags, ["restricted"]);
    assert_eq!(policy.correction(&tool("inbox.read")).tags, ["untrusted"]);
    assert_eq!(policy.correction(&tool("chat.post")).effects.unwrap(), [EffectKind::Send]);
}

#[test]
fn what_cannot_be_imported_is_said() {
    assert!(
        imported(&[&ROLES.replace("sql_intent", "sql_intnet")])
            .unwrap_err()
            .contains("did you mean `sql_intent`?")
    );
    assert!(
        imported(&[ROLES, &BINDINGS.replace("clerk", "clark")])
            .unwrap_err()
            .contains("did you mean `clerk`?")
    );
    assert!(imported(&["# nothing"]).unwrap_err().contains("to import"));
    assert!(imported(&[ROLES]).unwrap().notes.iter().any(|note| note.contains("bindings file")));
}

#[test]
fn beacons_rules_keep_their_meaning() {
    let draft = imported(&["rules:
      - { name: wipes, enabled: true, tool_pattern: 'Delete_*', operation_types: [delete], min_risk_score: 70, action: block }
      - { name: risky, enabled: true, min_risk_score: 50, action: pause, description: Looks risky. }
      - { name: pg, enabled: true, server_pattern: 'pg[0-9]', operation_types: [write, execute], action: flag }
      - { name: dormant, tool_pattern: '*', action: block }
      - { name: odd, enabled: true, action: explode }"]).unwrap();
    expect(
        &draft.text,
        "x.delete_secret:: delete => deny wipes
         x.remove_secret:: delete => ask risky
         x.create_token:: write => ask risky
         pg1.add_row:: write => flag pg
         x.add_row:: write => allow
         create_token:: write => allow",
    );
    for name in ["dormant: left out", "odd: left out", "widened"] {
        assert!(draft.text.contains(name), "{}", draft.text);
    }
}

#[test]
fn a_suggested_role_grants_the_history_and_little_more() {
    let history = "files.read:: read ./src/a.rs => allow
        files.read:: read ~/docs/1.md; read ~/docs/2.md; read ~/docs/3.md; read /etc/{x} => allow
        files.list:: read ~/music +r #listing => allow
        db.query:: read sql:select => allow
        mail.send:: send to:a@b.example => allow
        crm.get:: read => allow
        read => allow
        exec ./ #project-task `cargo test -q`; send host:crates.example `cargo test` => allow";
    let mut suggestion = Suggestion::default();
    for line in history.lines().chain(["evil.*:: write => allow", "x.y:: read $X => ask"]) {
        let action = line.trim().split(" => ").next().unwrap();
        let (tool, effects) = action.split_once(":: ").unwrap_or(("Bash", action));
        suggestion.add(
            "default",
            &ToolName::parse(tool),
            &call(tool, effects).effects,
            &surroundings(),
        );
    }
    let draft = suggestion.finish().unwrap();
    assert!(draft.text.starts_with("# 2 effects are not granted"), "{}", draft.text);
    expect(&draft.text, history);
    expect(
        &draft.text,
        "files.read:: read ./README.md; read ~/docs/4.md => allow
         exec ./ #project-task `cargo test --lib` => allow
         files.read:: read /etc/hosts => deny
         files.read:: read ~/docs/private/a => deny
         files.write:: write ./a => deny
         db.query:: write sql:insert => deny
         mail.send:: send to:c@b.example => deny
         evil.tool:: write => deny
         read /etc/hosts => deny
         exec `cargo run` => deny",
    );
}
