//! From a command's name to a function, a cmdlet or a program, and the words that each gets.

use super::super::Walker;
use super::super::objects::{self, Item};
use super::super::windows::{as_one_line, split_arguments, with_wildcards};
use super::binding::bind;
use super::{Word, lines, place};
use crate::programs::{Spec, cmdlet_for_alias};
use crate::syntax::powershell::{Command, Element, ElementForm, Node};
use crate::value::{Argument, Piece, Value};

/// What `sc.exe` does. With anything else, `sc` is Windows PowerShell's `Set-Content`.
const SERVICE_VERBS: &str = "config create delete failure qc query queryex sdset start stop";

impl Walker<'_> {
    pub(super) fn call_command(&mut self, command: &Command, input: Option<&[Item]>) -> Vec<Item> {
        let words = Vec::from_iter(command.elements.iter().flat_map(|it| self.words(it)));
        let files = Vec::from_iter(command.redirects.iter().map(|it| self.objects(&it.file)));
        let directories = self.state.directories.clone();
        let mut output = match words.split_first() {
            Some((name, words)) => self.call_named(command, name, words, input),
            None => input.unwrap_or_default().to_vec(),
        };
        let later = std::mem::replace(&mut self.state.directories, directories);
        for (redirect, file) in command.redirects.iter().zip(files) {
            let taken = redirect.takes_output.then(|| std::mem::take(&mut output));
            if !file.is_empty() {
                let file =
                    place(&redirect.written, &redirect.span).with(objects::joined(&file, " "));
                self.at_site(&[], &redirect.span, |walker| {
                    walker.show(taken.as_deref().unwrap_or_default(), &redirect.span);
                    let content = taken.as_deref().map_or_else(Value::unknown, lines);
                    if let Some(file) = walker.file_to_change(&file) {
                        walker.store(&file, content, redirect.appends);
                    }
                });
            }
        }
        self.state.directories = later;
        output
    }

    fn words(&mut self, element: &Element) -> Vec<Word> {
        let place = place(&element.written, &element.span);
        let node = match &element.form {
            ElementForm::Parameter(name, value) => {
                let items = value.as_ref().map(|value| self.objects(value));
                return vec![Word {
                    name: Some(name.clone()),
                    items,
                    ..Word::of(Vec::new(), place)
                }];
            }
            ElementForm::Verbatim(text) => {
                let word = |word: Value| {
                    let has_variable = word.spelled("").matches('%').count() > 1;
                    let items =
                        vec![Item::Text(if has_variable { Value::unknown() } else { word })];
                    Word {
                        is_splat: true,
                        ..Word::of(items, Argument { splits: true, ..place.clone() })
                    }
                };
                return split_arguments(&Value::text(text)).into_iter().map(word).collect();
            }
            ElementForm::Bare(node) | ElementForm::Value(node) | ElementForm::Splat(node) => node,
        };
        let (items, is_splat) = (self.objects(node), matches!(element.form, ElementForm::Splat(_)));
        let splits = match node {
            Node::Variable(name, _) => !name.to_lowercase().starts_with("env:"),
            other => !matches!(other, Node::Joined(_)),
        };
        let place = Argument { splits, ..place };
        match items.as_slice() {
            [Item::Table(entries)] if is_splat => {
                let parameter = |(name, items): &(String, Vec<Item>)| Word {
                    name: Some(name.clone()),
                    ..Word::of(items.clone(), place.with_text(&format!("-{name}:")))
                };
                entries.iter().map(parameter).collect()
            }
            _ if is_splat => {
                let word = |item: Item| Word {
                    is_splat: item.literal().is_none(),
                    ..Word::of(vec![item], place.clone())
                };
                items.into_iter().map(word).collect()
            }
            _ => {
                let is_bare = matches!(element.form, ElementForm::Bare(_));
                vec![Word { is_bare, ..Word::of(items, place) }]
            }
        }
    }

    fn call_named(
        &mut self,
        command: &Command,
        name: &Word,
        words: &[Word],
        input: Option<&[Item]>,
    ) -> Vec<Item> {
        let items = name.items.as_deref().unwrap_or_default();
        if let [Item::Block(block)] = items {
            return self.call_block(block, words, input, !command.is_dotted);
        }
        let program = name.place.with(objects::joined(items, " "));
        let lower = program.value.literal().unwrap_or_default().to_lowercase();
        let alias = cmdlet_for_alias(&lower, self.dialect.is_of_windows());
        let lower = alias.map_or(lower, str::to_lowercase);
        match self.state.objects.get(&format!("function:{lower}")).cloned().as_deref() {
            Some([Item::Block(block)]) => {
                return self.call_block(block, words, input, !command.is_dotted);
            }
            Some(_) => self.undescribed(&command.span),
            None => {}
        }
        let own_name =
            lower.rsplit_once('\\').filter(|it| it.0.starts_with("microsoft.powershell."));
        let mut name = own_name.map_or(&*lower, |(_, name)| name);
        let drive = name.len() == 2 && name.ends_with(':');
        if let Some(to) = name
            .strip_prefix("cd")
            .filter(|it| ["..", "\\", "~"].contains(it))
            .or(drive.then_some(name))
        {
            let to = self.file_to_change(&program.with_text(to));
            self.at_site(&[program], &command.span, |it| it.change_directory("cd", to.as_slice()));
            return Vec::new();
        }
        if name == "mkdir" && !self.dialect.is_of_windows() {
            name = "";
        }
        let cmdlet = self.programs.cmdlet(name).filter(|(name, spec)| {
            self.is_cmdlet_meant(&program.text.to_lowercase(), (name, spec), words)
        });
        match cmdlet {
            Some(cmdlet) => self.call_cmdlet(cmdlet, &program, words, input, &command.span),
            None => self.call_program(program, words, input),
        }
    }

    /// Some names are aliases in one version or on one system, and programs elsewhere.
    fn is_cmdlet_meant(&self, written: &str, (name, spec): (&str, &Spec), words: &[Word]) -> bool {
        let mut parameters = words.iter().filter_map(|word| word.name.as_deref());
        let first = words.first().and_then(|word| objects::literal(word.items.as_deref()?));
        match written {
            "sc" => !SERVICE_VERBS
                .split(' ')
                .any(|it| first.is_some_and(|first| it.eq_ignore_ascii_case(first))),
            "curl" | "wget" => {
                let call = bind(name, spec, words).filter(|call| call.has("-Uri"));
                call.is_some() && parameters.any(|name| name.len() > 1)
            }
            // `rm -rf` fails as a cmdlet, so nothing is lost by reading it as it was meant.
            "ls" | "rm" | "cp" | "mv" | "cat" | "mkdir" | "tee" | "rmdir" | "kill" => {
                bind(name, spec, words).is_some()
            }
            _ => true,
        }
    }

    fn call_program(
        &mut self,
        program: Argument,
        words: &[Word],
        input: Option<&[Item]>,
    ) -> Vec<Item> {
        let program = self.with_home(&Argument { splits: false, ..program });
        let name = self.program_name(program.text.rsplit(['/', '\\']).next().unwrap_or_default());
        let is_shell = ["pwsh", "powershell"].contains(&&*name);
        let (mut arguments, mut apart) = (vec![program.clone()], vec![program]);
        for word in words {
            if let (true, Some([Item::Block(block)])) = (is_shell, word.items.as_deref()) {
                self.progress.uncalled.retain(|(uncalled, _)| uncalled != block);
                let code = word.place.text.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
                if let Some(code) = code.map(|code| word.place.with_text(code)) {
                    arguments.extend(
                        (!arguments.iter().any(|it| it.text.to_lowercase().starts_with("-c")))
                            .then(|| code.with_text("-c")),
                    );
                    arguments.push(code);
                    continue;
                }
            }
            let own = self.program_arguments(word);
            let is_list = own.len() > 1 && (word.is_bare || word.name.is_some());
            if is_list && !word.place.text.contains(", ") {
                let items = Vec::from_iter(own.iter().map(|it| Item::Text(it.value.clone())));
                arguments.push(word.place.with(objects::joined(&items, ",")));
            } else {
                arguments.extend(own.iter().cloned());
            }
            apart.extend(own);
        }
        let run = |walker: &mut Self, words: &[Argument]| match input {
            Some(input) => walker.with_input(lines(input), |walker| walker.run_wrapped(words)),
            None => walker.run_wrapped(words),
        };
        // Windows PowerShell parts a list, and does not escape the quotes in an argument.
        if self.dialect.is_of_windows() && apart.len() >= arguments.len() && name != "cmd" {
            let again = apart.first().zip(apart.get(1..).and_then(as_one_line));
            if let Some((program, line)) = again {
                let parted = split_arguments(&line.value).into_iter().map(|it| line.with(it));
                let parted = Vec::from_iter(std::iter::once(program.clone()).chain(parted));
                let runs_text = is_shell || ["bash", "sh", "wsl"].contains(&&*name);
                let is_given = arguments.iter().filter(|word| !word.text.is_empty()).count();
                if parted.len() > is_given
                    || runs_text && line.value.spelled("").matches('"').count() > 2
                {
                    run(self, &parted);
                }
            }
        }
        let output = run(self, &arguments).without_final_newlines();
        match output.literal() {
            Some(text) => text.lines().map(Item::text).collect(),
            None => vec![Item::Text(output)],
        }
    }

    /// The arguments that a program gets for a word.
    fn program_arguments(&mut self, word: &Word) -> Vec<Argument> {
        let Some(items) = &word.items else { return vec![word.place.with_text(&word.place.text)] };
        let mut arguments = Vec::new();
        for item in items {
            let mut value = Value::default();
            if let Some(name) = word.name.as_ref().filter(|_| arguments.is_empty()) {
                value.push_text(&format!("-{name}:"));
            }
            let own = match item {
                // `stash@{0}` is a word and a block, which the program gets in some other form.
                Item::Block(_) => Piece::Name.into(),
                other => other.value(),
            };
            value.append(if word.is_bare { with_wildcards(&own, "*?[") } else { own });
            let splits = word.place.splits && value.has_unknown();
            let argument = Argument { splits, ..word.place.with(value) };
            arguments.push(self.with_home(&argument));
        }
        arguments
    }
}
