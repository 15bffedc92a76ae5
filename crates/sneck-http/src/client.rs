use std::time::Duration;

use rustls::crypto::CryptoProvider;
pub use sneck_core::text::is_loopback;
use sneck_core::text::is_this_machine;

/// For requests to this URL's host. It honours the system's proxy settings unless the host is this
/// machine: a proxy would take a plain request, and its token, elsewhere.
pub fn client(url: &reqwest::Url) -> reqwest::ClientBuilder {
    if url.host_str().is_some_and(is_this_machine) { direct_client() } else { builder() }
}

/// Takes no proxy, whatever the host.
pub fn direct_client() -> reqwest::ClientBuilder {
    builder().no_proxy()
}

/// Trusts the system's certificates and follows no redirect: one would carry a key or a payment to
/// a host that was never judged.
fn builder() -> reqwest::ClientBuilder {
    let _installed_already = cryptography().install_default();
    reqwest::Client::builder()
        .user_agent(concat!("sneck/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(20))
}

pub fn cryptography() -> CryptoProvider {
    #[expect(
        deprecated,
        reason = "the other provider is far larger, in a binary that starts on every hook"
    )]
    rustls::crypto::ring::default_provider()
}

/// Whether what is sent to a URL stays private: it is https, or http to this machine.
pub fn is_confidential(url: &reqwest::Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && url.host_str().is_some_and(is_loopback)
}
