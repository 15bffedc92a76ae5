//! A scratch machine for the real binary, and peers to talk to it.

mod door;
mod filesystem;
mod peer;
mod process;
mod scratch;
mod site;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use door::{Door, greeting, modern_meta, request, text_of, text_result, tool};
pub use filesystem::filesystem_server;
pub use peer::Peer;
#[cfg(target_os = "linux")]
pub use process::is_isolated;
pub use process::{Daemon, Ran, feed, is_running};
pub use scratch::Scratch;
pub use site::Site;
pub use system::*;

/// Each program of tests says where the binary is.
pub const SNECK: &str = crate::SNECK;
/// Generous, since it only bounds a test that is already failing.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A file under the repository's `tests` folder, where `scripts/test` installs real counterparts.
pub fn installed(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests").join(path);
    path.canonicalize()
        .unwrap_or_else(|_| panic!("{} is missing; run scripts/test", path.display()))
}

#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "`{part}` is not in:\n{}", text.as_ref());
}
