//! What Codex tells only in its transcript.

use sneck_core::Json;

/// The payload of the last such line.
fn latest(
    transcript: &str,
    tails: [u64; 2],
    marks: &[&str],
    is_wanted: impl Fn(&Json) -> bool,
) -> Option<Json> {
    super::transcript::latest(transcript.as_ref(), tails, marks, is_wanted)?.get("payload").cloned()
}

/// Whether it runs this turn's commands with no sandbox, and with no question of its own for each.
pub fn is_unconfined(transcript: &str) -> bool {
    let is_turn = |line: &Json| line.text("type") == Some("turn_context");
    latest(transcript, [256 << 10, 64 << 20], &["\"turn_context\""], is_turn).is_some_and(|turn| {
        turn.get("sandbox_policy").and_then(|it| it.text("type")) == Some("danger-full-access")
            && matches!(turn.text("approval_policy"), Some("never" | "on-request" | "on-failure"))
    })
}

/// The event after a command has its output, and not its exit status.
pub fn has_failed(transcript: &str, call: &str) -> bool {
    let is_call = |line: &Json| {
        let item = line.get("payload").and_then(|payload| payload.get("item"));
        item.is_some_and(|item| item.text("id") == Some(call))
    };
    let ended = latest(transcript, [16 << 10, 4 << 20], &["\"item_completed\"", call], is_call);
    ended.is_some_and(|it| it.get("item").and_then(|item| item.text("status")) == Some("failed"))
}
