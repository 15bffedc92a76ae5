//! Whether a program can be started, told without starting it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use sneck_os::process::{is_executable, on_path};

use crate::shown;

/// Why `program` would not start in `directory` with this `PATH`.
pub fn hindrance(program: &str, directory: &Path, search_path: &OsStr) -> Option<String> {
    if program.contains(std::path::is_separator) {
        let file = directory.join(program);
        return unfit(&file).map(str::to_owned).or_else(|| lacks_interpreter(&file));
    }
    match on_path(program.as_ref(), directory, search_path) {
        Some(file) => lacks_interpreter(&file),
        None => Some("is not on the PATH here".to_owned()),
    }
}

fn unfit(file: &Path) -> Option<&'static str> {
    (!is_executable(file)).then(|| if file.exists() { "is not executable" } else { "is gone" })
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
