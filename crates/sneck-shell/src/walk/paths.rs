//! Effects on paths.

use sneck_core::text::matches;
use sneck_core::{AbsPath, Effect, EffectKind, PathTarget, System, Tag, Target};

use super::Walker;
use super::filters::SearchFilters;
use crate::syntax::Span;
use crate::value::{Argument, FoundFiles, Piece};

const STREAMS: [&str; 10] = [
    "/dev/null",
    "/dev/zero",
    "/dev/stdin",
    "/dev/stdout",
    "/dev/stderr",
    "/dev/tty",
    "/dev/random",
    "/dev/urandom",
    "/dev/fd/*",
    "/proc/self/fd/*",
];
const DISKS: [&str; 13] = [
    "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper/", "nbd",
    "root",
];

/// Names that tools make anew whenever they are missing.
const CACHES: [&str; 9] = [
    "__pycache__",
    "*.pyc",
    "*.pyo",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".DS_Store",
    "*.tsbuildinfo",
    "*.egg-info",
];

/// A way of using a path.
#[derive(Clone, Copy)]
pub(crate) struct PathAccess {
    kind: EffectKind,
    recursive: bool,
    link_itself: bool,
    tags: [Option<Tag>; 2],
}

impl PathAccess {
    pub const READ: Self = Self::of(EffectKind::Read);
    pub const LIST: Self = Self::READ.tagged(Tag::Listing);
    pub const WRITE: Self = Self::of(EffectKind::Write);
    pub const REPLACE: Self = Self::WRITE.tagged(Tag::Replace);
    pub const DELETE: Self = Self::of(EffectKind::Delete).of_link();
    /// What the file holds is lost, though its name stays.
    pub const EMPTY: Self = Self::of(EffectKind::Delete);
    pub const RUN: Self = Self::of(EffectKind::Exec);

    const fn of(kind: EffectKind) -> Self {
        Self { kind, recursive: false, link_itself: false, tags: [None; 2] }
    }

    pub const fn tagged(self, tag: Tag) -> Self {
        let tags = match self.tags {
            [None, _] => [Some(tag), None],
            [first, _] => [first, Some(tag)],
        };
        Self { tags, ..self }
    }

    pub const fn recursive(self, recursive: bool) -> Self {
        Self { recursive, ..self }
    }

    pub const fn of_link(self) -> Self {
        Self { link_itself: true, ..self }
    }

    fn on(self, target: Target) -> Effect {
        self.tags.into_iter().flatten().fold(Effect::on(self.kind, target), Effect::tagged)
    }
}

pub(super) fn is_socket(path: &str) -> bool {
    path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/")
}

fn escaped(text: &str) -> String {
    let escape = |next| "*?[]\\".contains(next).then_some('\\').into_iter().chain([next]);
    text.chars().flat_map(escape).collect()
}

fn is_named_by_token(path: &Argument) -> bool {
    match path.value.pieces.as_slice() {
        [Piece::Token] => true,
        [.., Piece::Text(folder), Piece::Token] => folder.ends_with('/'),
        _ => false,
    }
}

/// Whether a word that may be anything, such as a revision, is more likely a file.
pub(crate) fn looks_like_file(text: &str) -> bool {
    let extension = text.rsplit('/').next().and_then(|name| name.rsplit_once('.'));
    let has_extension = extension.is_some_and(|(stem, extension)| {
        !stem.ends_with('.') && extension.starts_with(char::is_alphabetic) && extension != "x"
    });
    !text.contains('\n') && (text.starts_with(['/', '.']) || (has_extension && !text.contains(' ')))
}

impl Walker<'_> {
    /// The absolute paths that an argument may name.
    pub fn targets(&mut self, argument: &Argument) -> Vec<Target> {
        let respelled = self.respelled(argument);
        let argument = respelled.as_ref().unwrap_or(argument);
        let unresolved = || Target::Unresolved(argument.text.to_string());
        let pieces = &argument.value.pieces;
        let glob = argument.value.literal().is_none();
        let mut path = String::new();
        for piece in pieces {
            match piece {
                Piece::Text(text) if glob => path.push_str(&escaped(text)),
                Piece::Text(text) | Piece::Glob(text) => path.push_str(text),
                Piece::Token => path.push('*'),
                Piece::Found(_) | Piece::Name | Piece::Unknown => return vec![unresolved()],
            }
        }

        if path.is_empty() || !self.spend(path.len() * self.state.directories.len()) {
            return Vec::new();
        }
        let system = self.surroundings.system;
        let locate = |path: &str, from: &str, glob: bool| {
            let path =
                if glob { system.locate_pattern(path, from) } else { system.locate(path, from) };
            path.map_or_else(unresolved, |it| {
                Target::Path(PathTarget { glob, ..PathTarget::new(it) })
            })
        };
        if system == System::Windows && self.is_bourne_shell() {
            path = self.mounted_by_git_bash(path);
            if path.starts_with("/dev/") || path.starts_with("/proc/") {
                let path = AbsPath::from_root(&path);
                return vec![match path.contains("..") {
                    true => unresolved(),
                    false => Target::Path(PathTarget { glob, ..PathTarget::new(path) }),
                }];
            }
        }
        if system.is_absolute(&path) {
            // On Windows it may lack a drive, and is then on that of the working directory.
            let here = self.state.directories.first().and_then(Option::as_ref);
            return vec![locate(&path, here.map_or("", |it| it.path.as_str()), glob)];
        }
        let relative = path.strip_prefix("./").unwrap_or(&path);
        let within = |directory: &PathTarget| {
            let spell = |text: &str, is_pattern: bool| {
                if (glob || directory.glob) && !is_pattern {
                    escaped(text)
                } else {
                    text.to_owned()
                }
            };
            match relative {
                "" | "." => Target::Path(directory.clone()),
                _ => {
                    let from = spell(&directory.path, directory.glob);
                    locate(&spell(&path, glob), &from, glob || directory.glob)
                }
            }
        };
        let targets: Vec<_> = self
            .state
            .directories
            .iter()
            .map(|directory| directory.as_ref().map_or_else(unresolved, within))
            .collect();
        self.spend(targets.iter().map(|target| target.text().len()).sum());
        targets
    }

    /// Git Bash has a `/tmp` and other names for the drives, and takes `nul` for a file.
    fn mounted_by_git_bash(&self, path: String) -> String {
        let mounts = ["/proc/cygdrive/", "/cygdrive/", "/mnt/"];
        let on_drive = mounts.iter().find_map(|mount| path.strip_prefix(mount));
        let in_temp = path.strip_prefix("/tmp").filter(|it| it.is_empty() || it.starts_with('/'));
        match (on_drive, in_temp.zip(self.surroundings.temp.last())) {
            (Some(rest), _) => format!("/{rest}"),
            (_, Some((rest, temp))) => format!("{temp}{rest}"),
            _ if path.eq_ignore_ascii_case("nul") => format!("./{path}"),
            _ => path,
        }
    }

    pub fn access(&mut self, argument: &Argument, mut access: PathAccess) {
        // A number or a date stands as `*`, but is not the name of every file that is there.
        if is_named_by_token(argument) {
            access.tags = access.tags.map(|tag| tag.filter(|tag| *tag != Tag::Replace));
        }
        if is_socket(&argument.value.known_start()) {
            self.has_socket = true;
            let host = argument.after("/dev/tcp/".len());
            return self.send(&host, Some(Tag::Upload));
        }
        match argument.value.pieces.as_slice() {
            [Piece::Found(found)] => return self.access_found(found, argument, access),
            [Piece::Found(found), Piece::Text(suffix)] if !suffix.contains("..") => {
                let names = found.names.iter().map(|name| format!("{name}{suffix}")).collect();
                let found = FoundFiles { names, everything: false, ..FoundFiles::clone(found) };
                return self.access_found(&found, argument, access);
            }
            _ => {}
        }
        for target in self.targets(argument) {
            match target {
                Target::Path(target) => self.access_path(target, access, &argument.span),
                unresolved => self.emit(access.on(unresolved), &argument.span),
            }
        }
    }

    /// Reads all below a path but for what the filters leave out.
    pub(super) fn search(&mut self, root: &Argument, filters: &SearchFilters) {
        self.descend(root, PathAccess::READ, filters);
    }

    /// A search for files of some name reads those, as if it had named them in its root.
    pub(super) fn read_sought(&mut self, root: &Argument, names: &[String]) {
        for name in names.iter().filter(|_| root.value.is_spelled_out()) {
            let mut path = root.value.clone();
            path.push_text(if root.text.ends_with('/') { "" } else { "/" });
            let is_pattern = name.contains(['*', '?', '[']);
            path.push(if is_pattern { Piece::Glob } else { Piece::Text }(name.clone()));
            self.access(&root.with(path), PathAccess::READ);
        }
    }

    /// An access that falls away if its path exists.
    pub fn access_unless_found(&mut self, path: &Argument, access: PathAccess) {
        self.site.unless_found = self.paths(path);
        self.access(path, access);
        self.site.unless_found.clear();
    }

    pub(super) fn descend(&mut self, root: &Argument, access: PathAccess, filters: &SearchFilters) {
        let (access, filters) = (access.recursive(true), filters.below(root));
        if filters.is_empty() || !root.value.is_spelled_out() || is_socket(&root.text) {
            return self.access(root, access);
        }
        for target in self.targets(root) {
            match target {
                Target::Path(target) => self.access_path(
                    PathTarget { filters: filters.clone(), ..target },
                    access,
                    &root.span,
                ),
                unresolved => self.emit(access.on(unresolved), &root.span),
            }
        }
    }

    fn access_path(&mut self, target: PathTarget, access: PathAccess, span: &Span) {
        let link_itself = access.link_itself && !target.path.ends_with('/');
        let git = self.site.git.clone().filter(|_| access.recursive);
        let (recursive, unless_found) = (access.recursive, self.site.unless_found.clone());
        let target = PathTarget { recursive, link_itself, git, unless_found, ..target };
        if !self.spend(self.alias_cost(&target)) {
            return;
        }
        let others = self.files.aliased(&target, access.kind);
        for target in std::iter::once(Target::Path(target)).chain(others) {
            let path = AbsPath::from_root(target.text()).normal();
            let changes = matches!(access.kind, EffectKind::Write | EffectKind::Delete);
            if STREAMS.iter().any(|stream| matches(stream, &path))
                && !link_itself
                && !target.text().contains("..")
            {
                continue;
            }
            let device = path.strip_prefix("/dev/").filter(|_| access.kind == EffectKind::Write);
            let is_disk =
                device.is_some_and(|device| DISKS.iter().any(|disk| device.starts_with(disk)));
            let is_new = self.state.absent.contains(&path) && !self.files.was_written(&path);
            if changes {
                self.files.note_change(&path, access.kind);
            }
            let mut effect = if is_disk { access.tagged(Tag::WipeDisk) } else { access }.on(target);
            if is_new {
                effect.tags.retain(|tag| *tag != Tag::Replace);
            }
            if effect.has(Tag::ProjectTask)
                && self.spend(self.files.size())
                && self.files.is_foreign(&path)
            {
                effect = effect.tagged(Tag::Undescribed);
            }
            self.emit(effect, span);
        }
    }

    /// A search's results are known only by where they lie and, perhaps, by their names.
    fn access_found(&mut self, found: &FoundFiles, argument: &Argument, access: PathAccess) {
        let size = |texts: &[String]| texts.iter().map(|text| text.len() + 64).sum::<usize>();
        if !self.spend(size(&found.roots) + found.roots.len() * size(&found.names)) {
            return;
        }
        let span = &argument.span;
        let are_caches = !found.names.is_empty()
            && found.names.iter().all(|name| CACHES.contains(&name.as_str()));
        let roots: Vec<_> =
            found.roots.iter().flat_map(|root| self.targets(&argument.with_text(root))).collect();
        for root in &roots {
            let Target::Path(PathTarget { path: root, glob: false, .. }) = root else {
                self.unresolved(access.kind, argument);
                continue;
            };
            let whole = PathTarget::new(root.clone());
            let named = |depth: &'static str| {
                let root = AbsPath::from_root(&escaped(root));
                found.names.iter().map(move |name| PathTarget {
                    glob: true,
                    ..PathTarget::new(root.join(&format!("{depth}{name}")))
                })
            };
            match access.kind {
                EffectKind::Delete if are_caches => {
                    self.access_path(whole, PathAccess::WRITE, span)
                }
                EffectKind::Delete if !found.everything && !self.is_scratch(root) => {
                    self.unresolved(EffectKind::Delete, argument);
                    self.access_path(whole, PathAccess::WRITE, span);
                }
                EffectKind::Write | EffectKind::Delete if !found.names.is_empty() => {
                    named("**/").for_each(|named| self.access_path(named, access, span));
                }
                EffectKind::Exec if !access.tags.contains(&Some(Tag::ProjectTask)) => {
                    self.undescribed(span)
                }
                EffectKind::Exec => self.access_path(whole, access, span),
                _ => {
                    self.access_path(whole, access.recursive(true), span);
                    named("").for_each(|named| self.access_path(named, access, span));
                    if access.kind == EffectKind::Read && !access.tags.contains(&Some(Tag::Listing))
                    {
                        self.read_sought(&argument.with_text(root), &found.sought);
                    }
                }
            }
        }
    }

    /// Whether the path lies strictly inside the workspace or temp.
    fn is_scratch(&self, path: &AbsPath) -> bool {
        let (around, path) = (self.surroundings, path.normal());
        let path = around.system.key(&path);
        let workspace = || around.workspace.iter().map(|it| around.system.key(it));
        let temp = around.temp.iter().map(|it| around.system.key(it));
        workspace().all(|root| root != path)
            && !around.system.key(&around.user_home).is_within(&path)
            && workspace().chain(temp).any(|root| path.is_within(&root) && path != root)
    }

    /// The results of a search through these directories.
    pub fn found(&self, directories: &[Argument], names: Vec<String>, everything: bool) -> Piece {
        let mut roots = Vec::new();
        for directory in directories {
            let fixed = directory.text.split(['*', '?', '[']).next().unwrap_or_default();
            roots.push(match directory.value.literal() {
                Some(path) => path.to_owned(),
                None if !directory.value.is_spelled_out() || directory.text.contains("..") => {
                    return Piece::Unknown;
                }
                None => {
                    fixed.rsplit_once('/').map_or(".".to_owned(), |(above, _)| format!("{above}/"))
                }
            });
        }
        roots.extend(directories.is_empty().then(|| ".".to_owned()));
        let everything =
            everything && directories.iter().all(|directory| directory.value.literal().is_some());
        Piece::Found(FoundFiles { roots, names, everything, sought: Vec::new() }.into())
    }
}
