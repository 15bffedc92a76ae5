//! Runs one shell command: with a timeout, capped output, no stdin, and no process left behind.

use std::ffi::OsString;
use std::io::{self, Read};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use sneck_proto::Permit;

use sneck_os::keeper;

/// Of each stream, this much is kept from its start and as much from its end.
const KEPT_BYTES: usize = 64 << 10;

pub struct Finished {
    /// `None` if it was ended: timed out or cancelled.
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub truncated: bool,
}

pub fn run(
    _: &Permit,
    launcher: &[OsString],
    command: &str,
    directory: &str,
    timeout: Duration,
    cancelled: &AtomicBool,
) -> io::Result<Finished> {
    // Bash, because that is the grammar the command was judged by; and no file runs before it.
    let mut bash = keeper::command_behind(launcher, "bash")?;
    bash.args(["--noprofile", "--norc", "-c", "--", command])
        .env_remove("BASH_ENV")
        .env_remove("CDPATH");
    let mut child = bash
        .current_dir(directory)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let (stdout, stderr) =
        child.stdout.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let readers = [capture(stdout)?, capture(stderr)?];
    let began = Instant::now();
    let exit_code = loop {
        match child.try_wait()? {
            Some(status) => break status.code(),
            None if began.elapsed() > timeout || cancelled.load(SeqCst) => {
                break keeper::end(&mut child).map(|_| None)?;
            }
            None => std::thread::sleep(
                (began.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50)),
            ),
        }
    };
    let [(stdout, stdout_cut), (stderr, stderr_cut)] =
        readers.map(|reader| reader.join().unwrap_or_default());
    Ok(Finished { exit_code, stdout, stderr, truncated: stdout_cut || stderr_cut })
}

/// Reads to the end, so that the command never blocks on a full pipe.
fn capture(
    mut stream: impl Read + Send + 'static,
) -> io::Result<std::thread::JoinHandle<(String, bool)>> {
    std::thread::Builder::new().spawn(move || {
        let (mut kept, mut dropped) = (Vec::new(), 0);
        while stream
            .by_ref()
            .take(KEPT_BYTES as u64)
            .read_to_end(&mut kept)
            .is_ok_and(|read| read > 0)
        {
            if kept.len() > 2 * KEPT_BYTES {
                dropped += kept.drain(KEPT_BYTES..kept.len() - KEPT_BYTES).count();
            }
        }
        if dropped > 0 {
            kept.splice(
                KEPT_BYTES..KEPT_BYTES,
                format!("\n[sneck: {dropped} bytes left out]\n").into_bytes(),
            );
        }
        (String::from_utf8_lossy(&kept).into_owned(), dropped > 0)
    })
}
