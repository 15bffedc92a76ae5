//! Users, and access lists that admit only one.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use windows_sys::Win32::Foundation::{HANDLE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, EqualSid, GetFileSecurityW, GetKernelObjectSecurity,
    GetSecurityDescriptorOwner, GetTokenInformation, LookupAccountSidW, OWNER_SECURITY_INFORMATION,
    PSID, SECURITY_ATTRIBUTES, SetFileSecurityW, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::win32::{check, owned, wide, wide_path};

/// A `TOKEN_USER`, which points to the identifier behind it, and that identifier's text.
pub struct User(Box<[usize; 32]>, String);

impl User {
    pub fn current() -> io::Result<&'static Self> {
        // SAFETY: it gives a constant.
        static OWN: LazyLock<Option<User>> =
            LazyLock::new(|| User::of(unsafe { GetCurrentProcess() }).ok());
        OWN.as_ref().ok_or_else(|| io::Error::other("this process's user is not known"))
    }

    pub fn of(process: HANDLE) -> io::Result<Self> {
        let (mut user, mut token) = (Self(Box::new([0; 32]), String::new()), null_mut());
        let (bytes, mut used, mut text) = (size_of_val(&*user.0) as u32, 0, null_mut());
        // SAFETY: the buffer has that size, and `text` ends with a zero and is freed once.
        unsafe {
            check(OpenProcessToken(process, TOKEN_QUERY, &mut token))?;
            let (token, buffer) = (owned(token)?, user.0.as_mut_ptr().cast());
            check(GetTokenInformation(token.as_raw_handle(), TokenUser, buffer, bytes, &mut used))?;
            check(ConvertSidToStringSidW(user.sid(), &mut text))?;
            let units = (0..).map(|at| *text.add(at)).take_while(|unit| *unit != 0);
            user.1 = String::from_utf16_lossy(&Vec::from_iter(units));
            LocalFree(text.cast());
        }
        Ok(user)
    }

    fn sid(&self) -> PSID {
        // SAFETY: `of` has filled the buffer, which is aligned for pointers and never moves.
        unsafe { (*self.0.as_ptr().cast::<TOKEN_USER>()).User.Sid }
    }

    pub fn number(&self) -> u32 {
        self.1.rsplit('-').next().and_then(|last| last.parse().ok()).unwrap_or(u32::MAX)
    }

    pub fn name(&self) -> Option<String> {
        let (mut name, mut domain) = ([0; 257], [0; 257]);
        let (mut length, mut domain_length, mut kind) = (257, 257, 0);
        // SAFETY: the buffers have those lengths.
        let found = unsafe {
            let (name, domain) = (name.as_mut_ptr(), domain.as_mut_ptr());
            let sid = self.sid();
            LookupAccountSidW(null(), sid, name, &mut length, domain, &mut domain_length, &mut kind)
        };
        check(found).ok()?;
        String::from_utf16(name.get(..length as usize)?).ok()
    }

    /// No other user can make an object that this one owns.
    pub fn owns(&self, object: &OwnedHandle) -> io::Result<bool> {
        let (mut buffer, mut owner, mut used, mut is_default) = ([0_usize; 64], null_mut(), 0, 0);
        let (bytes, descriptor) = (size_of_val(&buffer) as u32, buffer.as_mut_ptr().cast());
        let (object, part) = (object.as_raw_handle(), OWNER_SECURITY_INFORMATION);
        // SAFETY: the buffer has that size, and `owner` is null or points into it.
        unsafe {
            check(GetKernelObjectSecurity(object, part, descriptor, bytes, &mut used))?;
            check(GetSecurityDescriptorOwner(descriptor, &mut owner, &mut is_default))?;
            Ok(!owner.is_null() && EqualSid(owner, self.sid()) != 0)
        }
    }
}

/// Makes a new object this user's alone, and for a folder all that is later made in it.
pub struct OwnerOnly(pub SECURITY_ATTRIBUTES);

impl OwnerOnly {
    pub fn new(is_folder: bool) -> io::Result<Self> {
        let (sid, passed_on) = (&User::current()?.1, if is_folder { "OICI" } else { "" });
        let (text, mut made) = (wide(format!("O:{sid}D:P(A;{passed_on};FA;;;{sid})")), null_mut());
        // SAFETY: the text ends with a zero.
        check(unsafe {
            let convert = ConvertStringSecurityDescriptorToSecurityDescriptorW;
            convert(text.as_ptr(), SDDL_REVISION_1, &mut made, null_mut())
        })?;
        let length = size_of::<SECURITY_ATTRIBUTES>() as u32;
        Ok(Self(SECURITY_ATTRIBUTES {
            nLength: length,
            lpSecurityDescriptor: made,
            bInheritHandle: 0,
        }))
    }
}

impl Drop for OwnerOnly {
    fn drop(&mut self) {
        // SAFETY: the system allocated it for this value alone.
        unsafe { LocalFree(self.0.lpSecurityDescriptor) };
    }
}

/// Gives `to` the access list of `from`, if the file system has such lists.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    // No list is longer than 64 KiB.
    let (mut buffer, mut used, part) = (vec![0_u64; 8200], 0, DACL_SECURITY_INFORMATION);
    let (bytes, descriptor) = (size_of_val(buffer.as_slice()) as u32, buffer.as_mut_ptr().cast());
    let (from, to) = (wide_path(from)?, wide_path(to)?);
    // SAFETY: the buffer has that size, and the paths end with a zero.
    unsafe {
        if GetFileSecurityW(from.as_ptr(), part, descriptor, bytes, &mut used) == 0 {
            return Ok(());
        }
        check(SetFileSecurityW(to.as_ptr(), part, descriptor))
    }
}
