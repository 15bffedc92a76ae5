//! MCP methods other than `tools/call`.

use sneck_core::json::fold_key;
use sneck_core::{Effect, EffectKind, Surroundings};

use crate::effects::Effects;
use crate::paths::{self, ToolAccess};
use crate::{ToolCall, hosts};

const RESOURCE_READS: &[&str] = &["resources/read", "resources/subscribe"];
const OTHER_READS: &[&str] =
    &["elicitation/create", "prompts/get", "roots/list", "sampling/createMessage"];

pub fn describe(call: &ToolCall<'_>, surroundings: &Surroundings, effects: &mut Effects) {
    let method = call.tool.name.as_str();
    let reads_resource = RESOURCE_READS.contains(&method);
    let members = call.arguments.members().iter();
    let uris =
        members.filter(|(key, _)| fold_key(key) == "uri").filter_map(|(_, uri)| uri.as_str());
    for uri in uris {
        let is_file = paths::strip_scheme(uri.trim(), "file:").is_some();
        if is_file || uri.starts_with('~') || surroundings.system.is_absolute(uri) {
            let places = paths::readings(uri, &paths::bases(surroundings), surroundings);
            paths::add(&places, &[ToolAccess::READ], effects);
        } else if uri.contains("://") {
            hosts::in_url(uri).into_iter().for_each(|host| effects.on(EffectKind::Send, host));
        }
    }
    let is_read = reads_resource || OTHER_READS.contains(&method);
    match call.corrected_effects {
        Some(kinds) => effects.extend(kinds.iter().copied().map(Effect::new)),
        None if reads_resource && effects.since(0).iter().any(|it| it.path().is_some()) => {}
        None if is_read => effects.add(Effect::new(EffectKind::Read)),
        None => effects.add(Effect::new(EffectKind::Unknown)),
    }
}
