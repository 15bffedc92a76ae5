//! Files that something other than an agent acts on later.

use crate::Paths;
use crate::variables::Variable;

#[rustfmt::skip]
pub(crate) const RUN: Paths = &[
    "**/.git/hooks", "**/.git/config", "**/.git/config.worktree", "**/.git/info/attributes",
    "**/.git/modules/**/hooks", "**/.git/modules/**/config",
    "**/.husky/*", "**/.githooks/*", "**/.envrc",
    "~/.bashrc", "~/.bash_profile", "~/.bash_login", "~/.bash_logout", "~/.bash_aliases", "~/.profile",
    "~/.zshrc", "~/.zshenv", "~/.zprofile", "~/.zlogin", "~/.gitconfig", "~/.ssh",
    "~/.config/git", "~/.config/fish", "~/.config/autostart", "~/.config/systemd",
    "~/Library/LaunchAgents", "~/Library/LaunchDaemons", "/Library/LaunchAgents", "/Library/LaunchDaemons",
    "~/Library/Application Support/iTerm2/Scripts", "/etc/zshenv", "/etc/zshrc", "/etc/zprofile", "/etc/paths*",
    "~/AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
    "/c/ProgramData/Microsoft/Windows/Start Menu/Programs/Startup",
    "~/.config/powershell", "~/Documents/PowerShell", "~/Documents/WindowsPowerShell",
    "~/OneDrive/Documents/PowerShell", "~/OneDrive/Documents/WindowsPowerShell",
    "/etc/cron*", "/etc/profile*", "/etc/systemd", "/etc/sudoers*", "/etc/ld.so.preload", "/var/spool/cron",
];

pub(crate) const MOVED_BY: &[Variable] = &[
    Variable::new("GIT_CONFIG_GLOBAL", "~/.gitconfig"),
    Variable::new("BASH_ENV", "~/.bashrc"),
    Variable::new("ZDOTDIR", "~/.zshrc").below(".zshrc"),
    Variable::new("ZDOTDIR", "~/.zshenv").below(".zshenv"),
    Variable::new("ZDOTDIR", "~/.zprofile").below(".zprofile"),
    Variable::new("ZDOTDIR", "~/.zlogin").below(".zlogin"),
];

/// Edited every day, and obeyed by CI services, task runners and many agents.
#[rustfmt::skip]
pub(crate) const OBEYED: Paths = &[
    "**/AGENTS.md", "**/SKILL.md", "**/.agents", "**/.kiro",
    "**/.github/workflows", "**/.github/actions", "**/.gitlab-ci.yml", "**/.travis.yml", "**/Jenkinsfile",
    "**/azure-pipelines.yml", "**/bitbucket-pipelines.yml", "**/.circleci", "**/.buildkite",
    "**/.pre-commit-config.yaml", "**/.husky", "**/devcontainer.json",
    "**/Makefile", "**/justfile", "**/Taskfile.yml", "**/Taskfile.yaml",
];
