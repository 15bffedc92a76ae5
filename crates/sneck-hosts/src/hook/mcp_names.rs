//! Hosts join a server's name and its tool's into one, and most change the server's punctuation
//! on the way. The gate needs the name as configured, to apply its rules and to find its proxy.

use sneck_core::ToolName;

use super::Host;
use crate::agents;
use crate::document::Document;
use crate::servers::{gate_name, servers};
use crate::store;

/// The server and the tool, if `name` is an MCP tool's. `server` is the server's name where the
/// event gives it, and `is_mcp` says that the event is for MCP tools only.
pub fn split(
    host: Host,
    name: &str,
    server: Option<String>,
    is_mcp: bool,
) -> Option<(String, String)> {
    let marked = [("mcp__", "__"), ("MCP:", ":"), ("mcp_", "_")]
        .into_iter()
        .find_map(|(mark, separator)| Some((name.strip_prefix(mark)?, separator)));
    let Some((joined, separator)) = marked else {
        return match server {
            Some(server) => Some((server, name.to_owned())),
            None if is_mcp => Some(("mcp".to_owned(), name.to_owned())),
            None => {
                let separator = match host {
                    Host::Copilot => "-",
                    Host::Opencode => "_",
                    Host::Cline => "__",
                    _ => return None,
                };
                name.contains(separator).then(|| configured(host, name, separator))?
            }
        };
    };
    let (first, rest) = joined.split_once(separator).unwrap_or(("mcp", joined));
    if let Some(server) = server {
        let tool = after(&server, joined, separator).unwrap_or(rest);
        return Some((server, tool.to_owned()));
    }
    let is_plain = separator != "_" && !first.contains('_') && !rest.contains(separator);
    let known = if is_plain { None } else { configured(host, joined, separator) };
    known.or_else(|| Some((first.to_owned(), rest.to_owned())))
}

/// Whether the server's entry runs sneck, where the names alone could pass the call off as another
/// server's: the tool is named like one of sneck's own or a hub's, or the host may have changed punctuation.
pub fn runs_sneck(host: Host, tool: &ToolName) -> Option<bool> {
    let is_ambiguous = tool.server.contains('_')
        || tool.name.contains("__")
        || sneck_mcp::servers::has_tool(&tool.name);
    let documents = is_ambiguous.then(|| settings(host))??;
    let named = documents.iter().flat_map(servers).filter(|it| gate_name(it.name()) == tool.server);
    named.map(|server| server.guard().is_some()).max()
}

fn settings(host: Host) -> Option<Vec<Document>> {
    let files = agents::server_files(agents::named(host.agent())?);
    Some(files.iter().filter_map(|file| store::read_document(&file.path).ok()).collect())
}

/// The longest configured name that fits.
fn configured(host: Host, joined: &str, separator: &str) -> Option<(String, String)> {
    let documents = settings(host)?;
    let names = documents.iter().flat_map(servers).map(|server| server.name());
    let fitting = names.filter_map(|name| Some((name, after(name, joined, separator)?)));
    let (server, tool) = fitting.max_by_key(|(name, _)| (name.len(), joined.starts_with(name)))?;
    Some((server.to_owned(), tool.to_owned()))
}

/// What follows the server's name and the separator.
fn after<'a>(server: &str, joined: &'a str, separator: &str) -> Option<&'a str> {
    let mut rest = joined.chars();
    let fits = server.chars().all(|own| {
        rest.next().is_some_and(|sent| {
            sent.eq_ignore_ascii_case(&own) || sent == '_' && !own.is_ascii_alphanumeric()
        })
    });
    rest.as_str().strip_prefix(separator).filter(|_| fits)
}
