//! What sneck knows about programs. `docs/programs.md` describes the format.

mod condition;
mod invocation;
mod options;
mod spec;
mod usage;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};

pub(crate) use invocation::{Given, Invocation};
use sneck_core::pasted::{self, PasteMistake};
use spec::OrderedMap;
pub(crate) use spec::Spec;
pub(crate) use usage::{Handler, Mark, OperandRole, Prints, Usage};

macro_rules! families {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../programs/", $name, ".yaml")))),*]
    };
}

const FAMILIES: [(&str, &str); 19] = families![
    "cloud",
    "containers",
    "databases",
    "files",
    "forges",
    "git",
    "javascript",
    "languages",
    "macos",
    "network",
    "passwords",
    "payments",
    "python",
    "settings",
    "shells",
    "sneck",
    "system",
    "tasks",
    "text"
];

/// One top-level entry of a built-in file. A process parses only those that its commands name.
struct ProgramEntry {
    family: &'static str,
    text: &'static str,
    spec: OnceLock<Option<Spec>>,
}

impl ProgramEntry {
    fn parse(&self) -> Result<OrderedMap<String, Spec>, serde_saphyr::Error> {
        serde_saphyr::from_str(self.text)
    }

    fn spec(&self) -> Option<&Spec> {
        self.spec.get_or_init(|| Some(self.parse().ok()?.0.pop()?.1)).as_ref()
    }

    fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.text.split(':').next().unwrap_or_default().split(' ')
    }
}

fn entries(families: &[(&'static str, &'static str)]) -> Vec<ProgramEntry> {
    let mut entries = Vec::new();
    for &(family, mut text) in families {
        while !text.is_empty() {
            let mut lines = text.split_inclusive('\n');
            let first = lines.next().unwrap_or_default().len();
            let indented =
                lines.take_while(|line| line.starts_with(' ')).map(str::len).sum::<usize>();
            let (entry, rest) = text.split_at(first + indented);
            if !entry.starts_with(['#', '\r', '\n']) {
                entries.push(ProgramEntry { family, text: entry, spec: OnceLock::new() });
            }
            text = rest;
        }
    }
    entries
}

static ENTRIES: LazyLock<Vec<ProgramEntry>> = LazyLock::new(|| entries(&FAMILIES));
// These are apart, since some of their names mean something else to bash.
static CMDLETS: LazyLock<Vec<ProgramEntry>> =
    LazyLock::new(|| entries(&families!["windows/cmdlets"]));
static OF_WINDOWS: LazyLock<Vec<ProgramEntry>> =
    LazyLock::new(|| entries(&families!["windows/programs"]));

/// Each line has a cmdlet and its aliases. Those after a bar exist only on Windows.
pub(crate) const ALIASES: &str = include_str!("../../programs/windows/aliases.txt");

pub(crate) fn cmdlet_for_alias(alias: &str, is_on_windows: bool) -> Option<&'static str> {
    ALIASES.lines().find_map(|line| {
        let mut names = line.split(' ').take_while(|name| is_on_windows || *name != "|");
        names.next().filter(|_| names.any(|name| name == alias && name != "|"))
    })
}

/// The entry of this name in any case, and the name as it has it.
fn in_any_case(
    entries: &'static [ProgramEntry],
    name: &str,
) -> Option<(&'static str, &'static Spec)> {
    entries.iter().find_map(|entry| {
        Some((entry.names().find(|own| own.eq_ignore_ascii_case(name))?, entry.spec()?))
    })
}

#[cfg(test)]
pub(crate) fn cmdlets() -> impl Iterator<Item = (&'static str, &'static Spec)> {
    CMDLETS.iter().flat_map(|entry| entry.names().filter_map(|name| Some((name, entry.spec()?))))
}

static BY_NAME: LazyLock<HashMap<&str, &ProgramEntry>> = LazyLock::new(|| {
    ENTRIES.iter().flat_map(|entry| entry.names().map(move |name| (name, entry))).collect()
});

/// The built-in programs and the user's own.
#[derive(Clone, Debug, Default)]
pub struct Programs {
    own: HashMap<String, Arc<Spec>>,
}

/// A mistake in a user's description of a program.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {message}")]
pub struct ProgramsError {
    file: String,
    message: String,
}

impl Programs {
    pub fn builtin() -> Self {
        Self::default()
    }

    pub fn is_builtin(&self) -> bool {
        self.own.is_empty()
    }

    /// The built-in programs and the user's, given as file names with their texts. A user's
    /// description takes the place of a built-in one, but for sneck's own.
    pub fn with_user_files(files: &[(String, String)]) -> Result<Self, ProgramsError> {
        let mut own = HashMap::new();
        for (file, text) in files {
            let mistake = |message| ProgramsError { file: file.clone(), message };
            let text = text.trim_start_matches('\u{feff}');
            let located = |PasteMistake { span, message }| {
                let before = text.bytes().take(span.start).filter(|byte| *byte == b'\n');
                format!("line {}: {message}", before.count() + 1)
            };
            if let Some(slip) = pasted::false_space(text) {
                return Err(mistake(located(slip)));
            }
            let table: Option<OrderedMap<String, Spec>> =
                serde_saphyr::from_str(text).map_err(|error| {
                    mistake(pasted::fence(text).map_or_else(|| error.to_string(), located))
                })?;
            for (names, spec) in table.unwrap_or_default().0 {
                let spec = Arc::new(spec);
                for name in names.split_whitespace() {
                    let problem = if name.contains('/') {
                        "must be named without its directory; add `local: true` for a project's script"
                    } else if family(name) == Some("sneck") {
                        "cannot be described anew"
                    } else if !spec.is_complete() {
                        "or one of its subcommands has no `does`; write `does: nothing` if that is meant"
                    } else if own.insert(name.to_owned(), Arc::clone(&spec)).is_some() {
                        "is described twice"
                    } else {
                        continue;
                    };
                    let line = text.lines().take_while(|line| !line.contains(&format!("{names}:")));
                    return Err(mistake(format!("line {}: `{name}` {problem}", line.count() + 1)));
                }
            }
        }
        Ok(Self { own })
    }

    /// The program of this name, which may end in a version, as `python3.12` and `gcc-14` do.
    pub(crate) fn get(&self, name: &str) -> Option<&Spec> {
        let exact = |name| match self.own.get(name) {
            Some(spec) => Some(spec.as_ref()),
            None => BY_NAME.get(name)?.spec(),
        };
        let unversioned =
            name.trim_end_matches(|last: char| last.is_ascii_digit() || ".-".contains(last));
        exact(name).or_else(|| exact(unversioned))
    }

    pub(crate) fn of_windows(&self, name: &str) -> Option<&Spec> {
        let own = self.own.get(name).map(AsRef::as_ref);
        own.or_else(|| Some(in_any_case(&OF_WINDOWS, name)?.1))
    }

    /// The cmdlet of this name, with the name in its usual case. A user's has `positions`.
    pub(crate) fn cmdlet(&self, name: &str) -> Option<(&str, &Spec)> {
        let mut own = self.own.iter().map(|(name, spec)| (name.as_str(), spec.as_ref()));
        let own =
            own.find(|(own, spec)| own.eq_ignore_ascii_case(name) && !spec.positions.0.is_empty());
        own.or_else(|| in_any_case(&CMDLETS, name).filter(|_| !name.starts_with('$')))
    }

    /// The program of this name if its entry may name a secret, which saves parsing the others.
    pub(crate) fn taking_secrets(&self, name: &str) -> Option<&Spec> {
        let tells =
            |entry: &&ProgramEntry| ["secret", "login"].iter().any(|it| entry.text.contains(it));
        (self.own.contains_key(name) || BY_NAME.get(name).is_some_and(tells))
            .then(|| self.get(name))?
    }

    /// What the first row of a table in `settings.yaml` says that matches any of the names.
    pub(crate) fn setting(&self, table: &str, names: &[&str]) -> Option<&Usage> {
        let row = |spec| Spec::setting(spec, names);
        self.own.get(table).and_then(|spec| row(spec)).or_else(|| match BY_NAME.get(table) {
            Some(entry) => row(entry.spec()?),
            None => row(in_any_case(&CMDLETS, table)?.1),
        })
    }
}

/// The file that describes a built-in program.
pub(crate) fn family(name: &str) -> Option<&'static str> {
    BY_NAME.get(name).map(|entry| entry.family)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_comes_with_pasted_text_is_named() {
        for (text, start) in [
            ("acme:\n\u{a0}\u{a0}does: read", "mine.yaml: line 2: this is a no-break space"),
            ("```yaml\nacme: read\n```", "mine.yaml: line 1: this is a Markdown code fence"),
        ] {
            let error =
                Programs::with_user_files(&[("mine.yaml".into(), text.into())]).unwrap_err();
            assert!(error.to_string().starts_with(start), "{error}");
        }
    }

    #[test]
    fn every_built_in_entry_parses_and_has_names_of_its_own() {
        let mut mistakes = Vec::new();
        for entry in ENTRIES.iter() {
            mistakes.extend(entry.parse().err().map(|error| format!("{}: {error}", entry.family)));
            let taken = entry.names().filter(|name| !std::ptr::eq(BY_NAME[name], entry));
            mistakes
                .extend(taken.map(|name| format!("{}: {name} is described twice", entry.family)));
        }
        for entry in CMDLETS.iter().chain(OF_WINDOWS.iter()) {
            mistakes.extend(entry.parse().err().map(|error| format!("{}: {error}", entry.family)));
        }
        assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
    }

    fn mistake(text: &str) -> String {
        Programs::with_user_files(&[("mine.yaml".into(), text.into())]).unwrap_err().to_string()
    }

    #[test]
    fn a_mistake_names_its_file_line_and_cause() {
        for (text, line, cause) in [
            ("a: read\nb: raed...\n", "line 2", "raed"),
            ("a:\n  does: read\n  option: {}\n", "line 3", "option"),
            ("a:\n  when:\n    force: +discard\n", "line 3", "force"),
            ("a:\n  options:\n    write: output\n", "line 3", "output"),
            ("a: read\nsneck: nothing\n", "line 2", "sneck"),
            ("a: read\nb a: write\n", "line 2", "twice"),
            ("a: read\nb:\n  commands:\n    c:\n      does:\n", "line 2", "does"),
            ("./deploy.sh: +publish\n", "line 1", "local: true"),
        ] {
            let message = mistake(text);
            assert!(message.starts_with("mine.yaml: "), "{message}");
            assert!(message.contains(line) && message.contains(cause), "{message}");
        }
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        for text in ["mine: read\n", "\u{feff}mine: read\r\n\r\n", "# note\n\nmine: Read"] {
            let files = [("a.yaml".into(), text.into()), ("empty.yaml".into(), "# none\n".into())];
            assert!(Programs::with_user_files(&files).unwrap().get("mine").is_some(), "{text:?}");
        }
    }
}
