use std::path::{Path, PathBuf};

use sneck_proto::{DoorKind, Server};

/// Who a door is, as it tells the gate.
#[derive(Clone, Debug)]
pub struct Identity {
    pub agent: String,
    pub door: DoorKind,
    pub conversation: Option<String>,
    pub server: Option<Server>,
    /// The agent's directory, if it is not this process's.
    pub cwd: Option<PathBuf>,
}

/// What tells two servers of one name apart: the program and the words that choose what it runs.
///
/// Versions, options and directories are left out. Otherwise an upgrade, or the same server on
/// another folder, would be a first sight, and changed tools would be pinned unasked.
pub fn server_identity(command: &[String], cwd: &Path) -> String {
    let mut words = Vec::new();
    let mut after_secret_option = false;
    for (position, word) in command.iter().enumerate() {
        let is_secret = std::mem::replace(&mut after_secret_option, names_a_secret(word));
        if word.starts_with('-') || is_secret {
            continue;
        }
        let path = cwd.join(word);
        let is_code = position == 0 && word.contains(std::path::is_separator) || is_script(word);
        if is_code && path.is_file() {
            words.push(sneck_os::path::portable(path).normal().into());
        } else if position == 0
            || !(word.starts_with(['/', '~', '.']) || Path::new(word).is_absolute())
        {
            words.push(without_version(word).to_owned());
        }
    }
    if runs_the_project(&words) {
        words.push(format!("in {}", cwd.display()));
    }
    words.join(" ")
}

/// `npm run mcp` and its kin mean another server in every directory.
fn runs_the_project(words: &[String]) -> bool {
    let mut names = words.iter().map(|word| word.rsplit('/').next().unwrap_or(word));
    matches!(
        (names.next(), names.next()),
        (Some("make" | "just" | "task" | "rake" | "mix" | "bundle"), _)
            | (Some("npm" | "pnpm" | "yarn" | "bun"), Some("run" | "start"))
            | (Some("cargo" | "go" | "uv" | "poetry" | "dotnet" | "mise"), Some("run"))
    )
}

fn names_a_secret(option: &str) -> bool {
    let option = option.to_ascii_lowercase();
    option.starts_with('-')
        && !option.contains('=')
        && ["token", "key", "secret", "password", "header"].iter().any(|word| option.contains(word))
}

fn is_script(word: &str) -> bool {
    let extension = Path::new(word).extension().and_then(|extension| extension.to_str());
    matches!(
        extension,
        Some("js" | "mjs" | "cjs" | "ts" | "py" | "rb" | "sh" | "jar" | "php" | "dll")
    )
}

/// `@scope/name@1.2`, `name==1.2` and `image:tag` without the last part; `NAME=value` without
/// the value.
fn without_version(word: &str) -> &str {
    if word.contains("://") {
        return word.split(['?', '#']).next().unwrap_or(word);
    }
    let end = word.char_indices().skip(1).find(|(_, character)| "@=:".contains(*character));
    end.and_then(|(end, _)| word.get(..end)).unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(command: &str, cwd: &Path) -> String {
        server_identity(&command.split(' ').map(String::from).collect::<Vec<_>>(), cwd)
    }

    #[test]
    fn upgrades_folders_and_rotated_keys_keep_the_identity() {
        for (command, expected) in [
            ("npx -y @acme/files@1.2 /tmp .", "npx @acme/files"),
            ("npx @acme/files@latest --api-key abc", "npx @acme/files"),
            ("uvx fetch==2.0", "uvx fetch"),
            ("npm run mcp", "npm run mcp in /"),
            ("docker run -i -e T=abc mcp/git:3", "docker run T mcp/git"),
            ("npx mcp-remote https://a.example/mcp?k=1", "npx mcp-remote https://a.example/mcp"),
        ] {
            assert_eq!(identity(command, Path::new("/")), expected);
        }
    }

    #[test]
    fn each_projects_own_script_is_another_server() {
        let projects = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [first, second] = projects.each_ref().map(|project| {
            std::fs::write(project.path().join("server.py"), "").unwrap();
            identity("python3 server.py", project.path())
        });
        assert_ne!(first, second);
    }
}
