//! The macOS sandbox: a Seatbelt profile, run by `sandbox-exec`.

use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use rustix::process::{self, Pid, Signal, WaitOptions};
use sneck_door::GateMode;

use crate::Launch;
use crate::egress::Proxy;
use crate::environment;
use crate::layout::{Access, Layout};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
const BASE: &str = include_str!("seatbelt.sb");

pub(crate) fn run(mut launch: Launch) -> Result<ExitStatus> {
    ensure!(
        Path::new(SANDBOX_EXEC).exists(),
        "the sandbox needs {SANDBOX_EXEC}, so nothing has run"
    );
    // Short, because a socket's whole path must fit in about 100 bytes.
    let own_temp = tempfile::Builder::new().prefix("sneck-").tempdir_in("/tmp")?;
    let temp = launch.sandbox.temp.as_deref().unwrap_or(own_temp.path()).canonicalize()?;
    let folder = sneck_os::path::sandbox_folder(&temp);
    std::fs::create_dir_all(&folder)?;
    launch.judge.lender.iter().try_for_each(|lender| lender.write_bundle(&folder))?;
    if let Some(doors) = launch.doors.take() {
        doors.serve(UnixListener::bind(folder.join(GateMode::SANDBOX_DOOR[0]))?.into())?;
    }
    launch.variables.extend(masked_copies(&launch.layout, &folder)?);
    launch.layout.places.extend([(temp.clone(), Access::Write), (folder, Access::Read)]);

    // Loopback is the whole machine's here, so the proxy wants a token.
    let (listener, token) =
        (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, hex::encode(sneck_core::random::<16>()?));
    let address = listener.local_addr()?;
    let mut command = Command::new(SANDBOX_EXEC);
    command.arg("-p").arg(profile(&launch.layout, address.port(), &temp)?);
    command.arg("--").arg(launch.program).args(launch.arguments);
    let child = match environment::start(
        command,
        &launch,
        &format!("http://sneck:{token}@{address}"),
        &temp,
    ) {
        Ok(child) => Pid::from_child(&child),
        Err(code) => return Ok(ExitStatus::from_raw(i32::from(code) << 8)),
    };
    sneck_os::stdio::release()?;
    let credentials = base64::prelude::BASE64_STANDARD.encode(format!("sneck:{token}"));
    let authorization = Some(format!("Basic {credentials}"));
    Proxy { judge: launch.judge, authorization, inward: Box::new(|_| None) }
        .serve(listener.into())?;
    sneck_os::job::forward_signals(move |number| {
        let _maybe_gone = Signal::from_named_raw(number).map(|it| process::kill_process(child, it));
    })?;
    loop {
        match rustix::io::retry_on_intr(|| process::waitpid(Some(child), WaitOptions::UNTRACED))? {
            Some((_, status)) if !status.stopped() => {
                return Ok(ExitStatus::from_raw(status.as_raw()));
            }
            _ => sneck_os::job::stop_too(),
        }
    }
}

/// Nothing can be put in a file's place here, so a variable leads its program to the copy.
fn masked_copies(layout: &Layout, folder: &Path) -> Result<Vec<(&'static str, OsString)>> {
    let mut variables = Vec::new();
    for (index, (path, text)) in layout.masked.iter().enumerate() {
        let copy = folder.join(format!("masked-{index}"));
        std::fs::write(&copy, text)?;
        let leads_there = |it: &&sneck_catalog::Variable| {
            path.ends_with(it.moves.trim_start_matches("~/"))
                && it.places(copy.as_ref()) == [copy.clone()]
        };
        variables.extend(
            sneck_catalog::variables().filter(leads_there).map(|it| (it.name, copy.clone().into())),
        );
    }
    Ok(variables)
}

/// Of the rules that match, the last one holds, so parents come before their children.
fn profile(layout: &Layout, proxy_port: u16, temp: &Path) -> Result<String> {
    let temp = quoted(temp)?;
    let mut text = format!(
        "{BASE}\n(allow network-outbound (remote tcp \"localhost:{proxy_port}\"))\n\
         (allow network-bind (local unix-socket (subpath {temp})))\n\
         (allow network-outbound (remote unix-socket (subpath {temp})))\n"
    );
    for (path, access) in &layout.places {
        let path = quoted(path)?;
        text += &match access {
            Access::Read | Access::Setting => format!(
                "(allow file-read* (subpath {path}))\n(deny file-write* (subpath {path}))\n"
            ),
            Access::Write => format!(
                "(allow file-read* file-write* (subpath {path}))\n(deny file-write-unlink (literal {path}))\n"
            ),
            Access::Masked | Access::Hidden | Access::Temp => format!(
                "(deny file-read* file-write* (subpath {path}))\n(allow file-read-metadata (literal {path}))\n"
            ),
            Access::Barred => format!("(deny file-read* file-write* (subpath {path}))\n"),
        };
    }
    Ok(text)
}

fn quoted(path: &Path) -> Result<String> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    let text = text.with_context(|| format!("a sandbox profile cannot name {path:?}"))?;
    Ok(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(places: &[(&str, Access)]) -> Result<String> {
        let places = places.iter().map(|(path, access)| (path.into(), *access)).collect();
        profile(&Layout { places, ..Layout::default() }, 4321, Path::new("/private/tmp/own"))
    }

    #[test]
    fn nothing_is_allowed_but_the_proxy_and_the_layout_in_order() {
        let text = text(&[
            ("/Users/a/app/.git/hooks", Access::Read),
            ("/Users/a/app", Access::Write),
            ("/Users/a/.ssh", Access::Hidden),
            ("/Users/a/.sneck", Access::Barred),
        ])
        .unwrap();
        assert!(text.starts_with("(version 1)\n(deny default)\n"));
        assert!(!BASE.contains("(allow network") && !BASE.contains("(allow mach-lookup)"));
        assert_eq!(
            text.strip_prefix(BASE).unwrap(),
            r#"
(allow network-outbound (remote tcp "localhost:4321"))
(allow network-bind (local unix-socket (subpath "/private/tmp/own")))
(allow network-outbound (remote unix-socket (subpath "/private/tmp/own")))
(deny file-read* file-write* (subpath "/Users/a/.sneck"))
(deny file-read* file-write* (subpath "/Users/a/.ssh"))
(allow file-read-metadata (literal "/Users/a/.ssh"))
(allow file-read* file-write* (subpath "/Users/a/app"))
(deny file-write-unlink (literal "/Users/a/app"))
(allow file-read* (subpath "/Users/a/app/.git/hooks"))
(deny file-write* (subpath "/Users/a/app/.git/hooks"))
"#
        );
    }

    #[test]
    fn npm_is_led_to_its_masked_settings() {
        let masked = [("/Users/a/.npmrc".into(), "registry=x".into())].into();
        let folder = tempfile::tempdir().unwrap();
        let variables =
            masked_copies(&Layout { masked, ..Layout::default() }, folder.path()).unwrap();
        let (_, copy) =
            variables.iter().find(|(name, _)| *name == "npm_config_userconfig").unwrap();
        assert_eq!(std::fs::read_to_string(copy).unwrap(), "registry=x");
    }

    #[test]
    fn a_folders_name_stays_text() {
        let hostile = text(&[(r#"/a\"))(allow default)"#, Access::Write)]).unwrap();
        assert!(hostile.contains(r#"(subpath "/a\\\"))(allow default)"))"#));
        assert!(text(&[("/a\nb", Access::Write)]).is_err());
    }
}
