use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rustix::process::{self, Pid, Signal};

use crate::process::{Process, ProcessId};

pub const MAX_NAME: usize = 255;

/// Start times count from boot, so they tell processes apart only together with this.
static BOOT: LazyLock<String> = LazyLock::new(|| {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    id.chars().take(8).collect()
});

pub fn peer_process(stream: &UnixStream) -> io::Result<u32> {
    Ok(rustix::net::sockopt::socket_peercred(stream)?.pid.as_raw_pid().unsigned_abs())
}

pub fn peer_user(stream: &UnixStream) -> io::Result<u32> {
    Ok(rustix::net::sockopt::socket_peercred(stream)?.uid.as_raw())
}

/// A socket's address holds about 100 bytes, and its folder's path may be longer.
pub fn with_short_path<T>(path: &Path, open: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    match path.parent().zip(path.file_name()).filter(|_| path.as_os_str().len() >= 100) {
        Some((folder, name)) => {
            let folder = File::open(folder)?;
            open(&Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name))
        }
        None => open(path),
    }
}

pub fn owner(pid: u32) -> Option<u32> {
    Some(fs::metadata(format!("/proc/{pid}")).ok()?.uid())
}

pub fn inspect(pid: u32) -> Option<Process> {
    let stat = start_of(pid, "stat")?;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').collect();
    let [state, parent, _, _, terminal, ..] = fields.as_slice() else { return None };
    let started = format!("{}-{}", *BOOT, fields.get(19)?);
    (*state != "Z").then_some(Process {
        id: ProcessId { pid, started },
        parent: parent.parse().ok()?,
        name: name.to_owned(),
        has_terminal: *terminal != "0",
    })
}

pub fn arguments(pid: u32) -> Vec<String> {
    start_of(pid, "cmdline").unwrap_or_default().split_terminator('\0').map(String::from).collect()
}

pub fn directory(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// The processes that listen on a TCP port. `None` if one does that cannot be found.
pub fn listeners(port: u16) -> Option<Vec<u32>> {
    let tables = fs::read_to_string("/proc/net/tcp").ok()?
        + &fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    let ending = format!(":{port:04X}");
    let socket = |line: &str| match Vec::from_iter(line.split_whitespace()).as_slice() {
        [_, local, _, "0A", _, _, _, _, _, inode, ..] if local.ends_with(&ending) => {
            Some(PathBuf::from(format!("socket:[{inode}]")))
        }
        _ => None,
    };
    let sockets = Vec::from_iter(tables.lines().filter_map(socket));
    let (mut unclaimed, mut holders) = (sockets.clone(), Vec::new());
    for entry in fs::read_dir("/proc").ok()?.flatten().take_while(|_| !sockets.is_empty()) {
        let Some(pid) = entry.file_name().to_str().and_then(|it| it.parse().ok()) else { continue };
        let files = fs::read_dir(entry.path().join("fd")).into_iter().flatten().flatten();
        for file in files.filter_map(|it| fs::read_link(it.path()).ok()) {
            if sockets.contains(&file) {
                unclaimed.retain(|socket| *socket != file);
                holders.push(pid);
            }
        }
    }
    unclaimed.is_empty().then_some(holders)
}

fn start_of(pid: u32, file: &str) -> Option<String> {
    let mut bytes = [0; 1024];
    let length = File::open(format!("/proc/{pid}/{file}")).ok()?.read(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(bytes.get(..length)?).into_owned())
}

/// Starts this very version again, whatever an upgrade has installed since.
pub fn running_binary() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

pub fn adopt_orphans_and_watch(_parent: u32) -> io::Result<()> {
    process::set_child_subreaper(Some(process::getpid()))?;
    Ok(process::set_parent_process_death_signal(Some(Signal::TERM))?)
}

/// Whether a signal's sender is this process's terminal.
pub fn is_terminal(sender: i32) -> bool {
    sender == 0
}

pub fn children() -> Vec<Pid> {
    let own = std::process::id().to_string();
    let child = |entry: fs::DirEntry| {
        let pid: u32 = entry.file_name().to_str()?.parse().ok()?;
        let is_own = start_of(pid, "stat")?.rsplit_once(") ")?.1.split(' ').nth(1)? == own;
        Pid::from_raw(pid.cast_signed()).filter(|_| is_own)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}

/// Every member was adopted, and is gone.
pub fn kill_group(_leader: Pid) {}

/// The folder that only a sandbox has.
pub fn sandbox_folder(_temp: &Path) -> PathBuf {
    "/dev/sneck".into()
}

pub fn true_case(path: PathBuf) -> PathBuf {
    path
}

pub fn clone_file(from: &File, to: &Path) -> io::Result<()> {
    let clone = super::file::private().write(true).create_new(true).open(to)?;
    Ok(rustix::fs::ioctl_ficlone(clone, from).inspect_err(|_| drop(fs::remove_file(to)))?)
}

pub fn notifier(message: &str) -> Command {
    // Notification servers read the body as markup, after notify-send has read backslashes.
    let text = message.replace('\\', "\\\\").replace('&', "&amp;").replace('<', "&lt;");
    let mut command = Command::new("notify-send");
    command.args(["--app-name=sneck", "--", "sneck", &text]);
    command
}
