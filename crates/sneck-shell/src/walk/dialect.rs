//! The shells whose commands are read.

/// Which shell reads a text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Bash,
    /// dash and its kin.
    Posix,
    /// `sh`, which is either of those.
    Either,
    /// PowerShell on Linux or macOS, where `ls` and `rm` are programs.
    PowerShell,
    /// PowerShell of any version on Windows.
    WindowsPowerShell,
    Cmd,
}

impl Dialect {
    pub(crate) fn is_of_windows(self) -> bool {
        matches!(self, Self::WindowsPowerShell | Self::Cmd)
    }

    /// The one that reads a script of this name, if it is run from this one.
    pub(super) fn of_script(self, file: &str) -> Self {
        match file.rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase()).as_deref() {
            Some("ps1") if self.is_of_windows() => Self::WindowsPowerShell,
            Some("ps1") => Self::PowerShell,
            Some("bat" | "cmd") => Self::Cmd,
            Some("sh") if self.is_of_windows() || self == Self::PowerShell => Self::Either,
            _ => self,
        }
    }
}
