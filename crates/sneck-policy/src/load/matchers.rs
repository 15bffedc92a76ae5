use sneck_core::{EffectKind, System, windows};

use super::{Loader, keyword};
use crate::error::{Mistake, nearest, unknown};
use crate::matcher::Matcher;
use crate::pattern::{
    ArgumentPattern, CommandPattern, HostPattern, PathMatch, PathSet, RuleSide, ToolPattern,
    Wildcard, expand_braces,
};
use crate::prepared::Tags;
use crate::syntax::Matchers;
use crate::yaml::{Entries, List, Placed, Text};

const MOST_PATTERN_BYTES: usize = 8 << 20;

const TOO_MANY_PATTERNS: &str =
    "with their braces expanded, the file's patterns are over the limit of 8 MiB";
const SEVERAL_VALUES: &str =
    "put several values in brackets, as in `[a, b]`; in a file's name, put `\\` before the space";

const SQL_VERBS: [&str; 28] = [
    "select", "insert", "update", "delete", "merge", "replace", "create", "alter", "drop",
    "truncate", "grant", "revoke", "copy", "call", "execute", "explain", "show", "describe", "set",
    "use", "begin", "commit", "rollback", "pragma", "vacuum", "analyze", "attach", "detach",
];

impl Loader<'_> {
    pub(super) fn matcher(
        &mut self,
        written: Placed<Matchers>,
        unless: Option<Vec<Placed<Matchers>>>,
        side: RuleSide,
        reach: PathMatch,
    ) -> Matcher {
        let Placed { value: written, span } = written;
        let earlier_mistakes = self.mistakes.len();
        let (tags, tool_tags) = self.tags(written.tags);
        let base = self.base;
        let paths = written.paths.map(|list| {
            let mut paths = PathSet::new(side, reach);
            for mut text in self.items(Some(list)) {
                text.value = windows::rule_pattern(text.value.trim(), System::HOST);
                self.expand(&text, |text| paths.add(text, base));
            }
            paths
        });
        let commands = self.items(written.commands);
        let mut matcher = Matcher {
            side,
            effects: self.effects(written.effects),
            tags,
            tool_tags,
            own_corrections: self.corrections.clone(),
            min_risk: written.min_risk.and_then(|risk| self.risk(&risk)).unwrap_or_default(),
            agents: self.patterns(written.agents, Wildcard::name),
            tools: self.patterns(written.tools, ToolPattern::new),
            paths,
            hosts: self.patterns(written.hosts, |text| HostPattern::new(text, side)),
            recipients: self
                .patterns(written.recipients, |text| Ok(Wildcard::new(text.to_ascii_lowercase()))),
            commands: commands
                .iter()
                .filter_map(|text| self.note(text, CommandPattern::new(&text.value, side)))
                .collect(),
            sql: self.sql(written.sql),
            args: written.args.map(|args| self.args(args, side)).unwrap_or_default(),
            findings: self.findings(written.findings),
            unless: Vec::new(),
        };
        let targets = [
            matcher.paths.is_some(),
            !matcher.hosts.is_empty() || !matcher.recipients.is_empty(),
            !matcher.sql.is_empty(),
        ];
        if targets.iter().filter(|is_given| **is_given).count() > 1 {
            self.mistakes.push(Mistake::at(
                &span,
                "this can never match: an effect is on a path, a host or a statement, never two; \
                 write one rule for each",
            ));
        }
        let is_empty =
            matcher.is_about_names() && matcher.agents.is_empty() && matcher.tools.is_empty();
        if is_empty && side == RuleSide::Permit && self.mistakes.len() == earlier_mistakes {
            self.mistakes.push(Mistake::at(
                &span,
                "this has no matcher; to mean everything, write `tools: [\"*\"]`",
            ));
        }
        for exception in unless.into_iter().flatten() {
            matcher.unless.push(self.matcher(
                exception,
                None,
                side.opposite(),
                PathMatch::Possible,
            ));
        }
        matcher
    }

    /// An empty list would silently widen or disable its rule.
    pub(super) fn items(&mut self, list: Option<List>) -> Vec<Text> {
        let Some(List(list)) = list else { return Vec::new() };
        if list.value.is_empty() {
            self.mistakes
                .push(list.mistake("this needs at least one value; a lone `~` needs quotes"));
        }

        for item in &list.value {
            if item.value.starts_with(['“', '”', '‘', '’', '„']) {
                self.mistakes.push(item.mistake("these are typographic quotes; use plain ones"));
            }
        }
        list.value
    }

    pub(super) fn patterns<T>(
        &mut self,
        list: Option<List>,
        mut parse: impl FnMut(&str) -> Result<T, String>,
    ) -> Vec<T> {
        self.items(list).iter().flat_map(|text| self.expand(text, &mut parse)).collect()
    }

    pub(super) fn expand<T>(
        &mut self,
        text: &Text,
        mut parse: impl FnMut(&str) -> Result<T, String>,
    ) -> Vec<T> {
        if self.pattern_bytes > MOST_PATTERN_BYTES {
            return Vec::new();
        }
        let alternatives = self.alternatives(&text.value);
        let parse = |one: &String| match one.as_str() {
            "" => Err("the pattern is empty".into()),
            _ if one.contains(", ") => Err(SEVERAL_VALUES.into()),
            _ => parse(one),
        };
        let patterns = alternatives.and_then(|all| all.iter().map(parse).collect());
        self.note(text, patterns).unwrap_or_default()
    }

    fn alternatives(&mut self, pattern: &str) -> Result<Vec<String>, String> {
        let all = expand_braces(&pattern.trim().replace("${HOME}", "~"))?;
        self.pattern_bytes += all.iter().map(|one| one.len() + 16).sum::<usize>();
        if self.pattern_bytes > MOST_PATTERN_BYTES {
            Err(TOO_MANY_PATTERNS.into())
        } else {
            Ok(all)
        }
    }

    pub(super) fn effects(&mut self, list: Option<List>) -> Vec<EffectKind> {
        let known = EffectKind::ALL.map(|kind| (kind.as_str(), kind));
        self.items(list).iter().filter_map(|text| self.one_of("effect", text, known)).collect()
    }

    fn tags(&mut self, list: Option<List>) -> (Tags, Vec<String>) {
        let (mut tags, mut names) = (Tags::default(), Vec::new());
        for text in self.items(list) {
            let name = keyword(&text);
            tags.add(Tags::named(&name).unwrap_or_default());
            if !Tags::names().any(|known| known == name) && !self.tool_tags.contains(&name) {
                let mut known: Vec<&str> = Tags::names().collect();
                known.extend(self.tool_tags.iter().map(String::as_str));
                self.mistakes.push(text.mistake(unknown("tag", &text.value, known)));
            }
            names.push(name);
        }
        (tags, names)
    }

    fn findings(&mut self, list: Option<List>) -> Vec<String> {
        let items = self.items(list);
        for text in items.iter().filter(|text| !self.findings.contains(&keyword(text).as_str())) {
            self.mistakes.push(text.mistake(unknown(
                "finding",
                &text.value,
                self.findings.iter().copied(),
            )));
        }
        items.iter().map(keyword).collect()
    }

    /// Dialects have verbs of their own, so only a slip of a common one is a mistake.
    fn sql(&mut self, list: Option<List>) -> Vec<String> {
        let items = self.items(list);
        for text in &items {
            let verb = keyword(text);
            let is_slip = nearest(&verb, &SQL_VERBS).is_some_and(|near| {
                near.len() > 3 && strsim::damerau_levenshtein(near, &verb) == 1
            });
            if is_slip || !(verb == "*" || verb.bytes().all(|byte| byte.is_ascii_alphabetic())) {
                self.mistakes.push(text.mistake(unknown("SQL verb", &text.value, SQL_VERBS)));
            }
        }
        items.iter().map(keyword).collect()
    }

    fn args(&mut self, args: Placed<Entries<List>>, side: RuleSide) -> Vec<ArgumentPattern> {
        if args.value.0.is_empty() {
            self.mistakes.push(args.mistake("`args` needs at least one name and value"));
        }
        let pattern = |(key, values): (Text, List)| {
            ArgumentPattern::new(
                &key.value,
                self.items(Some(values)).iter().map(|text| text.value.as_str()),
                side,
            )
        };
        args.value.0.into_iter().map(pattern).collect()
    }

    fn risk(&mut self, risk: &Text) -> Option<u8> {
        let score = risk.value.parse().ok().filter(|score| *score <= 100);
        self.note(risk, score.ok_or_else(|| "a risk score is a whole number from 0 to 100".into()))
    }
}
