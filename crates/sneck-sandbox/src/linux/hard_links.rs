//! Keeps a write to the workspace from reaching a file outside by its other name.
//!
//! pnpm, Bun and uv install hard links to their caches, which every other project shares.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, ResolveFlags, StatxFlags};
use rustix::io::Errno;

use super::intercept::Request;
use crate::layout::{Access, Layout};

/// Its inode and time of birth, since an inode's number is soon given out again.
type FileId = (u64, i64, u32);

pub struct HardLinks {
    /// The sandbox's `/`.
    root: OwnedFd,
    /// Files that had one name until the sandbox gave them another.
    own: HashSet<FileId>,
}

impl HardLinks {
    pub fn new(root: OwnedFd) -> Self {
        Self { root, own: HashSet::new() }
    }

    pub fn before(&mut self, layout: &Layout, request: &Request) -> Result<(), Errno> {
        match request {
            Request::Link(from, _) => {
                let alone = self.names(from).filter(|(_, names)| *names == 1);
                self.own.extend(alone.map(|(file, _)| file));
            }
            Request::Write { path, is_in_place: true, .. }
                if layout.is_in_workspace(path)
                    && layout.access(path) == Access::Write
                    && self.names(path).is_some_and(|it| it.1 > 1 && !self.own.contains(&it.0)) =>
            {
                self.replace_with_copy(path)
                    .map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO))?;
            }
            _ => {}
        }
        Ok(())
    }

    /// A regular file, and how many names it has.
    fn names(&self, path: &Path) -> Option<(FileId, u32)> {
        let wanted = StatxFlags::BASIC_STATS | StatxFlags::BTIME;
        let below = path.strip_prefix("/").ok()?;
        let found = fs::statx(&self.root, below, AtFlags::SYMLINK_NOFOLLOW, wanted).ok()?;
        let file = (found.stx_ino, found.stx_btime.tv_sec, found.stx_btime.tv_nsec);
        FileType::from_raw_mode(found.stx_mode.into()).is_file().then_some((file, found.stx_nlink))
    }

    /// Through the sandbox's mounts and no symlink, so that it does nothing that the sandbox could not.
    fn replace_with_copy(&self, path: &Path) -> io::Result<()> {
        let open = |from: &OwnedFd, path: &Path, flags| {
            let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
            fs::openat2(from, path, flags | OFlags::CLOEXEC, Mode::empty(), resolve)
        };
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let folder = open(&self.root, folder, OFlags::PATH)?;
        let mut old = File::from(open(&folder, name.as_ref(), OFlags::NONBLOCK)?);
        let status = old.metadata()?;
        let temp =
            format!(".{}", hex::encode(sneck_core::random::<8>().map_err(io::Error::other)?));
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        let mut new = File::from(open(&folder, temp.as_ref(), flags)?);
        let mut replace = || {
            io::copy(&mut io::Read::take(&mut old, status.len()), &mut new)?;
            new.set_permissions(status.permissions())?;
            new.set_modified(status.modified()?)?;
            io::Result::Ok(fs::renameat(&folder, &temp, &folder, name)?)
        };
        replace().inspect_err(|_| {
            let _only_untidy = fs::unlinkat(&folder, &temp, AtFlags::empty());
        })
    }
}
