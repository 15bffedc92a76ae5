//! Whether a git command that discards would find anything to lose.

use std::path::Path;
use std::time::{Duration, Instant};

use sneck_core::undo::Discarded;

use super::git::Git;
use super::{recoverable, repository_of};

/// What is not shown to be nothing in this time is something.
const TIME: Duration = Duration::from_secs(3);

pub fn is_nothing(folder: &Path, discarded: &Discarded) -> bool {
    let deadline = Instant::now() + TIME;
    let ask = |root| ask(&Git { root, deadline }, folder, discarded);
    repository_of(folder).and_then(ask) == Some(true)
}

fn ask(git: &Git<'_>, folder: &Path, discarded: &Discarded) -> Option<bool> {
    let top = Git { root: folder, ..*git }.answer(&["rev-parse", "--show-toplevel"], "")?;
    (Path::new(top.strip_suffix('\n')?) == git.root).then_some(())?;
    let holds = |later: &str, earlier: &str| {
        git.answer(&["merge-base", "--is-ancestor", "--end-of-options", earlier, later], "")
            .is_some()
    };
    Some(match discarded {
        Discarded::Changes(None) => is_clean(git, "-uno")?,
        // Another commit may have a file where an untracked one is.
        Discarded::Changes(Some(revision)) => holds(revision, "HEAD") && is_clean(git, "-unormal")?,
        Discarded::Untracked { with_ignored } => {
            let mut list = vec!["ls-files", "-z", "--others", "--directory"];
            list.extend((!with_ignored).then_some("--exclude-standard"));
            let listing = git.answer(&list, "")?;
            let names = listing.split_terminator('\0').map(|name| name.trim_end_matches('/'));
            let paths = Vec::from_iter(names.map(|name| git.root.join(name)));
            paths.len() <= 1000
                && recoverable::among(paths.iter().map(AsRef::as_ref)).len() == paths.len()
        }
        Discarded::Stashes => git.answer(&["for-each-ref", "refs/stash"], "")?.is_empty(),
        Discarded::Branches(names) => {
            names.iter().all(|it| holds("HEAD", &format!("refs/heads/{it}")))
        }
    })
}

/// `git status`, kept from running the repository's filters and from writing its index.
fn is_clean(git: &Git<'_>, untracked: &str) -> Option<bool> {
    let settings = git.answer(&["config", "--list", "--name-only", "-z"], "")?;
    let mut arguments = Vec::new();
    for key in settings.split('\0').filter(|key| key.starts_with("filter.")) {
        (!key.contains(['=', '\u{fffd}'])).then_some(())?;
        let value = if key.ends_with(".required") { "false" } else { "" };
        arguments.extend(["-c".into(), format!("{key}={value}")]);
    }
    let status =
        ["--no-optional-locks", "status", "--porcelain", "--ignore-submodules=all", untracked];
    let arguments = Vec::from_iter(arguments.iter().map(String::as_str).chain(status));
    let reaches_submodules = settings.split('\0').any(|key| key == "submodule.recurse");
    Some(git.answer(&arguments, "")?.is_empty() && !reaches_submodules)
}
