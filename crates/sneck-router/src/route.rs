//! Which models a call tries, and in what order.

use std::collections::HashMap;

use parking_lot::Mutex;
use sneck_core::routing::{Complexity, Conditions, Route, Routing, Task};

use crate::classify::Class;

const REMEMBERED_TURNS: usize = 4096;

#[derive(Clone)]
pub struct RoutePlan {
    pub route: String,
    pub class: Option<(Task, Complexity)>,
    pub models: Vec<String>,
}

impl RoutePlan {
    pub fn only(route: &str, model: &str) -> Self {
        Self { route: route.into(), class: None, models: vec![model.into()] }
    }

    pub fn choose(routing: &Routing, class: &Class, bytes: usize) -> Option<Self> {
        let Route { name, models, .. } =
            routing.routes.iter().find(|route| hold(&route.conditions, class, bytes))?;
        let class = Some((class.task, class.complexity));
        Some(Self { route: name.clone(), class, models: models.clone() })
    }
}

fn hold(conditions: &Conditions, class: &Class, bytes: usize) -> bool {
    let Conditions { tasks, complexities, capabilities, min_bytes, tokens_above } = conditions;
    (tasks.is_empty() || tasks.contains(&class.task))
        && (complexities.is_empty() || complexities.contains(&class.complexity))
        && capabilities.iter().all(|needed| class.capabilities.contains(needed))
        && bytes >= *min_bytes
        && tokens_above.is_none_or(|tokens| bytes / 4 > tokens)
}

/// The plans of recent turns, each with the model that answered put first. When the newer of the
/// two maps is full, the older is forgotten.
#[derive(Default)]
pub struct Turns(Mutex<[HashMap<u64, RoutePlan>; 2]>);

impl Turns {
    /// A model that the policy has since taken out of its routes is not kept.
    pub fn recall(&self, turn: u64, routing: &Routing) -> Option<RoutePlan> {
        let mut plan = self.0.lock().iter().find_map(|plans| plans.get(&turn))?.clone();
        plan.models.retain(|model| routing.routes.iter().any(|route| route.models.contains(model)));
        Some(plan).filter(|plan| !plan.models.is_empty())
    }

    pub fn remember(&self, turn: u64, plan: &RoutePlan, answered: &String) {
        let mut plan = plan.clone();
        plan.models.sort_by_key(|model| model != answered);
        let [newer, older] = &mut *self.0.lock();
        if newer.len() >= REMEMBERED_TURNS {
            *older = std::mem::take(newer);
        }
        newer.insert(turn, plan);
    }
}
