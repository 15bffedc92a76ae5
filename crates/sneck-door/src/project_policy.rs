//! Watches a project's `.sneck.yaml`, which the gate may not open itself.

use std::fs;

use sneck_proto::ProjectFile;

use crate::Stamp;

const MAX_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub(crate) struct ProjectPolicy {
    files: Vec<(String, Option<Stamp>)>,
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
            let stamp = Stamp::of(path);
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
