//! What a tool's definition says: its schema and its hints.

use sneck_core::Json;
use sneck_core::text::prefix;

use crate::vocabulary::keys::KeyRole;

/// The part of a tool's input schema that describes one value.
#[derive(Clone, Copy)]
pub struct Schema<'a> {
    root: Option<&'a Json>,
    node: Option<&'a Json>,
}

impl<'a> Schema<'a> {
    pub fn of(definition: Option<&'a Json>) -> Self {
        let root = definition.and_then(|tool| tool.get("inputSchema"));
        Self { root, node: root }
    }

    pub fn is_known(self) -> bool {
        self.root.is_some()
    }

    pub fn exists(self) -> bool {
        self.node.is_some()
    }

    pub fn keys(self) -> impl Iterator<Item = &'a str> {
        self.keyword("properties").into_iter().flat_map(Json::members).map(|(key, _)| key.as_str())
    }

    pub fn member(self, key: &str) -> Self {
        Self { node: self.keyword("properties").and_then(|members| members.get(key)), ..self }
    }

    pub fn item(self) -> Self {
        Self { node: self.keyword("items"), ..self }
    }

    pub fn default_value(self) -> Option<&'a Json> {
        self.node?.get("default")
    }

    pub fn is_choice(self) -> bool {
        self.keyword("enum").or_else(|| self.keyword("const")).is_some()
    }

    pub fn description(self) -> &'a str {
        prefix(self.node.and_then(|node| node.text("description")).unwrap_or_default(), 200)
    }

    /// Whether the description says that the tool writes to this path.
    pub fn is_saved_to(self) -> bool {
        let description = self.description();
        ["save ", "Save ", "saved ", "write the", "written to"]
            .iter()
            .any(|it| description.contains(it))
    }

    pub fn role_by_format(self) -> Option<KeyRole> {
        match self.keyword("format")?.as_str()? {
            "path" | "file-path" => Some(KeyRole::Path),
            "directory-path" => Some(KeyRole::Directory),
            "uri" | "url" => Some(KeyRole::Url),
            "email" => Some(KeyRole::Recipient),
            _ => None,
        }
    }

    /// The role of a value whose key says nothing.
    pub fn role(self) -> Option<KeyRole> {
        self.role_by_format().or_else(|| self.role_by_description())
    }

    fn role_by_description(self) -> Option<KeyRole> {
        let opening = prefix(self.description(), 40).to_ascii_lowercase();
        let opening = opening.trim_start_matches("the ").trim_start_matches("a ");
        let (_, role) = OPENINGS.iter().find(|(words, _)| opening.starts_with(words))?;
        Some(*role)
    }

    /// Looks through one `$ref` and one choice of schemas, which is how generators write a nested
    /// or optional value.
    fn keyword(self, name: &str) -> Option<&'a Json> {
        let direct = |node: &'a Json| {
            node.get(name).or_else(|| {
                let mut steps = node.text("$ref")?.strip_prefix("#/")?.split('/');
                steps.try_fold(self.root?, Json::get)?.get(name)
            })
        };
        let node = self.node?;
        direct(node).or_else(|| {
            let choices = ["anyOf", "oneOf", "allOf"].into_iter().find_map(|it| node.get(it))?;
            choices.items().iter().find_map(direct)
        })
    }
}

const OPENINGS: &[(&str, KeyRole)] = &[
    ("absolute path", KeyRole::Path),
    ("directory path", KeyRole::Directory),
    ("file path", KeyRole::Path),
    ("local path", KeyRole::Path),
    ("path of the file", KeyRole::Path),
    ("path to ", KeyRole::Path),
    ("bash command", KeyRole::Command),
    ("shell command", KeyRole::Command),
    ("sql query", KeyRole::Sql),
    ("sql statement", KeyRole::Sql),
];

/// The annotations that make a tool look more dangerous. The others are never consulted.
#[derive(Clone, Copy, Default)]
pub struct Hints {
    pub writes: bool,
    pub destroys: bool,
    pub reaches_out: bool,
}

impl Hints {
    pub fn of(definition: Option<&Json>) -> Self {
        let annotations = definition.and_then(|tool| tool.get("annotations"));
        let [read_only, destructive, idempotent, open_world] =
            ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"]
                .map(|name| annotations?.get(name)?.as_bool());
        // Some SDKs spell out the protocol's defaults for every tool that has no hints.
        if [read_only, destructive, idempotent, open_world] == [false, true, false, true].map(Some)
        {
            return Self::default();
        }
        Self {
            writes: read_only == Some(false),
            // The protocol gives this hint no meaning for a tool that only reads.
            destroys: destructive == Some(true) && read_only != Some(true),
            reaches_out: open_world == Some(true),
        }
    }
}

pub fn mentions_sql(description: &str) -> bool {
    let mut words = description.split(|character: char| !character.is_ascii_alphanumeric());
    words.any(|word| word.starts_with("SQL") || matches!(word, "sql" | "MySQL" | "PostgreSQL"))
}
