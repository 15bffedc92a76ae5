//! JSON, TOML and YAML files as one kind of tree that knows where each value stands in the text.
//!
//! Edits are splices of that text, so every byte that they do not name stays as it was. Each
//! format's own editor would tidy what it touches, and could not be taken back exactly.

mod edit;
mod json;
mod toml;
mod yaml;

use std::ops::Range;
use std::path::Path;

use anyhow::anyhow;
pub use edit::Splice;
use serde_json::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileFormat {
    /// With comments and trailing commas.
    #[default]
    Json,
    Toml,
    Yaml,
}

impl FileFormat {
    pub fn of(path: &Path) -> Self {
        match path.extension().map(|ending| ending.to_string_lossy().to_lowercase()).as_deref() {
            Some("toml") => Self::Toml,
            Some("yaml" | "yml") => Self::Yaml,
            _ => Self::Json,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum NodeKind {
    #[default]
    Null,
    Text(String),
    /// A number, boolean or date, as written.
    Literal(String),
    List,
    Map,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    /// Empty in a list.
    pub key: String,
    pub kind: NodeKind,
    pub children: Vec<Node>,
    /// A YAML anchor or alias: an edit here would show up elsewhere, or not at all.
    pub shared: bool,
    /// Where its key, dash or table header begins.
    start: usize,
    span: Range<usize>,
    /// Its children stand between brackets and commas, not on lines of their own.
    bracketed: bool,
}

impl Node {
    /// Of a key that stands twice, the last counts, as it does for the agents.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members().iter().rfind(|child| child.key == key)
    }

    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn members(&self) -> &[Self] {
        if self.kind == NodeKind::Map { &self.children } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if self.kind == NodeKind::List { &self.children } else { &[] }
    }

    /// Any scalar but null, as the word that it would be on a command line.
    pub fn word(&self) -> Option<&str> {
        if let NodeKind::Text(text) | NodeKind::Literal(text) = &self.kind {
            Some(text)
        } else {
            None
        }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.word()
    }

    pub fn to_value(&self) -> Value {
        match &self.kind {
            NodeKind::Null => Value::Null,
            NodeKind::Text(text) => text.as_str().into(),
            NodeKind::Literal(text) => text.parse().unwrap_or_else(|_| text.as_str().into()),
            NodeKind::List => self.children.iter().map(Self::to_value).collect(),
            NodeKind::Map => {
                self.children.iter().map(|child| (child.key.clone(), child.to_value())).collect()
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub format: FileFormat,
    pub root: Node,
    has_bom: bool,
    text: String,
}

impl Document {
    /// The error gives the line and the cause, and quotes nothing: these files hold secrets.
    pub fn parse(format: FileFormat, text: &str) -> anyhow::Result<Self> {
        let body = text.strip_prefix('\u{feff}');
        let (has_bom, text) = (body.is_some(), body.unwrap_or(text));
        let parsed = match format {
            FileFormat::Json => json::parse(text),
            FileFormat::Toml => toml::parse(text),
            FileFormat::Yaml => yaml::parse(text),
        };
        let root = parsed
            .and_then(|root| match root.kind {
                NodeKind::Map | NodeKind::Null => Ok(root),
                _ => Err((root.span.start, "the file must hold keys and values".to_owned())),
            })
            .map_err(|(offset, cause)| anyhow!("line {}: {cause}", line_at(text, offset)))?;
        Ok(Self { format, root, has_bom, text: text.to_owned() })
    }

    pub fn line(&self, node: &Node) -> usize {
        line_at(&self.text, node.start)
    }

    pub fn contents(&self) -> String {
        format!("{}{}", if self.has_bom { "\u{feff}" } else { "" }, self.text)
    }

    fn slice(&self, range: Range<usize>) -> &str {
        self.text.get(range).unwrap_or_default()
    }
}

/// Where a text stops making sense, and why.
type ParseFault = (usize, String);

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}
