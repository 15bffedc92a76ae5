use toml_edit::{Item, Table, TableLike, Value};

use super::{Node, NodeKind, ParseFault};

pub fn parse(text: &str) -> Result<Node, ParseFault> {
    let document = toml_edit::Document::parse(text).map_err(|error| {
        (error.span().map_or(0, |span| span.start), error.message().trim().replace('\n', "; "))
    })?;
    Ok(table(document.as_table()))
}

fn table(table: &Table) -> Node {
    let children = members(table);
    let header = table.span().unwrap_or_default();
    let end = children.iter().map(|child| child.span.end).fold(header.end, usize::max);
    let span = header.start..end;
    Node { kind: NodeKind::Map, children, start: span.start, span, ..Node::default() }
}

fn members(parent: &dyn TableLike) -> Vec<Node> {
    let member = |(key, item): (&str, &Item)| {
        let key_start = parent.key(key).and_then(|key| key.span()).map_or(0, |span| span.start);
        let node = match item {
            Item::None => Node::default(),
            Item::Value(inner) => Node { start: key_start, ..value(inner) },
            Item::Table(inner) if inner.span().is_none() => {
                Node { start: key_start, ..table(inner) }
            }
            Item::Table(inner) => table(inner),
            Item::ArrayOfTables(tables) => {
                let children = tables.iter().map(table).collect();
                Node { kind: NodeKind::List, children, start: key_start, ..Node::default() }
            }
        };
        Node { key: key.to_owned(), ..node }
    };
    parent.iter().map(member).collect()
}

fn value(value: &Value) -> Node {
    let (kind, children) = match value {
        Value::String(text) => (NodeKind::Text(text.value().clone()), Vec::new()),
        Value::Integer(number) => (NodeKind::Literal(number.value().to_string()), Vec::new()),
        Value::Float(number) => (NodeKind::Literal(number.value().to_string()), Vec::new()),
        Value::Boolean(flag) => (NodeKind::Literal(flag.value().to_string()), Vec::new()),
        Value::Datetime(time) => (NodeKind::Literal(time.value().to_string()), Vec::new()),
        Value::Array(items) => (NodeKind::List, items.iter().map(self::value).collect()),
        Value::InlineTable(inner) => (NodeKind::Map, members(inner)),
    };
    let span = value.span().unwrap_or_default();
    Node { kind, children, start: span.start, span, bracketed: true, ..Node::default() }
}
