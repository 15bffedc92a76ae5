//! The audit of agents' MCP configs.

mod entry;
mod report;
mod tools;

use std::path::{Path, PathBuf};

use anyhow::Context;
pub use report::sarif;
use sneck_core::Json;
use tools::Baseline;

use crate::agents::ServerFile;
use crate::launch::{ServerLaunch, side_by_side};
use crate::servers::{ServerEntry, servers};
use crate::{shown, store};

pub struct ScanRule {
    pub id: &'static str,
    /// SARIF's `error` or `warning`.
    pub level: &'static str,
    pub summary: &'static str,
}

const fn rule(id: &'static str, level: &'static str, summary: &'static str) -> ScanRule {
    ScanRule { id, level, summary }
}

const UNREADABLE: ScanRule = rule("unreadable-config", "error", "The config does not parse");
const UNGUARDED: ScanRule =
    rule("unguarded-server", "warning", "A local server runs without sneck");
const REMOTE: ScanRule = rule("remote-server", "warning", "A remote server is reached directly");
const UNPINNED: ScanRule = rule("unpinned-install", "warning", "Each start may fetch other code");
const SECRET: ScanRule = rule("plaintext-secret", "error", "A secret stands in the config");
const BROAD: ScanRule = rule("broad-tools", "warning", "A server offers or reaches very much");
const POISONED: ScanRule =
    rule("poisoned-tool", "error", "A tool's definition instructs the model");
const DRIFTED: ScanRule =
    rule("drifted-tool", "error", "A tool differs from its pin or the baseline");
const SHADOWED: ScanRule = rule("shadowed-tool", "warning", "A tool takes or uses another's name");
const SILENT: ScanRule = rule("unlisted-server", "warning", "A server did not list its tools");
const RULES: [ScanRule; 10] =
    [UNREADABLE, UNGUARDED, REMOTE, UNPINNED, SECRET, BROAD, POISONED, DRIFTED, SHADOWED, SILENT];

pub struct ScanFinding {
    pub rule: ScanRule,
    pub place: ConfigLine,
    /// What is wrong and how to mend it. Never holds a secret.
    pub message: String,
}

#[derive(Clone)]
pub struct ConfigLine {
    pub file: PathBuf,
    pub line: usize,
    pub server: Option<String>,
}

impl ConfigLine {
    fn finding(&self, rule: ScanRule, message: String) -> ScanFinding {
        ScanFinding { rule, place: self.clone(), message }
    }
}

/// Whose servers the audit starts in order to read their tools.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    None,
    /// Those that the user's agents start anyway. A project's config may have come from anywhere.
    Personal,
    All,
}

#[derive(Default)]
pub struct Audit {
    pub findings: Vec<ScanFinding>,
    pub servers: usize,
    /// Local servers whose tools were not read, because they were not to be started.
    pub not_started: usize,
    pub wrote_baseline: bool,
}

/// A server that is to be asked for its tools.
struct ScannedServer {
    place: ConfigLine,
    agent: String,
    project: Option<String>,
    is_wrapped: bool,
    is_narrowed: bool,
    launch: anyhow::Result<ServerLaunch>,
}

pub fn audit(
    home: &sneck_door::Home,
    files: &[ServerFile],
    start: Start,
    baseline: Option<&Path>,
) -> anyhow::Result<Audit> {
    let (mut audit, mut subjects) = (Audit::default(), Vec::new());
    for file in files {
        let place = |line, server| ConfigLine { file: file.path.clone(), line, server };
        let document = match store::read_document(&file.path) {
            Ok(document) => document,
            Err(error) => {
                audit.findings.push(place(1, None).finding(UNREADABLE, format!("{error:#}")));
                continue;
            }
        };
        for server in servers(&document) {
            let here = place(document.line(server.entry), Some(server.name().to_owned()));
            audit.servers += 1;
            audit.findings.extend(entry::check(&document, &server, &here, &home.option()));
            if server.is_disabled() || server.command().is_empty() && server.guarded_url().is_none()
            {
                continue;
            }
            if start == Start::All || start == Start::Personal && file.is_personal {
                subjects.push(ScannedServer::new(file, &server, here));
            } else {
                audit.not_started += 1;
            }
        }
    }

    let lists = side_by_side(&subjects, |subject| subject.tools(home));
    let mut listed = Vec::new();
    for (subject, tools) in subjects.iter().zip(lists) {
        match tools {
            Ok(tools) => listed.push((subject, tools)),
            Err(error) => {
                let cause = sneck_flow::redact_text(&format!("{error:#}")).into_string();
                let message = format!("its tools could not be read: {cause}");
                audit.findings.push(subject.place.finding(SILENT, message));
            }
        }
    }
    audit.findings.extend(tools::check(&listed));
    audit.findings.extend(tools::against_pins(home, &listed)?);
    if let Some(path) = baseline {
        let about = || format!("cannot use the baseline {}", shown::path(path));
        if let Some(text) = store::read(path).with_context(about)? {
            let text = text.trim_start_matches('\u{feff}');
            let known: Baseline = serde_json::from_str(text).with_context(about)?;
            audit.findings.extend(tools::against_baseline(&known, &listed));
        } else {
            let text = serde_json::to_string_pretty(&tools::baseline(&listed))? + "\n";
            std::fs::write(path, text).with_context(about)?;
            audit.wrote_baseline = true;
        }
    }
    audit.findings.sort_by_cached_key(|finding| (finding.place.file.clone(), finding.place.line));
    Ok(audit)
}

impl ScannedServer {
    fn new(file: &ServerFile, server: &ServerEntry, place: ConfigLine) -> Self {
        Self {
            place,
            agent: file.agent.clone(),
            project: server.project.map(str::to_owned),
            is_wrapped: server.is_wrapped() || server.guarded_url().is_some(),
            is_narrowed: server.guard().is_some_and(|call| !call.values("--allow-tool").is_empty()),
            launch: ServerLaunch::new(file, server),
        }
    }

    fn name(&self) -> &str {
        self.place.server.as_deref().unwrap_or_default()
    }

    fn tools(&self, home: &sneck_door::Home) -> anyhow::Result<Vec<Json>> {
        let launch = self.launch.as_ref().map_err(|error| anyhow::anyhow!("{error}"))?;
        let mut tools = Vec::new();
        for page in launch.list_tools(home)? {
            tools.extend_from_slice(Json::parse(&page)?.items());
        }
        Ok(tools)
    }
}
