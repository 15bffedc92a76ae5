//! The description of one program or subcommand.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use sneck_core::text::matches;

use super::condition::Condition;
use super::{OperandRole, Usage};

#[derive(Debug, Default, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
pub(crate) struct Spec {
    /// What it does if no condition holds and no subcommand is named.
    pub does: Option<Usage>,
    pub options: OrderedMap<OperandRole, OptionNames>,
    /// Options that its subcommands take as well.
    pub shared: OrderedMap<OperandRole, OptionNames>,
    pub when: OrderedMap<Condition, Usage>,
    pub commands: OrderedMap<String, Spec>,
    pub settings: OrderedMap<String, Usage>,
    /// Options are whole words after one dash or two, as in Go and Java, and never bundles.
    pub whole_options: bool,
    /// Options are whole words in any case after a slash or a dash, with a value after a colon.
    pub slash_options: bool,
    /// The parameters of a cmdlet that its unnamed arguments go to, in order.
    pub positions: OptionNames,
    /// Any option that is not listed makes it undescribed.
    pub strict: bool,
    /// It may be a file in the workspace, as `./gradlew` is.
    pub local: bool,
    /// The host that it talks to if its arguments name none.
    pub host: Option<String>,
}

/// What every cmdlet takes, each with its aliases. The first four are switches.
const COMMON_PARAMETERS: &str = "-WhatIf|-wi -Confirm|-cf -Verbose|-vb -Debug|-db -ErrorAction|-ea \
    -WarningAction|-wa -InformationAction|-infa -ProgressAction|-proga -ErrorVariable|-ev \
    -WarningVariable|-wv -InformationVariable|-iv -OutVariable|-ov -OutBuffer|-ob \
    -PipelineVariable|-pv";
const PATH_PARAMETERS: &str =
    "-Path -LiteralPath|-PSPath|-LP -Filter -Include -Exclude -Credential";

fn any_matches(patterns: &str, name: &str) -> bool {
    patterns.split_ascii_whitespace().any(|pattern| matches(pattern, name))
}

impl Spec {
    pub fn command(&self, name: &str) -> Option<&Self> {
        self.commands.0.iter().find(|(names, _)| any_matches(names, name)).map(|(_, spec)| spec)
    }

    /// The full name and the role of the cmdlet's parameter that this name, without its dash,
    /// stands for: in any case, as an alias, or as the start of only one.
    pub fn parameter(&self, written: &str) -> Option<(&str, OperandRole)> {
        let listed = self.options.0.iter();
        let listed = listed.flat_map(|(role, names)| names.0.iter().map(|it| (it.as_str(), *role)));
        let takes_paths = self.positions.0.iter().any(|name| name == "-Path");
        let paths = PATH_PARAMETERS.split(' ').filter(|_| takes_paths);
        let own = Vec::from_iter(listed.chain(paths.map(|names| (names, OperandRole::Text))));
        let role = |index| if index < 4 { OperandRole::Flag } else { OperandRole::Text };
        let common = COMMON_PARAMETERS.split(' ').enumerate().map(|(at, names)| (names, role(at)));
        let common = Vec::from_iter(common);
        let starts = |name: &str| {
            name.get(1..=written.len()).is_some_and(|start| start.eq_ignore_ascii_case(written))
        };
        // Where the cmdlet's own are not all listed, a short name may well be one of those.
        let is_sure = !self.positions.0.is_empty() || written.len() > 2;
        for (table, is_whole) in [(&own, true), (&common, true), (&own, false), (&common, false)] {
            let fits = |name: &str| {
                starts(name) && if is_whole { name.len() == written.len() + 1 } else { is_sure }
            };
            let found = table.iter().filter(|(names, _)| names.split('|').any(fits));
            let mut found =
                found.filter_map(|(names, role)| Some((names.split('|').next()?, *role)));
            if let Some(first) = found.next() {
                return found.all(|other| other.0 == first.0).then_some(first);
            }
        }
        None
    }

    pub fn does_nothing(&self) -> bool {
        self.positions.0.is_empty() && self.does.as_ref().is_some_and(Usage::does_nothing)
    }

    /// Whether it and each of its subcommands say what they do, if only `nothing`.
    pub fn is_complete(&self) -> bool {
        (self.does.is_some() || !self.commands.0.is_empty() || !self.settings.0.is_empty())
            && self.commands.0.iter().all(|(_, command)| command.is_complete())
    }

    pub fn setting(&self, names: &[&str]) -> Option<&Usage> {
        let mut rows = self.settings.0.iter();
        let row = rows.find(|(patterns, _)| names.iter().any(|name| any_matches(patterns, name)));
        row.map(|(_, usage)| usage)
    }
}

/// A bare usage line is short for `does:` with nothing else.
impl<'de> Deserialize<'de> for Spec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct LineOrMap;

        impl<'de> Visitor<'de> for LineOrMap {
            type Value = Spec;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a usage line such as `read...`, or a map")
            }

            fn visit_str<E: Error>(self, line: &str) -> Result<Spec, E> {
                let usage = Usage::try_from(line.to_owned()).map_err(E::custom)?;
                Ok(Spec { does: Some(usage), ..Spec::default() })
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Spec, A::Error> {
                Spec::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_any(LineOrMap)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct OptionNames(pub Vec<String>);

impl TryFrom<String> for OptionNames {
    type Error = String;

    fn try_from(names: String) -> Result<Self, String> {
        let checked = |name: &str| match name.starts_with('-') {
            true => Ok(name.to_owned()),
            false => Err(format!("the option `{name}` must start with a dash")),
        };
        names.split_whitespace().map(checked).collect::<Result<_, _>>().map(Self)
    }
}

/// A map whose order matters.
#[derive(Debug)]
pub(crate) struct OrderedMap<K, V>(pub Vec<(K, V)>);

impl<K, V> Default for OrderedMap<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for OrderedMap<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Rows<K, V>(PhantomData<(K, V)>);

        impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for Rows<K, V> {
            type Value = OrderedMap<K, V>;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose())
                    .collect::<Result<_, _>>()
                    .map(OrderedMap)
            }
        }

        deserializer.deserialize_map(Rows(PhantomData))
    }
}
