//! Programs that fetch files or open connections.

use sneck_core::{EffectKind, Tag};

use crate::programs::Invocation;
use crate::value::{Argument, Piece, Taint, Value};
use crate::walk::{PathAccess, Walker};

const SHELLS: &str = "sh bash zsh dash ksh ash csh tcsh fish shell SHELL python perl ruby php node cmd pwsh powershell";

/// The file that a download is saved as if no name is given.
fn saved_as(url: &Argument, directory: Option<&Argument>) -> Argument {
    let mut path = directory.map_or_else(|| Value::text("."), |directory| directory.value.clone());
    path.push_text("/");
    let spelled = url.value.spelled("\0");
    let name =
        spelled.split(['?', '#']).next().unwrap_or_default().rsplit('/').next().unwrap_or_default();
    path.push(if name.contains('\0') { Piece::Token } else { Piece::Text(name.to_owned()) });
    path.push_text(if name.is_empty() { "index.html" } else { "" });
    url.with(path)
}

impl Walker<'_> {
    pub(super) fn curl(&mut self, call: &Invocation) {
        let directory = call.value(&["--output-dir"]);
        if call.has(&["-O", "--remote-name", "--remote-name-all"]) {
            for url in call.operands.iter().chain(call.values(&["--url"])) {
                self.remember_download(&saved_as(url, directory));
            }
        }
        directory.into_iter().for_each(|directory| self.enter(directory));
        for file in call.values(&["-o", "--output"]).filter(|file| !file.is("-")) {
            self.remember_download(file);
        }
    }

    pub(super) fn wget(&mut self, call: &Invocation) {
        if !call.has(&["-O", "--output-document", "--spider"]) {
            let directory = call.value(&["-P", "--directory-prefix"]);
            call.operands.iter().for_each(|url| self.remember_download(&saved_as(url, directory)));
        }
    }

    pub(super) fn clone_repository(&mut self, call: &Invocation) {
        let directory = match call.operands.as_slice() {
            [] => return,
            [url] => url.with_text(saved_as(url, None).text.trim_end_matches(".git")),
            [_, directory, ..] => directory.clone(),
        };
        self.access(&directory, PathAccess::WRITE);
        self.mark_foreign(&directory);
    }

    /// `nc`, `socat` and their kin join a connection to their input, or to a program.
    pub(super) fn socket(&mut self, call: &Invocation) {
        let addresses = || call.operands.iter().map(|operand| operand.text.to_ascii_lowercase());
        let is_any =
            |address: &String, kinds: &[&str]| kinds.iter().any(|kind| address.starts_with(kind));
        let is_networked = addresses().any(|address| {
            is_any(&address, &["tcp", "udp", "openssl", "ssl", "sctp", "socks", "proxy"])
        });
        let programs = addresses()
            .filter(|address| is_networked && is_any(address, &["exec:", "system:", "shell"]));
        let options = call
            .values(&["-e", "-c", "--exec", "--sh-exec"])
            .map(|program| program.text.to_string());
        let is_shell = |program: String| {
            program
                .split(|next: char| !next.is_alphabetic())
                .any(|word| SHELLS.split(' ').any(|shell| shell == word))
        };
        if programs.chain(options).any(is_shell) || self.input.origin == Taint::Shell {
            self.flag_command(EffectKind::Exec, Tag::RemoteShell);
        }
    }
}
