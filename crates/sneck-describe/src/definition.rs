//! What a tool's definition says: its description, its schemas and its hints.

use sneck_core::Json;
use sneck_core::text::prefix;

use crate::meaning::{Meaning, split};
use crate::vocabulary::keys::KeyRole;

/// A tool's entry in its server's `tools/list`, read once for all its calls.
#[derive(Debug)]
pub struct ToolDefinition {
    pub json: Json,
    /// The words of its description's first sentence, then the keys of its output schema.
    pub topic: Vec<String>,
    /// What that sentence says that the tool does.
    pub(crate) said: Meaning,
    pub(crate) hints: Hints,
    pub(crate) mentions_sql: bool,
}

impl ToolDefinition {
    pub fn new(json: Json) -> Self {
        let description = json.text("description").or(json.text("title")).unwrap_or_default();
        let words = |text| split(text).split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        let mut topic = words(first_sentence(prefix(description, 400)));
        let said = Meaning::of_sentence(&topic);
        let output = json.get("outputSchema");
        topic.extend(Schema { root: output, node: output }.keys().take(32).flat_map(words));
        let mentions_sql = mentions_sql(prefix(description, 200));
        Self { topic, said, hints: Hints::of(&json), mentions_sql, json }
    }

    pub fn is_open_world(&self) -> bool {
        let hint = self.json.get("annotations").and_then(|hints| hints.get("openWorldHint"));
        hint.and_then(Json::as_bool) == Some(true)
    }
}

/// Past any markup or label that opens the text, such as `<usecase>` or `[beta]`.
fn first_sentence(text: &str) -> &str {
    let text = text.trim_start();
    let unmarked = text.strip_prefix(['<', '[']).and_then(|rest| rest.split_once(['>', ']']));
    let text = unmarked.map_or(text, |(_, rest)| rest.trim_start());
    text.split(['.', '\n', '(', ';']).next().unwrap_or_default()
}

/// The part of a tool's input schema that describes one value.
#[derive(Clone, Copy)]
pub struct Schema<'a> {
    root: Option<&'a Json>,
    node: Option<&'a Json>,
}

impl<'a> Schema<'a> {
    pub fn of(definition: Option<&'a ToolDefinition>) -> Self {
        let root = definition.and_then(|tool| tool.json.get("inputSchema"));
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
    ("url ", KeyRole::Url),
    ("recipient of", KeyRole::Recipient),
    ("amount of money", KeyRole::Amount),
    ("bash command", KeyRole::Command),
    ("shell command", KeyRole::Command),
    ("sql query", KeyRole::Sql),
    ("sql statement", KeyRole::Sql),
];

/// The annotations that make a tool look more dangerous. The others are never consulted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    pub writes: bool,
    pub destroys: bool,
    pub reaches_out: bool,
}

impl Hints {
    fn of(definition: &Json) -> Self {
        let annotations = definition.get("annotations");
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
