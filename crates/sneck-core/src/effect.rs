use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AbsPath, CommandForm, CommandKind, GitRead, PathFacts, Push, Remote};

/// One thing that an action would do, to one target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub kind: EffectKind,
    #[serde(flatten)]
    pub target: Option<Target>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Tag>,
    /// For a shell effect: the words of the simple command behind it, with wrappers and
    /// redirections taken off. A word that cannot be resolved stands as it was written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command_kind: Option<Box<CommandKind>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<Box<Remote>>,
    /// For a shell effect: the bytes of the command line that caused it.
    #[serde(skip)]
    pub span: Option<Range<usize>>,
    /// On one of a shell command's effects: the secrets among all its words.
    #[serde(skip)]
    pub secrets: Vec<GivenSecret>,
}

/// A secret that only its place in a command gives away, as in `mysql -pVALUE`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GivenSecret {
    /// What is written before it: its option without the dashes, or `user:`.
    pub lead: String,
    pub value: String,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum EffectKind {
    Read,
    Write,
    Delete,
    Exec,
    Send,
    Spend,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// Lower case, without port or user. Reaching any host, a GET too, is a `send`.
    Host(String),
    /// A mail address, channel, phone number, account or payee.
    Recipient(String),
    /// The lower-case verb of one statement: `select`, `insert`, `update`, `delete`, `drop`, ...
    Sql(String),
    Amount(String),
    /// A path or host that is known only once the action runs, as it was written.
    Unresolved(String),
    #[serde(untagged)]
    Path(PathTarget),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PathTarget {
    /// A describer leaves `..` and symlinks in it; the door's facts resolve them.
    pub path: AbsPath,
    /// The path with `..` folded and symlinks kept, where that differs from `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<AbsPath>,
    /// `path` is a shell pattern, in which a backslash makes the next character literal.
    #[serde(default, skip_serializing_if = "is_false")]
    pub glob: bool,
    /// If the path is a directory, the effect reaches everything below it.
    #[serde(default, skip_serializing_if = "is_false")]
    pub recursive: bool,
    /// What a recursive read passes over: files as `!PATTERN`, folders as `!PATTERN/`, and files
    /// that match no bare `PATTERN`, if there is one. Each is a name, or with `/` first a path from here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<String>,
    /// The recursive read is git's, and reaches only what git holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<Box<GitRead>>,
    /// The effect falls away if one of these paths exists. The door's facts settle that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unless_found: Vec<AbsPath>,
    /// If the path is a symlink, the effect is on the link itself, as with `rm`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub link_itself: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub facts: Option<PathFacts>,
}

pub(crate) fn is_false(flag: &bool) -> bool {
    !flag
}

/// What a describer knows about an effect beyond its kind and target. Rules match these by `tags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tag {
    /// Runs the project's own build, test, format or lint step; the target is where it runs.
    ProjectTask,
    /// The agent's plans, to-dos and subagents.
    Housekeeping,
    /// Reads names or metadata, not content.
    Listing,
    /// Writes a whole file anew, whatever it held.
    Replace,
    /// Writes what came from the network.
    Download,
    /// Loses uncommitted work or history.
    Discard,
    /// Pushes, merges, publishes, deploys or otherwise changes what other people share.
    Publish,
    Install,
    /// Sends local data to a host from the shell.
    Upload,
    /// What is read is uploaded to another machine.
    Sent,
    /// Changes the machine: privileges, services, other processes, containers.
    System,
    /// Sets up something that runs later: a cron entry, git configuration.
    RunsLater,
    /// Reads a credential that has no path, as `gh auth token` does.
    Credential,
    /// A program or inline code that sneck cannot describe.
    Undescribed,
    /// A command or SQL text that does not parse, or is past a limit.
    Unparsed,
    WipeDisk,
    RunsDownload,
    RemoteShell,
    /// Runs a control command of sneck or `sneck hook`, or ends the gate.
    Control,
    /// A payment that the gate has read, and that the mandate therefore judges.
    Mandated,
    /// Deletes or reverts single files, which are saved first.
    Saved,
    /// Asks to run a command outside the session's sandbox.
    Outside,
    /// A contained command's connection to a place that nobody has allowed yet.
    NewHost,
    /// Reaches a host of a stored secret, in a command that names that secret's variable.
    Lent,
    /// A discard that finds nothing to lose.
    Lossless,
    /// Starts an agent in a way that leaves out its hooks.
    Unguarded,
    /// A request to a server that this session has started in its project.
    OwnServer,
    /// Reaches a host that the user's SSH configuration names.
    OwnHost,
    /// What sneck makes of a call without a correction or the user's programs. Only the rules of
    /// the layers that did not write those see it.
    Uncorrected,
}

impl Tag {
    pub const ALL: [(Self, &str); 29] = [
        (Self::ProjectTask, "project-task"),
        (Self::Housekeeping, "housekeeping"),
        (Self::Listing, "listing"),
        (Self::Replace, "replace"),
        (Self::Download, "download"),
        (Self::Discard, "discard"),
        (Self::Publish, "publish"),
        (Self::Install, "install"),
        (Self::Upload, "upload"),
        (Self::Sent, "sent"),
        (Self::System, "system"),
        (Self::RunsLater, "runs-later"),
        (Self::Credential, "credential"),
        (Self::Undescribed, "undescribed"),
        (Self::Unparsed, "unparsed"),
        (Self::WipeDisk, "wipe-disk"),
        (Self::RunsDownload, "runs-download"),
        (Self::RemoteShell, "remote-shell"),
        (Self::Control, "control"),
        (Self::Mandated, "mandated"),
        (Self::Saved, "saved"),
        (Self::Outside, "outside"),
        (Self::NewHost, "new-host"),
        (Self::Lent, "lent"),
        (Self::Lossless, "lossless"),
        (Self::Unguarded, "unguarded"),
        (Self::OwnServer, "own-server"),
        (Self::OwnHost, "own-host"),
        (Self::Uncorrected, "uncorrected"),
    ];
}

impl EffectKind {
    pub const ALL: [Self; 7] =
        [Self::Read, Self::Write, Self::Delete, Self::Exec, Self::Send, Self::Spend, Self::Unknown];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Delete => "delete",
            Self::Exec => "exec",
            Self::Send => "send",
            Self::Spend => "spend",
            Self::Unknown => "unknown",
        }
    }
}

impl PathTarget {
    /// The path, or the directory above a pattern's first wildcard.
    pub fn fixed_start(&self) -> AbsPath {
        let is_fixed = |name: &&str| !self.glob || !name.contains(['*', '?', '[']);
        AbsPath::from_root(&Vec::from_iter(self.path.names().take_while(is_fixed)).join("/"))
            .normal()
    }

    pub fn new(path: impl Into<AbsPath>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }
}

impl Target {
    pub fn text(&self) -> &str {
        match self {
            Self::Path(target) => &target.path,
            Self::Host(text)
            | Self::Recipient(text)
            | Self::Sql(text)
            | Self::Amount(text)
            | Self::Unresolved(text) => text,
        }
    }
}

impl Effect {
    pub fn new(kind: EffectKind) -> Self {
        let (tags, command, command_kind, remote, secrets) = Default::default();
        Self { kind, target: None, tags, command, command_kind, remote, span: None, secrets }
    }

    pub fn on(kind: EffectKind, target: Target) -> Self {
        Self { target: Some(target), ..Self::new(kind) }
    }

    #[must_use]
    pub fn tagged(mut self, tag: Tag) -> Self {
        if !self.has(tag) {
            self.tags.push(tag);
        }
        self
    }

    pub fn has(&self, tag: Tag) -> bool {
        self.tags.contains(&tag)
    }

    /// Its path on this machine.
    pub fn path(&self) -> Option<&PathTarget> {
        self.path_anywhere().filter(|_| self.remote.is_none())
    }

    pub fn path_anywhere(&self) -> Option<&PathTarget> {
        match &self.target {
            Some(Target::Path(target)) => Some(target),
            _ => None,
        }
    }

    /// As a person knows it.
    pub fn target_text(&self) -> Option<Cow<'_, str>> {
        let there = self.path_anywhere().zip(self.remote.as_ref());
        Some(match there.and_then(|(target, remote)| target.path.relative_to(&remote.home)) {
            Some(below) => format!("~/{below}").into(),
            None => self.target.as_ref()?.text().into(),
        })
    }

    pub fn form(&self) -> Option<&CommandForm> {
        self.command_kind.as_ref()?.form.as_ref()
    }

    pub fn push(&self) -> Option<&Push> {
        match self.form()? {
            CommandForm::Push(push) => Some(push),
            _ => None,
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.kind.as_str())?;
        match (self.target_text(), self.command.first()) {
            (Some(target), _) => write!(out, " {target}")?,
            (None, Some(program)) => write!(out, " {program}")?,
            (None, None) => {}
        }
        self.remote.iter().try_for_each(|remote| write!(out, " on {}", remote.place))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn effects_are_flat_objects_that_read_back() {
        let file = PathTarget { recursive: true, ..PathTarget::new("/a") };
        for (effect, text) in [
            (Effect::new(EffectKind::Unknown), r#"{"kind":"unknown"}"#),
            (
                Effect::on(EffectKind::Send, Target::Host("h".into())).tagged(Tag::Upload),
                r#"{"kind":"send","host":"h","tags":["upload"]}"#,
            ),
            (
                Effect::on(EffectKind::Read, Target::Path(file)),
                r#"{"kind":"read","path":"/a","recursive":true}"#,
            ),
        ] {
            assert_eq!(serde_json::to_string(&effect).unwrap(), text);
            assert_eq!(serde_json::from_str::<Effect>(text).unwrap(), effect);
        }
    }

    #[test]
    fn tag_names_are_those_on_the_wire() {
        for (tag, name) in Tag::ALL {
            assert_eq!(serde_json::to_value(tag).unwrap(), name);
        }
    }
}
