//! Reads the policy's layers, for the gate and for all that must judge as it does.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sneck_core::AbsPath;
use sneck_core::text::visible;
use sneck_door::Home;
use sneck_os::file::{Stamp, real_path};
use sneck_os::path::portable;
use sneck_policy::{ADMINISTRATORS_POLICY, Layer, LayerKind, Origin, Policy};
use sneck_shell::Programs;

const MAX_FILE_BYTES: u64 = 8 << 20;
const MOST_INCLUDED: usize = 64;
const PATIENCE: Duration = Duration::from_secs(5);

pub struct PolicyFile {
    pub path: PathBuf,
    pub text: String,
}

/// The policy as its files are now. `stand_in` takes the place of the home's `policy.yaml`.
pub fn load_policy(home: &Home, stand_in: Option<&PolicyFile>) -> Result<(Policy, Programs)> {
    let (mut reader, mut layers) = (PolicyReader::new(home), Vec::new());
    for (kind, path) in roots(home) {
        layers.extend(match stand_in.filter(|_| kind == LayerKind::User) {
            Some(file) => reader.layers_from(kind, file)?,
            None => reader.layers(kind, path)?,
        });
    }
    let programs = Programs::with_user_files(&reader.programs()?)?;
    Ok((reader.policy(layers), programs))
}

pub fn has_policy(home: &Home) -> bool {
    roots(home).iter().any(|(_, path)| is_present(path))
}

/// The files that hold without being included, the highest first.
pub(crate) fn roots(home: &Home) -> [(LayerKind, PathBuf); 3] {
    [
        (LayerKind::Administrator, sneck_os::path::administrators(ADMINISTRATORS_POLICY)),
        (LayerKind::Team, home.team_policy()),
        (LayerKind::User, home.policy()),
    ]
}

/// A link to nowhere is a broken policy, not an absent one.
fn is_present(path: &Path) -> bool {
    !path
        .symlink_metadata()
        .is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
}

pub fn read_text(path: &Path) -> Result<String> {
    let text = || {
        let file = fs::metadata(path)?;
        ensure!(
            file.is_file() && file.len() <= MAX_FILE_BYTES,
            "it is not a plain file of at most 8 MiB"
        );
        String::from_utf8(fs::read(path)?).ok().context("it is not saved as UTF-8")
    };
    text().with_context(|| format!("cannot read {}", shown(path)))
}

fn shown(path: &Path) -> String {
    visible(&path.to_string_lossy()).into_owned()
}

pub(crate) struct Watched {
    path: PathBuf,
    stamp: Option<Stamp>,
}

impl Watched {
    pub fn has_changed(&self) -> bool {
        Stamp::of(&self.path) != self.stamp
    }
}

pub(crate) struct PolicyReader<'a> {
    home: &'a Home,
    /// Every file that was looked for, as it was before it was read.
    pub watched: Vec<Watched>,
    protected: Vec<AbsPath>,
    /// Whether a file of the latest root has the word, whatever else is wrong with it.
    pub mentions_sandbox: bool,
}

/// One root's files.
#[derive(Default)]
struct Included {
    layers: Vec<Layer>,
    /// The real paths of those that are being read, the outermost first.
    open: Vec<PathBuf>,
    done: Vec<PathBuf>,
}

impl<'a> PolicyReader<'a> {
    pub fn new(home: &'a Home) -> Self {
        Self { home, watched: Vec::new(), protected: Vec::new(), mentions_sandbox: false }
    }

    /// The file, if it is there, after those that it includes.
    pub fn layers(&mut self, kind: LayerKind, path: PathBuf) -> Result<Vec<Layer>> {
        self.mentions_sandbox = false;
        self.watch(&path);
        if !is_present(&path) {
            return Ok(Vec::new());
        }
        let text = self.read(&path)?;
        self.layers_from(kind, &PolicyFile { path, text })
    }

    fn layers_from(&mut self, kind: LayerKind, file: &PolicyFile) -> Result<Vec<Layer>> {
        let mut included = Included::default();
        self.follow(Origin::new(kind, file.path.to_string_lossy()), &file.text, &mut included)?;
        Ok(included.layers)
    }

    fn follow(&mut self, origin: Origin, text: &str, included: &mut Included) -> Result<()> {
        self.mentions_sandbox |= text.contains("sandbox");
        let real = real_path(Path::new(&origin.file));
        let layer = Layer::parse(origin, text)?;
        let (kind, by) = (layer.origin.kind, visible(&layer.origin.file).into_owned());
        included.open.push(real.clone());
        for name in &layer.includes {
            let failed = || format!("{by} includes `{}`", visible(name));
            let path = self.locate(kind, &real, name).with_context(failed)?;
            self.watch(&path);
            let target = real_path(&path);
            if included.open.contains(&target) {
                let circle = included.open.iter().skip_while(|it| **it != target).chain([&target]);
                let circle = Vec::from_iter(circle.map(|it| shown(it))).join(" -> ");
                bail!("{}, which is circular: {circle}", failed());
            }
            if included.done.contains(&target) {
                self.protect(&path);
                continue;
            }
            ensure!(
                included.open.len() + included.done.len() <= MOST_INCLUDED,
                "{}, which is over the limit of {MOST_INCLUDED} included files",
                failed()
            );
            let text = self.read(&path).with_context(failed)?;
            let origin = Origin { is_included: true, ..Origin::new(kind, path.to_string_lossy()) };
            self.follow(origin, &text, included)?;
        }
        included.done.extend(included.open.pop());
        included.layers.push(layer);
        Ok(())
    }

    fn locate(&self, kind: LayerKind, by: &Path, name: &str) -> Result<PathBuf> {
        let Ok(below) = Path::new(name).strip_prefix("~") else {
            return Ok(by.parent().unwrap_or(by).join(name));
        };
        ensure!(
            kind == LayerKind::User && self.home.system().is_none(),
            "this policy holds for several users, so write the path without `~`"
        );
        Ok(std::env::home_dir().context("there is no home directory")?.join(below))
    }

    fn read(&mut self, path: &Path) -> Result<String> {
        if !self.protect(path) {
            return read_text(path);
        }
        // It may lie on a mount that does not answer, so no call's own thread opens it.
        let ((sender, receiver), own) = (mpsc::channel(), path.to_owned());
        std::thread::Builder::new().spawn(move || drop(sender.send(read_text(&own))))?;
        receiver.recv_timeout(PATIENCE).with_context(|| format!("cannot read {}", shown(path)))?
    }

    /// Keeps agents from a file outside the home, by either of its names. Gives whether it is one.
    pub fn protect(&mut self, path: &Path) -> bool {
        let home = portable(self.home.gate_path());
        let names = [portable(path).normal(), portable(real_path(path)).normal()];
        let outside = Vec::from_iter(names.into_iter().filter(|name| !name.is_within(&home)));
        self.protected.extend_from_slice(&outside);
        !outside.is_empty()
    }

    fn watch(&mut self, path: &Path) {
        self.watched.push(Watched { stamp: Stamp::of(path), path: path.to_owned() });
    }

    /// The user's descriptions of programs, each with its file's name.
    pub fn programs(&mut self) -> Result<Vec<(String, String)>> {
        self.watch(&self.home.programs());
        let files = self.home.program_files();
        files.iter().for_each(|path| self.watch(path));
        files.iter().map(|path| Ok((path.display().to_string(), read_text(path)?))).collect()
    }

    pub fn policy(&mut self, layers: Vec<Layer>) -> Policy {
        let mut protected = std::mem::take(&mut self.protected);
        protected.sort_unstable();
        protected.dedup();
        Policy::of(layers, protected)
    }
}

/// Refuses a text for the home's `policy.yaml` that has a mistake, or would replace another layer.
pub(crate) fn check_edit(home: &Home, text: &str) -> Result<()> {
    let (policy, _) =
        load_policy(home, Some(&PolicyFile { path: home.policy(), text: text.into() }))?;
    let real = real_path(&home.policy());
    let mut others = policy.layers().iter().map(|it| &it.origin).filter(|it| !it.is_users_own());
    match others.find(|origin| real_path(Path::new(&origin.file)) == real) {
        Some(origin) => bail!("policy.yaml is a link to the file of another layer ({origin})"),
        None => Ok(()),
    }
}
