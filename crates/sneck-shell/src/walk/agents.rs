//! Commands that start an agent without its hooks.

use sneck_catalog::{AGENTS, Agent, Hooks, Skip};
use sneck_core::text::fits_any;
use sneck_core::{AbsPath, EffectKind, Tag};

use super::Walker;
use crate::value::{Argument, Value};

/// With one of these first, no model is given tools.
const NO_SESSION: [&str; 7] = ["--version", "-V", "--help", "-h", "login", "logout", "auth"];

impl Walker<'_> {
    /// `name` is a program's, or a package's with or without a version.
    pub(super) fn weigh_agent(&mut self, name: &str, arguments: &[Argument]) {
        let is_named = |agent: &&Agent| {
            let version = agent.package.and_then(|package| name.strip_prefix(package));
            agent.program == Some(name)
                || version.is_some_and(|version| version.is_empty() || version.starts_with('@'))
        };
        let Some(hooks) = AGENTS.iter().find(is_named).and_then(|it| it.hooks.as_ref()) else {
            return;
        };
        if arguments.first().is_some_and(|first| NO_SESSION.iter().any(|word| first.is(word))) {
            return;
        }
        let is_set = |(name, values)| self.set_to(name).is_some_and(|value| may_fit(values, value));
        if hooks.skipped_by.iter().any(|skip| is_given(skip, arguments))
            || hooks.skipping_variables().any(is_set)
            || self.moves_files(hooks)
        {
            self.flag_command(EffectKind::Exec, Tag::Unguarded);
        }
    }

    /// What this command has set a variable to.
    fn set_to(&self, name: &str) -> Option<&Value> {
        self.state.variables.get(name)?.values.first().filter(|it| it.literal() != Some(""))
    }

    /// Whether the agent, or its hook, is sent to look for its files where sneck knows of none.
    fn moves_files(&self, hooks: &Hooks) -> bool {
        let around = self.surroundings;
        let is_other = |name, usual: &AbsPath| {
            self.set_to(name).is_some_and(|it| path(it.literal()).as_ref() != Some(usual))
        };
        let own = [Some(hooks.file), hooks.trust, hooks.trusted_folders];
        let switched = hooks.switches.iter().flat_map(|switch| switch.files).copied();
        let files: Vec<_> = own.into_iter().flatten().chain(switched).collect();
        let mut moving = sneck_catalog::variables()
            .filter(|it| files.iter().any(|file| std::path::Path::new(file).starts_with(it.moves)));
        is_other("HOME", &around.user_home)
            || is_other("SNECK_HOME", &around.sneck_home)
            || moving.any(|variable| {
                let Some(value) = self.set_to(variable.name) else { return false };
                let place = value.literal().and_then(|it| variable.places(it.as_ref()).pop());
                let usual = variable.moves.replacen('~', &around.user_home, 1);
                !path(place.as_deref().and_then(|place| place.to_str())).is_some_and(|place| {
                    let mut known = around.usual_paths(&place).chain([place.clone()]);
                    known.any(|known| known.as_str() == usual)
                })
            })
    }
}

fn path(text: Option<&str>) -> Option<AbsPath> {
    Some(AbsPath::parse(text?)?.normal())
}

fn is_given(skip: &Skip, arguments: &[Argument]) -> bool {
    let (names, values) = match *skip {
        Skip::Flag(names) => (names, None),
        Skip::Option(names, values) => (names, Some(values)),
        Skip::Variable(..) => return false,
    };
    let mut words = arguments.iter().enumerate().take_while(|(_, word)| !word.is("--"));
    words.any(|(at, word)| {
        names.split(' ').any(|name| {
            let Some(rest) = word.strip_prefix(name) else { return false };
            let value = match rest.strip_prefix("=") {
                _ if word.is(name) => arguments.get(at + 1).cloned(),
                Some(value) => Some(value),
                None if name.len() == "-c".len() => Some(rest),
                None => return false,
            };
            values.is_none_or(|values| value.is_some_and(|it| may_fit(values, &it.value)))
        })
    })
}

/// A value of which not even the start is known may be anything.
fn may_fit(patterns: &str, value: &Value) -> bool {
    value.has_unknown() && value.known_start().is_empty() || fits_any(patterns, &value.spelled(""))
}
