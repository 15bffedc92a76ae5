//! The person's desktop.

use std::process::Stdio;

/// Best effort, since a machine may have none.
pub fn notify(message: &str) {
    let mut command = crate::system::flavor::notifier(&sneck_core::text::shortened(message, 400));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    if let Ok(mut child) = command.spawn() {
        drop(std::thread::Builder::new().spawn(move || child.wait()));
    }
}
