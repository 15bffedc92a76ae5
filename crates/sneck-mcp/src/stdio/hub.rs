//! The hub on stdio.

use std::io;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Result;
use sneck_door::{Identity, Link};
use sneck_os::signal::Signals;
use sneck_proto::DoorKind;

use super::{Ending, StdioDoor, StdioEvent, refuse_first_request, watch};
use crate::hub::{Hub, HubConfig};
use crate::lines::Sink;

/// Serves all of the config's servers as one, until the client leaves.
pub fn serve_hub(config: &Arc<HubConfig>, identity: Identity) -> Result<Ending> {
    sneck_os::process::raise_descriptor_limit();
    let signals = Signals::catch()?;
    let own = Identity { door: DoorKind::Command, ..identity.clone() };
    let link = match Link::open(&config.home, own) {
        Ok(link) => link,
        Err(error) => {
            refuse_first_request(&error.refusal(), signals)?;
            return Err(error.into());
        }
    };
    let runtime = crate::runtime(crate::WORKERS)?;
    let hub = Hub::open(config, identity, false, Sink::stdout()?, runtime.handle().clone())?;

    let (sender, events) = mpsc::channel();
    watch(&sender, &hub, StdioEvent::ClientClosed, |hub| hub.read_client(io::stdin().lock()))?;
    watch(&sender, &hub, StdioEvent::Signal, |_| signals.wait_for_stop())?;
    StdioDoor::new(Arc::clone(&hub), events).run_until_drained();
    hub.join();
    runtime.shutdown_timeout(Duration::from_secs(1));
    Ok(Ending::sealed(&config.home, &link, None))
}
