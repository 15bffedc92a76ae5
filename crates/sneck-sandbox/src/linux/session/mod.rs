//! Outside a session's sandbox: hands it commands, and says what stood in their way.

mod obstacles;
mod ports;
mod unix_sockets;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};

use anyhow::{Context, Result, bail};
use rustix::fs::MemfdFlags;

pub use self::obstacles::Obstacles;
pub use self::ports::Ports;
pub use self::unix_sockets::OwnSockets;
use super::channel::{InitMessage, Orders};
use crate::unix::{Backend, Job};

impl Backend for Orders {
    fn start(&self, job: &Job, mut handles: Vec<OwnedFd>) -> Result<u32> {
        let mut file = File::from(rustix::fs::memfd_create("job", MemfdFlags::CLOEXEC)?);
        file.write_all(&serde_json::to_vec(job)?).and_then(|()| file.rewind())?;
        handles.push(file.into());
        match self.ask(InitMessage::Run, &Vec::from_iter(handles.iter().map(AsFd::as_fd))) {
            Some((InitMessage::Started(started), _)) => {
                started.map_err(io::Error::from_raw_os_error).with_context(|| job.not_started())
            }
            _ => bail!("the session's sandbox has ended, so the command has not run. Try it again"),
        }
    }

    fn end(&self) {
        self.close();
    }
}
