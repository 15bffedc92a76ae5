use std::collections::HashSet;

use sneck_core::{Effect, EffectKind, Tag, Target};

/// A call with more effects than this is not described in full, and says so.
const MAX_EFFECTS: usize = 10_000;

/// The effects of one call, as they are found.
#[derive(Default)]
pub struct Effects {
    list: Vec<Effect>,
}

impl Effects {
    pub fn add(&mut self, effect: Effect) {
        match self.list.len() {
            ..MAX_EFFECTS => self.list.push(effect),
            MAX_EFFECTS => self.list.push(unparsed()),
            _ => {}
        }
    }

    pub fn on(&mut self, kind: EffectKind, target: Target) {
        self.add(Effect::on(kind, target));
    }

    pub fn is_full(&self) -> bool {
        self.list.len() > MAX_EFFECTS
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn since(&self, start: usize) -> &[Effect] {
        self.list.get(start..).unwrap_or_default()
    }

    /// Without repeats, and never empty.
    pub fn into_list(mut self) -> Vec<Effect> {
        match self.list.len() {
            0 => self.list.push(Effect::new(EffectKind::Unknown)),
            1 => {}
            _ => {
                let mut seen = HashSet::with_capacity(self.list.len());
                let firsts: Vec<bool> =
                    self.list.iter().map(|effect| seen.insert(identity(effect))).collect();
                drop(seen);
                let mut firsts = firsts.into_iter();
                self.list.retain(|_| firsts.next().unwrap_or(true));
            }
        }
        self.list
    }
}

impl Extend<Effect> for Effects {
    fn extend<I: IntoIterator<Item = Effect>>(&mut self, effects: I) {
        effects.into_iter().for_each(|effect| self.add(effect));
    }
}

fn identity(effect: &Effect) -> impl Eq + std::hash::Hash {
    let target = effect.target.as_ref().map(|it| (std::mem::discriminant(it), it.text()));
    let reach = effect
        .path_anywhere()
        .map(|path| (path.glob, path.recursive, path.link_itself, &path.filters, &path.git));
    let command = (&effect.command, &effect.command_kind, &effect.remote);
    (effect.kind, target, reach, &effect.tags, command, &effect.span, &effect.secrets)
}

pub fn unparsed() -> Effect {
    Effect::new(EffectKind::Unknown).tagged(Tag::Unparsed)
}

pub fn inline_code() -> Effect {
    Effect::new(EffectKind::Exec).tagged(Tag::Undescribed)
}

pub fn unresolved(written: &str) -> Target {
    Target::Unresolved(sneck_core::text::shortened(written, 200).into_owned())
}
