//! The sandbox's first process. It builds the walls, starts the command and collects orphans.
//! When it ends, the kernel ends everything else inside.

use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io, thread};

use anyhow::{Context, Result};
use rustix::process::{self, DumpableBehavior, Gid, Pid, Signal, Uid, WaitOptions};
use sneck_door::GateMode;

use super::channel::{Channel, InitMessage};
use super::support::{self, Kernel};
use super::{intercept, jobs, mounts, restrict, upkeep};
use crate::Launch;
use crate::environment;
use crate::layout::{Access, Layout};

pub const TEMP: &str = "/tmp";

pub fn run(
    launch: &Launch,
    kernel: Kernel,
    ids: (Uid, Gid),
    events: Channel,
    orders: Channel,
) -> ! {
    let code = supervise(launch, kernel, ids, events, orders).unwrap_or_else(|error| {
        tracing::error!("the sandbox cannot be made, so nothing has run: {error:#}");
        launch.sandbox.failure_code()
    });
    signal_hook::low_level::exit(code.into())
}

fn supervise(
    launch: &Launch,
    kernel: Kernel,
    (uid, gid): (Uid, Gid),
    events: Channel,
    orders: Channel,
) -> Result<u8> {
    let children = launch.sandbox.session.as_ref().map(|_| jobs::Children::adopt()).transpose()?;
    if children.is_none() {
        // Had the supervisor died before this, the first message to it fails.
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
    }
    // A session's commands bring their own terminals, which `/dev/stdout` opens anew.
    let terminals = children.as_ref().and_then(|_| fs::File::open("/dev/pts").ok());
    let same = |id: u32| format!("{id} {id} 1");
    for (file, text) in [
        ("setgroups", "deny".into()),
        ("uid_map", same(uid.as_raw())),
        ("gid_map", same(gid.as_raw())),
    ] {
        fs::write(format!("/proc/self/{file}"), text).map_err(support::no_namespaces)?;
    }
    let directory = env::current_dir().context("the working directory is gone")?;
    let unsealed =
        mounts::build(&launch.layout, launch.sandbox.temp.as_deref(), children.is_none())?;
    raise_loopback().map_err(support::no_namespaces)?;
    let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    // Loopback has no congestion, and BBR would pace each packet by a timer.
    let _only_slower = rustix::net::sockopt::set_tcp_congestion(&proxy, "reno");
    let proxy_address = proxy.local_addr()?;
    events.send(InitMessage::Proxy, &[proxy.as_fd()])?;
    let folder = sneck_os::path::sandbox_folder(Path::new(TEMP));
    fs::create_dir(&folder)?;
    launch.judge.lender.iter().try_for_each(|lender| lender.write_bundle(&folder))?;
    if launch.doors.is_some() {
        events.send(InitMessage::Doors, &[listen_for_doors(&folder, kernel)?.as_fd()])?;
    }
    unsealed.seal()?;
    env::set_current_dir(&directory).with_context(|| {
        format!(
            "{} is hidden in the sandbox; work elsewhere, or add --allow-read",
            directory.display()
        )
    })?;
    upkeep::start(&launch.layout)?;
    hand_over_calls(&launch.layout, &events, children.is_some())?;
    restrict::apply(&launch.layout, kernel, &folder, terminals.map(Into::into))?;
    launch.canary.try_from_here(proxy_address.port())?;
    // It holds the supervisor's descriptors, which nothing inside may borrow.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;

    if let Some(children) = children {
        return jobs::serve(&orders, events, children).map(|()| 0);
    }
    let mut command = Command::new(launch.program);
    command.args(launch.arguments);
    let child = match environment::start(
        command,
        launch,
        &format!("http://{proxy_address}"),
        Path::new(TEMP),
    ) {
        Ok(child) => Pid::from_child(&child),
        Err(code) => return Ok(code),
    };
    sneck_os::stdio::release()?;
    thread::Builder::new().spawn(move || obey(&orders, child))?;
    loop {
        match rustix::io::retry_on_intr(|| process::wait(WaitOptions::UNTRACED))? {
            Some((pid, status)) if pid == child && status.stopped() => {
                events.send(InitMessage::Stopped, &[])?
            }
            Some((pid, status)) if pid == child => {
                events.send(InitMessage::Ended(status.as_raw()), &[])?;
                return Ok(0);
            }
            _ => {}
        }
    }
}

fn hand_over_calls(layout: &Layout, events: &Channel, is_sessions: bool) -> Result<()> {
    events.send(InitMessage::Root, &[fs::File::open("/")?.as_fd()])?;
    match intercept::install(is_sessions || layout.rules.needs_each_read(), is_sessions) {
        Ok(listener) => events.send(InitMessage::Calls, &[listener.as_fd()])?,
        // A process can have only one listener, and some containers have taken that.
        Err(error)
            if !is_sessions
                && error
                    .downcast_ref::<io::Error>()
                    .is_some_and(|it| it.kind() == io::ErrorKind::ResourceBusy) =>
        {
            tracing::warn!(
                "another program intercepts this machine's system calls, so only the settings and ruled paths that exist now are guarded, against git too"
            );
            let settings =
                layout.places.iter().filter(|(path, it)| **it == Access::Setting && path.exists());
            settings
                .into_iter()
                .try_for_each(|(path, _)| mounts::cover_again(path, Access::Read))?;
            events.send(InitMessage::Calls, &[])?;
        }
        Err(error) => return Err(error.context("seccomp cannot intercept calls")),
    }
    Ok(())
}

fn listen_for_doors(folder: &Path, kernel: Kernel) -> io::Result<OwnedFd> {
    let [socket, port] = GateMode::SANDBOX_DOOR.map(|name| folder.join(name));
    if kernel.unix_sockets == support::UnixSockets::Landlock {
        return Ok(UnixListener::bind(socket)?.into());
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    fs::write(port, listener.local_addr()?.port().to_string())?;
    Ok(listener.into())
}

fn obey(orders: &Channel, child: Pid) {
    while let Some((order, _)) = orders.receive() {
        match order {
            InitMessage::Signal(number) => {
                let _maybe_gone =
                    Signal::from_named_raw(number).map(|it| process::kill_process(child, it));
            }
            other => orders.answer(other),
        }
    }
}

#[expect(unsafe_code, reason = "an interface's flags have no safe interface")]
fn raise_loopback() -> io::Result<()> {
    use rustix::net::{AddressFamily, SocketType, socket};
    let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeros is a valid `ifreq`, and the call reads no more than that struct.
    let done = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        [request.ifr_name[0], request.ifr_name[1]] = [b'l' as _, b'o' as _];
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    if done == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
