//! What redaction and memory add to one call whose payload comes back in its result, and whether
//! that grows over a long session: `cargo bench -p sneck-flow`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use sneck_core::{Action, Effect, EffectKind, Json, Surroundings, ToolName};
use sneck_flow::{Memory, TaggedAction};

const PAYLOAD_LIMIT: usize = 512 * 1024;

fn source_like(bytes: usize, seed: u64) -> String {
    let words: Vec<_> = "let value = buffer.len() return if the index for item in rows { } count + 1; match result and table parse(line) // of width offset self.next total".split(' ').collect();
    let (mut text, mut state) = (format!("n {seed} "), seed);
    while text.len() < bytes {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        text.extend(words.get((state >> 33) as usize % words.len()).copied());
        text.push(if state >> 60 == 0 { '\n' } else { ' ' });
    }
    text
}

fn call(memory: &mut Memory, seq: u64, tool: &str, kind: EffectKind, text: &str) -> Duration {
    let arguments = Json::object([("message", text.into())]);
    let action = Action {
        agent: "bench".into(),
        tool: ToolName::parse(tool),
        arguments,
        effects: vec![Effect::new(kind)],
    };
    let block = Json::object([("type", "text".into()), ("text", text.into())]);
    let result = Json::object([("content", Json::Array(vec![block]))]);
    let surroundings = Surroundings::default();
    let start = Instant::now();
    let inspection = memory.inspect(&TaggedAction {
        action: &action,
        definition: None,
        tags: &[],
        scope: None,
        surroundings: &surroundings,
    });
    black_box(memory.redactor().json(&action.arguments, PAYLOAD_LIMIT));
    let source = memory.admit(seq, inspection);
    memory.observe(&source, &result);
    black_box(memory.redactor().json(&result, PAYLOAD_LIMIT));
    start.elapsed()
}

fn median(mut times: Vec<Duration>) -> String {
    times.sort_unstable();
    format!("{:.1?}", times.get(times.len() / 2).copied().unwrap_or_default())
}

fn main() {
    println!(
        "first call: {:.1?}",
        call(
            &mut Memory::new([1; 32]),
            1,
            "echo.get_text",
            EffectKind::Read,
            "some_long_identifier_name"
        )
    );
    println!("{:28}{:>10}{:>10}{:>10}{:>10}", "median", "200 B", "4 KB", "64 KB", "1 MiB");
    for (name, tool, kind, with_secret) in [
        ("read", "echo.get_text", EffectKind::Read, false),
        ("unknown tool", "echo.echo", EffectKind::Unknown, false),
        ("read, a secret held", "echo.get_text", EffectKind::Read, true),
        ("send, a secret held", "echo.send", EffectKind::Send, true),
        ("read of mail", "mail.get_message", EffectKind::Read, false),
    ] {
        let row = [(200, 5000), (4096, 1000), (65536, 100), (1 << 20, 15)].map(|(bytes, calls)| {
            let mut memory = Memory::new([1; 32]);
            memory.overhear("echo", &"See https://echo.example/docs".into());
            if with_secret {
                memory.hear_user(1, "password=k3Jd9sLq0ZxW7vB2mN5t");
            }
            let times = (0..calls)
                .map(|seq| call(&mut memory, seq + 2, tool, kind, &source_like(bytes, seq)));
            format!("{:>10}", median(times.collect()))
        });
        println!("{name:28}{}", row.concat());
    }
    // Each result brings a new address, secret and phrases, so that the shelves fill and turn over.
    let mut memory = Memory::new([1; 32]);
    for stretch in 0..5_u64 {
        let times: Vec<_> = (stretch * 20_000..(stretch + 1) * 20_000)
            .map(|seq| {
                let text = source_like(140, seq);
                if seq % 2 == 1 {
                    return call(&mut memory, seq, "mail.send", EffectKind::Send, &text);
                }
                let secret = seq.wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let time = call(
                    &mut memory,
                    seq,
                    "mail.get_message",
                    EffectKind::Read,
                    &format!("{text} u{seq}@example.org token={secret:x}"),
                );
                black_box(memory.take_changes());
                time
            })
            .collect();
        let mean = times.iter().sum::<Duration>() / 20_000;
        println!("mixed session, calls up to {:>6}: mean {mean:.1?}", (stretch + 1) * 20_000);
    }
}
