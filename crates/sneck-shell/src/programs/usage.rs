//! A usage line: what a program does with each operand, and what it does besides.

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

/// What a program does with an operand, or with an option's value.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OperandRole {
    Text,
    /// An option without a value.
    Flag,
    /// An option whose value, if any, is in the same word, as in `-i.bak`.
    Attached,
    /// A password, a token or a key.
    Secret,
    /// The same, but only in the option's own word, as in mysql's `-pVALUE`.
    AttachedSecret,
    /// A name and then a secret, as in `user:password`.
    Login,
    /// A secret if the operand before it is a word such as `password`.
    NamedSecret,
    /// An option with two values.
    Pair,
    /// An option with a name and a file to read.
    PairRead,
    Read,
    Search,
    List,
    ListTree,
    /// Read if it looks like a file or a folder.
    Mention,
    /// The only files that a search reads, as after grep's `--include`.
    Include,
    Exclude,
    ExcludeFolder,
    /// Any of those three, as after ripgrep's `--glob`.
    Filter,
    /// A revision or a pathspec of git, and the former if in doubt.
    Revision,
    /// The same, but the latter if in doubt.
    Pathspec,
    Write,
    WriteTree,
    Replace,
    /// What it held is lost, as by a delete.
    Overwrite,
    /// Read and written.
    Edit,
    MakeDirectory,
    Delete,
    DeleteTree,
    /// Written from the network.
    Download,
    /// The program moves there first.
    Directory,
    /// Holds code that is run as part of the project.
    Project,
    /// A build empties it first.
    Output,
    /// A list of directories in which programs are looked up.
    SearchPath,
    Url,
    /// A git remote: a name, a URL or a path.
    Remote,
    /// Sent to the host; `@file` is read first.
    Data,
    /// A file that is sent to the host.
    Upload,
    /// Text that is sent to the host, unless it is `@file`.
    Header,
    /// A file that is run.
    Run,
    Shell,
    Python,
    Perl,
    Javascript,
    /// Code in a language that sneck does not read.
    Code,
    Sql,
    Sed,
    Awk,
    Jq,
    /// The name of one of the project's tasks.
    Task,
    /// A task's argument, or a further task.
    TaskArgument,
    /// `name=value` for a build, as after Gradle's `-P`.
    Property,
    /// `NAME=value` for the environment.
    Variable,
    GitSetting,
    SshOption,
    /// Options for another program, as in `NODE_OPTIONS`.
    Flags,
    /// A compiler that a build runs.
    Program,
    /// Anything: its presence makes the program undescribed.
    Undescribed,
    /// This and all later words are another command.
    Command,
    /// As `command`, but a program from outside this one's ecosystem is fetched first.
    Tool,
    /// As `tool` if it names one, else as `task`.
    Script,
    /// A host on which a command is run.
    Machine,
    /// A container in which a command is run.
    Container,
    /// As `command`, but on that machine or in that container.
    CommandThere,
    /// This and all later words are joined, and read by a shell there.
    ShellThere,
    /// This and all later words are left to the handler, options included.
    Rest,
}

impl OperandRole {
    pub fn takes_rest(self) -> bool {
        matches!(self, Self::Command | Self::Tool | Self::Script | Self::Rest) || self.is_there()
    }

    pub fn is_there(self) -> bool {
        matches!(self, Self::CommandThere | Self::ShellThere)
    }

    pub fn only_reads(self) -> bool {
        use OperandRole::*;
        matches!(
            self,
            Text | Flag
                | Attached
                | Secret
                | AttachedSecret
                | Login
                | NamedSecret
                | Pair
                | PairRead
                | Read
                | Search
                | List
                | ListTree
                | Mention
                | Include
                | Exclude
                | ExcludeFolder
                | Filter
                | Revision
                | Pathspec
                | Jq
        )
    }
}

/// Something that a program does whatever its operands, written `+mark`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mark {
    /// Reads in its working directory.
    Reads,
    /// Prints what the repository's files hold, or those that its pathspecs select.
    Shows,
    /// Writes in its working directory.
    Writes,
    /// Writes files of any name below its working directory.
    Unpacks,
    /// Asks its host for something.
    Fetch,
    Task,
    Discard,
    Publish,
    Install,
    Upload,
    System,
    RunsLater,
    Credential,
    /// Prints the environment.
    Environment,
    /// Prints what `.env` in its working directory holds.
    Dotenv,
    /// Takes a password or a token on its input.
    SecretInput,
    /// Deletes `target` in its working directory.
    Cleans,
    Undescribed,
    WipeDisk,
    RemoteShell,
    RunsDownload,
    Control,
    Outside,
    Spend,
    /// Its arguments can make it do anything, so a yes covers only the very same ones.
    Exact,
    /// Runs its command any number of times.
    Repeats,
    /// Reads in the home of sneck.
    ReadsLog,
}

/// What a program prints, written `=kind`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Prints {
    Token,
    Name,
    /// Paths below its operands, or below its working directory.
    Paths,
    /// Its input or its files, unchanged.
    Input,
    /// Some lines of its input.
    Lines,
    Download,
    Workspace,
}

/// Code for a program that a table cannot describe, written `via:handler`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Handler {
    Again,
    Basename,
    Below,
    Checkout,
    Clone,
    Cmd,
    Copy,
    Curl,
    Database,
    Dd,
    Dirname,
    Env,
    Fd,
    Find,
    Interpreter,
    Joined,
    Kill,
    Link,
    Ls,
    Mirror,
    Mklink,
    Mktemp,
    Move,
    Patch,
    Perl,
    Pgrep,
    Powershell,
    Python,
    Realpath,
    Rename,
    Shell,
    Socket,
    Sync,
    Tar,
    Tee,
    Wget,
    Worktree,
    Wsl,
    Xargs,
}

impl Handler {
    /// The program's options follow no common grammar, so the handler gets every word.
    pub fn reads_options(self) -> bool {
        matches!(
            self,
            Self::Fd | Self::Find | Self::Kill | Self::Cmd | Self::Powershell | Self::Wsl
        )
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Usage {
    pub roles: Vec<OperandRole>,
    /// The index of the role that takes any number of operands.
    repeated: Option<usize>,
    /// With no operand for it, the repeated role gets the working directory.
    defaults_to_here: bool,
    pub marks: Vec<Mark>,
    pub prints: Option<Prints>,
    pub handler: Option<Handler>,
}

fn named<'a, T: Deserialize<'a>>(name: &str) -> Result<T, String> {
    T::deserialize(StrDeserializer::<Error>::new(name)).map_err(|error| error.to_string())
}

impl TryFrom<String> for Usage {
    type Error = String;

    fn try_from(line: String) -> Result<Self, String> {
        let mut usage = Self::default();
        for word in line.to_ascii_lowercase().split_whitespace() {
            if let Some(mark) = word.strip_prefix('+') {
                usage.marks.push(named(mark)?);
            } else if let Some(prints) = word.strip_prefix('=') {
                usage.prints = Some(named(prints)?);
            } else if let Some(handler) = word.strip_prefix("via:") {
                usage.handler = Some(named(handler)?);
            } else if let Some(role) = word.trim_end_matches('?').strip_suffix("...") {
                if usage.repeated.replace(usage.roles.len()).is_some() {
                    return Err("only one role may end in `...`".to_owned());
                }
                usage.defaults_to_here = word.ends_with('?');
                usage.roles.push(named(role)?);
            } else {
                usage.roles.push(if word == "nothing" { OperandRole::Text } else { named(word)? });
            }
        }
        Ok(usage)
    }
}

impl Usage {
    /// The role of the operand at `index` out of `count`, if the line gives it one.
    pub fn role(&self, index: usize, count: usize) -> Option<OperandRole> {
        let position = match self.repeated {
            Some(repeated) if index >= repeated => {
                repeated.max(self.roles.len().saturating_sub(count - index))
            }
            _ => index,
        };
        self.roles.get(position).copied()
    }

    /// The role that the working directory gets for want of operands.
    pub fn default_role(&self, count: usize) -> Option<OperandRole> {
        let repeated =
            self.repeated.filter(|&repeated| self.defaults_to_here && count <= repeated)?;
        self.roles.get(repeated).copied()
    }

    pub fn has(&self, mark: Mark) -> bool {
        self.marks.contains(&mark)
    }

    pub fn does_nothing(&self) -> bool {
        let is_text = |role: &OperandRole| *role == OperandRole::Text;
        self.roles.iter().all(is_text) && self.marks.is_empty() && self.handler.is_none()
    }

    pub fn is_task(&self) -> bool {
        self.has(Mark::Task) || self.roles.contains(&OperandRole::Task)
    }

    pub fn only_reads(&self) -> bool {
        self.roles.iter().all(|role| role.only_reads())
            && self.marks.iter().all(|mark| matches!(mark, Mark::Reads | Mark::Shows | Mark::Fetch))
    }
}
