//! Claude Code's transcripts: one JSON object on each line.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sneck_core::{Json, ToolName};
use sneck_hosts::hook::event::is_relayed;
use sneck_proto::MAX_MESSAGE_BYTES;

pub enum Event<'a> {
    Prompt(&'a str),
    Call { id: &'a str, tool: ToolName, arguments: &'a Json },
    Result { id: &'a str, content: &'a Json, is_error: bool },
}

/// Each line that is JSON, or `None` for one that is not. Blank lines are left out.
pub fn entries(path: &Path) -> Result<impl Iterator<Item = Result<Option<Json>>>> {
    let unreadable = || format!("cannot read {}", path.display());
    let file = File::open(path).with_context(unreadable)?;
    let mut input = BufReader::new(file);
    let mut next = move || -> Result<Option<Option<Json>>> {
        loop {
            let mut line = Vec::new();
            let limit = MAX_MESSAGE_BYTES as u64 + 1;
            if input.by_ref().take(limit).read_until(b'\n', &mut line)? == 0 {
                return Ok(None);
            }
            ensure!(line.len() <= MAX_MESSAGE_BYTES, "a line is over the limit of 64 MiB");
            let text = String::from_utf8_lossy(&line);
            let text = text.trim_start_matches('\u{feff}').trim();
            if !text.is_empty() {
                return Ok(Some(Json::parse(text).ok()));
            }
        }
    };
    Ok(std::iter::from_fn(move || next().with_context(unreadable).transpose()))
}

pub fn events(entry: &Json) -> Vec<Event<'_>> {
    // A subagent's turns are reported as progress.
    let inner = entry.get("data").filter(|data| data.text("type") == Some("agent_progress"));
    let turn = inner.and_then(|data| data.get("message")).unwrap_or(entry);
    let Some(content) = turn.get("message").and_then(|message| message.get("content")) else {
        return Vec::new();
    };
    let is_set = |key| entry.get(key).and_then(Json::as_bool) == Some(true);
    let is_persons = inner.is_none()
        && entry.text("type") == Some("user")
        && !["isSidechain", "isMeta", "isCompactSummary"].into_iter().any(is_set);
    let prompt = |text| Some(Event::Prompt(text)).filter(|_| is_persons && !is_relayed(text));
    let blocks = content.items().iter().filter_map(|block| match block.text("type")? {
        "text" => prompt(block.text("text")?),
        "tool_use" => Some(Event::Call {
            id: block.text("id").unwrap_or_default(),
            tool: tool_name(block.text("name")?),
            arguments: block.get("input")?,
        }),
        "tool_result" => Some(Event::Result {
            id: block.text("tool_use_id")?,
            content: block.get("content")?,
            is_error: block.get("is_error").and_then(Json::as_bool) == Some(true),
        }),
        _ => None,
    });
    blocks.chain(content.as_str().and_then(prompt)).collect()
}

fn tool_name(name: &str) -> ToolName {
    let parts = name.strip_prefix("mcp__").and_then(|name| name.split_once("__"));
    let (server, tool) = parts.unwrap_or((ToolName::NATIVE, name));
    ToolName::new(server, tool)
}
