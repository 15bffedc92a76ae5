//! A tool's result without its secrets, in the form in which each host takes a replacement.

use sneck_core::Json;
use sneck_flow::scrub;

use super::Host;

/// Some hosts replace a result only by refusing it, so the model has to hear that it ran.
const PREFACE: &str = "sneck: [redacted] The tool has run. Its result, without its secrets:\n";

/// `None` if the result holds no secret, or the host lets no hook change it.
pub fn replacement(host: Host, event: &str, result: &str) -> Option<Json> {
    let result = Json::parse_abridged(result).ok()?;
    let reason = |part| Some(Json::String(format!("{PREFACE}{}", as_text(&scrub(part)?))));
    let refusal = |decision: &str, part| {
        Some(Json::object([("decision", decision.into()), ("reason", reason(part)?)]))
    };
    match (host, event) {
        (Host::Claude, "PostToolUse")
        | (
            Host::Hermes | Host::Opencode | Host::Pi | Host::Cline,
            "PostToolUse" | "PostToolUseFailure",
        ) => {
            let output = [("hookEventName", event.into()), ("updatedToolOutput", scrub(&result)?)];
            Some(Json::object([("hookSpecificOutput", Json::object(output))]))
        }
        (Host::Codex, "PostToolUse") => refusal("block", &result),
        (Host::Gemini, "AfterTool") => refusal("deny", result.get("llmContent")?),
        // Together these stop only the one result. Without the decision, newer versions keep it.
        (Host::Qwen, "PostToolUse") => Some(Json::object([
            ("decision", "block".into()),
            ("continue", Json::Bool(false)),
            ("stopReason", reason(result.get("llmContent")?)?),
        ])),
        // Only Copilot CLI sends these members; VS Code takes no replacement.
        (Host::Copilot, "PostToolUse" | "postToolUse") => {
            let text = result.get("textResultForLlm").or(result.get("text_result_for_llm"))?;
            let kind = result.text("resultType").or(result.text("result_type"));
            let modified = [
                ("resultType", kind.unwrap_or("success").into()),
                ("textResultForLlm", scrub(text)?),
            ];
            Some(Json::object([("modifiedResult", Json::object(modified))]))
        }
        _ => None,
    }
}

fn as_text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
