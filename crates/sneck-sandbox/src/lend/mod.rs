//! Lends secrets to a sandbox: it holds stand-ins, which become the values only on their way out.

mod authority;
mod scrubber;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io};

use anyhow::{Context, Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{HeaderMap, HeaderValue};
use parking_lot::Mutex;
use sneck_catalog::requests::{TRUST_VARIABLES, is_credential_header};
use sneck_core::AllowedHost;
use sneck_secrets::{Secret, SecretStore, Value};

use self::authority::Authority;
pub use self::scrubber::Scrubber;

/// Its settings, as `git -c` hands them down.
pub const GIT_SETTINGS: &str = "GIT_CONFIG_PARAMETERS";
const BUNDLE: &str = "authorities.crt";
/// For so long, a secret's command is not run again.
const COMMAND_HOLDS: Duration = Duration::from_mins(10);

pub struct Lender {
    store: SecretStore,
    loans: Vec<Loan>,
    pub authority: Authority,
}

struct Loan {
    secret: Secret,
    variables: Vec<String>,
    stand_in: String,
    printed: Mutex<Option<(Instant, Value)>>,
}

impl Lender {
    /// `lent` has each variable with the name of its secret. No value is read before a request needs
    /// it, so none is in the memory that the sandbox's first process starts with.
    pub fn of(store: SecretStore, lent: &[(String, String)]) -> Result<Option<Self>> {
        let loan = |name: &String| {
            let variables = lent.iter().filter(|it| it.1 == *name).map(|it| it.0.clone()).collect();
            let stand_in = format!("sneck_stand_in_{}", hex::encode(sneck_core::random::<16>()?));
            Ok(Loan { secret: store.get(name)?, variables, stand_in, printed: Mutex::default() })
        };
        let names = BTreeSet::from_iter(lent.iter().map(|(_, name)| name));
        let loans = names.into_iter().map(loan).collect::<Result<Vec<_>>>()?;
        if loans.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self { store, loans, authority: Authority::new()? }))
    }

    pub fn hosts(&self) -> impl Iterator<Item = &AllowedHost> {
        self.loans.iter().flat_map(|loan| &loan.secret.hosts)
    }

    pub fn is_for(&self, host: &str, port: u16) -> bool {
        self.loans.iter().any(|loan| loan.secret.is_for(host, port))
    }

    pub fn variables(&self) -> impl Iterator<Item = &String> {
        self.loans.iter().flat_map(|loan| &loan.variables)
    }

    /// `folder` is the sandbox's own, which it can only read.
    pub fn write_bundle(&self, folder: &Path) -> io::Result<()> {
        fs::write(folder.join(BUNDLE), self.authority.bundle())
    }

    /// `git_settings` is what the command had in [`GIT_SETTINGS`].
    pub fn adapt(&self, command: &mut Command, folder: &Path, git_settings: Option<&OsStr>) {
        command.envs(TRUST_VARIABLES.iter().map(|name| (name, folder.join(BUNDLE))));
        let mut settings =
            Vec::from_iter(git_settings.filter(|it| !it.is_empty()).map(OsStr::to_owned));
        // With some versions of curl, a push hangs if HTTP/2's window fills just before its end.
        settings.push("'http.version=HTTP/1.1'".into());
        for Loan { secret, variables, stand_in, .. } in &self.loans {
            command.envs(variables.iter().map(|name| (name, stand_in)));
            for host in &secret.hosts {
                // The empty helper drops the user's own, whose stores are out of reach.
                settings.push(format!("'credential.https://{host}.helper='").into());
                settings.push(format!("'credential.helper={}'", git_helper(host, stand_in)).into());
            }
        }
        command.env(GIT_SETTINGS, settings.join(OsStr::new(" ")));
    }

    /// Puts this host's values in the place of their stand-ins. May wait for a person.
    pub fn swap(&self, (host, port): (&str, u16), headers: &mut HeaderMap) -> Result<Scrubber> {
        let mut scrubber = Scrubber::default();
        for loan in self.loans.iter().filter(|loan| loan.secret.is_for(host, port)) {
            let credentials =
                headers.iter_mut().filter(|(name, _)| is_credential_header(name.as_str()));
            let mut used =
                credentials.filter(|(_, it)| swapped(it, &loan.stand_in, "").is_some()).peekable();
            let is_needed = used.peek().is_some();
            let value = match self.value(loan, is_needed) {
                Err(error) if is_needed => return Err(error),
                Err(_) => continue,
                Ok(value) => value,
            };
            scrubber.add(value.expose());
            for (_, header) in used {
                let text = swapped(header, &loan.stand_in, value.expose()).unwrap_or_default();
                *header = HeaderValue::from_bytes(text.as_bytes()).map_err(|_| {
                    anyhow!("the secret {} cannot stand in a header", loan.secret.name)
                })?;
                header.set_sensitive(true);
            }
        }
        Ok(scrubber)
    }

    /// Read anew each time, so that removing or replacing a secret holds at once.
    fn value(&self, loan: &Loan, is_needed: bool) -> Result<Value> {
        let secret = self.store.get(&loan.secret.name)?;
        anyhow::ensure!(
            secret.hosts == loan.secret.hosts,
            "the hosts of the secret {} have changed; start again",
            secret.name
        );
        if !secret.is_command {
            return self.store.value(&secret);
        }
        let mut printed = loan.printed.lock();
        if is_needed && printed.as_ref().is_none_or(|(at, _)| at.elapsed() > COMMAND_HOLDS) {
            *printed = Some((Instant::now(), self.store.value(&secret)?));
        }
        printed.as_ref().map(|(_, value)| value.clone()).context("its command has not run")
    }
}

/// It looks at the host itself, since a setting for a URL cannot cover every port.
fn git_helper(AllowedHost { host, .. }: &AllowedHost, stand_in: &str) -> String {
    let host = if host.contains(':') { format!("\"[{host}]\"") } else { host.clone() };
    format!(
        "!u=username=x-access-token p=; while read l; do case $l in username=*) u=$l;; \
         host={host}|host={host}:*) p=password={stand_in};; esac; done; test -z $p || printf \"%s\\n\" \"$u\" $p; :"
    )
}

/// `None` if the header does not hold the stand-in.
fn swapped(header: &HeaderValue, stand_in: &str, value: &str) -> Option<String> {
    let replaced = |text: &str| text.contains(stand_in).then(|| text.replace(stand_in, value));
    let text = header.to_str().ok()?;
    replaced(text).or_else(|| {
        let (scheme, login) =
            text.split_once(' ').filter(|it| it.0.eq_ignore_ascii_case("basic"))?;
        let login = String::from_utf8(BASE64_STANDARD.decode(login.trim()).ok()?).ok()?;
        Some(format!("{scheme} {}", BASE64_STANDARD.encode(replaced(&login)?)))
    })
}
