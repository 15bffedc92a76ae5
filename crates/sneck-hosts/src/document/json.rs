use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use super::{Node, NodeKind, ParseFault};

pub fn parse(text: &str) -> Result<Node, ParseFault> {
    // What no agent reads is a mistake to point out, not a dialect.
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_loose_object_property_names: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let parsed = parse_to_ast(text, &CollectOptions::default(), &options)
        .map_err(|error| (error.range().start, error.kind().to_string()))?;
    let nothing = Node { span: text.len()..text.len(), ..Node::default() };
    Ok(parsed.value.as_ref().map_or(nothing, node))
}

fn node(value: &Value) -> Node {
    let (kind, children) = match value {
        Value::NullKeyword(_) => (NodeKind::Null, Vec::new()),
        Value::StringLit(text) => (NodeKind::Text(text.value.to_string()), Vec::new()),
        Value::NumberLit(number) => (NodeKind::Literal(number.value.to_owned()), Vec::new()),
        Value::BooleanLit(flag) => (NodeKind::Literal(flag.value.to_string()), Vec::new()),
        Value::Array(array) => (NodeKind::List, array.elements.iter().map(node).collect()),
        Value::Object(object) => {
            let members = object.properties.iter().map(|member| Node {
                key: member.name.as_str().to_owned(),
                start: member.name.start(),
                ..node(&member.value)
            });
            (NodeKind::Map, members.collect())
        }
    };
    let span = value.start()..value.end();
    Node { kind, children, start: span.start, span, bracketed: true, ..Node::default() }
}
