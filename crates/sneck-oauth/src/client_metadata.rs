//! A client ID that is the URL of a document about the client, so that it needs no registration.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use reqwest::Url;

const MAX_BYTES: usize = 2048;

#[derive(Clone)]
pub struct ClientMetadataUrl(pub(crate) String);

impl FromStr for ClientMetadataUrl {
    type Err = anyhow::Error;

    /// Servers compare it with the document's `client_id` letter by letter, so it is never mended.
    fn from_str(text: &str) -> Result<Self> {
        let (text, url) = (text.trim(), Url::parse(text).context("it is not a URL")?);
        let has_user = !url.username().is_empty() || url.password().is_some();
        let has_more = url.port().is_some() || url.query().is_some() || url.fragment().is_some();
        ensure!(
            url.scheme() == "https" && url.path() != "/" && !has_user && !has_more,
            "write an https URL with a path, and without user, port, query or fragment"
        );
        ensure!(text.len() <= MAX_BYTES, "it is over the limit of {MAX_BYTES} bytes");
        ensure!(url.as_str() == text, "write it as {url}, in the document too");
        Ok(Self(text.into()))
    }
}
