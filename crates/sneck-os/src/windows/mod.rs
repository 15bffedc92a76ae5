#![expect(unsafe_code, reason = "the standard library has no pipes, jobs or access lists")]

mod access;
pub mod file;
pub mod keeper;
pub mod keyring;
pub mod path;
pub mod process;
pub mod signal;
pub mod socket;
pub mod stdio;
pub mod tree;
mod win32;

pub mod flavor {
    use std::process::Command;

    /// The text goes by a variable, so that PowerShell never reads it as code.
    pub fn notifier(message: &str) -> Command {
        let show = "Add-Type -AssemblyName System.Windows.Forms, System.Drawing; \
            $icon = New-Object Windows.Forms.NotifyIcon; \
            $icon.Icon = [Drawing.SystemIcons]::Shield; $icon.Visible = $true; \
            $icon.ShowBalloonTip(10000, 'sneck', $env:SNECK_NOTICE, 'None'); \
            Start-Sleep 10; $icon.Dispose()";
        let mut command = Command::new(super::process::powershell());
        command.args(["-NoProfile", "-NonInteractive", "-Command", show]);
        super::process::detached_from_pipes(command.env("SNECK_NOTICE", message));
        command
    }
}

pub mod user {
    use std::io;

    use super::access::User;

    /// No account has this number.
    pub const ROOT: u32 = 0;
    pub const HOME_VARIABLE: &str = "USERPROFILE";

    /// The last part of the user's security identifier.
    pub fn current() -> u32 {
        User::current().map_or(u32::MAX, User::number)
    }

    /// Its login name or, for another user, its number.
    pub fn name(uid: u32) -> String {
        let own = User::current().ok().filter(|user| user.number() == uid);
        own.and_then(User::name).unwrap_or_else(|| uid.to_string())
    }

    pub fn turn_into(uid: u32) -> io::Result<()> {
        Err(io::Error::other(format!("cannot act as user {uid}")))
    }
}
