//! Takes from this process, and so from all that it starts, every means of undoing the sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use landlock::{
    ABI, Access as _, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetStatus, Scope,
};
use rustix::fs::{FileType, Mode, OFlags};
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};
use sneck_door::GateMode;

use super::support::{Kernel, UnixSockets};
use crate::layout::{Access, Layout};

/// The kernel's keyrings hold credentials, io_uring opens sockets unseen by seccomp, another
/// root would give paths another meaning, and the rest serve only to attack the kernel or the mounts.
const REFUSED_CALLS: [libc::c_long; 12] = [
    libc::SYS_chroot,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_keyctl,
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_userfaultfd,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_mount_setattr,
];

pub fn apply(
    layout: &Layout,
    kernel: Kernel,
    doors: &Path,
    terminals: Option<OwnedFd>,
) -> Result<()> {
    drop_capabilities().context("cannot give up capabilities")?;
    landlock(layout, doors, terminals).context("Landlock")?;
    let filter = system_calls(kernel).context("seccomp has no filter for this processor")?;
    seccompiler::apply_filter(&filter)
        .context("the kernel has no seccomp filters; use one built with CONFIG_SECCOMP_FILTER")?;
    keep_descriptors_out().context("cannot close inherited descriptors")
}

/// The bounding set too, or a command run by root would get them all back.
fn drop_capabilities() -> rustix::io::Result<()> {
    for capability in (0..64).map(|bit| CapabilitySet::from_bits_retain(1 << bit)) {
        match thread::remove_capability_from_bounding_set(capability) {
            Err(rustix::io::Errno::INVAL) => break,
            done => done?,
        }
    }
    let none = CapabilitySet::empty();
    thread::set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )
}

/// What an older kernel leaves out of these rules, seccomp and the mounts make up for.
fn landlock(layout: &Layout, doors: &Path, terminals: Option<OwnedFd>) -> Result<()> {
    let handled = AccessFs::from_all(ABI::V9) & !AccessFs::IoctlDev;
    let (read, write) = (AccessFs::from_read(ABI::V9), handled & !AccessFs::ResolveUnix);
    let mut paths = vec![
        (PathBuf::from("/"), AccessFs::ReadDir.into()),
        ("/dev".into(), write),
        (doors.join(GateMode::SANDBOX_DOOR[0]), AccessFs::ResolveUnix.into()),
    ];
    paths.extend(readable(layout).into_iter().map(|path| (path, read)));
    let writable =
        layout.places.iter().filter(|(_, access)| matches!(access, Access::Write | Access::Temp));
    paths.extend(writable.map(|(path, _)| (path.clone(), write)));

    let mut rules = Ruleset::default().handle_access(handled)?.scope(Scope::Signal)?.create()?;
    let open = |path: &Path| {
        rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
            .ok()
    };
    let opened = paths.into_iter().filter_map(|(path, access)| Some((open(&path)?, access)));
    for (handle, access) in opened.chain(streams()).chain(
        terminals.map(|it| (it, AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate)),
    ) {
        let access = match FileType::from_raw_mode(rustix::fs::fstat(&handle)?.st_mode) {
            FileType::Symlink => continue,
            FileType::Directory => access,
            _ => access & AccessFs::from_file(ABI::V9),
        };
        rules = rules.add_rule(PathBeneath::new(handle, access))?;
    }
    ensure!(rules.restrict_self()?.ruleset != RulesetStatus::NotEnforced, "it is not enforced");
    Ok(())
}

/// All of `/`, but where a credential in the user's home is or may come to be, only what is there
/// now. A mount covers neither a file made later, nor one that is replaced when a token is renewed.
fn readable(layout: &Layout) -> Vec<PathBuf> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let secrets = layout.places.iter().filter(|(path, access)| {
        matches!(access, Access::Masked | Access::Hidden | Access::Barred)
            && home.as_ref().is_some_and(|home| path.starts_with(home))
    });
    let above_secrets: BTreeSet<&Path> =
        secrets.flat_map(|(path, _)| path.ancestors().skip(1)).collect();
    let (mut pending, mut whole) = (vec![PathBuf::from("/")], Vec::new());
    while let Some(path) = pending.pop() {
        match above_secrets.contains(path.as_path()).then(|| fs::read_dir(&path)) {
            Some(Ok(entries)) => pending.extend(entries.flatten().map(|entry| entry.path())),
            _ => whole.push(path),
        }
    }
    whole
}

/// `/dev/stdout` and its kin open the file or terminal behind a stream anew.
fn streams() -> impl Iterator<Item = (OwnedFd, BitFlags<AccessFs>)> {
    [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()]
        .into_iter()
        .filter_map(|stream| {
            let status = rustix::fs::fstat(stream).ok()?;
            let has_path = status.st_nlink > 0
                && matches!(
                    FileType::from_raw_mode(status.st_mode),
                    FileType::RegularFile | FileType::CharacterDevice
                )
                && fs::read_link(format!(
                    "/proc/self/fd/{}",
                    std::os::fd::AsRawFd::as_raw_fd(&stream)
                ))
                .is_ok_and(|path| path.is_absolute());
            let access = match rustix::fs::fcntl_getfl(stream).ok()? & OFlags::RWMODE {
                OFlags::WRONLY => AccessFs::WriteFile | AccessFs::Truncate,
                OFlags::RDWR => AccessFs::WriteFile | AccessFs::Truncate | AccessFs::ReadFile,
                _ => AccessFs::ReadFile.into(),
            };
            Some((stream.as_fd().try_clone_to_owned().ok().filter(|_| has_path)?, access))
        })
}

/// Holds if each argument compares so with its value.
pub fn when(
    conditions: &[(u8, SeccompCmpOp, i32)],
) -> Result<SeccompRule, seccompiler::BackendError> {
    let conditions = conditions.iter().map(|(argument, test, value)| {
        SeccompCondition::new(
            *argument,
            SeccompCmpArgLen::Dword,
            test.clone(),
            value.unsigned_abs().into(),
        )
    });
    SeccompRule::new(conditions.collect::<Result<_, _>>()?)
}

fn system_calls(kernel: Kernel) -> Result<BpfProgram> {
    let mut refused: BTreeMap<_, _> = REFUSED_CALLS.map(|call| (call, Vec::new())).into();
    // Either would type into the shell that gets the terminal next.
    let typing = [libc::TIOCSTI, libc::TIOCLINUX].map(|request| when(&[(1, Eq, request as i32)]));
    refused.insert(libc::SYS_ioctl, typing.into_iter().collect::<Result<_, _>>()?);
    // Other families, such as vsock, are not all kept in by a network namespace.
    let mut families =
        vec![(0, Ne, libc::AF_INET), (0, Ne, libc::AF_INET6), (0, Ne, libc::AF_NETLINK)];
    if kernel.unix_sockets != UnixSockets::Forbidden {
        families.push((0, Ne, libc::AF_UNIX));
    }
    let mut sockets = vec![when(&families)?];
    if kernel.unix_sockets != UnixSockets::Landlock {
        // A datagram socket can send to any path without connecting. Raw ones are the same.
        let is_datagram = (1, MaskedEq(0xe), libc::SOCK_DGRAM);
        sockets.push(when(&[(0, Eq, libc::AF_UNIX), is_datagram.clone()])?);
        refused.insert(libc::SYS_socketpair, vec![when(&[is_datagram])?]);
    }
    refused.insert(libc::SYS_socket, sockets);
    if kernel.unix_sockets == UnixSockets::Supervisor {
        // Once the supervisor has ended, a listener of the sandbox's own could answer for it.
        let listens = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as i32;
        refused.insert(libc::SYS_seccomp, vec![when(&[(1, MaskedEq(listens as u64), listens)])?]);
    }
    if !kernel.guards_signals {
        // The command shares its process group with whoever started it.
        refused.insert(libc::SYS_kill, vec![when(&[(0, Eq, 0)])?]);
    }
    let refusal = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    let processor = std::env::consts::ARCH.try_into()?;
    let filter: BpfProgram =
        SeccompFilter::new(refused, SeccompAction::Allow, refusal.clone(), processor)?
            .try_into()?;

    // The x32 interface has the same calls under other numbers.
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let no_x32 = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, 0x4000_0000),
        step(libc::BPF_RET | libc::BPF_K, 0, refusal.into()),
    ];
    Ok(no_x32.into_iter().chain(filter).collect())
}

/// An inherited socket or folder would be a way out.
#[expect(unsafe_code, reason = "close_range has no safe interface")]
fn keep_descriptors_out() -> io::Result<()> {
    // SAFETY: it only sets a flag, and closes nothing in this process.
    let done =
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    if done == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
