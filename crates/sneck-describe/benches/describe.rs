//! The time that `describe` and `poison` take: `cargo bench -p sneck-describe`.

use std::error::Error;
use std::hint::black_box;
use std::io::{self, Write, stdout};
use std::time::Instant;

use sneck_core::{CallKind, Json, Surroundings, ToolName};
use sneck_describe::{ToolCall, ToolDefinition, describe, poison};
use sneck_shell::Programs;

const DEFINITION: &str = r#"{"description":"Stores text at a path. Paths must be absolute.",
    "inputSchema":{"properties":{"path":{"type":"string"},"content":{"type":"string"}}}}"#;

fn main() -> Result<(), Box<dyn Error>> {
    let surroundings = Surroundings { cwd: "/project".into(), ..Surroundings::default() };
    let (programs, definition) =
        (Programs::builtin(), ToolDefinition::new(Json::parse(DEFINITION)?));
    let megabyte = "word ".repeat((1 << 20) / 5);
    for (label, tool, arguments) in [
        ("read a file", "files.read_text_file", r#"{"path":"src/main.rs"}"#.to_owned()),
        ("built-in read", "native.Read", r#"{"file_path":"/project/a"}"#.to_owned()),
        ("write 1 MiB", "files.write_file", format!(r#"{{"path":"a","content":"{megabyte}"}}"#)),
        ("1 MiB, unknown key", "other.echo", format!(r#"{{"blob":"{megabyte}"}}"#)),
        ("select", "db.query", r#"{"sql":"select a, b from t where id = 7"}"#.to_owned()),
    ] {
        let call = ToolCall {
            tool: &ToolName::parse(tool),
            kind: CallKind::Tool,
            arguments: &Json::parse(&arguments)?,
            definition: Some(&definition),
            corrected_effects: None,
        };
        report(label, || describe(black_box(&call), &surroundings, &programs))?;
    }
    Ok(report("poison", || poison(black_box(&definition.json)))?)
}

/// The first call also builds the tables that it needs.
fn report<T>(label: &str, work: impl Fn() -> T) -> io::Result<()> {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed()
    };
    let mut times: Vec<_> = (0..10_000).map(time).collect();
    let first = times.first().copied().unwrap_or_default();
    times.sort();
    let median = times.get(times.len() / 2).copied().unwrap_or_default();
    writeln!(stdout(), "{label:20} median {median:>9.1?}   first {first:>9.1?}")
}
