use std::path::{Path, PathBuf};
use std::{fs, io};

use sneck_os::path::canonical;

use crate::{GateMode, SystemGate};

/// The directory that holds the policy, the key, the log and the gate's sockets.
#[derive(Clone, Debug)]
pub struct Home {
    path: PathBuf,
    is_default: bool,
    gate_mode: GateMode,
}

impl Home {
    /// `chosen` is `--home` or `$SNECK_HOME`. Nothing is created yet.
    pub fn locate(chosen: Option<PathBuf>) -> io::Result<Self> {
        let gate_mode = GateMode::find(chosen.as_deref())?;
        let default = match &gate_mode {
            GateMode::System(system) if gate_mode.way_out().is_none() => Some(system.home.clone()),
            _ => std::env::home_dir().map(|user_home| user_home.join(".sneck")),
        };
        let path = chosen.or_else(|| default.clone()).ok_or_else(|| {
            io::Error::other("there is no home directory; name sneck's home with --home")
        })?;
        let real = |path: PathBuf| canonical(&path).or_else(|_| std::path::absolute(path));
        let path = real(path)?;
        let is_default = default.is_some_and(|default| real(default).is_ok_and(|it| it == path));
        Ok(Self { path, is_default, gate_mode })
    }

    pub fn create(&self) -> io::Result<()> {
        sneck_os::file::create_private_folder(&self.path)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn gate_mode(&self) -> &GateMode {
        &self.gate_mode
    }

    pub fn system(&self) -> Option<&SystemGate> {
        if let GateMode::System(system) = &self.gate_mode { Some(system) } else { None }
    }

    /// Where the gate's files are. Under a system gate, [`Self::path`] keeps only the user's own.
    pub fn gate_path(&self) -> &Path {
        self.system().map_or(&self.path, |system| &system.home)
    }

    /// Whether sneck finds this home without being told.
    pub fn is_default(&self) -> bool {
        self.is_default
    }

    /// The option that a command shown to a person needs in order to reach this home.
    pub fn option(&self) -> String {
        match self.is_default {
            true => String::new(),
            false => format!(" --home {}", as_typed(&self.path.to_string_lossy())),
        }
    }

    /// A message in which each `sneck ...` between backticks reaches this home. For messages from
    /// code that knows no home.
    pub fn in_hints(&self, message: &str) -> String {
        sneck_core::text::with_home(message, &self.option())
    }

    pub fn policy(&self) -> PathBuf {
        self.gate_path().join("policy.yaml")
    }

    /// What this machine keeps of its team, while it is in one.
    pub fn team(&self) -> PathBuf {
        self.gate_path().join("team")
    }

    /// The text of the team's policy, put there once its signature is verified.
    pub fn team_policy(&self) -> PathBuf {
        self.team().join("policy.yaml")
    }

    /// The user's own descriptions of programs, as `*.yaml` files.
    pub fn programs(&self) -> PathBuf {
        self.gate_path().join("programs")
    }

    /// The files in [`Self::programs`], in the order in which they are read.
    pub fn program_files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.programs()).into_iter().flatten().flatten();
        let mut files: Vec<PathBuf> = entries
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|it| it == "yaml" || it == "yml"))
            .collect();
        files.sort();
        files
    }

    pub fn database(&self) -> PathBuf {
        self.gate_path().join("sneck.db")
    }

    pub fn signing_key(&self) -> PathBuf {
        self.gate_path().join("key")
    }

    /// The latest checkpoint, kept outside the database.
    pub fn checkpoint(&self) -> PathBuf {
        self.gate_path().join("checkpoint")
    }

    /// While this file is there, no gate starts. It says what happened to the log.
    pub fn damage_note(&self) -> PathBuf {
        self.gate_path().join("needs-recovery")
    }

    /// The ancestors of each door that no gate could serve, so its agent cannot pass for a person.
    pub fn refused_doors(&self) -> PathBuf {
        self.gate_path().join("refused-doors")
    }

    pub fn gate_lock(&self) -> PathBuf {
        self.gate_path().join("gate.lock")
    }

    pub fn gate_log(&self) -> PathBuf {
        self.gate_path().join("gate.log")
    }
}

/// A word of a command that a person is to type. On Windows, cmd knows only double quotes, Git Bash
/// needs them around a backslash, and no shell wants that doubled.
pub fn as_typed(word: &str) -> String {
    let quoted = shlex::try_quote(word).unwrap_or_default();
    if cfg!(windows) && quoted != word { format!("\"{word}\"") } else { quoted.into_owned() }
}
