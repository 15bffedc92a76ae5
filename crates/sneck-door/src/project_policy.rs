//! Watches a project's `.sneck.yaml`, which the gate may not open itself.

use std::fs;
use std::path::Path;

use sneck_core::AbsPath;
use sneck_os::file::Stamp;
use sneck_os::path::native;
use sneck_proto::ProjectFile;

use crate::observe;

pub const PROJECT_FILE: &str = ".sneck.yaml";
const MAX_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct ProjectPolicy {
    files: Vec<(AbsPath, Option<Stamp>)>,
}

impl ProjectPolicy {
    /// The rules of the project that a directory lies in hold there too.
    pub fn watch(&mut self, directory: &AbsPath) {
        for directory in observe::project_of(directory).iter().chain([directory]) {
            let path = directory.join(PROJECT_FILE);
            if self.files.iter().all(|(known, _)| *known != path) {
                self.files.push((path, None));
            }
        }
    }

    /// All the files, if any of them differs from what was last returned.
    pub fn changed(&mut self) -> Option<Vec<ProjectFile>> {
        let mut changed = false;
        for (path, known) in &mut self.files {
            // A link to nowhere is a broken file, not an absent one.
            let own = fs::symlink_metadata(native(path)).ok();
            let stamp = own.map(|own| Stamp::of(native(path)).unwrap_or(Stamp::from(&own)));
            changed |= std::mem::replace(known, stamp) != stamp;
        }
        let present = self.files.iter().filter(|(_, stamp)| stamp.is_some());
        changed.then(|| {
            present
                .map(|(path, _)| ProjectFile { path: path.clone(), text: read(&native(path)) })
                .collect()
        })
    }
}

fn read(path: &Path) -> Result<String, String> {
    let file = fs::metadata(path).map_err(|error| error.to_string())?;
    if !file.is_file() || file.len() > MAX_BYTES {
        return Err("it is not a plain file of at most 8 MiB".into());
    }
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    String::from_utf8(bytes).map_err(|_| "it is not saved as UTF-8".into())
}
