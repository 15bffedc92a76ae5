mod random;
mod repositories;
mod sharing;
mod storing;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use sneck_core::undo::{Limits, Need, Place, Reach, Scope};
use sneck_os::tree::{Kind, Status};

use crate::{Error, Keys, Left, Record, Store};

/// A home, and a workspace beside it. Each step opens the store anew, as a hook does.
struct Bench {
    _scratch: tempfile::TempDir,
    home: PathBuf,
    work: PathBuf,
    limits: Limits,
    make_clone: fn(&fs::File, &Path) -> std::io::Result<()>,
}

type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

fn soon() -> Instant {
    Instant::now() + Duration::from_secs(60)
}

impl Bench {
    fn new(setup: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let [home, work] =
            ["home", "work"].map(|it| scratch.path().canonicalize().unwrap().join(it));
        fs::create_dir(&work).unwrap();
        let make_clone = |_: &fs::File, _: &Path| Err(std::io::ErrorKind::Unsupported.into());
        let bench = Self { _scratch: scratch, home, work, limits: Limits::default(), make_clone };
        bench.sh(setup);
        bench
    }

    fn store(&self) -> Store {
        let mut store =
            Store::open(&self.home, self.limits.clone(), Keys::default(), soon()).unwrap();
        store.objects.make_clone = self.make_clone;
        store
    }

    fn try_sh(&self, script: &str) -> std::process::Output {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.work).env_clear();
        shell.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            shell
                .env(format!("GIT_{role}_NAME"), "t")
                .env(format!("GIT_{role}_EMAIL"), "t@example.com");
        }
        shell.output().unwrap()
    }

    fn sh(&self, script: &str) -> String {
        let output = self.try_sh(script);
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// With no names, of the whole workspace.
    fn try_save(&self, names: &[&str]) -> Result<String, Error> {
        let text = |path: &Path| sneck_os::path::portable(path);
        let named =
            |name| Place { path: text(&self.work.join(name)), reach: Reach::Tree, need: Need::All };
        let places = match names {
            [] => {
                vec![Place { path: text(&self.work), reach: Reach::Repository, need: Need::Most }]
            }
            names => names.iter().map(named).collect(),
        };
        let scope = Scope { workspace: vec![text(&self.work)], places, ..Scope::default() };
        let saved = self.store().save(&scope, soon())?;
        saved.lacking.map_or_else(|| Ok(saved.ticket.unwrap()), Err)
    }

    fn save(&self, names: &[&str]) -> String {
        self.try_save(names).unwrap()
    }

    fn finish(&self, ticket: &str) -> Record {
        let store = self.store();
        store.settled(store.finish(ticket, soon()).unwrap().0)
    }

    fn act(&self, names: &[&str], script: &str) -> Record {
        let ticket = self.save(names);
        self.sh(script);
        self.finish(&ticket)
    }

    /// The undo's own record, and what it left.
    fn undo(&self, records: &[&Record]) -> (Record, Vec<(String, Left)>) {
        let store = self.store();
        let plan = store.plan(&Vec::from_iter(records.iter().copied().cloned()), &[]).unwrap();
        let restorer = store.restorer(soon()).unwrap();
        assert_eq!(restorer.restore(restorer.prepare(&plan).unwrap()).unwrap(), []);
        (plan.steps, plan.left.iter().map(|(path, left)| (self.name(path), *left)).collect())
    }

    fn name(&self, path: impl AsRef<Path>) -> String {
        path.as_ref().strip_prefix(&self.work).unwrap().to_string_lossy().into_owned()
    }

    fn changed(&self, record: &Record) -> Vec<String> {
        record
            .summary(None)
            .changed
            .iter()
            .map(|it| format!("{:?} {}", it.change, self.name(it.path.as_str())))
            .collect()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.work.join(name)).unwrap()
    }

    /// All but git's folder.
    fn tree(&self) -> Tree {
        let (mut tree, mut paths) = (Tree::new(), vec![self.work.clone()]);
        while let Some(path) = paths.pop() {
            let status = Status::of(&path).unwrap();
            let bytes = match status.kind {
                Kind::File => [b"file ".to_vec(), fs::read(&path).unwrap()].concat(),
                Kind::Link => format!("link {:?}", fs::read_link(&path).unwrap()).into(),
                _ => {
                    let below = fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path());
                    paths.extend(below.filter(|path| !path.ends_with(".git")));
                    Vec::new()
                }
            };
            tree.insert(path, (status.mode, bytes));
        }
        tree
    }

    /// Branches, `HEAD`, the index and the stash.
    fn repository(&self) -> String {
        self.sh("cat .git/HEAD; git for-each-ref; git ls-files --stage; git stash list --format=%H")
    }

    fn patch(&self, records: &[Record]) -> String {
        let store = self.store();
        let net = store.net(records).unwrap();
        store.diffs(&net, &self.work).map(|diff| diff.unwrap().patch).collect()
    }
}

const REPOSITORY: &str =
    "git init -qb main; seq 20 > a; echo b > b; git add .; git commit -qm first";
