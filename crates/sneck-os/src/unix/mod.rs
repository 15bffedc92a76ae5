pub mod file;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
pub mod flavor;
pub mod job;
pub mod keeper;
pub mod path;
pub mod process;
pub mod signal;
pub mod socket;
pub mod stdio;
pub mod tunnel;

pub mod user {
    pub const ROOT: u32 = 0;

    /// The user whose rights this process has.
    pub fn current() -> u32 {
        rustix::process::geteuid().as_raw()
    }
}
