//! Tries the boundary between the agent's user and the gate's, from both sides.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::Access;
use serde::{Deserialize, Serialize};
use sneck_door::{Home, Identity, Link, Socket, SystemGate};
use sneck_proto::DoorKind;

use super::account::{UserAccount, output};
use super::install::changeable_by_others;
use super::platform::Platform;

/// Whoever is in one of these can become root without a password.
const ROOT_GROUPS: [&str; 5] = ["docker", "lxd", "incus-admin", "disk", "root"];

#[derive(Serialize)]
pub struct Claim {
    /// What should be so.
    pub claim: String,
    /// Why it is not.
    pub fault: Option<String>,
}

/// One thing to try. A second process tries it, as the user in question.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Probe {
    Read(PathBuf),
    Write(PathBuf),
    Control,
    Door,
}

impl Probe {
    /// Whether it works, or is refused for lack of permission. Any other failure proves nothing.
    pub fn attempt(&self, home: &Home) -> Result<bool> {
        let attempt = match self {
            Self::Read(path) => File::open(path).map(drop),
            Self::Write(path) => {
                rustix::fs::access(path, Access::WRITE_OK).map_err(io::Error::from)
            }
            Self::Control => Socket::Control.connect(home).map(drop),
            Self::Door => {
                ensure!(home.system().is_some(), "its doors would start a gate of their own");
                let (agent, door) = (String::new(), DoorKind::Command);
                Link::open(
                    home,
                    Identity { agent, door, conversation: None, server: None, cwd: None },
                )?
                .seal()?;
                Ok(())
            }
        };
        match attempt {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(false),
            done => Ok(done.map(|()| true)?),
        }
    }

    fn doing(&self) -> String {
        match self {
            Self::Read(path) => format!("read {}", path.display()),
            Self::Write(path) => format!("change {}", path.display()),
            Self::Control => "reach the control socket".into(),
            Self::Door => "reach the gate through a door".into(),
        }
    }
}

pub fn verify(user: &str) -> Result<Vec<Claim>> {
    super::ensure_root("verify")?;
    let system = SystemGate::installed()?.with_context(|| {
        format!(
            "{} is missing, so there is no system gate; run `sudo sneck system install`",
            SystemGate::FILE
        )
    })?;
    let (agent, gate) =
        (UserAccount::find(user)?, UserAccount::find(&system.gate_uid.to_string())?);
    let (platform, name) = (Platform::THIS, &agent.name);
    let service = Path::new(platform.service_file());
    let text = fs::read_to_string(service)
        .with_context(|| format!("cannot read {}", service.display()))?;
    let binary = platform
        .program_in(&text)
        .with_context(|| format!("{} starts no program", service.display()))?;
    let mut checks = Vec::new();
    let mut check = |claim: String, found: Result<()>| {
        checks.push(Claim { claim, fault: found.err().map(|fault| format!("{fault:#}")) });
    };
    check(
        format!("{name} cannot act as root or as {}", gate.name),
        is_unprivileged(&agent, &system),
    );
    for path in
        [Path::new(SystemGate::FILE), service, binary, system.home.parent().unwrap_or(service)]
    {
        let changeable = changeable_by_others(path)
            .map_or(Ok(()), |step| bail!("{} is missing, or not root's alone", step.display()));
        check(format!("only root can change {}", path.display()), changeable);
    }

    let file = |name: &str| system.home.join(name);
    let mut secret = ["key", "sneck.db"].map(file).to_vec();
    secret.extend(
        ["sneck.db-wal", "sneck.db-shm", "spend/wallet.key", "spend/lightning.json"]
            .map(file)
            .into_iter()
            .filter(|path| path.exists()),
    );
    // Where there is no policy, the closed home keeps one from being put there.
    let mut settings: Vec<_> = ["policy.yaml", "programs", "checkpoint"].map(file).into();
    settings
        .extend(fs::read_dir(file("programs")).into_iter().flatten().flatten().map(|it| it.path()));
    settings.retain(|path| path.symlink_metadata().is_ok());
    let mut probes = vec![
        (&agent, Probe::Door, true),
        (&agent, Probe::Control, false),
        (&gate, Probe::Control, true),
    ];
    for path in secret.iter().chain(&settings).chain([&system.home]) {
        let is_own = |found: fs::Metadata| [0, gate.uid].contains(&found.uid());
        let owned = path.symlink_metadata().map_err(anyhow::Error::from).and_then(|found| {
            ensure!(!found.is_symlink(), "it is a link to somewhere else");
            ensure!(is_own(found), "its owner could give itself any right");
            Ok(())
        });
        check(format!("{} is there, and belongs to {} or root", path.display(), gate.name), owned);
        probes.push((&agent, Probe::Write(path.clone()), false));
        probes.push((&gate, Probe::Read(path.clone()), true));
    }
    probes.extend(secret.iter().map(|path| (&agent, Probe::Read(path.clone()), false)));
    probes.extend(
        [file("sneck.db"), system.home.clone()].map(|path| (&gate, Probe::Write(path), true)),
    );
    for (account, probe, should_work) in probes {
        let found = attempt_as(account, binary, &probe).and_then(|works| {
            ensure!(works == should_work, if works { "it can" } else { "permission is denied" });
            Ok(())
        });
        check(
            format!(
                "{} {} {}",
                account.name,
                if should_work { "can" } else { "cannot" },
                probe.doing()
            ),
            found,
        );
    }
    Ok(checks)
}

/// With the user's groups too, where the system has a tool for that.
fn attempt_as(account: &UserAccount, binary: &Path, probe: &Probe) -> Result<bool> {
    let switch = if cfg!(target_os = "macos") { "sudo" } else { "runuser" };
    let (binary, probe) = (binary.to_string_lossy(), serde_json::to_string(probe)?);
    let mut command = super::account::tool(switch);
    let ran =
        command.args(["-u", &account.name, "--", &binary, "system", "probe", &probe]).output()?;
    let complaint = String::from_utf8_lossy(&ran.stderr);
    serde_json::from_slice(&ran.stdout)
        .map_err(|_| anyhow::anyhow!("{}", complaint.trim().trim_start_matches("sneck: ")))
}

fn is_unprivileged(agent: &UserAccount, system: &SystemGate) -> Result<()> {
    ensure!(!system.may_control(agent.uid), "it is that very user");
    let groups = output(&["id", "-Gn", "--", &agent.name])?;
    if let Some(group) = groups.split_whitespace().find(|group| ROOT_GROUPS.contains(group)) {
        bail!("it is in the group {group}, whose members can become root");
    }
    let rights = output(&["sudo", "-n", "-l", "-U", &agent.name]).unwrap_or_default();
    let is_open = |line: &str| {
        line.contains("NOPASSWD:") && (line.ends_with("ALL") || line.contains("sneck"))
    };
    ensure!(!rights.lines().any(is_open), "sudo asks it for no password");
    Ok(())
}
