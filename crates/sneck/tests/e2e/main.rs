//! Tests of the real binary, in one program so that it is linked once.
//!
//! Those that read `/proc`, or use namespaces or Linux's own programs, are marked for Linux.
//! Those that need a shell, git or other programs of Unix's are marked for Unix.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]
#![allow(
    clippy::string_slice,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

mod approvals;
mod channels;
#[cfg(unix)]
mod contain;
#[cfg(unix)]
mod docs;
#[cfg(target_os = "linux")]
mod faults;
mod flow;
mod gate;
#[cfg(unix)]
mod grants;
mod hosts;
#[cfg(target_os = "linux")]
mod limits;
mod log;
mod policy;
mod recovery;
mod relay;
#[cfg(unix)]
mod releases;
mod remote;
mod router;
#[cfg(target_os = "linux")]
mod sandbox;
mod secret_store;
mod shell;
mod spans;
mod spend;
mod support;
#[cfg(unix)]
mod undo;
mod web;
#[cfg(windows)]
mod windows;

const SNECK: &str = env!("CARGO_BIN_EXE_sneck");
