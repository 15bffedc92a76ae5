//! From the grammar's tree of an outline to nodes. A kind that is not named here does not parse.

use std::ops::ControlFlow;
use std::rc::Rc;

use tree_sitter::{Node as Syntax, ParseOptions, ParseState, Parser};

use super::{Assignment, Block, Member, Node, Outline, Parameter};
use crate::MAX_DEPTH;
use crate::syntax::{Connector, Span};

/// The grammar takes a few microseconds for each byte. Commands and strings count for two or three.
const LONGEST_OUTLINE: usize = 64 << 10;

const SEQUENCES: &str = "program statement_list statement_block script_block script_block_body \
    named_block_list sub_expression switch_body switch_clauses catch_clauses finally_clause \
    else_clause";
const OPERATIONS: &str = "ternary null_coalesce logical bitwise comparison additive multiplicative \
    format range pre_increment pre_decrement post_increment post_decrement";

fn is_in(list: &str, kind: &str) -> bool {
    list.split_whitespace().any(|listed| listed == kind)
}

fn children(syntax: Syntax<'_>) -> Vec<Syntax<'_>> {
    syntax.children(&mut syntax.walk()).collect()
}

fn named(syntax: Syntax<'_>) -> Vec<Syntax<'_>> {
    syntax.named_children(&mut syntax.walk()).collect()
}

/// The entries of a list in brackets, which has no node if it is empty.
fn entries(brackets: Syntax<'_>) -> Vec<Syntax<'_>> {
    named(brackets).into_iter().flat_map(named).collect()
}

fn nothing() -> Node {
    Node::Sequence(Vec::new())
}

fn perhaps(node: Node) -> Node {
    Node::Either(vec![node, nothing()])
}

fn with_value(mut node: Node) -> Node {
    if let Node::Assignment(assignment) = &mut node {
        assignment.gives_value = true;
    }
    node
}

fn for_each_input(body: Node, span: Span) -> Node {
    Node::Each("_".into(), Node::Variable("input".into(), span).into(), body.into())
}

impl Outline {
    pub(super) fn into_node(mut self, depth: usize) -> Option<Node> {
        // A lone command or value needs no grammar.
        if matches!(self.text.trim(), "c" | "$v") {
            return self.parts.into_values().next();
        }
        let text = Some(self.text.as_bytes()).filter(|text| text.len() <= LONGEST_OUTLINE)?;
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_pwsh::LANGUAGE.into()).ok()?;
        // Recovering from errors is what can take long.
        let mut stop = |state: &ParseState| match state.has_error() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        let options = ParseOptions::new().progress_callback(&mut stop);
        let mut read = |at: usize, _| text.get(at..).unwrap_or_default();
        let tree = parser.parse_with_options(&mut read, None, Some(options))?;
        let root = Some(tree.root_node()).filter(|root| !root.has_error())?;
        let node = self.lower(root, depth)?;
        self.parts.is_empty().then_some(node)
    }

    fn text_of(&self, syntax: Syntax<'_>) -> &str {
        self.text.get(syntax.byte_range()).unwrap_or_default().trim()
    }

    fn span(&self, syntax: Syntax<'_>) -> Span {
        let origins = self.origins.get(syntax.byte_range()).unwrap_or_default();
        origins.first().zip(origins.last()).map_or(0..0, |(first, last)| first.start..last.end)
    }

    fn lower_all(&mut self, syntax: &[Syntax<'_>], depth: usize) -> Option<Vec<Node>> {
        let wanted = syntax.iter().filter(|child| child.kind() != "empty_statement");
        wanted.map(|child| self.lower(*child, depth)).collect()
    }

    fn sequence(&mut self, syntax: &[Syntax<'_>], depth: usize) -> Option<Node> {
        let mut nodes = self.lower_all(syntax, depth)?;
        if nodes.len() == 1 { nodes.pop() } else { Some(Node::Sequence(nodes)) }
    }

    fn name(&mut self, syntax: Syntax<'_>) -> Option<String> {
        match self.parts.remove(&syntax.start_byte())? {
            Node::Text(name) | Node::Variable(name, _) | Node::Type(name) => Some(name),
            _ => None,
        }
    }

    fn lower(&mut self, mut syntax: Syntax<'_>, depth: usize) -> Option<Node> {
        let depth = Some(depth + 1).filter(|depth| *depth <= MAX_DEPTH)?;
        while syntax.child_count() == 1 && syntax.kind() != "command" {
            let Some(only) = syntax.child(0).filter(Syntax::is_named) else { break };
            syntax = only;
        }
        let (kind, parts, span) = (syntax.kind(), named(syntax), self.span(syntax));
        let family = kind.trim_end_matches("_expression").trim_end_matches("_argument");
        Some(match (kind, parts.as_slice()) {
            ("command" | "variable" | "type_literal", _) => {
                let is_whole = matches!(self.text_of(syntax), "c" | "$v" | "[t]");
                self.parts.remove(&syntax.start_byte()).filter(|_| is_whole)?
            }
            ("empty_statement", _) => nothing(),
            _ if is_in(SEQUENCES, kind) => self.sequence(&parts, depth)?,
            ("pipeline" | "assignment_value", [first, rest @ ..]) => {
                let first = self.lower(*first, depth)?;
                let link = |pair: &[Syntax<'_>]| {
                    let is_and = self.text_of(*pair.first()?) == "&&";
                    let connector = if is_and { Connector::And } else { Connector::Or };
                    Some((connector, self.lower(*pair.get(1)?, depth)?))
                };
                Node::Chain(first.into(), rest.chunks(2).map(link).collect::<Option<_>>()?)
            }
            ("pipeline_chain", _) => Node::Pipeline(self.lower_all(&parts, depth)?),
            ("parenthesized_expression", [inside]) => with_value(self.lower(*inside, depth)?),
            ("array_expression" | "array_literal_expression", _) => {
                Node::Array(self.lower_all(&parts, depth)?)
            }
            ("script_block_expression", _) => {
                Node::Block(Rc::new(Block { body: self.sequence(&parts, depth)?, span }))
            }
            ("hash_literal_expression", _) => {
                let entry = |entry| {
                    let [key, value] = self.lower_all(&named(entry), depth)?.try_into().ok()?;
                    Some((key, value))
                };
                Node::Table(entries(syntax).into_iter().map(entry).collect::<Option<_>>()?)
            }
            ("member_access" | "invocation_expression", [target, name, call @ ..]) => {
                let (target, name) = (self.lower(*target, depth)?, self.lower(*name, depth)?);
                let arguments = match call.first() {
                    Some(list) => Some(self.lower_all(&entries(*list), depth)?),
                    None => None,
                };
                Node::Member(Member { target, name, arguments, span }.into())
            }
            ("element_access", [target, index]) => {
                Node::Index(self.lower(*target, depth)?.into(), self.lower(*index, depth)?.into())
            }
            ("cast_expression", [name, value]) => {
                Node::Operation("-as".into(), self.lower_all(&[*value, *name], depth)?, span)
            }
            ("assignment_expression", [target, operator, value]) => {
                let operator = self.text_of(*operator).trim_end_matches('=').to_owned();
                let target = self.lower(*target, depth)?;
                let value = with_value(self.lower(*value, depth)?);
                Node::Assignment(
                    Assignment { target, operator, value, gives_value: false, span }.into(),
                )
            }
            _ if is_in(OPERATIONS, family) || kind == "expression_with_unary_operator" => {
                let is_operator = |it: &Syntax<'_>| {
                    !it.is_named() || is_in("comparison_operator format_operator", it.kind())
                };
                let (operators, operands): (Vec<_>, Vec<_>) =
                    children(syntax).into_iter().partition(is_operator);
                // The grammar hides some operators, which then stand before the last operand.
                let hidden = || self.text.get(syntax.start_byte()..operands.last()?.start_byte());
                let operator = match operators.first() {
                    Some(operator) => self.text_of(*operator),
                    None => hidden()?.split_whitespace().next_back()?,
                };
                Node::Operation(operator.to_owned(), self.lower_all(&operands, depth)?, span)
            }
            _ => self.statement(syntax, &parts, depth)?,
        })
    }

    fn statement(
        &mut self,
        syntax: Syntax<'_>,
        parts: &[Syntax<'_>],
        depth: usize,
    ) -> Option<Node> {
        let span = self.span(syntax);
        Some(match (syntax.kind(), parts) {
            ("if_statement", [condition, body, later @ ..]) => {
                let mut clauses = vec![(*condition, *body)];
                let mut otherwise = nothing();
                for part in later {
                    if part.kind() == "else_clause" {
                        otherwise = self.lower(*part, depth)?;
                        continue;
                    }
                    for clause in named(*part) {
                        clauses.push((clause.named_child(0)?, clause.named_child(1)?));
                    }
                }
                (clauses.len() <= MAX_DEPTH).then_some(())?;
                for (condition, body) in clauses.into_iter().rev() {
                    let condition = Node::Condition(self.lower(condition, depth)?.into());
                    let branches = Node::Either(vec![self.lower(body, depth)?, otherwise]);
                    otherwise = Node::Sequence(vec![condition, branches]);
                }
                otherwise
            }
            ("while_statement" | "do_statement" | "for_statement", _) => {
                let (mut before, mut round) = (Vec::new(), Vec::new());
                for part in parts {
                    let node = self.lower(*part, depth)?;
                    match part.kind() {
                        "for_initializer" => before.push(Node::Condition(node.into())),
                        "statement_block" => round.push(perhaps(node)),
                        _ => round.push(perhaps(Node::Condition(node.into()))),
                    }
                }
                before.push(Node::Loop(Node::Sequence(round).into()));
                Node::Sequence(before)
            }
            ("foreach_statement", [variable, items, body]) => {
                let (name, items) = (self.name(*variable)?, self.lower(*items, depth)?);
                Node::Each(name, items.into(), self.lower(*body, depth)?.into())
            }
            ("switch_statement", [subject, body]) => {
                let subject = self.lower(subject.named_child(0)?, depth)?;
                Node::Each("_".into(), subject.into(), self.lower(*body, depth)?.into())
            }
            ("switch_clause", [condition, body]) => {
                let condition = match self.lower(*condition, depth)? {
                    Node::Block(block) => Rc::into_inner(block)?.body,
                    value => value,
                };
                let body = perhaps(self.lower(*body, depth)?);
                Node::Sequence(vec![Node::Condition(condition.into()), body])
            }
            ("try_statement", [body, later @ ..]) => {
                let body = Node::Try(self.lower(*body, depth)?.into());
                Node::Sequence(vec![body, self.sequence(later, depth)?])
            }
            ("catch_clause", [body]) => perhaps(self.lower(*body, depth)?),
            // It runs at some later point, as a block does that nothing here calls.
            ("trap_statement", [body]) => {
                let block = Rc::new(Block { body: self.lower(*body, depth)?, span });
                Node::Condition(Node::Block(block).into())
            }
            ("named_block", [name, body]) if self.text_of(*name) == "process" => {
                for_each_input(self.lower(*body, depth)?, span)
            }
            // They run in their own order, whatever order they stand in.
            ("named_block", [_, body]) => Node::Loop(self.lower(*body, depth)?.into()),
            ("function_statement", [name, rest @ ..]) => {
                let (name, mut body) = (self.name(*name)?, self.sequence(rest, depth)?);
                if self.text_of(syntax).starts_with("filter") {
                    body = for_each_input(body, span.clone());
                }
                Node::Function(name, Rc::new(Block { body, span }))
            }
            ("param_block" | "function_parameter_declaration", _) => {
                let parameters = entries(syntax).into_iter().map(|it| self.parameter(it, depth));
                Node::Parameters(parameters.collect::<Option<_>>()?)
            }
            ("flow_control_statement", _) => Node::Leave(self.sequence(parts, depth)?.into()),
            _ => return None,
        })
    }

    fn parameter(&mut self, syntax: Syntax<'_>, depth: usize) -> Option<Parameter> {
        let mut parameter = Parameter { name: String::new(), is_switch: false, default: None };
        for part in named(syntax) {
            match part.kind() {
                "variable" => parameter.name = self.name(part)?,
                "attribute_list" => {
                    let name = self.name(part)?;
                    let name = name.trim_end_matches("[]");
                    parameter.is_switch = name == "switch";
                    // Converting to other types can open files.
                    is_in("switch string int long bool double object array hashtable", name)
                        .then_some(())?;
                }
                _ => parameter.default = Some(self.lower(part.named_child(0)?, depth)?),
            }
        }
        Some(parameter)
    }
}
