//! Splices that add to a document, and those that take the same bytes out again.

use std::ops::Range;

use anyhow::Context;
use serde_json::Value;

use super::{Document, FileFormat, Node, NodeKind};

#[derive(Debug)]
pub struct Splice(Range<usize>, String);

fn insertion(at: usize, text: String) -> Splice {
    Splice(at..at, text)
}

fn deletion(range: Range<usize>) -> Splice {
    Splice(range, String::new())
}

impl Document {
    /// The splices must not overlap. The result is parsed anew, so a bad edit is never saved.
    pub fn apply(&mut self, mut splices: Vec<Splice>) -> anyhow::Result<()> {
        splices.sort_by_key(|splice| (splice.0.start, splice.0.end));
        let newline = self.newline();
        let (mut text, mut done) = (String::with_capacity(self.text.len()), 0);
        for Splice(range, new) in splices {
            text.push_str(self.slice(done..range.start));
            text.push_str(&new.replace('\n', newline));
            done = done.max(range.end);
        }
        text.push_str(self.slice(done..self.text.len()));
        let edited = Self::parse(self.format, &text).context("sneck cannot edit this layout")?;
        *self = Self { has_bom: self.has_bom, ..edited };
        Ok(())
    }

    /// A string in the one spelling that all three formats share.
    pub fn quote(text: &str) -> String {
        Value::from(text).to_string()
    }

    pub fn written(&self, node: &Node) -> &str {
        self.slice(node.span.clone())
    }

    /// A scalar as it was written, if it can stand like that anywhere else in the file.
    pub fn spelling(&self, node: &Node) -> String {
        let written = self.written(node);
        let is_plain = !written.starts_with(['"', '\'']);
        if written.contains('\n') || is_plain && written.contains(['[', ']', '{', '}', ',', ':']) {
            Self::quote(node.word().unwrap_or_default())
        } else {
            written.to_owned()
        }
    }

    pub fn replace(&self, node: &Node, spelling: &str) -> Splice {
        let gap = if node.span.is_empty() { " " } else { "" };
        Splice(node.span.clone(), format!("{gap}{spelling}"))
    }

    /// Gives a member another key. Both must be plain words.
    pub fn rename(&self, node: &Node, key: &str) -> Splice {
        let line = self.slice(node.start..self.line_end(node.start));
        let offset = match line.split_once(']').filter(|_| line.starts_with('[')) {
            Some((table_header, _)) => table_header.rfind(&node.key),
            None => line.find(&node.key),
        };
        let start = node.start + offset.unwrap_or(0);
        Splice(start..start + node.key.len(), key.to_owned())
    }

    /// Puts items at the start of a list.
    pub fn prepend(&self, list: &Node, spellings: &[String]) -> Splice {
        let Some(first) = list.children.first() else {
            return match list.kind {
                NodeKind::List => insertion(list.span.start + 1, spellings.join(", ")),
                _ => self.replace(list, &format!("[{}]", spellings.join(", "))),
            };
        };
        let gap = self.gap_before(first);
        let items = spellings.iter().map(|item| match list.bracketed {
            true => format!("{item},{gap}"),
            false => format!("- {item}{gap}"),
        });
        insertion(first.start, items.collect())
    }

    /// Takes back [`Self::prepend`].
    pub fn remove_first(&self, list: &Node, count: usize) -> Splice {
        let start = list.children.first().map_or(list.span.start, |first| first.start);
        match (list.children.get(count), list.children.last()) {
            (Some(kept), _) => deletion(start..kept.start),
            (None, Some(last)) if list.bracketed => {
                deletion(start..self.comma_after(last).map_or(last.span.end, |comma| comma + 1))
            }
            _ => Splice(start..list.span.end, "  []".to_owned()),
        }
    }

    /// Adds a member that holds a list, right after its sibling.
    pub fn insert_list(&self, map: &Node, sibling: &Node, key: &str, items: &[String]) -> Splice {
        self.insert(map, sibling, key, &format!("[{}]", items.join(", ")))
    }

    /// Adds a member, right after its sibling.
    pub fn insert(&self, map: &Node, sibling: &Node, key: &str, spelling: &str) -> Splice {
        let member = format!("{}{spelling}", self.label(key));
        if map.bracketed {
            return insertion(sibling.span.end, format!(",{}{member}", self.gap_before(sibling)));
        }
        // In TOML this takes the leading part of a dotted key along.
        let lead = self.slice(self.line_start(sibling.start)..sibling.start);
        insertion(self.line_end(sibling.span.end), format!("\n{lead}{member}"))
    }

    /// Sets the member at `path`, or adds an item to the list there; makes the maps on the way.
    /// For JSON and YAML.
    pub fn add(&mut self, path: &[&str], value: Value, as_item: bool) -> anyhow::Result<()> {
        let (mut node, mut missing) = (&self.root, path);
        while let Some((key, rest)) = missing.split_first()
            && let Some(child) = node.get(key)
        {
            (node, missing) = (child, rest);
        }
        let expected = if missing.is_empty() { NodeKind::List } else { NodeKind::Map };
        anyhow::ensure!(
            !node.shared && (node.kind == expected || node.kind == NodeKind::Null),
            "line {}: `{}` is not a plain {}",
            self.line(node),
            node.key,
            if missing.is_empty() { "list" } else { "set of keys and values" },
        );
        let nest = |keys: &[&str]| {
            let leaf = if as_item { Value::Array(vec![value.clone()]) } else { value.clone() };
            keys.iter().rfold(leaf, |inner, key| Value::from_iter([(*key, inner)]))
        };
        let splices = match missing.split_first() {
            _ if std::ptr::eq(node, &self.root) && node.kind == NodeKind::Null => {
                let fresh = self.render(&nest(missing), "", self.format == FileFormat::Json);
                vec![self.at_end(fresh.trim_start())]
            }
            _ if node.kind == NodeKind::Null => vec![self.replace(node, &inline(&nest(missing)))],
            Some((key, rest)) => self.append(node, &self.label(key), &nest(rest)),
            None => self.append(node, if node.bracketed { "" } else { "- " }, &value),
        };
        self.apply(splices)
    }

    /// Adds lines at the end of the file.
    pub fn at_end(&self, lines: &str) -> Splice {
        let is_open = !self.text.is_empty() && !self.text.ends_with('\n');
        insertion(
            self.text.len(),
            if is_open { format!("\n{lines}") } else { format!("{lines}\n") },
        )
    }

    fn append(&self, parent: &Node, label: &str, value: &Value) -> Vec<Splice> {
        let last = parent.children.last();
        if let Some(last) = last.filter(|_| !parent.bracketed) {
            let indent = self.indent(last.start);
            let member = self.render_block(label, value, indent);
            return vec![insertion(self.line_end(last.span.end), format!("\n{indent}{member}"))];
        }
        let close = parent.span.end.saturating_sub(1);
        let end = self.slice(0..close).trim_end().len();
        let closes_own_line = self.slice(end..close).contains('\n');
        let outer = self.indent(parent.start);
        let member = if closes_own_line || last.is_none() && self.format == FileFormat::Json {
            let indent = match last.filter(|last| self.begins_line(last)) {
                Some(last) => self.indent(last.start).to_owned(),
                None => format!("{outer}{}", self.indent_step()),
            };
            let closing = if closes_own_line { String::new() } else { format!("\n{outer}") };
            format!("\n{indent}{label}{}{closing}", self.render(value, &indent, true))
        } else {
            format!("{}{label}{}", if last.is_some() { " " } else { "" }, inline(value))
        };
        match last {
            None => vec![insertion(end, member)],
            Some(last) if self.comma_after(last).is_some() => vec![insertion(end, member + ",")],
            Some(last) => vec![insertion(last.span.end, ",".to_owned()), insertion(end, member)],
        }
    }

    /// Takes out one child, with the comma or the lines that came in with it.
    pub fn remove(&self, parent: &Node, child: &Node) -> Vec<Splice> {
        if !parent.bracketed {
            let (start, end) = (self.line_start(child.start), self.line_end(child.span.end));
            let breaks =
                if self.format == FileFormat::Toml && child.kind == NodeKind::Map { 2 } else { 1 };
            let before = (0..breaks).fold(self.slice(0..start), |text, _| {
                text.strip_suffix('\n').map_or(text, |text| text.trim_end_matches('\r'))
            });
            let own_break = if before.is_empty() { self.newline().len() } else { 0 };
            return vec![deletion(before.len()..self.text.len().min(end + own_break))];
        }
        let lead = self.slice(0..child.start).trim_end().len();
        let previous = parent.children.iter().rfind(|sibling| sibling.start < child.start);
        let commas = (previous.and_then(|node| self.comma_after(node)), self.comma_after(child));
        let follows_comment = !matches!(self.slice(lead.saturating_sub(1)..lead), "[" | "{" | ",")
            || commas.0.is_some_and(|comma| comma + 1 != lead);
        let rest_of_line = self.slice(child.span.end..self.line_end(child.span.end));
        // Joining a line to a comment above it would put the rest of the line into the comment.
        let keeps_break = follows_comment
            && self.begins_line(child)
            && !rest_of_line.trim_matches([' ', ',']).is_empty();
        let itself = deletion(if keeps_break { child.start } else { lead }..child.span.end);
        match commas {
            (_, Some(comma)) | (Some(comma), None) => vec![itself, deletion(comma..comma + 1)],
            (None, None) => {
                let close = parent.span.end.saturating_sub(1);
                let is_bare = self.slice(child.span.end..close).trim().is_empty();
                vec![if is_bare && !follows_comment { deletion(lead..close) } else { itself }]
            }
        }
    }

    fn comma_after(&self, node: &Node) -> Option<usize> {
        let mut rest = self.text.get(node.span.end..)?.trim_start();
        loop {
            let closer = match rest.as_bytes() {
                [b',', ..] => return Some(self.text.len() - rest.len()),
                [b'/', b'/', ..] | [b'#', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => return None,
            };
            rest = rest.get(1..)?.split_once(closer)?.1.trim_start();
        }
    }

    fn label(&self, key: &str) -> String {
        match self.format {
            FileFormat::Json => format!("{}: ", Self::quote(key)),
            FileFormat::Toml => format!("{key} = "),
            FileFormat::Yaml => format!("{key}: "),
        }
    }

    fn render(&self, value: &Value, indent: &str, bracketed: bool) -> String {
        if !bracketed {
            return self.render_block("", value, indent).replace("\n  ", "\n");
        }
        let pretty = format!("{value:#}");
        let lines = pretty.lines().map(|line| {
            let content = line.trim_start();
            format!("{}{content}", self.indent_step().repeat((line.len() - content.len()) / 2))
        });
        lines.collect::<Vec<_>>().join(&format!("\n{indent}"))
    }

    /// Block YAML for a member or item whose `label` stands at `indent`.
    fn render_block(&self, label: &str, value: &Value, indent: &str) -> String {
        let inner = format!("{indent}  ");
        let children: Vec<_> = match value {
            Value::Array(items) => {
                items.iter().map(|item| self.render_block("- ", item, &inner)).collect()
            }
            Value::Object(members) => members
                .iter()
                .map(|(key, member)| self.render_block(&self.label(key), member, &inner))
                .collect(),
            scalar => return format!("{label}{scalar}"),
        };
        let gap = format!("\n{inner}");
        let opening =
            if label == "- " { label.to_owned() } else { label.trim_end().to_owned() + &gap };
        opening + &children.join(&gap)
    }

    fn newline(&self) -> &'static str {
        let first_line = self.text.split_once('\n');
        if first_line.is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
    }

    fn indent_step(&self) -> &str {
        let first = self.root.children.first().map(|first| self.indent(first.start));
        first.filter(|indent| !indent.is_empty()).unwrap_or("  ")
    }

    fn indent(&self, offset: usize) -> &str {
        let line = self.slice(self.line_start(offset)..offset);
        line.get(..line.len() - line.trim_start().len()).unwrap_or_default()
    }

    fn begins_line(&self, node: &Node) -> bool {
        self.slice(self.line_start(node.start)..node.start).trim().is_empty()
    }

    fn gap_before(&self, node: &Node) -> String {
        if self.begins_line(node) { format!("\n{}", self.indent(node.start)) } else { " ".into() }
    }

    fn line_start(&self, offset: usize) -> usize {
        self.slice(0..offset).rfind('\n').map_or(0, |newline| newline + 1)
    }

    fn line_end(&self, offset: usize) -> usize {
        let rest = self.slice(offset..self.text.len());
        offset + rest.find(['\r', '\n']).unwrap_or(rest.len())
    }
}

/// JSON on one line, with the space after each colon that YAML 1.1 wants.
fn inline(value: &Value) -> String {
    format!("{value:#}").lines().map(str::trim).collect::<Vec<_>>().join(" ")
}
