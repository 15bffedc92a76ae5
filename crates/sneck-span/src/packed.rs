//! The large parts of what the index keeps of a file.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::sync::Arc;

use crate::SpanError;

/// Packed numbers. One selection needs few of them, so those of a saved index stay on disk.
pub struct PackedNumbers(Storage);

enum Storage {
    Memory(Box<[u8]>),
    Disk { saved: Arc<Saved>, start: u64, length: usize },
}

/// It stays readable when a newer index takes its name.
pub(crate) struct Saved {
    pub file: File,
    pub name: String,
}

impl PackedNumbers {
    pub(crate) fn new(bytes: impl Into<Box<[u8]>>) -> Self {
        Self(Storage::Memory(bytes.into()))
    }

    pub(crate) fn on_disk(saved: &Arc<Saved>, start: u64, length: usize) -> Self {
        Self(Storage::Disk { saved: Arc::clone(saved), start, length })
    }

    pub(crate) fn length(&self) -> usize {
        match &self.0 {
            Storage::Memory(bytes) => bytes.len(),
            Storage::Disk { length, .. } => *length,
        }
    }

    pub fn read(&self) -> Result<Cow<'_, [u8]>, SpanError> {
        match &self.0 {
            Storage::Memory(bytes) => Ok(Cow::Borrowed(bytes)),
            Storage::Disk { saved, start, length } => {
                let mut bytes = vec![0; *length];
                let failed = |cause: io::Error| SpanError::File { path: saved.name.clone(), cause };
                sneck_os::file::read_exact_at(&saved.file, &mut bytes, *start).map_err(failed)?;
                Ok(bytes.into())
            }
        }
    }
}
