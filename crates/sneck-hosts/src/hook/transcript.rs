//! The end of an agent's transcript, which has one JSON object on each line.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use sneck_core::Json;

/// The last line that holds these marks and is wanted. The end of the file is
/// searched, as much of it at each attempt as `tails` says.
pub fn latest(
    transcript: &Path,
    tails: [u64; 2],
    marks: &[&str],
    is_wanted: impl Fn(&Json) -> bool,
) -> Option<Json> {
    tails.into_iter().find_map(|tail| {
        let (mut file, mut bytes) = (File::open(transcript).ok()?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(tail))).ok()?;
        file.take(tail).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.lines().rev().filter(|line| marks.iter().all(|mark| line.contains(mark)));
        lines.flat_map(Json::parse).find(&is_wanted)
    })
}
