//! Effects on hosts.

use sneck_core::text::{is_loopback, is_this_machine};
use sneck_core::{CommandKind, Effect, EffectKind, Tag, Target};

use super::{PathAccess, Walker};
use crate::value::{Argument, Piece};

const HTTP_CLIENTS: [&str; 7] =
    ["curl", "wget", "http", "https", "xh", "Invoke-RestMethod", "Invoke-WebRequest"];

/// The port that an HTTP address on this machine names.
fn local_port(address: &str) -> Option<u16> {
    host_of(address).filter(|host| is_this_machine(host))?;
    let rest = address.strip_prefix("http://").or(address.strip_prefix("https://"));
    rest.unwrap_or(address).split(['/', '?', '#']).next()?.rsplit_once(':')?.1.parse().ok()
}

/// The host in a URL, or in `user@host:path`.
pub(super) fn host_of(address: &str) -> Option<String> {
    let has_scheme = |(scheme, _): &(&str, &str)| !scheme.contains(['/', '?', '#', '@', '.']);
    let rest = address.split_once("://").filter(has_scheme).map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    let host = match authority.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next()?,
        None => authority.split(':').next()?,
    };
    // Clients disagree on backslashes and escapes in a host, and curl expands braces.
    let is_plain = host.chars().all(|next| next.is_alphanumeric() || "-._:".contains(next));
    let is_clear = is_plain && !rest.split('/').next()?.contains(['\\', '{']);
    match host {
        "" if authority.starts_with(':') => Some("localhost".to_owned()),
        "" => None,
        _ => is_clear.then(|| host.trim_end_matches('.').to_lowercase()),
    }
}

/// Whether an operand of git, scp or rsync names another machine.
pub(crate) fn remote_host(argument: &Argument) -> bool {
    let start = argument.value.known_start();
    start.split_once(':').is_some_and(|(host, _)| !host.contains('/') && host != "file")
}

impl Walker<'_> {
    pub fn send(&mut self, address: &Argument, tag: Option<Tag>) {
        if let Some(path) = address.strip_prefix("file:") {
            let path = path.strip_prefix("//localhost").unwrap_or(path);
            if path.text.contains(['%', '{', '[']) {
                return self.unresolved(EffectKind::Read, address);
            }
            return self
                .access(&path, if tag.is_some() { PathAccess::REPLACE } else { PathAccess::READ });
        }
        // An unknown piece may hold an `@`, which makes all before it a user's name.
        let pieces = address.value.pieces.iter().map(|piece| match piece {
            Piece::Text(text) | Piece::Glob(text) => text,
            Piece::Token => "*",
            _ => "\\",
        });
        let spelled: String = pieces.collect();
        let target = host_of(&spelled)
            .map_or_else(|| Target::Unresolved(address.text.to_string()), Target::Host);
        // These schemes let a URL spell out any request to a service.
        let is_raw = ["gopher:", "dict:", "telnet:", "smtp"]
            .iter()
            .any(|scheme| spelled.starts_with(scheme));
        let tag = tag.or(is_raw.then_some(Tag::Upload));
        let program = self.site.words.first().and_then(|path| path.rsplit('/').next());
        let port = local_port(&spelled)
            .filter(|_| tag.is_some() && program.is_some_and(|it| HTTP_CLIENTS.contains(&it)));
        let effect = Effect {
            command_kind: port.map(|_| CommandKind { port, ..CommandKind::default() }.into()),
            ..Effect::on(EffectKind::Send, target)
        };
        self.emit(tag.into_iter().fold(effect, Effect::tagged), &address.span);
    }

    pub(super) fn send_to_remote(&mut self, remote: &Argument, tag: Option<Tag>) {
        if remote.text.contains("::") && !remote.text.contains('[') {
            // A transport helper: `ext::` runs a command.
            self.undescribed(&remote.span);
        } else if remote_host(remote)
            || remote.value.has_unknown()
            || remote.text.starts_with("file:")
        {
            self.send(remote, tag.or(remote.value.has_unknown().then_some(Tag::Upload)));
        } else if remote.text.starts_with(['/', '.']) {
            self.access(remote, PathAccess::READ);
        } else {
            for url in self
                .surroundings
                .remotes
                .iter()
                .map(|url| remote.with_text(url))
                .filter(remote_host)
            {
                self.send(&url, tag);
            }
        }
    }

    /// Data for a request, in which `@file` and `name=@file` stand for a file's content.
    pub(super) fn read_attachment(&mut self, data: &Argument) -> bool {
        let start = data.value.known_start();
        let Some((name, file)) = start.split_once(['@', '<']) else { return false };
        let is_file = name
            .trim_end_matches(['=', ':'])
            .chars()
            .all(|next| next.is_alphanumeric() || "_-[]".contains(next));
        if is_file && file != "-" {
            let file = data.after(name.len() + 1);
            let file = file.split_once(';').map_or(file, |(path, _)| data.with_text(&path));
            self.access(&file, PathAccess::READ.tagged(Tag::Sent));
        }
        is_file
    }
}

fn uploads(effect: &Effect) -> bool {
    effect.has(Tag::Upload)
        && matches!(&effect.target, Some(Target::Host(host)) if !is_loopback(host))
}

/// Marks what a pipeline's earlier commands read, if the command after them uploads its input.
pub(super) fn mark_piped(effects: &mut [Effect], of_earlier_commands: usize) {
    let Some((earlier, latest)) = effects.split_at_mut_checked(of_earlier_commands) else { return };
    let takes_input =
        |effect: &Effect| effect.command.iter().any(|word| word == "-" || word.ends_with("@-"));
    if latest.iter().any(|effect| uploads(effect) && takes_input(effect)) {
        let reads = earlier
            .iter_mut()
            .filter(|effect| effect.kind == EffectKind::Read && effect.path().is_some());
        reads
            .filter(|effect| !effect.has(Tag::Sent))
            .for_each(|effect| effect.tags.push(Tag::Sent));
    }
}

/// A file's destination may be named after it, so only now is it known whether any leaves.
pub(super) fn unmark_if_nothing_leaves(effects: &mut [Effect]) {
    if !effects.iter().any(uploads) {
        effects.iter_mut().for_each(|effect| effect.tags.retain(|tag| *tag != Tag::Sent));
    }
}
