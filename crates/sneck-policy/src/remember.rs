//! Adds entries under `remembered` in a policy file, and takes them out again.

use crate::yaml::{flow_yaml, insertions};
use crate::{Policy, PolicyError, Remembered};

const FILE: &str = "policy.yaml";

/// The policy file with these entries added, and every other byte as it was.
pub fn remember(policy_text: &str, entries: &[Remembered]) -> Result<String, PolicyError> {
    let mut wanted = Policy::parse(FILE, policy_text)?.remembered;
    let new: Vec<_> = entries
        .iter()
        .filter(|entry| wanted.insert((*entry).clone()))
        .map(|entry| flow_yaml(&serde_json::json!(entry)))
        .collect();
    if new.is_empty() {
        return Ok(policy_text.to_owned());
    }
    let is_right =
        |text: &String| Policy::parse(FILE, text).is_ok_and(|policy| policy.remembered == wanted);
    insertions(policy_text, "remembered", &new).into_iter().find(is_right).ok_or_else(|| {
        PolicyError::about(
            FILE,
            format!("cannot add to this layout; put this under `remembered`: {}", new.join(", ")),
        )
    })
}

/// The policy file without the line that [`remember`] wrote for this entry.
pub fn forget(policy_text: &str, entry: &Remembered) -> Result<String, PolicyError> {
    let mut wanted = Policy::parse(FILE, policy_text)?.remembered;
    wanted.remove(entry);
    let written = flow_yaml(&serde_json::json!(entry));
    let is_it = |line: &str| line.trim().strip_prefix("- ") == Some(&written);
    let text: String = policy_text.split_inclusive('\n').filter(|line| !is_it(line)).collect();
    let is_right = Policy::parse(FILE, &text).is_ok_and(|policy| policy.remembered == wanted);
    is_right.then_some(text).ok_or_else(|| {
        PolicyError::about(
            FILE,
            format!("cannot edit this layout; delete this under `remembered`: {written}"),
        )
    })
}
