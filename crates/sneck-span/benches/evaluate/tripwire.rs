//! How often disguised code is caught, and how often served code or prose is taken for it.

use serde_json::Value;
use sneck_span::{Binding, Index};

use crate::disguises::DISGUISES;
use crate::{CodeBase, Rate};

const SNIPPETS: usize = 500;
const PARAGRAPHS: usize = 2000;

fn texts(index: &Index, extensions: &[&str]) -> Vec<String> {
    let paths = index.fingerprints().map(|(path, ..)| path);
    let wanted = paths.filter(|path| extensions.iter().any(|it| path.ends_with(it)));
    let read = |path| std::fs::read_to_string(sneck_os::path::native(index.root()).join(path)).ok();
    wanted.filter_map(read).collect()
}

/// Spread evenly, so that no seed is needed.
fn sample<T>(all: Vec<T>, count: usize) -> Vec<T> {
    let step = (all.len() / count).max(1);
    all.into_iter().step_by(step).take(count).collect()
}

pub fn paragraphs(index: &Index) -> Vec<String> {
    let texts = texts(index, &[".md"]);
    let all =
        texts.iter().flat_map(|text| text.split("```").step_by(2)).flat_map(|it| it.split("\n\n"));
    sample(all.filter(|it| it.split(' ').count() >= 12).map(String::from).collect(), PARAGRAPHS)
}

/// Each line, and whether it is part of an import or of the licence at the top. That is judged by
/// its look, without the index.
fn with_boilerplate(source: &str) -> Vec<(&str, bool)> {
    let mut in_licence = source.lines().take(5).any(|line| line.contains("Copyright"));
    let mut in_list = false;
    let judge = |line| {
        let code = str::trim(line);
        in_licence &= code.starts_with(['/', '#', '*']);
        let starts = ["import ", "from ", "use ", "pub use ", "package "];
        let imports = in_list || starts.iter().any(|start| code.starts_with(start));
        in_list =
            imports && (code.ends_with(['(', '{']) || in_list && !code.starts_with([')', '}']));
        (line, in_licence || imports || code.contains("require("))
    };
    source.lines().map(judge).collect()
}

pub fn measure(base: &CodeBase, servings: &[(Binding, Value)], prose: &[String]) {
    let trips = |text: &str, binding| !base.fingerprints.unserved_in(text, binding).is_empty();
    let (nothing, sources) =
        (Binding::default(), texts(&base.index, &[".py", ".js", ".go", ".rs"]));
    for length in [3, 5, 10] {
        let mut snippets = Vec::new();
        for source in &sources {
            let lines = with_boilerplate(source);
            let has_word = |at: &usize| lines[*at].0.contains(char::is_alphabetic);
            let worded: Vec<usize> = (0..lines.len()).filter(has_word).collect();
            let windows = worded.windows(length).map(|at| &lines[at[0]..=at[length - 1]]);
            snippets.extend(windows.map(|lines| {
                let text: String = lines.iter().flat_map(|(line, _)| [line, "\n"]).collect();
                (text, lines.iter().any(|(_, is_boilerplate)| *is_boilerplate))
            }));
        }
        let (mut all, mut own) = (Rate::default(), Rate::default());
        for (snippet, is_boilerplate) in sample(snippets, SNIPPETS) {
            let passed: Vec<_> =
                DISGUISES.iter().filter(|(_, hide)| !trips(&hide(&snippet), &nothing)).collect();
            for disguise in 0..DISGUISES.len() {
                all.count(disguise >= passed.len());
                (!is_boilerplate).then(|| own.count(disguise >= passed.len()));
            }
            if let Some((name, _)) = passed.first().filter(|_| base.lists_misses && !is_boilerplate)
            {
                println!("    passed {} times, first {name}: {snippet:?}", passed.len());
            }
        }
        println!("  caught, {length} lines: {own}; with imports and licences {all}");
    }

    let mut served = Rate::default();
    for (binding, answer) in servings {
        let spans = answer["spans"].as_array().unwrap().iter().filter_map(|it| it["text"].as_str());
        let mut quotes = vec![spans.clone().collect::<String>()];
        for span in spans {
            let lines: Vec<_> = span.split_inclusive('\n').collect();
            quotes.extend([
                span.to_owned(),
                lines[lines.len() / 3..].iter().take(4).copied().collect(),
            ]);
        }
        for (quote, (name, hide)) in
            quotes.iter().flat_map(|it| std::iter::repeat(it).zip(DISGUISES))
        {
            let found = base.fingerprints.unserved_in(&hide(quote), binding);
            served.count(!found.is_empty());
            if let Some(span) = found.first().filter(|_| base.lists_misses) {
                println!("    false alarm, {name}, {} bytes: {span}", quote.len());
            }
        }
    }
    let mut in_prose = Rate::default();
    let questions = base.questions.lines().filter_map(|line| line.split(" | ").next());
    for paragraph in prose.iter().map(String::as_str).chain(questions) {
        in_prose.count(trips(paragraph, &nothing));
        if base.lists_misses && trips(paragraph, &nothing) {
            println!("    false alarm: {paragraph:?}");
        }
    }
    println!("  false alarms: served code {served}, prose {in_prose}");
}
