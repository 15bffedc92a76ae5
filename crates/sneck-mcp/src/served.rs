//! What a door on stdio or HTTP has behind it: one server's relay, or the hub.

use std::sync::Arc;

use crate::lines::Line;
use crate::message::Rejection;
use crate::relay::{Outstanding, Relay};

pub trait Served: Send + Sync {
    fn take(&self, line: Line<'_>);

    /// For a message whose sender is told by other means.
    fn discard(&self, line: &str, rejection: &Rejection);

    fn awaited(&self) -> Outstanding;

    /// From now on the client's requests get this error, and those that have not run never will.
    fn stop(&self, why: &str);

    /// As [`Self::stop`], for the requests that are running too, and lets the servers go.
    fn end(&self, why: &str);

    /// Returns once the gate has all results.
    fn flush(&self);
}

impl Served for Arc<Relay> {
    fn take(&self, line: Line<'_>) {
        self.take_from_client(line);
    }

    fn discard(&self, line: &str, rejection: &Rejection) {
        self.drop_from_client(line, rejection);
    }

    fn awaited(&self) -> Outstanding {
        self.outstanding()
    }

    fn stop(&self, why: &str) {
        self.refuse_further(why);
    }

    fn end(&self, why: &str) {
        self.close(why);
        self.close_server_input();
    }

    fn flush(&self) {
        if let Err(error) = self.link.flush() {
            tracing::warn!("the gate may lack a result: {error}");
        }
    }
}
