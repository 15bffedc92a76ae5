//! The policy's `undo`.

use sneck_core::undo::{Limits, parse_size};

use super::Loader;
use crate::settings::UndoSettings;
use crate::syntax::WrittenUndo;
use crate::yaml::{Switch, Text};

impl Loader<'_> {
    pub(super) fn undo(&mut self, written: Switch<WrittenUndo>) -> UndoSettings {
        let written = match written {
            Switch::Off => return UndoSettings { is_off: true, ..UndoSettings::default() },
            Switch::Set(written) => written,
            Switch::On => return UndoSettings::default(),
        };
        let mut read = |text: Option<Text>, parse: fn(&str) -> Option<u64>, advice: &str| {
            let text = text?;
            let value = parse(&text.value.trim().to_ascii_lowercase()).filter(|value| *value > 0);
            self.note(&text, value.ok_or_else(|| advice.to_owned()))
        };
        let (usual, size) = (Limits::default(), "write a size such as `500MB` or `5GB`");
        let keep = read(written.keep, seconds, "write an age such as `14d`, `12h` or `2w`");
        let max_size = read(written.max_size, parse_size, size).unwrap_or(usual.max_size);
        let max_file =
            read(written.max_file, parse_size, size).unwrap_or(usual.max_file).min(max_size);
        let mut skip = Vec::new();
        for path in written.skip.unwrap_or_default().0.value {
            let is_plain = !path.value.contains(['*', '?']) && !path.value.starts_with('~');
            let advice = "write a path with no wildcard: absolute, or from the top of the project";
            let plain = is_plain.then(|| path.value.trim().to_owned()).ok_or_else(|| advice.into());
            skip.extend(self.note(&path, plain));
        }
        let keep_seconds = keep.unwrap_or(usual.keep_seconds);
        UndoSettings { is_off: false, limits: Limits { keep_seconds, max_size, max_file, skip } }
    }
}

fn seconds(text: &str) -> Option<u64> {
    let epoch = jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(jiff::tz::TimeZone::UTC);
    let end = epoch.checked_add(text.parse::<jiff::Span>().ok()?).ok()?;
    end.timestamp().as_second().try_into().ok()
}
