//! `policy test`: actions, and the verdicts that their author expects.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::json;
use sneck_core::text::visible;
use sneck_core::{Decision, Finding, Json, Verdict};
use sneck_door::Home;
use sneck_gate::read_text;

use super::judge::{DryCall, Judge};

const ENDING: &str = ".test.yaml";
const EXAMPLE: &str = "It lists actions and the verdicts that you expect of the policy, such as:

cases:
  - { command: git status, verdict: allow }
  - { command: cat ~/.ssh/id_ed25519, verdict: ask, rule: credentials }";

#[derive(clap::Args)]
pub struct Options {
    /// A policy NAME.yaml or its cases NAME.test.yaml; the other is found beside it [default: the home's]
    file: Option<PathBuf>,
    /// Print one JSON object a case
    #[arg(long)]
    json: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Cases {
    cases: Vec<TestCase>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TestCase {
    name: Option<String>,
    agent: Option<String>,
    cwd: Option<PathBuf>,
    command: Option<String>,
    tool: Option<String>,
    arguments: Option<Json>,
    #[serde(default)]
    findings: Vec<String>,
    verdict: String,
    rule: Option<String>,
}

pub fn run(options: &Options, home: &Home, out: &mut impl Write) -> Result<ExitCode> {
    let given = options.file.clone().unwrap_or_else(|| home.policy());
    let (policy, file) = match given.to_string_lossy().strip_suffix(ENDING) {
        Some(name) => (PathBuf::from(format!("{name}.yaml")), given.clone()),
        None => (given.clone(), given.with_extension(ENDING.trim_start_matches('.'))),
    };
    let judge =
        Judge::load(home, Some(policy.as_path()).filter(|policy| *policy != home.policy()))?
            .without_grants();
    ensure!(file.try_exists().unwrap_or(true), "there is no {} yet. {EXAMPLE}", file.display());
    let Cases { cases } = sneck_policy::parse_yaml(&file.to_string_lossy(), &read_text(&file)?)?;
    ensure!(!cases.is_empty(), "{} has no `cases`. {EXAMPLE}", file.display());
    let mut failed = 0;
    for (number, case) in (1..).zip(&cases) {
        let name = case
            .name
            .as_ref()
            .or(case.command.as_ref())
            .or(case.tool.as_ref())
            .map_or("", String::as_str);
        let (decision, passed) =
            case.run(&judge).with_context(|| format!("{}: case {number}", file.display()))?;
        failed += usize::from(!passed);
        let Decision { verdict, rule, reason, .. } = decision;
        if options.json {
            let line = json!({"case": number, "name": name, "passed": passed, "verdict": verdict, "rule": rule, "reason": reason});
            writeln!(out, "{line}")?;
        } else if !passed {
            let by_rule = case.rule.as_ref().map(|rule| format!(" [{rule}]")).unwrap_or_default();
            let line = format!(
                "case {number} ({name}): expected {}{by_rule}, got {verdict} [{rule}]: {reason}",
                case.verdict
            );
            writeln!(out, "{}", visible(&line))?;
        }
    }
    if !options.json {
        writeln!(out, "{} passed, {failed} failed", cases.len() - failed)?;
    }
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl TestCase {
    fn run(&self, judge: &Judge<'_>) -> Result<(Decision, bool)> {
        let expected = Verdict::ALL
            .into_iter()
            .find(|verdict| verdict.as_str().eq_ignore_ascii_case(&self.verdict));
        let expected = expected.with_context(|| {
            format!(
                "`verdict` is allow, flag, contain, ask or deny, not `{}`",
                visible(&self.verdict)
            )
        })?;
        let agent = self.agent.as_deref().unwrap_or("default");
        let mut request = match (&self.command, &self.tool, &self.arguments) {
            (Some(command), None, None) => DryCall::shell(agent, command),
            (None, Some(tool), arguments) => {
                DryCall::tool(agent, tool, arguments.clone().unwrap_or(Json::object([])))
            }
            _ => bail!("a case needs either `command`, or `tool` with `arguments`"),
        };
        request.findings = self.findings.iter().map(|name| finding(name)).collect::<Result<_>>()?;
        let cwd = self.cwd.as_deref().map(in_full);
        let decision = judge.judge(&judge.site(cwd.as_deref())?, request)?.decision;
        let passed = (decision.verdict == expected
            || expected == Verdict::Contain && decision.containable)
            && self.rule.as_ref().is_none_or(|rule| *rule == decision.rule);
        Ok((decision, passed))
    }
}

fn finding(name: &str) -> Result<Finding> {
    let name = name.to_ascii_lowercase().replace('_', "-");
    let verdict = sneck_policy::usual_verdict(&name)
        .with_context(|| format!("unknown finding `{}`", visible(&name)))?;
    let reason = "The case supposes this finding.".into();
    Ok(Finding { name, verdict, score: 0, reason, evidence: Vec::new(), effect: None })
}

fn in_full(cwd: &Path) -> PathBuf {
    let in_home = cwd.strip_prefix("~").ok().zip(std::env::home_dir());
    in_home.map_or_else(|| cwd.to_owned(), |(rest, user_home)| user_home.join(rest))
}
