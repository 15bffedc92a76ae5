//! The door on stdio, before a remote server.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use sneck_door::{Home, Identity, Link};
use sneck_os::signal::Signals;

use super::{Ending, StdioDoor, StdioEvent, read_client, refuse_first_request, watch};
use crate::lines::Sink;
use crate::relay::Relay;
use crate::remote::{Endpoint, Remote, RemoteServer};

/// Guards a remote server until the client leaves. A fault in `target` is the client's first answer.
pub fn serve_remote(
    home: &Home,
    identity: Identity,
    target: Result<RemoteServer>,
) -> Result<Ending> {
    let name = identity.server.as_ref().context("the server has no name")?.name.clone();
    let signals = Signals::catch()?;
    let opened = match target.and_then(|target| Endpoint::new(home, target)) {
        Ok(endpoint) => Link::open(home, identity)
            .map(|link| (endpoint, link))
            .map_err(|error| (error.refusal(), error.into())),
        Err(error) => Err((format!("sneck: [remote-settings] {error:#}"), error)),
    };
    let (endpoint, link) = match opened {
        Ok(opened) => opened,
        Err((refusal, error)) => {
            refuse_first_request(&refusal, signals)?;
            return Err(error);
        }
    };
    let runtime = crate::runtime(1)?;
    let remote = Remote::new(endpoint, runtime.handle().clone());
    let relay = Relay::new(link, name, Sink::stdout()?, remote.sink());
    remote.tell_relay(&relay);

    let (sender, events) = mpsc::channel();
    watch(&sender, &relay, StdioEvent::ClientClosed, read_client)?;
    watch(&sender, &relay, StdioEvent::Signal, |_| signals.wait_for_stop())?;
    let mut door = StdioDoor::new(relay, events);
    door.run_until_drained();
    runtime.block_on(remote.close());
    runtime.shutdown_timeout(Duration::from_secs(1));
    Ok(Ending::sealed(home, &door.served.link, None))
}
