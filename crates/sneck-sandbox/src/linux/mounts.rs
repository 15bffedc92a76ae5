//! The file tree that a sandbox sees: the host's, read-only, with the layout mounted over it.

use std::ffi::CStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use sha2::{Digest, Sha256};

use super::support;
use crate::layout::{Access, Layout};

const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
    ("stderr", "/proc/self/fd/2"),
    ("ptmx", "pts/ptmx"),
];

/// File systems of our own making, which stay writable until all is put in them.
#[must_use]
pub struct Unsealed(Vec<PathBuf>);

/// A copy of one of the host's paths, with all that is mounted below it.
struct Tree {
    handle: OwnedFd,
    is_folder: bool,
}

enum Cover<'a> {
    Tree(Tree),
    /// With its content and mode.
    File(&'a str, u32),
    EmptyFolder(&'static CStr),
    Temp,
}

pub fn build(
    layout: &Layout,
    lasting_temp: Option<&Path>,
    has_own_processes: bool,
) -> Result<Unsealed> {
    mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .map_err(|error| support::no_namespaces(error.into()))?;
    // Everything is copied first, before any of it is covered or made read-only.
    let mut covers = Vec::new();
    for (path, access) in &layout.places {
        // git must be able to remove and replace all that is among a project's settings.
        if *access == Access::Write
            && path.parent().is_some_and(|it| layout.access(it) == Access::Setting)
        {
            continue;
        }
        let cover = match layout.masked.get(path) {
            Some(text) => Ok(Some(Cover::File(text, 0o400))),
            None => match layout.overlays.get(path) {
                Some(changes) => overlay(path, changes).map(|tree| Some(Cover::Tree(tree))),
                None => cover(path, *access, lasting_temp),
            },
        };
        let cover = cover.with_context(|| format!("cannot mount {}", path.display()))?;
        covers.extend(cover.map(|cover| (path, cover)));
    }
    let paths = DEVICES.map(|name| Path::new("/dev").join(name));
    let mut devices: Vec<_> =
        paths.into_iter().flat_map(|path| Some((Tree::of(&path).ok()?, path))).collect();
    // Programs find their terminal's name by searching /dev for it.
    let terminal = (0..3).flat_map(|stream| fs::read_link(format!("/proc/self/fd/{stream}")));
    let terminal = terminal.into_iter().find(|path| path.starts_with("/dev/pts"));
    devices.extend(terminal.and_then(|path| Some((Tree::of(&path).ok()?, "/dev/console".into()))));
    make_read_only(open(Path::new("/"))?.as_fd(), true)?;

    let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC | MountFlags::RDONLY;
    if has_own_processes {
        mount::mount("proc", "/proc", "proc", flags, None).context(
            "no fresh /proc can be mounted, as in a container that masks parts of it. \
         Start the container with `--security-opt systempaths=unconfined`",
        )?;
    }
    make_devices(devices).context("cannot make /dev")?;
    let mut unsealed = vec![PathBuf::from("/dev")];
    for (path, cover) in covers {
        if let Cover::Tree(tree) = &cover {
            tree.make_room(path).with_context(|| format!("cannot make {}", path.display()))?;
        }
        if matches!(cover, Cover::EmptyFolder(_)) {
            unsealed.push(path.clone());
        }
        cover.put_on(path).with_context(|| format!("cannot mount {}", path.display()))?;
    }
    Ok(Unsealed(unsealed))
}

/// The folder as it is, with all changes kept in `changes`; or in memory, on a file system that
/// cannot hold them.
fn overlay(folder: &Path, changes: &Path) -> io::Result<Tree> {
    let attempt = || -> io::Result<Tree> {
        let [upper, work, merged] = ["upper", "work", "merged"].map(|name| changes.join(name));
        [&upper, &work, &merged].into_iter().try_for_each(fs::create_dir_all)?;
        // Named by descriptors, since a comma or colon in a path would end it.
        let layers = [open(folder)?, open(&upper)?, open(&work)?];
        let [lower, upper, work] =
            layers.each_ref().map(|it| format!("/proc/self/fd/{}", it.as_raw_fd()));
        let options = std::ffi::CString::new(format!(
            "userxattr,lowerdir={lower},upperdir={upper},workdir={work}"
        ))?;
        mount::mount(
            "overlay",
            &merged,
            "overlay",
            MountFlags::NOSUID | MountFlags::NODEV,
            &*options,
        )?;
        Tree::of(&merged)
    };
    attempt().or_else(|_| tmpfs(changes, c"mode=700").and_then(|()| attempt()))
}

pub fn cover_again(path: &Path, access: Access) -> io::Result<()> {
    cover(path, access, None)?.ok_or(io::ErrorKind::NotFound)?.put_on(path)?;
    make_read_only(open(path)?.as_fd(), false)
}

impl Cover<'_> {
    fn put_on(self, path: &Path) -> io::Result<()> {
        match self {
            Self::Tree(tree) => tree.attach(path),
            Self::File(text, mode) => Tree::of(&own_file(text, mode)?)?.read_only()?.attach(path),
            Self::EmptyFolder(options) => tmpfs(path, options),
            Self::Temp => tmpfs(path, c"mode=1777"),
        }
    }
}

impl Unsealed {
    pub fn seal(self) -> io::Result<()> {
        self.0.iter().try_for_each(|path| make_read_only(open(path)?.as_fd(), false))
    }
}

/// `None` for a path that is not there, or that this user cannot reach anyway.
fn cover(
    path: &Path,
    access: Access,
    lasting_temp: Option<&Path>,
) -> io::Result<Option<Cover<'static>>> {
    let Ok(found) = path.symlink_metadata() else { return Ok(None) };
    Ok(Some(match (access, lasting_temp) {
        (Access::Write, _) => Cover::Tree(Tree::of(path)?),
        (Access::Setting, _) => return Ok(None),
        (Access::Read, _) => Cover::Tree(Tree::of(path)?.read_only()?),
        (Access::Temp, Some(temp)) if path == Path::new("/tmp") => Cover::Tree(Tree::of(temp)?),
        (Access::Temp, _) => Cover::Temp,
        (Access::Barred, _) if !found.is_dir() => Cover::File("", 0),
        (Access::Hidden | Access::Masked, _) if !found.is_dir() => Cover::File("", 0o400),
        (Access::Hidden | Access::Masked, _) => Cover::EmptyFolder(c"mode=700"),
        (Access::Barred, _) => Cover::EmptyFolder(c"mode=0"),
    }))
}

fn make_devices(devices: Vec<(Tree, PathBuf)>) -> io::Result<()> {
    tmpfs(Path::new("/dev"), c"mode=755")?;
    // `/dev` is sealed by the time that a path is covered again.
    own_file("", 0).and(own_file("", 0o400))?;
    for (tree, path) in devices {
        tree.make_room(&path)?;
        tree.read_only()?.attach(&path)?;
    }
    for (name, target) in DEVICE_LINKS {
        symlink(target, Path::new("/dev").join(name))?;
    }
    tmpfs(Path::new("/dev/shm"), c"mode=1777")?;
    fs::create_dir("/dev/pts")?;
    let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
    Ok(mount::mount("devpts", "/dev/pts", "devpts", flags, c"newinstance,ptmxmode=666,mode=620")?)
}

fn own_file(text: &str, mode: u32) -> io::Result<PathBuf> {
    // `ttyname` gives up on a long name in `/dev`.
    let digest = hex::encode(Sha256::digest(text));
    let path = PathBuf::from(format!("/dev/.{mode:o}-{digest:.16}"));
    if !path.exists() {
        File::options()
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(&path)?
            .write_all(text.as_bytes())?;
    }
    Ok(path)
}

fn tmpfs(path: &Path, options: &CStr) -> io::Result<()> {
    fs::create_dir_all(path)?;
    Ok(mount::mount("tmpfs", path, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, options)?)
}

/// The layout's paths hold no symlink but at their end. One that has appeared since is refused.
fn open(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

impl Tree {
    fn of(path: &Path) -> io::Result<Self> {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE
            | OpenTreeFlags::AT_EMPTY_PATH;
        let handle = mount::open_tree(open(path)?, "", flags)?;
        let is_folder = FileType::from_raw_mode(rustix::fs::fstat(&handle)?.st_mode).is_dir();
        Ok(Self { handle, is_folder })
    }

    fn read_only(self) -> io::Result<Self> {
        make_read_only(self.handle.as_fd(), true).map(|()| self)
    }

    /// Only a file system of our own making can lack the path.
    fn make_room(&self, path: &Path) -> io::Result<()> {
        if path.symlink_metadata().is_err() {
            fs::create_dir_all(path.parent().filter(|_| !self.is_folder).unwrap_or(path))?;
            if !self.is_folder {
                File::create_new(path)?;
            }
        }
        Ok(())
    }

    fn attach(self, path: &Path) -> io::Result<()> {
        let flags =
            MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
        Ok(mount::move_mount(&self.handle, "", open(path)?, "", flags)?)
    }
}

#[expect(unsafe_code, reason = "mount_setattr has no safe interface")]
fn make_read_only(mount: BorrowedFd, recursive: bool) -> io::Result<()> {
    // `struct mount_attr`: what to set, what to clear, the propagation, and a user namespace.
    let change: [u64; 4] = [libc::MOUNT_ATTR_RDONLY, 0, 0, 0];
    let flags = libc::AT_EMPTY_PATH | if recursive { libc::AT_RECURSIVE } else { 0 };
    let (mount, path) = (mount.as_raw_fd(), c"");
    // SAFETY: both pointers are valid for the call, and the size is the struct's.
    let done = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount,
            path.as_ptr(),
            flags,
            &change,
            size_of_val(&change),
        )
    };
    if done == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
