mod paths;
mod recoverable;
mod surroundings;

use std::process::Command;

use super::*;

struct Scratch {
    root: PathBuf,
    _directory: tempfile::TempDir,
}

impl Scratch {
    /// Entries are `file`, `directory/` or `link>target`, separated by spaces.
    fn with(entries: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let scratch =
            Self { root: directory.path().canonicalize().unwrap(), _directory: directory };
        scratch.add(entries);
        scratch
    }

    fn add(&self, entries: &str) {
        for entry in entries.split_whitespace() {
            let (name, target) = entry.split_once('>').unzip();
            let path = self.root.join(name.unwrap_or(entry));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match target {
                Some(target) => std::os::unix::fs::symlink(target, path).unwrap(),
                None if entry.ends_with('/') => fs::create_dir_all(path).unwrap(),
                None => fs::write(path, entry).unwrap(),
            }
        }
    }

    fn write(&self, name: &str, content: &str) {
        fs::write(self.root.join(name), content).unwrap();
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.root.display())
    }

    fn absolute(&self, name: &str) -> AbsPath {
        sneck_os::path::portable(self.path(name))
    }

    fn query(&self, name: &str) -> PathQuery {
        PathQuery { path: self.absolute(name), ..PathQuery::default() }
    }

    fn git(&self, arguments: &[&str]) {
        let output = Command::new("git")
            .current_dir(&self.root)
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")])
            .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            .args(arguments)
            .output()
            .expect("these tests need git");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn commit(&self) {
        self.git(&["init"]);
        self.git(&["add", "."]);
        self.git(&["commit", "-m", "all"]);
    }

    fn make_fifo(&self, name: &str) {
        assert!(Command::new("mkfifo").arg(self.path(name)).status().unwrap().success());
    }
}
