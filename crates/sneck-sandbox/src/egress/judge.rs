//! Has the gate decide a connection, then makes it.

use std::collections::HashSet;
use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use sneck_core::text::visible;
use sneck_core::{AllowedHost, CallKind, Egress, Outcome, ToolName};
use sneck_door::{Link, LinkError};
use sneck_proto::{DoorMessage, GateMessage, Permit, Submission};

use super::{ProxyRefusal, address};
use crate::Sandbox;

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
const MOST_WARNINGS: usize = 100;

pub struct EgressJudge {
    link: Link,
    name: String,
    given: Vec<AllowedHost>,
    from_policy: Mutex<Vec<AllowedHost>>,
    warned_of: Mutex<HashSet<String>>,
}

pub(super) struct Hosts(Vec<AllowedHost>);

impl Hosts {
    pub fn name(&self, host: &str, port: u16) -> bool {
        self.0.iter().any(|entry| entry.admits(host, port) == Egress::Named)
    }

    /// No wildcard covers this machine or its networks.
    fn standing(&self, host: &str, port: u16) -> Egress {
        let is_near = host == "localhost" || host.parse().is_ok_and(|it| !address::is_public(it));
        let best = self.0.iter().map(|entry| entry.admits(host, port)).min();
        best.filter(|best| !is_near || *best == Egress::Named).unwrap_or(Egress::Unlisted)
    }

    /// Whoever controls a name chooses its addresses, so a name opens only public ones.
    fn open(&self, host: &str, to: &SocketAddr) -> bool {
        let address = to.ip().to_canonical();
        address::is_public(address)
            || self.name(&address.to_string(), to.port())
            || host == "localhost" && address.is_loopback()
    }
}

impl EgressJudge {
    pub fn new(link: Link, sandbox: &Sandbox, from_policy: Vec<AllowedHost>) -> Self {
        let (name, given) = (sandbox.name.clone(), sandbox.allowances.hosts.clone());
        Self { link, name, given, from_policy: from_policy.into(), warned_of: Mutex::default() }
    }

    /// Asked for each connection, so that a line added to the policy needs no restart.
    pub(super) fn hosts(&self) -> Hosts {
        let mut from_policy = self.from_policy.lock();
        if let Ok(allowances) = allowed_by_policy(&self.link, &self.name) {
            *from_policy = allowances.unwrap_or_default().hosts;
        }
        Hosts([self.given.as_slice(), &from_policy].concat())
    }

    /// A name is looked up only once it is permitted, since the lookup itself can carry data out.
    pub(super) fn connect(
        &self,
        hosts: &Hosts,
        host: &str,
        port: u16,
    ) -> Result<TcpStream, ProxyRefusal> {
        let permit = self.submit(host, port, hosts.standing(host, port))?;
        let report = |outcome| self.link.report(&permit, outcome, None, "");
        let failed = |error: io::Error| {
            report(Outcome::Error);
            ProxyRefusal(
                "502 Bad Gateway",
                format!("sneck: {host} cannot be reached on port {port}: {error}"),
            )
        };
        let found = (host, port).to_socket_addrs().map_err(failed)?;
        let (open, closed): (Vec<_>, Vec<_>) = found.partition(|to| hosts.open(host, to));
        if let ([], [near, ..]) = (open.as_slice(), closed.as_slice()) {
            report(Outcome::Refused);
            let _never_given =
                self.submit(&near.ip().to_canonical().to_string(), port, Egress::Unlisted)?;
        }
        let mut attempt = Err(io::ErrorKind::AddrNotAvailable.into());
        for to in &open {
            attempt = attempt.or_else(|_| TcpStream::connect_timeout(to, CONNECT_PATIENCE));
        }
        attempt.inspect(|_| report(Outcome::Ok)).map_err(failed)
    }

    fn submit(&self, host: &str, port: u16, standing: Egress) -> Result<Permit, ProxyRefusal> {
        let tool = ToolName::new(&self.name, "connect");
        let submission =
            Submission { kind: CallKind::Connection(standing), ..Submission::tool(tool) };
        let arguments = json!({ "host": host, "port": port }).to_string();
        let text = match self.link.permit(&submission, &arguments) {
            Ok(permit) if standing != Egress::Unlisted => return Ok(permit),
            Ok(_) => LinkError::Unexpected.refusal(),
            Err(text) => text,
        };
        // Few clients show what a proxy answers.
        let mut warned_of = self.warned_of.lock();
        if warned_of.len() < MOST_WARNINGS && warned_of.insert(text.clone()) {
            tracing::warn!("{}", visible(text.trim_start_matches("sneck: ")));
        }
        // Further lines quote a policy file, which may be a link to what the sandbox must not read.
        Err(ProxyRefusal("403 Forbidden", text.lines().next().unwrap_or_default().to_owned()))
    }
}

pub fn allowed_by_policy(
    link: &Link,
    name: &str,
) -> Result<Option<sneck_core::Allowances>, LinkError> {
    match link.ask(&DoorMessage::Sandbox(name.to_owned()), "")? {
        GateMessage::Sandbox(allowances) => Ok(allowances),
        _ => Err(LinkError::Unexpected),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(entries: &str) -> Hosts {
        Hosts(entries.split(' ').map(|entry| entry.parse().unwrap()).collect())
    }

    #[test]
    fn a_near_address_is_open_only_where_it_is_written_out() {
        for (entries, host, to, expected) in [
            ("a.example", "a.example", "11.0.0.1:443", true),
            ("a.example", "a.example", "10.0.0.1:443", false),
            ("a.example localhost", "a.example", "127.0.0.1:443", false),
            ("*", "a.example", "[::ffff:169.254.0.7]:80", false),
            ("a.example 10.0.0.1:443", "a.example", "10.0.0.1:443", true),
            ("a.example 10.0.0.1:443", "a.example", "10.0.0.1:22", false),
            ("localhost", "localhost", "[::1]:80", true),
            ("localhost", "localhost", "10.0.0.1:80", false),
        ] {
            assert_eq!(
                hosts(entries).open(host, &to.parse().unwrap()),
                expected,
                "{entries}: {to}"
            );
        }
        for near in ["localhost", "127.0.0.1", "192.168.0.1", "fe80::1"] {
            assert_eq!(hosts("*").standing(near, 80), Egress::Unlisted);
        }
        assert_eq!(hosts("* a.example").standing("a.example", 80), Egress::Named);
    }
}
