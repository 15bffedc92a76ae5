//! One setting's file, read and moved without following a link that a sandbox has made.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use sneck_os::file;

/// Whether it is there, in a folder that is what its name says.
pub fn is_present(path: &Path) -> bool {
    is_reached_plainly(path) && path.symlink_metadata().is_ok_and(|found| !found.is_dir())
}

fn is_reached_plainly(path: &Path) -> bool {
    !path.ancestors().skip(1).any(Path::is_symlink)
}

/// A link stays a link, and anything else but a file is passed over.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let found = from.symlink_metadata()?;
    if found.is_symlink() {
        file::symlink(from.read_link()?, to)
    } else if found.is_file() {
        let mut copy = file::private().write(true).create_new(true).open(to)?;
        io::copy(&mut file::open_without_waiting(from, false)?, &mut copy)?;
        copy.set_permissions(file::permissions(file::mode(&found) & 0o777 | 0o600))
    } else {
        Ok(())
    }
}

/// The sandbox may have closed the folders on the way, to keep a file there.
pub fn open_way_to(path: &Path, top: &Path) {
    let folders: Vec<_> = path.ancestors().skip(1).take_while(|it| it.starts_with(top)).collect();
    for folder in folders.into_iter().rev() {
        let Some(found) = folder.symlink_metadata().ok().filter(|it| it.is_dir()) else { return };
        let mode = file::mode(&found);
        if mode & 0o700 != 0o700 {
            let _told_later = fs::set_permissions(folder, file::permissions(mode | 0o700));
        }
    }
}

/// Takes the file away, even if no copy can be kept.
pub fn set_aside(path: &Path, to: &Path) -> io::Result<()> {
    let folder = to.parent().unwrap_or(to);
    let kept = file::create_private_folder(folder).and_then(|()| copy(path, to));
    fs::remove_file(path).and(kept)
}

pub fn put_back(saved: &Path, path: &Path) -> io::Result<()> {
    if !is_reached_plainly(path) {
        return Err(io::Error::other("a link has taken the place of its folder"));
    }
    fs::create_dir_all(path.parent().ok_or(ErrorKind::NotFound)?)?;
    let _rarely_there = fs::remove_dir(path);
    copy(saved, path)
}
