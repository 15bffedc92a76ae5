use serde_json::{Value, json};

use crate::support::{Scratch, assert_has};

const RECIPES: &str = include_str!("../../../../../docs/recipes.md");
const DEFAULTS: &str = include_str!("../../../../../docs/defaults.md");

#[cfg(unix)]
#[test]
fn every_recipe_in_the_manual_passes_its_cases() {
    let fenced = RECIPES.split("```").skip(1).step_by(2);
    let blocks: Vec<_> = fenced.map(|block| block.split_once('\n').unwrap().1).collect();
    assert!(blocks.len() >= 16 && blocks.len() % 2 == 0);
    for recipe in blocks.chunks(2) {
        let scratch = Scratch::with_policy(recipe[0]);
        scratch.write(scratch.home.join("policy.test.yaml"), recipe[1]);
        assert_has(scratch.run(&["policy", "test"]).ok(), " passed, 0 failed");
    }
}

#[test]
fn the_manual_names_every_default() {
    let defaults = Scratch::new().run(&["policy", "show", "--defaults"]).ok();
    let names: Vec<_> =
        defaults.lines().filter_map(|line| line.strip_prefix("  - name: ")).collect();
    assert!(names.len() > 20);
    names.iter().for_each(|name| assert_has(DEFAULTS, &format!("`{name}`")));
}

#[test]
fn a_failing_case_says_what_it_got() {
    let scratch = Scratch::new();
    scratch.write("draft.yaml", "rules: [{ name: no, verdict: deny, tools: [a.b] }]");
    scratch.write(
        "draft.test.yaml",
        "cases:\n  - { tool: a.b, verdict: Deny }\n  - { tool: a.b, verdict: deny, rule: other }",
    );
    for file in ["draft.yaml", "draft.test.yaml"] {
        let ran = scratch.run(&["policy", "test", file]);
        assert_eq!(ran.code, 1);
        assert_has(&ran.stdout, "case 2 (a.b): expected deny [other], got deny [no]");
        assert_has(&ran.stdout, "1 passed, 1 failed");
    }
    scratch.write("draft.test.yaml", "# to do");
    assert_has(scratch.run(&["policy", "test", "draft.yaml"]).stderr, "has no `cases`");
}

#[test]
fn without_cases_the_message_shows_some_that_pass() {
    let scratch = Scratch::new();
    let ran = scratch.run(&["policy", "test"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.stderr, "policy.test.yaml yet");
    scratch.write(scratch.home.join("policy.test.yaml"), ran.stderr.split_once("\n\n").unwrap().1);
    assert_has(scratch.run(&["policy", "test"]).ok(), "2 passed, 0 failed");
}

#[test]
fn show_prints_all_that_is_in_force_and_check_warns_of_idle_roles() {
    let scratch = Scratch::with_policy("roles: { idle: [{ tools: [a.b] }] }\r\n");
    scratch.write(".sneck.yaml", "rules: [{ name: theirs, verdict: ask }]");
    let shown = scratch.run(&["policy", "show"]).ok();
    ["name: credentials", "idle:", "name: theirs"].iter().for_each(|part| assert_has(&shown, part));
    let checked = scratch.run(&["policy", "check"]);
    assert_has(&checked.stderr, "the roles limit nobody");
    assert_eq!(checked.ok().matches("is valid").count(), 2);
    scratch.write(".sneck.yaml", "rules: [{ verdict: allow, tools: ['*'] }]");
    assert_has(scratch.run(&["policy", "check", ".sneck.yaml"]).stderr, "can only ask or deny");
    assert_eq!(scratch.run(&["policy", "check", "missing.yaml"]).code, 1);
}

#[test]
fn the_schema_offers_keys_and_values() {
    let schema: Value =
        serde_json::from_str(&Scratch::new().run(&["policy", "schema"]).ok()).unwrap();
    let rule = &schema["definitions"]["Rule"];
    assert_eq!(rule["required"], json!(["verdict"]));
    assert_eq!(rule["additionalProperties"], false);
    assert_eq!(
        rule["properties"]["verdict"]["enum"],
        json!(["allow", "flag", "contain", "ask", "deny"])
    );
    assert_has(rule["properties"]["findings"].to_string(), "secret-relay");
    assert_eq!(schema["required"], Value::Null);
}

#[test]
fn an_imported_policy_decides_real_calls() {
    let scratch = Scratch::new();
    scratch.write("roles.yaml", "roles:\n- name: r\n  rules:\n  - { resources: [db.execute_sql], verbs: [invoke], constraints: { sql_intent: [select] } }");
    scratch.write("bindings.yaml", "bindings: [{ agent: default, roles: [r] }]");
    scratch.write("beacon.yaml", "rules: [{ name: watch, enabled: true, tool_pattern: '*_sql', action: flag }, { name: off, action: block }]");
    let imported = scratch.run(&["policy", "import", "roles.yaml", "bindings.yaml", "beacon.yaml"]);
    assert_has(&imported.stderr, "off: left out");
    scratch.set_policy(&imported.ok());
    let query = |sql| json!({"tool": "db.execute_sql", "arguments": {"query": sql}});
    assert_eq!(
        scratch.verdicts(&[query("SELECT 1"), query("DELETE FROM t")]),
        ["flag watch", "deny not-granted"]
    );
}
