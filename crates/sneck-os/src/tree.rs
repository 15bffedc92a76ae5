//! What saving and restoring a tree of files needs. Nothing here follows a final link.

pub use crate::system::tree::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Folder,
    File,
    Link,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub kind: Kind,
    pub mode: u32,
    pub size: u64,
    pub changed_ns: u64,
    /// Differs once the file was changed or replaced.
    pub stamp: u64,
}

pub(crate) fn mixed(parts: [u64; 5]) -> u64 {
    let mix =
        |sum: u64, part: u64| (sum ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    parts.into_iter().fold(0, mix)
}
