#[cfg(any(target_os = "macos", test))]
mod darwin;
pub mod file;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
pub mod flavor;
pub mod job;
pub mod keeper;
#[cfg_attr(target_os = "linux", path = "keyring/linux.rs")]
#[cfg_attr(target_os = "macos", path = "keyring/macos.rs")]
pub mod keyring;
pub mod path;
pub mod process;
pub mod signal;
pub mod socket;
pub mod stdio;
pub mod tree;
pub mod tunnel;

pub mod user {
    pub const ROOT: u32 = 0;
    pub const HOME_VARIABLE: &str = "HOME";

    /// The user whose rights this process has.
    pub fn current() -> u32 {
        rustix::process::geteuid().as_raw()
    }

    /// Its login name or, if it has none, its number.
    #[expect(unsafe_code, reason = "only libc knows all the sources of users")]
    pub fn name(uid: u32) -> String {
        let (mut entry, mut texts) = (std::mem::MaybeUninit::uninit(), [0; 4096]);
        let mut found = std::ptr::null_mut();
        // SAFETY: `found` stays null or points to `entry`, whose name is a string in `texts`.
        let name = unsafe {
            libc::getpwuid_r(uid, entry.as_mut_ptr(), texts.as_mut_ptr(), texts.len(), &mut found);
            found.as_ref().map(|user| std::ffi::CStr::from_ptr(user.pw_name).to_string_lossy())
        };
        name.map_or_else(|| uid.to_string(), Into::into)
    }

    /// Gives up root's rights for good, for those of that user.
    #[expect(unsafe_code, reason = "only libc changes the user of all threads")]
    pub fn turn_into(uid: u32) -> std::io::Result<()> {
        // SAFETY: the entry is checked and used at once, and nothing else here looks one up.
        let done = unsafe {
            libc::getpwuid(uid).as_ref().is_some_and(|user| {
                libc::initgroups(user.pw_name, user.pw_gid as _) == 0
                    && libc::setgid(user.pw_gid) == 0
                    && libc::setuid(uid) == 0
            })
        };
        done.then_some(()).ok_or_else(|| std::io::Error::other(format!("cannot act as user {uid}")))
    }
}
