//! Any command of any shell is described, with absolute paths and with spans that lie within it.
#![no_main]

use std::sync::LazyLock;

use sneck_core::Surroundings;
use sneck_shell::{Dialect, Programs};

static PROGRAMS: LazyLock<Programs> = LazyLock::new(Programs::builtin);

libfuzzer_sys::fuzz_target!(|command: &str| {
    let surroundings = Surroundings {
        cwd: "/home/dev/proj".into(),
        user_home: "/home/dev".into(),
        ..Surroundings::default()
    };
    let dialects = [Dialect::Bash, Dialect::WindowsPowerShell, Dialect::Cmd];
    let described =
        dialects.map(|it| sneck_shell::describe_in(it, command, &surroundings, &PROGRAMS));
    for effect in described.into_iter().flatten() {
        assert!(effect.path().is_none_or(|target| target.path.starts_with('/')), "{effect:?}");
        assert!(effect.span.clone().is_none_or(|span| command.get(span).is_some()), "{effect:?}");
    }
});
