//! A path as an argument spells it, turned into each place that a receiver may take it for.

use percent_encoding::percent_decode_str;
use sneck_core::text::escape_wildcards;
use sneck_core::{
    AbsPath, Effect, EffectKind, PathTarget, Surroundings, System, Tag, Target, same_name,
};

use crate::effects::{Effects, unresolved};

/// No system opens a longer path.
pub const MAX_PATH: usize = 4096;

/// Where a value that starts with a slash is a file, and not the route of some API.
const ROOTS: &[&str] = &[
    "Applications",
    "Library",
    "System",
    "Users",
    "Volumes",
    "bin",
    "boot",
    "dev",
    "etc",
    "home",
    "lib",
    "media",
    "mnt",
    "opt",
    "private",
    "proc",
    "root",
    "run",
    "sbin",
    "srv",
    "sys",
    "tmp",
    "usr",
    "var",
];

/// One thing that a tool does to a path.
#[derive(Clone, Copy)]
pub struct ToolAccess {
    pub kind: EffectKind,
    pub recursive: bool,
    pub tag: Option<Tag>,
}

impl ToolAccess {
    pub const READ: Self = Self { kind: EffectKind::Read, recursive: false, tag: None };
    pub const LIST: Self = Self { tag: Some(Tag::Listing), ..Self::READ };
    pub const WRITE: Self = Self { kind: EffectKind::Write, ..Self::READ };
    pub const REPLACE: Self = Self { tag: Some(Tag::Replace), ..Self::WRITE };
    pub const DELETE: Self = Self { kind: EffectKind::Delete, recursive: true, tag: None };

    pub const fn deep(self, recursive: bool) -> Self {
        Self { recursive, ..self }
    }
}

pub fn add(targets: &[Target], accesses: &[ToolAccess], effects: &mut Effects) {
    for target in targets {
        for access in accesses {
            let mut target = target.clone();
            if let Target::Path(path) = &mut target {
                path.recursive = access.recursive;
            }
            let tags = access.tag.into_iter().collect();
            effects.add(Effect { tags, ..Effect::on(access.kind, target) });
        }
    }
}

/// Relative paths are taken from each of `bases`.
pub fn readings(written: &str, bases: &[&str], surroundings: &Surroundings) -> Vec<Target> {
    let written = written.split('\0').next().unwrap_or_default();
    let mut targets = Vec::new();
    let mut add = |spelling: &str| place(spelling, bases, surroundings, &mut targets);
    let tidy = written.trim().trim_matches(['"', '\'']);
    if let Some(path) = strip_scheme(tidy, "file:") {
        file_uri_paths(path, surroundings.system).iter().for_each(|path| add(path));
        // To a receiver that knows no URIs it is a relative path, which `..` can lead anywhere.
        if written.contains("..") {
            add(written);
        }
    } else {
        add(written);
        if tidy != written {
            add(tidy);
        }
        if let Some(rest) = ["$HOME", "${HOME}"].iter().find_map(|name| tidy.strip_prefix(name)) {
            add(&format!("~{rest}"));
        }
        if surroundings.system == System::Windows {
            sneck_core::windows::in_home(tidy).iter().for_each(|path| add(path));
        }
    }
    targets.dedup();
    targets
}

fn place(spelling: &str, bases: &[&str], surroundings: &Surroundings, targets: &mut Vec<Target>) {
    let system = surroundings.system;
    let mut add = |written: &str, from: &str| {
        let path = system.locate(written, from).and_then(|path| match path.len() {
            ..=MAX_PATH => Some(path),
            _ if path.contains("..") => None,
            _ => Some(path.normal()).filter(|path| path.len() <= MAX_PATH),
        });
        targets.push(
            path.map_or_else(|| unresolved(spelling), |it| Target::Path(PathTarget::new(it))),
        );
    };
    let is_separator = |it| is_separator(it, system);
    match spelling.strip_prefix('~') {
        _ if system.is_absolute(spelling) => add(spelling, &surroundings.cwd),
        Some(rest) if rest.is_empty() || rest.starts_with(is_separator) => {
            let home = &surroundings.user_home;
            add(&if home.is_empty() { String::new() } else { format!("{home}{rest}") }, "");
        }
        // `~ann/x` is in a home that only the system knows.
        Some(rest) if rest.contains(is_separator) => add("", ""),
        _ => bases.iter().for_each(|base| add(spelling, base)),
    }
}

fn is_separator(character: char, system: System) -> bool {
    character == '/' || (character == '\\' && system == System::Windows)
}

pub fn strip_scheme<'a>(text: &'a str, scheme: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(scheme.len())?;
    start.eq_ignore_ascii_case(scheme).then_some(rest)
}

/// What follows `file:`, as a URL parser reads it and as code that only cuts off `file://` does.
fn file_uri_paths(after_scheme: &str, system: System) -> Vec<String> {
    let cleaned = after_scheme.replace(['\t', '\n', '\r'], "").replace('\\', "/");
    let path = match cleaned.strip_prefix("//") {
        Some(rest) => rest.find('/').and_then(|slash| rest.get(slash..)).unwrap_or("/"),
        None => &cleaned,
    };
    let path = path.split(['?', '#']).next().unwrap_or_default();
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let decoded = decoded.split('\0').next().unwrap_or_default();
    let below_root = decoded.trim_start_matches('/');
    let host = cleaned.strip_prefix("//").and_then(|rest| rest.split('/').next());
    let mut paths = vec![match host.filter(|host| !["", "localhost"].contains(host)) {
        _ if system != System::Windows => format!("/{below_root}"),
        Some(drive) if drive.ends_with(':') => format!("{drive}/{below_root}"),
        Some(host) => format!("//{host}/{below_root}"),
        None if system.is_absolute(below_root) => below_root.to_owned(),
        None => decoded.to_owned(),
    }];
    let cut = after_scheme.strip_prefix("//").unwrap_or(after_scheme);
    let is_plain = cut.starts_with('/') || cut.starts_with("localhost/");
    if !is_plain || cut.contains("..") {
        paths.push(cut.to_owned());
    }
    paths
}

/// Whether a value under a key that says nothing is, as a whole, a path on this machine.
pub fn is_evident(value: &str, surroundings: &Surroundings) -> bool {
    let start = sneck_core::text::prefix(value, MAX_PATH);
    if start.starts_with("~/")
        || start.starts_with("../")
        || strip_scheme(start, "file:/").is_some()
    {
        return !start.contains('\n');
    }
    if surroundings.system == System::Windows && !start.starts_with('/') {
        let starts = [r"~\", r"..\", r"\\"].iter().any(|it| start.starts_with(it));
        let has_drive = System::Windows.is_absolute(start) && !start.starts_with('\\');
        return (starts || has_drive) && !start.contains('\n');
    }
    let path = AbsPath::parse(start).filter(|path| !path.contains('\n'));
    let Some(path) = path.map(|path| path.normal()) else { return false };
    let known = [&surroundings.user_home, &surroundings.cwd, &surroundings.sneck_home]
        .into_iter()
        .chain(&surroundings.workspace)
        .filter(|directory| directory.len() > 1);
    let system = surroundings.system;
    let is_root = |name: &str| {
        ROOTS.iter().any(|root| *root == name || (!system.is_linux() && same_name(root, name)))
    };
    let mut known = known.map(|directory| system.key(directory));
    path.names().next().is_some_and(is_root) || known.any(|it| system.key(&path).is_within(&it))
}

/// The directory in which a search for `pattern` starts: its part before the first wildcard.
pub fn pattern_root(pattern: &str, system: System) -> Option<&str> {
    let wildcard = pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len());
    let (literal, wild) = pattern.split_at_checked(wildcard)?;
    let escapes =
        wild.contains("..") || ["{/", ",/", "{~", ",~"].iter().any(|it| wild.contains(it));
    let root = match literal.rfind(|it| is_separator(it, system)) {
        _ if wild.is_empty() => Some(literal),
        Some(slash) => literal.get(..=slash),
        None => Some(""),
    };
    root.filter(|_| !escapes)
}

/// The readings of a path that the receiver may expand as a pattern.
pub fn pattern_readings(written: &str, bases: &[&str], surroundings: &Surroundings) -> Vec<Target> {
    let mut targets = readings(written, bases, surroundings);
    if !written.contains(['*', '?', '{']) || strip_scheme(written, "file:").is_some() {
        return targets;
    }
    let with_slashes = match surroundings.system {
        System::Windows => written.replace('\\', "/"),
        _ => written.to_owned(),
    };
    let written = with_slashes.as_str();
    // Brackets and backslashes mean something else in a pattern, so the plain reading stays.
    if !written.contains(['[', '\\', '{']) {
        targets.clear();
    }
    let escaped: Vec<String> = bases.iter().map(|base| escape_wildcards(base)).collect();
    let escaped: Vec<&str> = escaped.iter().map(String::as_str).collect();
    let Some(spellings) = expand_braces(written) else {
        return vec![unresolved(written)];
    };
    for spelling in spellings {
        targets.extend(readings(&spelling, &escaped, surroundings).into_iter().map(
            |mut target| {
                if let Target::Path(path) = &mut target {
                    path.glob = true;
                }
                target
            },
        ));
    }
    targets
}

/// `None` if there would be too many spellings.
fn expand_braces(pattern: &str) -> Option<Vec<String>> {
    const MAX_STEPS: usize = 128;
    let (mut open, mut done) = (vec![pattern.to_owned()], Vec::new());
    for _ in 0..MAX_STEPS {
        let Some(next) = open.pop() else { return Some(done) };
        let innermost = next.split_once('}').and_then(|(start, after)| {
            start.rsplit_once('{').map(|(before, choices)| (before, choices, after))
        });
        match innermost {
            Some(_) if next.len() > MAX_PATH => return None,
            Some((before, choices, after)) => {
                let choices = choices.rsplit(',').take(MAX_STEPS);
                open.extend(choices.map(|choice| format!("{before}{choice}{after}")));
            }
            None => done.push(next),
        }
    }
    None
}

/// The directories that a server may take a relative path from.
pub fn bases(surroundings: &Surroundings) -> Vec<&str> {
    let others = surroundings.server_dirs.iter().filter(|other| **other != surroundings.cwd);
    std::iter::once(&surroundings.cwd).chain(others).map(AbsPath::as_str).collect()
}
