//! Carries the doors inside `sneck run` to the gate.
//!
//! The gate's own socket is not put in the sandbox: it changes whenever the gate restarts, and the
//! gate could not tell for certain which doors are confined.

use std::io;
use std::path::PathBuf;

use sneck_core::AbsPath;
use sneck_door::{Home, Socket};
use sneck_os::tunnel::{self, AnySocket};
use sneck_proto::{DoorMessage, Within};

pub struct Doors {
    home: Home,
    binary: PathBuf,
    run: String,
}

impl Doors {
    pub fn new(home: &Home, binary: &AbsPath, run: String) -> Self {
        Self { home: home.clone(), binary: sneck_os::path::native(binary), run }
    }

    pub fn serve(self, listener: AnySocket) -> io::Result<()> {
        tunnel::listen(listener, move |door| {
            if let Err(error) = self.carry(door) {
                tracing::warn!("a door in the sandbox cannot reach the gate: {error}");
            }
        })
    }

    fn carry(&self, door: AnySocket) -> io::Result<()> {
        let mut gate = Socket::Door.connect_or_start(&self.home, &self.binary)?;
        let within = Within { run: self.run.clone(), pid: tunnel::peer_process(&door) };
        sneck_proto::write_frame(&mut gate, &DoorMessage::Within(within), "")?;
        tunnel::join(door, gate);
        Ok(())
    }
}
