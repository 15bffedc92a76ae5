//! Strings, tables, operators and casts.

use std::rc::Rc;

use super::super::Walker;
use super::super::objects::{self, Item};
use crate::syntax::Span;
use crate::syntax::powershell::Node;
use crate::value::{Piece, Taint, Value};

/// Tables nest no deeper than this, even by way of variables.
const DEEPEST_TABLE: usize = 16;

fn is_number(value: &Value) -> bool {
    value.pieces == [Piece::Token] || value.literal().is_some_and(|it| it.parse::<f64>().is_ok())
}

/// What `-f` gives, if its format has only plain places such as `{0}`.
fn formatted(format: &str, items: &[Item]) -> Option<Value> {
    let mut parts = format.split('{');
    let mut value = Value::text(parts.next()?);
    for part in parts {
        let (index, text) = part.split_once('}').filter(|(_, text)| !text.contains('}'))?;
        value.append(items.get(index.parse::<usize>().ok()?)?.value());
        value.push_text(text);
    }
    Some(value)
}

impl Walker<'_> {
    pub(super) fn expression(&mut self, node: &Node) -> Vec<Item> {
        vec![match node {
            Node::Joined(parts) => {
                let mut value = Value::default();
                parts
                    .iter()
                    .for_each(|part| value.append(objects::joined(&self.objects(part), " ")));
                Item::Text(value)
            }
            Node::Array(nodes) => {
                return nodes.iter().flat_map(|node| self.objects(node)).collect();
            }
            Node::Type(name) => Item::Type(name.clone()),
            Node::Table(entries) => self.table(entries),
            Node::Block(block) => {
                self.progress.uncalled.push((Rc::clone(block), false));
                Item::Block(Rc::clone(block))
            }
            Node::Member(member) => return self.member(member),
            Node::Index(holder, index) => {
                let (items, index) = (self.objects(holder), self.objects(index));
                let index = objects::literal(&index);
                let is_exact = items.len() > 1 && items.iter().all(|it| it.literal().is_some());
                let at = index.and_then(|index| index.parse::<usize>().ok()).filter(|_| is_exact);
                match (items.as_slice(), index, at.and_then(|at| items.get(at))) {
                    (.., Some(item)) => item.clone(),
                    ([table @ Item::Table(_)], Some(key), _) => return self.property(table, key),
                    ([Item::File(_)], ..) => return objects::some_of(&items),
                    _ => objects::anything_like(&items),
                }
            }
            Node::Operation(operator, operands, span) => {
                return self.operation(operator, operands, span);
            }
            _ => Item::unknown(Taint::Local),
        }]
    }

    fn table(&mut self, entries: &[(Node, Node)]) -> Item {
        let (mut table, mut is_known) = (Vec::new(), true);
        for (key, value) in entries {
            let key = objects::literal(&self.objects(key)).map(str::to_lowercase);
            is_known &= key.is_some();
            table.push((key.unwrap_or_default(), self.objects(value)));
        }
        let table = Item::Table(table.into());
        if is_known && table.depth() <= DEEPEST_TABLE {
            table
        } else {
            objects::anything_like(&[table])
        }
    }

    fn operation(&mut self, operator: &str, operands: &[Node], span: &Span) -> Vec<Item> {
        match (operator, operands) {
            ("++" | "--", [target]) => self.assign_to(target, (vec![Item::token()], false), span),
            (",", [only]) => return self.objects(only),
            ("-split" | "-join", [only]) => {
                return vec![Item::unknown(objects::origin(&self.objects(only)))];
            }
            (_, [only]) => drop(self.objects(only)),
            ("?", [condition, branches @ ..]) => {
                self.objects(condition);
                return self.one_of(branches);
            }
            (_, [left, right]) => {
                let (first, is_array) = (self.objects(left), self.may_be_array(left));
                let skips = ["-and", "-or", "??"].contains(&operator);
                let skipped = skips.then(|| self.state.clone());
                let second = self.objects(right);
                skipped.into_iter().for_each(|state| self.join(state));
                return self.operate(operator, (&first, is_array), &second, span);
            }
            _ => self.undescribed(span),
        }
        vec![Item::token()]
    }

    /// With the left operand comes whether it may be an array.
    pub(super) fn operate(
        &mut self,
        operator: &str,
        (left, is_array): (&[Item], bool),
        right: &[Item],
        span: &Span,
    ) -> Vec<Item> {
        let origin = objects::origin(left).max(objects::origin(right));
        let number = |items: &[Item]| matches!(items, [Item::Text(value)] if is_number(value));
        vec![match (operator, left) {
            ("-as", _) => return self.cast(left, right, span),
            ("??", _) => return objects::either(left, right),
            ("-and" | "-or" | "-xor" | "-" | "/" | "%" | "-band" | "-bor" | "-bxor", _) => {
                Item::token()
            }
            ("+" | "*" | "..", _) if number(left) && number(right) => Item::token(),
            ("+", [Item::Text(start)])
                if !is_array && start.literal().is_none_or(|_| !number(left)) =>
            {
                let mut value = start.clone();
                value.append(objects::joined(right, " "));
                Item::Text(value)
            }
            ("+", [_]) => objects::anything_like(&[left, right].concat()),
            ("+", _) => return [left, right].concat(),
            ("-f", [format]) if self.spend(format.size() / 3 * objects::size(right)) => {
                let value = format.literal().and_then(|format| formatted(format, right));
                value.map_or(Item::unknown(origin), Item::Text)
            }
            ("-join", _) if left.iter().all(|item| item.literal().is_some()) => {
                let separator =
                    objects::literal(right).filter(|it| self.spend(it.len() * left.len()));
                separator.map_or(Item::unknown(origin), |it| Item::Text(objects::joined(left, it)))
            }
            _ if ["replace", "split", "join", "-f", "*", ".."]
                .iter()
                .any(|it| operator.ends_with(it)) =>
            {
                Item::unknown(origin)
            }
            // A comparison, which for an array picks from it.
            (_, [Item::Text(_)]) if origin == Taint::Secret && !is_array => Item::token(),
            (_, [Item::File(_)]) => return objects::some_of(left),
            _ => objects::anything_like(left),
        }]
    }

    /// Converting a string calls the type's constructor, which may open a file.
    fn cast(&mut self, items: &[Item], name: &[Item], span: &Span) -> Vec<Item> {
        let [Item::Type(name)] = name else {
            self.undescribed(span);
            return vec![Item::Object(objects::origin(items))];
        };
        vec![match name.as_str() {
            "void" => return Vec::new(),
            "string" => Item::Text(objects::joined(items, " ")),
            "string[]" => return items.iter().map(|item| Item::Text(item.value())).collect(),
            "array" | "object" | "object[]" | "pscustomobject" | "psobject" | "ordered"
            | "hashtable" | "ref" => return items.to_vec(),
            "int" | "int32" | "int64" | "long" | "double" | "decimal" | "float" | "bool" => {
                Item::token()
            }
            _ => return self.construct(name.trim_end_matches("[]"), &[items.to_vec()], span),
        }]
    }
}
