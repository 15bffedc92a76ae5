//! Makes a supervisor stand for its command before shells and terminals.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

use rustix::process::{self, Resource, Rlimit};
use signal_hook::consts::*;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// A terminal sends these to the whole job, so the command has had them already.
const FROM_TERMINALS: [i32; 4] = [SIGINT, SIGQUIT, SIGTSTP, SIGWINCH];
const OTHERS: [i32; 6] = [SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGCONT];

/// From now on, signals to this process go to `deliver` instead.
pub fn forward_signals(deliver: impl Fn(i32) + Send + 'static) -> io::Result<()> {
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(FROM_TERMINALS.iter().chain(&OTHERS))?;
    let work = move || {
        for info in signals.forever() {
            #[expect(unsafe_code, reason = "the sender is in a union")]
            // SAFETY: for these signals the field is a process id, or zero if the kernel sent it.
            let sender = unsafe { info.si_pid() };
            if !(FROM_TERMINALS.contains(&info.si_signo) && super::flavor::is_terminal(sender)) {
                deliver(info.si_signo);
            }
        }
    };
    std::thread::Builder::new().spawn(work).map(drop)
}

/// The command has stopped, and its shell learns that only from this process.
pub fn stop_too() {
    let _cannot_fail = signal_hook::low_level::raise(SIGSTOP);
}

/// A shell takes an interrupt for the user's only if its child died of it.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let signal = status.signal().unwrap_or_default();
    if signal != 0 {
        let _no_second_dump =
            process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        let _unknown_signal = signal_hook::low_level::emulate_default_handler(signal);
    }
    ExitCode::from(u8::try_from(status.code().unwrap_or(128 + signal)).unwrap_or(1))
}
