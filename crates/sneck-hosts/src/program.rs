//! Whether a program can be started, told without starting it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::shown;

/// Why `program` would not start in `directory` with this `PATH`.
pub fn hindrance(program: &str, directory: &Path, search_path: &OsStr) -> Option<String> {
    if program.contains('/') {
        let file = directory.join(program);
        return unfit(&file).map(str::to_owned).or_else(|| lacks_interpreter(&file));
    }
    let folders = std::env::split_paths(search_path);
    let mut files = folders.map(|folder| directory.join(folder).join(program));
    match files.find(|file| unfit(file).is_none()) {
        Some(file) => lacks_interpreter(&file),
        None => Some("is not on the PATH here".to_owned()),
    }
}

fn unfit(file: &Path) -> Option<&'static str> {
    let Ok(metadata) = fs::metadata(file) else { return Some("is gone") };
    let runs = metadata.is_file() && metadata.permissions().mode() & 0o111 != 0;
    (!runs).then_some("is not executable")
}

/// As when a virtual environment has been moved, or a script was saved with CRLF.
fn lacks_interpreter(script: &Path) -> Option<String> {
    let mut head = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut head).ok()?;
    let head = String::from_utf8_lossy(head.strip_prefix(b"#!")?);
    let interpreter =
        Path::new(head.trim_start_matches([' ', '\t']).split([' ', '\t', '\n']).next()?);
    let why = unfit(interpreter).filter(|_| interpreter.is_absolute())?;
    Some(format!("needs `{}`, which {why}", shown::path(interpreter)))
}
