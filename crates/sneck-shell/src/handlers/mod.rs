//! Programs whose arguments take more than a table to read.

mod copying;
mod finding;
mod patching;
mod running;
mod transfer;
mod windows;

use sneck_core::{EffectKind, Tag};

use crate::programs::{Handler, Invocation};
use crate::value::{Argument, Piece, Taint, Value};
use crate::walk::{Language, PathAccess, Walker, looks_like_file, looks_like_revision};

impl Walker<'_> {
    /// Returns what the program prints, if anything is known of that.
    pub(crate) fn handle(
        &mut self,
        handler: Handler,
        program: &Argument,
        call: &Invocation,
    ) -> Option<Value> {
        let operands = call.operands.as_slice();
        match handler {
            Handler::Again => return Some(self.again(program, call)),
            Handler::Basename => return basename(call),
            Handler::Below => self.below_too(call),
            Handler::Cmd => return Some(self.start_cmd(operands)),
            Handler::Checkout => self.checkout(operands.first()?),
            Handler::Clone => self.clone_repository(call),
            Handler::Copy | Handler::Link | Handler::Move | Handler::Sync => {
                self.copy(handler, call)
            }
            Handler::Curl => self.curl(call),
            Handler::Database => self.database(call),
            Handler::Dd => self.dd(operands),
            Handler::Dirname => return dirname(operands.first()?),
            Handler::Env => return Some(self.env(program, call)),
            Handler::Fd => return Some(self.fd(call)),
            Handler::Find => return Some(self.find(operands)),
            Handler::Interpreter => return self.interpreter(call, Language::Other),
            Handler::Joined => {
                return Some(self.code(&crate::value::joined(operands)?, Language::Shell));
            }
            Handler::Kill => self.end_processes(operands),
            Handler::Ls => return listed(call),
            Handler::Mirror => self.mirror(call),
            Handler::Mklink => {
                let option = if call.has(&["-h"]) { "-f" } else { "-s" };
                self.copy_files(Handler::Link, option, operands.iter().rev().cloned().collect());
            }
            Handler::Mktemp => return self.mktemp(call),
            Handler::Patch => self.apply_patch(program, call),
            Handler::Perl => return self.perl(call),
            Handler::Pgrep => {
                let origin = if operands.iter().any(Argument::names_gate) {
                    Taint::Gate
                } else {
                    Taint::Local
                };
                return Some(Value::from(Piece::Token).with_origin(origin));
            }
            Handler::Powershell => return Some(self.start_powershell(program, operands)),
            Handler::Python => return self.interpreter(call, Language::Python),
            Handler::Realpath => {
                let paths = self.paths(
                    operands.first().filter(|_| call.options.is_empty() && operands.len() == 1)?,
                );
                return paths.first().filter(|_| paths.len() == 1).cloned().map(Value::text);
            }
            Handler::Rename => self.rename(operands.first()?, operands.get(1)?),
            Handler::Shell => return Some(self.shell(program, call)),
            Handler::Socket => self.socket(call),
            Handler::Tar => self.tar(program, call),
            Handler::Tee => {
                let content = self.content(&self.implied("-"));
                operands.iter().for_each(|file| {
                    self.store(file, content.clone(), call.has(&["-a", "--append"]))
                });
                return Some(content);
            }
            Handler::Wget => self.wget(call),
            Handler::Worktree => self.remove_worktree(operands.first()?),
            Handler::Wsl => return Some(self.start_wsl(operands)),
            Handler::Xargs => return Some(self.xargs(call)),
        }
        None
    }

    /// `git checkout NAME` switches branch, or throws away the changes to a path of that name.
    /// As a delete of that path it asks just if the path exists and holds uncommitted work.
    fn checkout(&mut self, name: &Argument) {
        if looks_like_file(&name.text) && name.value.is_spelled_out()
            || name
                .value
                .literal()
                .is_some_and(|text| text.contains([':', '*']) || text.ends_with('/'))
        {
            self.access(name, PathAccess::WRITE.tagged(Tag::Discard));
        } else if !looks_like_revision(name) {
            self.access(name, PathAccess::DELETE.recursive(true));
        }
    }

    /// Git refuses to remove changes, but not ignored files. It also finds a worktree by the end
    /// of its path, and that one cannot be looked into.
    fn remove_worktree(&mut self, tree: &Argument) {
        self.access(tree, PathAccess::DELETE.recursive(true));
        if !tree.text.starts_with(['/', '.']) && !self.was_made(tree) {
            self.access_unless_found(tree, PathAccess::WRITE.tagged(Tag::Discard));
        }
    }

    pub(crate) fn end_processes(&mut self, operands: &[Argument]) {
        if operands
            .iter()
            .any(|operand| operand.value.origin == Taint::Gate || operand.names_gate())
        {
            self.flag_command(EffectKind::Exec, Tag::Control);
        }
        let is_harmless = match operands {
            [option, ..] if ["-0", "-l", "-L"].contains(&&*option.text) => {
                operands.iter().skip(1).all(|later| !later.text.starts_with('-'))
            }
            [signal, jobs @ ..] if signal.text.starts_with('-') && !jobs.is_empty() => {
                jobs.iter().all(is_own_job)
            }
            jobs => !jobs.is_empty() && jobs.iter().all(is_own_job),
        };
        if !is_harmless {
            self.flag_command(EffectKind::Exec, Tag::System);
        }
    }

    fn mktemp(&mut self, call: &Invocation) -> Option<Value> {
        let temp = self.implied(self.surroundings.temp.first()?);
        let template = call.operands.first();
        let mut path = match (call.value(&["-p", "--tmpdir"]), template) {
            (None, Some(_)) if !call.has(&["-t", "--tmpdir"]) => Value::default(),
            (directory, _) => {
                let mut path = directory.unwrap_or(&temp).value.clone();
                path.push_text("/");
                path
            }
        };
        path.append(
            template
                .map_or_else(|| Value::text("tmp.XXXXXXXXXX"), |template| template.value.clone()),
        );
        self.apply(crate::programs::OperandRole::MakeDirectory, &temp.with(path.clone()), None);
        Some(path)
    }
}

fn is_own_job(operand: &Argument) -> bool {
    operand.value.literal().is_some_and(|text| text.starts_with('%'))
}

fn basename(call: &Invocation) -> Option<Value> {
    let path = call.operands.first().filter(|_| call.options.is_empty())?;
    let Some(text) = path.value.literal() else {
        return (!path.value.has_unknown()).then(|| Piece::Token.into());
    };
    let name = text.trim_end_matches('/').rsplit('/').next().filter(|name| !name.is_empty())?;
    let suffix = call.operands.get(1).map_or("", |suffix| &suffix.text);
    Some(Value::text(name.strip_suffix(suffix).filter(|stem| !stem.is_empty()).unwrap_or(name)))
}

fn dirname(path: &Argument) -> Option<Value> {
    if let [Piece::Found(found)] = path.value.pieces.as_slice() {
        let found = crate::value::FoundFiles {
            names: Vec::new(),
            everything: false,
            ..crate::value::FoundFiles::clone(found)
        };
        return Some(Piece::Found(found.into()).into());
    }
    let text = path.value.literal()?;
    Some(Value::text(match text.trim_end_matches('/').rsplit_once('/') {
        Some((directory, _)) if !directory.is_empty() => directory,
        _ if text.starts_with('/') => "/",
        _ => ".",
    }))
}

/// What `ls` prints, as long as that is names alone.
fn listed(call: &Invocation) -> Option<Value> {
    let is_plain = call
        .options
        .iter()
        .all(|given| ["-1", "-t", "-r", "-d", "-S"].contains(&given.name.as_str()));
    match call.operands.as_slice() {
        [] if is_plain => Some(Piece::Glob("*".to_owned()).into()),
        [pattern] if is_plain && pattern.value.is_spelled_out() && pattern.text.contains('*') => {
            Some(Piece::Glob(pattern.text.to_string()).into())
        }
        [_] if is_plain => Some(Piece::Name.into()),
        _ => None,
    }
}
