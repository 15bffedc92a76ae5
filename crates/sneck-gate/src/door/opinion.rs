//! Gets the judge's opinion on a call, between two evaluations of it.

use std::time::Duration;

use anyhow::Result;
use parking_lot::MutexGuard;
use sneck_core::Json;
use sneck_engine::Opinion;
use sneck_log::Reader;

use super::Door;
use super::evaluated::Evaluated;
use crate::intent::question;
use crate::session::SessionState;

/// For all the calls of one message. A hook waits 15 s for its answer.
const LONGEST_SILENCE: Duration = Duration::from_secs(12);

impl Door<'_> {
    /// Gives up the session's lock, which must be the last that is held.
    pub(super) fn opinion(
        &self,
        case: &Evaluated,
        state: MutexGuard<'_, SessionState>,
    ) -> Result<Opinion> {
        let mut prompts = Vec::new();
        for seq in &state.kept().user_prompts {
            prompts.extend(match state.prompt_texts.get(seq) {
                Some(text) => Some(text.clone()),
                None => self.logged_prompt(*seq)?,
            });
        }
        let judge = case.loaded.policy.settings().judge.as_ref();
        let Some(judge) = judge.filter(|_| !prompts.is_empty()) else {
            return Ok(Opinion::Missing("the user's prompt can no longer be read".into()));
        };
        let question = question(&prompts, &case.evaluation.action, &state.memory);
        drop(state);
        let left = LONGEST_SILENCE.saturating_sub(self.channel.received.elapsed());
        Ok(self.gate.judge.ask(judge, &question, judge.timeout.min(left)))
    }

    fn logged_prompt(&self, seq: u64) -> Result<Option<String>> {
        let reader = Reader::open(&self.gate.home.database())?;
        let body = reader.map(|reader| reader.body(seq)).transpose()?.flatten();
        Ok(body.and_then(|body| Some(Json::parse(&body).ok()?.as_str()?.to_owned())))
    }
}
