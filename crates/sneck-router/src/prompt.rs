//! What a conversation asks, read alike from every API.

use std::hash::{DefaultHasher, Hash, Hasher};

use sneck_core::Json;

use crate::api::{list, present};
use crate::request::image_in;

/// A conversation up to the last thing that its user said. What a tool loop has added since is
/// left out, so every call of the loop reads the same.
#[derive(Debug, Default)]
pub struct LastQuestion<'a> {
    pub question: &'a str,
    /// Of the text in all the messages.
    pub bytes: usize,
    pub has_image: bool,
    pub has_tools: bool,
    /// The conversation so far has a block of code.
    pub has_code: bool,
    pub asks_for_reasoning: bool,
    pub in_tool_loop: bool,
    /// The same for every call of one tool loop.
    pub turn: u64,
}

impl<'a> LastQuestion<'a> {
    pub fn of(request: &'a Json) -> Self {
        let all = request.get("messages").or(request.get("input")).map_or(&[][..], Json::items);
        let asked = all.iter().enumerate().rposition(|(at, message)| {
            let follows_tool = at.checked_sub(1).and_then(|at| all.get(at)).is_some_and(is_result);
            message.text("role") == Some("user") && !is_result(message) && !follows_tool
        });
        let (messages, since) = all.split_at(asked.map_or(all.len(), |at| at + 1));
        let listed = |key| request.get(key).is_some_and(|list| !list.items().is_empty());
        let mut prompt = Self {
            has_tools: listed("tools") || listed("functions"),
            asks_for_reasoning: asks_for_reasoning(request),
            in_tool_loop: since.iter().any(is_result),
            ..Self::default()
        };
        let bare = request.get("input").filter(|input| input.as_str().is_some());
        let contents = messages.iter().filter_map(|message| message.get("content")).chain(bare);
        for content in ["system", "instructions"]
            .iter()
            .filter_map(|key| request.get(key))
            .chain(contents.clone())
        {
            prompt.take(content);
        }
        // Hosts put their reminders before the user's words, in parts of their own.
        prompt.question = contents.clone().next_back().and_then(last_text).unwrap_or_default();
        let opening = messages.iter().find(|message| message.text("role") == Some("user"));
        let opening = opening.and_then(|message| last_text(message.get("content")?));
        let mut hasher = DefaultHasher::new();
        (opening, messages.len(), prompt.question).hash(&mut hasher);
        Self { turn: hasher.finish(), ..prompt }
    }

    fn take(&mut self, content: &Json) {
        if let Some(text) = content.as_str().or(content.text("text")) {
            self.bytes += text.len();
            self.has_code = self.has_code || text.contains("```");
        }
        self.has_image |= image_in(content).is_some();
        content.items().iter().chain(content.get("content")).for_each(|part| self.take(part));
    }
}

fn last_text(content: &Json) -> Option<&str> {
    content.as_str().or_else(|| content.items().iter().rev().find_map(|part| part.text("text")))
}

fn is_result(message: &Json) -> bool {
    matches!(message.text("role"), Some("tool" | "function"))
        || message.text("type").is_some_and(|kind| kind.ends_with("_output"))
        || list(message, "content").iter().any(|part| part.text("type") == Some("tool_result"))
}

fn asks_for_reasoning(request: &Json) -> bool {
    ["reasoning_effort", "reasoning", "thinking"].iter().any(|key| {
        present(request, key).is_some_and(|setting| {
            let level = setting.as_str().or(setting.text("effort")).or(setting.text("type"));
            !matches!(level, Some("none" | "minimal" | "disabled"))
                && setting.get("enabled") != Some(&Json::Bool(false))
        })
    })
}
