//! Hosts let a tool run when its hook crashes or hangs. So a panic and a deadline end in an answer
//! too, and only the first answer is given.

use std::process::{self, ExitCode};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Context;

use super::Host;
use super::answer::HookAnswer;

/// What is known so far, for whichever of the hook, its watchdog or a panic answers first.
pub struct HookProgress {
    pub host: Host,
    pub event: String,
    /// Whether a tool waits for the answer. So it is taken to be until the event says otherwise.
    pub guards: bool,
    pub deadline: Instant,
    /// What `sneck doctor` needs in order to reach the hook's home.
    home_option: String,
    is_answered: bool,
}

#[derive(Clone)]
pub struct SharedProgress(Arc<Mutex<HookProgress>>);

impl SharedProgress {
    pub fn with<T>(&self, change: impl FnOnce(&mut HookProgress) -> T) -> T {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Gives the exit status, unless another thread has answered already and is about to exit.
    fn answer(&self, outcome: anyhow::Result<HookAnswer>) -> Option<u8> {
        self.with(|progress| {
            let answer = outcome.unwrap_or_else(|error| match progress.guards {
                true => HookAnswer::Deny(format!(
                    "sneck: [fail-closed] Nothing runs undecided, and {error:#}. Try again; \
                     if it persists, `sneck{} doctor` in a terminal says what to mend.",
                    progress.home_option
                )),
                false => HookAnswer::Warn(format!("sneck: this event was not recorded: {error:#}")),
            });
            let is_first = !std::mem::replace(&mut progress.is_answered, true);
            is_first.then(|| answer.give(progress.host, &progress.event, progress.guards))
        })
    }

    fn abandon(&self, error: anyhow::Error) {
        if let Some(status) = self.answer(Err(error)) {
            process::exit(status.into());
        }
    }

    fn watch(&self) {
        let left =
            || self.with(|progress| progress.deadline.checked_duration_since(Instant::now()));
        while let Some(left) = left() {
            std::thread::sleep(left);
        }
        self.abandon(anyhow::anyhow!("the event or the gate's answer did not come in time"));
    }
}

pub fn supervise(
    host: Host,
    home_option: String,
    deadline: Instant,
    work: impl FnOnce(&SharedProgress) -> anyhow::Result<HookAnswer>,
) -> ExitCode {
    let progress = HookProgress {
        host,
        event: String::new(),
        guards: true,
        deadline,
        home_option,
        is_answered: false,
    };
    let shared = SharedProgress(Arc::new(Mutex::new(progress)));
    let (on_panic, watchdog) = (shared.clone(), shared.clone());
    std::panic::set_hook(Box::new(move |panic| {
        on_panic.abandon(anyhow::anyhow!("sneck failed ({panic})"));
    }));
    let watching = std::thread::Builder::new().spawn(move || watchdog.watch());
    let outcome = watching.context("no thread can be started").and_then(|_| work(&shared));
    match shared.answer(outcome) {
        Some(status) => status.into(),
        None => loop {
            std::thread::park();
        },
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_panic_is_the_hosts_deny() {
        if std::env::var_os("SNECK_TEST_PANIC").is_some() {
            let deadline = Instant::now() + Duration::from_secs(60);
            supervise(Host::Hermes, String::new(), deadline, |_| panic!("oops"));
        }
        let mut again = process::Command::new(std::env::current_exe().unwrap());
        again
            .args(["--exact", std::thread::current().name().unwrap()])
            .env("SNECK_TEST_PANIC", "1");
        let output = again.output().unwrap();
        let stdout = String::from_utf8(output.stdout).unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(
            stdout.contains(r#"{"action":"block","message":"sneck: [fail-closed]"#),
            "{stdout}"
        );
        assert!(stdout.contains("oops"), "{stdout}");
    }
}
