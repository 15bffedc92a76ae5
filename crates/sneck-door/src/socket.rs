use std::io;

use sneck_os::socket::{self, Stream};

use crate::{GateMode, Home};

/// One of the gate's two sockets. They are apart so that a confined door can be given only one.
#[derive(Clone, Copy, Debug)]
pub enum Socket {
    Door,
    Control,
}

impl Socket {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Door => "door.sock",
            Self::Control => "control.sock",
        }
    }

    pub fn connect(self, home: &Home) -> io::Result<Stream> {
        match (home.gate_mode(), self) {
            (GateMode::Confined, Self::Door) => GateMode::connect_from_sandbox(),
            (GateMode::Confined, Self::Control) => Err(io::ErrorKind::PermissionDenied.into()),
            _ => socket::connect(&home.gate_path().join(self.file_name())),
        }
    }
}
