//! All of a policy that is no rule.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use sneck_core::undo::Limits;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// `mode: observe` suspends the defaults.
    pub observe: bool,
    pub approvals: ApprovalSettings,
    pub log: LogSettings,
    pub hooks: HookSettings,
    pub flow: FlowSettings,
    pub undo: UndoSettings,
    pub judge: Option<JudgeSettings>,
    pub contain: ContainSettings,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContainSettings {
    pub is_off: bool,
    pub tasks: ContainedTasks,
}

/// From the loosest to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ContainedTasks {
    Never,
    #[default]
    AfterUntrusted,
    Always,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UndoSettings {
    pub is_off: bool,
    pub limits: Limits,
}

impl UndoSettings {
    pub fn limits(&self) -> Option<&Limits> {
        (!self.is_off).then_some(&self.limits)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct JudgeSettings {
    /// What comes before `/chat/completions`.
    pub url: String,
    pub model: String,
    pub key_env: Option<String>,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ApprovalSettings {
    pub wait: Duration,
    pub expire: Duration,
    pub notify: bool,
    pub channels: Vec<crate::ChannelSettings>,
}

impl Default for ApprovalSettings {
    fn default() -> Self {
        Self {
            wait: Duration::from_secs(45),
            expire: Duration::from_secs(600),
            notify: true,
            channels: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LogSettings {
    /// Records every MCP message, not only actions.
    pub all_messages: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HookSettings {
    /// Lets a SAFE command skip the agent's own permission prompt.
    pub skip_host_prompt: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FlowSettings {
    /// Takes secrets out of results before the model sees them.
    pub redact_results: bool,
}
