use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use sneck_door::Home;
use sneck_hosts::agents::{ServerFile, server_files};
use sneck_hosts::scan::{self, Start};

use super::{say, status};

#[derive(clap::Args)]
pub struct Scan {
    /// Configs to audit [default: every agent's, and this project's]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The same as FILE
    #[arg(long = "config", value_name = "FILE")]
    configs: Vec<PathBuf>,
    /// Start all servers and compare their tools with this file, which is written if it is missing
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Also start the servers of projects' configs and of named files, to read their tools
    #[arg(long)]
    start: bool,
    /// Start no server, not even those in your own agents' settings
    #[arg(long, conflicts_with_all = ["start", "baseline"])]
    no_start: bool,
    /// How to print the findings
    #[arg(long, default_value = "text")]
    format: ScanFormat,
    /// Short for --format json: one finding a line
    #[arg(long, conflicts_with_all = ["format", "sarif"])]
    json: bool,
    /// Short for --format sarif
    #[arg(long, conflicts_with = "format")]
    sarif: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ScanFormat {
    Text,
    Json,
    Sarif,
}

impl Scan {
    pub fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let named = self.files.iter().chain(&self.configs).map(|path| ServerFile::named(path));
        let mut files = named.collect::<anyhow::Result<Vec<_>>>()?;
        if files.is_empty() {
            files = sneck_catalog::AGENTS.iter().flat_map(server_files).collect();
        }
        let start = match (self.no_start, self.start || self.baseline.is_some()) {
            (true, _) => Start::None,
            (_, true) => Start::All,
            _ => Start::Personal,
        };
        let audit = scan::audit(home, &files, start, self.baseline.as_deref())?;
        if audit.not_started > 0 && start == Start::Personal {
            tracing::warn!(
                "servers whose tools were not read: {}; --start runs their commands to read them",
                audit.not_started
            );
        }
        if let Some(path) = self.baseline.filter(|_| audit.wrote_baseline) {
            tracing::info!("wrote the baseline {}", path.display());
        }
        let (mut out, findings) = (io::stdout(), &audit.findings);
        match (self.format, self.json, self.sarif) {
            (ScanFormat::Json, ..) | (_, true, _) => {
                findings.iter().try_for_each(|finding| writeln!(out, "{}", finding.to_json()))?;
            }
            (ScanFormat::Sarif, ..) | (.., true) => writeln!(out, "{:#}", scan::sarif(findings))?,
            (ScanFormat::Text, ..) => {
                findings.iter().try_for_each(|finding| say(finding.to_string()))?;
                let (configs, servers, count) = (files.len(), audit.servers, findings.len());
                say(format!("configs: {configs}, servers: {servers}, findings: {count}"))?;
            }
        }
        Ok(status(findings.is_empty()))
    }
}
