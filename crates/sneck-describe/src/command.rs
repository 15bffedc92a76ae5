//! Command arguments, as shell text for `sneck-shell`.

use std::borrow::Cow;

use sneck_core::{Effect, EffectKind, Json, Surroundings, Target, ToolName};
use sneck_shell::Programs;

use crate::arguments::Argument;
use crate::effects::{Effects, unparsed};
use crate::paths;
use crate::vocabulary::keys::KeyRole;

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

/// Spans are kept for the first command alone, which is the one that is shown.
pub fn describe(
    commands: &[Command<'_>],
    tool: &ToolName,
    surroundings: &Surroundings,
    programs: &Programs,
    effects: &mut Effects,
) {
    // Agents and sneck's own server use bash. Most libraries that a server may use start `sh`.
    let uses_bash = tool.is_native() || tool.server == "exec" && tool.name == "exec_guard_run";
    let describe = if uses_bash { sneck_shell::describe } else { sneck_shell::describe_for_sh };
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
            let found = describe(&command.text, surroundings, programs);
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
