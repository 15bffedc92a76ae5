//! The Linux sandbox: namespaces take away the network and the files, and Landlock and seccomp
//! what namespaces leave: Unix sockets, the terminal's input, and undoing the mounts.

mod channel;
mod foreground;
mod git_config;
mod guard;
mod hard_links;
mod init;
mod intercept;
mod jobs;
mod mounts;
mod restrict;
mod session;
mod support;
mod upkeep;

use std::io;
use std::net::TcpListener;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustix::process::{self, Pid, WaitOptions};

use self::channel::{Channel, InitMessage, Orders};
use self::foreground::Foreground;
use self::guard::Guard;
use self::hard_links::HardLinks;
use self::intercept::Request;
use self::session::{Obstacles, OwnSockets, Ports};
use self::support::UnixSockets;
use crate::Launch;
use crate::egress::Proxy;
use crate::settings::Watch;
use crate::unix::Server;

pub(crate) fn run(launch: Launch, watch: &Watch) -> Result<ExitStatus> {
    let kernel = support::Kernel::probe(launch.sandbox)?;
    let served = launch.sandbox.session.as_ref();
    anyhow::ensure!(
        served.is_none() || kernel.guards_signals,
        "a session's sandbox needs Linux 6.12 or later"
    );
    let (events, inner_events) = Channel::pair()?;
    let (orders, inner_orders) = Channel::pair()?;
    let ids = (process::geteuid(), process::getegid());
    let _foreground = Foreground::if_held();
    let Some(init) = fork_into_namespaces(served.is_none()).map_err(support::no_namespaces)? else {
        drop((events, orders));
        init::run(&launch, kernel, ids, inner_events, inner_orders);
    };
    drop((inner_events, inner_orders));
    sneck_os::stdio::release()?;
    sneck_os::process::raise_descriptor_limit();

    let orders = Arc::new(Orders::new(orders));
    let to_init = Arc::clone(&orders);
    sneck_os::job::forward_signals(move |signal| {
        drop(to_init.channel.send(InitMessage::Signal(signal), &[]))
    })?;
    let (mut doors, mut ended, mut proxy_port, mut server) =
        (launch.doors, None, 0, None::<Arc<Server>>);
    let (mut guard, mut root) = (Some(Guard::new(launch.layout, watch.clone())), None);
    let out_of_turn = "the sandbox spoke out of turn";
    while let Some((event, mut handles)) = events.receive() {
        match (event, handles.pop()) {
            (InitMessage::Proxy, Some(listener)) => {
                let (listener, orders) = (TcpListener::from(listener), Arc::clone(&orders));
                proxy_port = listener.local_addr()?.port();
                let inward =
                    Box::new(move |port| (port != proxy_port).then(|| orders.connect(port))?);
                Proxy { judge: Arc::clone(&launch.judge), authorization: None, inward }
                    .serve(listener.into())?;
            }
            (InitMessage::Doors, Some(listener)) => {
                doors.take().map_or(Ok(()), |it| it.serve(listener))?
            }
            (InitMessage::Root, folder) => root = folder,
            (InitMessage::Calls, Some(listener)) => {
                let (mut guard, root) = guard.take().zip(root.as_ref()).context(out_of_turn)?;
                let (root, whose) =
                    (root.try_clone()?, (init, guard.layout.rules.needs_each_read()));
                let obstacles = served.map(|_| Obstacles::new(Arc::clone(&launch.notes)));
                let mut hard_links = HardLinks::new(root.try_clone()?);
                let canary = [&launch.canary.to_write, &launch.canary.to_read].map(Clone::clone);
                let judge = move |caller, request: &Request| {
                    // The self-check tries the walls themselves.
                    if let Request::Read(path) | Request::Write { path, .. } = request
                        && canary.contains(path)
                    {
                        return Ok(intercept::Next::Proceed);
                    }
                    if guard.carry_out(request) {
                        return Ok(intercept::Next::Done);
                    }
                    let verdict = guard.judge(caller, request);
                    obstacles
                        .iter()
                        .for_each(|it| it.note(&guard.layout, caller, request, verdict.is_err()));
                    verdict?;
                    hard_links.before(&guard.layout, request).map(|()| intercept::Next::Proceed)
                };
                let own_sockets = OwnSockets::new(root.try_clone()?);
                let on_sockets = served.map(|_| -> intercept::OnSockets {
                    let ports = Arc::new(Ports {
                        init: init.as_raw_pid().unsigned_abs(),
                        proxy: proxy_port,
                        canary: launch.canary.port,
                        orders: Arc::clone(&orders),
                        judge: Arc::clone(&launch.judge),
                        notes: Arc::clone(&launch.notes),
                        open: Default::default(),
                        own_sockets,
                        makes_connections: kernel.unix_sockets == UnixSockets::Supervisor,
                    });
                    Box::new(move |caller, call| ports.before(caller, call))
                });
                std::thread::Builder::new()
                    .spawn(move || intercept::serve(&listener, &root, whose, on_sockets, judge))?;
            }
            (InitMessage::Ready, _) => {
                // The self-check is no command's doing.
                launch.notes.end(0, false);
                let ready = Server {
                    session: served.context(out_of_turn)?.clone(),
                    backend: orders.clone(),
                    notes: Arc::clone(&launch.notes),
                    root: root.take().context(out_of_turn)?,
                    own_temp: "/dev/shm".into(),
                    proxy: (format!("http://127.0.0.1:{proxy_port}"), proxy_port),
                    lender: launch.judge.lender.clone(),
                    variables: launch.variables.clone(),
                    allowed_variables: launch.allowed_variables.clone(),
                    on_failure: None,
                    state: Default::default(),
                };
                server = Some(ready.start()?);
            }
            (InitMessage::Exited(command, status), _) => {
                server.iter().for_each(|it| it.exited(command, status))
            }
            (InitMessage::Calls, None) => watch.before_write("/".as_ref())?,
            (InitMessage::Stopped, _) => sneck_os::job::stop_too(),
            (InitMessage::Ended(status), _) => ended = Some(status),
            _ => {}
        }
    }
    // The kernel has ended every other process inside by the time that the first one is collected.
    let own = rustix::io::retry_on_intr(|| process::waitpid(Some(init), WaitOptions::empty()))?;
    Ok(ExitStatus::from_raw(ended.or(own.map(|(_, status)| status.as_raw())).unwrap_or(1 << 8)))
}

/// Gives the child's id, or `None` in the child, which is the first process of its namespaces.
#[expect(unsafe_code, reason = "forking has no safe interface")]
fn fork_into_namespaces(has_own_processes: bool) -> io::Result<Option<Pid>> {
    use libc::{CLONE_NEWIPC, CLONE_NEWNET, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWUSER, SIGCHLD};
    if std::fs::read_dir("/proc/self/task")?.count() != 1 {
        return Err(io::Error::other("the supervisor has started a thread too early"));
    }
    let processes = if has_own_processes { CLONE_NEWPID } else { 0 };
    let flags = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | processes | CLONE_NEWIPC | SIGCHLD;
    let none: libc::c_long = 0;
    // SAFETY: without a new stack this is a fork, and no other thread can be holding a lock.
    match unsafe {
        libc::syscall(libc::SYS_clone, libc::c_long::from(flags), none, none, none, none)
    } {
        -1 => Err(io::Error::last_os_error()),
        pid => Ok(Pid::from_raw(pid as i32)),
    }
}
