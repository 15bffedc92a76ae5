use super::*;

const HOME: &str = "/home/dev";

#[test]
fn a_path_matches_itself_and_all_that_is_in_it() {
    for (pattern, path, expected) in [
        ("~/.aws", "/home/dev/.aws/sso/cache", true),
        ("~/.aws", "/home/developer/.aws", false),
        ("~/.aws", "/home/dev/.aws-notes", false),
        ("**/.env.*", "/p/api/.ENV.local", true),
        ("**/*.pem", "/p/é", false),
        ("**/.git/modules/**/hooks", "/p/.git/modules/a/b/hooks/x", true),
        ("**/.husky/*", "/p/.husky", false),
        ("/proc/*/environ", "/proc/1/environ", true),
        ("/etc/shadow", "/p/etc/shadow", false),
    ] {
        assert_eq!(matches(pattern, path, HOME), expected, "{pattern} {path}");
    }
}

#[test]
fn secrets_are_looked_for_in_stores_and_not_in_source() {
    for path in
        ["/home/dev/.m2/settings.xml", "/home/dev/.claude.json", "/p/prod.tfvars", "/p/token"]
    {
        assert!(may_hold_secrets(path, HOME), "{path}");
    }
    for path in ["/p/.env.example", "/home/dev/.ssh/known_hosts", "/p/token/lexer.go"] {
        assert!(!may_hold_secrets(path, HOME), "{path}");
    }
}

#[test]
fn a_checkout_in_an_agents_folder_is_judged_like_any_other() {
    assert!(instructs_later("/p/.claude/worktrees/a/claude.md") && instructs_later("/p/.claude/x"));
    assert!(!instructs_later("/p/.claude/worktrees/a/src/main.rs"));
}

#[test]
fn all_that_setup_changes_is_among_the_settings() {
    for agent in AGENTS {
        let hooks = agent.hooks.iter().flat_map(|it| it.trust.iter().chain([&it.file]));
        for path in agent.servers.iter().chain(hooks).map(|path| path.replace('~', HOME)) {
            assert!(agent.settings.iter().any(|pattern| matches(pattern, &path, HOME)), "{path}");
        }
    }
}

#[test]
fn no_tool_is_listed_twice() {
    let mut seen = std::collections::HashSet::new();
    for (_, names) in AGENTS.iter().flat_map(|agent| agent.tools) {
        names.split_whitespace().for_each(|name| assert!(seen.insert(name), "{name}"));
    }
}

#[test]
fn no_path_needs_more_than_the_catalogs_notation() {
    for path in credentials().chain(agent_settings()).chain(runs_later()).chain(agent_notes()) {
        let is_simple = |name: &str| name == "**" || name.matches('*').count() < 2;
        assert!(
            !path.contains(['{', ',', '[', '?', '"']) && path.split('/').all(is_simple),
            "{path}"
        );
    }
}
