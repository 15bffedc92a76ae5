//! Programs that copy, move, link and unpack files.

use sneck_core::{EffectKind, Tag, Target};

use crate::programs::{Handler, Invocation};
use crate::value::{Argument, Piece, Taint, Value};
use crate::walk::{PathAccess, Walker, remote_host};

fn name_of(source: &Argument) -> &str {
    source.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

/// Where a source lands if the destination is a directory.
fn inside(directory: &Argument, source: &Argument) -> Argument {
    let mut path = directory.value.clone();
    path.push_text(if directory.text.ends_with('/') { "" } else { "/" });
    let name = name_of(source);
    path.push(match source.value.literal() {
        Some(_) => Piece::Text(name.to_owned()),
        None if source.value.is_spelled_out() => Piece::Glob(name.to_owned()),
        None => Piece::Token,
    });
    directory.with(path)
}

/// Whether the command leaves a file that is already there as it is.
fn spares_existing(handler: Handler, call: &Invocation) -> bool {
    let is_forced = call.has(&["-f", "-i", "--force", "--interactive"]);
    match handler {
        Handler::Sync => call.has(&["--ignore-existing"]),
        Handler::Link => !is_forced && !call.has(&["-b", "-S", "--backup", "--suffix"]),
        _ => {
            let is_none = |mode: &Argument| mode.is("none") || mode.is("none-fail");
            let mut updates = call.options.iter().filter(|given| given.name == "--update");
            call.has(&["-n", "--no-clobber", "--update"])
                && updates.all(|given| given.value.as_ref().is_some_and(is_none))
                && (call.has(&["-n", "--no-clobber"]) || !call.has(&["-u"]))
                && !is_forced
        }
    }
}

impl Walker<'_> {
    pub(super) fn copy(&mut self, handler: Handler, call: &Invocation) {
        let here = self.implied(".");
        let target = call.value(&["-t", "--target-directory"]).filter(|_| handler != Handler::Sync);
        let (destination, sources) = match (target, call.operands.as_slice()) {
            (Some(directory), sources) => (directory, sources),
            (None, sources @ [_]) if handler == Handler::Link => (&here, sources),
            (None, [only]) => return self.access(only, PathAccess::LIST),
            (None, [sources @ .., destination]) => (destination, sources),
            (None, []) => return,
        };
        let recursive =
            handler == Handler::Move || call.has(&["-r", "-R", "-a", "--recursive", "--archive"]);
        let is_remote = |operand| handler == Handler::Sync && remote_host(operand);
        if is_remote(destination) {
            self.send(destination, Some(Tag::Upload));
        } else if call.options.iter().any(|given| given.name.starts_with("--del")) {
            self.access(destination, PathAccess::DELETE.recursive(true));
        }
        let is_directory = target.is_some()
            || sources.len() > 1
            || destination.text.ends_with(['/', '.'])
            || self.is_known_directory(destination);
        let spares = spares_existing(handler, call);
        for source in sources {
            // With no file to look at, a lone destination may be the new name or a directory.
            // A wildcard in the name picks among the source's files, not the destination's.
            let is_named = source.value.literal().is_some()
                || source.value.is_spelled_out() && !name_of(source).contains(['*', '?', '[']);
            let write = |replaces| if replaces { PathAccess::REPLACE } else { PathAccess::WRITE };
            let mut places = vec![(inside(destination, source), write(is_named && !spares))];
            if !is_directory {
                places.push((destination.clone(), write(!spares)));
            }
            if is_remote(source) {
                self.send(source, None);
                for (place, write) in &places {
                    self.access(place, write.tagged(Tag::Download));
                    self.remember_content(place, &Value::unknown().with_origin(Taint::Download));
                }
                continue;
            }
            if !is_remote(destination) {
                for (place, write) in &places {
                    self.place(handler, call, source, place, write.recursive(recursive));
                }
            }
            self.take_from(handler, call, source, destination, recursive);
        }
    }

    fn is_known_directory(&mut self, path: &Argument) -> bool {
        let around = self.surroundings;
        let known = || around.workspace.iter().chain(&around.temp).chain([&around.user_home]);
        self.paths(path).iter().any(|path| known().any(|known| known.is_within(path)))
    }

    fn take_from(
        &mut self,
        handler: Handler,
        call: &Invocation,
        source: &Argument,
        destination: &Argument,
        recursive: bool,
    ) {
        if handler == Handler::Link && call.has(&["-s", "--symbolic"]) {
            return self.access(source, PathAccess::LIST);
        }
        self.access(source, PathAccess::READ.recursive(recursive));
        // A move within the workspace only renames; after any other, the source is gone.
        let workspace = &self.surroundings.workspace;
        let mut is_inside = |place| {
            let paths = self.targets(place);
            paths.iter().all(|path| matches!(path, Target::Path(target) if target.path.normal().is_within_any(workspace)))
        };
        if handler == Handler::Move && is_inside(source) && is_inside(destination) {
            self.access(source, PathAccess::WRITE.of_link().recursive(true));
        } else if handler == Handler::Move || call.has(&["--remove-source-files"]) {
            self.access(source, PathAccess::DELETE.recursive(true));
        } else if handler == Handler::Link {
            // A hard link is a second name, through which later commands can write unnoticed.
            self.access(source, PathAccess::WRITE);
        }
    }

    fn place(
        &mut self,
        handler: Handler,
        call: &Invocation,
        source: &Argument,
        place: &Argument,
        write: PathAccess,
    ) {
        let content = self.content(source);
        if content.pieces.is_empty() {
            self.access(place, PathAccess::EMPTY);
        }
        let is_link = handler == Handler::Link
            || (handler == Handler::Copy && call.has(&["-s", "-l", "--link", "--symbolic-link"]));
        let access = match (is_link, content.origin) {
            (true, _) => write.of_link(),
            (false, Taint::Download) => write.tagged(Tag::Download),
            (false, _) => write,
        };
        self.access(place, access);
        if content != Value::unknown() {
            self.remember_content(place, &content);
        }
        if is_link && !self.surroundings.system.is_absolute(&source.text) {
            // A symbolic link's text is relative to the directory that holds the link.
            let mut beside =
                Value::text(place.text.rsplit_once('/').map_or(".", |(directory, _)| directory));
            beside.push_text("/");
            beside.append(source.value.clone());
            self.remember_alias(place, &source.with(beside), false);
        }
        if is_link || handler == Handler::Move {
            self.remember_alias(place, source, !is_link);
        }
    }

    pub(super) fn dd(&mut self, operands: &[Argument]) {
        let mut content = Value::unknown().with_origin(self.input.origin);
        for file in operands.iter().filter_map(|operand| operand.strip_prefix("if=")) {
            self.access(&file, PathAccess::READ);
            content = self.content(&file);
            if !content.pieces.is_empty() {
                content = Value::unknown().with_origin(content.origin);
            }
        }
        for operand in operands {
            match operand.strip_prefix("of=") {
                Some(file) => {
                    self.store(&file, content.clone(), false);
                }
                None if operand.split_once('=').is_none() || operand.splits => {
                    self.unresolved(EffectKind::Write, operand)
                }
                None => {}
            }
        }
    }

    pub(super) fn tar(&mut self, program: &Argument, call: &Invocation) {
        const MODES: [&str; 13] = [
            "-c",
            "-x",
            "-t",
            "-r",
            "-u",
            "-d",
            "--create",
            "--extract",
            "--get",
            "--list",
            "--append",
            "--update",
            "--delete",
        ];
        if !call.has(&MODES) {
            // In `tar xzf FILE`, the first word is options without their dash.
            let Some((letters, rest)) = call.operands.split_first() else { return };
            let mut words = vec![program.clone()];
            let mut rest = rest.iter();
            for letter in letters.text.chars().take(16) {
                words.push(letters.with_text(&format!("-{letter}")));
                words.extend("fCTXIb".contains(letter).then(|| rest.next().cloned()).flatten());
            }
            if !letters.text.contains(['c', 'x', 't', 'r', 'u', 'd']) {
                return self.undescribed(&letters.span);
            }
            for given in &call.options {
                words.push(letters.with_text(&given.name));
                words.extend(given.value.clone());
            }
            words.extend(rest.cloned());
            return drop(self.run_wrapped(&words));
        }
        let writes_archive =
            call.has(&["-c", "-r", "-u", "--create", "--append", "--update", "--delete"]);
        if call.has(&["--delete"]) {
            self.flag_command(EffectKind::Delete, Tag::Discard);
        }
        for archive in call.values(&["-f", "--file"]).filter(|archive| !archive.is("-")) {
            if remote_host(archive) {
                self.send(archive, Some(Tag::Upload));
            }
            self.access(
                archive,
                if writes_archive { PathAccess::REPLACE } else { PathAccess::READ },
            );
        }
        call.values(&["-C", "--directory"]).for_each(|directory| self.enter(directory));
        for member in call.operands.iter().filter(|_| writes_archive) {
            self.access(member, PathAccess::READ.recursive(true));
            if call.has(&["--remove-files"]) {
                self.access(member, PathAccess::DELETE.recursive(true));
            }
        }
        if call.has(&["-x", "--extract", "--get"]) && !call.has(&["-O", "--to-stdout"]) {
            self.unpack();
        }
    }

    pub(crate) fn unpack(&mut self) {
        let here = self.implied(".");
        self.access(&here, PathAccess::WRITE.recursive(true));
        self.mark_foreign(&here);
    }
}
