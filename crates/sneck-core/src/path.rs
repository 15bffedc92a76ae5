use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// An absolute path in the one spelling that sneck judges, hashes and logs on every system: text,
/// with `/` first and between names. `sneck_os::path` converts it to and from the system's.
///
/// It holds `.` and `..` until it is made [`normal`](Self::normal), since links decide where those
/// lead. The default is empty, for a place that is not known. What was stored is read as it stands.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AbsPath(String);

impl AbsPath {
    /// `None` for a relative path.
    pub fn parse(text: impl Into<String>) -> Option<Self> {
        Some(Self(text.into())).filter(|path| path.starts_with('/'))
    }

    /// A relative path starts at the root.
    pub fn from_root(text: &str) -> Self {
        Self::default().join(text)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Where `other` leads from this folder.
    #[must_use]
    pub fn join(&self, other: &str) -> Self {
        match other.starts_with('/') {
            true => Self(other.to_owned()),
            false => Self([self.trim_end_matches('/'), "/", other].concat()),
        }
    }

    /// With `.`, `..` and repeated slashes folded, without looking at any file.
    #[must_use]
    pub fn normal(&self) -> Self {
        let mut names = Vec::new();
        for name in self.names() {
            match name {
                ".." => drop(names.pop()),
                name => names.push(name),
            }
        }
        Self(format!("/{}", names.join("/")))
    }

    /// From the root down.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.split('/').filter(|name| !matches!(*name, "" | "."))
    }

    /// The last name, which the root has not.
    pub fn name(&self) -> &str {
        self.names().next_back().unwrap_or_default()
    }

    /// The path itself, then each folder above it. Like all that follows, it is for normal paths.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(self.as_str()), |path| match path.rsplit_once('/')? {
            ("", "") => None,
            ("", _) => Some("/"),
            (folder, _) => Some(folder),
        })
    }

    pub fn parent(&self) -> Option<Self> {
        self.ancestors().nth(1).map(|folder| Self(folder.to_owned()))
    }

    /// The way here from `folder`, which is empty for the folder itself.
    pub fn relative_to(&self, folder: &Self) -> Option<&str> {
        let rest = self.strip_prefix(folder.trim_end_matches('/'))?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// Whether this is `folder` or lies below it.
    pub fn is_within(&self, folder: &Self) -> bool {
        self.relative_to(folder).is_some()
    }

    pub fn is_within_any<'a>(&self, folders: impl IntoIterator<Item = &'a Self>) -> bool {
        folders.into_iter().any(|folder| self.is_within(folder))
    }
}

/// For a path that is written in the source.
impl From<&'static str> for AbsPath {
    fn from(text: &'static str) -> Self {
        Self::from_root(text)
    }
}

impl From<AbsPath> for String {
    fn from(path: AbsPath) -> Self {
        path.0
    }
}

impl Deref for AbsPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for AbsPath {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq<&str> for AbsPath {
    fn eq(&self, text: &&str) -> bool {
        self.0 == *text
    }
}

impl fmt::Display for AbsPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl fmt::Debug for AbsPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_go_by_whole_names() {
        let [root, folder, file, other] = ["/", "/a", "/a/b", "/ab"].map(AbsPath::from);
        assert!(file.is_within(&folder) && folder.is_within(&folder) && folder.is_within(&root));
        assert!(!other.is_within(&folder));
        assert_eq!((file.relative_to(&root), file.name(), root.name()), (Some("a/b"), "b", ""));
        assert_eq!(Vec::from_iter(file.ancestors()), ["/a/b", "/a", "/"]);
        assert_eq!((folder.parent().as_ref(), root.parent()), (Some(&root), None));
        assert_eq!([root.join("a"), other.join("/a")], ["/a", "/a"]);
        assert_eq!(AbsPath::from("/a//b/./../../../c/").normal(), "/c");
        assert_eq!(AbsPath::parse("a/b"), None);
    }
}
