//! A list of texts as one zstd frame, so that what they repeat is stored once.

use std::ops::Range;

use zstd::bulk::Compressor;
use zstd::zstd_safe::CParameter;

use crate::LogError;
use crate::error::malformed;

/// Higher levels take six times as long, and save a thirtieth.
const LEVEL: i32 = 12;
/// A file that is read again is found anywhere in the same pack.
const WINDOW_LOG: u32 = 25;
/// A frame that claims more is not ours.
const MOST_BYTES: u64 = 256 << 20;

/// Each item follows its length, as 4 little-endian bytes.
#[derive(Default)]
pub struct Column {
    bytes: Vec<u8>,
    items: Vec<Range<usize>>,
}

impl Column {
    /// Adds one item, made of these parts.
    pub fn push(&mut self, parts: &[&[u8]]) {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        self.bytes.extend((length as u32).to_le_bytes());
        self.items.push(self.bytes.len()..self.bytes.len() + length);
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
    }

    pub fn get(&self, index: usize) -> Option<&[u8]> {
        self.bytes.get(self.items.get(index)?.clone())
    }

    pub fn items(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.items.len()).filter_map(|index| self.get(index))
    }

    pub fn count(&self) -> usize {
        self.items.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn compress(&self) -> Result<Vec<u8>, LogError> {
        let mut compressor = Compressor::new(LEVEL)?;
        compressor.set_parameter(CParameter::WindowLog(WINDOW_LOG))?;
        compressor.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
        compressor.set_parameter(CParameter::ChecksumFlag(true))?;
        Ok(compressor.compress(&self.bytes)?)
    }

    pub fn decompress(frame: &[u8]) -> Result<Self, LogError> {
        let read = || {
            let size = zstd::zstd_safe::get_frame_content_size(frame).ok()?;
            let size = size.filter(|size| *size <= MOST_BYTES)?;
            let bytes = zstd::bulk::decompress(frame, size as usize).ok()?;
            let (mut items, mut at) = (Vec::new(), 0);
            while at < bytes.len() {
                let start = at + 4;
                at = start + u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize;
                items.push(start..at);
            }
            (at == bytes.len()).then_some(Self { bytes, items })
        };
        read().ok_or_else(|| malformed("compressed data is damaged"))
    }
}
