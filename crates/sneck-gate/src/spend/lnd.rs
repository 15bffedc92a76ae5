//! LND's REST API. Only the gate holds the macaroon.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_URL_SAFE, Engine};
use reqwest::Url;
use reqwest::blocking::{Client, RequestBuilder};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use serde_json::{Value, json};
use sneck_core::text::{shortened, visible};
use sneck_proto::LightningNode;
use sneck_spend::Invoice;

use super::folder::{NODE, SpendFolder};

/// The node stops looking for routes after this, and a door waits a little longer still.
const ROUTING_SECONDS: u64 = 10;
const PATIENCE: Duration = Duration::from_secs(14);
const MAX_ANSWER_BYTES: u64 = 4 << 20;
const NOT_FOUND: u64 = 5;

pub struct LndClient(pub LightningNode);

pub enum Progress {
    /// With the amount and its fee together.
    Paid {
        preimage: String,
        millisats: Option<u64>,
    },
    /// For good, with no money moved.
    Failed(String),
    NeverSent,
    Unknown(String),
}

/// For the gate's own calls, which take no proxy from the environment.
pub fn client(certificate: Option<&str>) -> Result<Client> {
    let mut builder = sneck_http::direct_client();
    if let Some(pem) = certificate {
        let certificate =
            CertificateDer::from_pem_slice(pem.trim_start_matches('\u{feff}').as_bytes())
                .map_err(|error| anyhow::anyhow!("the certificate is no PEM: {error}"))?;
        let provider = CryptoProvider::get_default().cloned().context("TLS is not set up")?;
        let algorithms = provider.signature_verification_algorithms;
        let config =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let verifier = Arc::new(PinnedCertificate { certificate, algorithms });
        builder = builder.tls_backend_preconfigured(
            config.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth(),
        );
    }
    Ok(reqwest::blocking::ClientBuilder::from(builder).timeout(PATIENCE).build()?)
}

impl LndClient {
    pub fn of(folder: &SpendFolder) -> Result<Self, String> {
        folder.load(NODE).map(Self).map_err(|_| {
            "No Lightning node is connected. The user can add one with `sneck spend connect`."
                .into()
        })
    }

    pub fn check(&self) -> Result<()> {
        let url = Url::parse(&self.0.url).context("the node's URL cannot be read")?;
        ensure!(sneck_http::is_confidential(&url), "a node on another machine needs an https URL");
        client(self.0.certificate.as_deref()).map(drop)
    }

    pub fn send(&self, invoice: &Invoice) -> Progress {
        let order = json!({
            "payment_request": invoice.text,
            "fee_limit_msat": invoice.fee_limit().to_string(),
            "timeout_seconds": ROUTING_SECONDS,
            "no_inflight_updates": true,
        });
        match self.ask("send", |client, url| client.post(url).json(&order)) {
            // A refusal may mean that the node has this payment in hand already.
            Ok(Err(refusal)) => match self.track(&invoice.hash) {
                Progress::NeverSent => Progress::Failed(message(&refusal)),
                Progress::Unknown(_) => Progress::Unknown(message(&refusal)),
                known => known,
            },
            Ok(Ok(progress)) => progress,
            Err(error) if error.downcast_ref().is_some_and(reqwest::Error::is_connect) => {
                Progress::Failed(format!("the node cannot be reached: {error:#}"))
            }
            Err(error) => Progress::Unknown(format!("the node did not answer: {error:#}")),
        }
    }

    pub fn track(&self, hash: &[u8; 32]) -> Progress {
        let path = format!("track/{}", BASE64_URL_SAFE.encode(hash));
        match self.ask(&path, |client, url| client.get(url)) {
            Ok(Ok(progress)) => progress,
            Ok(Err(refusal))
                if refusal.get("code") == Some(&json!(NOT_FOUND))
                    && message(&refusal).contains("initiated") =>
            {
                Progress::NeverSent
            }
            Ok(Err(refusal)) => Progress::Unknown(message(&refusal)),
            Err(error) => Progress::Unknown(format!("the node did not answer: {error:#}")),
        }
    }

    /// Reads the first update of a stream, or the node's error.
    fn ask(
        &self,
        path: &str,
        request: impl Fn(&Client, String) -> RequestBuilder,
    ) -> Result<Result<Progress, Value>> {
        let url = format!("{}/v2/router/{path}", self.0.url.trim_end_matches('/'));
        let request = request(&client(self.0.certificate.as_deref())?, url).timeout(PATIENCE);
        let response = request.header("Grpc-Metadata-macaroon", &self.0.macaroon.0).send()?;
        let mut line = String::new();
        BufReader::new(response.take(MAX_ANSWER_BYTES)).read_line(&mut line)?;
        let update: Value = serde_json::from_str(&line)?;
        let Some(payment) = update.get("result") else {
            return Ok(Err(update.get("error").unwrap_or(&update).clone()));
        };
        let text = |key| payment.get(key).and_then(Value::as_str).unwrap_or_default();
        let number = |key| text(key).parse::<u64>().ok();
        Ok(Ok(match text("status") {
            "SUCCEEDED" => Progress::Paid {
                preimage: text("payment_preimage").into(),
                millisats: number("value_msat").and_then(|it| it.checked_add(number("fee_msat")?)),
            },
            "FAILED" => {
                Progress::Failed(format!("the node gave up: {}", shown(text("failure_reason"))))
            }
            _ => Progress::Unknown("the payment is still on its way".into()),
        }))
    }
}

fn message(error: &Value) -> String {
    let said = error.get("message").and_then(Value::as_str).unwrap_or_default();
    format!("the node says: {}", shown(said))
}

fn shown(text: &str) -> String {
    visible(&shortened(text, 200)).into_owned()
}

/// LND signs its own certificate as an authority, which path validation refuses for a server.
/// So that one certificate is trusted, byte for byte, and no other.
#[derive(Debug)]
struct PinnedCertificate {
    certificate: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for PinnedCertificate {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let unknown = rustls::CertificateError::UnknownIssuer.into();
        (*shown == self.certificate).then(ServerCertVerified::assertion).ok_or(unknown)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
