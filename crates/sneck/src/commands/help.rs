//! The first screen of help: the everyday commands, then the others by job.

use std::fmt::Write;

use clap::builder::StyledStr;

const EVERYDAY: &str = "demo setup doctor approvals approve deny log diff undo check dashboard";
const JOBS: [(&str, &str); 9] = [
    ("Pause agents", "freeze resume status stop gate"),
    ("Set rules", "policy grants team"),
    ("Guard MCP servers", "serve hub register unregister pins scan login logout mcp"),
    ("Isolate", "run outside secret system"),
    ("Limit spending", "router spend"),
    ("Share less code", "index select"),
    ("Audit", "verify export prove checkpoint keygen otlp"),
    ("Look after the log", "backup restore recover compact retention encryption"),
    ("Integrate", "hook completions man"),
];

/// clap can only list commands in one run.
pub fn grouped(definition: clap::Command) -> clap::Command {
    let mut text = StyledStr::new();
    match write(&mut text, &definition) {
        Ok(()) => definition.override_help(text),
        Err(_) => definition,
    }
}

fn write(out: &mut StyledStr, definition: &clap::Command) -> std::fmt::Result {
    let styles = definition.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let about = |command: &clap::Command| command.get_about().cloned().unwrap_or_default();
    writeln!(out, "{}\n", about(definition))?;
    writeln!(out, "{header}Usage:{header:#} {literal}sneck{literal:#} [OPTIONS] [COMMAND]")?;
    writeln!(out, "Alone, it says what is guarded, what waits for you and what to do next.\n")?;
    writeln!(out, "{header}Everyday commands:{header:#}")?;
    for command in EVERYDAY.split(' ').filter_map(|name| definition.find_subcommand(name)) {
        writeln!(out, "  {literal}{:11}{literal:#}{}", command.get_name(), about(command))?;
    }
    writeln!(out, "\n{header}More commands{header:#} (`sneck help COMMAND` explains each):")?;
    for (job, names) in JOBS {
        writeln!(out, "  {job:20}{literal}{names}{literal:#}")?;
    }
    writeln!(out, "\n{header}Options:{header:#} --home DIR, --log-format FORMAT, --help, --version")
}
