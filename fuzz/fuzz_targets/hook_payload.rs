//! Any event is refused, or yields a call that has effects.
#![no_main]

use std::sync::LazyLock;

use sneck_core::Surroundings;
use sneck_core::json::{Json, Outline};
use sneck_hosts::hook::Host;
use sneck_hosts::hook::event::{self, EventKind, HookEvent};
use sneck_shell::Programs;

static PROGRAMS: LazyLock<Programs> = LazyLock::new(Programs::builtin);

libfuzzer_sys::fuzz_target!(|text: &str| {
    Host::guess(None, text.as_bytes());
    let Ok(payload) = Outline::parse(text, 2) else { return };
    let event = event::name(&payload)
        .and_then(|name| HookEvent::read(Host::recognise(None, &payload), &name, &payload));
    if let Ok(HookEvent { kind: EventKind::Before { call, .. }, .. }) = event
        && let Ok(arguments) = Json::parse(&call.input)
    {
        let (tool, kind) = (&call.tool, sneck_core::CallKind::Tool);
        let call = sneck_describe::ToolCall {
            tool,
            kind,
            arguments: &arguments,
            definition: None,
            corrected_effects: None,
        };
        let surroundings = Surroundings { cwd: "/proj".into(), ..Surroundings::default() };
        assert!(!sneck_describe::describe(&call, &surroundings, &PROGRAMS).is_empty());
    }
});
