//! Takes an entry under `remembered` out of a policy file.

use crate::yaml::flow_yaml;
use crate::{Layer, LayerKind, Origin, PolicyError, Remembered};

const FILE: &str = "policy.yaml";

/// The policy file without the line that holds this entry, and every other byte as it was.
pub fn forget(policy_text: &str, entry: &Remembered) -> Result<String, PolicyError> {
    let entries =
        |text: &str| Layer::parse(Origin::new(LayerKind::User, FILE), text).map(|it| it.remembered);
    let mut wanted = entries(policy_text)?;
    wanted.remove(entry);
    let written = flow_yaml(&serde_json::json!(entry));
    let is_it = |line: &str| line.trim().strip_prefix("- ") == Some(&written);
    let text: String = policy_text.split_inclusive('\n').filter(|line| !is_it(line)).collect();
    let is_right = entries(&text).is_ok_and(|left| left == wanted);
    is_right.then_some(text).ok_or_else(|| {
        PolicyError::about(
            FILE,
            format!("cannot edit this layout; delete this under `remembered`: {written}"),
        )
    })
}
