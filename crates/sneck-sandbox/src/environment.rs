//! What a confined command is told about its sandbox.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Child, Command};

use sneck_core::text::{matches, visible};

use crate::Launch;
use crate::lend::GIT_SETTINGS;

/// Each tool's variable, and its folder in the sandbox's cache.
const CACHES: [(&str, &str); 8] = [
    ("npm_config_cache", "npm"),
    ("YARN_CACHE_FOLDER", "yarn"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("DENO_DIR", "deno"),
    ("UV_CACHE_DIR", "uv"),
    ("UV_TOOL_DIR", "uv-tools"),
    ("PIP_CACHE_DIR", "pip"),
    ("GOCACHE", "go"),
];
/// Runners ask their registry for news at each start. Where they have downloaded something and no
/// host is allowed any more, these make them use what they have.
const OFFLINE: [(&str, &str); 2] =
    [("npm_config_offline", "npm/_npx"), ("UV_OFFLINE", "uv/archive-v0")];
const PROXIES: [&str; 8] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "npm_config_proxy",
    "npm_config_https_proxy",
];
/// In a session's sandbox, loopback is reached directly, and no link leads from a cache to the workspace.
pub const IN_SESSIONS: [(&str, &str); 3] =
    [("NO_PROXY", LOOPBACK), ("no_proxy", LOOPBACK), ("UV_LINK_MODE", "copy")];
const LOOPBACK: &str = "localhost,127.0.0.1,::1";
const REMOVED: [&str; 8] = [
    "NO_PROXY",
    "no_proxy",
    "npm_config_noproxy",
    "NPM_CONFIG_CACHE",
    "SSH_AUTH_SOCK",
    "SNECK_TOKEN",
    "SNECK_PASSPHRASE",
    "SNECK_NEW_PASSPHRASE",
];

/// The secret variables that a sandbox does not get, each with what it gets in its place.
pub struct Withheld(Vec<(OsString, Option<String>)>);

impl Withheld {
    pub fn but_for<'a>(allowed: impl Iterator<Item = &'a str> + Clone) -> Self {
        Self::among(std::env::vars_os(), allowed)
    }

    pub fn among<'a>(
        variables: impl Iterator<Item = (OsString, OsString)>,
        allowed: impl Iterator<Item = &'a str> + Clone,
    ) -> Self {
        let withhold = |(own, value): (OsString, OsString)| {
            let (name, value) = (own.to_string_lossy(), value.to_string_lossy());
            let is_passed = allowed.clone().any(|pattern| matches(pattern, &name));
            let is_replaced = REMOVED.iter().chain(&PROXIES).any(|it| *it == name);
            if is_passed || is_replaced || !sneck_flow::is_secret(&name, &value) {
                return None;
            }
            // Without its registry's address, a package manager would turn to the public one.
            let is_registry = ["INDEX", "REGISTR", "PROXY"]
                .iter()
                .any(|it| name.to_ascii_uppercase().contains(it));
            let address = Some(sneck_flow::without_logins(&value));
            let address = address.filter(|it| is_registry && !sneck_flow::is_secret(&name, it));
            Some((own, address))
        };
        Self(variables.filter_map(withhold).collect())
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.display().to_string()).collect()
    }

    pub fn tell(&self, sandbox: &str) {
        let names = self.names();
        if let Some(first) = names.first() {
            let text = format!(
                "{sandbox} does not get the secrets in {}. To pass one, add `--allow-env {first}` to its command, or `sandbox: {{ {sandbox}: {{ allow_env: [{first}] }} }}` to policy.yaml.",
                names.join(", ")
            );
            tracing::warn!("{}", visible(&text));
        }
    }
}

pub fn caches(cache: Option<&Path>, has_no_hosts: bool) -> Vec<(&'static str, OsString)> {
    let Some(cache) = cache else { return Vec::new() };
    let folders = CACHES.iter().map(|(name, folder)| (*name, cache.join(folder).into()));
    let offline = OFFLINE.iter().filter(|(_, folder)| has_no_hosts && cache.join(folder).exists());
    folders.chain(offline.map(|(name, _)| (*name, "true".into()))).collect()
}

pub fn adapt(
    command: &mut Command,
    withheld: &Withheld,
    added: &[(&'static str, OsString)],
    proxy: &str,
) {
    for name in REMOVED {
        command.env_remove(name);
    }
    for (name, address) in &withheld.0 {
        command.env_remove(name).envs(address.iter().map(|address| (name, address)));
    }
    command.envs(PROXIES.map(|name| (name, proxy))).envs(added.iter().cloned());
    command.env("NODE_USE_ENV_PROXY", "1");
    command.envs(
        ["npm_config_update_notifier", "pnpm_config_update_notifier"].map(|name| (name, "false")),
    );
}

/// Starts `command` with the sandbox's variables. The error is a shell's exit code for the failure.
pub fn start(mut command: Command, launch: &Launch, proxy: &str, temp: &Path) -> Result<Child, u8> {
    adapt(&mut command, &launch.withheld, &launch.variables, proxy);
    if let Some(lender) = &launch.judge.lender {
        let folder = sneck_os::path::sandbox_folder(temp);
        lender.adapt(&mut command, &folder, std::env::var_os(GIT_SETTINGS).as_deref());
    }
    command
        .env("TMPDIR", temp)
        .spawn()
        .map_err(|error| sneck_os::process::not_started(launch.program, &error))
}
