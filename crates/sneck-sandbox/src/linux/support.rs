//! What the kernel can enforce, and what to tell a person whose kernel cannot.

use std::{fs, io};

use anyhow::{Result, anyhow, bail};

use crate::Sandbox;

/// Each setting under `/proc/sys`, its value when it forbids user namespaces, and the remedy.
const SWITCHES: [(&str, &str, &str); 3] = [
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor restricts them, as on Ubuntu 23.10 and later. Save `abi <abi/4.0>, profile sneck BINARY \
         flags=(unconfined) { userns, }` as /etc/apparmor.d/sneck and run `sudo apparmor_parser -r /etc/apparmor.d/sneck`",
    ),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "Run `sudo sysctl kernel.unprivileged_userns_clone=1`",
    ),
    ("user/max_user_namespaces", "0", "Run `sudo sysctl user.max_user_namespaces=10000`"),
];
const IN_CONTAINERS: &str = "A container forbids them by default: start it with `--security-opt seccomp=unconfined \
     --security-opt apparmor=unconfined --security-opt systempaths=unconfined`, or run sneck outside it";

/// Who tells the sandbox's own Unix sockets from the machine's.
#[derive(Clone, Copy, PartialEq)]
pub enum UnixSockets {
    Landlock,
    /// It makes each connection in the caller's place, since a caller can change what was checked.
    Supervisor,
    Forbidden,
}

#[derive(Clone, Copy)]
pub struct Kernel {
    pub unix_sockets: UnixSockets,
    pub guards_signals: bool,
}

impl Kernel {
    #[expect(unsafe_code, reason = "the Landlock library does not tell the version beforehand")]
    pub fn probe(sandbox: &Sandbox) -> Result<Self> {
        const VERSION: libc::c_long = 1;
        let none: libc::c_long = 0;
        // SAFETY: with this flag, the call reads no memory.
        match unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, none, none, VERSION) } {
            version @ 2.. => {
                let unix_sockets = match version {
                    _ if sandbox.no_unix_sockets => UnixSockets::Forbidden,
                    9.. => UnixSockets::Landlock,
                    _ if sandbox.session.is_some() => UnixSockets::Supervisor,
                    _ => UnixSockets::Forbidden,
                };
                Ok(Self { unix_sockets, guards_signals: version >= 6 })
            }
            1 => bail!(
                "the sandbox needs Landlock's second version, so nothing has run. Use Linux 5.19 or later"
            ),
            _ => bail!(
                "the sandbox needs Landlock ({}), so nothing has run. Use Linux 5.19 or later with `landlock` in \
                 its `lsm=` boot option; a container's seccomp profile must allow the landlock calls",
                io::Error::last_os_error()
            ),
        }
    }
}

pub fn no_namespaces(error: io::Error) -> anyhow::Error {
    let remedy = remedy(|name| fs::read_to_string(format!("/proc/sys/{name}")).ok());
    let binary = std::env::current_exe().unwrap_or_default();
    let remedy = remedy.replace("BINARY", &binary.to_string_lossy());
    anyhow!("the sandbox needs user namespaces, and they are refused ({error}). {remedy}")
}

fn remedy(setting: impl Fn(&str) -> Option<String>) -> &'static str {
    let forbids = |(name, value, _): &&(&str, &str, &str)| {
        setting(name).is_some_and(|it| it.trim() == *value)
    };
    SWITCHES.iter().find(forbids).map_or(IN_CONTAINERS, |switch| switch.2)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_remedy_is_for_the_setting_at_fault() {
        let remedy = |part: &str, value: &str| {
            super::remedy(|name| name.contains(part).then(|| value.into()))
        };
        assert!(remedy("apparmor", "1\n").contains("apparmor_parser"));
        assert!(remedy("userns_clone", "0\n").contains("userns_clone=1"));
        assert!(remedy("apparmor", "0\n").contains("container"));
    }
}
