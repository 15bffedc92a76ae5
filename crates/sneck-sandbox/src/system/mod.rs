//! A gate under an OS user of its own, where the agent's user cannot reach key, policy or log.

mod account;
mod install;
mod migrate;
mod platform;
mod verify;

pub use install::{Step, install, uninstall};
pub use verify::{Claim, Probe, verify};

fn ensure_root(command: &str) -> anyhow::Result<()> {
    let is_root = rustix::process::geteuid().is_root();
    anyhow::ensure!(is_root, "only root can do this: run `sudo sneck system {command}`");
    Ok(())
}
