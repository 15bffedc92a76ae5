//! What an agent's built-in tool does. A tool's name means the same whichever agent sends it.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolKind {
    Shell,
    /// Types into a program that is already running.
    Type,
    /// Reads the files named.
    Read,
    /// Reads files, folders and patterns.
    ReadMany,
    /// Reads all below a folder, by default the current one.
    Search,
    /// Lists one folder.
    List,
    /// Lists the names that fit a pattern.
    Glob,
    /// Writes a file anew.
    Put,
    Edit,
    Delete,
    /// Applies a patch in Codex's format.
    Patch,
    Fetch,
    /// Fetches the URLs in a prompt.
    FetchFromPrompt,
    WebSearch,
    /// Runs the project's tests or tasks.
    Task,
    InlineCode,
    Install,
    Schedule,
    Housekeeping,
    /// Described by its name and arguments, as a server's tool is.
    General,
}
