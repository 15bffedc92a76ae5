//! Where one kind of action ends and another begins, for a yes that covers a kind.

#[rustfmt::skip]
const DRASTIC: &[&str] = &[
    "admin", "approve", "delete", "destroy", "drop", "force", "merge", "mirror", "privileged",
    "prod", "production", "prune", "public", "purge", "push", "remove", "reset", "revoke", "rm",
    "terminate", "transfer", "uninstall", "unpublish", "visibility",
];

#[rustfmt::skip]
const AIMS: &[&str] = &[
    "account", "app", "bucket", "channel", "cluster", "context", "database", "endpoint", "env",
    "environment", "global", "host", "index", "kubeconfig", "namespace", "org", "owner", "pghost",
    "prefix", "profile", "project", "region", "registry", "repo", "repository", "server", "site",
    "stack", "stage", "subscription", "tag", "target", "team", "url", "workspace",
];

/// Default branches, whatever a remote calls its own.
pub const DEFAULT_BRANCHES: &[&str] = &["main", "master", "prod", "production", "trunk"];

/// Hosts where an SSH login says nothing of who reads what is sent there.
#[rustfmt::skip]
pub const FORGES: &[&str] = &[
    "bitbucket.org", "codeberg.org", "git.sr.ht", "github.com", "gitlab.com", "hf.co",
    "huggingface.co", "ssh.dev.azure.com", "ssh.github.com",
];

/// The words of a name such as `--force-with-lease`, `deleteRepo` or `AWS_PROFILE`, in lower case.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for next in name.chars() {
        if after_lower && next.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if next.is_alphanumeric() { next.to_ascii_lowercase() } else { ' ' });
        after_lower = next.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// Whether a name or a value makes an action one that is approved only word for word.
/// Text with a space in it is a message, and says nothing.
pub fn is_drastic(text: &str) -> bool {
    !text.contains(char::is_whitespace) && words(text).iter().any(|it| DRASTIC.contains(&&**it))
}

/// Whether an option, a variable or an argument of this name says where an action lands.
pub fn aims(name: &str) -> bool {
    let words = words(name);
    let telling = words.iter().rfind(|word| !["id", "name"].contains(&word.as_str()));
    telling.is_some_and(|word| AIMS.contains(&word.as_str()))
}
