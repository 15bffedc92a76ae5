//! Where a `git push` would land, by the repository's refs and settings.

use std::path::Path;
use std::time::{Duration, Instant};

use sneck_catalog::kinds::DEFAULT_BRANCHES;
use sneck_core::{Head, Push, PushDestination};

use super::git::Git;
use super::remotes::without_credentials;

const TIME: Duration = Duration::from_secs(3);
const MOST_REFSPECS: usize = 16;

#[derive(Default)]
struct Repository {
    /// Each setting is its key, a line break and its value, and ends in NUL.
    settings: String,
    /// Lines of a ref and, if it is symbolic, what it points to.
    refs: String,
}

fn git(directory: &Path) -> Git<'_> {
    Git { root: directory, deadline: Instant::now() + TIME }
}

pub fn completed(directory: &Path, push: &Push) -> Push {
    let present_branch = present_branch(directory, push);
    let destination = destination(directory, push, present_branch.as_deref());
    Push { present_branch, destination, ..push.clone() }
}

fn present_branch(directory: &Path, push: &Push) -> Option<String> {
    if let Head::Named(name) = &push.head {
        return Some(name.clone());
    }
    let head = git(directory).answer(&["symbolic-ref", "-q", "HEAD"], "")?;
    head.trim_end().strip_prefix("refs/heads/").map(String::from)
}

/// `None` if that cannot be told, or if more than branches may be pushed.
fn destination(directory: &Path, push: &Push, branch: Option<&str>) -> Option<PushDestination> {
    (push.is_plain && push.refspecs.len() <= MOST_REFSPECS).then_some(())?;
    // A transcript's project may be gone, and then the names are all that is known.
    let repository =
        if directory.exists() { Repository::read(directory, push)? } else { Repository::default() };
    let head = branch.filter(|_| push.head != Head::Unknown);
    let of_head = |key: &str| repository.get(&format!("branch.{}.{key}", head?));
    let remote = match &push.remote {
        Some(remote) => remote.as_str(),
        None => head
            .and(of_head("pushremote").or(repository.get("remote.pushdefault")))
            .or(of_head("remote"))
            .or(head.and(Some("origin")))?,
    };
    let of_remote = |key: &str| format!("remote.{remote}.{key}");
    let is_on =
        |key: &str| repository.get(key).is_some_and(|it| !["false", "no", "check"].contains(&it));
    let mode = repository.get("push.default");
    let follows_upstream = matches!(mode, Some("upstream" | "tracking"));
    if [&*of_remote("push"), &*of_remote("mirror"), "push.followtags", "push.recursesubmodules"]
        .into_iter()
        .any(is_on)
        || mode == Some("matching") && push.refspecs.is_empty()
        || follows_upstream && head.is_none()
    {
        return None;
    }
    let branch_of = |refspec: &str| {
        let (source, named) =
            refspec.split_once(':').map_or((refspec, None), |(it, to)| (it, Some(to)));
        if source.is_empty() || repository.target_of(&format!("refs/tags/{source}")).is_some() {
            return None;
        }
        let source = if matches!(source, "HEAD" | "@") { head } else { plain_branch(source) };
        let upstream = || repository.get(&format!("branch.{}.merge", source?));
        let name = named.or(upstream().filter(|_| follows_upstream)).or(source)?;
        plain_branch(name).map(str::to_owned)
    };
    let implied = push.refspecs.is_empty().then_some("HEAD");
    let refspecs = push.refspecs.iter().map(String::as_str).chain(implied);
    let branches: Vec<String> = refspecs.map(branch_of).collect::<Option<_>>()?;

    let mut urls = repository.all(&of_remote("pushurl"));
    if urls.is_empty() {
        urls = repository.all(&of_remote("url"));
    }
    let prefix = format!("refs/remotes/{remote}/");
    let told =
        repository.target_of(&format!("{prefix}HEAD")).and_then(|it| it.strip_prefix(&prefix));
    let guessed =
        ["develop", "development", "dev"].into_iter().chain(repository.get("init.defaultbranch"));
    let defaults = Vec::from_iter(
        DEFAULT_BRANCHES.iter().copied().chain(told).chain(guessed.filter(|_| told.is_none())),
    );
    let urls = if urls.is_empty() { vec![remote] } else { urls };
    Some(PushDestination {
        url: Vec::from_iter(urls.into_iter().map(without_credentials)).join(" and "),
        has_default_branch: branches
            .iter()
            .any(|it| defaults.iter().any(|name| name.eq_ignore_ascii_case(it))),
        branches,
    })
}

/// The branch, unless git could take the name for another ref or for several.
fn plain_branch(name: &str) -> Option<&str> {
    let name = name.strip_prefix("refs/heads/").unwrap_or(name);
    let is_qualified =
        ["refs/", "heads/", "tags/", "remotes/"].iter().any(|it| name.starts_with(it));
    let is_odd = name.contains(['*', ':', '^', '~', '{', ' ']) || name.ends_with("HEAD");
    (!is_qualified && !is_odd && !["", "@", "tag"].contains(&name)).then_some(name)
}

impl Repository {
    fn read(directory: &Path, push: &Push) -> Option<Self> {
        let git = git(directory);
        let sources = push.refspecs.iter().filter_map(|refspec| refspec.split(':').next());
        let tags = Vec::from_iter(sources.map(|name| format!("refs/tags/{name}")));
        let format = "--format=%(refname) %(symref)";
        let mut listing = vec!["for-each-ref", format, "refs/remotes/*/HEAD"];
        listing.extend(tags.iter().map(String::as_str));
        Some(Self {
            settings: git.answer(&["config", "-z", "--list"], "")?,
            refs: git.answer(&listing, "")?,
        })
    }

    fn all(&self, key: &str) -> Vec<&str> {
        let settings =
            self.settings.split('\0').map(|it| it.split_once('\n').unwrap_or((it, "true")));
        settings.filter(|(own, _)| *own == key).map(|(_, value)| value).collect()
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.all(key).pop()
    }

    /// Empty for a ref that is not symbolic.
    fn target_of(&self, name: &str) -> Option<&str> {
        let mut refs = self.refs.lines().filter_map(|line| line.split_once(' '));
        refs.find(|(own, _)| *own == name).map(|(_, target)| target)
    }
}
