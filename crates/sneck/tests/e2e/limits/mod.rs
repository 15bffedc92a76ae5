//! Each limit of `docs/limits.md`, from both sides, with memory and processor time capped.

mod files;
mod http;
mod judging;
mod messages;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// The text, with spaces in place of its `PAD` to make it `bytes` long.
fn padded(text: impl ToString, bytes: usize) -> String {
    let text = text.to_string();
    text.replacen("PAD", &" ".repeat(bytes + "PAD".len() - text.len()), 1)
}
