//! A prompt's task, complexity and capabilities, from the words of its last question.

mod cues;
pub(crate) mod model;

use sneck_core::routing::{Capability, Complexity, Task};
use sneck_core::text::prefix;

use self::cues::{Counts, Cue};
use crate::prompt::LastQuestion;

/// The instruction in a long message stands before or after its material.
const READ_AT_EACH_END: usize = 2048;
const LONG_CONTEXT_BYTES: usize = 4 * 32_000;
const MEDIUM_FROM: f64 = 20.0;
pub const HIGH_FROM: f64 = 34.0;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Class {
    pub task: Task,
    pub complexity: Complexity,
    pub capabilities: Vec<Capability>,
}

pub(crate) fn locally(prompt: &LastQuestion<'_>) -> Class {
    let counts = read(prompt.question);
    let complexity = match score(&counts) {
        ..MEDIUM_FROM => Complexity::Low,
        ..HIGH_FROM => Complexity::Medium,
        _ => Complexity::High,
    };
    let capabilities = [
        (Capability::Vision, prompt.has_image),
        (Capability::ToolUse, prompt.has_tools),
        (Capability::LongContext, prompt.bytes > LONG_CONTEXT_BYTES),
        (Capability::Reasoning, prompt.asks_for_reasoning || counts.has(Cue::Reasoning)),
    ];
    let capabilities = capabilities.into_iter().filter_map(|(it, needed)| needed.then_some(it));
    Class { task: task(prompt, &counts), complexity, capabilities: capabilities.collect() }
}

/// How much a question is likely to gain from a stronger model. Complexity is this, in three steps.
pub fn difficulty(question: &str) -> f64 {
    score(&read(question))
}

fn read(question: &str) -> Counts {
    let head = prefix(question, READ_AT_EACH_END);
    let tail = question.len().saturating_sub(READ_AT_EACH_END).max(head.len());
    let mut counts = Counts::default();
    counts.add(head);
    counts.add(question.get(question.ceil_char_boundary(tail)..).unwrap_or_default());
    counts
}

/// Each doubling of a count adds its weight.
fn score(counts: &Counts) -> f64 {
    let weighted = [
        (4.0, counts.words),
        (3.0, counts.clauses),
        (1.0, counts.sentences),
        (2.0, counts.of(Cue::Condition)),
        (1.0, counts.of(Cue::Relation)),
        (12.0, counts.of(Cue::Hard)),
        (-8.0, counts.of(Cue::Easy)),
    ];
    weighted.iter().map(|(weight, count)| weight * f64::from(count + 1).log2()).sum()
}

fn task(prompt: &LastQuestion<'_>, counts: &Counts) -> Task {
    let code = 2 * counts.of(Cue::Code) + counts.of(Cue::MaybeCode) + counts.code_marks;
    let is_code = code + u32::from(prompt.has_code) + u32::from(prompt.has_tools) >= 2 && code > 0;
    let is_small_talk = counts.has(Cue::Chat) || counts.words <= 20 && !prompt.has_tools;
    let named = [
        (Task::Vision, prompt.has_image),
        (Task::Summarization, counts.has(Cue::Summary)),
        (Task::Code, is_code),
        (Task::Classification, counts.has(Cue::Label)),
        (Task::Rag, counts.has(Cue::Source)),
        (Task::Conversation, is_small_talk && !counts.has(Cue::Hard)),
    ];
    named.into_iter().find_map(|(task, fits)| fits.then_some(task)).unwrap_or(Task::Other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_examples_are_classified_as_labelled() {
        let examples = include_str!("cues.examples").lines().filter(|line| !line.starts_with('#'));
        let wrong = examples.filter_map(|line| {
            let (expected, question) = line.split_once(": ").unwrap();
            let Class { task, complexity, .. } =
                locally(&LastQuestion { question, ..LastQuestion::default() });
            let got = format!("{} {}", task.as_str(), complexity.as_str());
            (got != expected).then(|| format!("{line} => {got} ({:.1})", difficulty(question)))
        });
        assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn an_instruction_after_long_material_is_read() {
        let question = &format!("{}\nSummarize the above.", "é word ".repeat(100_000));
        let class =
            locally(&LastQuestion { question, bytes: question.len(), ..LastQuestion::default() });
        assert_eq!(class.task, Task::Summarization);
        assert_eq!(class.capabilities, [Capability::LongContext]);
    }
}
