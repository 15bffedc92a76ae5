//! Gives the main thread on Windows the 8 MiB of stack that it has elsewhere, and that the limits
//! on nested input count on.

use std::env;

const STACK_BYTES: u32 = 8 << 20;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match env::var("CARGO_CFG_TARGET_ENV").as_deref() {
        _ if env::var_os("CARGO_CFG_WINDOWS").is_none() => {}
        Ok("msvc") => println!("cargo::rustc-link-arg-bins=/STACK:{STACK_BYTES}"),
        _ => println!("cargo::rustc-link-arg-bins=-Wl,--stack,{STACK_BYTES}"),
    }
}
