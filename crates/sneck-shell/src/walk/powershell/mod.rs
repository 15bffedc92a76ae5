//! Follows PowerShell's statements. Each step returns the objects that it gives.

mod binding;
mod cmdlets;
mod commands;
mod dotnet;
mod expressions;
mod items;
mod variables;

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use sneck_core::{EffectKind, Tag};

use super::Walker;
use super::objects::{self, Item};
use crate::syntax::powershell::{self, Block, Node};
use crate::syntax::{Offset, Span};
use crate::value::{Argument, Taint, Value};

/// What is kept across the statements of one command, whichever way they take.
#[derive(Default)]
pub(super) struct Progress {
    /// The words that the block being run was called with.
    call: Vec<Word>,
    /// The blocks that nothing has run yet, each with whether it is a function's.
    uncalled: Vec<(Rc<Block>, bool)>,
    /// The variables that may hold an array, though it has only one item.
    arrays: HashSet<String>,
    is_in_try: bool,
}

/// A parameter or an argument, once it is evaluated.
#[derive(Clone)]
struct Word {
    /// A parameter's name, without its dash.
    name: Option<String>,
    /// `None` for a parameter without a colon.
    items: Option<Vec<Item>>,
    /// As it is written, and whether it may be several arguments.
    place: Argument,
    is_bare: bool,
    /// It may stand for any parameters.
    is_splat: bool,
}

impl Word {
    fn of(items: Vec<Item>, place: Argument) -> Self {
        Self { name: None, items: Some(items), place, is_bare: false, is_splat: false }
    }
}

/// Something that is not known, where this text stands.
fn place(written: &Rc<str>, span: &Span) -> Argument {
    Argument::new(Value::unknown(), written, span)
}

/// What a program gets on its input.
fn lines(items: &[Item]) -> Value {
    let mut lines = objects::joined(items, "\n");
    lines.push_text(if items.is_empty() { "" } else { "\n" });
    lines
}

impl Walker<'_> {
    pub(super) fn powershell(&mut self, text: &str, anchor: &Offset) -> Value {
        let (outer, span) =
            (std::mem::take(&mut self.progress.uncalled), anchor.locate(0..text.len()));
        self.progress.call.clear();
        let output = match powershell::parse(text, anchor, self.depth) {
            Ok(script) => self.objects(&script),
            Err(error) => {
                self.flag(EffectKind::Unknown, Tag::Unparsed, &error.0);
                vec![Item::unknown(Taint::Local)]
            }
        };
        self.weigh_uncalled_blocks();
        self.progress.uncalled = outer;
        self.show(&output, &span);
        lines(&output)
    }

    /// These objects reach the terminal or a file.
    fn show(&mut self, items: &[Item], span: &Span) {
        if items.iter().any(|item| item.origin() == Taint::Secret) {
            self.flag(EffectKind::Read, Tag::Credential, span);
        }
    }

    /// A block may be run in ways that are not followed. A function also stays in the agent's
    /// shell, where it may stand in for a harmless program.
    fn weigh_uncalled_blocks(&mut self) {
        while let Some((block, is_function)) = self.progress.uncalled.pop() {
            let (known, any) = (self.effects.len(), vec![Item::Object(Taint::Local)]);
            let words = [Word { is_splat: true, ..Word::of(any.clone(), self.implied("$args")) }];
            let output = self.isolated(|it| it.call_block(&block, &words, Some(&any), true));
            self.show(&output, &block.span);
            let mut effects = self.effects.iter().skip(known);
            if is_function && effects.any(|effect| effect.kind != EffectKind::Read) {
                self.undescribed(&block.span);
            }
        }
    }

    fn objects(&mut self, node: &Node) -> Vec<Item> {
        let mut output = Vec::new();
        match node {
            Node::Text(text) => output.push(Item::text(text)),
            Node::Variable(name, span) => output = self.variable(name, span),
            _ => drop(self.deeper(|walker| {
                output = walker.statement(node);
                Value::default()
            })),
        }
        if self.spend(objects::size(&output)) { output } else { Vec::new() }
    }

    fn statement(&mut self, node: &Node) -> Vec<Item> {
        let mut output = Vec::new();
        match node {
            Node::Sequence(nodes) => {
                for node in nodes {
                    self.settle();
                    if self.progress.is_in_try {
                        self.leave();
                    }
                    output.extend(self.objects(node));
                }
            }
            Node::Chain(first, rest) => {
                output = self.objects(first);
                for (connector, node) in rest {
                    let given = self.connected(*connector, |walker| walker.objects(node));
                    output.extend(objects::some_of(&given));
                }
            }
            Node::Pipeline(stages) => {
                for (index, stage) in stages.iter().enumerate() {
                    self.settle();
                    output = match stage {
                        Node::Command(command) if index > 0 => {
                            self.call_command(command, Some(&output))
                        }
                        first => self.objects(first),
                    };
                }
            }
            Node::Command(command) => output = self.call_command(command, None),
            Node::Condition(condition) => drop(self.objects(condition)),
            Node::Either(branches) => output = self.one_of(branches),
            Node::Try(body) => {
                let outer = std::mem::replace(&mut self.progress.is_in_try, true);
                let given = self.once(|walker| {
                    walker.leave();
                    walker.objects(body)
                });
                (self.progress.is_in_try, output) = (outer, objects::some_of(&given));
            }
            Node::Loop(round) => output = self.many_times(|walker| walker.objects(round)),
            Node::Each(name, items, body) => {
                let items = self.objects(items);
                output = self.for_each(name, &items, |walker| walker.objects(body));
            }
            Node::Function(name, block) => {
                self.progress.uncalled.push((Rc::clone(block), true));
                let name = name.rsplit(':').next().unwrap_or_default().to_lowercase();
                self.keep(&format!("function:{name}"), vec![Item::Block(Rc::clone(block))]);
            }
            Node::Parameters(parameters) => self.take_parameters(parameters),
            Node::Leave(value) => {
                output = self.objects(value);
                self.leave();
            }
            Node::Assignment(assignment) => output = self.assign_objects(assignment),
            expression => output = self.expression(expression),
        }
        output
    }

    fn one_of(&mut self, branches: &[Node]) -> Vec<Item> {
        self.settle();
        let (before, mut ends) = (self.state.clone(), Vec::new());
        for branch in branches {
            let output = self.objects(branch);
            self.settle();
            ends.push((output, std::mem::replace(&mut self.state, before.clone())));
        }
        let Some((mut output, state)) = ends.pop() else { return Vec::new() };
        self.state = state;
        for (other, state) in ends {
            self.join(state);
            output = match output.is_empty() || other.is_empty() {
                true => objects::some_of(&[output, other].concat()),
                false => objects::either(&output, &other),
            };
        }
        output
    }

    /// Runs a step that `return` or `break` may end early.
    fn once(&mut self, step: impl FnOnce(&mut Self) -> Vec<Item>) -> Vec<Item> {
        let mut output = Vec::new();
        self.leavable(|walker| {
            output = step(walker);
            if walker.left.is_some() && output.len() > 1 {
                output = vec![objects::anything_like(&output)];
            }
            Value::default()
        });
        output
    }

    fn many_times(&mut self, round: impl Fn(&mut Self) -> Vec<Item>) -> Vec<Item> {
        let output = RefCell::new(Vec::new());
        self.repeat(|walker| {
            let given = round(walker);
            output.borrow_mut().extend(given);
            Value::default()
        });
        objects::some_of(&output.into_inner())
    }

    fn for_each(
        &mut self,
        name: &str,
        items: &[Item],
        body: impl Fn(&mut Self) -> Vec<Item>,
    ) -> Vec<Item> {
        let (name, any) = (name.to_lowercase(), [Item::unknown(Taint::Local)]);
        let (outer, mut output) = (self.state.objects.get(&name).cloned(), Vec::new());
        for item in if items.is_empty() { &any } else { items } {
            let round = |walker: &mut Self| {
                walker.keep(&name, vec![item.clone()]);
                body(walker)
            };
            let is_single = item.literal().is_some() || matches!(item, Item::Table(_));
            output.extend(if is_single { self.once(round) } else { self.many_times(round) });
        }
        if name == "_" {
            self.keep("_", outer.map_or(vec![Item::Object(Taint::Local)], |it| it.to_vec()));
        }
        output
    }

    /// Runs a block for each object, as `ForEach-Object` does.
    fn run_for_each(&mut self, block: &Rc<Block>, items: &[Item]) -> Vec<Item> {
        self.for_each("_", items, |walker| walker.call_block(block, &[], None, false))
    }

    fn call_block(
        &mut self,
        block: &Rc<Block>,
        words: &[Word],
        input: Option<&[Item]>,
        has_scope: bool,
    ) -> Vec<Item> {
        self.spend(self.progress.uncalled.len() * 16 + self.state.size());
        self.progress.uncalled.retain(|(uncalled, _)| uncalled != block);
        let (before, left) = (Rc::clone(&self.state.objects), self.left.take());
        let given = |word: &Word| match &word.name {
            Some(_) => vec![Item::Object(objects::origin(word.items.as_deref().unwrap_or(&[])))],
            None => word.items.clone().unwrap_or_default(),
        };
        self.keep("args", words.iter().flat_map(given).collect());
        self.keep("input", input.unwrap_or_default().to_vec());
        self.progress.call = words.to_vec();
        let output = self.once(|walker| walker.objects(&block.body));
        self.left = left;
        // What it set may have been its own variable or the caller's.
        Rc::make_mut(&mut self.state.objects).retain(|name, items| {
            let is_own = ["args", "input"].contains(&name.as_str());
            match before.get(name) {
                Some(old) if is_own => *items = Rc::clone(old),
                Some(old) if has_scope && old != items => {
                    *items = objects::either(old, items).into()
                }
                Some(_) => {}
                None => return !has_scope && !is_own,
            }
            true
        });
        output
    }
}
