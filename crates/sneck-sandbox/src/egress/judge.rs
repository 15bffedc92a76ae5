//! Has the gate decide a connection or a request, and makes the connection.

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use sneck_core::text::visible;
use sneck_core::{AllowedHost, CallKind, Egress, Outcome, ToolName};
use sneck_door::{Link, LinkError};
use sneck_proto::{DoorMessage, GateMessage, Permit, Ruling, Submission};

use super::{ProxyRefusal, address, registries};
use crate::Sandbox;
use crate::lend::Lender;
use crate::session::{Notes, Urgency};

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
const MOST_WARNINGS: usize = 100;
/// For so long, a refusal also answers the same command's other connections to that place.
const REFUSAL_HOLDS: Duration = Duration::from_secs(5);

pub struct EgressJudge {
    link: Link,
    name: String,
    given: Vec<AllowedHost>,
    from_policy: Mutex<Vec<AllowedHost>>,
    warned_of: Mutex<HashSet<String>>,
    /// The user's registries, which may be on the user's own network.
    own_registries: Hosts,
    /// A session's sandbox asks about what any other refuses.
    questions: Option<Questions>,
    pub lender: Option<Arc<Lender>>,
    /// The workspace's, which know whether a push keeps a branch's history.
    pub repositories: Vec<PathBuf>,
}

struct Questions {
    notes: Arc<Notes>,
    /// Each is locked while it is asked, so that it is asked once.
    answers: Mutex<HashMap<String, Arc<Mutex<Answer>>>>,
}

#[derive(Default)]
enum Answer {
    #[default]
    None,
    Yes,
    No {
        command: u32,
        text: String,
        at: Instant,
    },
}

pub(super) struct Hosts(pub Vec<AllowedHost>);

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
    pub fn new(
        link: Link,
        sandbox: &Sandbox,
        from_policy: Vec<AllowedHost>,
        notes: Arc<Notes>,
        lender: Option<Lender>,
        repositories: Vec<PathBuf>,
    ) -> Self {
        let (name, mut given) = (sandbox.name.clone(), sandbox.allowances.hosts.clone());
        let need = sandbox.session.as_ref().map(|session| &session.need);
        let own_registries = Hosts(need.map(|_| registries::of_user()).unwrap_or_default());
        given.extend(own_registries.0.iter().cloned());
        // An agent that obeys a stranger may have written the project's files.
        given.extend(
            need.filter(|it| !it.has_read_untrusted)
                .iter()
                .flat_map(|it| registries::of_project(&it.workspace)),
        );
        let questions = need.map(|_| Questions { notes, answers: Mutex::default() });
        Self {
            link,
            name,
            given,
            from_policy: from_policy.into(),
            warned_of: Mutex::default(),
            own_registries,
            questions,
            lender: lender.map(Arc::new),
            repositories,
        }
    }

    pub fn lender_for(&self, host: &str, port: u16) -> Option<&Arc<Lender>> {
        self.lender.as_ref().filter(|lender| lender.is_for(host, port))
    }

    pub(super) fn hosts(&self) -> Hosts {
        Hosts([self.given.clone(), self.of_policy()].concat())
    }

    pub fn named_loopback_ports(&self) -> Vec<u16> {
        let named = self.hosts().0.into_iter().filter(|it| address::is_loopback(&it.host));
        named.filter_map(|it| it.port).collect()
    }

    /// Asked each time, so that a line added to the policy needs no restart.
    fn of_policy(&self) -> Vec<AllowedHost> {
        let mut from_policy = self.from_policy.lock();
        if let Ok(allowances) = allowed_by_policy(&self.link, &self.name) {
            *from_policy = allowances.unwrap_or_default().hosts;
        }
        from_policy.clone()
    }

    /// A name is looked up only once it is permitted, since the lookup itself can carry data out.
    /// `from` is the port that the connection comes from.
    pub(super) fn connect(
        &self,
        hosts: &Hosts,
        (host, port): (&str, u16),
        from: u16,
    ) -> Result<TcpStream, ProxyRefusal> {
        let permit = self.permit((host, port), hosts.standing(host, port), from)?;
        let found = (host, port)
            .to_socket_addrs()
            .map_err(|error| self.failed(&permit, (host, port), &error))?;
        let is_known = self.own_registries.name(host, port)
            || self.questions.is_some() && host.parse::<std::net::IpAddr>().is_ok();
        let (mut open, closed): (Vec<_>, Vec<_>) =
            found.partition(|to| is_known || hosts.open(host, to));
        if let ([], [near, ..]) = (open.as_slice(), closed.as_slice()) {
            self.report(&permit, Outcome::Refused);
            let address = near.ip().to_canonical().to_string();
            let permit = self.permit((&address, port), Egress::Unlisted, from)?;
            open.push(*near);
            return self.reported(&permit, (host, port), first_to_answer(&open));
        }
        self.reported(&permit, (host, port), first_to_answer(&open))
    }

    /// Through the user's own proxy, which looks the name up.
    pub(super) fn connect_by(
        &self,
        hosts: &Hosts,
        to: (&str, u16),
        from: u16,
        open: impl FnOnce() -> io::Result<TcpStream>,
    ) -> Result<TcpStream, ProxyRefusal> {
        let permit = self.permit(to, hosts.standing(to.0, to.1), from)?;
        self.reported(&permit, to, open())
    }

    /// To the machine's loopback, by whichever of its names the list has.
    #[cfg(target_os = "linux")]
    pub fn connect_to_loopback(&self, to: SocketAddr, from: u16) -> Option<TcpStream> {
        let (hosts, address) = (self.hosts(), to.ip().to_string());
        let host = if hosts.name(&address, to.port()) { &address } else { "localhost" };
        let usual =
            [to.ip(), std::net::Ipv4Addr::LOCALHOST.into(), std::net::Ipv6Addr::LOCALHOST.into()];
        let open = || first_to_answer(&usual.map(|it| (it, to.port()).into()));
        self.connect_by(&hosts, (host, to.port()), from, open).ok()
    }

    /// `--secret` stands for a yes to ordinary changes on its hosts. A session's sandbox gets secrets
    /// unasked, so there only the policy's list of hosts does.
    pub(super) fn permit_request(
        &self,
        (host, port): (&str, u16),
        mut arguments: Map<String, Value>,
        from: u16,
    ) -> Result<Permit, String> {
        let is_named = self.questions.is_none() || Hosts(self.of_policy()).name(host, port);
        let submission = Submission {
            kind: CallKind::Request(if is_named { Egress::Named } else { Egress::New }),
            ..Submission::tool(ToolName::new(&self.name, "request"))
        };
        arguments.extend([("host".into(), host.into()), ("port".into(), port.into())]);
        let permitted = match &self.questions {
            Some(Questions { notes, .. }) => {
                let (command, text) = notes.command_at(from);
                arguments.insert("command".into(), text.into());
                self.submit_for(notes, command, &submission, &json!(arguments).to_string())
            }
            None => self.link.permit(&submission, &json!(arguments).to_string()),
        };
        permitted.inspect_err(|text| self.warn(text)).map_err(|text| first_line(&text))
    }

    pub(super) fn report(&self, permit: &Permit, outcome: Outcome) {
        self.link.report(permit, outcome, None, "");
    }

    /// Tells whoever ran the command behind that port.
    pub(super) fn tell(&self, from: u16, text: &str) {
        match &self.questions {
            Some(Questions { notes, .. }) => {
                notes.add(notes.command_at(from).0, Urgency::IfItFails, note(text))
            }
            None => self.warn(text),
        }
    }

    /// Few clients show what a proxy answers.
    fn warn(&self, text: &str) {
        let mut warned_of = self.warned_of.lock();
        if warned_of.len() < MOST_WARNINGS && warned_of.insert(text.into()) {
            tracing::warn!("{}", visible(text.trim_start_matches("sneck: ")));
        }
    }

    fn reported(
        &self,
        permit: &Permit,
        to: (&str, u16),
        made: io::Result<TcpStream>,
    ) -> Result<TcpStream, ProxyRefusal> {
        made.inspect(|_| self.report(permit, Outcome::Ok))
            .map_err(|error| self.failed(permit, to, &error))
    }

    fn failed(
        &self,
        permit: &Permit,
        (host, port): (&str, u16),
        error: &io::Error,
    ) -> ProxyRefusal {
        self.report(permit, Outcome::Error);
        ProxyRefusal(
            "502 Bad Gateway",
            format!("sneck: {host} cannot be reached on port {port}: {error}"),
        )
    }

    fn permit(&self, to: (&str, u16), standing: Egress, from: u16) -> Result<Permit, ProxyRefusal> {
        let permitted = match &self.questions {
            Some(questions) => self.ask(questions, to, standing, from),
            None => self.link.permit(
                &self.submission(standing),
                &json!({ "host": to.0, "port": to.1 }).to_string(),
            ),
        };
        let text = match permitted {
            Ok(permit) if standing != Egress::Unlisted || self.questions.is_some() => {
                return Ok(permit);
            }
            Ok(_) => LinkError::Unexpected.refusal(),
            Err(text) => text,
        };
        self.warn(&text);
        Err(ProxyRefusal("403 Forbidden", first_line(&text)))
    }

    fn submission(&self, standing: Egress) -> Submission {
        Submission {
            kind: CallKind::Connection(standing),
            ..Submission::tool(ToolName::new(&self.name, "connect"))
        }
    }

    /// The connection waits for the answer, and a person's yes holds from then on.
    fn ask(
        &self,
        questions: &Questions,
        (host, port): (&str, u16),
        standing: Egress,
        from: u16,
    ) -> Result<Permit, String> {
        let Questions { notes, answers } = questions;
        let (command, command_text) = notes.command_at(from);
        let place = Arc::clone(answers.lock().entry(format!("{host} {port}")).or_default());
        let mut answer = place.lock();
        let mut arguments = json!({ "host": host, "port": port });
        let standing = match &*answer {
            Answer::No { command: whose, text, at }
                if *whose == command && at.elapsed() < REFUSAL_HOLDS =>
            {
                return Err(text.clone());
            }
            Answer::Yes => Egress::Named,
            _ if standing == Egress::Unlisted => {
                arguments = json!({ "host": host, "port": port, "command": command_text });
                Egress::New
            }
            _ => standing,
        };
        let permitted =
            self.submit_for(notes, command, &self.submission(standing), &arguments.to_string());
        match &permitted {
            Ok(_) if standing == Egress::New => *answer = Answer::Yes,
            Ok(_) => {}
            Err(text) => *answer = Answer::No { command, text: text.clone(), at: Instant::now() },
        }
        permitted
    }

    /// Waits for a person if need be, and tells the command of a refusal.
    fn submit_for(
        &self,
        notes: &Notes,
        command: u32,
        submission: &Submission,
        arguments: &str,
    ) -> Result<Permit, String> {
        let mut ruling = self.link.submit(submission, arguments);
        if let Ok(Ruling::Held(held)) = &ruling {
            // The command may give up before the answer comes.
            notes.add(command, Urgency::Always, note(&held.refusal));
            self.link.announce(held);
            let state = self.link.await_answer(&held.approval, Duration::from_millis(held.wait_ms));
            notes.retract(&note(&held.refusal));
            ruling =
                state.and_then(|state| self.link.conclude(submission, arguments, held, &state));
        }
        if let Ok(Ruling::Permitted(permit)) = ruling {
            return Ok(permit);
        }
        let text = sneck_door::refusal_text(ruling);
        notes.add(command, Urgency::Always, note(&text));
        Err(text)
    }
}

fn note(text: &str) -> String {
    first_line(text.trim_start_matches("sneck: "))
}

/// Further lines quote a policy file, which may be a link to what the sandbox must not read.
fn first_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().to_owned()
}

pub(super) fn first_to_answer(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut attempt = Err(io::ErrorKind::AddrNotAvailable.into());
    for to in addresses {
        attempt = attempt.or_else(|_| TcpStream::connect_timeout(to, CONNECT_PATIENCE));
    }
    attempt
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
