//! The certificate authority that one sandbox trusts. Its key is only ever in the supervisor's memory.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use sneck_catalog::requests::TRUST_VARIABLES;

/// Programs read their authorities once, so this one has to last as long as they run.
const LIFETIME: Duration = Duration::from_hours(30 * 24);
const CLOCK_SLACK: Duration = Duration::from_hours(1);

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// What the user trusts: the system's authorities, and those that variables name.
    roots: Vec<CertificateDer<'static>>,
    pub upstream: ClientConfig,
}

impl Authority {
    pub fn new() -> Result<Self> {
        let mut own = parameters("sneck sandbox authority", Vec::new())?;
        own.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        own.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let issuer = CertifiedIssuer::self_signed(own, KeyPair::generate()?)?;

        let mut files =
            Vec::from_iter(TRUST_VARIABLES.iter().filter_map(env::var_os).map(PathBuf::from));
        files.sort();
        files.dedup();
        let named = files.iter().flat_map(|file| load_certs_from_paths(Some(file), None).certs);
        let mut roots = Vec::from_iter(named.chain(load_native_certs().certs));
        roots.sort_by(|one, other| one.as_ref().cmp(other.as_ref()));
        roots.dedup();
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let upstream = ClientConfig::builder_with_provider(sneck_http::cryptography().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(store)
            .with_no_client_auth();
        Ok(Self { issuer, roots, upstream })
    }

    /// Each variable takes the place of a program's whole list, so the user's are in it too.
    pub fn bundle(&self) -> String {
        let pem = |certificate: &CertificateDer| {
            let lines = certificate.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n");
            let lines = String::from_iter(lines);
            format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
        };
        [self.issuer.der()].into_iter().chain(&self.roots).map(pem).collect()
    }

    pub fn server_for(&self, host: &str) -> Result<Arc<ServerConfig>> {
        let names = match sneck_core::text::is_loopback(host) {
            true => vec![host, "localhost", "127.0.0.1", "::1"],
            false => vec![host],
        };
        let mut leaf =
            parameters("sneck sandbox proxy", names.into_iter().map(String::from).collect())?;
        leaf.use_authority_key_identifier_extension = true;
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let chain = vec![leaf.signed_by(&key, &self.issuer)?.der().clone()];
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let mut config = ServerConfig::builder_with_provider(sneck_http::cryptography().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(config.into())
    }
}

fn parameters(subject: &str, names: Vec<String>) -> Result<CertificateParams> {
    let now = rcgen::date_time_ymd(1970, 1, 1) + SystemTime::UNIX_EPOCH.elapsed()?;
    let mut parameters = CertificateParams::new(names)?;
    parameters.distinguished_name.push(DnType::CommonName, subject);
    (parameters.not_before, parameters.not_after) = (now - CLOCK_SLACK, now + LIFETIME);
    Ok(parameters)
}
