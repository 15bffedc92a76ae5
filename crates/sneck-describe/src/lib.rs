//! Turns tool calls into effects.
//!
//! A tool's name says what it does and its arguments say to what. Its definition is the server's
//! word and its arguments are the agent's, and either may lie: so a description or a hint can only
//! add effects, and an argument that the schema does not declare never takes the place of what
//! the name says.

mod arguments;
mod command;
mod definition;
mod effects;
pub mod facts;
mod hosts;
mod meaning;
mod method;
mod moves;
mod native;
mod orders;
mod patch;
mod paths;
mod poison;
mod query;
mod recipients;
mod request;
mod tool;
mod vocabulary;

use std::borrow::Cow;

pub use definition::ToolDefinition;
pub use moves::work_moved_into_output;
pub use orders::{Order, order_in};
pub use poison::poison;
use sneck_catalog::ToolKind;
use sneck_core::{CallKind, Effect, EffectKind, Json, Surroundings, ToolName};
use sneck_shell::Programs;
pub use vocabulary::orders::Text;

use crate::effects::Effects;
use crate::tool::Tool;

#[derive(Clone, Copy, Debug)]
pub struct ToolCall<'a> {
    pub tool: &'a ToolName,
    pub kind: CallKind,
    pub arguments: &'a Json,
    pub definition: Option<&'a ToolDefinition>,
    /// The policy's correction, which replaces the kinds that the name and hints suggest.
    pub corrected_effects: Option<&'a [EffectKind]>,
}

/// What the call would do. Never empty.
pub fn describe(
    call: &ToolCall<'_>,
    surroundings: &Surroundings,
    programs: &Programs,
) -> Vec<Effect> {
    let mut effects = Effects::default();
    match (call.kind, built_in(call)) {
        (CallKind::Connection(standing), _) => {
            let host = call.arguments.text("host").and_then(hosts::named);
            let mut effect = Effect { target: host, ..Effect::new(EffectKind::Send) };
            if standing == sneck_core::Egress::New {
                // With these words, an answer is remembered for one port and one project.
                let port = call.arguments.get("port").map(ToString::to_string).unwrap_or_default();
                effect.command =
                    vec![format!("{}:{port}", call.arguments.text("host").unwrap_or_default())];
                effect.tags.push(sneck_core::Tag::NewHost);
            }
            return vec![effect];
        }
        (CallKind::Request(standing), _) => return request::describe(call.arguments, standing),
        (CallKind::Method, _) => method::describe(call, surroundings, &mut effects),
        (_, Some(does)) => native::describe(does, call, surroundings, programs, &mut effects),
        (_, None) => Tool::new(call).describe(surroundings, programs, &mut effects),
    }
    effects.into_list()
}

/// For a person: what the tool is taken to do before any argument is seen, and on whose word.
pub fn explain(
    tool: &ToolName,
    definition: &ToolDefinition,
    corrected_effects: Option<&[EffectKind]>,
) -> String {
    let (kind, arguments) = (CallKind::Tool, &Json::Object(Vec::new()));
    let call = ToolCall { tool, kind, arguments, definition: None, corrected_effects };
    let named = Tool::new(&call).acts();
    let mut added = Tool::new(&ToolCall { definition: Some(definition), ..call }).acts();
    added.retain(|act| !named.contains(act));
    let source = if corrected_effects.is_some() { "the policy" } else { "its name" };
    let mut parts = vec![format!("{} by {source}", named.join(", "))];
    parts.extend((!added.is_empty()).then(|| format!("{} by its definition", added.join(", "))));
    parts.extend(arguments::targets(definition).map(|(key, what)| format!("{what} in `{key}`")));
    parts.join("; ")
}

/// The shell text that the spans of the call's effects refer to.
pub fn command_argument<'a>(call: &ToolCall<'a>) -> Option<Cow<'a, str>> {
    let commands = match (call.kind, built_in(call)) {
        (CallKind::Tool, Some(ToolKind::Shell)) => native::commands(call),
        (CallKind::Tool, None) => Tool::new(call).commands(),
        _ => return None,
    };
    commands.into_iter().next().map(|command| command.text)
}

/// A corrected built-in tool is described like any other tool.
fn built_in(call: &ToolCall<'_>) -> Option<ToolKind> {
    let listed = call.tool.is_native() && call.corrected_effects.is_none();
    listed.then(|| vocabulary::native::find(&call.tool.name)).flatten()
}

#[cfg(test)]
mod tests;
