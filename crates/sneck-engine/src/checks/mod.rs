//! What is held against an action besides the rules. Each check looks whether the call concerns it.

pub mod code;
pub mod flow;
pub mod intent;
pub mod model;
pub mod payment;

use crate::case::{Call, Case};
use crate::facts::Facts;
use crate::session::SessionView;

pub type Check =
    fn(&Call<'_>, &mut Case<'_>, &SessionView<'_>, &mut dyn Facts) -> anyhow::Result<()>;
