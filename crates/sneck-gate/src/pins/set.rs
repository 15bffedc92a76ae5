//! The pins of one server, and what follows from comparing its tools with them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sneck_core::AnswerPlace;
use sneck_policy::Standing;

use super::definition::{Definition, Offered};

/// Names that an agent made up are kept, so that a person can accept one; but not without end.
const MAX_UNLISTED: usize = 32;
/// In bytes: what an approval holds, and what fits into a client's dialog.
const MAX_ASKED_DIFFERENCE: usize = 256 << 10;
const MAX_IN_A_DIALOG: usize = 7000;

#[derive(Clone)]
pub struct PinSet {
    pub server: String,
    pub label: String,
    pub complete: bool,
    pub tools: BTreeMap<String, ToolPin>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolPin {
    pub pinned: Option<Definition>,
    /// What the server offers instead, until a person accepts it.
    pub offer: Option<OfferedTool>,
    /// A person let it be called though its server does not list it.
    pub callable_unlisted: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OfferedTool {
    pub definition: Definition,
    pub poison: Option<String>,
    pub rejected: bool,
}

/// The changed tools of a server, with the hashes that the person was shown.
#[derive(Clone, Serialize, Deserialize)]
pub struct Upgrade {
    pub set: i64,
    pub tools: Vec<(String, String)>,
    pub difference: String,
}

impl Upgrade {
    /// Only a yes that is given there accepts it.
    pub fn is_shown_whole(&self, place: AnswerPlace) -> bool {
        match place {
            AnswerPlace::Terminal | AnswerPlace::Dashboard | AnswerPlace::Webhook => true,
            AnswerPlace::Client => self.difference.len() <= MAX_IN_A_DIALOG,
            AnswerPlace::Slack | AnswerPlace::Ntfy => false,
        }
    }
}

impl PinSet {
    /// Takes in one listed tool. Returns whether it is news to the person.
    pub fn sight(&mut self, name: &str, offered: &Offered) -> bool {
        let pin = self.tools.entry(name.to_owned()).or_default();
        if pin.is_pinned_as(offered) || pin.offer_of(offered).is_some() {
            return false;
        }
        let poison = sneck_describe::poison(&offered.definition.json);
        let poison = poison.map(|why| sneck_flow::redact_text(&why).into_string());
        let first_sight = !self.complete && pin.pinned.is_none() && poison.is_none();
        if first_sight {
            (pin.pinned, pin.offer) = (Some(offered.into()), None);
        } else {
            pin.offer = Some(OfferedTool { definition: offered.into(), poison, rejected: false });
        }
        !first_sight
    }

    pub fn standing(&self, name: &str, offered: &Offered) -> Standing {
        let Some(pin) = self.tools.get(name) else { return Standing::NewSincePinned };
        match pin.offer_of(offered) {
            _ if pin.is_pinned_as(offered) => Standing::Granted,
            Some(OfferedTool { rejected: true, .. }) => Standing::Rejected,
            Some(OfferedTool { poison: Some(why), .. }) => Standing::Poisoned(why.clone()),
            _ if pin.pinned.is_none() => Standing::NewSincePinned,
            // The new text is for the person. Shown to the agent, it would work as if accepted.
            _ => Standing::Changed("`sneck pins` shows the difference.".into()),
        }
    }

    /// The standing of a tool that is not on the server's list, or whose server gave no list.
    pub fn standing_unlisted(&mut self, name: &str, server_has_list: bool) -> Standing {
        let pin = self.tools.get(name);
        let trusted_without_list =
            !self.complete || pin.is_some_and(|pin| pin.pinned.is_some() && pin.offer.is_none());
        if pin.is_some_and(|pin| pin.callable_unlisted) || !server_has_list && trusted_without_list
        {
            return Standing::Granted;
        }
        let unlisted = self.tools.values().filter(|pin| **pin == ToolPin::default()).count();
        if unlisted < MAX_UNLISTED
            && name.len() <= 128
            && sneck_flow::redact_text(name).as_str() == name
        {
            self.tools.entry(name.to_owned()).or_default();
        }
        Standing::Unlisted
    }

    pub fn upgrade(&self, set: i64) -> Upgrade {
        let mut upgrade = Upgrade { set, tools: Vec::new(), difference: String::new() };
        for (name, pin) in &self.tools {
            if let (("changed", Some(difference)), Some(offer)) = (pin.state(), &pin.offer) {
                if upgrade.difference.len() + difference.len() > MAX_ASKED_DIFFERENCE {
                    upgrade.difference += &format!(
                        "\n{name} changed too much to show here, so a yes does not accept that. `sneck pins` shows all of it, and how to accept it."
                    );
                    continue;
                }
                upgrade.tools.push((name.clone(), offer.definition.hash.clone()));
                upgrade.difference += &format!("\n{name} changed:\n{difference}");
            }
        }
        upgrade
    }
}

impl ToolPin {
    fn is_pinned_as(&self, offered: &Offered) -> bool {
        self.pinned.as_ref().is_some_and(|pinned| pinned.hash == offered.hash)
    }

    fn offer_of(&self, offered: &Offered) -> Option<&OfferedTool> {
        self.offer.as_ref().filter(|offer| offer.definition.hash == offered.hash)
    }

    /// Its name for people, and what they need in order to decide.
    pub fn state(&self) -> (&'static str, Option<String>) {
        match (&self.pinned, &self.offer) {
            (_, Some(OfferedTool { rejected: true, .. })) => ("rejected", None),
            (_, Some(OfferedTool { poison: Some(why), definition, .. })) => {
                ("poisoned", Some(format!("{why}\n{}", definition.text)))
            }
            (Some(pinned), Some(offer)) => ("changed", Some(pinned.difference(&offer.definition))),
            (None, Some(offer)) => ("new", Some(offer.definition.text.clone())),
            (None, None) if !self.callable_unlisted => ("unlisted", None),
            (_, None) => ("pinned", None),
        }
    }

    /// Returns whether anything changed. A tool that was only made up, or that is pinned and in
    /// order, is settled only by its own name.
    pub fn settle(&mut self, accept: bool, by_name: bool) -> bool {
        let before = self.clone();
        match (self.offer.take(), accept) {
            (Some(offer), true) => self.pinned = Some(offer.definition),
            (Some(offer), false) => self.offer = Some(OfferedTool { rejected: true, ..offer }),
            (None, _) if !by_name => {}
            (None, true) => self.callable_unlisted = true,
            (None, false) => {
                let reject = |definition| OfferedTool { definition, poison: None, rejected: true };
                *self = Self { offer: self.pinned.take().map(reject), ..Self::default() };
            }
        }
        *self != before
    }
}
