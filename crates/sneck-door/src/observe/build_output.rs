//! Whether a path is what a build, a test or a package manager made. Examples: `tests/recoverable.rs`.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use sneck_catalog::build_output::{
    ALWAYS, BESIDE_A_MANIFEST, IF_IGNORED, MANIFESTS, MARKERS, Names,
};

#[derive(Clone, Copy, PartialEq)]
pub enum IsOutput {
    Yes,
    IfIgnored,
    No,
}

pub fn judge(path: &Path) -> IsOutput {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let holds =
        |directory: &Path, names: Names| names.iter().any(|name| directory.join(name).exists());
    let tops_a_package = || path.parent().is_some_and(|parent| holds(parent, MANIFESTS));
    match (BESIDE_A_MANIFEST.contains(name), IF_IGNORED.contains(name)) {
        _ if ALWAYS.contains(name) => IsOutput::Yes,
        (false, false) => IsOutput::No,
        (true, _) if tops_a_package() => IsOutput::Yes,
        _ if holds(path, MARKERS) => IsOutput::Yes,
        _ => IsOutput::IfIgnored,
    }
}

/// History and local secrets are not made again by any build.
pub fn is_precious(name: &OsStr) -> bool {
    name == ".git" || name == ".env" || name.as_encoded_bytes().starts_with(b".env.")
}

/// Looks only at the top: the packages further down bring such files of their own.
pub fn holds_something_precious(path: &Path) -> bool {
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    !path.is_symlink() && entries.into_iter().any(|entry| is_precious(&entry.file_name()))
}
