//! PowerShell's parser, aliases and parameters against `pwsh` itself, and the limits of both
//! PowerShell and cmd. No command is run: `pwsh` only parses and looks up.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use sneck_core::{Effect, Surroundings, System, Tag};

use super::{examples_in, mixtures};
use crate::programs::{ALIASES, OperandRole, cmdlets};
use crate::syntax::Offset;
use crate::syntax::powershell::{ElementForm, Node, parse};
use crate::{Dialect, MAX_DEPTH, Programs, describe_in};

const PWSH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/powershell/bin/pwsh");

const POWERSHELL: [&str; 48] = [
    "a ",
    "a ",
    "a ",
    "b",
    "-c ",
    "-d:",
    "; ",
    "\n",
    "| ",
    "&& ",
    "& ",
    ". ",
    "(",
    ")",
    "$(",
    "@(",
    "{ ",
    "} ",
    "@{ e = ",
    "'",
    "\"",
    "\"",
    "`",
    "$v",
    "$v ",
    "$v = ",
    "${",
    ".f",
    ".f(",
    "[0]",
    "[int]",
    "::",
    ",",
    "> a ",
    "2>&1 ",
    "# ",
    "<# ",
    "#> ",
    "if (a) { ",
    "else { ",
    "@'\n",
    "\n'@",
    "--% ",
    "@v ",
    "1",
    "\u{201c}",
    "\u{2013}g ",
    "é",
];
const CMD: [&str; 24] = [
    "a ",
    "a ",
    "echo ",
    "& ",
    "&& ",
    "| ",
    "(",
    ") ",
    "\"",
    "^",
    "\n",
    "%v%",
    "!v!",
    "%",
    "> a ",
    "2>&1 ",
    "if a==b ",
    "else ",
    "for %i in (a) do ",
    "set v=",
    "call ",
    "cmd /c ",
    "start ",
    "é",
];

fn examples(shell: &str) -> Vec<String> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/windows/examples");
    examples_in(format!("{folder}/{shell}.txt").as_ref())
}

fn effects(dialect: Dialect, command: &str) -> Vec<Effect> {
    let surroundings = Surroundings {
        system: System::Windows,
        cwd: "/c/w".into(),
        user_home: "/c/Users/me".into(),
        workspace: vec!["/c/w".into()],
        ..Surroundings::default()
    };
    describe_in(dialect, command, &surroundings, &Programs::builtin())
}

/// What the script gives for each input, which it finds in `$it`.
fn pwsh(script: &str, inputs: Value) -> Vec<Value> {
    let script = format!(
        "using namespace System.Management.Automation.Language
        foreach ($it in [Console]::In.ReadToEnd() | ConvertFrom-Json -DateKind String) {{
            ConvertTo-Json -Depth 4 -Compress -EscapeHandling EscapeNonAscii (. {{ {script} }})
        }}"
    );
    let home = tempfile::tempdir().unwrap();
    let mut pwsh = Command::new(PWSH);
    pwsh.env_clear().env("HOME", home.path()).env("LANG", "C.UTF-8");
    pwsh.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
    pwsh.args(["-NoProfile", "-NonInteractive", "-Command", &script]);
    let mut child = pwsh.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(inputs.to_string().as_bytes()).unwrap();
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    let answers = Vec::from_iter(output.lines().map(|line| serde_json::from_str(line).unwrap()));
    assert_eq!(answers.len(), inputs.as_array().unwrap().len());
    answers
}

/// Each command's words, with null for those that are not plain text.
fn commands_in(node: &Node, found: &mut Vec<Value>) {
    let below: Vec<&Node> = match node {
        Node::Text(_) | Node::Unknown | Node::Variable(..) | Node::Type(_) => Vec::new(),
        Node::Joined(nodes)
        | Node::Array(nodes)
        | Node::Operation(_, nodes, _)
        | Node::Pipeline(nodes)
        | Node::Sequence(nodes)
        | Node::Either(nodes) => nodes.iter().collect(),
        Node::Table(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
        Node::Block(block) | Node::Function(_, block) => vec![&block.body],
        Node::Member(it) => {
            [&it.target, &it.name].into_iter().chain(it.arguments.iter().flatten()).collect()
        }
        Node::Index(one, other) | Node::Each(_, one, other) => vec![one, other],
        Node::Assignment(it) => vec![&it.target, &it.value],
        Node::Chain(first, rest) => rest.iter().map(|it| &it.1).chain([&**first]).collect(),
        Node::Condition(node) | Node::Try(node) | Node::Loop(node) | Node::Leave(node) => {
            vec![node]
        }
        Node::Parameters(parameters) => parameters.iter().flat_map(|it| &it.default).collect(),
        Node::Command(command) => {
            let (mut words, mut below) = (Vec::new(), Vec::new());
            for element in &command.elements {
                match &element.form {
                    ElementForm::Parameter(name, value) => {
                        words.push(json!(format!("-{name}")));
                        below.extend(value);
                    }
                    ElementForm::Verbatim(text) => {
                        words.extend(
                            ["--%", text].iter().filter(|it| !it.is_empty()).map(|it| json!(it)),
                        );
                    }
                    ElementForm::Bare(node)
                    | ElementForm::Value(node)
                    | ElementForm::Splat(node) => {
                        words.push(if let Node::Text(text) = node {
                            json!(text)
                        } else {
                            Value::Null
                        });
                        below.push(node);
                    }
                }
            }
            found.extend((!words.is_empty()).then(|| words.into()));
            found.extend(command.redirects.iter().map(|_| json!([">"])));
            below.into_iter().chain(command.redirects.iter().map(|it| &it.file)).collect()
        }
    };
    below.into_iter().for_each(|node| commands_in(node, found));
}

#[test]
#[ignore = "needs pwsh"]
fn what_parses_has_the_commands_words_and_redirections_that_pwsh_finds() {
    const COMMANDS: &str = r#"
        $errors = $null
        $tree = [Parser]::ParseInput($it, [ref] $null, [ref] $errors)
        $found = [Collections.Generic.List[object]]::new()
        foreach ($node in $tree.FindAll({ $true }, $true)) {
            if ($node -is [FileRedirectionAst]) { $found.Add(@('>')) }
            if ($node -isnot [CommandAst]) { continue }
            $words, $isRaw = [Collections.Generic.List[object]]::new(), $false
            foreach ($word in $node.CommandElements) {
                if ($word -is [CommandParameterAst]) { $words.Add("-$($word.ParameterName)") }
                elseif ($word -is [StringConstantExpressionAst]) {
                    if ($isRaw) { $word.Value.Trim() | ? Length | % { $words.Add($_) } }
                    else { $words.Add($word.Value) }
                    $isRaw = $word.Value -eq '--%'
                }
                elseif ($word -is [ConstantExpressionAst]) { $words.Add($word.Extent.Text) }
                else { $words.Add($null) }
            }
            $found.Add($words)
        }
        @{ valid = $errors.Count -eq 0; commands = $found }"#;
    let examples = [examples("powershell"), examples("pwsh")].concat();
    let texts = [examples.clone(), mixtures(&POWERSHELL, 7, 20_000)].concat();
    let parsed = texts.iter().map(|text| (text, parse(text, &Offset::At(0), 0).ok()));
    let parsed = Vec::from_iter(
        parsed.enumerate().filter(|(at, it)| *at < examples.len() || it.1.is_some()).map(|it| it.1),
    );
    let (mut agreed, mut wrong) = (0, Vec::new());
    for ((text, node), real) in
        parsed.iter().zip(pwsh(COMMANDS, parsed.iter().map(|it| json!(it.0)).collect()))
    {
        // PowerShell runs nothing of a text that has an error.
        if real["valid"] == false {
            continue;
        }
        let Some(node) = node else {
            wrong.push(format!("{text:?} does not parse"));
            continue;
        };
        let (mut own, mut real) = (Vec::new(), real["commands"].as_array().unwrap().clone());
        commands_in(node, &mut own);
        // To know less of a word is safe.
        let is_same = |own: &Value, real: &Value| {
            let (own, real) = (own.as_array().unwrap(), real.as_array().unwrap());
            own.len() == real.len()
                && own
                    .iter()
                    .zip(real)
                    .all(|(own, real)| own == real || own.is_null() || real.is_null())
        };
        own.retain(|own| {
            real.iter().position(|it| is_same(own, it)).map(|at| real.remove(at)).is_none()
        });
        match own.is_empty() && real.is_empty() {
            true => agreed += 1,
            false => wrong.push(format!("{text:?}: {} for {}", json!(own), json!(real))),
        }
    }
    assert!(wrong.is_empty(), "{}\n{} of {agreed}", wrong.join("\n"), wrong.len());
    assert!(agreed > 2_000, "{agreed}");
}

#[test]
#[ignore = "needs pwsh"]
fn aliases_and_shortened_parameters_mean_what_they_mean_to_pwsh() {
    const MEANING: &str = "
        $command = Get-Command $it[0] -CommandType Alias, Cmdlet -ErrorAction Ignore
        if ($it.Count -eq 1) { return ($command | Where-Object Name -eq $it[0]).Definition }
        @{ meanings = @(foreach ($written in $it | Select-Object -Skip 1) {
            try { $found = $command.ResolveParameter($written) } catch { $found = $null }
            @{ names = @($found.Name) + @($found.Aliases); switch = $found.SwitchParameter }
        }) }";
    let mut aliases = Vec::new();
    for line in ALIASES.lines() {
        let mut names = line.split(' ').take_while(|name| *name != "|");
        let cmdlet = names.next().unwrap();
        aliases.extend(names.map(|alias| (alias, cmdlet)));
    }
    let mut wrong = Vec::new();
    for ((alias, cmdlet), real) in
        aliases.iter().zip(pwsh(MEANING, aliases.iter().map(|it| json!([it.0])).collect()))
    {
        wrong.extend((real != *cmdlet).then(|| format!("{alias} is {real}")));
    }

    let cmdlets = Vec::from_iter(cmdlets().filter(|(_, spec)| !spec.positions.0.is_empty()));
    let written = |(name, spec): &(&str, &crate::programs::Spec)| {
        let listed = spec.options.0.iter().flat_map(|it| &it.1.0).flat_map(|it| it.split('|'));
        let names =
            listed.chain(["-Path", "-LiteralPath", "-Filter", "-Include", "-Exclude", "-WhatIf"]);
        let starts = names
            .flat_map(|name| (2..=name.len()).map(|end| name.get(1..end).unwrap().to_lowercase()));
        Value::from_iter(std::iter::once(name.to_string()).chain(starts))
    };
    let (questions, mut agreed) = (Vec::from_iter(cmdlets.iter().map(written)), 0);
    for (((cmdlet, spec), question), real) in
        cmdlets.iter().zip(&questions).zip(pwsh(MEANING, questions.clone().into()))
    {
        for (written, real) in
            question.as_array().unwrap()[1..].iter().zip(real["meanings"].as_array().unwrap())
        {
            // What pwsh refuses does not run, and what sneck does not know asks.
            let (Some((name, role)), Some(is_switch)) =
                (spec.parameter(written.as_str().unwrap()), real["switch"].as_bool())
            else {
                continue;
            };
            let is_named = real["names"].as_array().unwrap().contains(&json!(name.get(1..)));
            match is_named && is_switch == (role == OperandRole::Flag) {
                true => agreed += 1,
                false => wrong.push(format!("{cmdlet} -{written} is {real}, not {name}")),
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(aliases.len() > 50 && agreed > 1_000, "{} {agreed}", aliases.len());
}

#[test]
fn any_text_gives_spans_that_lie_in_it() {
    for (dialect, mut commands, examples) in [
        (Dialect::WindowsPowerShell, mixtures(&POWERSHELL, 12, 2_000), examples("powershell")),
        (Dialect::Cmd, mixtures(&CMD, 12, 2_000), examples("cmd")),
    ] {
        for example in examples {
            let cuts = (0..example.len()).step_by(7).filter_map(|at| example.split_at_checked(at));
            commands.extend(cuts.map(|(start, end)| format!("{start}é{end}")));
        }
        for command in commands {
            for effect in effects(dialect, &command) {
                assert!(command.get(effect.span.unwrap()).is_some(), "{command}");
            }
        }
    }
}

#[test]
fn nesting_and_expansion_are_bounded_on_a_small_stack() {
    let (powershell, cmd) = (Dialect::WindowsPowerShell, Dialect::Cmd);
    let is_unparsed = |dialect, command: &str| {
        effects(dialect, command).iter().any(|effect| effect.has(Tag::Unparsed))
    };
    let run = move || {
        for (dialect, open, close) in [
            (powershell, "(", ")"),
            (powershell, "echo \"$(", ")\""),
            (powershell, "& { ", " }"),
            (powershell, "if (a) { ", " }"),
            (powershell, "$a = ", ""),
            (powershell, "@{ a = ", " }"),
            (powershell, "1 | % { ", " }"),
            (powershell, "echo (", ").a"),
            (powershell, "pwsh -c ", ""),
            (cmd, "(", ")"),
            (cmd, "if a==a ", ""),
            (cmd, "call ", ""),
            (cmd, "cmd /c ", ""),
        ] {
            let nested = |depth: usize| format!("{}dir{}", open.repeat(depth), close.repeat(depth));
            assert!(!is_unparsed(dialect, &nested(5)), "{open}");
            (6..MAX_DEPTH + 2).for_each(|depth| drop(effects(dialect, &nested(depth))));
            assert!(is_unparsed(dialect, &nested(2_000)), "{open}");
        }
        for (dialect, command) in [
            (powershell, format!("$a = 'xx'; {}", "$a = \"$a$a\"; ".repeat(64))),
            (powershell, format!("$a = 1, 2; {}", "$a += $a; ".repeat(64))),
            (powershell, format!("$a = 1{}", " + 1".repeat(100_000))),
            (powershell, format!("$a{}", ".b".repeat(5_000))),
            (
                powershell,
                format!("{}dir{}", "foreach ($a in 1, 2, 3) { ".repeat(14), " }".repeat(14)),
            ),
            (powershell, "function f { f; f }; f".to_owned()),
            (cmd, format!("set a=xx\n{}", "set a=%a%%a%\n".repeat(64))),
            (cmd, format!("{}dir", "for %a in (1 2 3) do ".repeat(20))),
        ] {
            assert!(is_unparsed(dialect, &command), "{}", command.get(..40).unwrap_or(&command));
        }
        assert!(!is_unparsed(powershell, &"git status --short; Get-Content a.txt\n".repeat(1_000)));
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}
