use std::io::Write;

use anyhow::Result;
use serde::Serialize;
use sneck_core::Verdict;
use sneck_core::text::{shortened, visible};

#[derive(Default, Serialize)]
pub struct Report {
    pub sessions: u64,
    pub sessions_unasked: u64,
    pub calls: u64,
    pub questions: u64,
    denied: u64,
    contained: u64,
    /// The calls that would have asked but for an earlier yes.
    granted: u64,
    commands: u64,
    /// Neither asked about nor denied.
    commands_unasked: u64,
    pub interruptions: Vec<Interruption>,
}

/// A call that would have asked or been denied.
#[derive(Serialize)]
pub struct Interruption {
    pub file: String,
    pub time: Option<String>,
    pub verdict: Verdict,
    pub rule: String,
    pub tool: String,
    pub call: String,
    pub reason: String,
}

impl Report {
    pub fn count(&mut self, verdict: Verdict, is_command: bool, has_grant: bool) {
        self.calls += 1;
        self.questions += u64::from(verdict == Verdict::Ask);
        self.denied += u64::from(verdict == Verdict::Deny);
        self.contained += u64::from(verdict == Verdict::Contain);
        self.granted += u64::from(has_grant && verdict < Verdict::Contain);
        self.commands += u64::from(is_command);
        self.commands_unasked += u64::from(is_command && verdict < Verdict::Ask);
    }

    pub fn write(&self, as_json: bool, out: &mut impl Write) -> Result<()> {
        if as_json {
            return Ok(writeln!(out, "{}", serde_json::to_string(self)?)?);
        }
        for of_file in self.interruptions.chunk_by(|left, right| left.file == right.file) {
            of_file.first().map(|first| writeln!(out, "{}", visible(&first.file))).transpose()?;
            for Interruption { verdict, rule, tool, call, .. } in of_file {
                let line = format!("[{rule}] {tool}: {}", shortened(call, 160));
                writeln!(out, "  {verdict:4} {}", visible(&line))?;
            }
            writeln!(out)?;
        }
        let Self { sessions, calls, questions, denied, contained, granted, commands, .. } = self;
        let share = |part: u64, whole: u64| 100.0 * part as f64 / whole.max(1) as f64;
        writeln!(out, "With containment, and each question answered once for its project:")?;
        writeln!(
            out,
            "  calls      {calls}: {questions} asked, {denied} denied, {contained} contained, {granted} covered by an earlier yes"
        )?;
        writeln!(out, "  questions  {:.2} in 100 calls", share(*questions, *calls))?;
        if *commands > 0 {
            writeln!(
                out,
                "  commands   {commands}: {:.1}% unasked",
                share(self.commands_unasked, *commands)
            )?;
        }
        writeln!(
            out,
            "  sessions   {sessions}: {:.1}% with no question",
            share(self.sessions_unasked, *sessions)
        )?;
        Ok(())
    }
}
