//! Carries the doors inside `sneck run` to the gate.
//!
//! The gate's own socket is not put in the sandbox: it changes whenever the gate restarts, and the
//! gate could not tell for certain which doors are confined. Nor is the store of saved files: what
//! the gate asks a door to save is saved here, outside.

use std::io::{self, BufReader};
use std::net::Shutdown;
use std::path::PathBuf;
use std::thread;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use sneck_core::AbsPath;
use sneck_door::{Home, Saver, Socket};
use sneck_os::socket::Stream;
use sneck_os::tunnel::{self, AnySocket};
use sneck_proto::{DoorMessage, SavingRequest, Within, read_frame, write_frame};

/// The one message of the gate's that goes no further.
#[derive(serde::Deserialize)]
enum ForSupervisor {
    NeedSaving(SavingRequest),
}

pub struct Doors {
    home: Home,
    binary: PathBuf,
    run: String,
    saver: Saver,
}

impl Doors {
    pub fn new(home: &Home, binary: &AbsPath, run: String, writable: Vec<PathBuf>) -> Self {
        let binary = sneck_os::path::native(binary);
        let saver = Saver::new(home, &binary).within(writable);
        Self { home: home.clone(), binary, run, saver }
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
        write_frame(&mut gate, &DoorMessage::Within(within), "")?;
        let (door, to_gate) = (Stream::from(door), Mutex::new(&gate));
        let from_door = || -> io::Result<()> {
            let mut door = BufReader::new(&door);
            loop {
                let (header, body) = read_frame::<Box<RawValue>>(&mut door)?;
                write_frame(&mut *to_gate.lock(), &header, &body)?;
            }
        };
        let from_gate = || -> io::Result<()> {
            let mut gate = BufReader::new(&gate);
            loop {
                let (header, body) = read_frame::<Box<RawValue>>(&mut gate)?;
                match serde_json::from_str(header.get()) {
                    Ok(ForSupervisor::NeedSaving(request)) => {
                        let reply = self.saver.answer(request);
                        write_frame(&mut *to_gate.lock(), &reply, "")?;
                    }
                    Err(_) => write_frame(&mut &door, &header, &body)?,
                }
            }
        };
        thread::scope(|scope| {
            thread::Builder::new().spawn_scoped(scope, || {
                let _ended = (from_door(), gate.shutdown(Shutdown::Write));
            })?;
            let _ended = (from_gate(), door.shutdown(Shutdown::Both));
            Ok(())
        })
    }
}
