//! One greeted socket to the gate, which answers the gate's questions about files as they come.

use std::io::{self, BufReader, Write};
use std::time::Duration;

use parking_lot::Mutex;
use sneck_core::AbsPath;
use sneck_os::desktop::notify;
use sneck_os::socket::Stream;
use sneck_proto::{DoorKind, DoorMessage, GateMessage, Hello, Welcome};

use crate::project_policy::ProjectPolicy;
use crate::saving::Saver;
use crate::{Home, Socket, observe};

/// How long a gate may stay silent before the action is refused.
pub(crate) const ANSWER_PATIENCE: Duration = Duration::from_secs(20);

/// More of what is unconfirmed is not kept, but confirmed.
const MAX_UNCONFIRMED_BYTES: usize = 16 << 20;
const MAX_REFUSED_BYTES: u64 = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("the gate cannot be started: {0}")]
    Start(io::Error),
    #[error("the gate does not answer: {0}")]
    Lost(#[from] io::Error),
    #[error("{0}")]
    Failed(String),
    #[error("the gate gave an answer that this version of sneck does not expect")]
    Unexpected,
}

impl LinkError {
    /// What an agent is told when its action is refused for this reason.
    pub fn refusal(&self) -> String {
        format!("sneck: [no-record] Nothing runs undecided or unrecorded, and {self}")
    }
}

/// The halves lock apart, so that a result can be reported while another call awaits its ruling.
pub(crate) struct Connection {
    pub welcome: Welcome,
    writer: Mutex<Stream>,
    reader: Mutex<BufReader<Stream>>,
    project_policy: Mutex<ProjectPolicy>,
    stores: Mutex<observe::Stores>,
    saver: Saver,
    /// Where a refusal is noted. A person's own command has none.
    agents_home: Option<Home>,
    /// The latest, for a door that shows it itself.
    pub remark: Mutex<Option<String>>,
    /// Results that no answer has followed. Should the gate die, the next one must learn of them.
    unconfirmed: Mutex<Vec<(DoorMessage, String)>>,
}

impl Connection {
    pub fn open(home: &Home, hello: &Hello, roots: &[AbsPath]) -> Result<Self, LinkError> {
        let binary = &sneck_os::path::native(&hello.surroundings.sneck_binary);
        let agents_home = (hello.door != DoorKind::Command).then(|| home.clone());
        let mut writer = Socket::Door.connect_or_start(home, binary).map_err(|error| {
            let _no_home_or_no_room = agents_home.as_ref().map(note_refusal);
            LinkError::Start(error)
        })?;
        writer.set_read_timeout(Some(ANSWER_PATIENCE))?;
        writer.set_write_timeout(Some(ANSWER_PATIENCE))?;
        let mut reader = BufReader::new(writer.try_clone()?);
        sneck_proto::write_frame(
            &mut writer,
            &DoorMessage::Hello(hello.clone().into()),
            sneck_proto::VERSION,
        )?;
        let mut welcome = match sneck_proto::read_frame::<GateMessage>(&mut reader)?.0 {
            GateMessage::Welcome(welcome) => welcome,
            GateMessage::Replaced => {
                return Err(io::Error::other("an older gate is stopping").into());
            }
            GateMessage::Failed(reason) => return Err(LinkError::Failed(reason)),
            _ => return Err(LinkError::Unexpected),
        };
        let mut project_policy = ProjectPolicy::default();
        for directory in welcome.project.iter().chain(&hello.surroundings.workspace) {
            project_policy.watch(directory);
        }
        let stamps = std::mem::take(&mut welcome.stores);
        let stores =
            observe::Stores::new(&hello.surroundings, welcome.project.as_ref(), stamps).into();
        let (writer, reader) = (Mutex::new(writer), Mutex::new(reader));
        let (project_policy, unconfirmed) = (Mutex::new(project_policy), Mutex::default());
        let connection = Self {
            welcome,
            writer,
            reader,
            project_policy,
            stores,
            saver: Saver::new(home, binary),
            agents_home,
            remark: Mutex::default(),
            unconfirmed,
        };
        if !roots.is_empty() {
            connection.set_roots(roots)?;
        }
        Ok(connection)
    }

    pub fn set_roots(&self, roots: &[AbsPath]) -> io::Result<()> {
        roots.iter().for_each(|root| self.project_policy.lock().watch(root));
        self.stores.lock().watch(roots);
        self.send(&DoorMessage::Roots(roots.to_vec()), "")
    }

    /// Sends what the session must not miss, without waiting for the gate.
    pub fn send_result(&self, message: &DoorMessage, body: &str) -> Result<(), LinkError> {
        let mut unconfirmed = self.unconfirmed.lock();
        self.send(message, body)?;
        unconfirmed.push((message.clone(), body.to_owned()));
        let bytes: usize = unconfirmed.iter().map(|(_, body)| body.len()).sum();
        let is_much = bytes > MAX_UNCONFIRMED_BYTES || unconfirmed.len() > 256;
        drop(unconfirmed);
        if is_much { self.exchange(&DoorMessage::Flush, "").map(drop) } else { Ok(()) }
    }

    pub fn send_and_flush(
        &self,
        message: &DoorMessage,
        body: &str,
    ) -> Result<GateMessage, LinkError> {
        self.send(message, body)?;
        self.exchange(&DoorMessage::Flush, "")
    }

    pub fn take_over_from(&self, lost: &Self) -> Result<(), LinkError> {
        let unconfirmed = lost.unconfirmed.lock();
        unconfirmed.iter().try_for_each(|(message, body)| self.send_result(message, body))
    }

    pub fn send(&self, message: &DoorMessage, body: &str) -> io::Result<()> {
        use DoorMessage::{CallOfResult, Prompt, Report, Submit, SubmitAll};
        if matches!(message, Submit(_) | SubmitAll(_) | CallOfResult(_) | Report(_) | Prompt) {
            // Locked meanwhile, so that no other call overtakes what it should be held against.
            let mut stores = self.stores.lock();
            for (store, text) in stores.changed() {
                self.send(&DoorMessage::Store(store), &text)?;
            }
        }
        let mut writer = self.writer.lock();
        sneck_proto::write_frame(&mut *writer, message, body).inspect_err(|_| hang_up(&writer))
    }

    pub fn exchange(&self, message: &DoorMessage, body: &str) -> Result<GateMessage, LinkError> {
        let mut reader = self.reader.lock();
        if matches!(
            message,
            DoorMessage::Submit(_)
                | DoorMessage::SubmitAll(_)
                | DoorMessage::CallOfResult(_)
                | DoorMessage::PathRules(_)
        ) && let Some(files) = self.project_policy.lock().changed()
        {
            self.send(&DoorMessage::ProjectPolicy(files), "")?;
        }
        let sent_before = self.unconfirmed.lock().len();
        self.send(message, body)?;
        loop {
            match sneck_proto::read_frame(&mut *reader)
                .inspect_err(|_| hang_up(reader.get_ref()))?
                .0
            {
                GateMessage::NeedFacts(queries) => {
                    self.send(&DoorMessage::Facts(observe::resolve(&queries)), "")?;
                }
                GateMessage::NeedSaving(request) => self.send(&self.saver.answer(*request), "")?,
                GateMessage::Remark { text, notify: is_news } => {
                    tell(&text, is_news);
                    *self.remark.lock() = Some(text);
                }
                GateMessage::Notice { text, notify: is_news } => tell(&text, is_news),
                GateMessage::Failed(reason) => {
                    // The gate's own list of agents may be lost with its database.
                    let _no_room = self.agents_home.as_ref().map(note_refusal);
                    return Err(LinkError::Failed(reason));
                }
                answer => {
                    self.unconfirmed.lock().drain(..sent_before);
                    return Ok(answer);
                }
            }
        }
    }
}

fn note_refusal(home: &Home) -> io::Result<()> {
    let mut file =
        sneck_os::file::private().append(true).create(true).open(home.refused_doors())?;
    if file.metadata()?.len() < MAX_REFUSED_BYTES {
        let ancestors = sneck_os::process::ancestors(std::process::id()).skip(1).take(16);
        let line = serde_json::to_string(&Vec::from_iter(ancestors.map(|it| it.id)))?;
        file.write_all(format!("\n{line}").as_bytes())?;
    }
    Ok(())
}

fn tell(text: &str, is_news: bool) {
    tracing::warn!("{text}");
    if is_news {
        notify(text);
    }
}

/// After a timeout, a late answer must never be taken for the next call's.
fn hang_up(stream: &Stream) {
    drop(stream.shutdown(std::net::Shutdown::Both));
}
