//! The real paths behind what a sandbox was asked to be.

pub mod agents;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sneck_catalog::Agent;
use sneck_core::{Allowances, Surroundings};
use sneck_door::{Home, observe};
use sneck_os::path::native;

use super::links::planted_link;
use crate::Sandbox;

/// Every path is absolute, with its symlinks resolved.
#[derive(Debug, Default)]
pub struct Grants {
    pub user_home: Option<PathBuf>,
    pub workspace: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    /// Those of the agent that is run. They need not exist, and are not mounted, so that it can
    /// sign in and replace them.
    pub own_logins: Vec<PathBuf>,
    pub agent: Option<&'static Agent>,
    pub surroundings: Surroundings,
    /// Shared temporary directories, which the sandbox does not see.
    pub temp: Vec<PathBuf>,
    /// Those that a session's sandbox does see, and can write to.
    pub shared_temp: Vec<PathBuf>,
    /// What the command is known to need, should it lie in one of those.
    pub needed: Vec<PathBuf>,
    /// sneck's homes, and a policy that is linked from one. These may be spelled through links.
    pub barred: Vec<PathBuf>,
    pub binary: PathBuf,
}

impl Grants {
    pub fn resolve(
        home: &Home,
        sandbox: &Sandbox,
        allowances: &Allowances,
        command: &[OsString],
    ) -> Result<Self> {
        let user_home = env::home_dir().and_then(|path| path.canonicalize().ok());
        let written = |text: &str| match (Path::new(text).strip_prefix("~"), &user_home) {
            (Ok(below), Some(user_home)) => user_home.join(below),
            _ => sandbox.directory.join(text),
        };
        let value = |word: &str| {
            written(word.split_once('=').filter(|_| word.starts_with('-')).map_or(word, |it| it.1))
        };
        let named = observe::surroundings(home, &sandbox.directory, &sandbox.server_command);
        let mut changeable: Vec<_> = named.workspace.iter().map(native).collect();
        changeable.extend(allowances.write.iter().flat_map(|text| written(text).canonicalize()));
        changeable.extend(agents::folders(user_home.as_deref()));
        let mut words = sandbox.server_command.clone();
        for word in
            words.iter_mut().filter(|word| planted_link(&value(word), &changeable).is_some())
        {
            word.clear();
        }
        let surroundings = observe::surroundings(home, &sandbox.directory, &words);
        let workspace = surroundings.workspace.iter().map(native).collect();

        let mut barred = vec![home.path().to_owned(), home.gate_path().to_owned()];
        barred.extend(user_home.iter().map(|user_home| user_home.join(".sneck")));
        barred
            .extend([home.policy(), home.programs()].into_iter().filter(|path| path.is_symlink()));
        let allowed = |text: &String| {
            let path = written(text);
            let real =
                path.canonicalize().with_context(|| format!("cannot allow {}", path.display()))?;
            ensure!(
                real.parent().is_some()
                    && !["/proc", "/sys"].iter().any(|kernel| real.starts_with(kernel))
                    && real != Path::new("/dev")
                    && !barred
                        .iter()
                        .flat_map(|it| it.canonicalize())
                        .any(|it| real.starts_with(it)),
                "{text} cannot be allowed: it is sneck's own, or would undo the sandbox"
            );
            if let Some(link) = planted_link(&path, &changeable) {
                let (link, real) = (link.display(), real.display());
                anyhow::bail!("{link} is a link that a sandbox can change; allow {real} itself");
            }
            Ok(real)
        };
        let write = allowances.write.iter().map(allowed).collect::<Result<_>>()?;
        let read = allowances.read.iter().map(allowed).collect::<Result<_>>()?;

        let binary = sneck_os::process::installed_binary()?;
        let mut needed = vec![sandbox.directory.clone(), binary.clone()];
        needed.extend(user_home.clone());
        // With a lasting temporary directory, the command is an agent's and not a person's.
        let named =
            command.iter().filter(|_| sandbox.temp.is_none()).filter_map(|word| word.to_str());
        needed.extend(named.map(value).filter(|path| planted_link(path, &changeable).is_none()));
        for (name, paths) in env::vars_os() {
            if name.to_str().is_some_and(|name| name.ends_with("PATH") || name.contains("CERT")) {
                needed.extend(env::split_paths(&paths));
            }
        }
        let needed = needed.iter().flat_map(|path| path.canonicalize()).collect();
        let temp = ["/tmp", "/var/tmp"].iter().flat_map(std::fs::canonicalize).collect();
        Ok(Self {
            user_home,
            surroundings,
            workspace,
            write,
            read,
            temp,
            needed,
            barred,
            binary,
            ..Self::default()
        })
    }
}
