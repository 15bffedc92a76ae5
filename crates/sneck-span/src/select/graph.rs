//! Follows references from definition to definition, by name.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::Definition;
use super::rank::is_test;
use crate::SpanError;
use crate::terms::name_hash;

const HOPS: usize = 3;
/// A name with more definitions than this, none of them nearby, says nothing about which is meant.
const MOST_MEANINGS: usize = 3;
/// How many definitions of each hop are followed further.
const WIDEST_HOP: usize = 50;

/// What the anchors use, directly or not: the nearest first, and then the most surely used.
pub(super) fn neighbours<'a, All: Iterator<Item = Definition<'a>>>(
    anchors: &[Definition<'a>],
    all: impl Fn() -> All,
) -> Result<Vec<Definition<'a>>, SpanError> {
    let place = |it: &Definition<'a>| (it.path, it.symbol.line, it.symbol.name.as_str());
    let uses = |(it, _): &(Definition<'a>, f32)| {
        let mut names = it.content.references(it.symbol.first, it.symbol.last)?;
        names.remove(&name_hash(&it.symbol.name));
        Ok(names)
    };
    let names_of_all = LazyCell::new(|| Vec::from_iter(all().map(|it| name_hash(&it.symbol.name))));
    let mut seen: HashSet<_> = anchors.iter().map(place).collect();
    let mut found = Vec::new();
    let mut frontier: Vec<_> = anchors.iter().take(WIDEST_HOP).map(|it| (*it, 1.0)).collect();
    for _ in 0..HOPS {
        let used = frontier.iter().map(uses).collect::<Result<Vec<_>, SpanError>>()?;
        let mut meanings: HashMap<u32, Vec<Definition<'a>>> =
            used.iter().flatten().map(|name| (*name, Vec::new())).collect();
        if meanings.is_empty() {
            break;
        }
        for (definition, name) in all().zip(&*names_of_all) {
            if let Some(named) = meanings.get_mut(name) {
                named.push(definition);
            }
        }
        let mut reached = HashMap::new();
        for ((user, score), names) in frontier.iter().zip(&used) {
            for meant in names.iter().filter_map(|name| meanings.get(name)) {
                let meant = nearest(user, meant);
                for definition in meant.iter().filter(|it| !seen.contains(&place(it))) {
                    reached.entry(place(definition)).or_insert((*definition, 0.0_f32)).1 +=
                        score / meant.len() as f32;
                }
            }
        }
        frontier = reached.into_values().collect();
        frontier.sort_by(|(a, of_a), (b, of_b)| of_b.total_cmp(of_a).then(place(a).cmp(&place(b))));
        seen.extend(frontier.iter().map(|(it, _)| place(it)));
        found.extend(frontier.iter().map(|(it, _)| *it));
        frontier.truncate(WIDEST_HOP);
    }
    Ok(found)
}

/// The definitions in the user's own file, else in its folder, else anywhere in its language.
fn nearest<'a>(user: &Definition<'a>, named: &[Definition<'a>]) -> Vec<Definition<'a>> {
    let folder = |path: &'a str| path.rsplit_once('/').map(|(folder, _)| folder);
    let language = |path| crate::languages::of(path).map(|it| it.roles.as_ptr());
    let distance =
        |it: &Definition<'a>| (it.path != user.path, folder(it.path) != folder(user.path));
    let (own_language, in_test) = (language(user.path), is_test(user.path, Some(user.symbol)));
    let least = named.iter().map(distance).min();
    let nearest = named.iter().filter(|it| Some(distance(it)) == least).filter(|it| {
        language(it.path) == own_language && (in_test || !is_test(it.path, Some(it.symbol)))
    });
    let nearest: Vec<_> = nearest.take(MOST_MEANINGS + 1).copied().collect();
    if nearest.len() > MOST_MEANINGS { Vec::new() } else { nearest }
}
