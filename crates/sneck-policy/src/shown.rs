use sneck_core::text::{shortened, visible};

/// Other people's text, fit for one line of a message.
pub(crate) fn shown(text: &str) -> String {
    visible(&shortened(text, 200)).into_owned()
}
