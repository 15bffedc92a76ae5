//! A secret's name, where it may be used, and its value.

use std::fmt;
use std::io::Read;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sneck_catalog::TOKEN_VARIABLES;
use sneck_core::text::visible;
use sneck_core::{AllowedHost, Egress};

const MAX_NAME: usize = 100;
/// Half of what Linux lets one variable hold.
const MAX_VALUE_BYTES: usize = 64 << 10;
const TOO_LONG: &str = "the value is over the limit of 64 KiB";
const NOT_TEXT: &str = "the value is not UTF-8 text";

/// All that is known of a secret without the key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Secret {
    pub name: String,
    /// With any, the value is only lent, in requests to these.
    pub hosts: Vec<AllowedHost>,
    /// Where a contained command finds the stand-in.
    pub variables: Vec<String>,
    pub is_command: bool,
}

impl Secret {
    pub fn is_for(&self, host: &str, port: u16) -> bool {
        self.hosts.iter().any(|it| it.admits(host, port) <= Egress::ByWildcard)
    }

    /// A name is also a file's, so it can lead nowhere else.
    pub fn check_name(name: &str) -> Result<()> {
        let fits = name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.len() <= MAX_NAME
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        ensure!(
            fits,
            "a secret's name has up to {MAX_NAME} letters, digits, `-`, `_` and `.`, and starts with a letter or a digit"
        );
        Ok(())
    }

    /// The one that the name spells, and those that the hosts' own programs read.
    pub(crate) fn usual_variables(name: &str, hosts: &[AllowedHost]) -> Vec<String> {
        let mut spelt = name.to_ascii_uppercase().replace(['-', '.'], "_");
        // A secret named `path` must not take the place of PATH.
        if spelt != name && !spelt.contains('_') && !spelt.ends_with("TOKEN") {
            spelt += "_TOKEN";
        }
        let usual = TOKEN_VARIABLES
            .iter()
            .filter(|(host, _)| hosts.iter().any(|it| it.host == *host))
            .map(|(_, variable)| (*variable).to_owned());
        let mut variables: Vec<_> = usual.chain([spelt]).collect();
        variables.retain(|it| check_variable(it).is_ok());
        variables.sort();
        variables.dedup();
        variables
    }
}

pub(crate) fn check_variable(name: &str) -> Result<()> {
    let fits = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    ensure!(fits, "`{}` is no variable's name", visible(name));
    Ok(())
}

/// It has no `Debug`, `Display` or `Serialize`, so it reaches no message by mistake.
#[derive(Clone)]
pub struct Value(pub(crate) String);

impl Value {
    /// Leaves out the byte order mark and the white space that files, programs and pasting add.
    pub fn read(from: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        from.take(MAX_VALUE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() <= MAX_VALUE_BYTES, TOO_LONG);
        let text = str::from_utf8(&bytes).context(NOT_TEXT)?;
        Self::new(text.trim_start_matches('\u{feff}').trim().into())
    }

    pub fn new(text: String) -> Result<Self> {
        ensure!(text.len() <= MAX_VALUE_BYTES, TOO_LONG);
        ensure!(!text.contains('\0'), NOT_TEXT);
        ensure!(!text.trim().is_empty(), "the value is empty");
        Ok(Self(text))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

/// `VARIABLE=NAME`, as `--secret` takes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub variable: String,
    pub name: String,
}

impl FromStr for Binding {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (variable, name) = text.split_once('=').context("write VARIABLE=NAME")?;
        // For a remote server, it may be named like the header that it fills.
        check_variable(&variable.replace('-', "_"))?;
        Secret::check_name(name)?;
        Ok(Self { variable: variable.into(), name: name.into() })
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}={}", self.variable, self.name)
    }
}
