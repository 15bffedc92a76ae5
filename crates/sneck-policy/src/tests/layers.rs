use super::*;

#[test]
fn a_sandbox_gets_what_both_layers_allow() {
    let policy = layered(
        "sandbox: { a: { allow_hosts: ['*.example.com'], allow_write: [/srv/a], allow_env: ['A_*'] } }",
        "sandbox: { a: { allow_hosts: [api.example.com, b.example], allow_write: [/srv], allow_env: [A_KEY, B] } }",
    );
    let allowed = policy.sandbox("a").unwrap();
    assert_eq!(allowed.hosts, ["api.example.com".parse().unwrap()]);
    assert_eq!([allowed.write, allowed.variables], [["/srv/a"], ["A_KEY"]]);
}

#[test]
fn the_stricter_setting_holds_and_the_user_chooses_how_long_to_wait() {
    let strict = "flow: { redact_results: true }\nhooks: { skip_host_prompt: false }\n";
    let policy = layered(
        &format!("{strict}approvals: {{ wait: 1m, expire: 5m }}"),
        "flow: { redact_results: false }\nhooks: { skip_host_prompt: true }\napprovals: { wait: 0s, expire: 1h }",
    );
    let expected = super::policy(&format!("{strict}approvals: {{ wait: 0s, expire: 5m }}"));
    assert_eq!(policy.settings(), expected.settings());
}

#[test]
fn trust_holds_unless_another_layer_relies_on_its_absence() {
    let tags = |team| {
        layered(team, "tools: { a.b: { tags: [trusted] } }")
            .correction(&ToolName::parse("a.b"))
            .tags
    };
    assert_eq!(tags("rules: [{ verdict: deny, findings: [credentials] }]"), ["trusted"]);
    assert_eq!(tags("tools: { 'a.*': { tags: [untrusted] } }"), ["untrusted"]);
    assert!(tags("rules: [{ verdict: deny, findings: [untrusted-destination] }]").is_empty());
}
