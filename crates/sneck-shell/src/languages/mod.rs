//! Readers for the small programs that commands carry. Each one either accounts for all of a
//! program or gives up, which asks.

mod awk;
mod javascript;
mod perl;
mod python;
mod sed;

pub(crate) use awk::awk;
pub(crate) use javascript::javascript;
pub(crate) use perl::perl;
pub(crate) use python::python;
pub(crate) use sed::sed;

/// The files that a program names. It does nothing else but read its input and print.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Touches {
    pub reads: Vec<String>,
    pub writes: Vec<String>,
}

fn has_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

/// Whether code in any language connects somewhere and starts a shell. This only turns an ask
/// into a refusal, so it looks for the well-known shape and no further.
pub(crate) fn opens_remote_shell(code: &str) -> bool {
    const LONGEST_ONE_LINER: usize = 600;
    code.len() <= LONGEST_ONE_LINER
        && has_any(
            code,
            &[
                "socket(",
                "TCPSocket",
                "fsockopen",
                "net.connect",
                "net.Socket",
                "Socket::INET",
                "create_connection(",
            ],
        )
        && has_any(
            code,
            &["/bin/sh", "/bin/bash", "sh -i", "pty.spawn", "spawn(\"sh\"", "spawn('sh'"],
        )
}

/// Whether code evaluates what it reads from its input.
pub(crate) fn runs_its_input(code: &str) -> bool {
    has_any(
        code,
        &[
            "exec(sys.stdin",
            "eval(sys.stdin",
            "eval(STDIN",
            "eval STDIN",
            "eval(require('fs').readFileSync(0",
        ],
    )
}

/// The variables of the environment that a jq program names. An empty name stands for all of them.
pub(crate) fn jq_variables(program: &str) -> impl Iterator<Item = &str> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let uses = program.match_indices("env").chain(program.match_indices("$ENV"));
    uses.filter_map(move |(at, word)| {
        let (before, after) = (program.get(..at)?, program.get(at + word.len()..)?);
        let is_other = before.ends_with(|last| is_word(last) || ".$\"-".contains(last))
            || after.starts_with(|next| is_word(next) || ":\"".contains(next));
        let name = after.strip_prefix('.').or(after.strip_prefix("[\"")).unwrap_or_default();
        name.split(|next| !is_word(next)).next().filter(|_| !is_other)
    })
}

/// SQL without the commands of its client that only show something; `None` if it has any other.
pub(crate) fn without_client_commands(text: &str) -> Option<String> {
    const SHOWING: [&str; 14] = [
        ".tables",
        ".schema",
        ".indexes",
        ".indices",
        ".headers",
        ".header",
        ".mode",
        ".width",
        ".dump",
        ".databases",
        ".quit",
        ".exit",
        ".timer",
        ".fullschema",
    ];
    let mut statements = String::new();
    for line in text.lines() {
        let command = line.split_whitespace().next().unwrap_or_default();
        let shows = SHOWING.contains(&command)
            || ["\\d", "\\l", "\\x", "\\q", "\\timing", "\\conninfo"]
                .iter()
                .any(|start| command.starts_with(start));
        if shows
            && !command.starts_with("\\lo")
            && !line.contains(['`', ';'])
            && line.matches('\\').count() <= 1
        {
            continue;
        }
        let line = line.trim_end().strip_suffix("\\G").unwrap_or(line);
        if command.starts_with('.')
            || line.contains('\\')
            || ["system", "source"].contains(&command)
        {
            return None;
        }
        statements.extend([line, "\n"]);
    }
    Some(statements)
}
