//! What sneck would have asked and denied in recorded sessions. Nothing is run or stored.

mod events;
mod report;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sneck_core::{AbsPath, Effect, Json, ToolName, Verdict};
use sneck_engine::{SessionFiles, SessionView, command_text};
use sneck_flow::{Memory, Source};
use sneck_os::path::canonical;
use sneck_policy::{Grant, GrantScope};

use self::events::{Event, entries, events};
use self::report::{Interruption, Report};
use super::judge::{DryCall, Judge, Moment, Site};

struct Replay<'a, 'home> {
    judge: &'a Judge<'home>,
    agent: &'a str,
    /// Every question is taken to be answered with `--project`.
    grants: Vec<Grant>,
    /// A resumed session repeats the calls of the one before.
    seen: HashSet<String>,
    report: Report,
}

struct Session<'a> {
    file: &'a Path,
    site: Option<Site>,
    memory: Memory,
    files: SessionFiles,
    running: HashMap<String, (Source, Vec<Effect>)>,
    records: u64,
    branch: Option<String>,
}

/// `project` stands in for the directory in which each session began.
pub fn replay(
    files: &[PathBuf],
    judge: &Judge<'_>,
    agent: &str,
    project: Option<&Path>,
) -> Result<Report> {
    let mut in_order = Vec::new();
    for file in files {
        let mut times = entries(file)?.map_while(Result::ok).flatten();
        in_order.push((times.find_map(|entry| entry.text("timestamp").map(String::from)), file));
    }
    in_order.sort_by(|(left, _), (right, _)| left.cmp(right));
    let mut replay = Replay {
        judge,
        agent,
        grants: Vec::new(),
        seen: HashSet::new(),
        report: Report::default(),
    };
    for (_, file) in in_order {
        replay.session(file, project)?;
    }
    ensure!(replay.report.calls > 0, "there is no tool call of a Claude Code session in that");
    Ok(replay.report)
}

impl Replay<'_, '_> {
    fn session(&mut self, file: &Path, project: Option<&Path>) -> Result<()> {
        let mut session = Session {
            file,
            site: None,
            memory: Memory::new(sneck_core::random()?),
            files: SessionFiles::default(),
            running: HashMap::new(),
            records: 0,
            branch: None,
        };
        let (calls, questions) = (self.report.calls, self.report.questions);
        let (mut start, mut unread) = (None, 0);
        for entry in entries(file)? {
            let Some(entry) = entry? else {
                unread += 1;
                continue;
            };
            let cwd = entry.text("cwd").and_then(AbsPath::parse);
            start = start.or(cwd.clone());
            if let Some(branch) = entry.text("gitBranch") {
                session.branch = Some(branch.into());
            }
            for event in events(&entry) {
                session.records += 1;
                match event {
                    Event::Prompt(text) => session.memory.hear_user(session.records, text),
                    Event::Call { id, .. } if !id.is_empty() && !self.seen.insert(id.into()) => {}
                    Event::Call { id, tool, arguments } => {
                        self.enter(&mut session, project, start.as_ref(), cwd.as_ref())?;
                        self.call(&mut session, id, tool, arguments, entry.text("timestamp"))?;
                    }
                    Event::Result { id, content, is_error } => {
                        if let Some((source, effects)) = session.running.remove(id) {
                            session.memory.observe(&source, content);
                            session.files.note(&effects, !is_error);
                        }
                    }
                }
            }
        }
        if unread > 0 {
            tracing::warn!(
                "{}: lines that are not JSON were passed over: {unread}",
                file.display()
            );
        }
        if self.report.calls > calls {
            self.report.sessions += 1;
            self.report.sessions_unasked += u64::from(self.report.questions == questions);
        }
        Ok(())
    }

    /// As for a hook, the directory follows the agent's `cd` and the workspace stays.
    fn enter(
        &self,
        session: &mut Session<'_>,
        project: Option<&Path>,
        start: Option<&AbsPath>,
        cwd: Option<&AbsPath>,
    ) -> Result<()> {
        if session.site.is_none() {
            let recorded = start.map(sneck_os::path::native);
            session.site = Some(self.judge.site(project.or(recorded.as_deref()))?);
        }
        if let (Some(site), Some(cwd), None) = (&mut session.site, cwd, project) {
            let cwd = sneck_os::path::native(cwd);
            site.surroundings.cwd = sneck_os::path::portable(canonical(&cwd).unwrap_or(cwd));
        }
        Ok(())
    }

    fn call(
        &mut self,
        session: &mut Session<'_>,
        id: &str,
        tool: ToolName,
        arguments: &Json,
        time: Option<&str>,
    ) -> Result<()> {
        let Some(site) = &session.site else { return Ok(()) };
        let call = DryCall {
            agent: self.agent.into(),
            tool,
            arguments: arguments.clone(),
            findings: Vec::new(),
        };
        let view = SessionView { files: &session.files, ..SessionView::new(&session.memory) };
        let moment =
            Moment { session: None, branch: session.branch.as_deref(), grants: &self.grants };
        let evaluation = self.judge.judge_in(site, call, view, moment)?;
        let (action, decision) = (evaluation.action, evaluation.decision);
        session.memory.learn_written(&action, &site.surroundings);
        session.memory.note_given(&action);

        let command = command_text(&self.judge.policy, &action);
        let verdict = if decision.containable { Verdict::Contain } else { decision.verdict };
        self.report.count(verdict, command.is_some(), !decision.grants.is_empty());
        if verdict >= Verdict::Ask {
            let redacted = |text: &str| session.memory.redactor().text(text).into_string();
            let effect = decision.effect.and_then(|at| action.effects.get(at));
            let what = command.or(effect.map(Effect::to_string)).unwrap_or_default();
            self.report.interruptions.push(Interruption {
                file: session.file.display().to_string(),
                time: time.map(String::from),
                verdict,
                rule: decision.rule,
                tool: action.tool.to_string(),
                call: redacted(&what),
                reason: redacted(&decision.reason),
            });
            let scope = GrantScope::Project(site.surroundings.main_project().clone());
            let kinds = evaluation.answers.kinds.into_iter();
            self.grants.extend(kinds.map(|kind| Grant { scope: scope.clone(), kind }));
        }
        // It did run, so what follows has seen its result.
        if let Some(inspection) = evaluation.inspection {
            let source = session.memory.admit(session.records, inspection);
            session.files.note(&action.effects, false);
            session.running.insert(id.into(), (source, action.effects));
        }
        Ok(())
    }
}
