//! Questions to git about a repository whose configuration the agent may have written.
//!
//! `git status` and `git diff` run the repository's filters and file system monitor. The plumbing
//! here has the monitor off, applies no filter and may use no transport, so it starts no program.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use sneck_os::path::from_bytes;

/// Longer output is no answer.
const MAX_OUTPUT: u64 = 64 << 20;

pub struct Git<'a> {
    pub root: &'a Path,
    pub deadline: Instant,
}

pub struct Blob {
    pub id: String,
    pub is_link: bool,
}

impl Git<'_> {
    /// The files of `HEAD` at or below the paths. Before the first commit there are none.
    pub fn committed(&self, paths: &[&Path]) -> Option<BTreeMap<PathBuf, Blob>> {
        let mut command =
            self.command(&["--literal-pathspecs", "ls-tree", "-r", "-z", "HEAD", "--"]);
        command.args(paths.iter().filter_map(|path| path.strip_prefix(self.root).ok()));
        let listing = self.output(command, Vec::new())?;
        let entry = |line: &[u8]| {
            let (about, name) = line.split_at_checked(line.iter().position(|&it| it == b'\t')?)?;
            let mut about = str::from_utf8(about).ok()?.split(' ');
            let is_link = about.next()? == "120000";
            let blob = Blob { id: about.nth(1)?.to_owned(), is_link };
            Some((self.root.join(from_bytes(name.get(1..)?)), blob))
        };
        Some(listing.split(|&byte| byte == 0).filter_map(entry).collect())
    }

    /// The ids of the files' present content, in order. No name may hold a control character.
    pub fn ids(&self, files: &[&Path]) -> Option<Vec<String>> {
        let command = self.command(&["hash-object", "--no-filters", "--stdin-paths"]);
        let ids = String::from_utf8(self.output(command, joined(files, b'\n'))?).ok()?;
        Some(ids.lines().map(str::to_owned).collect())
    }

    pub fn id_of_link(&self, link: &Path) -> Option<String> {
        let target = link.read_link().ok()?.into_os_string().into_encoded_bytes();
        let id = self.output(self.command(&["hash-object", "--no-filters", "--stdin"]), target)?;
        Some(str::from_utf8(&id).ok()?.trim_end().to_owned())
    }

    pub fn ignored(&self, paths: &[&Path]) -> Option<Vec<PathBuf>> {
        let command = self.command(&["check-ignore", "--no-index", "--stdin", "-z"]);
        let listing = self.output(command, joined(paths, 0))?;
        Some(listing.split(|&byte| byte == 0).map(|it| from_bytes(it).into()).collect())
    }

    /// What git prints if it succeeds, in the repository as the agent's git would find it.
    pub fn answer(&self, arguments: &[&str], input: &str) -> Option<String> {
        let mut command = self.program();
        command.args(arguments);
        let (output, succeeded) = self.run(command, input.into())?;
        succeeded.then(|| String::from_utf8_lossy(&output).into_owned())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program();
        command.args(["--git-dir=.git", "--work-tree=.", "--no-replace-objects"]).args(arguments);
        command
    }

    fn program(&self) -> Command {
        let kept = ["PATH", "HOME", "XDG_CONFIG_HOME"].into_iter();
        let mut command = Command::new("git");
        sneck_os::process::without_variables(&mut command)
            .envs(kept.filter_map(|name| Some((name, std::env::var_os(name)?))))
            // A partial clone would fetch what it lacks, with a command of its own choosing.
            .envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")])
            .arg("-C")
            .arg(self.root)
            .args(["--no-pager", "-c", "core.fsmonitor=false"]);
        command
    }

    /// What git printed, whatever its status; `None` if it did not finish in time.
    pub fn output(&self, command: Command, input: Vec<u8>) -> Option<Vec<u8>> {
        self.run(command, input).map(|(output, _)| output)
    }

    fn run(&self, mut command: Command, input: Vec<u8>) -> Option<(Vec<u8>, bool)> {
        let time_left = self.deadline.checked_duration_since(Instant::now())?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().ok()?;
        let (mut stdin, stdout) = (child.stdin.take()?, child.stdout.take()?);
        let (done, result) = mpsc::channel();
        let _writer = thread::Builder::new().spawn(move || stdin.write_all(&input));
        let _reader = thread::Builder::new().spawn(move || {
            let mut output = Vec::new();
            done.send(stdout.take(MAX_OUTPUT).read_to_end(&mut output).map(|_| output))
        });
        let output = result.recv_timeout(time_left).ok().and_then(Result::ok);
        let output = output.filter(|output| (output.len() as u64) < MAX_OUTPUT);
        // Git closes its output a moment before it exits.
        while output.is_some()
            && Instant::now() < self.deadline
            && matches!(child.try_wait(), Ok(None))
        {
            thread::sleep(Duration::from_micros(50));
        }
        let status = child.kill().and_then(|()| child.wait());
        Some((output?, status.is_ok_and(|status| status.success())))
    }
}

fn joined(paths: &[&Path], end: u8) -> Vec<u8> {
    paths
        .iter()
        .flat_map(|path| path.as_os_str().as_encoded_bytes().iter().copied().chain([end]))
        .collect()
}
