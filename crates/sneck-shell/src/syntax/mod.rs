//! Bash's grammar, as a tree that keeps only what decides a command's effects.
//!
//! A guard needs two things that parsers made for editors and linters do not promise: every
//! substitution that bash would run is in the tree, and anything doubtful is an error.

pub(crate) mod cmd;
mod commands;
mod compound;
mod cursor;
mod expansions;
pub(crate) mod powershell;
mod redirects;
mod words;

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

pub(crate) use cursor::Offset;
pub(crate) use words::{is_name, unescape};

pub(crate) type Span = Range<usize>;
pub(crate) type Script = Vec<Chain>;

/// Where the text stopped making sense.
#[derive(Debug)]
pub(crate) struct SyntaxError(pub Span);

/// Parses text that already lies `depth` levels inside other commands. With `posix`, what dash
/// reads otherwise is read its way; what it only refuses is still read as bash does.
pub(crate) fn parse(
    text: &str,
    anchor: Offset,
    depth: usize,
    posix: bool,
) -> Result<Script, SyntaxError> {
    cursor::Parser::new(text, anchor, depth, posix).whole()
}

/// Pipelines joined by `&&` and `||`.
#[derive(Debug)]
pub(crate) struct Chain {
    pub first: Pipeline,
    pub rest: Vec<(Connector, Pipeline)>,
    pub background: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Connector {
    And,
    Or,
}

#[derive(Debug)]
pub(crate) struct Pipeline {
    pub negated: bool,
    pub commands: Vec<Command>,
}

#[derive(Debug)]
pub(crate) struct Command {
    pub form: Form,
    pub redirects: Vec<Redirect>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Form {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    /// `export`, `local` and their kin, whose arguments may be assignments.
    Declaration {
        words: Vec<Word>,
        assignments: Vec<Assignment>,
    },
    Group(Script),
    Subshell(Script),
    If {
        branches: Vec<(Script, Script)>,
        otherwise: Script,
    },
    /// Without words, the loop goes over the positional parameters.
    For {
        name: String,
        words: Option<Vec<Word>>,
        body: Script,
    },
    While {
        condition: Script,
        body: Script,
    },
    Case {
        subject: Word,
        arms: Vec<(Vec<Word>, Script)>,
    },
    Test(Vec<Word>),
    Arithmetic(Word),
    Function {
        name: String,
        body: Rc<Command>,
    },
}

#[derive(Debug)]
pub(crate) struct Assignment {
    pub name: String,
    pub subscript: Option<Word>,
    pub append: bool,
    pub array: bool,
    pub values: Vec<Word>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Redirect {
    pub descriptor: Option<u32>,
    pub source: Redirection,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Redirection {
    Read(Word),
    Replace(Word),
    Append(Word),
    ReadWrite(Word),
    /// `>&` and `<&`: another descriptor, or for `>&` also a file.
    Duplicate(Word),
    HereString(Word),
    /// Filled in once the parser reaches the end of the line.
    HereDocument(Rc<OnceCell<Word>>),
}

#[derive(Debug, Default)]
pub(crate) struct Word {
    pub parts: Vec<Part>,
    /// The word's own text, kept only if it holds an expansion.
    pub written: String,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Part {
    /// Unquoted text, in which braces, tildes and wildcards are active.
    Bare(String),
    Quoted(String),
    Parameter {
        parameter: Box<Parameter>,
        quoted: bool,
    },
    Substitution {
        script: Script,
        quoted: bool,
    },
    Process {
        script: Script,
        feeds_command: bool,
    },
    Arithmetic(Word),
}

#[derive(Debug, Default)]
pub(crate) struct Parameter {
    pub name: String,
    /// `#` for a length, `!` for an indirection.
    pub prefix: Option<char>,
    pub subscript: Option<Word>,
    pub operator: &'static str,
    pub operand: Word,
}

impl Word {
    /// The text of a word that has neither quotes nor expansions.
    pub(crate) fn bare(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [Part::Bare(text)] => Some(text),
            _ => None,
        }
    }
}
