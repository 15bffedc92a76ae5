//! Command arguments, as shell text for `sneck-shell`.

use std::borrow::Cow;

use sneck_core::{Effect, EffectKind, Json, Surroundings, System, Tag, Target};
use sneck_shell::{Dialect, Programs};

use crate::ToolCall;
use crate::arguments::Argument;
use crate::effects::{Effects, unparsed};
use crate::paths;
use crate::vocabulary::keys::KeyRole;
use crate::vocabulary::native::TERMINALS;

/// More commands than this in one call, counting each directory, are not described.
const MAX_RUNS: usize = 256;
/// Nor is more text than this, over all of them.
const MAX_BYTES: usize = 4 << 20;

pub struct Command<'a> {
    pub text: Cow<'a, str>,
    /// Each directory that it may start in; `None` is the caller's own.
    directories: Vec<Option<&'a str>>,
    pub declared: bool,
}

/// The commands among one object's arguments, with the words, variables and directory beside them.
pub fn among<'a>(
    siblings: &[Argument<'a>],
    is_command: impl Fn(&Argument<'a>) -> bool,
) -> Vec<Command<'a>> {
    let with_role = |role| siblings.iter().filter(move |it| it.role == role);
    let written: Vec<_> = siblings.iter().filter(|it| is_command(it)).take(MAX_RUNS + 1).collect();
    if written.is_empty() {
        return Vec::new();
    }
    let places = || siblings.iter().filter(|it| is_place(it) && it.value.as_str().is_some());
    let mut directories: Vec<_> = places().map(|it| it.text()).take(MAX_RUNS + 1).collect();
    if !places().any(|place| place.declared && place.role != KeyRole::Path) {
        directories.push(None);
    }
    let variables: String = with_role(KeyRole::Environment).flat_map(exports).collect();
    let words: String =
        with_role(KeyRole::Argv).map(|it| format!(" {}", shell_text(it.value))).collect();
    // Past the limit, one more is enough for `describe` to notice.
    let fitting = MAX_BYTES / (variables.len() + words.len()).max(1);
    let command = |argument: &&Argument<'a>| {
        let mut text = shell_text(argument.value);
        // The receiver may join the program to its words and start a shell, so it stays unquoted.
        if argument.role == KeyRole::Command && !words.is_empty() {
            text.to_mut().push_str(&words);
        }
        if !variables.is_empty() {
            text.to_mut().insert_str(0, &variables);
        }
        Command { text, directories: directories.clone(), declared: argument.declared }
    };
    written.iter().take(fitting + 1).map(command).collect()
}

/// Whether an argument beside a command says where it runs.
pub fn is_place(argument: &Argument<'_>) -> bool {
    matches!(argument.role, KeyRole::Cwd | KeyRole::Directory) || argument.key == "path"
}

fn shell_text(value: &Json) -> Cow<'_, str> {
    match value {
        Json::String(text) => text.into(),
        Json::Array(words) => words.iter().map(quoted).collect::<Vec<_>>().join(" ").into(),
        other => other.to_string().into(),
    }
}

fn quoted(word: &Json) -> String {
    let plain = shell_text(word);
    shlex::Quoter::new().allow_nul(true).quote(&plain).map(Cow::into_owned).unwrap_or_default()
}

fn exports(environment: &Argument<'_>) -> Vec<String> {
    let pairs = environment.value.members().iter();
    let pairs = pairs.map(|(name, value)| (name.as_str(), quoted(value)));
    let listed = environment.value.as_str().and_then(|text| text.split_once('='));
    let pairs = pairs.chain(listed.map(|(name, value)| (name, quoted(&value.into()))));
    pairs.map(|(name, value)| format!("export {}={value}; ", quoted(&name.into()))).collect()
}

/// The shell that runs a call's commands, and others that might.
fn dialects(call: &ToolCall<'_>, system: System) -> (Dialect, &'static [Dialect]) {
    let (tool, is_windows) = (call.tool, system == System::Windows);
    let is_own = tool.server == "exec" && tool.name == "exec_guard_run";
    let usual = if is_windows { "powershell" } else { "bash" };
    let name = if is_own { call.arguments.text("shell").unwrap_or(usual) } else { &tool.name };
    match name {
        // Most libraries that a server may use start `sh`, or on Windows `cmd`.
        _ if !is_own && !tool.is_native() && is_windows => {
            (Dialect::Cmd, &[Dialect::WindowsPowerShell, Dialect::Bash])
        }
        _ if !is_own && !tool.is_native() => (Dialect::Either, &[]),
        _ if !is_windows && (name == "PowerShell" || is_own && name == "powershell") => {
            (Dialect::PowerShell, &[])
        }
        "PowerShell" | "powershell" => (Dialect::WindowsPowerShell, &[]),
        "cmd" => (Dialect::Cmd, &[]),
        _ if is_windows && TERMINALS.split(' ').any(|it| it == name) => {
            (Dialect::WindowsPowerShell, &[Dialect::Bash])
        }
        _ => (Dialect::Bash, &[]),
    }
}

/// Whether another shell would do harm with the text, and not merely fail to read it.
fn is_definite(effect: &Effect) -> bool {
    let is_vague = effect.has(Tag::Undescribed) || effect.has(Tag::Unparsed);
    let is_lost = matches!(effect.target, Some(Target::Unresolved(_)));
    !is_vague && !is_lost
}

/// Spans are kept for the first command alone, which is the one that is shown.
pub fn describe(
    commands: &[Command<'_>],
    call: &ToolCall<'_>,
    surroundings: &Surroundings,
    programs: &Programs,
    effects: &mut Effects,
) {
    let (dialect, others) = dialects(call, surroundings.system);
    let start = effects.len();
    let runs = commands.iter().enumerate().flat_map(|(position, command)| {
        command.directories.iter().map(move |directory| (position, command, *directory))
    });
    let mut bytes = 0;
    for (count, (position, command, directory)) in runs.enumerate() {
        bytes += command.text.len();
        if count == MAX_RUNS || bytes > MAX_BYTES {
            return effects.add(unparsed());
        }
        let mut run = |surroundings: &Surroundings| {
            let describe =
                |dialect| sneck_shell::describe_in(dialect, &command.text, surroundings, programs);
            let mut found = describe(dialect);
            for effect in others.iter().flat_map(|other| describe(*other)).filter(is_definite) {
                let is_same = |known: &Effect| {
                    known.kind == effect.kind
                        && known.tags == effect.tags
                        && known.target == effect.target
                };
                if !found.iter().take(MAX_RUNS).any(is_same) {
                    found.push(effect);
                }
            }
            effects.extend(
                found
                    .into_iter()
                    .map(|effect| Effect { span: effect.span.filter(|_| position == 0), ..effect }),
            );
        };
        let Some(directory) = directory else {
            run(surroundings);
            continue;
        };
        let mut lost = Vec::new();
        for place in paths::readings(directory, &[&surroundings.cwd], surroundings) {
            match place {
                Target::Path(cwd) => run(&Surroundings { cwd: cwd.path, ..surroundings.clone() }),
                other => lost.push(Effect::on(EffectKind::Exec, other)),
            }
        }
        if !lost.is_empty() {
            run(surroundings);
            effects.extend(lost);
        }
    }
    // A command such as `echo hi` touches nothing.
    if effects.len() == start && !commands.is_empty() {
        effects.add(Effect::new(EffectKind::Read));
    }
}
