//! Covers a guarded file again after it was replaced from outside, as `git config` replaces its
//! file. The kernel drops a mount together with the file that it was on.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};

use super::mounts;
use crate::layout::{Access, Layout};

const SHORTEST_PAUSE: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// Restrictions hold thread by thread, so one started before them can still mount.
pub fn start(layout: &Layout) -> io::Result<()> {
    let is_writable = |path: &Path| layout.access(path) == Access::Write;
    let guarded = layout.places.iter().filter(|(path, access)| {
        !matches!(access, Access::Write | Access::Setting)
            && path.parent().is_some_and(is_writable)
            && path.exists()
    });
    let guarded: Vec<(PathBuf, Access)> =
        guarded.map(|(path, access)| (path.clone(), *access)).collect();
    let table = File::open("/proc/self/mountinfo")?;
    let work = move || {
        let mut pause = SHORTEST_PAUSE;
        loop {
            let bare = guarded.iter().filter(|(path, _)| !is_covered(path));
            // The new file may not be there yet, and its coming changes no mount.
            let waits =
                bare.filter(|(path, access)| mounts::cover_again(path, *access).is_err()).count()
                    > 0;
            let timeout = Timespec::try_from(pause).ok().filter(|_| waits);
            let changed =
                poll(&mut [PollFd::new(&table, PollFlags::PRI)], timeout.as_ref()) != Ok(0);
            pause = if changed { SHORTEST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
        }
    };
    std::thread::Builder::new().spawn(work).map(drop)
}

fn is_covered(path: &Path) -> bool {
    statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty())
        .is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}
