//! Package managers: where they fetch from, where they keep it, and what they install where.

use crate::Paths;

#[rustfmt::skip]
pub const PUBLIC_REGISTRIES: &[&str] = &[
    "registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io",
    "pypi.org", "files.pythonhosted.org", "index.crates.io", "static.crates.io",
    "proxy.golang.org", "sum.golang.org", "repo.maven.apache.org", "repo1.maven.org",
    "plugins.gradle.org", "plugins-artifacts.gradle.org", "rubygems.org", "index.rubygems.org",
    "api.nuget.org", "repo.packagist.org",
];

/// Files that name a registry, beside [`crate::REGISTRY_SETTINGS`].
pub const USER_SETTINGS: Paths = &["~/.npmrc", "~/.yarnrc.yml", "~/.m2/settings.xml"];
#[rustfmt::skip]
pub const PROJECT_SETTINGS: Paths = &[
    ".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "uv.toml", "pyproject.toml", "requirements.txt",
    ".cargo/config.toml", "pnpm-workspace.yaml", "pom.xml",
];

/// The variable that moves a folder, where it usually is, and the cache's path within it.
pub const CACHES: &[(&str, &str, &str)] = &[
    ("XDG_CACHE_HOME", "~/.cache", ""),
    ("npm_config_cache", "~/.npm", ""),
    ("BUN_INSTALL_CACHE_DIR", "~/.bun/install/cache", ""),
    ("YARN_GLOBAL_FOLDER", "~/.yarn/berry", ""),
    ("COREPACK_HOME", "~/.cache/node/corepack", ""),
    ("UV_CACHE_DIR", "~/.cache/uv", ""),
    ("UV_TOOL_DIR", "~/.local/share/uv/tools", ""),
    ("CARGO_HOME", "~/.cargo", ""),
    ("GOPATH", "~/go", "pkg"),
    ("GOCACHE", "~/.cache/go-build", ""),
    ("GRADLE_USER_HOME", "~/.gradle", ""),
    ("MAVEN_USER_HOME", "~/.m2", ""),
];

/// Each program, with those of its subcommands that install into the project; none stands for all.
#[rustfmt::skip]
const INTO_THE_PROJECT: &[(&str, &str)] = &[
    ("npm bun",
     "install i in add a ci clean-install update up upgrade uninstall remove rm un rebuild dedupe prune audit exec x create"),
    ("pnpm yarn", "install i add update up upgrade uninstall remove rm rebuild dedupe prune import audit dlx create"),
    ("npx pnpx bunx uvx", ""),
    ("uv", "sync add remove pip"),
    ("cargo", "add remove rm update"),
    ("go", "get"),
    ("composer", "install update require remove"),
];
#[rustfmt::skip]
const ELSEWHERE: &[&str] =
    &["-g", "--global", "global", "--location", "--system", "--user", "--break-system-packages"];

/// Whether these words, which install something, install it into the project.
/// `has_environment`: the same command line uses a Python environment of the project's.
pub fn installs_into_project(words: &[String], has_environment: bool) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    let name = program.rsplit('/').next().unwrap_or_default();
    let has = |list: &str, word: &str| list.split(' ').any(|it| it == word);
    let option = |word: &String| ELSEWHERE.contains(&word.split('=').next().unwrap_or_default());
    let mut operands = arguments.iter().filter(|word| !word.starts_with('-')).peekable();
    if arguments.iter().any(option) {
        false
    } else if name.starts_with("pip") && name != "pipx" || name.starts_with("python") {
        has_environment
    } else {
        INTO_THE_PROJECT.iter().find(|(names, _)| has(names, name)).is_some_and(|(_, commands)| {
            commands.is_empty()
                || operands.peek().is_none()
                || operands.take(2).any(|it| has(commands, it))
        })
    }
}
