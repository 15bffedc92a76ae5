//! Past actions under a text that is still being edited, beside the policy in force.

use std::ops::ControlFlow;

use anyhow::Result;
use sneck_core::undo::UNDO_DOOR;
use sneck_door::Home;
use sneck_gate::PolicyFile;
use sneck_log::{Filter, Reader};
use sneck_web::{ListedAction, Preview};

use super::history::{Sites, decide_again};
use super::judge::Judge;

pub fn preview(home: &Home, log: &Reader, in_force: String, draft: String) -> Result<Preview> {
    let judge = |text| Judge::of(home, Some(&PolicyFile { path: home.policy(), text }));
    let (in_force, draft) = (judge(in_force)?, judge(draft)?);
    // A site remembers the links on its policy's paths.
    let ((mut old_sites, mut new_sites), mut preview) =
        (<(Sites, Sites)>::default(), Preview::default());
    log.entries(&Filter { newest_first: true, ..Filter::default() }, |entry| {
        if entry.door != UNDO_DOOR {
            let arguments = log.body(entry.seq)?;
            let now = decide_again(&in_force, &mut old_sites, &entry, arguments.as_deref());
            let then = decide_again(&draft, &mut new_sites, &entry, arguments.as_deref());
            preview
                .add(now.ok().zip(then.ok()), || ListedAction::new(&entry, arguments.as_deref()));
        }
        anyhow::Ok(if preview.is_full() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    })?;
    Ok(preview)
}
