//! Whether Qwen Code runs a rewritten command. Earlier versions run the one that the model wrote.

use std::path::Path;

use crate::agents::locate;

const FIRST_KNOWN_TO_REWRITE: [u32; 2] = [0, 35];

/// By the version that wrote the transcript's last line. A variable could be another run's.
pub fn rewrites(transcript: &Path) -> Option<bool> {
    let line =
        super::transcript::latest(transcript, [64 << 10, 64 << 20], &["\"version\""], |_| true)?;
    let mut numbers = line.text("version")?.split('.').map(str::parse::<u32>);
    Some([numbers.next()?.ok()?, numbers.next()?.ok()?] >= FIRST_KNOWN_TO_REWRITE)
}

/// The same of its latest session.
pub fn rewrote_last() -> Option<bool> {
    let projects = locate("~/.qwen/projects").read_dir().ok()?.flatten();
    let files = projects.flat_map(|it| it.path().join("chats").read_dir()).flatten().flatten();
    let transcripts = files.filter(|file| file.path().extension().is_some_and(|it| it == "jsonl"));
    rewrites(&transcripts.max_by_key(|it| it.metadata().and_then(|it| it.modified()).ok())?.path())
}
