//! What a decision costs with no rules and with 1,000 of mixed kinds.

use std::hint::black_box;
use std::time::{Duration, Instant};

use sneck_core::{
    Action, Effect, EffectKind, Json, PathFacts, PathTarget, Surroundings, Target, ToolName,
};
use sneck_policy::{Policy, PolicyError, Situation, decide};

fn rules(count: usize) -> String {
    let rule = |n| {
        let matchers = match n % 8 {
            0 => format!("paths: ['/srv/team{n}/**']"),
            1 => format!("effects: [write], paths: ['~/area{n}/*.csv']"),
            2 => format!("paths: ['**/*.kind{n}']"),
            3 => format!("tools: ['server{n}.*']"),
            4 => format!("hosts: ['*.host{n}.example']"),
            5 => format!("commands: ['git verb{n} *']"),
            6 => format!("args: {{ channel: room{n} }}"),
            _ => format!("agents: [agent{n}], sql: [drop]"),
        };
        let verdict = ["deny", "ask", "allow"].get(n % 3).unwrap_or(&"flag");
        format!("  - {{ name: r{n}, verdict: {verdict}, {matchers} }}\n")
    };
    std::iter::once("rules:\n".to_owned()).chain((0..count).map(rule)).collect()
}

fn actions() -> [(&'static str, Action); 5] {
    let path = |kind, path: &'static str, recursive| {
        let facts = Some(PathFacts { exists: true, directory: recursive, ..PathFacts::default() });
        Effect::on(kind, Target::Path(PathTarget { recursive, facts, ..PathTarget::new(path) }))
    };
    let action = |tool, effect| Action {
        agent: "default".into(),
        tool: ToolName::parse(tool),
        arguments: Json::object([("message", "hello".into()), ("channel", "general".into())]),
        effects: vec![effect],
    };
    let command = vec!["git".into(), "status".into()];
    [
        ("tool call", action("demo.echo", Effect::new(EffectKind::Unknown))),
        ("command", action("Bash", Effect { command, ..Effect::new(EffectKind::Exec) })),
        (
            "file read",
            action(
                "files.read_file",
                path(EffectKind::Read, "/home/dev/proj/src/config.json", false),
            ),
        ),
        (
            "file write",
            action("Write", path(EffectKind::Write, "/home/dev/proj/src/main.rs", false)),
        ),
        ("search", action("Grep", path(EffectKind::Read, "/home/dev/proj", true))),
    ]
}

fn median(mut run: impl FnMut()) -> Duration {
    let batch = |_| {
        let start = Instant::now();
        (0..100).for_each(|_| run());
        start.elapsed() / 100
    };
    let mut times: Vec<_> = (0..101).map(batch).collect();
    *times.select_nth_unstable(50).1
}

fn main() -> Result<(), PolicyError> {
    let start = Instant::now();
    let none = Policy::defaults();
    println!("loading the defaults: {:.1?}", start.elapsed());
    let text = rules(1000);
    let start = Instant::now();
    let many = Policy::parse("policy.yaml", &text)?;
    println!("loading 1,000 rules: {:.1?}", start.elapsed());
    let surroundings = Surroundings {
        cwd: "/home/dev/proj".into(),
        user_home: "/home/dev".into(),
        temp: vec!["/tmp".into()],
        workspace: vec!["/home/dev/proj".into()],
        sneck_home: "/home/dev/.sneck".into(),
        sneck_binary: "/usr/local/bin/sneck".into(),
        moved: Vec::new(),
        ..Surroundings::default()
    };
    let situation = Situation::new(&surroundings);
    println!("{:12} {:>10} {:>12}", "median", "no rules", "1,000 rules");
    for (name, action) in actions() {
        let [none, many] = [&none, &many].map(|policy| {
            median(|| drop(black_box(decide(policy, &situation, black_box(&action)))))
        });
        println!("{name:12} {none:>10.1?} {many:>12.1?}");
    }
    Ok(())
}
