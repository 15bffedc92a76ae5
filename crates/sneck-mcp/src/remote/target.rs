//! A remote server's URL and headers, as a person gives them. No error here quotes either.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

const MAX_FILE_BYTES: usize = 1 << 20;
/// A longer part of a path is likely to be a key.
const LONGEST_SHOWN_SEGMENT: usize = 19;
/// The transport sets these itself, whatever a copied configuration says.
const OWN_HEADERS: [&str; 11] = [
    "accept",
    "accept-encoding",
    "connection",
    "content-length",
    "content-type",
    "last-event-id",
    "mcp-method",
    "mcp-name",
    "mcp-protocol-version",
    "mcp-session-id",
    "transfer-encoding",
];

#[derive(Clone)]
pub struct ServerUrl(pub Url);

pub struct RemoteServer {
    pub address: ServerUrl,
    pub headers: HeaderMap,
}

/// Where headers come from. Of two with one name, that of the later field counts.
#[derive(Default)]
pub struct HeaderSources {
    pub files: Vec<PathBuf>,
    /// `NAME` or `NAME=VARIABLE`.
    pub variables: Vec<String>,
    pub bearer_variable: Option<String>,
    /// `Name: value`.
    pub lines: Vec<String>,
}

impl ServerUrl {
    pub fn parse(text: &str) -> Result<Self> {
        let url =
            Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self)
            .context("the server's URL must be a valid one that starts with https:// or http://")
    }

    /// For messages and pins: without the parts that may hold a key.
    pub fn shown(&self) -> String {
        let segments = self.0.path().trim_end_matches('/').split('/');
        let segments = segments.map(|it| if it.len() > LONGEST_SHOWN_SEGMENT { "..." } else { it });
        self.0.origin().ascii_serialization() + &segments.collect::<Vec<_>>().join("/")
    }

    /// As a secret's hosts are spelled.
    pub fn host_and_port(&self) -> (&str, u16) {
        let host = self.0.host_str().unwrap_or_default().trim_matches(['[', ']', '.']);
        (host, self.0.port_or_known_default().unwrap_or_default())
    }

    /// `linear` for `mcp.linear.app`.
    pub fn name(&self) -> String {
        let labels = self.0.domain().unwrap_or_default().split('.');
        let mut telling = labels.filter(|label| !["", "mcp", "api", "www"].contains(label));
        telling.next().unwrap_or("server").to_owned()
    }
}

impl RemoteServer {
    pub fn new(
        address: ServerUrl,
        sources: &HeaderSources,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let mut target = Self { address, headers: HeaderMap::new() };
        let variable = |name: &str| {
            environment(name)
                .with_context(|| format!("the variable {name}, for a header, is not set"))
        };
        for path in &sources.files {
            target.add_file(path).with_context(|| format!("the header file {}", path.display()))?;
        }
        for source in &sources.variables {
            let (name, holder) = source.split_once('=').unwrap_or((source, source));
            target.add(name, &variable(holder)?).context("--header-env")?;
        }
        if let Some(holder) = &sources.bearer_variable {
            target.add("authorization", &format!("Bearer {}", variable(holder)?.trim()))?;
        }
        for line in &sources.lines {
            target.add_line(line).context("--header")?;
        }
        Ok(target)
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() <= MAX_FILE_BYTES, "it is over the limit of 1 MiB");
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.context("it is not UTF-8; save it in that encoding")?.replace("\r\n", "\n");
        for (index, line) in text.trim_start_matches('\u{feff}').split(['\n', '\r']).enumerate() {
            if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
                self.add_line(line).with_context(|| format!("line {}", index + 1))?;
            }
        }
        Ok(())
    }

    fn add_line(&mut self, line: &str) -> Result<()> {
        let (name, value) = line.split_once(':').context("a header is written `Name: value`")?;
        self.add(name, value)
    }

    fn add(&mut self, name: &str, value: &str) -> Result<()> {
        let name =
            HeaderName::try_from(name.trim()).ok().context("the header's name is not valid")?;
        let value = HeaderValue::try_from(value.trim()).ok();
        let mut value =
            value.with_context(|| format!("the value of {name} holds a control character"))?;
        value.set_sensitive(true);
        if !OWN_HEADERS.contains(&name.as_str()) {
            self.headers.insert(name, value);
        }
        Ok(())
    }

    /// What must not come back in a server's complaint.
    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        let values = self.headers.values().filter_map(|value| value.to_str().ok());
        let url = &self.address.0;
        let in_path = url.path().split('/').filter(|it| it.len() > LONGEST_SHOWN_SEGMENT);
        let in_query =
            url.query().unwrap_or_default().split('&').filter_map(|it| it.split('=').nth(1));
        let words = values.flat_map(str::split_whitespace).chain(in_path).chain(in_query);
        words.chain(url.password()).filter(|word| word.len() > "Bearer".len())
    }
}

#[cfg(test)]
mod tests {
    use super::ServerUrl;

    #[test]
    fn an_address_is_shown_without_its_keys() {
        let url = "https://me:pw@MCP.Linear.app/s/0123456789abcdefghijkl/mcp/?key=1#x";
        let address = ServerUrl::parse(url).unwrap();
        assert_eq!(address.shown(), "https://mcp.linear.app/s/.../mcp");
        assert_eq!(address.name(), "linear");
    }
}
