//! Whose a secret is, and so where it may go.

use serde::{Deserialize, Serialize};

use super::shapes::hosts_of_vendors;
use super::tracked::Secret;
use super::{looks_random, naming};
use crate::labels::Label;
use crate::words::{any_in, name_words};

/// What is known about a secret, apart from its value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Issued {
    /// Such as "GitHub token".
    pub kind: String,
    pub vendor: Option<String>,
    /// The domains that it belongs to.
    pub hosts: Vec<String>,
    /// The words of the name that it stood under, which may name its service.
    pub words: Vec<String>,
    /// The server that returned it may be the one that made it.
    pub by_server: bool,
}

impl Issued {
    pub fn new(secret: &Secret, beside: &[String], label: Label) -> Self {
        let name = Some(secret.name)
            .filter(|name| name.len() <= 64 && !looks_random(name))
            .unwrap_or_default();
        let kind = match secret.shape {
            Some(shape) => format!("{} token", shape.vendor),
            None if secret.private_key => "private key".to_owned(),
            None if naming(name).is_some() || !name.is_empty() && name == name.to_uppercase() => {
                format!("value of {}", sneck_core::text::visible(name))
            }
            None => "secret".to_owned(),
        };
        let vendor = secret.shape.filter(|shape| !shape.hosts.is_empty());
        let mut hosts: Vec<_> = match (vendor, secret.host) {
            // A vendor's token also belongs to the host that handed it out, as with a company's own GitLab.
            (Some(shape), _) => shape
                .hosts
                .iter()
                .chain(beside.iter().filter(|host| {
                    !label.credentials || host.contains(&shape.vendor.to_lowercase())
                }))
                .cloned()
                .collect(),
            (None, Some(host)) => vec![host.to_lowercase()],
            (None, None) if secret.private_key => Vec::new(),
            (None, None) => beside.to_vec(),
        };
        let generic = [
            "api", "key", "token", "secret", "password", "access", "auth", "app", "client", "db",
            "my", "server", "mcp",
        ];
        let mut words = if kind.starts_with("value") { name_words(name) } else { Vec::new() };
        words.retain(|word| word.len() > 2 && !any_in(std::slice::from_ref(word), &generic));
        if vendor.is_none() {
            hosts.extend(hosts_of_vendors(&words).cloned());
        }
        Self {
            kind,
            vendor: vendor.map(|shape| shape.vendor.to_lowercase()),
            hosts,
            words,
            by_server: !label.local,
        }
    }

    /// Of a token that the session has not seen come in.
    pub fn by_shape(secret: &Secret) -> Self {
        Self::new(secret, &[], Label { local: true, ..Label::default() })
    }
}
