//! The Linux sandbox: namespaces take away the network and the files, and Landlock and seccomp
//! what namespaces leave: Unix sockets, the terminal's input, and undoing the mounts.

mod channel;
mod foreground;
mod guard;
mod init;
mod intercept;
mod mounts;
mod restrict;
mod support;
mod upkeep;

use std::io;
use std::net::TcpStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rustix::process::{self, Pid, WaitOptions};

use self::channel::{Channel, InitMessage};
use self::foreground::Foreground;
use self::guard::Guard;
use crate::Launch;
use crate::egress::Proxy;
use crate::settings::Watch;

pub(crate) fn run(launch: Launch, watch: &Watch) -> Result<ExitStatus> {
    let kernel = support::Kernel::probe()?;
    let (events, inner_events) = Channel::pair()?;
    let (orders, inner_orders) = Channel::pair()?;
    let ids = (process::geteuid(), process::getegid());
    let _foreground = Foreground::if_held();
    let Some(init) = fork_into_namespaces().map_err(support::no_namespaces)? else {
        drop((events, orders));
        init::run(&launch, kernel, ids, inner_events, inner_orders);
    };
    drop((inner_events, inner_orders));
    sneck_os::stdio::release()?;
    sneck_os::process::raise_descriptor_limit();

    let orders = Arc::new(orders);
    let to_init = Arc::clone(&orders);
    sneck_os::job::forward_signals(move |signal| {
        drop(to_init.send(InitMessage::Signal(signal), None))
    })?;
    let one_at_a_time = Mutex::new(orders);
    let inward = Box::new(move |port| {
        let orders = one_at_a_time.lock();
        orders.send(InitMessage::Connect(port), None).ok()?;
        orders.receive()?.1.map(TcpStream::from)
    });
    let mut proxy = Some(Proxy { judge: launch.judge, authorization: None, inward });
    let (mut doors, mut ended) = (launch.doors, None);
    let (mut guard, mut root) = (Some(Guard::new(launch.layout, watch.clone())), None);
    while let Some(event) = events.receive() {
        match event {
            (InitMessage::Proxy, Some(listener)) => {
                proxy.take().map_or(Ok(()), |it| it.serve(listener))?
            }
            (InitMessage::Doors, Some(listener)) => {
                doors.take().map_or(Ok(()), |it| it.serve(listener))?
            }
            (InitMessage::Root, folder) => root = folder,
            (InitMessage::Calls, Some(listener)) => {
                let (mut guard, root) =
                    guard.take().zip(root.take()).context("the sandbox spoke out of turn")?;
                let judge = move |caller, request: &_| guard.judge(caller, request);
                std::thread::Builder::new()
                    .spawn(move || intercept::serve(&listener, &root, init, judge))?;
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
fn fork_into_namespaces() -> io::Result<Option<Pid>> {
    use libc::{CLONE_NEWIPC, CLONE_NEWNET, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWUSER, SIGCHLD};
    if std::fs::read_dir("/proc/self/task")?.count() != 1 {
        return Err(io::Error::other("the supervisor has started a thread too early"));
    }
    let flags = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWIPC | SIGCHLD;
    let none: libc::c_long = 0;
    // SAFETY: without a new stack this is a fork, and no other thread can be holding a lock.
    match unsafe {
        libc::syscall(libc::SYS_clone, libc::c_long::from(flags), none, none, none, none)
    } {
        -1 => Err(io::Error::last_os_error()),
        pid => Ok(Pid::from_raw(pid as i32)),
    }
}
