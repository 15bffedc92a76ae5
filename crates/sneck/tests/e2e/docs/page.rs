use std::collections::BTreeSet;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// A Markdown file. What is found in it comes with its line's number.
#[derive(Default)]
pub struct Page {
    pub path: PathBuf,
    pub name: String,
    pub text: String,
    pub anchors: BTreeSet<String>,
    pub links: Vec<(usize, String)>,
    pub cells: Vec<(usize, String)>,
    pub inline_code: Vec<(usize, String)>,
    pub blocks: Vec<Block>,
}

/// Fenced code, or a comment with a command in it, which counts as a `hidden` block.
pub struct Block {
    pub lines: RangeInclusive<usize>,
    pub language: String,
    /// A file's name, after the language or in a comment on the first line; or `other`.
    pub label: Option<String>,
    pub text: String,
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

impl Page {
    /// Those at the top of the repository, and all under `docs`.
    pub fn all() -> Vec<Self> {
        let (mut files, mut folders) = (BTreeSet::new(), vec![root()]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() && path.starts_with(root().join("docs")) {
                    folders.push(path);
                } else if path.extension().is_some_and(|it| it == "md") {
                    files.insert(path);
                }
            }
        }
        assert!(files.len() > 20);
        files.into_iter().map(Self::read).collect()
    }

    pub fn beside(&self, file: &str) -> PathBuf {
        self.path.parent().unwrap().join(file)
    }

    fn read(path: PathBuf) -> Self {
        let text = fs::read_to_string(&path).unwrap();
        let name = path.strip_prefix(root()).unwrap().display().to_string();
        let mut page = Self { path, name, text: text.clone(), ..Self::default() };
        let line_at =
            |offset: usize| text.bytes().take(offset).filter(|it| *it == b'\n').count() + 1;
        let (mut inner, mut fence) = (String::new(), String::new());
        for (event, range) in Parser::new_ext(&text, Options::ENABLE_TABLES).into_offset_iter() {
            let line = || line_at(range.start);
            let mut add_block = |fence: &str, text: &str| {
                let mut words = fence.split_whitespace().map(str::to_owned);
                let language = words.next().unwrap_or_default();
                let comment = text.lines().next().and_then(|line| line.strip_prefix("# "));
                let file = comment.filter(|it| it.starts_with("~/") && !it.contains(' '));
                let label = words.next().or(file.map(str::to_owned));
                let lines = line()..=line_at(range.end - 1);
                page.blocks.push(Block { lines, language, label, text: text.into() });
            };
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push((line(), dest_url.to_string()));
                }
                Event::Start(Tag::Heading { .. } | Tag::TableCell) => inner.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    inner.clear();
                    fence = if let CodeBlockKind::Fenced(it) = kind {
                        it.to_string()
                    } else {
                        "".into()
                    };
                }
                Event::Text(part) => inner.push_str(&part),
                Event::Code(code) => {
                    inner.push_str(&code);
                    page.inline_code.push((line(), code.to_string()));
                }
                Event::Html(html) => {
                    let comment =
                        html.trim().strip_prefix("<!-- ").and_then(|it| it.strip_suffix("-->"));
                    if let Some(command) =
                        comment.filter(|it| it.starts_with("$ ") || it.starts_with("agent$ "))
                    {
                        add_block("hidden", command);
                    }
                }
                Event::End(TagEnd::CodeBlock) => add_block(&fence, &inner),
                Event::End(TagEnd::TableCell) => page.cells.push((line(), inner.clone())),
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&inner),
                _ => {}
            }
        }
        page
    }

    fn add_anchor(&mut self, heading: &str) {
        let first = anchor(heading);
        let others = (1..).map(|number| format!("{first}-{number}"));
        let free = [first.clone()].into_iter().chain(others).find(|it| !self.anchors.contains(it));
        self.anchors.extend(free);
    }
}

/// As GitHub makes them.
pub fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}
