//! Shows what sneck makes of a server's tools, each called with all its arguments filled in.
//!
//! `cargo run -p sneck-describe --example survey -- FILE...`, where a file holds the `tools` array
//! of a `tools/list` result and is named after the server.

use std::error::Error;
use std::io::{Write, stdout};
use std::path::PathBuf;

use sneck_core::text::visible;
use sneck_core::{CallKind, Json, Surroundings, ToolName};
use sneck_describe::{ToolCall, ToolDefinition, describe, poison};
use sneck_shell::Programs;

fn main() -> Result<(), Box<dyn Error>> {
    let surroundings = Surroundings { cwd: "/project".into(), ..Surroundings::default() };
    let programs = Programs::builtin();
    for file in std::env::args_os().skip(1).map(PathBuf::from) {
        let server = file.file_stem().unwrap_or_default().to_string_lossy();
        let tools = Json::parse(std::fs::read_to_string(&file)?.trim_start_matches('\u{feff}'))?;
        for definition in tools.items() {
            let tool = ToolName::new(&*server, definition.text("name").unwrap_or_default());
            let call = ToolCall {
                tool: &tool,
                kind: CallKind::Tool,
                arguments: &sample("", definition.get("inputSchema").unwrap_or(&Json::Null)),
                definition: Some(&ToolDefinition::new(definition.clone())),
                corrected_effects: None,
            };
            let mut notes =
                Vec::from_iter(poison(definition).map(|why| format!("POISONED: {why}")));
            for effect in describe(&call, &surroundings, &programs) {
                let tags: String = effect.tags.iter().map(|tag| format!(" [{tag:?}]")).collect();
                notes.push(format!("{effect}{tags}"));
            }
            writeln!(stdout(), "{}", visible(&format!("{tool}: {}", notes.join(", "))))?;
        }
    }
    Ok(())
}

/// A value that fits the schema. A string is its own key, so that a target shows its origin.
fn sample(key: &str, schema: &Json) -> Json {
    let first = |keyword| schema.get(keyword).and_then(|choices| choices.items().first());
    if let Some(choice) = first("enum") {
        return choice.clone();
    }
    if let Some(inner) = first("anyOf").or_else(|| first("oneOf")) {
        return sample(key, inner);
    }
    match (schema.text("type"), schema.get("properties"), schema.get("items")) {
        (_, Some(members), _) => {
            let members = members.members().iter();
            Json::Object(members.map(|(key, member)| (key.clone(), sample(key, member))).collect())
        }
        (_, _, Some(item)) => Json::Array(vec![sample(key, item)]),
        (Some("number" | "integer"), ..) => Json::Number("1".into()),
        (Some("boolean"), ..) => Json::Bool(false),
        _ if key.to_ascii_lowercase().contains("url") => "https://example.com".into(),
        _ => key.into(),
    }
}
