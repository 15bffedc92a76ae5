//! The real server on a real PostgreSQL, with real and simulated machines.
#![cfg(target_os = "linux")]
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod dashboard;
mod faults;
mod fixture;
mod machine;
mod operating;
mod policy;
mod protocol;
#[allow(dead_code, unused_imports, reason = "these tests use a part")]
#[path = "../../../sneck/tests/e2e/support/mod.rs"]
mod support;
mod tampering;

use fixture::SNECK;
