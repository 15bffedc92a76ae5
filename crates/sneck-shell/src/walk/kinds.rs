//! What kind of command an effect comes from, which is how far a yes to it can reach.

use sneck_catalog::kinds;
use sneck_core::{AbsPath, CommandForm, CommandKind, Effect, Head, Push, Tag, Target};

use super::Walker;
use super::pushes::RefChange;
use crate::programs::{Given, Invocation, Mark, OperandRole};
use crate::value::Argument;

const ASKING_TAGS: [Tag; 5] = [Tag::Publish, Tag::Upload, Tag::Install, Tag::System, Tag::Discard];
/// A repository, a namespace, a global install, an application and a project or port.
const SHORT_AIMS: [&str; 5] = ["-R", "-n", "-g", "-a", "-p"];
const DISCUSSIONS: [&str; 4] = ["pr", "mr", "issue", "api"];
const METHOD: [&str; 3] = ["-X", "--method", "--request"];

pub(super) fn is_drastic(word: &Argument) -> bool {
    kinds::is_drastic(&word.text)
}

/// The options that say where the command lands. `None` if one of them is not known.
pub(super) fn aiming_options(call: &Invocation) -> Option<Vec<String>> {
    use OperandRole::{Flag, Project, Text};
    // An option before the subcommand has lost its name.
    let aims = |name: &str| name.is_empty() || SHORT_AIMS.contains(&name) || kinds::aims(name);
    let given = call.options.iter().filter(|it| matches!(it.role, Flag | Project | Text));
    let given = given.map(|Given { name, value, .. }| (name, value.as_ref()));
    let unlisted = call.maybe_values.iter().filter(|(_, name)| name.starts_with("--"));
    let unlisted = unlisted.map(|(at, name)| (name, call.operands.get(*at)));
    let spelled = given.chain(unlisted).filter(|(name, _)| aims(name)).map(|(name, value)| {
        let value = value.map_or(Some(""), |value| value.value.literal())?;
        Some(format!("{name} {value}").trim().to_owned())
    });
    let mut spelled: Vec<_> = spelled.collect::<Option<_>>()?;
    spelled.retain(|option| !option.is_empty());
    spelled.sort_unstable();
    Some(spelled)
}

/// A bucket, or a forge's repository.
fn store_named(operand: &Argument) -> Option<String> {
    let text = operand.value.literal().filter(|it| it.contains("://") && !it.contains(' '))?;
    let depth = if text.starts_with("http") { 5 } else { 3 };
    Some(Vec::from_iter(text.split('/').take(depth)).join("/"))
}

impl Walker<'_> {
    pub(super) fn note_form(&mut self, call: &Invocation) {
        let usage = &call.usage;
        let uploads = usage.has(Mark::Upload) || call.has_role(&[OperandRole::Upload]);
        if uploads || [Mark::Publish, Mark::Install, Mark::System].iter().any(|it| usage.has(*it)) {
            self.site.ignores_directory = uploads || call.host.is_some();
            self.site.form = match self.push(call) {
                Some(push) => Some(CommandForm::Push(push)),
                None if call.doubt.is_some() || usage.has(Mark::Exact) => None,
                None if usage.roles.iter().any(|role| role.is_there()) => self.visit(call),
                None => self.program_form(call, uploads).map(CommandForm::Program),
            };
        }
    }

    fn program_form(&self, call: &Invocation, uploads: bool) -> Option<String> {
        let is_forge = call.host.is_some();
        // There the values are titles, labels and branches' names.
        let is_talk =
            is_forge && call.subcommands.first().is_some_and(|it| DISCUSSIONS.contains(&&**it));
        let values = call.options.iter().filter(|given| match given.role {
            OperandRole::Data | OperandRole::Header => false,
            _ => !is_talk || METHOD.contains(&&*given.name),
        });
        let operands = call.operands.iter().filter(|_| !is_talk);
        let mut names = call.subcommands.iter().chain(call.options.iter().map(|it| &it.name));
        if call.subcommands.is_empty() && !uploads && !call.usage.has(Mark::Install)
            || call.usage.has(Mark::Discard)
            || call.usage.roles.iter().any(|role| role.takes_rest())
            || uploads && self.is_fed && self.input.literal().is_none()
            || names.any(|name| kinds::is_drastic(name))
            || values.filter_map(|given| given.value.as_ref()).chain(operands).any(is_drastic)
        {
            return None;
        }
        let mut words = Vec::from_iter(self.site.words.first().cloned());
        words.extend_from_slice(&call.subcommands);
        if call.subcommands.is_empty() && !uploads {
            // As in `brew install` or `npx tsc`, this word says what the program does.
            if let Some(first) = call.operands.first() {
                words.push(first.value.literal()?.to_owned());
            }
        } else if is_forge && call.subcommands == ["api"] {
            words.extend(call.value(&METHOD).map(|it| it.text.to_ascii_uppercase()));
            words.retain(|word| word != "POST");
            words.push(self.routine_request(call)?);
        } else if !uploads {
            words.extend(call.operands.iter().filter_map(store_named));
        }
        words.extend(aiming_options(call)?);
        Some(words.join(" "))
    }

    /// A forge's endpoint with `N` for each number, or its mutations, if they only add to a discussion.
    fn routine_request(&self, call: &Invocation) -> Option<String> {
        let is_routine = |name: &str| self.programs.setting("$routine-requests", &[name]).is_some();
        let endpoint = call.operands.first().filter(|it| !it.value.has_unknown())?;
        let endpoint = endpoint.value.spelled("0");
        if endpoint != "graphql" {
            let is_number = |name: &str| name.bytes().all(|byte| byte.is_ascii_digit());
            let names = endpoint.trim_start_matches('/').split('/');
            let path = Vec::from_iter(names.map(|it| if is_number(it) { "N" } else { it }));
            let path = path.join("/");
            return (is_routine(&path) && !path.contains(['?', '#', '%']) && !path.contains(".."))
                .then_some(path);
        }
        let mut queries =
            call.options.iter().filter_map(|it| it.value.as_ref()?.strip_prefix("query="));
        let query =
            queries.next().filter(|_| queries.next().is_none() && !call.has(&["--input"]))?;
        // Every mutation takes arguments, and only a comment could part it from them.
        let query = query.value.literal().filter(|text| !text.contains('#'))?;
        let (_, body) = query.split_once('{').filter(|_| query.matches("mutation").count() == 1)?;
        let is_gap = |next: char| !next.is_alphanumeric() && next != '_';
        let before = body.split('(').rev().skip(1);
        let mut names = Vec::from_iter(
            before.filter_map(|text| text.trim_end_matches(is_gap).rsplit(is_gap).next()),
        );
        names.sort_unstable();
        names.dedup();
        (!names.is_empty() && names.iter().all(|name| is_routine(name)))
            .then(|| format!("graphql {}", names.join(" ")))
    }

    /// The variables and the directory that point the present command somewhere.
    pub(super) fn aims(&mut self) -> Vec<String> {
        self.spend(self.state.size());
        let exported =
            self.state.variables.iter().filter(|(name, it)| it.exported && kinds::aims(name));
        let mut aims = Vec::from_iter(exported.map(|(name, variable)| {
            format!(
                "{name}={}",
                variable.values.first().map(|it| it.spelled("?")).unwrap_or_default()
            )
        }));
        let around = self.surroundings;
        let is_usual = |path: &AbsPath| match around.project() {
            Some(project) if self.site.ignores_directory => path.is_within(project),
            project => path == project.unwrap_or(&around.cwd),
        };
        for directory in self.state.directories.iter() {
            match directory.as_ref().map(|it| it.path.normal()) {
                Some(path) if is_usual(&path) => {}
                path => aims.push(format!("PWD={}", path.as_deref().unwrap_or("?"))),
            }
        }
        self.spend(aims.iter().map(String::len).sum());
        aims
    }

    pub(super) fn give_kind(&mut self, effect: &mut Effect) {
        let is_unknown = effect.has(Tag::Undescribed);
        if is_unknown {
            self.ref_change = self.ref_change.max(RefChange::Head);
        }
        let asks = ASKING_TAGS.iter().any(|tag| effect.has(*tag));
        if effect.path().is_some() || !(asks || is_unknown && self.site.is_unknown_program) {
            return;
        }
        let port = effect.command_kind.as_ref().and_then(|kind| kind.port);
        let kind = match self.site.form.clone() {
            Some(CommandForm::Push(push)) => {
                // Only now has `git -C` moved there.
                let here = self.implied(".");
                let push = match self.targets(&here).as_slice() {
                    [Target::Path(only)] if !only.glob => {
                        Push { directory: only.path.clone(), ..push }
                    }
                    _ => {
                        let directory = self.surroundings.cwd.clone();
                        Push { directory, is_plain: false, head: Head::Unknown, ..push }
                    }
                };
                CommandKind { form: Some(CommandForm::Push(push)), aims: self.aims(), port }
            }
            form @ Some(CommandForm::Visit(_)) => CommandKind { form, aims: Vec::new(), port },
            form => {
                let aims = self.aims();
                let is_known = !aims.iter().any(|aim| aim.contains('?'));
                let form = form.filter(|_| is_known && !effect.has(Tag::Discard));
                CommandKind { form, aims, port }
            }
        };
        effect.command_kind = (kind != CommandKind::default()).then(|| kind.into());
    }
}
