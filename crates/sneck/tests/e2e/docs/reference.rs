//! Writes `docs/reference` from the binary's help and its policy schema.

use std::collections::{BTreeMap, VecDeque};
use std::fs;

use serde_json::Value;

use super::page::{anchor, root};
use super::{COLUMNS, commands};
use crate::support::Scratch;

const UPDATE: &str = "SNECK_UPDATE_DOCS=1 cargo test --test e2e docs::reference";

fn hold(file: &str, title: &str, body: &str) {
    let path = root().join("docs/reference").join(file);
    let text = format!("# {title}\n\n<!-- Generated: {UPDATE} -->\n\n{body}");
    if std::env::var_os("SNECK_UPDATE_DOCS").is_some() {
        fs::write(&path, &text).unwrap();
    }
    assert!(fs::read_to_string(path).is_ok_and(|it| it == text), "{file} is stale; run {UPDATE}");
}

fn wrapped(text: &str, indent: &str) -> String {
    let mut lines = vec![String::new()];
    for word in text.split_whitespace() {
        let line = lines.last_mut().unwrap();
        if line.is_empty() {
            line.push_str(word);
        } else if line.chars().count() + word.chars().count() < COLUMNS {
            line.extend([" ", word]);
        } else {
            lines.push(format!("{indent}{word}"));
        }
    }
    lines.join("\n") + "\n"
}

#[test]
fn of_commands_is_current() {
    let scratch = Scratch::new();
    let shared = scratch.run(&["stop", "-h"]).ok();
    let shared = &shared[shared.find("Options of every command").unwrap()..];
    let mut body = format!("```text\n{}\n{shared}```\n", scratch.run(&["--help"]).ok());
    for name in commands::listed(&scratch) {
        describe(&scratch, &[name.as_str()], &mut body);
    }
    hold("cli.md", "Commands", &body);
}

fn describe(scratch: &Scratch, path: &[&str], out: &mut String) {
    let [short, long] = ["-h", "--help"].map(|it| scratch.run(&[path, &[it]].concat()).ok());
    *out += &format!("\n#{} sneck {}\n", "#".repeat(path.len()), path.join(" "));
    for paragraph in long[..long.find("Usage:").unwrap()].trim().split("\n\n") {
        *out += &format!("\n{}", wrapped(&format!("{}.", paragraph.trim_end_matches('.')), ""));
    }
    let is_own =
        |line: &&str| !["-h, --help", "help  "].iter().any(|it| line.trim_start().starts_with(it));
    let sections = short[short.find("Usage:").unwrap()..].split("\n\n");
    let sections = sections
        .filter(|section| !section.starts_with("Options of every command"))
        .map(|section| Vec::from_iter(section.lines().filter(is_own).map(str::trim_end)).join("\n"))
        .filter(|section| section != "Options:");
    *out += &format!("\n```text\n{}\n```\n", Vec::from_iter(sections).join("\n\n"));
    for name in commands::subcommands(&short) {
        describe(scratch, &[path, &[name]].concat(), out);
    }
}

#[test]
fn of_the_policy_is_current() {
    let schema = Scratch::new().run(&["policy", "schema"]).ok();
    let schema: Value = serde_json::from_str(&schema).unwrap();
    let mut sections = Sections::default();
    sections.headings.insert("Matchers".into(), "Matchers".into());
    let mut body = wrapped(
        "Every key of `~/.sneck/policy.yaml`. The file is optional, and so is each key that is not \
         marked as required. [The policy](../policy.md) explains how rules decide.",
        "",
    );
    body += &format!("\n## Top level\n\n{}", sections.keys(&schema, "", &Value::Null));
    let matchers = &schema["definitions"]["Matchers"];
    while let Some(name) = sections.waiting.pop_front() {
        let (path, definition) = (sections.headings[&name].clone(), &schema["definitions"][&name]);
        let keys = sections.keys(definition, &format!("{path}."), &matchers["properties"]);
        body += &format!("\n## {path}\n\n{keys}");
    }
    body +=
        "\n## Matchers\n\nAll that are given must hold. Within a list, any one value will do.\n\n";
    body += &sections.keys(matchers, "", &Value::Null);
    hold("policy.md", "Policy keys", &body);
}

/// Each of the schema's definitions is headed by the path of the first key that takes it.
#[derive(Default)]
struct Sections {
    headings: BTreeMap<String, String>,
    waiting: VecDeque<String>,
}

impl Sections {
    fn keys(&mut self, object: &Value, prefix: &str, matchers: &Value) -> String {
        let keys = object["properties"].as_object().unwrap().iter();
        let (shared, own): (Vec<_>, Vec<_>) = keys.partition(|(key, it)| matchers[key] == **it);
        let mut text = String::new();
        for (key, schema) in own {
            let about = schema["description"].as_str();
            let about = about.unwrap_or_else(|| panic!("{prefix}{key} needs a doc comment"));
            let is_required =
                object["required"].as_array().is_some_and(|all| all.iter().any(|it| it == key));
            let required = if is_required { "required; " } else { "" };
            let value = self.value(schema, &format!("{prefix}{key}"));
            text += &wrapped(&format!("- **`{key}`** ({required}{value}): {about}"), "  ");
        }
        if !shared.is_empty() {
            text += "- Any of the [matchers](#matchers).\n";
        }
        text
    }

    fn value(&mut self, schema: &Value, path: &str) -> String {
        if let Some(reference) = schema["$ref"].as_str() {
            let name = reference.rsplit('/').next().unwrap();
            let heading = self.headings.entry(name.into()).or_insert_with(|| {
                self.waiting.push_back(name.into());
                path.into()
            });
            return format!("[these keys](#{})", anchor(heading));
        }
        if let Some(choices) = schema["anyOf"].as_array().or(schema["allOf"].as_array()) {
            return match choices.as_slice() {
                [one, many] if many["items"] == *one => {
                    format!("one or more: {}", self.value(one, path))
                }
                _ => {
                    let choices = choices.iter().filter(|it| it["type"] != "null");
                    Vec::from_iter(choices.map(|it| self.value(it, path))).join(", or ")
                }
            };
        }
        if let Some(values) = schema["enum"].as_array() {
            let words = values.iter().filter_map(Value::as_str).map(|word| format!("`{word}`"));
            return Vec::from_iter(words).join(", ");
        }
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("array") => format!("a list of {}", self.value(&schema["items"], path)),
            Some("object") => {
                let each = self.value(&schema["additionalProperties"], &format!("{path}.NAME"));
                format!("for each name, {each}")
            }
            Some("boolean") => "true or false".into(),
            Some("integer" | "number") => "a number".into(),
            _ => "text".into(),
        }
    }
}
