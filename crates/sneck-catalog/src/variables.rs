//! Environment variables that move a file or folder.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;

#[derive(Debug)]
pub struct Variable {
    pub name: &'static str,
    /// The usual path. All that is in it moves along.
    pub moves: &'static str,
    /// The way from the variable's value to the new place.
    below: &'static str,
    is_list: bool,
}

impl Variable {
    pub(crate) const fn new(name: &'static str, moves: &'static str) -> Self {
        Self { name, moves, below: "", is_list: false }
    }

    pub(crate) const fn below(self, below: &'static str) -> Self {
        Self { below, ..self }
    }

    pub(crate) const fn list(self) -> Self {
        Self { is_list: true, ..self }
    }

    /// Where `moves` is, given this value. A device, as in `KUBECONFIG=/dev/null`, is no place.
    pub fn places(&self, value: &OsStr) -> Vec<PathBuf> {
        let mut places =
            if self.is_list { env::split_paths(value).collect() } else { vec![value.into()] };
        places.retain(|it: &PathBuf| {
            !it.as_os_str().is_empty() && (!it.starts_with("/dev") || it.starts_with("/dev/shm"))
        });
        places.iter_mut().for_each(|place| place.extend(self.below.split_terminator('/')));
        places
    }
}

pub(crate) const BASE_DIRECTORIES: &[Variable] = &[
    Variable::new("XDG_CONFIG_HOME", "~/.config"),
    Variable::new("XDG_DATA_HOME", "~/.local/share"),
    Variable::new("XDG_CACHE_HOME", "~/.cache"),
];
