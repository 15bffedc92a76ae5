//! The process outside a sandbox: it works out what the command may reach, and serves it.

use std::ffi::OsString;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sneck_core::Allowances;
use sneck_door::{Home, Identity, Keeping, Link, LinkError};
use sneck_proto::{DoorKind, DoorMessage, GateMessage};

use crate::doors::Doors;
use crate::egress::Judge;
use crate::layout::{Grants, Layout, Placeholders};
use crate::{environment, signals};

/// What a sandbox is asked to be.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sandbox {
    /// The server's or program's name, in the policy and the log.
    pub name: String,
    pub agent: String,
    /// Those of the command line. The policy's are added.
    pub allowances: Allowances,
    /// Finds the project, and is where relative paths start.
    pub directory: PathBuf,
    /// The directories on it join the workspace.
    pub server_command: Vec<String>,
    /// Doors inside reach the gate, as a session of their own, and a known agent gets its folder.
    pub has_doors: bool,
    /// A temporary directory that outlasts one command.
    pub temp: Option<PathBuf>,
    pub no_unix_sockets: bool,
}

/// All that a platform needs in order to start the command.
pub(crate) struct Launch<'a> {
    pub sandbox: &'a Sandbox,
    pub program: &'a OsString,
    pub arguments: &'a [OsString],
    pub layout: Layout,
    pub variables: Vec<(&'static str, OsString)>,
    pub judge: Judge,
    pub doors: Option<Doors>,
}

impl Sandbox {
    /// Whether the policy confines this server.
    pub fn is_in_policy(&self, home: &Home) -> Result<bool, LinkError> {
        let link = self.link(home, DoorKind::Command, None)?;
        Ok(allowed_by_policy(&link, &self.name)?.is_some())
    }

    /// The words that, put before a command, run it in this sandbox.
    pub fn launcher(&self, home: &Home) -> Result<Vec<OsString>> {
        let binary = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe()?
        };
        let request = serde_json::to_string(self)?.into();
        let home = home.path().into();
        Ok(vec![binary.into(), "--home".into(), home, "confine".into(), request, "--".into()])
    }

    /// Runs the command, and ends as it does. The process must have no other thread yet.
    pub fn supervise(&self, home: &Home, command: &[OsString]) -> Result<ExitCode> {
        let (program, arguments) = command.split_first().context("there is no command")?;
        ensure!(
            !matches!(home.keeping(), Keeping::Confined),
            "a sandbox cannot be made inside another, so {} does not start. Confine either the agent or its servers",
            self.name
        );
        let run = self.has_doors.then(sneck_core::random::<16>).transpose()?.map(hex::encode);
        let link = self.link(home, DoorKind::Sandbox, run.clone())?;
        let mut allowances = self.allowances.clone();
        let from_policy = allowed_by_policy(&link, &self.name)?.unwrap_or_default();
        allowances.extend(from_policy.clone());

        let mut grants = Grants::resolve(home, self, &allowances, command)?;
        if self.has_doors {
            grants.admit_agent(program);
        }
        let mut placeholders = Placeholders::hold(&grants)?;
        let cache = self.cache(&grants, &mut placeholders);
        grants.write.extend(cache.clone());
        let launch = Launch {
            sandbox: self,
            program,
            arguments,
            layout: Layout::plan(&grants, &sneck_policy::SensitivePaths::of_defaults()?),
            variables: environment::caches(cache.as_deref(), allowances.hosts.is_empty()),
            doors: run.map(|run| Doors::new(home, &link.surroundings().sneck_binary, run)),
            judge: Judge::new(link, self, from_policy.hosts),
        };
        #[cfg(target_os = "linux")]
        let status = crate::linux::run(launch)?;
        #[cfg(not(target_os = "linux"))]
        let status = crate::seatbelt::run(launch)?;
        drop(placeholders);
        Ok(signals::end_like(status))
    }

    /// The exit code when the sandbox cannot be made. A door must tell that from its command's end.
    pub fn failure_code(&self) -> u8 {
        if self.has_doors { 1 } else { 125 }
    }

    fn link(&self, home: &Home, door: DoorKind, run: Option<String>) -> Result<Link, LinkError> {
        let (agent, cwd) = (self.agent.clone(), Some(self.directory.clone()));
        Link::open(home, Identity { agent, door, conversation: run, server: None, cwd })
    }

    /// Each server, and each program in each project, has caches of its own. The user's own would
    /// let a confined process plant code that later runs outside.
    fn cache(&self, grants: &Grants, placeholders: &mut Placeholders) -> Option<PathBuf> {
        let owner = match self.server_command.as_slice() {
            [] => grants.workspace.first().unwrap_or(&self.directory).display().to_string(),
            command => sneck_door::server_identity(command, &self.directory),
        };
        let digest =
            hex::encode(Sha256::new().chain_update(&self.name).chain_update(owner).finalize());
        let label: String =
            self.name.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
        let caches = grants.user_home.as_ref()?.join(crate::CACHES);
        DirBuilder::new().recursive(true).mode(0o700).create(&caches).ok()?;
        let folder = caches.canonicalize().ok()?.join(format!("{label}-{}", digest.get(..16)?));
        placeholders.lend_folder(&folder).ok()?;
        folder.symlink_metadata().ok()?.is_dir().then_some(folder)
    }
}

pub(crate) fn allowed_by_policy(link: &Link, name: &str) -> Result<Option<Allowances>, LinkError> {
    match link.ask(&DoorMessage::Sandbox(name.to_owned()), "")? {
        GateMessage::Sandbox(allowances) => Ok(allowances),
        _ => Err(LinkError::Unexpected),
    }
}
