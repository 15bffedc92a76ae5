//! Gives each of a cmdlet's words to a parameter, as PowerShell does.

use super::super::objects::{self, Item};
use super::Word;
use crate::programs::{OperandRole, Spec};
use crate::value::Argument;

/// The value of one parameter. A switch has none.
pub(super) struct Bound {
    /// In full. It is empty where the cmdlet's entry lists no parameters.
    pub name: String,
    pub role: OperandRole,
    pub items: Vec<Item>,
    pub place: Argument,
}

pub(super) struct Call<'a> {
    pub name: &'a str,
    pub spec: &'a Spec,
    pub bound: Vec<Bound>,
}

/// `None` if a parameter is not the cmdlet's, or could be several of them.
pub(super) fn bind<'a>(name: &'a str, spec: &'a Spec, words: &[Word]) -> Option<Call<'a>> {
    let (mut call, mut unnamed) = (Call { name, spec, bound: Vec::new() }, Vec::new());
    let (mut words, mut has_ended) = (words.iter().peekable(), false);
    while let Some(word) = words.next() {
        let (mut items, mut place) = (word.items.clone(), word.place.clone());
        let (name, role) = match word.name.as_deref() {
            Some("-") if !has_ended => {
                has_ended = true;
                continue;
            }
            Some(written) if !has_ended => match spec.parameter(written) {
                Some(found) => found,
                None if spec.positions.0.is_empty() && items.is_none() => continue,
                None if spec.positions.0.is_empty() => ("", OperandRole::Text),
                None => return None,
            },
            _ => {
                unnamed.push((items.unwrap_or_else(|| vec![Item::text(&*place.text)]), place));
                continue;
            }
        };
        if role == OperandRole::Flag {
            // One that may be off counts only if that makes the command do more.
            let is_on = match items.take().as_deref().map(objects::literal) {
                None | Some(Some("True")) => true,
                Some(Some("False")) => false,
                Some(_) => ["-Recurse", "-Force"].contains(&name),
            };
            if !is_on {
                continue;
            }
        } else if items.is_none() {
            let is_value =
                |next: &&Word| next.name.as_ref().is_none_or(|it| spec.parameter(it).is_none());
            let value = words.next_if(is_value)?;
            let text = || vec![Item::text(&*value.place.text)];
            items = Some(value.items.clone().filter(|_| value.name.is_none()).unwrap_or_else(text));
            place = value.place.clone();
        }
        call.bound.push(Bound {
            name: name.to_owned(),
            role,
            items: items.unwrap_or_default(),
            place,
        });
    }
    let is_free =
        |name: &&String| !(call.has(name) || *name == "-Path" && call.has("-LiteralPath"));
    let free = Vec::from_iter(spec.positions.0.iter().filter(is_free));
    for (index, (items, place)) in unnamed.into_iter().enumerate() {
        let (name, role) = match free.get(index).or(free.last()) {
            Some(name) => spec.parameter(name.get(1..)?)?,
            None if spec.positions.0.is_empty() => ("", OperandRole::Text),
            None => return None,
        };
        call.bound.push(Bound { name: name.to_owned(), role, items, place });
    }
    Some(call)
}

impl Bound {
    pub fn arguments(&self) -> impl Iterator<Item = Argument> {
        self.items.iter().map(|item| Argument { splits: false, ..self.place.with(item.value()) })
    }
}

impl Call<'_> {
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Bound> {
        self.bound.iter().filter(move |bound| bound.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.named(name).next().is_some()
    }

    pub fn items(&self, name: &str) -> Vec<Item> {
        self.named(name).flat_map(|bound| bound.items.clone()).collect()
    }

    pub fn arguments(&self, name: &str) -> Vec<Argument> {
        self.named(name).flat_map(Bound::arguments).collect()
    }

    /// In lower case; empty if it is not given, and `None` if it is not known.
    pub fn word(&self, name: &str) -> Option<String> {
        let items = self.items(name);
        if self.has(name) {
            objects::literal(&items).map(str::to_lowercase)
        } else {
            Some(String::new())
        }
    }
}
