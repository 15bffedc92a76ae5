//! Turning a remote server's entry into one that runs `sneck serve --url`, and back.
//!
//! The map of headers becomes the entry's environment by a new key alone. So it keeps its bytes,
//! the agent still fills in its variables, and no value shows on a command line. `--was` holds what
//! is needed for the way back, such as `httpUrl,headers,type=sse`.

use anyhow::{Context, ensure};

use crate::document::{Document, Node, NodeKind, Splice};
use crate::invocation::SneckCommand;
use crate::servers::{ServerEntry, URL_KEYS, Wrapping, servers};

const HEADER_KEYS: [&str; 2] = ["headers", "http_headers"];
/// Codex's ways to take a header from a variable, and its list of variables to pass on.
const BEARER: &str = "bearer_token_env_var";
const FROM_VARIABLES: &str = "env_http_headers";
const PASSED: &str = "env_vars";
/// Settings by which the agent proves itself in a way that sneck would not.
const OWN_SIGN_IN: [&str; 10] = [
    "auth",
    "authProviderType",
    "bearer_token",
    "client_cert",
    "headersHelper",
    "http_headers_helper",
    "oauth",
    "oauth_resource",
    "scopes",
    "ssl_verify",
];

impl ServerEntry<'_> {
    /// The URL that this entry's `sneck serve` guards.
    pub fn guarded_url(&self) -> Option<String> {
        self.guard().filter(|call| call.subcommand == "serve")?.values("--url").pop()
    }

    /// Why wrapping this remote server would break it.
    pub fn remote_obstacle(&self) -> Option<String> {
        let has = |key: &&str| self.holder.get(key).is_some();
        let is_shared = |node: &Node| node.shared || node.key == "<<";
        let headers = self.headers().map(Node::members).unwrap_or_default();
        let mut parts =
            [self.entry, self.holder].into_iter().chain(self.holder.members()).chain(headers);
        let is_socket = self.url().is_some_and(|url| url.starts_with("ws"));
        if let Some(key) = OWN_SIGN_IN.into_iter().find(has) {
            Some(format!(
                "its `{key}` is the agent's own way to sign in; remove that to use `sneck login`"
            ))
        } else if let Some(key) = ["args", "env", "environment", PASSED].into_iter().find(has) {
            Some(format!("it has `{key}` beside its URL; remove that"))
        } else if is_socket || self.holder.text("type") == Some("ws") {
            Some("sneck does not speak WebSocket".into())
        } else if parts.any(is_shared) {
            Some("it uses a YAML anchor, alias or block text; write it out".into())
        } else if headers.iter().any(|header| header.word().is_none()) {
            Some("one of its headers is not text".into())
        } else {
            None
        }
    }

    pub fn headers(&self) -> Option<&Node> {
        HEADER_KEYS.iter().find_map(|key| self.holder.get(key))
    }

    /// The words of its `sneck serve`, up to those that only a remote server has.
    fn leading_words(&self, wrapping: &Wrapping) -> Vec<String> {
        let mut words = self.prefix(wrapping);
        words.pop();
        words
    }
}

/// Wraps the chosen remote servers that can be, or brings their wrapping up to date. Gives the
/// names of those that changed.
pub fn wrap_all(
    document: &mut Document,
    wrapping: &Wrapping,
    is_chosen: impl Fn(&ServerEntry) -> bool,
) -> Vec<String> {
    let edited = edit_each(document, is_chosen, |document, index, server| {
        if server.url().is_some() && server.remote_obstacle().is_none() {
            return Ok(wrap(document, index, server, wrapping).ok());
        }
        let words = server.leading_words(wrapping);
        let is_stale = was(server).is_some() && words != server.words();
        Ok(is_stale.then(|| rewrap(document, index, server, &words).ok()).flatten())
    });
    edited.unwrap_or_default()
}

/// Gives the names of the servers that were wrapped.
pub fn unwrap_all(
    document: &mut Document,
    is_chosen: impl Fn(&ServerEntry) -> bool,
) -> anyhow::Result<Vec<String>> {
    edit_each(document, is_chosen, |document, index, server| {
        was(server).map(|(call, was)| unwrap(document, index, server, &call, &was)).transpose()
    })
}

/// One at a time, so that a layout which cannot be edited keeps only its own server as it is.
pub fn edit_each(
    document: &mut Document,
    is_chosen: impl Fn(&ServerEntry) -> bool,
    mut edit: impl FnMut(&Document, usize, &ServerEntry) -> anyhow::Result<Option<Document>>,
) -> anyhow::Result<Vec<String>> {
    let (mut names, mut next) = (Vec::new(), 0);
    'anew: loop {
        for (index, server) in servers(document).iter().enumerate().skip(next) {
            if is_chosen(server)
                && let Some(edited) = edit(document, index, server)?
            {
                names.push(server.name().to_owned());
                (*document, next) = (edited, index + 1);
                continue 'anew;
            }
        }
        return Ok(names);
    }
}

pub fn was(server: &ServerEntry) -> Option<(SneckCommand, String)> {
    let call = server.guard().filter(|_| server.guarded_url().is_some())?;
    call.values("--was").pop().map(|was| (call, was))
}

/// The document after the splices, if the server at `index` is then as meant.
pub fn spliced(
    document: &Document,
    index: usize,
    splices: Vec<Splice>,
    is_as_meant: impl FnOnce(&ServerEntry) -> bool,
) -> anyhow::Result<Document> {
    let mut edited = document.clone();
    edited.apply(splices)?;
    let is_as_meant = servers(&edited).get(index).is_some_and(is_as_meant);
    ensure!(is_as_meant, "sneck cannot edit this layout without changing its meaning");
    Ok(edited)
}

fn quoted<'a>(words: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    words.into_iter().map(|word| Document::quote(word)).collect()
}

fn wrap(
    document: &Document,
    index: usize,
    server: &ServerEntry,
    wrapping: &Wrapping,
) -> anyhow::Result<Document> {
    let holder = server.holder;
    let url = URL_KEYS.iter().find_map(|key| holder.get(key)).context("it has no URL")?;
    let (mut words, mut was) = (server.leading_words(wrapping), url.key.clone());
    let mut splices = vec![document.rename(url, "command")];
    // OpenCode, alone in this name for the type, has names of its own for the rest too.
    let is_opencode = holder.text("type") == Some("remote");

    if let Some(headers) = server.headers() {
        was = format!("{was},{}", headers.key);
        splices.push(document.rename(headers, if is_opencode { "environment" } else { "env" }));
        words.extend(
            headers.members().iter().flat_map(|header| ["--header-env".into(), header.key.clone()]),
        );
    }
    if let Some(kind) = holder.get("type") {
        was = format!("{was},type={}", kind.word().unwrap_or_default());
        splices.push(document.replace(kind, if is_opencode { "\"local\"" } else { "\"stdio\"" }));
    }
    let mut passed = Vec::from_iter(holder.text(BEARER).map(String::from));
    words.extend(passed.iter().flat_map(|variable| ["--bearer-env".into(), variable.clone()]));
    for header in holder.get(FROM_VARIABLES).map(Node::members).unwrap_or_default() {
        let variable = header.word().context("a variable's name is not text")?;
        words.extend(["--header-env".into(), format!("{}={variable}", header.key)]);
        passed.push(variable.to_owned());
    }
    words.extend(["--was".into(), was, "--url".into()]);

    let mut spellings = quoted(&words);
    spellings.push(document.spelling(url));
    words.push(url.word().unwrap_or_default().to_owned());
    if is_opencode {
        splices.push(document.replace(url, &format!("[{}]", spellings.join(", "))));
    } else {
        splices.push(document.replace(url, &spellings.remove(0)));
        splices.push(document.insert_list(holder, url, "args", &spellings));
    }
    if !passed.is_empty() {
        splices.push(document.insert_list(holder, url, PASSED, &quoted(&passed)));
    }
    let superseded = [BEARER, FROM_VARIABLES];
    splices.extend(
        superseded
            .iter()
            .filter_map(|key| holder.get(key))
            .flat_map(|it| document.remove(holder, it)),
    );

    let headers = server.headers().map(Node::members).unwrap_or_default();
    spliced(document, index, splices, |wrapped| {
        let mut remote_keys = URL_KEYS.iter().chain(&HEADER_KEYS).chain(&superseded);
        let pair = |node: &Node| (node.key.clone(), node.to_value());
        wrapped.words() == words
            && wrapped.environment().iter().map(pair).eq(headers.iter().map(pair))
            && remote_keys.all(|key| wrapped.holder.get(key).is_none())
    })
}

fn rewrap(
    document: &Document,
    index: usize,
    server: &ServerEntry,
    words: &[String],
) -> anyhow::Result<Document> {
    let program = server.holder.get("command").context("it has no command")?;
    let mut spellings = quoted(words);
    let mut splices = Vec::new();
    let mut list = program;
    if program.kind != NodeKind::List {
        splices.push(document.replace(program, &spellings.remove(0)));
        list = server.holder.get("args").context("it has no arguments")?;
    }
    // The last word stays, and the list's layout with it.
    spellings.pop();
    splices.push(document.prepend(list, &spellings));
    splices.push(document.remove_first(list, list.items().len().saturating_sub(1)));
    spliced(document, index, splices, |rewrapped| rewrapped.words() == words)
}

fn unwrap(
    document: &Document,
    index: usize,
    server: &ServerEntry,
    call: &SneckCommand,
    was: &str,
) -> anyhow::Result<Document> {
    let (holder, url) = (server.holder, server.guarded_url().unwrap_or_default());
    let program = holder.get("command").context("a wrapped entry has no command")?;
    let words = holder.get("args").unwrap_or(program).items();
    let written = words.iter().find(|word| word.word() == Some(&url));
    let spelling = written.map_or_else(|| Document::quote(&url), |word| document.spelling(word));
    let mut splices = vec![document.replace(program, &spelling)];
    let sources = call.values("--header-env");
    for part in was.split(',') {
        if URL_KEYS.contains(&part) {
            splices.push(document.rename(program, part));
        } else if let Some((kind, node)) = part.strip_prefix("type=").zip(holder.get("type")) {
            splices.push(document.replace(node, &Document::quote(kind)));
        } else if let Some(environment) = holder.get("env").or(holder.get("environment"))
            && HEADER_KEYS.contains(&part)
        {
            splices.push(document.rename(environment, part));
            // A variable that was added for sneck, such as a proxy's password, is no header.
            let others = environment.members().iter().filter(|it| !sources.contains(&it.key));
            splices.extend(others.flat_map(|other| document.remove(environment, other)));
        }
    }
    if holder.get(PASSED).is_some() {
        let pairs = sources.iter().filter_map(|source| source.split_once('='));
        let pairs: Vec<_> = pairs
            .map(|(name, it)| format!("{} = {}", Document::quote(name), Document::quote(it)))
            .collect();
        let bearer = call.values("--bearer-env").pop().map(|it| (BEARER, Document::quote(&it)));
        let others =
            (!pairs.is_empty()).then(|| (FROM_VARIABLES, format!("{{ {} }}", pairs.join(", "))));
        let members = bearer.into_iter().chain(others);
        splices.extend(members.map(|(key, value)| document.insert(holder, program, key, &value)));
    }
    splices.extend(
        ["args", PASSED]
            .iter()
            .filter_map(|key| holder.get(key))
            .flat_map(|it| document.remove(holder, it)),
    );
    spliced(document, index, splices, |unwrapped| unwrapped.url() == Some(&url))
}
