//! Where agents' settings can count on finding the binary.
//!
//! Package managers keep it in caches, environments and versioned folders, which go away under a
//! running agent. Settings then name a copy, which also keeps npm's launcher off a hook's path.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use sneck_os::file::{copy_program, real_path};

use crate::agents::on_path;
use crate::shown;

/// The path to write into settings. Call [`place_copy`] before they are used.
pub fn lasting_path() -> Result<PathBuf> {
    let real = running()?;
    // A package manager's link on the PATH outlives the versioned file behind it.
    let link = on_path("sneck").find(|link| !is_transient(link) && real_path(link) == real);
    Ok(link.or_else(|| copy().filter(|_| is_transient(&real))).unwrap_or(real))
}

/// Outside sneck's home, which a sandbox hides from the hooks that run in it.
pub fn copy() -> Option<PathBuf> {
    let name = format!("sneck{}", env::consts::EXE_SUFFIX);
    let below = [".local", "share", "sneck", "bin", &name];
    Some(env::home_dir()?.join(PathBuf::from_iter(below)))
}

/// Makes the copy or brings it up to date, if settings name it. Gives its path if it was written.
pub fn place_copy() -> Result<Option<PathBuf>> {
    let (lasting, real) = (lasting_path()?, running()?);
    if Some(&lasting) != copy().as_ref() || fs::read(&lasting).ok() == Some(fs::read(&real)?) {
        return Ok(None);
    }
    write_copy(&real, &lasting)?;
    Ok(Some(lasting))
}

/// The version of the copy, if this binary is a package's and newer.
pub fn outdated_copy() -> Option<String> {
    let copy = copy().filter(|_| running().is_ok_and(|real| is_transient(&real)))?;
    let printed = Command::new(copy).arg("--version").output().ok()?.stdout;
    let version = String::from_utf8(printed).ok()?.split_whitespace().last()?.to_owned();
    (numbers(&version)? < numbers(env!("CARGO_PKG_VERSION"))?).then_some(version)
}

/// For a gate that starts: the hooks of an older copy could not talk to it.
pub fn follow_upgrade() -> Result<()> {
    match outdated_copy().and_then(|_| copy()) {
        Some(copy) => write_copy(&running()?, &copy),
        None => Ok(()),
    }
}

/// Whether `sneck` can be typed in the next terminal too, as it cannot after `npx` or `uvx`.
pub fn is_on_path() -> bool {
    on_path("sneck").any(|found| !is_cached(&found))
}

fn running() -> Result<PathBuf> {
    Ok(real_path(&env::current_exe()?))
}

fn write_copy(from: &Path, to: &Path) -> Result<()> {
    let made = to.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| copy_program(from, to))
        .with_context(|| format!("cannot copy sneck to {}", shown::path(to)))?;
    Ok(())
}

fn is_transient(program: &Path) -> bool {
    let is_version = |name: &OsStr| {
        let name = name.to_string_lossy();
        numbers(name.trim_start_matches('v')).is_some_and(|numbers| numbers.len() > 1)
    };
    is_cached(program) || program.iter().any(is_version)
}

/// In npm's tree, or in an environment of Python's or conda's.
fn is_cached(program: &Path) -> bool {
    let environment = program.ancestors().nth(2);
    let has = |mark: &&str| environment.is_some_and(|it| it.join(mark).exists());
    program.iter().any(|name| name == "node_modules")
        || ["pyvenv.cfg", "conda-meta"].iter().any(has)
}

/// Of `1.2.3`, `1.2.3-rc1`, or Homebrew's `1.2.3_1`.
fn numbers(version: &str) -> Option<Vec<u32>> {
    version.split(['-', '_']).next()?.split('.').map(|part| part.parse().ok()).collect()
}
