//! One greeted socket to the gate, which answers the gate's questions about files as they come.

use std::io::{self, BufReader};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use parking_lot::Mutex;
use sneck_proto::{DoorMessage, GateMessage, Hello, Welcome};

use crate::notify::notify;
use crate::project_policy::ProjectPolicy;
use crate::{Home, LinkError, Socket, observe};

/// How long a gate may stay silent before the action is refused.
pub(crate) const ANSWER_PATIENCE: Duration = Duration::from_secs(20);

/// The halves lock apart, so that a result can be reported while another call awaits its ruling.
pub(crate) struct Connection {
    pub welcome: Welcome,
    writer: Mutex<UnixStream>,
    reader: Mutex<BufReader<UnixStream>>,
    project_policy: Mutex<ProjectPolicy>,
}

impl Connection {
    pub fn open(home: &Home, hello: &Hello, roots: &[String]) -> Result<Self, LinkError> {
        let binary = Path::new(&hello.surroundings.sneck_binary);
        let mut writer = Socket::Door.connect_or_start(home, binary).map_err(LinkError::Start)?;
        writer.set_read_timeout(Some(ANSWER_PATIENCE))?;
        writer.set_write_timeout(Some(ANSWER_PATIENCE))?;
        let mut reader = BufReader::new(writer.try_clone()?);
        sneck_proto::write_frame(
            &mut writer,
            &DoorMessage::Hello(hello.clone().into()),
            sneck_proto::VERSION,
        )?;
        let welcome = match sneck_proto::read_frame(&mut reader)?.0 {
            GateMessage::Welcome(welcome) => welcome,
            GateMessage::Replaced => {
                return Err(io::Error::other("an older gate is stopping").into());
            }
            GateMessage::Failed(reason) => return Err(LinkError::Failed(reason)),
            _ => return Err(LinkError::Unexpected),
        };
        if !roots.is_empty() {
            sneck_proto::write_frame(&mut writer, &DoorMessage::Roots(roots.to_vec()), "")?;
        }
        let mut project_policy = ProjectPolicy::default();
        for directory in welcome.project.iter().chain(&hello.surroundings.workspace) {
            project_policy.watch(directory);
        }
        let (writer, reader) = (Mutex::new(writer), Mutex::new(reader));
        Ok(Self { welcome, writer, reader, project_policy: Mutex::new(project_policy) })
    }

    pub fn send(&self, message: &DoorMessage, body: &str) -> io::Result<()> {
        let mut writer = self.writer.lock();
        sneck_proto::write_frame(&mut *writer, message, body).inspect_err(|_| hang_up(&writer))
    }

    pub fn exchange(&self, message: &DoorMessage, body: &str) -> Result<GateMessage, LinkError> {
        let mut reader = self.reader.lock();
        if matches!(message, DoorMessage::Submit(_) | DoorMessage::SubmitAll(_))
            && let Some(files) = self.project_policy.lock().changed()
        {
            self.send(&DoorMessage::ProjectPolicy(files), "")?;
        }
        self.send(message, body)?;
        loop {
            match sneck_proto::read_frame(&mut *reader)
                .inspect_err(|_| hang_up(reader.get_ref()))?
                .0
            {
                GateMessage::NeedFacts(queries) => {
                    self.send(&DoorMessage::Facts(observe::resolve(&queries)), "")?;
                }
                GateMessage::Notice { text, notify: is_news } => {
                    tracing::warn!("{text}");
                    if is_news {
                        notify(&text);
                    }
                }
                GateMessage::Failed(reason) => return Err(LinkError::Failed(reason)),
                answer => return Ok(answer),
            }
        }
    }
}

/// After a timeout, a late answer must never be taken for the next call's.
fn hang_up(stream: &UnixStream) {
    drop(stream.shutdown(std::net::Shutdown::Both));
}
