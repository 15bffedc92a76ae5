use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use sneck_core::text::{shortened, visible};

const MOST_MISTAKES_SHOWN: usize = 10;

/// What is wrong with a file: each mistake with its line and its text underlined.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(String, Vec<Mark>);

/// One mistake, for an editor.
#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Mark {
    pub message: String,
    /// From 1, as is the column, which counts characters. Both are 0 if it has no place.
    pub line: usize,
    pub column: usize,
    pub length: usize,
}

#[derive(Debug)]
pub(crate) struct Mistake {
    pub message: String,
    pub span: Option<Range<usize>>,
}

impl PolicyError {
    pub(crate) fn new(file: &str, text: &str, mistakes: &[Mistake]) -> Self {
        // An agent is told why its action is refused.
        let text = &crate::without_channel_paths(text);
        let shown = mistakes.iter().take(MOST_MISTAKES_SHOWN);
        let (mut reports, marks): (Vec<_>, _) =
            shown.map(|mistake| mistake.render(file, text)).collect();
        if mistakes.len() > reports.len() {
            reports.push(format!("and {} more", mistakes.len() - reports.len()));
        }
        Self(reports.join("\n"), marks)
    }

    pub fn marks(&self) -> &[Mark] {
        &self.1
    }

    pub(crate) fn about(file: &str, message: impl Into<String>) -> Self {
        Self::new(file, "", &[Mistake { message: message.into(), span: None }])
    }
}

impl Mistake {
    pub fn at(span: &Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), span: Some(span.clone()) }
    }

    fn render(&self, file: &str, text: &str) -> (String, Mark) {
        let (file, message) = (visible(file), visible(&self.message));
        let message = shortened(&message, 600);
        let mark = Mark { message: message.to_string(), line: 0, column: 0, length: 0 };
        let Some(span) = &self.span else { return (format!("{file}: {message}"), mark) };
        let start = text.floor_char_boundary(span.start.min(text.trim_end().len()));
        let (before, after) = text.split_at(start);
        let line = before.matches('\n').count() + 1;
        let lead = before.rsplit('\n').next().unwrap_or_default();
        let source = format!("{lead}{}", after.lines().next().unwrap_or_default());
        let end = source.ceil_char_boundary(lead.len() + span.len().max(1));
        let snippet = Snippet::source(&source)
            .line_start(line)
            .annotation(AnnotationKind::Primary.span(lead.len()..end));
        let title = format!("{file}:{line}: {message}");
        let report = Level::ERROR.no_name().primary_title(title).element(snippet);
        let length = source.get(lead.len()..end).unwrap_or_default().chars().count();
        let mark = Mark { line, column: lead.chars().count() + 1, length, ..mark };
        (Renderer::plain().render(&[report]), mark)
    }
}

/// Says that `name` is no known `what`, and offers the nearest one or else all of them.
pub(crate) fn unknown<'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let name = shortened(name, 80);
    match nearest(&name, &known) {
        Some(nearest) => format!("unknown {what} `{name}`; did you mean `{nearest}`?"),
        None if known.is_empty() => format!("unknown {what} `{name}`; none is defined"),
        None => format!("unknown {what} `{name}`; expected one of: {}", known.join(", ")),
    }
}

pub(crate) fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness = |other: &str| strsim::normalized_damerau_levenshtein(&name, other);
    let best =
        known.iter().map(|other| (likeness(other), *other)).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(likeness, _)| *likeness >= 0.5).map(|(_, other)| other)
}
