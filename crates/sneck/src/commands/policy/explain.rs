//! A verdict for people to read.

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use sneck_core::text::{shortened, visible};
use sneck_core::{Effect, Tag};
use sneck_engine::Evaluation;

const MOST_EFFECTS_SHOWN: usize = 20;

pub fn explain(
    evaluation: &Evaluation,
    command: Option<&str>,
    out: &mut impl Write,
) -> io::Result<()> {
    let Evaluation { action, decision, .. } = evaluation;
    let observed = if decision.enforced { "" } else { ", observed only" };
    let verdict = decision.verdict;
    writeln!(
        out,
        "{} ({verdict}{observed}) [{}]",
        verdict.classification(),
        visible(&decision.rule)
    )?;
    let deciding = decision.effect.and_then(|at| action.effects.get(at));
    if let Some((command, span)) = command.zip(deciding.and_then(|effect| effect.span.clone())) {
        writeln!(out, "{}", underlined(command, span))?;
    }
    writeln!(out, "reason:  {}", visible(&decision.reason))?;
    if decision.containable {
        writeln!(
            out,
            "         In agents that support it, this runs in the sandbox without asking."
        )?;
    }
    let mut label = "effects:";
    for effect in action.effects.iter().take(MOST_EFFECTS_SHOWN) {
        writeln!(out, "{:8} {}", std::mem::take(&mut label), described(effect))?;
    }
    if let more @ 1.. = action.effects.len().saturating_sub(MOST_EFFECTS_SHOWN) {
        writeln!(out, "{label:8} and {more} more")?;
    }
    let factors: Vec<_> = decision
        .risk
        .factors
        .iter()
        .map(|factor| format!("{} +{}", factor.name, factor.points))
        .collect();
    let factors =
        if factors.is_empty() { String::new() } else { format!(" ({})", factors.join(", ")) };
    writeln!(out, "risk:    {}{factors}", decision.risk.score)
}

fn described(effect: &Effect) -> String {
    let tags = Tag::ALL.into_iter().filter(|(tag, _)| effect.has(*tag)).map(|(_, name)| name);
    let is_recursive = effect.path().is_some_and(|target| target.recursive);
    let filters = effect.path().into_iter().flat_map(|target| &target.filters);
    let notes = is_recursive.then_some("recursive").into_iter().chain(tags).map(Cow::from);
    let notes: Vec<_> = notes.chain(filters.map(|filter| visible(filter))).collect();
    let text = visible(&shortened(&effect.to_string(), 300)).into_owned();
    if notes.is_empty() { text } else { format!("{text} ({})", notes.join(", ")) }
}

fn underlined(command: &str, span: Range<usize>) -> String {
    let (before, rest) = command.split_at(command.floor_char_boundary(span.start));
    let (cause, after) = rest.split_at(rest.ceil_char_boundary(span.len()));
    let [before, cause, after] = [before, cause, after]
        .map(|part| part.split('\n').map(visible).collect::<Vec<_>>().join("\n"));
    let source = [before.as_str(), &cause, &after].concat();
    let mark = AnnotationKind::Primary.span(before.len()..before.len() + cause.len());
    Renderer::plain()
        .render(&[Group::with_level(Level::NOTE).element(Snippet::source(source).annotation(mark))])
}
