//! Tests of the real binary, in one program so that it is linked once.
// They read `/proc`, and use namespaces.
#![cfg(target_os = "linux")]
#![allow(
    clippy::string_slice,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

mod approvals;
mod channels;
mod contain;
mod docs;
mod faults;
mod flow;
mod gate;
mod grants;
mod hosts;
mod limits;
mod log;
mod policy;
mod relay;
mod releases;
mod remote;
mod router;
mod sandbox;
mod secret_store;
mod shell;
mod spans;
mod spend;
mod support;
mod undo;
mod web;

const SNECK: &str = env!("CARGO_BIN_EXE_sneck");
