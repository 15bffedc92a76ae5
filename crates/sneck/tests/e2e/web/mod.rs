//! The dashboard and the log's operations. What needs a browser or a collector is in `tests/web`.

pub mod api;
mod encryption;
mod packs;
mod upkeep;

use std::path::Path;

use crate::support::{Door, Ran, SNECK, Scratch, installed, text_result, tool};

const UNATTENDED: &str = "version: 1\napprovals: { wait: 0s, notify: false }\n";

/// Runs a file of Node tests, in a network that has only loopback.
fn node_tests(file: &str) {
    installed("web/node_modules");
    let (scratch, mut arguments) = (Scratch::new(), vec!["-rn", "sh", "-c"]);
    arguments.push(r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec node --test "$0""#);
    let mut node = scratch.command("unshare");
    node.args(arguments).arg(installed("web").join(file)).env("SNECK", SNECK);
    node.envs(std::env::var_os("CHROMIUM").map(|path| ("CHROMIUM", path)));
    Ran::from(node.output().unwrap()).ok();
}

#[cfg(target_os = "linux")]
#[test]
fn the_page_works_in_a_browser() {
    node_tests("dashboard.test.js");
}

#[cfg(target_os = "linux")]
#[test]
fn answers_in_a_browser_do_what_they_say() {
    node_tests("answers.test.js");
}

#[cfg(target_os = "linux")]
#[test]
fn views_in_a_browser_say_how_things_stand() {
    node_tests("views.test.js");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_is_got_back_in_a_browser() {
    node_tests("undo.test.js");
}

#[cfg(target_os = "linux")]
#[test]
fn a_collector_receives_the_log() {
    node_tests("otlp.test.js");
}

impl Scratch {
    /// A server under an agent of its own, so that this process counts as a person.
    fn office(&self, agent: &str, answer: &str) -> Door {
        let serve = ["serve", "--server-name", "office", "--agent", agent];
        // The agent outlasts its door, which would otherwise restart the gate of a finished test.
        let mut parent = self.command("perl");
        parent.args(["-e", "$SIG{TERM} = sub {}; system(@ARGV)", SNECK]).args(serve);
        let parent = if cfg!(windows) { self.sneck_of_another_agent(&serve) } else { parent };
        let (door, server) = self.puppet_behind(parent, &[]);
        let tools = ["get_note", "write_file", "delete_file"].map(tool);
        let answer = text_result(answer);
        door.scripted(server, tools.into(), move |_, _| answer.clone())
    }

    /// The files of sneck's home in which the text can be read.
    fn files_holding(&self, text: &str) -> String {
        let found = self.files_with(text);
        let own =
            found.split_inclusive('\n').filter(|path| Path::new(path).starts_with(&self.home));
        own.collect()
    }
}
