//! The host in a URL. Parsers disagree about some URLs, so one may have two.

use std::net::{Ipv4Addr, Ipv6Addr};

use percent_encoding::percent_decode_str;
use sneck_core::Target;
use sneck_core::text::prefix;

use crate::effects::unresolved;

/// A URL whose host does not end within this many bytes is unresolved.
const MAX_AUTHORITY: usize = 2048;

const NETWORK_SCHEMES: &[&str] = &[
    "amqp",
    "ftp",
    "ftps",
    "git",
    "gopher",
    "http",
    "https",
    "imap",
    "ldap",
    "mongodb",
    "mysql",
    "postgres",
    "postgresql",
    "redis",
    "sftp",
    "smb",
    "smtp",
    "ssh",
    "telnet",
    "ws",
    "wss",
];

/// Browsers take any number of slashes after these, or none.
const WEB_SCHEMES: &[&str] = &["ftp", "http", "https", "ws", "wss"];

/// Whether a value under a key that says nothing is, as a whole, a URL.
pub fn is_evident(value: &str) -> bool {
    let start = prefix(value, MAX_AUTHORITY).trim();
    prefix(start, 16).split_once("://").is_some_and(|(scheme, _)| is_among(scheme, NETWORK_SCHEMES))
        && !start.contains(char::is_whitespace)
}

/// Whether a value is a web address without its scheme, and could hardly be a file's name.
pub fn is_bare_link(value: &str) -> bool {
    let host = prefix(value, MAX_AUTHORITY).split(['/', '?']).next().unwrap_or_default();
    let is_common = [".com", ".net", ".org", ".io"].iter().any(|ending| host.ends_with(ending));
    (host.starts_with("www.") || is_common)
        && host.bytes().all(|it| it.is_ascii_alphanumeric() || b"-.".contains(&it))
        && !prefix(value, MAX_AUTHORITY).contains(char::is_whitespace)
}

/// Also takes a URL without a scheme. Empty if it names no host, as `about:blank` or `/users`.
pub fn in_url(url: &str) -> Vec<Target> {
    let url = url.trim_start_matches(|it: char| it <= ' ');
    let url = crate::paths::strip_scheme(url, "view-source:").unwrap_or(url);
    let start = prefix(url, MAX_AUTHORITY).trim_end().replace(['\t', '\n', '\r'], "");
    let is_scheme = |it: &str| it.chars().all(|it| it.is_ascii_alphanumeric() || "+-".contains(it));
    let rest = match start.split_once(':').filter(|(scheme, _)| is_scheme(scheme)) {
        Some((scheme, rest)) if is_among(scheme, WEB_SCHEMES) => {
            rest.trim_start_matches(['/', '\\'])
        }
        Some((scheme, rest)) if rest.starts_with("//") => {
            let mut parts = scheme.split('+');
            if !parts.any(|part| is_among(part, NETWORK_SCHEMES)) {
                return Vec::new();
            }
            rest.trim_start_matches('/')
        }
        Some((scheme, _)) if is_among(scheme, &["about", "blob", "data", "mailto", "urn"]) => {
            return Vec::new();
        }
        _ => match start.strip_prefix("//") {
            Some(rest) => rest,
            None => {
                let first = start.split(['/', '?', '#']).next().unwrap_or_default();
                let is_host = first.contains(['.', ':', '。']) || first == "localhost";
                if !is_host || first.starts_with('.') || first.contains(' ') {
                    return Vec::new();
                }
                &start
            }
        },
    };
    let mut authorities = rest.split(['/', '?', '#']);
    let authority = authorities.next().unwrap_or_default();
    if authorities.next().is_none() && url.len() > MAX_AUTHORITY {
        return vec![unresolved(url)];
    }
    // A browser ends the host at a backslash; curl and Python read on to the `@`.
    let mut hosts: Vec<Target> = authority.split('\\').take(1).filter_map(named).collect();
    if authority.split_once('\\').is_some_and(|(_, after)| after.contains('@')) {
        hosts.extend(named(authority));
    }
    hosts
}

/// The host in `user@host:port`.
pub fn named(authority: &str) -> Option<Target> {
    let place = authority.trim().rsplit('@').next()?;
    let bracketed = place.strip_prefix('[').and_then(|rest| rest.split(']').next());
    if let Ok(address) = bracketed.unwrap_or(place).parse::<Ipv6Addr>() {
        return Some(Target::Host(address.to_canonical().to_string()));
    }
    let host = percent_decode_str(place.split(':').next()?).decode_utf8_lossy();
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    // Receivers map letters outside ASCII in differing ways, some of them onto ASCII names.
    let is_plain = host.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._".contains(&it));
    match host {
        _ if place.is_empty() => None,
        _ if !is_plain || host.is_empty() || host.len() > 253 => Some(unresolved(place)),
        host => Some(Target::Host(ipv4(&host).map_or(host, |address| address.to_string()))),
    }
}

/// `0x7f.1` and `2130706433` are both 127.0.0.1.
fn ipv4(host: &str) -> Option<Ipv4Addr> {
    let number = |part: &str| match part.strip_prefix("0x") {
        Some("") => Some(0),
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => u32::from_str_radix(part, if part.starts_with('0') { 8 } else { 10 }).ok(),
    };
    let numbers: Vec<u32> = host.split('.').map(number).collect::<Option<_>>()?;
    let (&last, leading) = numbers.split_last().filter(|(_, leading)| leading.len() < 4)?;
    let fits = last <= u32::MAX >> (8 * leading.len()) && leading.iter().all(|&byte| byte < 256);
    let placed = leading.iter().zip([24, 16, 8]).map(|(byte, shift)| byte << shift);
    fits.then(|| Ipv4Addr::from(placed.fold(last, |address, byte| address | byte)))
}

fn is_among(scheme: &str, schemes: &[&str]) -> bool {
    schemes.iter().any(|known| known.eq_ignore_ascii_case(scheme))
}
