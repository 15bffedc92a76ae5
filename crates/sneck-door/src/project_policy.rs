//! Watches a project's `.sneck.yaml`, which the gate may not open itself.

use std::fs;
use std::os::unix::fs::MetadataExt;

use sneck_core::wire::ProjectFile;

const MAX_BYTES: u64 = 8 << 20;

type Stamp = Option<(u64, u64, i64, i64)>;

#[derive(Default)]
pub(crate) struct ProjectPolicy {
    files: Vec<(String, Stamp)>,
}

impl ProjectPolicy {
    pub(crate) fn watch(&mut self, directory: &str) {
        let path = format!("{directory}/.sneck.yaml");
        if self.files.iter().all(|(known, _)| *known != path) {
            self.files.push((path, None));
        }
    }

    /// All the files, if any of them differs from what was last returned.
    pub(crate) fn changed(&mut self) -> Option<Vec<ProjectFile>> {
        let mut changed = false;
        for (path, known) in &mut self.files {
            let stamp = fs::metadata(path)
                .ok()
                .map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
            changed |= std::mem::replace(known, stamp) != stamp;
        }
        let present = self.files.iter().filter(|(_, stamp)| stamp.is_some());
        changed.then(|| {
            present.map(|(path, _)| ProjectFile { path: path.clone(), text: read(path) }).collect()
        })
    }
}

fn read(path: &str) -> Result<String, String> {
    if !fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= MAX_BYTES) {
        return Err("it is not a plain file of at most 8 MiB".into());
    }
    fs::read_to_string(path).map_err(|error| error.to_string())
}
