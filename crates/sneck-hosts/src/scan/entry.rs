//! What can be seen in a server's entry without starting it.

use sneck_core::System;

use super::{BROAD, ConfigLine, REMOTE, SECRET, ScanFinding, UNGUARDED, UNPINNED};
use crate::document::{Document, Node};
use crate::servers::ServerEntry;
use crate::shown::{self, is_secret};

/// The words that fetch and run a package, and the options that name it if no operand does.
const RUNNERS: [(&[&str], &[&str]); 9] = [
    (&["npx"], &["-p", "--package"]),
    (&["bunx"], &["-p", "--package"]),
    (&["pnpx"], &["--package"]),
    (&["npm", "exec"], &["--package"]),
    (&["pnpm", "dlx"], &["--package"]),
    (&["yarn", "dlx"], &["-p", "--package"]),
    (&["uvx"], &["--from"]),
    (&["uv", "tool", "run"], &["--from"]),
    (&["pipx", "run"], &["--spec"]),
];
const RUNNER_OPTIONS_WITH_VALUE: [&str; 10] = [
    "--python",
    "-p",
    "--with",
    "--index",
    "--index-url",
    "--registry",
    "--directory",
    "--cache",
    "--env-file",
    "--prefix",
];
const CONTAINER_SWITCHES: [&str; 9] = [
    "--rm",
    "--init",
    "--interactive",
    "--tty",
    "--detach",
    "--privileged",
    "--read-only",
    "--quiet",
    "--publish-all",
];

pub fn check(
    document: &Document,
    server: &ServerEntry,
    place: &ConfigLine,
    home: &str,
) -> Vec<ScanFinding> {
    let mut findings = Vec::new();
    let command = server.command();
    let [name, file] = [server.name(), &place.file.to_string_lossy()].map(sneck_door::as_typed);
    let register = format!("sneck{home} register --server {name} --config {file}");
    let mend = format!("run `{register}`");
    if let Some(url) = server.url() {
        let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        let host = authority.rsplit('@').next().unwrap_or_default();
        let is_local = ["localhost", "127.0.0.1", "[::1]"].iter().any(|local| {
            host.strip_prefix(local).is_some_and(|port| port.is_empty() || port.starts_with(':'))
        });
        let clear = if scheme == "http" && !is_local { ", unencrypted" } else { "" };
        let message = format!(
            "it is reached directly at {host}{clear}, so its tools are not pinned: {}",
            server.remote_obstacle().unwrap_or(mend)
        );
        findings.push(place.finding(REMOTE, message));
    } else if server.guard().is_none() && !server.is_disabled() {
        let message = format!("it runs without sneck: {}", server.obstacle().unwrap_or(&mend));
        findings.push(place.finding(UNGUARDED, message));
    }
    if let Some(package) = unpinned(&command) {
        let package = shown::command(&[package]);
        let message = format!("`{package}` may be other code at each start: name an exact version");
        findings.push(place.finding(UNPINNED, message));
    }
    let user_home = std::env::home_dir().unwrap_or_default();
    let is_everything = |word: &&String| {
        // A mount's target follows a colon, but not the one after a drive's letter.
        let drive = if System::Windows.is_absolute(word) && !word.starts_with('/') { 2 } else { 0 };
        let end = word.match_indices(':').map(|(at, _)| at).find(|at| *at >= drive);
        let path = end.and_then(|end| word.get(..end)).unwrap_or(word);
        ["/", "~", "~/", "$HOME", "${HOME}", "${userHome}", "%USERPROFILE%"].contains(&path)
            || matches!(path.get(1..), Some(r":\" | ":/"))
            || !path.is_empty() && user_home == std::path::Path::new(path)
    };
    if let Some(directory) = command.iter().skip(1).find(is_everything) {
        let message = format!("it is given all of `{directory}`: name just the folders it needs");
        findings.push(place.finding(BROAD, message));
    }
    let mut secrets = Vec::new();
    find_secrets(server.entry, &mut secrets);
    // These only name one.
    let bindings = Vec::from_iter(server.bindings().iter().map(ToString::to_string));
    let is_binding =
        |word: &str| bindings.iter().any(|it| it == word.trim_start_matches("--secret="));
    secrets.retain(|(node, _)| !node.word().is_some_and(is_binding));
    for (node, key) in secrets {
        let is_movable = server.movable_secrets().any(|it| std::ptr::eq(it, node))
            && server
                .url()
                .map_or(server.obstacle().is_none(), |_| server.remote_obstacle().is_none());
        let remedy = match is_movable {
            true => format!(
                "run `{register} --move-secrets`, and replace it if others have seen the file"
            ),
            false => "replace it, and let the agent read it from a variable".into(),
        };
        let message = format!(
            "`{}` holds a secret in plain text: {remedy}",
            shown::command(&[key.to_owned()])
        );
        findings.push(
            ConfigLine { line: document.line(node), ..place.clone() }.finding(SECRET, message),
        );
    }
    findings
}

fn find_secrets<'a>(parent: &'a Node, found: &mut Vec<(&'a Node, &'a str)>) {
    let mut previous = "";
    for node in &parent.children {
        let word = node.word().unwrap_or_default();
        let (key, value) =
            if node.key.is_empty() { shown::option(previous, word) } else { (&*node.key, word) };
        if is_secret(key, value) {
            found.push((node, if key.is_empty() { &parent.key } else { key }));
        }
        find_secrets(node, found);
        previous = word;
    }
}

/// The package or image that the command fetches without naming an exact version.
fn unpinned(command: &[String]) -> Option<String> {
    let words: Vec<String> = match command {
        [_, option, script] if option == "-c" || option == "-lc" => shlex::split(script)?,
        _ => command.to_vec(),
    };
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    (0..words.len()).find_map(|start| {
        let (program, arguments) = words.get(start..)?.split_first()?;
        let file = program.rsplit(['/', '\\']).next()?;
        let program = [".cmd", ".exe"].iter().find_map(|it| file.strip_suffix(it)).unwrap_or(file);
        if ["docker", "podman"].contains(&program) {
            let takes_value = |option: &str| {
                let is_short_switch = option.chars().skip(1).all(|letter| "itdqP".contains(letter));
                !is_short_switch && !CONTAINER_SWITCHES.contains(&option)
            };
            let image = operand(arguments.strip_prefix(&["run"])?, &[], takes_value)?;
            let tag = image.rsplit('/').next()?.split_once(':').map_or("latest", |(_, tag)| tag);
            return (!tag.contains(|c: char| c.is_ascii_digit())).then(|| image.to_owned());
        }
        let (arguments, naming) = RUNNERS.iter().find_map(|(runner, naming)| {
            let subcommand = runner.strip_prefix(&[program])?;
            Some((arguments.strip_prefix(subcommand)?, naming))
        })?;
        let package =
            operand(arguments, naming, |option| RUNNER_OPTIONS_WITH_VALUE.contains(&option))?;
        let stays_local = ["--no-install", "--offline"].iter().any(|it| arguments.contains(it));
        (!stays_local && !is_exact(package)).then(|| package.to_owned())
    })
}

fn operand<'a>(
    arguments: &[&'a str],
    naming: &[&str],
    takes_value: impl Fn(&str) -> bool,
) -> Option<&'a str> {
    let mut words = arguments.iter().copied();
    while let Some(word) = words.next() {
        match word.split_once('=').filter(|_| word.starts_with('-')) {
            Some((option, value)) if naming.contains(&option) => return Some(value),
            None if naming.contains(&word) => return words.next(),
            None if !word.starts_with('-') => return Some(word),
            None if takes_value(word) => drop(words.next()),
            _ => {}
        }
    }
    None
}

fn is_exact(package: &str) -> bool {
    let version = package.rsplit_once("==").or_else(|| package.rsplit_once(['@', '#']));
    let is_release = |version: &str| {
        let numbers = version.trim_start_matches('v').split(['.', '-', '+']);
        let least = if package.contains("==") { 1 } else { 3 };
        !version.contains('*') && numbers.take_while(|n| n.parse::<u64>().is_ok()).count() >= least
    };
    let is_commit =
        |version: &str| version.len() >= 7 && version.bytes().all(|b| b.is_ascii_hexdigit());
    package.starts_with(['/', '.', '~', '$'])
        || version.is_some_and(|(_, version)| is_release(version) || is_commit(version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_installs_that_can_change_are_unpinned() {
        for (command, expected) in [
            ("npx -y @scope/server /srv", Some("@scope/server")),
            ("/usr/bin/npx server@latest", Some("server@latest")),
            ("npx server@^1.2.3", Some("server@^1.2.3")),
            ("npx server@1", Some("server@1")),
            ("sh -c 'cd /srv && uvx --python 3.12 server'", Some("server")),
            ("env A=1 pnpm dlx server", Some("server")),
            ("docker run -i --rm -e TOKEN mcp/github", Some("mcp/github")),
            (
                "docker run -it registry.example:5000/a:latest",
                Some("registry.example:5000/a:latest"),
            ),
            (r"'C:\Program Files\nodejs\npx.cmd' -y server", Some("server")),
            ("cmd /c npx -y server", Some("server")),
            ("npx -y @scope/server@1.2.3", None),
            ("npx --package=server@2.0.0-rc.1 run-it", None),
            ("uvx --from server==1.4 run-it", None),
            ("uvx --from git+https://git.example/a@0a1b2c3d4e run-it", None),
            ("docker run --rm -v a:/b mcp/github@sha256:0a1b", None),
            ("npx ./local", None),
            ("node server.js", None),
        ] {
            let words = shlex::split(command).unwrap();
            assert_eq!(unpinned(&words).as_deref(), expected, "{command}");
        }
    }

    #[test]
    fn references_and_placeholders_are_not_secrets() {
        assert!(is_secret("DB_PASSWORD", "correct horse") && is_secret("--api-key", "k3j4h5g6f7"));
        let beside_a_reference =
            format!("cd $(mktemp -d); server ghp_{}", "aB3dE5gH7jK9".repeat(3));
        assert!(is_secret("", &beside_a_reference));
        for (key, value) in [
            ("GITHUB_TOKEN", "${env:GITHUB_TOKEN}"),
            ("Authorization", "Bearer $TOKEN"),
            ("API_KEY", "$(cat ~/.config/acme/key)"),
            ("API_KEY", "\"$(pass show acme)\" exec server --stdio"),
            ("--token", "`cat /run/keys/acme`"),
            ("", "Authorization: Bearer $(cat key.txt | tr -d '\\n')"),
            ("API_KEY", "%ACME_KEY_1%"),
            ("API_KEY", "your-api-key"),
            ("bearer_token_env_var", "GITHUB_TOKEN"),
            ("PRIVATE_KEY", "/etc/keys/server.pem"),
            ("MAX_TOKENS", "100000000"),
        ] {
            assert!(!is_secret(key, value), "{key}");
        }
    }
}
