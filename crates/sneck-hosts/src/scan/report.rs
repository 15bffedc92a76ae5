use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{RULES, ScanFinding};
use crate::shown;

const NOT_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

impl ScanFinding {
    fn text(&self) -> String {
        match &self.place.server {
            Some(server) => format!("`{server}`: {}", self.message),
            None => self.message.clone(),
        }
    }

    pub fn to_json(&self) -> Value {
        json!({
            "rule": self.rule.id,
            "level": self.rule.level,
            "file": self.place.file.to_string_lossy(),
            "line": self.place.line,
            "server": self.place.server,
            "message": self.message,
        })
    }

    /// Code scanning services want a path from the checkout's root.
    fn uri(&self) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        let path = self.place.file.strip_prefix(here).unwrap_or(&self.place.file);
        let scheme = if path.is_absolute() { "file://" } else { "" };
        format!("{scheme}{}", utf8_percent_encode(&path.to_string_lossy(), NOT_IN_PATH))
    }
}

impl fmt::Display for ScanFinding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, line) = (shown::path(&self.place.file), self.place.line);
        write!(out, "{file}:{line}: {} [{}] {}", self.rule.level, self.rule.id, self.text())
    }
}

/// A SARIF 2.1.0 log.
pub fn sarif(findings: &[ScanFinding]) -> Value {
    let rules = RULES.map(|rule| {
        json!({
            "id": rule.id,
            "shortDescription": { "text": rule.summary },
            "defaultConfiguration": { "level": rule.level },
        })
    });
    let results = findings.iter().map(|finding| {
        // In SARIF, brackets make a link.
        let text = finding.text().replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
        json!({
            "ruleId": finding.rule.id,
            "level": finding.rule.level,
            "message": { "text": text },
            "locations": [{ "physicalLocation": {
                "artifactLocation": { "uri": finding.uri() },
                "region": { "startLine": finding.place.line },
            } }],
        })
    });
    let driver = json!({ "name": "sneck", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "results": results.collect::<Vec<_>>() }],
    })
}
