use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StructureStyle};

use super::{Node, NodeKind, ParseFault};

const MAX_DEPTH: usize = 128;

/// A collection that has begun, and the key that waits for its value.
struct Open {
    node: Node,
    key: Option<Node>,
}

pub fn parse(text: &str) -> Result<Node, ParseFault> {
    let mut open: Vec<Open> = Vec::new();
    let mut root = None;
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            (error.marker().byte_offset().unwrap_or(text.len()), error.kind().to_string())
        })?;
        let span = span.byte_range().unwrap_or_default();
        let here = Node { start: span.start, span: span.clone(), ..Node::default() };
        let complete = match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let written = text.get(span.clone()).unwrap_or_default().trim_end();
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let kind = if is_plain { plain(&value) } else { text_of(&value) };
                let is_block =
                    matches!(style, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. });
                let span = span.start..span.start + written.len();
                Node { kind, span, shared: anchor_id != 0 || is_block, ..here }
            }
            Event::Alias { .. } => Node { shared: true, ..here },
            Event::SequenceStart { style, anchor_id, .. }
            | Event::MappingStart { style, anchor_id, .. } => {
                if open.len() == MAX_DEPTH {
                    return Err((span.start, format!("nested deeper than {MAX_DEPTH} levels")));
                }
                let is_list = matches!(event, Event::SequenceStart { .. });
                let kind = if is_list { NodeKind::List } else { NodeKind::Map };
                let bracketed = style == StructureStyle::Flow;
                let node = Node { kind, bracketed, shared: anchor_id != 0, ..here };
                open.push(Open { node, key: None });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open { mut node, .. }) = open.pop() else { continue };
                node.span.end = match node.children.last() {
                    Some(last) if !node.bracketed => last.span.end,
                    _ => span.start + 1,
                };
                node
            }
            _ => continue,
        };
        match open.last_mut() {
            Some(parent) => adopt(text, parent, complete),
            None if root.is_none() => root = Some(complete),
            None => return Err((complete.start, "a second document begins here".to_owned())),
        }
    }
    let nothing = Node { span: text.len()..text.len(), ..Node::default() };
    Ok(root.filter(|root| root.kind != NodeKind::Null).unwrap_or(nothing))
}

fn text_of(value: &str) -> NodeKind {
    NodeKind::Text(value.to_owned())
}

fn plain(value: &str) -> NodeKind {
    match value.to_lowercase().as_str() {
        "" | "~" | "null" => NodeKind::Null,
        flag @ ("true" | "false") => NodeKind::Literal(flag.to_owned()),
        number if number.parse::<u64>().is_ok() => NodeKind::Literal(value.to_owned()),
        _ => text_of(value),
    }
}

fn adopt(text: &str, parent: &mut Open, mut child: Node) {
    if parent.node.kind == NodeKind::Map {
        let Some(key) = parent.key.take() else {
            parent.key = Some(child);
            return;
        };
        let written = text.get(child.span.clone()).unwrap_or_default();
        if child.kind == NodeKind::Null && !child.shared && matches!(written, "" | ":") {
            // A value that was left out stands right after its colon.
            let colon = text.get(key.span.end..).and_then(|rest| rest.find(':')).unwrap_or(0);
            child.span = key.span.end + colon + 1..key.span.end + colon + 1;
        }
        child.key = key.word().unwrap_or_default().to_owned();
        child.start = key.start;
    } else if !parent.node.bracketed {
        child.start = text.get(..child.start).and_then(|before| before.rfind('-')).unwrap_or(0);
    }
    parent.node.children.push(child);
}
