//! The kinds of thing that servers list.

use sneck_core::Json;
use sneck_core::json::Outline;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
    Tasks,
}

#[derive(PartialEq)]
pub(super) struct Item {
    /// Its name, URI or id at its server.
    pub name: String,
    pub json: String,
}

impl List {
    pub const ALL: [Self; 5] =
        [Self::Tools, Self::Prompts, Self::Resources, Self::Templates, Self::Tasks];

    /// Its method, the key of its array in the result, and the key that names an item.
    pub fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Tools => ("tools/list", "tools", "name"),
            Self::Prompts => ("prompts/list", "prompts", "name"),
            Self::Resources => ("resources/list", "resources", "uri"),
            Self::Templates => ("resources/templates/list", "resourceTemplates", "uriTemplate"),
            Self::Tasks => ("tasks/list", "tasks", "taskId"),
        }
    }

    pub fn of(method: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|list| list.words().0 == method)
    }

    pub fn capability(self) -> &'static str {
        self.words().0.split('/').next().unwrap_or_default()
    }

    pub fn has_uris(self) -> bool {
        matches!(self, Self::Resources | Self::Templates)
    }

    /// Clients refuse a whole list for one item that lacks what it must have.
    pub fn item(self, item: &Outline<'_>) -> Option<Item> {
        let name = item.text(self.words().2)?;
        let json = match self {
            Self::Tools => {
                let schema = item.get("inputSchema").filter(|schema| schema.is_object());
                let schema = Outline::parse(schema.map_or("{}", |schema| schema.raw), 1).ok()?;
                match schema.text("type").as_deref() {
                    Some("object") => item.raw.to_owned(),
                    _ => {
                        let schema = schema.with(&[("type", Some(r#""object""#))]);
                        item.with(&[("inputSchema", Some(&schema))])
                    }
                }
            }
            _ if self.has_uris() && item.text("name").is_none() => {
                item.with(&[("name", Some(&quoted(&name)))])
            }
            _ => item.raw.to_owned(),
        };
        Some(Item { name, json })
    }
}

pub(super) fn quoted(text: &str) -> String {
    Json::from(text).to_string()
}
