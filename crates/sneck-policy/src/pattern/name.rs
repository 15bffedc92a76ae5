use std::borrow::Cow;

use super::RuleSide;

pub(crate) fn lower(text: &str) -> Cow<'_, str> {
    if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        text.to_ascii_lowercase().into()
    } else {
        text.into()
    }
}

/// Text in which `*` stands for any text.
#[derive(Clone, Debug)]
pub(crate) struct Wildcard {
    text: String,
    has_star: bool,
}

impl Wildcard {
    pub fn new(text: impl Into<String>) -> Self {
        let text = text.into();
        Self { has_star: text.contains('*'), text }
    }

    /// A pattern for lower-case names.
    pub fn name(text: &str) -> Result<Self, String> {
        if text.contains(['?', '[', '^', '|']) {
            return Err("a name can have only the wildcards `*` and `{a,b}`".into());
        }
        Ok(Self::new(text.to_ascii_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn matches(&self, text: &str) -> bool {
        if self.has_star { sneck_core::text::matches(&self.text, text) } else { self.text == text }
    }
}

/// Server and tool are matched apart, so that `files.*` does not cover a server `files.evil`.
#[derive(Clone, Debug)]
pub(crate) struct ToolPattern {
    whole: Wildcard,
    /// Either part may hold a dot, so there is one reading for each.
    readings: Vec<(Wildcard, Wildcard)>,
}

impl ToolPattern {
    pub fn new(text: &str) -> Result<Self, String> {
        let whole = Wildcard::name(text)?;
        let text = whole.as_str();
        let reading = |server: &str, name: &str| (Wildcard::new(server), Wildcard::new(name));
        if let Some(server) = text.strip_prefix("server:").map(str::trim) {
            if server.is_empty() {
                return Err("`server:` needs a server's name, as in `server:github`".into());
            }
            return Ok(Self { whole: Wildcard::new(server), readings: vec![reading(server, "*")] });
        }
        if let Some((server, name)) =
            text.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"))
        {
            return Err(format!(
                "a tool is written `SERVER.TOOL`; did you mean `{server}.{name}`?"
            ));
        }
        let at_dot = |(at, _)| Some(reading(text.get(..at)?, text.get(at + 1..)?));
        let mut readings: Vec<_> = text.match_indices('.').filter_map(at_dot).collect();
        if readings.is_empty() {
            readings.push(reading("*", text));
        }
        Ok(Self { whole, readings })
    }

    pub fn as_str(&self) -> &str {
        self.whole.as_str()
    }

    /// Whether it names one tool of one server.
    pub fn is_exact(&self) -> bool {
        self.readings.iter().all(|(server, name)| !server.has_star && !name.has_star)
    }

    /// Both in lower case.
    pub fn matches(&self, server: &str, name: &str) -> bool {
        self.readings.iter().any(|reading| reading.1.matches(name) && reading.0.matches(server))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct HostPattern {
    host: Wildcard,
    subdomains: Option<Wildcard>,
}

impl HostPattern {
    pub fn new(text: &str, side: RuleSide) -> Result<Self, String> {
        if text.contains(['/', '@']) || text.matches(':').count() == 1 {
            return Err("write only the host's name, without scheme, user, port or path".into());
        }
        if !text.is_ascii() {
            return Err("write an international host name in its `xn--` form".into());
        }
        let host = match text.strip_prefix('.') {
            Some(domain) => Wildcard::name(&format!("*.{}", bare_host(domain)))?,
            None => Wildcard::name(bare_host(text))?,
        };
        let subdomains =
            (side == RuleSide::Restrict).then(|| Wildcard::new(format!("*.{}", host.text)));
        Ok(Self { host, subdomains })
    }

    pub fn as_str(&self) -> &str {
        self.host.as_str()
    }

    pub fn matches(&self, host: &str) -> bool {
        let host = bare_host(host);
        self.host.matches(host) || self.subdomains.as_ref().is_some_and(|below| below.matches(host))
    }
}

fn bare_host(host: &str) -> &str {
    host.trim_start_matches('[').trim_end_matches([']', '.'])
}
