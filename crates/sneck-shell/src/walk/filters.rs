//! The files that a search leaves out. A filter counts only where it surely holds.

use sneck_core::text::matches;

use super::Walker;
use crate::programs::{Given, Invocation, OperandRole};
use crate::value::Argument;

const MOST_FILTERS: usize = 64;
const LONGEST_FILTER: usize = 120;

/// Options that follow links past a filter, or add filters that cannot be placed among the others.
const UNFILTERED: [&str; 5] =
    ["-R", "--dereference-recursive", "--exclude-from", "--iglob", "--literal-pathspecs"];

/// Variables under which programs read the same words differently.
const DIALECTS: [&str; 5] = [
    "POSIXLY_CORRECT",
    "GREP_OPTIONS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
];

/// As `PathTarget::filters`, but a leading `/` stands for the working directory.
#[derive(Clone, Default)]
pub(super) struct SearchFilters {
    skipped: Vec<String>,
    only: Vec<String>,
    /// Files that match nothing in `only` are read too.
    reads_others: bool,
}

/// Whether every program reads the pattern alike: its only wildcards are `*` and those in `further`.
fn is_plain(pattern: &str, further: &str) -> bool {
    let is_special = |next: char| "\\?[]{}!#".contains(next) && !further.contains(next);
    let mut names = pattern.strip_prefix('/').unwrap_or(pattern).split('/');
    pattern.len() <= LONGEST_FILTER
        && pattern.trim() == pattern
        && !pattern.contains(is_special)
        && names.all(|name| !matches!(name, "" | "." | ".."))
}

/// As in a `.gitignore`, a glob with a slash starts in the working directory.
fn anchored(glob: &str) -> String {
    match glob.strip_prefix("**/") {
        Some(name) if !name.contains('/') => name.to_owned(),
        _ if glob.contains('/') && !glob.starts_with('/') => format!("/{glob}"),
        _ => glob.to_owned(),
    }
}

/// What a filter such as `**/*.{pem,key}` asks for, as paths from where the search starts.
pub fn names_sought(filter: &str) -> Vec<String> {
    if filter.starts_with('!') || filter.len() > LONGEST_FILTER {
        return Vec::new();
    }
    let filter = filter.rsplit("**/").next().unwrap_or_default().trim_start_matches("*/");
    let parts =
        filter.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)));
    let (start, (choices, end)) = parts.unwrap_or((filter, ("", "")));
    let names = choices.split(',').take(MOST_FILTERS).map(|it| format!("{start}{it}{end}"));
    let is_telling = |name: &String| name.contains(char::is_alphanumeric) && !name.contains("..");
    let names = names.filter(is_telling);
    // A wildcard may stand for nothing or for a dot: `*.env*` and `*env` both ask for `.env`.
    let hidden = |name: &str| {
        let is_ending = name.starts_with("*.") && name.ends_with('*');
        let bare = if is_ending { name.trim_matches(['*', '.']) } else { name.strip_prefix('*')? };
        bare.chars().all(char::is_alphanumeric).then(|| format!(".{bare}"))
    };
    // Keys have no ending to tell them by.
    let key = |name: &str| {
        let is_meant = |key: &&str| name.starts_with("id_") && *key != name && matches(name, key);
        ["id_rsa", "id_ecdsa", "id_ed25519"].into_iter().find(is_meant).map(str::to_owned)
    };
    let names = names.map(|name| name.trim_start_matches('/').replace("/**", "/*"));
    names.flat_map(|name| hidden(&name).or(key(&name)).into_iter().chain([name])).collect()
}

/// The names of the files that the options of a search ask for.
pub(super) fn sought(call: &Invocation) -> Vec<String> {
    let of = |Given { name, role, value }: &Given| {
        let pattern = &value.as_ref().filter(|it| it.value.is_spelled_out())?.text;
        match role {
            OperandRole::Include | OperandRole::Filter => Some(names_sought(pattern)),
            _ if name == "--type-add" => Some(names_sought(pattern.split_once(':')?.1)),
            _ => (name == "--iglob").then(|| names_sought(&pattern.to_lowercase())),
        }
    };
    call.options.iter().filter_map(of).flatten().take(MOST_FILTERS).collect()
}

impl SearchFilters {
    pub fn skip_files(&mut self, pattern: &str) {
        self.skip(pattern, "");
    }

    pub fn skip_folders(&mut self, pattern: &str) {
        self.skip(pattern, "/");
    }

    fn skip(&mut self, pattern: &str, ending: &str) {
        if is_plain(pattern, "") && self.skipped.len() < MOST_FILTERS {
            self.skipped.push(format!("{pattern}{ending}"));
        }
    }

    /// `None` is a pattern that may match anything.
    pub fn keep_only(&mut self, pattern: Option<&str>, wildcards: &str) {
        match pattern.filter(|it| is_plain(it, wildcards) && self.only.len() < MOST_FILTERS) {
            Some(pattern) => self.only.push(pattern.to_owned()),
            None => self.reads_others = true,
        }
    }

    /// The last match wins, and unless the first is an `--include`, a file with none is read.
    fn add_of_grep(&mut self, role: OperandRole, pattern: Option<&str>) {
        let is_name = |pattern: &&str| !pattern.contains('/');
        if role == OperandRole::Include {
            self.skipped.retain(|skipped| skipped.ends_with('/'));
            self.keep_only(pattern.filter(is_name), "");
        } else if role == OperandRole::Exclude {
            self.reads_others |= self.only.is_empty();
            pattern.into_iter().filter(is_name).for_each(|name| self.skip_files(name));
        } else if let Some(name) = pattern.filter(is_name) {
            self.skip_folders(name);
        }
    }

    /// The last match wins here too, for folders as well.
    fn add_of_ripgrep(&mut self, glob: Option<&str>) {
        let Some(skipped) = glob.and_then(|glob| glob.strip_prefix('!')) else {
            self.skipped.clear();
            return self.keep_only(glob.map(anchored).as_deref(), "{}");
        };
        match skipped.strip_suffix("/**").or_else(|| skipped.strip_suffix("/*")) {
            Some(folder) if folder.contains('/') => self.skip_folders(&anchored(folder)),
            Some(folder) => self.skip_folders(&format!("/{folder}")),
            None => {
                self.skip_folders(&anchored(skipped.strip_suffix('/').unwrap_or(skipped)));
                if !skipped.ends_with('/') {
                    self.skip_files(&anchored(skipped));
                }
            }
        }
    }

    /// The filters of a search that starts at `root`.
    pub fn below(&self, root: &Argument) -> Vec<String> {
        let start = root.value.literal().map(|root| match root {
            "." | "./" => "/".to_owned(),
            _ => {
                let root = root.strip_prefix("./").unwrap_or(root);
                format!("/{}/", root.strip_suffix('/').unwrap_or(root))
            }
        });
        let rebased = |pattern: &String| {
            if !pattern.starts_with('/') {
                return Some(pattern.clone());
            }
            let rest = pattern.strip_prefix(start.as_deref()?).filter(|rest| !rest.is_empty())?;
            Some(format!("/{rest}"))
        };
        let only: Option<Vec<_>> = self.only.iter().map(rebased).collect();
        let skipped = self.skipped.iter().filter_map(rebased).map(|pattern| format!("!{pattern}"));
        skipped.chain(only.filter(|_| !self.reads_others).unwrap_or_default()).collect()
    }
}

impl Walker<'_> {
    pub(super) fn heeds_filters(&self, call: &Invocation) -> bool {
        !call.has(&UNFILTERED)
            && !DIALECTS.iter().any(|name| self.state.variables.contains_key(*name))
    }

    /// What the options of a search leave out.
    pub(super) fn filters(&self, call: &Invocation) -> SearchFilters {
        let mut filters = SearchFilters::default();
        if call.is_vague || !self.heeds_filters(call) {
            return filters;
        }
        for Given { role, value, .. } in &call.options {
            let pattern = value.as_ref().filter(|it| it.value.is_spelled_out()).map(|it| &*it.text);
            match role {
                OperandRole::Include | OperandRole::Exclude | OperandRole::ExcludeFolder => {
                    filters.add_of_grep(*role, pattern)
                }
                OperandRole::Filter => filters.add_of_ripgrep(pattern),
                _ => {}
            }
        }
        filters
    }
}
