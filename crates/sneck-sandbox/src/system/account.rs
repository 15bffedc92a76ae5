//! OS users, as the system's own tools report them.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// As root, nothing is looked up on the caller's `PATH`.
const PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Clone, Debug)]
pub struct UserAccount {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
    pub home: PathBuf,
}

pub fn tool(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", PATH).current_dir("/").stdin(Stdio::null());
    command
}

/// What the command prints, if it succeeds.
pub fn output(words: &[impl AsRef<str>]) -> Result<String> {
    let mut words = words.iter().map(AsRef::as_ref);
    let program = words.next().context("there is no command")?;
    let ran =
        tool(program).args(words).output().with_context(|| format!("cannot run {program}"))?;
    ensure!(
        ran.status.success(),
        "{program} failed: {}",
        String::from_utf8_lossy(&ran.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&ran.stdout).into_owned())
}

impl UserAccount {
    /// By name or number.
    pub fn find(user: &str) -> Result<Self> {
        let lookup = if cfg!(target_os = "macos") { ["id", "-P"] } else { ["getent", "passwd"] };
        let line = output(&[&lookup[..], &["--", user]].concat()).unwrap_or_default();
        let fields: Vec<_> = line.trim_end().split(':').collect();
        let [name, _, uid, gid, .., home, _] = fields.as_slice() else {
            anyhow::bail!("there is no user {}", sneck_core::text::visible(user));
        };
        Ok(Self { name: (*name).into(), uid: uid.parse()?, gid: gid.parse()?, home: home.into() })
    }

    /// A command that runs as this user. Only root can start it.
    pub fn command(&self, program: &str) -> Command {
        let mut command = tool(program);
        command.env("HOME", &self.home).uid(self.uid).gid(self.gid);
        command
    }
}
