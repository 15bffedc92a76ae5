//! A layout in Seatbelt's language.
//!
//! Of the rules that match, the last one holds, so parents come before their children. But a rule
//! on one operation, such as `file-read-data`, outranks every rule on its family, `file-read*`.

use std::path::Path;

use anyhow::{Context, Result};
use sneck_door::GateMode;
use sneck_os::socket::SHORT_FOLDERS;

use crate::layout::{Access, Layout};

const BASE: &str = include_str!("base.sb");

pub struct Profile<'a> {
    pub layout: &'a Layout,
    /// The sandbox's own, and the only place for its Unix sockets.
    pub temp: &'a Path,
    /// In `temp`: what the supervisor leaves for it.
    pub folder: &'a Path,
    /// The proxy's, and those of the machine's loopback that its list of hosts names.
    pub ports: &'a [u16],
    pub may_listen: bool,
    /// Without them, it still reaches the doors' socket in `folder`.
    pub has_unix_sockets: bool,
}

impl Profile<'_> {
    pub fn text(&self) -> Result<String> {
        let mut text = format!("{BASE}\n");
        for port in self.ports {
            text += &format!("(allow network-outbound (remote ip \"localhost:{port}\"))\n");
        }
        if self.may_listen {
            // Most servers bind to every address. Seatbelt's `localhost` is any of the machine's
            // but that one, so a narrower rule would keep nobody out.
            text += "(allow network-bind (local ip \"*:*\"))\n\
                     (allow network-inbound (local ip \"localhost:*\"))\n";
        }
        let sockets = quoted(if self.has_unix_sockets { self.temp } else { self.folder })?;
        text += &format!(
            "(allow system-socket (socket-domain AF_UNIX))\n\
             (allow network-bind network-inbound (local unix-socket (subpath {sockets})))\n\
             (allow network-outbound (remote unix-socket (subpath {sockets})))\n"
        );
        for (path, access) in &self.layout.places {
            text += &rule(path, *access)?;
            if *access != Access::Write && self.layout.is_in_writable(path) {
                text += &in_any_case(path)?;
            }
        }
        // A shared temporary folder holds other sandboxes' own, and where xcrun finds its programs.
        let others = SHORT_FOLDERS.replace('.', "[.]");
        text += &format!(
            "(deny file-read* file-write* (regex #\"^/private/tmp/{others}\"))\n\
             (deny file-write* (regex #\"/xcrun_db$\"))\n"
        );
        text += &rule(self.temp, Access::Write)?;
        text += &rule(self.folder, Access::Read)?;
        let mark = quoted(GateMode::SEATBELT_MARK.as_ref())?;
        Ok(text + &format!("(deny file-read-metadata (literal {mark}))\n"))
    }
}

fn rule(path: &Path, access: Access) -> Result<String> {
    let path = quoted(path)?;
    Ok(match access {
        Access::Read | Access::Setting => {
            format!("(allow file-read* (subpath {path}))\n(deny file-write* (subpath {path}))\n")
        }
        Access::Write => format!(
            "(allow file-read* file-write* (subpath {path}))\n(deny file-write-unlink (literal {path}))\n"
        ),
        Access::Masked | Access::Hidden | Access::Temp | Access::Barred => format!(
            "(deny file-read* file-write* (subpath {path}))\n(allow file-read-metadata (literal {path}))\n"
        ),
    })
}

/// A guarded name that is not there yet could be made as `.CLAUDE`, and found as `.claude`.
fn in_any_case(path: &Path) -> Result<String> {
    let folder = path.ancestors().find(|it| it.symlink_metadata().is_ok()).unwrap_or(path);
    let missing = path.strip_prefix(folder)?.to_string_lossy();
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "/._- ".contains(it);
    if missing.is_empty() || !missing.chars().all(is_plain) {
        return Ok(String::new());
    }
    let either = |it: char| match it {
        _ if it.is_ascii_alphabetic() => {
            format!("[{}{}]", it.to_ascii_lowercase(), it.to_ascii_uppercase())
        }
        '.' => "[.]".into(),
        _ => it.into(),
    };
    let above = "/[^/]+".repeat(folder.iter().skip(1).count());
    let (folder, names) = (quoted(folder)?, String::from_iter(missing.chars().map(either)));
    Ok(format!(
        "(deny file-write* (require-all (subpath {folder}) (regex #\"^{above}/{names}(/.*)?$\")))\n"
    ))
}

fn quoted(path: &Path) -> Result<String> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    let text = text.with_context(|| format!("a sandbox profile cannot name {path:?}"))?;
    Ok(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(layout: &Layout) -> Profile<'_> {
        let (temp, folder) = ("/private/tmp/own".as_ref(), "/private/tmp/own/given".as_ref());
        Profile { layout, temp, folder, ports: &[4321], may_listen: true, has_unix_sockets: true }
    }

    fn text(places: &[(&str, Access)]) -> Result<String> {
        let places = places.iter().map(|(path, access)| (path.into(), *access)).collect();
        open(&Layout { places, ..Layout::default() }).text()
    }

    #[test]
    fn certificates_can_be_checked_but_the_keychain_and_other_applications_are_not_reached() {
        let names = BASE.split("(global-name \"com.apple.").skip(1);
        let services = Vec::from_iter(names.filter_map(|it| it.split('"').next()));
        for needed in ["trustd.agent", "TrustEvaluationAgent", "SystemConfiguration.configd"] {
            assert!(services.contains(&needed), "{needed}");
        }
        for closed in ["security", "secd", "pasteboard", "coreservices", "lsd", "dns"] {
            assert!(!services.iter().any(|it| it.to_lowercase().contains(closed)), "{closed}");
        }
    }

    #[test]
    fn listening_and_unix_sockets_can_be_taken_away() {
        let layout = Layout::default();
        let closed = Profile { may_listen: false, has_unix_sockets: false, ..open(&layout) };
        let text = closed.text().unwrap();
        let rules = Vec::from_iter(text.lines().filter(|it| it.starts_with("(allow network")));
        assert_eq!(rules.len(), 3);
        assert!(
            rules[1..].iter().all(|it| it.ends_with(r#"(subpath "/private/tmp/own/given")))"#))
        );
    }

    #[test]
    fn nothing_is_allowed_but_the_proxy_and_the_layout_in_order() {
        let places = [("/usr/bin", Access::Read), ("/usr", Access::Write), ("/a", Access::Barred)];
        let text = text(&places).unwrap();
        assert!(text.starts_with("(version 1)\n(deny default)\n"));
        assert_eq!(text.matches('(').count(), text.matches(')').count());
        for open in ["(allow network", "(allow mach-lookup)", "(allow sysctl-read)"] {
            assert!(!BASE.contains(open), "{open}");
        }
        assert_eq!(
            text.strip_prefix(BASE).unwrap(),
            r#"
(allow network-outbound (remote ip "localhost:4321"))
(allow network-bind (local ip "*:*"))
(allow network-inbound (local ip "localhost:*"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local unix-socket (subpath "/private/tmp/own")))
(allow network-outbound (remote unix-socket (subpath "/private/tmp/own")))
(deny file-read* file-write* (subpath "/a"))
(allow file-read-metadata (literal "/a"))
(allow file-read* file-write* (subpath "/usr"))
(deny file-write-unlink (literal "/usr"))
(allow file-read* (subpath "/usr/bin"))
(deny file-write* (subpath "/usr/bin"))
(deny file-read* file-write* (regex #"^/private/tmp/[.]sneck-"))
(deny file-write* (regex #"/xcrun_db$"))
(allow file-read* file-write* (subpath "/private/tmp/own"))
(deny file-write-unlink (literal "/private/tmp/own"))
(allow file-read* (subpath "/private/tmp/own/given"))
(deny file-write* (subpath "/private/tmp/own/given"))
(deny file-read-metadata (literal "/private/var/empty"))
"#
        );
    }

    #[test]
    fn a_guarded_name_cannot_be_made_in_another_case() {
        let text = text(&[("/usr", Access::Write), ("/usr/.a/b1", Access::Setting)]).unwrap();
        let rule = r#"(require-all (subpath "/usr") (regex #"^/[^/]+/[.][aA]/[bB]1(/.*)?$"))"#;
        assert!(text.contains(rule), "{text}");
    }

    #[test]
    fn a_folders_name_stays_text() {
        let hostile = text(&[(r#"/a\"))(allow default)"#, Access::Write)]).unwrap();
        assert!(hostile.contains(r#"(subpath "/a\\\"))(allow default)"))"#));
        assert!(text(&[("/a\nb", Access::Write)]).is_err());
    }
}
