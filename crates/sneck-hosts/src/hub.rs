//! A file of servers, read for the hub.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use sneck_core::text::visible;
use sneck_door::Home;
use sneck_mcp::HubEntry;

use crate::agents::ServerFile;
use crate::document::{Node, NodeKind};
use crate::invocation::Invocation;
use crate::launch::ServerLaunch;
use crate::servers::{self, ServerEntry, Wrapping, servers};
use crate::{remote, shown, store};

/// The options of `serve` that hold for a whole door, and so for no single server of a hub.
const OF_A_DOOR: [&str; 2] = ["--port", "--index"];

/// An entry that cannot be served is named on stderr, and keeps no other from it. No server gets
/// the variables in `withheld`.
pub fn entries(home: &Home, path: &Path, withheld: &[String]) -> anyhow::Result<Vec<HubEntry>> {
    let (file, place) = (ServerFile::named(path)?, shown::path(path));
    let mut document =
        store::read_document(path).with_context(|| format!("cannot read {place}"))?;
    ensure!(document.root.kind == NodeKind::Map, "{place} is empty");
    // Each is served just as it would be once wrapped, with the same sandbox and pins.
    let invocation = &Invocation::current(home)?;
    let wrapping =
        Wrapping { invocation, agent: None, default_agent: "default", allowed_tools: &[] };
    servers::wrap_all(&mut document, &wrapping, |_| true)?;
    remote::wrap_all(&mut document, &wrapping, |_| true);
    let is_used = |server: &&ServerEntry| {
        !server.is_disabled() && server.project.is_none_or(|it| file.directory.starts_with(it))
    };
    let all = servers(&document);
    if all.is_empty() {
        tracing::warn!("{place} lists no server with a `command` or a `url`");
    }
    for entry in document.root.get("mcpServers").map_or(&[][..], Node::members) {
        if all.iter().all(|server| server.name() != entry.key) {
            let name = visible(&entry.key);
            tracing::warn!("`{name}` in {place} is left out: it has no `command` and no `url`");
        }
    }
    let entries = all.iter().filter(is_used).filter_map(|server| {
        let entry = entry(&file, server, withheld).inspect_err(|error| {
            let why = format!("`{}` in {place} is left out: {error:#}", server.name());
            tracing::warn!("{}", visible(&why));
        });
        entry.ok()
    });
    Ok(entries.collect())
}

fn entry(file: &ServerFile, server: &ServerEntry, withheld: &[String]) -> anyhow::Result<HubEntry> {
    let Some(call) = server.guard() else {
        let own = server.obstacle().filter(|_| server.url().is_none()).map(str::to_owned);
        bail!(own.or(server.remote_obstacle()).unwrap_or("sneck cannot read its layout".into()));
    };
    ensure!(call.subcommand == "serve", "it is a door of its own; give it to the agent directly");
    if let Some(option) = OF_A_DOOR.iter().find(|option| !call.values(option).is_empty()) {
        bail!("the hub cannot honour its {option}");
    }
    let (launch, withheld) = (ServerLaunch::new(file, server)?, withheld.to_vec());
    Ok(HubEntry {
        server: launch.server(),
        is_prefixed: server.entry.text("prefix") != Some("false"),
        text: server.entry.to_value().to_string(),
        directory: launch.directory.clone(),
        backend: Box::new(move |home, agent| launch.backend(home, agent, &withheld)),
    })
}
