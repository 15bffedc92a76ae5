//! The gate's life: one per home, listening until it is stopped or long idle.

use std::fs::{self, File, TryLockError};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use sneck_door::{GateMode, Home, Socket};
use sneck_os::file::Stamp;
use sneck_os::signal::{self, Signal, Signals};
use sneck_os::socket::{self, Listener, Stream};

use crate::approvals::Approvals;
use crate::policies::Policies;
use crate::recovery::{self, Locks};
use crate::sessions::Sessions;
use crate::store::{Draft, Store, Upkeep};
use crate::{Gate, Stop, channels, control, door, ensure_key, team};

const IDLE_LIMIT: Duration = Duration::from_secs(30 * 60);
/// A door that finds no socket waits longer than this for it.
const LOOK_INTERVAL: Duration = Duration::from_millis(250);
const UPKEEP_INTERVAL: Duration = Duration::from_secs(20);
const MOST_DIAGNOSTIC_BYTES: u64 = 4 << 20;
/// Half of the 100 ms within which a record is promised to be on disk.
const SEAL_INTERVAL: Duration = Duration::from_millis(50);
/// Lets a call's result join its record in one seal.
const SEAL_DELAY: Duration = Duration::from_millis(5);
/// Describers recurse on nested input, within limits that this leaves ample room for.
const THREAD_STACK: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    UntilStopped,
    UntilIdle,
}

/// A gate that holds its home's lock and sockets.
pub struct Listening {
    gate: Arc<Gate>,
    stop: Receiver<Stop>,
    locks: Locks,
    /// Each with the inode that it was made with.
    sockets: Vec<(Socket, Option<u64>)>,
    _lock: File,
}

impl Listening {
    /// `None` if the home has a gate already.
    pub fn start(home: &Home) -> Result<Option<Self>> {
        match home.gate_mode() {
            GateMode::Own => {}
            GateMode::System(system) if system.gate_uid == sneck_os::user::current() => {}
            GateMode::System(_) => bail!("only its service may start the system gate"),
            GateMode::Confined => bail!("no gate can be started inside a sandbox"),
        }
        sneck_os::file::make_new_files_private();
        sneck_os::process::raise_descriptor_limit();
        home.create().with_context(|| format!("cannot create {}", home.path().display()))?;
        let Some(lock) = lock_home(home)? else { return Ok(None) };
        signal::survive_file_size_limit()?;
        let signals = Signals::catch()?;
        let (stop_sender, stop) = mpsc::channel();
        recovery::known_damage(home).map_or(Ok(()), Err)?;
        let key = ensure_key(home)?;
        let (memory_key, token_key) = (key.derive("sneck memory"), key.derive("sneck approvals"));
        let store = Store::open(home, key)?;
        let (channels, channel_events) = channels::Channels::new();
        let (team, joinings) = team::Team::open(home);
        let gate = Arc::new(Gate {
            home: home.clone(),
            home_option: home.option(),
            first_seq: store.size(),
            policies: Policies::open(home, &store)?,
            sessions: Sessions::open(&store, memory_key)?,
            approvals: Approvals::new(token_key),
            channels,
            pins: Default::default(),
            judge: Default::default(),
            doors: Default::default(),
            payments: Default::default(),
            budget: Default::default(),
            indexing: Default::default(),
            frozen: AtomicBool::new(store.read(|sql| control::carry_freeze(home, sql))?),
            team,
            stop: stop_sender,
            store,
        });
        gate.store.wants_sealing();
        spawn(&gate, seal_in_groups)?;
        spawn(&gate, |gate| gate.store.keep_wal_short())?;
        spawn(&gate, crate::spans::prune_daily)?;
        spawn(&gate, move |gate| channels::dispatch(gate, &channel_events))?;
        spawn(&gate, move |gate| team::keep_in_sync(gate, &joinings))?;
        spawn(&gate, |gate| obey_signals(gate, signals))?;
        spawn(&gate, keep_up)?;
        let sockets = [Socket::Control, Socket::Door].map(|it| Ok((it, listen(&gate, it)?)));
        let sockets = sockets.into_iter().collect::<Result<_>>()?;
        let _usually_none = fs::remove_file(home.refused_doors());
        Ok(Some(Self { gate, stop, locks: Locks::of(home), sockets, _lock: lock }))
    }

    /// The process must end when this returns: that is what releases the home and the doors.
    pub fn run(mut self, lifetime: Lifetime) -> Result<()> {
        let gate = &Arc::clone(&self.gate);
        // What fails on a full disk is tried again, and would fill it with warnings.
        while self.stop.recv_timeout(LOOK_INTERVAL).is_err()
            && self.locks.look(gate).unwrap_or(true)
        {
            let _next_time = self.mend_sockets().and_then(|()| gate.store.record_outage());
            let is_idle = gate.doors.idle_for() > IDLE_LIMIT && !gate.channels.has_open_messages();
            // A team's freeze must be here before the next action is.
            if lifetime == Lifetime::UntilIdle && is_idle && !gate.team.is_member() {
                break;
            }
        }
        std::mem::forget(self._lock);
        let _shows_as_damage = gate.store.check_files();
        if let Some(why) = gate.store.damage() {
            recovery::rescue(gate, &self.locks, why)?;
            return recovery::known_damage(&gate.home).map_or(Ok(()), Err);
        }
        // Without the lock, they may be another gate's.
        for (socket, _) in self.sockets.iter().filter(|_| self.locks.has_lock(&gate.home)) {
            let _maybe_deleted = fs::remove_file(gate.home.path().join(socket.file_name()));
        }
        gate.seal()?;
        gate.store.tidy_up();
        gate.store.close()
    }

    fn mend_sockets(&mut self) -> Result<()> {
        for (socket, inode) in &mut self.sockets {
            if *inode != socket_inode(&self.gate.home, *socket) {
                *inode = listen(&self.gate, *socket)?;
                let remark =
                    format!("{} was deleted, and the gate has made it anew", socket.file_name());
                self.gate.store.record_soon(Draft::control(remark)?)?;
            }
        }
        Ok(())
    }
}

fn socket_inode(home: &Home, socket: Socket) -> Option<u64> {
    Stamp::of(home.path().join(socket.file_name())).map(|stamp| stamp.inode)
}

fn listen(gate: &Arc<Gate>, socket: Socket) -> Result<Option<u64>> {
    let (listener, is_door) = (bind(&gate.home, socket)?, matches!(socket, Socket::Door));
    if is_door && gate.is_system() {
        // Each door is then admitted by its user.
        socket::admit_every_user(&gate.home.path().join(socket.file_name()))?;
    }
    let serve: fn(&Gate, Stream) -> Result<()> = if is_door { door::serve } else { control::serve };
    spawn(gate, move |gate| accept(gate, &listener, serve))?;
    Ok(socket_inode(&gate.home, socket))
}

/// All that takes time, and that no call waits for.
fn keep_up(gate: &Arc<Gate>) -> Result<()> {
    let mut upkeep = Upkeep::default();
    loop {
        thread::sleep(UPKEEP_INTERVAL);
        gate.sessions.forget_idle();
        let _next_time = gate.sessions.forget_ended_processes(&gate.store);
        upkeep.run(&gate.store);
        let diagnostics = gate.home.gate_log();
        if diagnostics.metadata().is_ok_and(|file| file.len() > MOST_DIAGNOSTIC_BYTES) {
            let _next_time = fs::write(diagnostics, "");
        }
    }
}

/// Waits for a gate that is just starting or ending to do so.
fn lock_home(home: &Home) -> Result<Option<File>> {
    let path = home.gate_lock();
    let lock = File::create(&path).with_context(|| format!("cannot create {}", path.display()))?;
    let deadline = Instant::now() + Duration::from_secs(5);
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(Some(lock)),
            Err(TryLockError::Error(error)) => bail!(error),
            Err(_) if Socket::Door.connect(home).is_ok() => return Ok(None),
            Err(_) if Instant::now() > deadline => {
                bail!("another gate holds {} and does not listen", path.display())
            }
            Err(_) => thread::sleep(Duration::from_millis(2)),
        }
    }
}

fn bind(home: &Home, socket: Socket) -> Result<Listener> {
    let path = home.path().join(socket.file_name());
    let _left_by_a_crash = fs::remove_file(&path);
    socket::listen(&path).with_context(|| format!("cannot listen on {}", path.display()))
}

fn spawn(
    gate: &Arc<Gate>,
    work: impl FnOnce(&Arc<Gate>) -> Result<()> + Send + 'static,
) -> Result<()> {
    let gate = Arc::clone(gate);
    thread::Builder::new().stack_size(THREAD_STACK).spawn(move || {
        if let Err(error) = work(&gate) {
            tracing::warn!("{error:#}");
        }
    })?;
    Ok(())
}

fn accept(
    gate: &Arc<Gate>,
    listener: &Listener,
    serve: fn(&Gate, Stream) -> Result<()>,
) -> Result<()> {
    for stream in listener.incoming() {
        let served =
            stream.map_err(Into::into).and_then(|it| spawn(gate, move |gate| serve(gate, it)));
        if let Err(error) = served {
            tracing::warn!("a connection cannot be served: {error}");
            thread::sleep(Duration::from_millis(100));
        }
    }
    Ok(())
}

fn seal_in_groups(gate: &Arc<Gate>) -> Result<()> {
    let mut earliest = Instant::now();
    loop {
        gate.store.wait_until_sealing_is_wanted();
        thread::sleep(earliest.saturating_duration_since(Instant::now()).max(SEAL_DELAY));
        earliest = Instant::now() + SEAL_INTERVAL;
        // A session that is busy is saved by a later round, and holds up no other's records.
        match gate.seal_within(Some(SEAL_DELAY)) {
            Ok(_) if gate.sessions.are_many() => gate.sessions.forget_idle(),
            Ok(_) => {}
            Err(_) if gate.store.damage().is_some() => return Ok(gate.stop.send(Stop)?),
            Err(error) => {
                tracing::warn!("the log cannot be signed: {error:#}");
                earliest += Duration::from_secs(1);
                gate.store.wants_sealing();
            }
        }
    }
}

fn obey_signals(gate: &Gate, mut signals: Signals) -> Result<()> {
    loop {
        match signals.wait() {
            Signal::Hangup => drop(gate.policies.reload(&gate.store)),
            Signal::Stop => gate.stop.send(Stop)?,
        }
    }
}
