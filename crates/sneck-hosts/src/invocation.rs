//! How sneck is called from an agent's settings.

use std::path::Path;

use anyhow::Context;
use sneck_door::Home;

use crate::installation;

/// Agents strip the environment, so an entry has to spell out the binary and the home.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub binary: String,
    pub home: String,
    pub home_is_default: bool,
}

impl Invocation {
    pub fn current(home: &Home) -> anyhow::Result<Self> {
        let text = |path: &Path| {
            path.to_str().map(str::to_owned).with_context(|| format!("{path:?} is not UTF-8"))
        };
        let binary = text(&installation::lasting_path()?)?;
        anyhow::ensure!(
            is_sneck(&binary),
            "the name of {binary} must start with `sneck`, or its entries could not be found again"
        );
        Ok(Self { binary, home: text(home.path())?, home_is_default: home.is_default() })
    }

    /// The binary and its global options.
    pub fn words(&self, always_name_home: bool) -> Vec<String> {
        let mut words = vec![self.binary.clone()];
        if always_name_home || !self.home_is_default {
            words.extend(["--home".to_owned(), self.home.clone()]);
        }
        words
    }
}

fn is_sneck(program: &str) -> bool {
    program.rsplit(['/', '\\']).next().is_some_and(|name| name.starts_with("sneck"))
}

/// A command line that runs sneck.
#[derive(Clone, Debug, PartialEq)]
pub struct SneckCommand {
    pub binary: String,
    pub subcommand: String,
    /// All options before `--`, the global ones too.
    pub options: Vec<String>,
    /// What follows `--`.
    pub command: Vec<String>,
}

impl SneckCommand {
    pub fn read(words: &[String]) -> Option<Self> {
        let (binary, rest) = words.split_first().filter(|(program, _)| is_sneck(program))?;
        let mut halves = rest.splitn(2, |word| word == "--");
        let mut options = halves.next()?.to_vec();
        let mut index = 0;
        while let Some(option) = options.get(index).filter(|word| word.starts_with("--")) {
            index += if option.contains('=') { 1 } else { 2 };
        }
        options
            .get(index)
            .filter(|word| ["serve", "hook", "hub", "mcp"].contains(&word.as_str()))?;
        let subcommand = options.remove(index);
        let command = halves.next().unwrap_or_default().to_vec();
        Some(Self { binary: binary.clone(), subcommand, options, command })
    }

    /// Removes every use of an option, and gives its values.
    pub fn take(&mut self, name: &str) -> Vec<String> {
        let mut values = Vec::new();
        let mut words = std::mem::take(&mut self.options).into_iter();
        while let Some(word) = words.next() {
            match word.strip_prefix(name) {
                Some("") => values.extend(words.next()),
                Some(rest) if rest.starts_with('=') => values.extend(rest.get(1..).map(Into::into)),
                _ => self.options.push(word),
            }
        }
        values
    }

    pub fn values(&self, name: &str) -> Vec<String> {
        self.clone().take(name)
    }
}
