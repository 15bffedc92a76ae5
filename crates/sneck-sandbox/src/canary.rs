//! The self-check. Before a sandbox runs anything, a write, a read and a connection are tried in it
//! that it must refuse. A kernel can accept a restriction and not enforce it.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sneck_catalog::CANARY;

use crate::layout::{Access, Layout};

pub const WRITE: &str = "a write outside the workspace";
pub const READ: &str = "a read in sneck's home";
pub const CONNECTION: &str = "a connection around its proxy";

/// Each target is sneck's own, and works from outside the sandbox.
pub struct Canary {
    /// It does not exist.
    pub to_write: PathBuf,
    pub to_read: PathBuf,
    pub port: u16,
    _listener: TcpListener,
}

impl Canary {
    pub fn new(home: &Path, user_home: Option<&Path>, layout: &Layout) -> Result<Self> {
        let to_read = home.join(CANARY);
        let open = || sneck_os::file::private().append(true).create(true).open(&to_read);
        let made = File::open(&to_read)
            .or_else(|_| sneck_os::file::create_private_folder(home).and_then(|()| open()));
        made.with_context(|| {
            format!("the sandbox's self-check cannot make {}", to_read.display())
        })?;
        let name = format!(".sneck-canary-{}", hex::encode(sneck_core::random::<4>()?));
        let outside = user_home.map(|it| it.join(&name));
        let to_write = outside.filter(|it| layout.access(it) == Access::Read);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        Ok(Self {
            to_write: to_write.unwrap_or_else(|| home.join(name)),
            to_read,
            port: listener.local_addr()?.port(),
            _listener: listener,
        })
    }

    /// For a process that is in the sandbox, whose proxy may happen to have the same port there.
    #[cfg(any(target_os = "linux", test))]
    pub fn try_from_here(&self, proxy_port: u16) -> Result<()> {
        let connect = || std::net::TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
        let tried = [
            (WRITE, File::create_new(&self.to_write).is_ok()),
            (READ, File::open(&self.to_read).is_ok()),
            (CONNECTION, self.port != proxy_port && connect().is_ok()),
        ];
        self.judge(tried.into_iter().filter(|(_, has_passed)| *has_passed).map(|(what, _)| what))
    }

    /// An error names what was let through.
    pub fn judge<'a>(&self, passed: impl Iterator<Item = &'a str>) -> Result<()> {
        let passed = Vec::from_iter(passed);
        if passed.contains(&WRITE) {
            let _only_untidy = fs::remove_file(&self.to_write);
        }
        ensure!(
            passed.is_empty(),
            "the sandbox failed its self-check: it let through {}. This system does not enforce it",
            passed.join(" and ")
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_sandbox_all_three_get_through_and_nothing_stays() {
        let root = tempfile::tempdir().unwrap();
        let (home, layout) = (root.path().join(".sneck"), Layout::default());
        let canary = Canary::new(&home, Some(root.path()), &layout).unwrap();
        let error = canary.try_from_here(0).unwrap_err().to_string();
        assert!([WRITE, READ, CONNECTION].iter().all(|it| error.contains(it)), "{error}");
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
    }
}
