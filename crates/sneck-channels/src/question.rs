//! An approval in the words that every channel shows.

use anyhow::Result;
use sneck_core::text::{prefix, visible};
use sneck_proto::{PendingApproval, Remember};

/// In bytes. Together they fit one message of ntfy, which takes 4,096.
const ARGUMENTS: usize = 1000;
const EFFECTS: usize = 600;
const REASON: usize = 600;
const NAME: usize = 100;
const COVERS: usize = 600;
const CUT: &str = "… [cut; `sneck approvals` shows the rest]";

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Approve(Option<Remember>),
    Deny,
}

impl Choice {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Approve(scope) => scope.map_or("once", Remember::as_str),
            Self::Deny => "deny",
        }
    }

    /// All that an approval offers, the narrowest yes first.
    pub fn offered(approval: &PendingApproval) -> impl Iterator<Item = (Self, &str)> {
        let lasting = approval.covers.lasting().map(|(scope, words)| (Some(scope), words));
        let yeses = [(None, approval.covers.once.as_str())].into_iter().chain(lasting);
        yeses.map(|(scope, words)| (Self::Approve(scope), words)).chain([(Self::Deny, "")])
    }
}

pub(crate) struct Button {
    pub choice: Choice,
    pub label: &'static str,
    /// The label, and all that it would allow. Deny has none.
    pub explanation: Option<String>,
    pub code: String,
}

/// All its texts are plain, and hold other people's words.
#[derive(Default)]
pub struct Question {
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) details: String,
    pub(crate) json: String,
    pub(crate) buttons: Vec<Button>,
}

impl Question {
    pub fn new(approval: &PendingApproval, code: impl Fn(Choice) -> String) -> Result<Self> {
        let PendingApproval { id, agent, tool, rule, risk, reason, .. } = approval;
        let reason = fitted(&format!("[{rule}] {}", reason.replace('\n', " ")), REASON);
        let effects = fitted(&approval.effects.join(", "), EFFECTS);
        let arguments = fitted(&approval.arguments, ARGUMENTS);
        let button = |(choice, covers): (Choice, &str)| {
            let label = match choice {
                Choice::Approve(None) => "Once",
                // A lasting yes is not offered unless all that it allows can be shown.
                Choice::Approve(_) if visible(covers).len() > COVERS => return None,
                Choice::Approve(Some(Remember::Session)) => "This session",
                Choice::Approve(Some(Remember::Project)) => "This project",
                Choice::Approve(Some(Remember::Always)) => "Always",
                Choice::Deny => "Deny",
            };
            let explanation =
                (choice != Choice::Deny).then(|| format!("{label}: {}", fitted(covers, COVERS)));
            Some(Button { choice, label, explanation, code: code(choice) })
        };
        Ok(Self {
            id: id.clone(),
            title: format!("{} calls {}", fitted(agent, NAME), fitted(tool, NAME)),
            details: format!(
                "{arguments}\nEffects: {effects}\nWhy it asks: {reason}\nApproval {id}, risk {risk}"
            ),
            json: approval.json_line()?,
            buttons: Choice::offered(approval).filter_map(button).collect(),
        })
    }

    /// For ending the message about an approval that the gate no longer has.
    pub fn forgotten(id: &str) -> Self {
        let (title, details) = ("An earlier question".into(), format!("Approval {id}"));
        Self { id: id.into(), title, details, ..Self::default() }
    }

    /// The details, and how the approval ended.
    pub(crate) fn ended(&self, ending: &str) -> String {
        format!("{}\n\n{}", fitted(&ending.replace('\n', " "), 2 * COVERS), self.details)
    }

    pub(crate) fn button(&self, choice: Choice) -> Option<&Button> {
        self.buttons.iter().find(|button| button.choice == choice)
    }
}

/// On one line, so that it cannot pass for a line of sneck's.
fn fitted(text: &str, limit: usize) -> String {
    let shown = visible(prefix(text, limit + 4));
    if shown.len() <= limit { shown.into() } else { format!("{}{CUT}", prefix(&shown, limit)) }
}
