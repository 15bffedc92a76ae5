//! The command that `ssh`, `docker exec` and their kin run somewhere else.

use std::rc::Rc;

use sneck_core::{CommandForm, Effect, EffectKind, Remote, Surroundings, Tag, Target};

use super::kinds::aiming_options;
use super::network::{host_of, unmark_if_nothing_leaves};
use super::{Dialect, WORDS_REPEATED, Walker};
use crate::programs::{Invocation, OperandRole};
use crate::value::{Argument, Piece};

/// Stands for the directory in which a container's commands start.
const WORKDIR: &str = "/(workdir)";
/// These open tunnels, lend keys or lead to another machine.
const MORE_THAN_A_VISIT: [&str; 11] =
    ["-L", "-R", "-D", "-W", "-A", "-J", "-X", "-Y", "-O", "-S", "--privileged"];

/// The text of a word, if none of it is local data.
fn known(word: &Argument) -> Option<String> {
    let is_known = |piece: &Piece| matches!(piece, Piece::Text(_) | Piece::Token);
    word.value.pieces.iter().all(is_known).then(|| word.value.spelled("0"))
}

fn operands_in(call: &Invocation, is_wanted: fn(OperandRole) -> bool) -> &[Argument] {
    let first = call.usage.roles.iter().position(|role| is_wanted(*role));
    first.and_then(|at| call.operands.get(at..)).unwrap_or_default()
}

impl Walker<'_> {
    /// The machine or container as a person is told of it, and whether all of that is known.
    fn place_there(&mut self, call: &Invocation) -> (String, bool) {
        let machine = operands_in(call, |role| role == OperandRole::Machine).first();
        let container = operands_in(call, |role| role == OperandRole::Container).first();
        let (name, aims) = match (machine, container) {
            (Some(machine), _) => (machine.value.literal().and_then(host_of), Vec::new()),
            (_, Some(container)) => {
                (container.value.literal().map(|name| format!("container {name}")), self.aims())
            }
            // A wrapper that always leads to the same place.
            (None, None) => (call.host.clone().or(self.site.words.first().cloned()), Vec::new()),
        };
        let options = aiming_options(call);
        let is_known = name.is_some() && options.is_some() && !aims.concat().contains('?');
        let written = || machine.or(container).map(|it| it.text.to_string()).unwrap_or_default();
        let mut aims = [options.unwrap_or_default(), aims].concat();
        aims.retain(|aim| aim != "-n" && aim != "-a");
        let name = name.unwrap_or_else(written);
        (if aims.is_empty() { name } else { format!("{name} ({})", aims.join(", ")) }, is_known)
    }

    /// The form of a command that only opens the way, and takes no local data along.
    pub(super) fn visit(&mut self, call: &Invocation) -> Option<CommandForm> {
        let is_plain = |setting: &Argument| {
            let name = setting.text.split(['=', ' ']).next().unwrap_or_default();
            self.programs.setting("$plain-ssh-options", &[&name.to_ascii_lowercase()]).is_some()
        };
        let settings = call.options.iter().filter(|given| given.role == OperandRole::SshOption);
        // Without a command it opens a shell, and not every agent shows what it then types.
        let has_command = self.is_fed || !operands_in(call, OperandRole::is_there).is_empty();
        let is_visit = has_command
            && !call.has(&MORE_THAN_A_VISIT)
            && settings.filter_map(|given| given.value.as_ref()).all(is_plain)
            && (!self.is_fed || self.input.literal().is_some());
        let (place, is_known) = self.place_there(call);
        (is_visit && is_known).then_some(CommandForm::Visit(place))
    }

    /// The shell text that runs there.
    fn text_there(&mut self, call: &Invocation) -> String {
        let words = operands_in(call, OperandRole::is_there);
        let is_joined = call.usage.roles.contains(&OperandRole::ShellThere);
        let mut spell = |word: &Argument| match known(word) {
            Some(text) if is_joined => text,
            Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
            None => {
                self.undescribed(&word.span);
                if is_joined { word.value.spelled("${UNKNOWN}") } else { "\"$UNKNOWN\"".into() }
            }
        };
        let directory = call.value(&["-w", "--workdir"]).filter(|_| !is_joined);
        let start = directory.map(|it| format!("cd {} && ", spell(it))).unwrap_or_default();
        let text = Vec::from_iter(words.iter().map(spell)).join(" ");
        match text.is_empty() {
            true if is_joined && self.is_fed => "bash".into(),
            true => text,
            false => start + &text,
        }
    }

    pub(super) fn run_there(&mut self, call: &Invocation) {
        if !call.usage.roles.iter().any(|role| role.is_there()) || self.failing.is_some() {
            return;
        }
        let text = self.text_there(call);
        if text.is_empty() {
            return;
        }
        let (place, _) = self.place_there(call);
        let home = self.surroundings.user_home.clone();
        let is_container = call.usage.roles.contains(&OperandRole::Container);
        let there = Surroundings {
            cwd: if is_container { WORKDIR.into() } else { home.clone() },
            user_home: home.clone(),
            sneck_home: self.surroundings.sneck_home.clone(),
            temp: vec!["/tmp".into()],
            ..Surroundings::default()
        };
        let mut walker = Walker::new(&text, &there, self.programs, Dialect::Bash);
        (walker.budget, walker.depth, walker.repeats) = (self.budget, self.depth, self.repeats);
        (walker.input, walker.is_fed) = (Rc::clone(&self.input), self.is_fed);
        walker.walk();
        unmark_if_nothing_leaves(&mut walker.effects);
        self.budget = walker.budget;
        self.secrets.append(&mut walker.secrets);
        let command = Vec::from_iter(self.site.words.iter().take(WORDS_REPEATED).cloned());
        let size = command.iter().map(|word| size_of::<String>() + word.len()).sum();
        let remote = Remote { place, command, home };
        for effect in walker.effects {
            let is_plain = effect.kind == EffectKind::Exec && effect.tags.is_empty();
            if !is_plain && self.spend(size) {
                let span = Some(self.site.span.clone());
                self.effects.push(Effect { span, ..moved(effect, remote.clone()) });
            }
        }
    }
}

/// The effect without what only the files of this machine could settle.
fn moved(mut effect: Effect, mut remote: Remote) -> Effect {
    if let Some(Target::Path(target)) = &mut effect.target {
        (target.git, target.unless_found, target.path) = (None, Vec::new(), target.path.normal());
    }
    let place = &remote.place;
    let is_sudo = effect.has(Tag::System) && effect.command.first().is_some_and(|it| it == "sudo");
    let form = match effect.form() {
        Some(CommandForm::Visit(inner)) => Some(CommandForm::Visit(format!("{inner} on {place}"))),
        // Whatever sudo changes there asks by itself.
        _ if is_sudo => Some(CommandForm::Visit(format!("{place} with sudo"))),
        form => form.cloned(),
    };
    if form.as_ref() != effect.form() {
        effect.command_kind.get_or_insert_default().form = form;
    }
    if let Some(inner) = &effect.remote {
        remote.place = format!("{} on {place}", inner.place);
    }
    Effect { remote: Some(remote.into()), ..effect }
}
