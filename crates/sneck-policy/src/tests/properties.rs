//! The evaluator against slow, obvious ones.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Map, Value, json};
use sneck_core::Verdict::{self, Allow, Ask, Deny, Flag};

use super::*;
use crate::{Grant, GrantScope, answers};

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() }
}

fn glob(pattern: &str) -> globset::GlobMatcher {
    globset::GlobBuilder::new(pattern).literal_separator(true).build().unwrap().compile_matcher()
}

/// Every path of up to four names. Two patterns of two names that overlap do so within it.
fn universe() -> Vec<Vec<&'static str>> {
    let mut paths = vec![vec![]];
    for at in 0.. {
        let Some(parent) = paths.get(at).filter(|path| path.len() < 4).cloned() else { break };
        paths.extend(["a", "b", "ab", ".h"].map(|name| [parent.as_slice(), &[name]].concat()));
    }
    paths
}

/// As a shell with `globstar` matches.
fn shell_matches(pattern: &[&str], path: &[&str]) -> bool {
    match (pattern, path) {
        (["**", rest @ ..], _) if shell_matches(rest, path) => true,
        (["**", ..], [name, below @ ..]) => !name.starts_with('.') && shell_matches(pattern, below),
        ([first, rest @ ..], [name, below @ ..]) => {
            let fits = match *first {
                "*" => !name.starts_with('.'),
                "a*" => name.starts_with('a'),
                "*b" => name.ends_with('b'),
                "?" => name.len() == 1,
                literal => literal == *name,
            };
            fits && shell_matches(rest, below)
        }
        _ => pattern.is_empty() && path.is_empty(),
    }
}

fn segments() -> impl Strategy<Value = Vec<&'static str>> {
    prop::collection::vec(select(vec!["a", "b", ".h", "*", "a*", "*b", "?", "**"]), 1..=2)
}

/// What the documentation says that a rule's pattern stands for.
fn rule_matches(pattern: &[&str], restricts: bool) -> impl Fn(&[&str]) -> bool {
    let (last, inner) = pattern.split_last().unwrap();
    let has_content =
        !last.contains(['*', '?']) || *last == "**" || (restricts && !inner.contains(&"**"));
    let named: Vec<_> = pattern.iter().rev().skip_while(|name| **name == "**").copied().collect();
    let own =
        glob(&named.iter().rev().fold("/srv".to_owned(), |path, name| format!("{path}/{name}")));
    move |path| {
        let shortest = if has_content { 0 } else { path.len() };
        (shortest..=path.len())
            .any(|length| own.is_match([&["/srv"], &path[..length]].concat().join("/")))
    }
}

/// Effects, with the default that each one raises.
const EFFECTS: [(&str, Option<(&str, Verdict)>); 12] = [
    ("read ./src/a", None),
    ("read ./.env", Some(("credentials", Ask))),
    ("read /srv/a/b", None),
    ("write ./src/a", None),
    ("write /srv/a/b", Some(("write-outside", Ask))),
    ("delete /srv/c", Some(("delete", Ask))),
    ("send host:a.example", None),
    ("send host:b.example #upload `curl -T x`", Some(("upload", Ask))),
    ("read sql:select", None),
    ("write sql:update", Some(("sql-change", Ask))),
    ("exec #undescribed `tool go`", Some(("undescribed", Ask))),
    ("exec #remote-shell `nc x`", Some(("remote-shell", Deny))),
];

type Matchers = Map<String, Value>;

fn matchers(with_findings: bool) -> impl Strategy<Value = Matchers> {
    let some = |key: &'static str, values: &[&'static str]| {
        prop::option::weighted(0.3, subsequence(values.to_vec(), 1..=2))
            .prop_map(move |values| values.map(|values| (key.to_owned(), json!(values))))
    };
    let target = prop_oneof![
        some("paths", &["/srv/**", "/srv/a/**", "/srv/c", "**/.env", "/home/dev/proj/src/**"]),
        some("hosts", &["a.example", "*.example", "c.example"]),
        some("sql", &["select", "update"]),
    ];
    let parts = (
        target,
        some("agents", &["one", "t*"]),
        some("tools", &["x.*", "x.get", "y.put", "*.put"]),
        some("effects", &["read", "write", "send", "exec", "delete"]),
        prop_oneof![
            Just(None),
            some("commands", &["tool go", "curl *"]),
            some("tags", &["upload", "undescribed"])
        ],
        some("findings", &["secret-relay", "persistence", "remote-shell", "credentials"]),
    );
    parts.prop_map(move |(a, b, c, d, e, findings)| {
        let all: Matchers =
            [a, b, c, d, e, findings.filter(|_| with_findings)].into_iter().flatten().collect();
        if all.is_empty() { Map::from_iter([("tools".into(), json!(["*.*"]))]) } else { all }
    })
}

#[derive(Clone, Debug)]
struct World {
    rules: Vec<(Verdict, Matchers)>,
    grants: Option<Vec<Matchers>>,
    agent: &'static str,
    tool: &'static str,
    effects: Vec<(&'static str, Option<(&'static str, Verdict)>)>,
    finding: Option<&'static str>,
}

fn worlds() -> impl Strategy<Value = World> {
    let rule = (select(vec![Allow, Allow, Allow, Flag, Ask, Deny]), matchers(true));
    let parts = (
        prop::collection::vec(rule, 0..6),
        prop::option::weighted(0.2, prop::collection::vec(matchers(false), 0..4)),
        select(vec!["one", "two"]),
        select(vec!["x.get", "x.put", "y.put"]),
        subsequence(EFFECTS.to_vec(), 1..=3),
        prop::option::weighted(
            0.3,
            select(vec!["secret-relay", "persistence", "pagination-sweep"]),
        ),
    );
    parts.prop_map(|(rules, grants, agent, tool, effects, finding)| World {
        rules,
        grants,
        agent,
        tool,
        effects,
        finding,
    })
}

impl World {
    fn text(&self) -> String {
        let rule = |(verdict, matchers): &(Verdict, Matchers)| {
            Map::from_iter(matchers.clone().into_iter().chain([("verdict".into(), json!(verdict))]))
        };
        let mut file = json!({"rules": self.rules.iter().map(rule).collect::<Vec<_>>()});
        if let Some(grants) = &self.grants {
            file["roles"] = json!({"role": grants});
            file["bindings"] = json!({"*": {"roles": ["role"]}});
        }
        file.to_string()
    }

    fn action(&self) -> Action {
        let effects: Vec<_> = self.effects.iter().map(|(text, _)| *text).collect();
        Action { agent: self.agent.into(), ..call(self.tool, &effects.join(";")) }
    }

    fn findings(&self) -> Vec<Finding> {
        self.finding.iter().map(|name| finding(name, Some(0))).collect()
    }

    fn verdict(&self) -> Verdict {
        let (surroundings, findings) = (surroundings(), self.findings());
        decide(
            &policy(&self.text()),
            &Situation { findings: &findings, ..Situation::new(&surroundings) },
            &self.action(),
        )
        .verdict
    }

    fn holds(&self, matchers: &Matchers, effect: &Effect, found: Option<&str>) -> bool {
        matchers.iter().all(|(key, patterns)| {
            let text = match (key.as_str(), &effect.target) {
                ("agents", _) => self.agent.to_owned(),
                ("tools", _) => self.tool.to_owned(),
                ("effects", _) => effect.kind.as_str().to_owned(),
                ("commands", _) => effect.command.join(" "),
                ("tags", _) => json!(effect.tags.first()).as_str().unwrap_or_default().to_owned(),
                ("findings", _) => found.unwrap_or_default().to_owned(),
                ("paths", Some(target @ Target::Path(_)))
                | ("hosts", Some(target @ Target::Host(_)))
                | ("sql", Some(target @ Target::Sql(_))) => target.text().to_owned(),
                _ => return false,
            };
            patterns
                .as_array()
                .unwrap()
                .iter()
                .any(|pattern| glob(pattern.as_str().unwrap()).is_match(&text))
        })
    }

    /// The documented order of decision, one effect and one rule at a time.
    fn naive_verdict(&self) -> Verdict {
        let mut verdict = Allow;
        for (at, effect) in self.action().effects.iter().enumerate() {
            if self
                .grants
                .as_ref()
                .is_some_and(|grants| !grants.iter().any(|grant| self.holds(grant, effect, None)))
            {
                return Deny;
            }
            let default = self.effects[at].1.map(|(name, verdict)| (name, verdict, verdict == Ask));
            let finding = self
                .finding
                .filter(|_| at == 0)
                .map(|name| (name, finding(name, None).verdict, false));
            let raised: Vec<_> = default.into_iter().chain(finding).collect();
            for (own, matchers) in &self.rules {
                let names = raised.iter().map(|(name, ..)| Some(*name)).chain([None]);
                if names.into_iter().any(|name| self.holds(matchers, effect, name)) {
                    verdict = verdict.max(*own);
                }
            }
            for (name, own, is_default_ask) in raised {
                let lifts = |(verdict, matchers): &(Verdict, Matchers)| {
                    *verdict == Allow
                        && (is_default_ask || matchers.contains_key("findings"))
                        && self.holds(matchers, effect, Some(name))
                };
                if !self.rules.iter().any(lifts) {
                    verdict = verdict.max(own);
                }
            }
        }
        verdict
    }
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn paths_match_as_they_do_when_every_file_is_tried(pattern in segments(), target in segments(), recursive: bool) {
        let reached: Vec<_> = universe()
            .into_iter()
            .filter(|path| (if recursive { 0 } else { path.len() }..=path.len()).any(|length| shell_matches(&target, &path[..length])))
            .collect();
        let action = call("x.y", &format!("write /srv/{} {}", target.join("/"), if recursive { "+r" } else { "" }));
        let verdict = |own| judge(&policy(&format!("rules: [{{ verdict: {own}, paths: ['/srv/{}'] }}]", pattern.join("/"))), &action).verdict;
        let (restricted, permitted) = (rule_matches(&pattern, true), rule_matches(&pattern, false));
        prop_assert_eq!(verdict(Deny) == Deny, reached.iter().any(|path| restricted(path)));
        let is_covered = reached.iter().all(|path| permitted(path));
        prop_assert!(verdict(Allow) != Allow || is_covered);
        prop_assert!(reached.len() > 1 || (verdict(Allow) == Allow) == is_covered);
    }

    #[test]
    fn the_verdict_is_the_naive_evaluators(world in worlds()) {
        prop_assert_eq!(world.verdict(), world.naive_verdict());
    }

    #[test]
    fn adding_a_deny_ask_or_flag_rule_never_loosens_a_verdict(
        mut world in worlds(),
        vague in select(vec!["read /srv/*/b", "write /srv +r", "read $X", "send $URL", "unknown #unparsed", "read"]),
        added in (select(vec![Flag, Ask, Deny]), matchers(true)),
        place: prop::sample::Index,
    ) {
        world.effects.push((vague, None));
        let before = world.verdict();
        world.rules.insert(place.index(world.rules.len() + 1), added);
        let after = world.verdict();
        prop_assert!(after >= before);
        world.rules.reverse();
        prop_assert_eq!(world.verdict(), after);
    }

    #[test]
    fn remembering_lifts_every_ask_and_nothing_else(world in worlds()) {
        let (policy, action, surroundings, findings) = (policy(&world.text()), world.action(), surroundings(), world.findings());
        let situation = Situation { findings: &findings, ..Situation::new(&surroundings) };
        let remembered = answers(&policy, &situation, &action).narrowest;
        let approved = Situation { remembered: &remembered, ..situation };
        let (before, after) = (decide(&policy, &situation, &action).verdict, decide(&policy, &approved, &action).verdict);
        prop_assert!(if before == Ask { after < Ask } else { after == before }, "{} became {}", before, after);
        for (other, _) in EFFECTS.iter().filter(|other| !world.effects.contains(other)) {
            let other = Action { effects: vec![effect(other)], ..action.clone() };
            prop_assert_eq!(decide(&policy, &approved, &other).verdict, decide(&policy, &situation, &other).verdict);
        }
    }

    #[test]
    fn grants_lift_every_ask_in_their_project_and_no_deny(world in worlds()) {
        let (policy, action, surroundings, findings) = (policy(&world.text()), world.action(), surroundings(), world.findings());
        let situation = Situation { findings: &findings, ..Situation::new(&surroundings) };
        let granted_in = |project: &sneck_core::AbsPath| {
            let kinds = answers(&policy, &situation, &action).kinds.into_iter();
            let grants = Vec::from_iter(kinds.map(|kind| Grant { scope: GrantScope::Project(project.clone()), kind }));
            decide(&policy, &Situation { grants: &grants, ..situation }, &action).verdict
        };
        let (before, after) = (decide(&policy, &situation, &action).verdict, granted_in(surroundings.main_project()));
        prop_assert!(if before == Ask { after < Ask } else { after == before }, "{} became {}", before, after);
        prop_assert_eq!(granted_in(&"/elsewhere".into()), before);
    }

    #[test]
    fn no_damage_to_a_file_panics(
        world in worlds(),
        damage in prop::collection::vec((any::<prop::sample::Index>(), select("[]{}*!&\\\"'~,:/é\n\r\t\u{feff}".chars().collect::<Vec<_>>())), 1..4),
    ) {
        let mut text = world.text();
        for (place, character) in damage {
            text.insert(text.floor_char_boundary(place.index(text.len())), character);
        }
        match Policy::parse("policy.yaml", &text) {
            Ok(policy) => prop_assert!(!judge(&policy, &world.action()).rule.is_empty()),
            Err(error) => prop_assert!(error.to_string().starts_with("policy.yaml:")),
        }
    }
}
