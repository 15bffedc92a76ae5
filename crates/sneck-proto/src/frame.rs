//! A frame is a JSON header and a body. The body carries arguments and results as the JSON text
//! that they arrived in, so a door never has to decode or re-encode them.

use std::io::{self, IoSlice, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The largest message that an agent or a server may send.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

pub fn write_frame(out: &mut impl Write, header: &impl Serialize, body: &str) -> io::Result<()> {
    let header = serde_json::to_vec(header)?;
    let lengths = [frame_length(header.len())?, frame_length(body.len())?].map(u32::to_le_bytes);
    write_parts(out, [lengths.as_flattened(), &header, body.as_bytes()])
}

/// Writes the parts as one, without copying them, so that the reader is woken once.
pub fn write_parts<const N: usize>(out: &mut impl Write, parts: [&[u8]; N]) -> io::Result<()> {
    let mut parts = parts.map(IoSlice::new);
    let mut unwritten = parts.as_mut_slice();
    while !unwritten.is_empty() {
        match out.write_vectored(unwritten) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut unwritten, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

pub fn read_frame<H: DeserializeOwned>(input: &mut impl Read) -> io::Result<(H, String)> {
    let mut lengths = [[0; 4]; 2];
    input.read_exact(lengths.as_flattened_mut())?;
    let [header, body] = lengths.map(|bytes| u32::from_le_bytes(bytes) as usize);
    let (header, body) = (read_part(input, header)?, read_part(input, body)?);
    let body = String::from_utf8(body).map_err(|_| io::Error::from(io::ErrorKind::InvalidData))?;
    Ok((serde_json::from_slice(&header)?, body))
}

fn read_part(input: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    frame_length(length)?;
    let mut bytes = vec![0; length];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn frame_length(length: usize) -> io::Result<u32> {
    u32::try_from(length).ok().filter(|_| length <= MAX_MESSAGE_BYTES).ok_or_else(|| {
        io::Error::new(io::ErrorKind::InvalidData, "the message is over the limit of 64 MiB")
    })
}
