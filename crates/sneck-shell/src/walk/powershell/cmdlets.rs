//! Runs a cmdlet by its entry, and those that handle objects, code and processes.

use super::super::Walker;
use super::super::objects::{self, Item};
use super::binding::{Call, bind};
use super::dotnet::keeps_token;
use super::{Word, lines};
use crate::programs::{Given, Invocation, Mark, OperandRole, Prints, Spec};
use crate::syntax::Span;
use crate::value::{Argument, Taint, Value};

/// These decide themselves when their blocks run. Any other runs them for each object of its input.
const RUNNING: [&str; 5] =
    ["ForEach-Object", "Invoke-Command", "Measure-Command", "Start-Job", "Start-ThreadJob"];
/// The starts of the names of those that give text or parsed data.
const GIVING_DATA: [&str; 8] =
    ["Convert", "Format-", "Get-Content", "Import-", "Invoke-", "Measure-", "Out-", "Select-"];
/// What `ForEach-Object NAME` can mean on a file without calling a method.
const FILE_PROPERTIES: [&str; 10] = [
    "name",
    "fullname",
    "basename",
    "extension",
    "length",
    "path",
    "directoryname",
    "lastwritetime",
    "line",
    "count",
];

impl Walker<'_> {
    pub(super) fn call_cmdlet(
        &mut self,
        (name, spec): (&str, &Spec),
        program: &Argument,
        words: &[Word],
        input: Option<&[Item]>,
        span: &Span,
    ) -> Vec<Item> {
        let mut shown = vec![program.with_text(name)];
        for word in words {
            shown.extend(word.name.as_ref().map(|name| word.place.with_text(&format!("-{name}"))));
            shown.extend(word.items.iter().flatten().map(|item| word.place.with(item.value())));
        }
        self.spend(words.len() * 2048);
        self.at_site(&shown, span, |walker| {
            let is_vague = words.iter().any(|word| word.is_splat) && !spec.does_nothing();
            let Some(mut call) = bind(name, spec, words) else {
                walker
                    .unknown_program(&program.with_text(name), shown.get(1..).unwrap_or_default());
                return vec![Item::Object(walker.site.origin)];
            };
            if is_vague {
                walker.undescribed(span);
            }
            let given = call.has("-InputObject").then(|| call.items("-InputObject"));
            let input = input.or(given.as_deref());
            for bound in call.bound.iter_mut().filter(|_| !RUNNING.contains(&name)) {
                bound.items = walker.with_blocks_run(&bound.items, input.unwrap_or_default());
            }
            let output = walker.cmdlet(&call, input);
            for bound in call.bound.iter().filter(|bound| bound.name.ends_with("Variable")) {
                walker.set_named(&bound.items, vec![Item::Object(objects::origin(&output))], span);
            }
            output
        })
    }

    fn with_blocks_run(&mut self, items: &[Item], input: &[Item]) -> Vec<Item> {
        let mut output = Vec::new();
        for item in items {
            match item {
                Item::Block(block) => output.extend(self.run_for_each(block, input)),
                Item::Table(entries) => {
                    let run = |(key, items): &(String, Vec<Item>)| {
                        (key.clone(), self.with_blocks_run(items, input))
                    };
                    output.push(Item::Table(entries.iter().map(run).collect()));
                }
                other => output.push(other.clone()),
            }
        }
        output
    }

    fn cmdlet(&mut self, call: &Call<'_>, input: Option<&[Item]>) -> Vec<Item> {
        let (piped, span) = (input.unwrap_or_default(), self.site.span.clone());
        let is_unsure = call.spec.does.as_ref().is_some_and(|usage| usage.has(Mark::WipeDisk));
        if call.has("-WhatIf") && !is_unsure && call.name != "ForEach-Object" {
            self.disclose(&[]);
            return Vec::new();
        }
        let all =
            [piped.to_vec(), call.bound.iter().flat_map(|it| it.items.clone()).collect()].concat();
        match call.name {
            "Write-Output" => {
                self.disclose(&[]);
                return if input.is_some() { piped.to_vec() } else { call.items("") };
            }
            "Get-Location" => return vec![Item::File(self.scalar("PWD"))],
            "Pop-Location" => {
                self.change_directory("popd", &call.arguments(""));
                return Vec::new();
            }
            "New-TemporaryFile" => return vec![Item::File(self.in_temp("/tmpXXXX.tmp"))],
            "Out-Null" => return Vec::new(),
            _ if call.name.starts_with("Write-") || call.name == "Out-Host" => {
                self.disclose(&[]);
                self.show(&all, &span);
                // Outside PowerShell, what it shows is part of the output.
                return vec![Item::unknown(Taint::Local)];
            }
            "ForEach-Object" => return self.for_each_object(call, piped),
            "Select-Object" if call.has("-ExpandProperty") => {
                let name = call.word("-ExpandProperty").unwrap_or_default();
                let values =
                    Vec::from_iter(piped.iter().flat_map(|item| self.property(item, &name)));
                return objects::some_of(&values);
            }
            "Get-Date" if !keeps_token(&call.items("")) => {
                return vec![Item::unknown(Taint::Local)];
            }
            "Set-Variable" | "New-Variable" | "Clear-Variable" | "Remove-Variable" => {
                self.set_named(&call.items("-Name"), vec![objects::anything_like(&all)], &span);
                return Vec::new();
            }
            "Invoke-Expression" => {
                let code =
                    if call.has("-Command") { call.items("-Command") } else { piped.to_vec() };
                let place = call
                    .named("-Command")
                    .next()
                    .map_or_else(|| self.implied(""), |it| it.place.clone());
                let output = self.shell_code(&place.with(objects::joined(&code, "\n")));
                return vec![Item::Object(output.origin)];
            }
            "Invoke-Command" | "Measure-Command" => return self.run_given_block(call, input),
            "Start-Job" | "Start-ThreadJob" => {
                return self.isolated(|walker| walker.run_given_block(call, input));
            }
            "Start-Process" => {
                self.isolated(|walker| walker.start_process(call));
                return vec![Item::Object(Taint::Local)];
            }
            "Get-Process" => {
                self.disclose(&[]);
                let names_gate = call.arguments("").iter().any(Argument::names_gate);
                return vec![Item::Object(if names_gate { Taint::Gate } else { Taint::Local })];
            }
            "Stop-Process" => {
                let processes = all.iter().map(|item| self.implied("").with(item.value()));
                self.end_processes(&Vec::from_iter(processes));
                return Vec::new();
            }
            "New-Object" if !call.has("-ComObject") => {
                let name = call.word("-TypeName").unwrap_or_default();
                let arguments =
                    Vec::from_iter(call.items("-ArgumentList").into_iter().map(|it| vec![it]));
                let made = self.construct(name.trim_start_matches("system."), &arguments, &span);
                return if call.has("-Property") {
                    vec![objects::anything_like(&all)]
                } else {
                    made
                };
            }
            _ => {}
        }
        if call.spec.positions.0.iter().any(|name| name == "-Path") {
            return self.item_cmdlet(call, input);
        }
        let first = call.spec.positions.0.first().map_or("", String::as_str);
        let printed = self.apply_entry(call, call.arguments(first), input);
        let is_reshaped =
            call.bound.iter().flat_map(|it| &it.items).any(|it| matches!(it, Item::Table(_)));
        match call.spec.does.as_ref().and_then(|usage| usage.prints) {
            Some(Prints::Lines) if !is_reshaped => objects::some_of(piped),
            Some(Prints::Token) => vec![Item::token()],
            Some(Prints::Download) => vec![Item::unknown(printed.origin)],
            _ => vec![output_of(call.name, &all)],
        }
    }

    /// Has the effects that the cmdlet's entry lists.
    pub(super) fn apply_entry(
        &mut self,
        call: &Call<'_>,
        operands: Vec<Argument>,
        input: Option<&[Item]>,
    ) -> Value {
        let mut options = Vec::new();
        for bound in &call.bound {
            let given = |value| Given { name: bound.name.clone(), role: bound.role, value };
            if bound.items.is_empty() {
                options.push(given(None));
            }
            for (item, argument) in bound.items.iter().zip(bound.arguments()) {
                let argument = match (item, bound.role) {
                    (Item::Table(entries), OperandRole::Text) => {
                        let entry = |(key, items): &(String, Vec<Item>)| {
                            [vec![Item::text(key)], items.clone()].concat()
                        };
                        Some(argument.with(objects::joined(
                            &Vec::from_iter(entries.iter().flat_map(entry)),
                            " ",
                        )))
                    }
                    (_, OperandRole::Text | OperandRole::Secret | OperandRole::Url) => {
                        Some(argument)
                    }
                    _ => self.file_to_change(&argument),
                };
                options.extend(argument.map(|argument| given(Some(argument))));
            }
        }
        // A web request sends its input.
        if let Some(input) = input.filter(|_| call.spec.parameter("Body").is_some()) {
            let value = Some(self.implied("").with(lines(input)));
            options.push(Given { name: "-Body".to_owned(), role: OperandRole::Text, value });
        }
        let invocation = Invocation::of(call.spec, options, operands);
        self.isolated(|walker| {
            walker.apply_invocation(&walker.implied(call.name), &[], &invocation)
        })
    }

    fn for_each_object(&mut self, call: &Call<'_>, input: &[Item]) -> Vec<Item> {
        let (given, span) = (call.items(""), self.site.span.clone());
        let blocks = given
            .iter()
            .filter_map(|item| if let Item::Block(block) = item { Some(block) } else { None });
        let blocks = Vec::from_iter(blocks);
        match (blocks.as_slice(), given.split_first()) {
            ([only], _) => self.run_for_each(only, input),
            ([], Some((name, arguments))) => {
                let name = name.literal().unwrap_or_default().to_lowercase();
                let is_property = |item: &Item| {
                    FILE_PROPERTIES.contains(&&*name)
                        || item.is_data() && arguments.is_empty() && !name.is_empty()
                };
                let arguments = Vec::from_iter(arguments.iter().map(|item| vec![item.clone()]));
                let member = |item: &Item| match is_property(item) {
                    true => self.property(item, &name),
                    false => self.method(item, &name, &arguments, &span),
                };
                input.iter().flat_map(member).collect()
            }
            // Which of them runs first or last depends on their parameters.
            _ => self.many_times(|walker| {
                let mut output = Vec::new();
                for block in &blocks {
                    let skipped = walker.state.clone();
                    output.extend(walker.run_for_each(block, input));
                    walker.join(skipped);
                }
                output
            }),
        }
    }

    fn run_given_block(&mut self, call: &Call<'_>, input: Option<&[Item]>) -> Vec<Item> {
        let word = |item| Word::of(vec![item], self.implied(""));
        let words = Vec::from_iter(call.items("-ArgumentList").into_iter().map(word));
        let first = call.spec.positions.0.first().map_or("", String::as_str);
        match call.items(first).as_slice() {
            [Item::Block(block)] => {
                let output = self.call_block(block, &words, input, true);
                if call.name == "Invoke-Command" {
                    output
                } else {
                    vec![Item::Object(objects::origin(&output))]
                }
            }
            _ => {
                self.undescribed(&self.site.span.clone());
                vec![Item::Object(Taint::Local)]
            }
        }
    }

    fn start_process(&mut self, call: &Call<'_>) {
        self.apply_entry(call, Vec::new(), None);
        for directory in call.arguments("-WorkingDirectory") {
            let directory = self.file_to_change(&directory);
            directory.iter().for_each(|directory| self.enter(directory));
        }
        match call.arguments("-FilePath").as_slice() {
            [program] => {
                self.start_program(&self.with_home(program), &call.arguments("-ArgumentList"))
            }
            _ => self.undescribed(&self.site.span.clone()),
        }
    }
}

/// What a cmdlet gives if no more is known of it.
pub(super) fn output_of(name: &str, given: &[Item]) -> Item {
    let is_data =
        name != "Select-Object" && GIVING_DATA.iter().any(|start| name.starts_with(start));
    match is_data
        || !given.is_empty() && given.iter().all(Item::is_data) && !name.starts_with("Get-")
    {
        true => Item::unknown(objects::origin(given)),
        false => Item::Object(objects::origin(given)),
    }
}
