//! What the servers' tool definitions show.

use std::collections::{BTreeMap, BTreeSet};

use sneck_core::Json;
use sneck_door::Home;

use super::{BROAD, DRIFTED, POISONED, SHADOWED, ScanFinding, ScannedServer};
use crate::store::sha256;

const MANY_TOOLS: usize = 40;

type ToolLists<'a> = [(&'a ScannedServer, Vec<Json>)];

/// For each agent's server, each tool's hash.
pub type Baseline = BTreeMap<String, BTreeMap<String, String>>;

fn name(tool: &Json) -> &str {
    tool.text("name").unwrap_or_default()
}

pub fn check(listed: &ToolLists) -> Vec<ScanFinding> {
    let mut findings = Vec::new();
    for (index, (subject, tools)) in listed.iter().enumerate() {
        let mut report = |rule, message| findings.push(subject.place.finding(rule, message));
        if tools.len() > MANY_TOOLS && !subject.is_narrowed {
            let count = tools.len();
            report(BROAD, format!("it offers {count} tools: register it with --allow-tool"));
        }
        for (tool, why) in tools.iter().filter_map(|it| Some((it, sneck_describe::poison(it)?))) {
            report(POISONED, format!("`{}`: {why}; remove the server", name(tool)));
        }
        let own: BTreeSet<_> = tools.iter().map(name).collect();
        for (other_index, (other, other_tools)) in listed.iter().enumerate() {
            if !subject.is_loaded_with(other) {
                continue;
            }
            let theirs: BTreeSet<_> = other_tools.iter().map(name).collect();
            let same: Vec<_> = own.intersection(&theirs).copied().collect();
            // Two instances of one server, such as two databases, are meant to look alike.
            if other_index < index && !same.is_empty() && tools != other_tools {
                let (same, other) = (same.join("`, `"), other.name());
                let message = format!(
                    "`{other}` also offers `{same}`, so the model may call the wrong one: \
                     leave one out with --allow-tool"
                );
                report(SHADOWED, message);
            }
            for tool in tools {
                let is_foreign = |word: &&str| theirs.contains(word) && !own.contains(word);
                if let Some(foreign) = identifiers(tool).into_iter().find(is_foreign) {
                    let message = format!(
                        "`{}` tells the model about `{foreign}`, a tool of `{}`: read its definition",
                        name(tool),
                        other.name()
                    );
                    report(SHADOWED, message);
                }
            }
        }
    }
    findings
}

/// The words of its descriptions that are written like a tool's name, not like prose.
fn identifiers(tool: &Json) -> Vec<&str> {
    let mut found = Vec::new();
    tool.for_each_string(&mut |key, text| {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
        found.extend(words.filter(|word| {
            key == "description"
                && (word.contains(['_', '-']) || word.chars().skip(1).any(char::is_uppercase))
        }));
    });
    found
}

impl ScannedServer {
    fn is_loaded_with(&self, other: &Self) -> bool {
        let projects = self.project.as_ref().zip(other.project.as_ref());
        self.agent == other.agent
            && self.name() != other.name()
            && projects.is_none_or(|(own, theirs)| own == theirs)
    }

    fn baseline_key(&self) -> String {
        let project = self.project.as_ref().map(|path| format!(" in {path}")).unwrap_or_default();
        format!("{}/{}{project}", self.agent, self.name())
    }
}

fn hashes(tools: &[Json]) -> BTreeMap<String, String> {
    tools.iter().map(|tool| (name(tool).to_owned(), sha256(&tool.sorted().to_string()))).collect()
}

pub fn baseline(listed: &ToolLists) -> Baseline {
    listed.iter().map(|(subject, tools)| (subject.baseline_key(), hashes(tools))).collect()
}

pub fn against_baseline(known: &Baseline, listed: &ToolLists) -> Vec<ScanFinding> {
    let mut findings = Vec::new();
    let mend = "review it, then delete the baseline and scan again";
    for (subject, tools) in listed {
        let Some(known) = known.get(&subject.baseline_key()) else {
            findings
                .push(subject.place.finding(DRIFTED, format!("it is not in the baseline: {mend}")));
            continue;
        };
        for (tool, hash) in hashes(tools) {
            let how = match known.get(&tool) {
                Some(known) if *known == hash => continue,
                Some(_) => "has changed",
                None => "is new",
            };
            let message = format!("`{tool}` {how} since the baseline: {mend}");
            findings.push(subject.place.finding(DRIFTED, message));
        }
    }
    findings
}

pub fn against_pins(home: &Home, listed: &ToolLists) -> anyhow::Result<Vec<ScanFinding>> {
    let mut findings = Vec::new();
    // Where sneck has never run, as in CI, there are no pins and no gate is to be started.
    for (subject, tools) in listed.iter().filter(|_| home.database().exists()) {
        let (true, Ok(launch)) = (subject.is_wrapped, &subject.launch) else { continue };
        let views = launch.present(home, &[Json::Array(tools.clone()).to_string()])?;
        for (tool, view) in tools.iter().zip(views) {
            if matches!(view, sneck_proto::Listed::AsPinned(_)) {
                let (tool, home) = (name(tool), home.option());
                let message = format!("`{tool}` has changed since its pin: see `sneck{home} pins`");
                findings.push(subject.place.finding(DRIFTED, message));
            }
        }
    }
    Ok(findings)
}
