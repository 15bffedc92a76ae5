//! The part of macOS's back end that makes no call of Apple's own, and so is tested on Linux too:
//! reading the kernel's records of a process, and reaching a socket with a long path.

use std::io;
use std::path::Path;

use crate::process::{Process, ProcessId};

/// `struct kinfo_proc`, which is the same on both of Apple's 64-bit processors.
pub const PROCESS_BYTES: usize = 648;
const START_SECONDS: usize = 0;
const START_MICROSECONDS: usize = 8;
const STATE: usize = 36;
const PID: usize = 40;
const NAME: std::ops::Range<usize> = 243..260;
const USER: usize = 420;
const PARENT: usize = 560;
const TERMINAL: usize = 572;

const ZOMBIE: u8 = 5;
const NO_DEVICE: u32 = u32::MAX;

fn number(record: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*record.get(at..)?.first_chunk()?))
}

/// With its user. `None` for one that has ended, and for a record of another shape.
pub fn process(pid: u32, record: &[u8]) -> Option<(Process, u32)> {
    let is_it = record.len() == PROCESS_BYTES && number(record, PID)? == pid;
    record.get(STATE).filter(|state| is_it && **state != ZOMBIE)?;
    let (seconds, rest) = (number(record, START_SECONDS)?, number(record, START_MICROSECONDS)?);
    let name = record.get(NAME)?.split(|byte| *byte == 0).next()?;
    let process = Process {
        id: ProcessId { pid, started: format!("{seconds}{rest:06}") },
        parent: number(record, PARENT)?,
        name: String::from_utf8_lossy(name).into_owned(),
        has_terminal: number(record, TERMINAL)? != NO_DEVICE,
    };
    Some((process, number(record, USER)?))
}

/// The record has their count, the program's path, padding, the arguments and then the variables.
pub fn arguments(record: &[u8]) -> Option<Vec<String>> {
    let texts = record.get(4..)?.split(|byte| *byte == 0).skip(1).skip_while(|it| it.is_empty());
    let words = texts.take(number(record, 0)? as usize);
    Some(words.map(|word| String::from_utf8_lossy(word).into_owned()).collect())
}

/// A socket's address holds about 100 bytes, and its folder's path may be longer.
pub fn with_short_path<T>(path: &Path, open: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    match path.parent().zip(path.file_name()).filter(|_| path.as_os_str().len() >= 100) {
        Some((folder, name)) => {
            let short = super::socket::short_folder()?;
            let link = short.path().join("to");
            std::os::unix::fs::symlink(std::path::absolute(folder)?, &link)?;
            open(&link.join(name))
        }
        None => open(path),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::{UnixListener, UnixStream};

    use super::*;

    #[test]
    fn a_socket_in_a_long_home_is_reached_by_a_link_that_does_not_stay() {
        let root = tempfile::tempdir().unwrap();
        let home = root.path().join("long".repeat(40));
        std::fs::create_dir(&home).unwrap();
        let socket = home.join("control.sock");
        assert!(UnixListener::bind(&socket).is_err());
        let listener = with_short_path(&socket, |path| UnixListener::bind(path)).unwrap();
        let connect = |path: &Path| Ok((UnixStream::connect(path)?, path.to_owned()));
        let (_client, used) = with_short_path(&socket, connect).unwrap();
        listener.accept().unwrap();
        assert!(socket.exists() && !used.ancestors().nth(2).unwrap().exists());
    }

    #[test]
    fn a_process_is_read_from_its_record() {
        let mut record = [0; PROCESS_BYTES];
        for (at, value) in [(0, 1_700_000_000_u32), (8, 42), (40, 77), (420, 501), (560, 1)] {
            record[at..at + 4].copy_from_slice(&value.to_le_bytes());
        }
        record[243..248].copy_from_slice(b"login");
        let (found, user) = process(77, &record).unwrap();
        assert_eq!((&*found.id.started, found.parent, user), ("1700000000000042", 1, 501));
        assert!(found.name == "login" && found.has_terminal);
        record[572..576].fill(0xff);
        assert!(!process(77, &record).unwrap().0.has_terminal);
        assert!(process(78, &record).is_none() && process(77, &record[..600]).is_none());
        record[36] = ZOMBIE;
        assert!(process(77, &record).is_none());
    }

    #[test]
    fn arguments_end_before_the_variables() {
        let record = b"\x03\0\0\0/bin/zsh\0\0\0\0-zsh\0\0a b\0TOKEN=x\0";
        assert_eq!(arguments(record).unwrap(), ["-zsh", "", "a b"]);
        assert_eq!(arguments(b"\x01"), None);
    }

    #[cfg(target_os = "macos")]
    #[test]
    fn the_kernel_describes_this_process_and_roots() {
        use crate::process::{arguments, directory, inspect, owner};
        let own = std::process::id();
        assert_eq!(inspect(own).unwrap().parent, std::os::unix::process::parent_id());
        assert_eq!(arguments(own), Vec::from_iter(std::env::args()));
        assert_eq!(directory(own), std::env::current_dir().ok());
        assert_eq!((owner(own), owner(1)), (Some(crate::user::current()), Some(0)));
        assert!(inspect(1).is_some_and(|it| it.name == "launchd" && !it.has_terminal));
    }
}
