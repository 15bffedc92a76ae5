use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sneck_catalog::{AGENTS, Hooks};

use crate::agents;
use crate::document::{Document, FileFormat};
use crate::hook_entries::{self, entries};
use crate::invocation::Invocation;
use crate::servers::{Wrapping, servers, unwrap_all, wrap_all};

fn invocation() -> Invocation {
    Invocation { binary: "/opt/my bin/sneck".into(), home: "/h".into(), home_is_default: false }
}

fn wrap(document: &mut Document) -> Vec<String> {
    let wrapping =
        Wrapping { invocation: &invocation(), agent: None, default_agent: "a", allowed_tools: &[] };
    wrap_all(document, &wrapping, |_| true).unwrap()
}

/// The text as people and their editors save it.
fn savings(text: &str) -> [String; 4] {
    [text.into(), text.replace('\n', "\r\n"), format!("\u{feff}{text}"), text.trim_end().into()]
}

fn assert_wraps_and_unwraps(format: FileFormat, text: &str) {
    let original = Document::parse(format, text).unwrap();
    let mut document = original.clone();
    assert_eq!(wrap(&mut document), ["demo"], "{text}");
    let prefix = "/opt/my bin/sneck|--home|/h|serve|--agent|a|--server-name|demo|";
    let passed = if text.contains("${input:key}") { "--allow-env|KEY|" } else { "" };
    let own = servers(&original)[0].words().join("|");
    assert_eq!(servers(&document)[0].words().join("|"), format!("{prefix}{passed}--|{own}"));
    let once = document.contents();
    assert!(wrap(&mut document).is_empty() && document.contents() == once);
    assert!(!text.contains("\r\n") || !once.replace("\r\n", "").contains('\n'), "{once:?}");
    unwrap_all(&mut document, Some(&original), |_| true).unwrap();
    assert_eq!(document.contents(), text, "by way of {once}");
}

fn assert_hooks_come_and_go(agent: &str, text: &str) {
    let hooks = Hooks { version: None, ..*agents::named(agent).unwrap().hooks.as_ref().unwrap() };
    let original = Document::parse(FileFormat::of(Path::new(hooks.file)), text).unwrap();
    let command = hook_entries::command(&invocation(), &hooks, "a").unwrap();
    let mut document = original.clone();
    hook_entries::install(&mut document, &hooks, &command).unwrap();
    let once = document.contents();
    assert_eq!(entries(&document).len(), hooks.events().count(), "{once}");
    assert!(hook_entries::install(&mut document, &hooks, &command).unwrap().is_empty(), "{once}");
    hook_entries::uninstall(&mut document, Some(&original)).unwrap();
    assert_eq!(document.contents(), text, "by way of {once}");
}

#[test]
fn every_agents_example_is_wrapped_hooked_and_restored_to_the_byte() {
    for agent in AGENTS {
        let format = FileFormat::of(Path::new(agent.servers[0]));
        for text in savings(agent.example) {
            assert_wraps_and_unwraps(format, &text);
            if agent.hooks.as_ref().is_some_and(|it| it.plugin.is_none())
                && format != FileFormat::Toml
            {
                assert_hooks_come_and_go(agent.name, &text);
            }
        }
    }
}

#[test]
fn other_layouts_are_restored_to_the_byte() {
    for (format, text) in [
        (FileFormat::Toml, "[mcp_servers]\ndemo = { command = \"x\" }\n"),
        (FileFormat::Toml, "[mcp_servers]\ndemo.command = \"x\" # é\ndemo.cwd = \"/\"\n"),
        (FileFormat::Toml, "[mcp_servers.demo]\ncommand = \"x\"\nargs = [\n  # why\n  \"a\",\n]\n"),
        (FileFormat::Yaml, "é: é\nmcp_servers:\n    demo:\n        command: x # why\n\nother: 1\n"),
        (FileFormat::Yaml, "---\nmcp_servers:\n  demo: {command: 'x', args: [a-b, \"c\"]}\n"),
        (
            FileFormat::Yaml,
            "mcp_servers:\n  demo:\n    command: ${HOME}/x\n    args:\n      - -y\n",
        ),
        (FileFormat::Json, "{\"mcp\": {\"servers\": {\"demo\": {\"command\": \"\\u0078\"}}}}\n"),
    ] {
        savings(text).iter().for_each(|text| assert_wraps_and_unwraps(format, text));
    }
    for text in ["a: 1 # why\n", "plugins: {}\nb: |\n  text\n", "b: |\n  text\n\n", "a:\n# end\n"] {
        for text in savings(text) {
            let original = Document::parse(FileFormat::Yaml, &text).unwrap();
            let mut document = original.clone();
            assert!(crate::plugins::list(&mut document).unwrap());
            assert!(crate::plugins::unlist(&mut document, Some(&original)).unwrap());
            assert_eq!(document.contents(), text);
        }
    }
}

#[test]
fn yaml_keys_without_a_value_are_filled_in() {
    let text = "mcp_servers:\n  demo:\n    command: x\n    args:\nhooks:\nlast: 1\n";
    let mut document = Document::parse(FileFormat::Yaml, text).unwrap();
    wrap(&mut document);
    document.add(&["hooks", "event"], "item".into(), true).unwrap();
    assert_eq!(servers(&document)[0].command(), ["x"]);
    assert_eq!(document.root.to_value()["hooks"]["event"][0], "item");
    assert_eq!(document.root.text("last"), Some("1"));
}

#[test]
fn what_wrapping_would_break_is_left_alone() {
    let text = "mcp_servers:\n  a: &base\n    command: x\n  b:\n    <<: *base\n  c: *base\n  \
                d:\n    command: npx -y server\n  e:\n    command: x\n    args: -v\n";
    let mut document = Document::parse(FileFormat::Yaml, text).unwrap();
    assert_eq!(servers(&document).iter().filter_map(|server| server.obstacle()).count(), 5);
    assert!(wrap(&mut document).is_empty());
}

#[test]
fn wrapping_again_moves_the_binary_and_keeps_the_users_options() {
    let text = r#"{"servers": {"demo": {"command": "/old/sneck",
        "args": ["serve", "--isolate", "--allow-tool=get_*", "--agent", "mine", "--", "x"]}}}"#;
    let mut document = Document::parse(FileFormat::Json, text).unwrap();
    wrap(&mut document);
    assert_eq!(
        servers(&document)[0].words().join(" "),
        "/opt/my bin/sneck --home /h serve --agent mine --server-name demo --allow-tool get_* \
         --isolate -- x"
    );
}

#[test]
fn a_broken_file_gives_its_line() {
    for (format, text) in [
        (FileFormat::Json, "{\n\"a\": 1\n\"b\": 2}"),
        (FileFormat::Toml, "a = 1\nb = \n"),
        (FileFormat::Yaml, "a: 1\nb: c: d\n"),
    ] {
        let error = Document::parse(format, text).unwrap_err().to_string();
        assert!(error.starts_with("line 2: "), "{error}");
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn comments_and_commas_anywhere_in_json_survive(
        gaps in prop::collection::vec(
            prop::sample::select(vec!["", " ", "\n", "\n\t", " // a, b\n", " /* ] */ "]), 40),
        trailing in prop::sample::select(vec!["", ","]),
    ) {
        let tokens = format!(
            r#"{{ "mcpServers" : {{ "demo" : {{ "command" : "x" , "args" : [ "a" {trailing} ] }} }} ,
               "hooks" : {{ "PreToolUse" : [ {{ "hooks" : [ ] }} {trailing} ] {trailing} }} }}"#
        );
        let text: String =
            tokens.split_whitespace().zip(&gaps).flat_map(|(token, gap)| [token, gap]).collect();
        assert_wraps_and_unwraps(FileFormat::Json, &text);
        assert_hooks_come_and_go("claude-code", &text);
    }

    #[test]
    fn no_text_makes_an_edit_panic(text in r#"(mcp_servers|hooks|command|args|a|é|[-:=&*|#\[\]{},."' \n]){0,40}"#) {
        for format in [FileFormat::Json, FileFormat::Toml, FileFormat::Yaml] {
            if let Ok(mut document) = Document::parse(format, &text) {
                let before = document.contents();
                if document.add(&["hooks", "event"], "item".into(), true).is_err() {
                    prop_assert_eq!(document.contents(), before);
                }
            }
        }
    }
}
