//! What a sandbox may reach.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::EffectKind;

/// What one sandbox may reach beyond the defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Allowances {
    pub hosts: Vec<AllowedHost>,
    pub read: Vec<String>,
    pub write: Vec<String>,
    /// Names, in which `*` is any text.
    #[serde(default)]
    pub variables: Vec<String>,
}

impl Allowances {
    pub fn extend(&mut self, more: Self) {
        self.hosts.extend(more.hosts);
        self.read.extend(more.read);
        self.write.extend(more.write);
        self.variables.extend(more.variables);
    }

    pub fn variable(name: &str) -> Result<String, String> {
        if name.is_empty() || name.contains(['=', '$', ',', ' ']) {
            return Err("write one variable's name, without `$` or a value".into());
        }
        Ok(name.into())
    }
}

/// A rule that keeps a process from reading, or from writing, some paths.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PathRule {
    pub name: String,
    /// Or else it asks.
    pub denies: bool,
    pub kind: EffectKind,
    pub paths: Vec<PathPattern>,
    pub except: Vec<PathPattern>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PathPattern {
    pub text: String,
    /// Where a relative one starts, if not in the workspace.
    pub base: Option<String>,
}

/// How a destination stands with a sandbox's list of hosts, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Egress {
    Named,
    ByWildcard,
    Unlisted,
    /// Not on the list of a session's sandbox, which asks.
    New,
}

/// `NAME`, `*.NAME`, `*` or an address, for one port or for all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AllowedHost {
    /// Lower case and without a final dot; an address is in its shortest form, without brackets.
    pub host: String,
    pub port: Option<u16>,
}

impl AllowedHost {
    /// `host` is spelled as [`Self::host`] is.
    pub fn admits(&self, host: &str, port: u16) -> Egress {
        match self.host.strip_prefix('*') {
            _ if self.port.is_some_and(|only| only != port) => Egress::Unlisted,
            None if self.host == host => Egress::Named,
            Some(ending) if host.ends_with(ending) => Egress::ByWildcard,
            _ => Egress::Unlisted,
        }
    }
}

impl FromStr for AllowedHost {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.contains(['/', '@']) {
            return Err("write HOST or HOST:PORT, without scheme, user, path or mask".into());
        }
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
                let port = port.parse().ok().filter(|port| *port > 0);
                (host, Some(port.ok_or("a port is a number from 1 to 65535")?))
            }
            _ => (text, None),
        };
        let bare = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(host);
        if let Ok(address) = bare.parse::<IpAddr>() {
            return Ok(Self { host: address.to_canonical().to_string(), port });
        }
        let host = host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase();
        let name = host.strip_prefix("*.").unwrap_or(&host);
        let is_label = |label: &str| {
            (1..64).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        // Resolvers read `0x7f.1` and `2130706433` as addresses.
        let is_number =
            |label: &str| label.starts_with("0x") || label.bytes().all(|it| it.is_ascii_digit());
        if !name.is_ascii() {
            Err("write an international host name in its `xn--` form".into())
        } else if host != "*" && (name.len() > 253 || !name.split('.').all(is_label)) {
            Err("write a name such as `api.example.com` or `*.example.com`, or an address".into())
        } else if name.rsplit('.').next().is_some_and(is_number) {
            Err("write an address in full, as in `192.0.2.1` or `[2001:db8::1]`".into())
        } else {
            Ok(Self { host, port })
        }
    }
}

impl fmt::Display for AllowedHost {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.host, self.port) {
            (host, None) => out.write_str(host),
            (host, Some(port)) if host.contains(':') => write!(out, "[{host}]:{port}"),
            (host, Some(port)) => write!(out, "{host}:{port}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Egress::*;
    use super::*;

    #[test]
    fn an_entry_admits_just_what_it_names() {
        for (entry, host, port, expected) in [
            (" API.Example.com. ", "api.example.com", 8443, Named),
            ("example.com", "api.example.com", 443, Unlisted),
            ("example.com:443", "example.com", 80, Unlisted),
            ("*.example.com", "a.b.example.com", 443, ByWildcard),
            ("*.example.com", "example.com", 443, Unlisted),
            ("*.example.com", "badexample.com", 443, Unlisted),
            ("*:443", "example.org", 443, ByWildcard),
            ("[0:0::1]:80", "::1", 80, Named),
            ("::ffff:192.0.2.1", "192.0.2.1", 80, Named),
        ] {
            let entry: AllowedHost = entry.parse().unwrap();
            assert_eq!(entry.admits(host, port), expected, "{entry} for {host}:{port}");
            assert_eq!(entry.to_string().parse(), Ok(entry));
        }
    }

    #[test]
    fn what_could_be_read_in_two_ways_is_refused() {
        let entries = "|https://a.example|a@b|a:0|a:65536|a:|a b|a..b|a.*|*a.example|bücher.example|\
                       127.1|0x7f.0.0.1|2130706433|*.0.0.1|10.0.0.0/8|[a]|a,b|a\r\nb";
        for entry in entries.split('|') {
            assert!(entry.parse::<AllowedHost>().is_err(), "{entry}");
        }
    }
}
