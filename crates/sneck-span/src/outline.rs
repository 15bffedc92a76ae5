//! A file's definitions and references, from its syntax tree.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use crate::languages::{Language, NodeRole};
use crate::terms::name_hash;

/// A function longer than this is read in parts, and the functions in it count on their own.
pub(crate) const LONG_LINES: u32 = 80;
const LONGEST_NAME: usize = 200;

#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    pub name: String,
    /// The type, class or module that it is in, or nothing.
    pub owner: String,
    /// Where its comments and attributes begin.
    pub first: u32,
    /// Where it begins itself.
    pub line: u32,
    pub last: u32,
    /// False for a block that only adds members to a type.
    pub defines: bool,
}

#[derive(Default)]
pub(crate) struct FileOutline {
    /// Outer ones before those inside them.
    pub symbols: Vec<Symbol>,
    /// A line, and the hash of a name on it.
    pub references: Vec<(u32, u32)>,
    pub import_lines: HashSet<u32>,
}

#[derive(Default)]
pub(crate) struct Outliner {
    parser: Parser,
    /// For each language, the role of each kind of node.
    roles: HashMap<&'static [&'static str], Vec<Option<NodeRole>>>,
}

/// A definition or function that the walk is inside.
#[derive(Clone, Copy, Default)]
struct Scope {
    depth: u32,
    owner: Option<usize>,
    in_function: bool,
    in_short_function: bool,
}

struct OutlineWalk<'a> {
    text: &'a str,
    roles: &'a [Option<NodeRole>],
    outline: FileOutline,
    scopes: Vec<Scope>,
    /// The first and last line of the latest block of comments and attributes.
    lead: (u32, u32),
}

impl Outliner {
    /// `None` if `give_up` says so first. A syntax error costs only the definitions that it is in.
    pub fn outline(
        &mut self,
        language: &'static Language,
        text: &str,
        give_up: &dyn Fn() -> bool,
    ) -> Option<FileOutline> {
        let grammar = (language.grammar)();
        self.parser.set_language(&grammar).ok()?;
        let roles = self.roles.entry(language.extensions).or_insert_with(|| {
            let role = |id| {
                let kind =
                    grammar.node_kind_for_id(id).filter(|_| grammar.node_kind_is_named(id))?;
                let names = |kinds: &str| kinds.split_whitespace().any(|named| named == kind);
                language.roles.iter().find(|(kinds, _)| names(kinds)).map(|(_, role)| *role)
            };
            (0..grammar.node_kind_count() as u16).map(role).collect()
        });
        let mut progress = |_: &ParseState| {
            if give_up() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let tree = self.parser.parse_with_options(
            &mut |at, _| text.as_bytes().get(at..).unwrap_or_default(),
            None,
            Some(ParseOptions::new().progress_callback(&mut progress)),
        )?;
        let mut walk = OutlineWalk {
            text,
            roles,
            outline: FileOutline::default(),
            scopes: Vec::new(),
            lead: (0, 0),
        };
        let (mut cursor, mut depth) = (tree.walk(), 0);
        loop {
            if walk.enter(cursor.node(), depth) && cursor.goto_first_child() {
                depth += 1;
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Some(walk.outline);
                }
                depth -= 1;
            }
        }
    }
}

impl OutlineWalk<'_> {
    /// Whether to go on into the node's children.
    fn enter(&mut self, node: Node<'_>, depth: u32) -> bool {
        while self.scopes.pop_if(|scope| scope.depth >= depth).is_some() {}
        let Some(role) = self.role(node) else { return true };
        let (line, last) = lines_of(node);
        match role {
            NodeRole::Reference => self.outline.references.push((line, name_hash(self.text(node)))),
            NodeRole::Lead => self.take_lead(node, line, last),
            NodeRole::Import => self.outline.import_lines.extend(line..=last),
            _ => self.take_definition(node, role, depth),
        }
        role != NodeRole::Import
    }

    fn take_lead(&mut self, node: Node<'_>, line: u32, last: u32) {
        let before = self.text.get(..node.start_byte()).unwrap_or_default();
        let before = before.trim_end_matches([' ', '\t']);
        if before.is_empty() || before.ends_with('\n') {
            let continues = self.lead.1 > 0 && line <= self.lead.1 + 1;
            self.lead = (if continues { self.lead.0 } else { line }, last);
        }
    }

    fn take_definition(&mut self, node: Node<'_>, role: NodeRole, depth: u32) {
        let (line, last) = lines_of(node);
        let outer = self.scopes.last().copied().unwrap_or_default();
        let value = || node.child_by_field_name("value").or(node.child_by_field_name("right"));
        let holds_function = || value().is_some_and(|it| self.role(it) == Some(NodeRole::Closure));
        let field = match role {
            _ if outer.in_short_function => None,
            NodeRole::Value(_)
                if value().is_some_and(|it| self.text(it).starts_with("require(")) =>
            {
                return self.outline.import_lines.extend(line..=last);
            }
            NodeRole::Function | NodeRole::Type => Some("name"),
            NodeRole::Closure if !self.is_bound(node, outer) => Some("name"),
            NodeRole::Extension => Some("type"),
            NodeRole::Value(field) if !outer.in_function => Some(field),
            NodeRole::Value(field) | NodeRole::Slot(field) if holds_function() => Some(field),
            _ => None,
        };
        let mut scope = Scope { depth, ..outer };
        if let Some(named) = field.and_then(|field| node.child_by_field_name(field))
            && let Some((qualifier, name)) = split_name(self.text(named))
        {
            let receiver = node.child_by_field_name("receiver").map(|it| receiver(self.text(it)));
            let outer_name = outer.owner.and_then(|at| self.outline.symbols.get(at));
            let owner = receiver.or(qualifier).or(outer_name.map(|outer| outer.name.as_str()));
            let symbol = Symbol {
                name: name.to_owned(),
                owner: owner.filter(|it| it.len() <= LONGEST_NAME).unwrap_or_default().to_owned(),
                first: if self.lead.1 > 0 && self.lead.1 + 1 == line { self.lead.0 } else { line },
                line,
                last,
                defines: role != NodeRole::Extension,
            };
            scope.owner = Some(self.outline.symbols.len());
            self.outline.symbols.push(symbol);
        }
        if matches!(role, NodeRole::Function | NodeRole::Closure) {
            scope.in_function = true;
            // A module may be wrapped in a function that has no name.
            scope.in_short_function |= scope.owner.is_some() && last - line < LONG_LINES;
        }
        self.scopes.push(scope);
    }

    /// Whether the function is the value of the definition around it, under the same name.
    fn is_bound(&self, function: Node<'_>, outer: Scope) -> bool {
        let owner = outer.owner.and_then(|at| self.outline.symbols.get(at));
        let name = function.child_by_field_name("name").map(|name| self.text(name));
        owner.is_some_and(|owner| Some(owner.name.as_str()) == name)
    }

    fn role(&self, node: Node<'_>) -> Option<NodeRole> {
        self.roles.get(usize::from(node.kind_id())).copied().flatten()
    }

    fn text(&self, node: Node<'_>) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }
}

fn lines_of(node: Node<'_>) -> (u32, u32) {
    let (first, end) = (node.start_position().row as u32 + 1, node.end_position());
    (first, first.max(end.row as u32 + u32::from(end.column > 0)))
}

/// `a.prototype.b` is `b` of `a`, and `a::B<T>` is `B` of `a`. A pattern names nothing.
pub(crate) fn split_name(written: &str) -> Option<(Option<&str>, &str)> {
    let path = written.get(..).filter(|_| written.len() <= LONGEST_NAME)?.split('<').next()?;
    let parts = path.trim_matches(['"', '\'', '&']).rsplit(['.', ':']);
    let mut parts = parts.filter(|part| !["", "prototype"].contains(part));
    let is_name = |name: &&str| name.chars().all(|it| it.is_alphanumeric() || "_$#".contains(it));
    let name = parts.next().filter(is_name)?;
    Some((parts.next().filter(is_name), name))
}

/// The type in Go's `(s *Server[T])`.
fn receiver(written: &str) -> &str {
    let plain = written.split('[').next().unwrap_or(written).trim_end_matches([')', ' ']);
    plain.rsplit([' ', '*', '(']).next().unwrap_or(plain)
}
