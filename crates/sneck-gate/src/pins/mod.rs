//! Pins: each server's tools as they were at first sight, or as a person last accepted them.

mod definition;
mod set;
mod users;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
pub use definition::Offered;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rusqlite::{Connection, params};
pub use set::{PinSet, Upgrade};
use sneck_core::ToolName;
use sneck_policy::Policy;
use sneck_proto::{PinAnswer, Server};
use users::Users;
pub use users::note_user;

use crate::store::{Draft, Durability, Store};

#[derive(Default)]
pub struct Pins {
    loaded: Mutex<BTreeMap<i64, PinSet>>,
}

impl Pins {
    /// Finds the set for a server that lists `names`, or begins one.
    ///
    /// A server that comes by a known command, or takes a known one's place, is held to the same
    /// pins if the two share a tool. If they share none, it is another server of the same name.
    pub fn set_for(
        &self,
        store: &Store,
        server: &Server,
        place: &str,
        names: &[&str],
    ) -> Result<i64> {
        let (name, identity) = (&server.name, crate::hash_of(&[&server.identity]));
        let mut loaded = self.loaded.lock();
        let known: Vec<(i64, bool)> = store.read(|sql| {
            let query = "SELECT pin_set, identity = ?2 AND place = ?3 AS exact FROM pin_sightings
                         WHERE server = ?1 AND (identity = ?2 OR place = ?3)
                         ORDER BY exact DESC, identity = ?2 DESC";
            let mut statement = sql.prepare(query)?;
            Ok(statement
                .query_map([name, &identity, place], |row| row.try_into())?
                .collect::<Result<_, _>>()?)
        })?;
        let mut kin = None;
        for (id, exact) in known {
            if exact {
                return Ok(id);
            }
            let set = load(&mut loaded, store, id)?;
            if names.is_empty() || names.iter().any(|name| set.tools.contains_key(*name)) {
                kin = kin.or(Some(id));
            }
        }
        store.commit(Durability::Committed, |log| {
            let label = sneck_flow::redact_text(&server.identity);
            let begin = || {
                let insert = "INSERT INTO pin_sets VALUES (NULL, ?, ?, 0) RETURNING id";
                log.sql.query_row(insert, [name, label.as_str()], |row| row.get(0))
            };
            let id = kin.map_or_else(begin, Ok)?;
            log.sql.execute(
                "INSERT INTO pin_sightings VALUES (?, ?, ?, ?)",
                params![name, identity, place, id],
            )?;
            Ok(id)
        })
    }

    pub fn get(&self, store: &Store, id: i64) -> Result<MappedMutexGuard<'_, PinSet>> {
        let mut loaded = self.loaded.lock();
        load(&mut loaded, store, id)?;
        MutexGuard::try_map(loaded, |loaded| loaded.get_mut(&id))
            .map_err(|_| anyhow::anyhow!("no pins"))
    }

    /// Changes a copy, and keeps it once it is stored.
    pub fn update<T>(
        &self,
        store: &Store,
        id: i64,
        change: impl FnOnce(&mut PinSet) -> T,
    ) -> Result<T> {
        let mut set = self.get(store, id)?;
        let mut changed = set.clone();
        let value = change(&mut changed);
        let pins: Vec<_> =
            changed.tools.iter().filter(|(name, pin)| set.tools.get(*name) != Some(pin)).collect();
        if !pins.is_empty() || changed.complete != set.complete {
            store.commit(Durability::Committed, |log| {
                log.sql.execute(
                    "UPDATE pin_sets SET complete = ? WHERE id = ?",
                    params![changed.complete, id],
                )?;
                let mut replace = log.sql.prepare_cached("REPLACE INTO pins VALUES (?, ?, ?)")?;
                for (name, pin) in pins {
                    replace.execute(params![id, name, serde_json::to_string(pin)?])?;
                }
                Ok(())
            })?;
            *set = changed;
        }
        Ok(value)
    }

    pub fn accept_upgrade(&self, store: &Store, upgrade: &Upgrade) -> Result<()> {
        self.update(store, upgrade.set, |set| {
            for (name, shown) in &upgrade.tools {
                if let Some(pin) = set.tools.get_mut(name)
                    && pin.offer.as_ref().is_some_and(|offer| offer.definition.hash == *shown)
                {
                    pin.settle(true, false);
                }
            }
        })
    }

    pub fn list(&self, store: &Store, policy: &Policy) -> Result<Vec<sneck_proto::Pin>> {
        let mut listed = Vec::new();
        for id in store.read(set_ids)? {
            let users = store.read(|sql| Users::of(sql, id))?;
            let set = self.get(store, id)?;
            listed.extend(set.tools.iter().map(|(tool, pin)| {
                let (state, detail) = pin.state();
                let (server, identity) = (set.server.clone(), set.label.clone());
                let name = ToolName::new(&set.server, tool);
                sneck_proto::Pin {
                    set: id,
                    granted: users.granted(&name, state, policy),
                    server,
                    identity,
                    tool: tool.clone(),
                    state: state.into(),
                    detail,
                    taken_for: pin.pinned.as_ref().map(|it| it.explain(&name, policy)),
                }
            }));
        }
        Ok(listed)
    }

    pub fn settle(&self, store: &Store, answer: &PinAnswer) -> Result<String> {
        let PinAnswer { target, accept, set: only, shown } = answer;
        let (mut settled, mut has_changed) = (Vec::new(), false);
        for id in store.read(set_ids)?.into_iter().filter(|id| only.is_none_or(|it| it == *id)) {
            self.update(store, id, |set| {
                for (tool, pin) in &mut set.tools {
                    let name = format!("{}.{tool}", set.server);
                    if name != *target && set.server != *target {
                        continue;
                    }
                    if *accept
                        && shown.as_ref().is_some_and(|it| *it != pin.state().1.unwrap_or_default())
                    {
                        has_changed = true;
                    } else if pin.settle(*accept, name == *target) {
                        settled.push(name);
                    }
                }
            })?;
        }
        ensure!(
            !settled.is_empty() || !has_changed,
            "the server now offers another definition than was shown; look at it again"
        );
        ensure!(
            !settled.is_empty(),
            "nothing waits under `{target}`; `sneck pins` lists what does"
        );
        let done =
            format!("{} {}", if *accept { "accepted" } else { "rejected" }, settled.join(", "));
        store.record(Draft::control(&done)?, Durability::Synced)?;
        Ok(done)
    }
}

fn set_ids(sql: &Connection) -> Result<Vec<i64>> {
    let mut statement = sql.prepare("SELECT id FROM pin_sets ORDER BY server, id")?;
    Ok(statement.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

fn load<'a>(
    loaded: &'a mut BTreeMap<i64, PinSet>,
    store: &Store,
    id: i64,
) -> Result<&'a mut PinSet> {
    use std::collections::btree_map::Entry;
    let vacant = match loaded.entry(id) {
        Entry::Occupied(entry) => return Ok(entry.into_mut()),
        Entry::Vacant(vacant) => vacant,
    };
    let set = store.read(|sql| {
        let query = "SELECT server, label, complete FROM pin_sets WHERE id = ?";
        let (server, label, complete) = sql.query_row(query, [id], |row| row.try_into())?;
        let mut statement = sql.prepare("SELECT tool, pin FROM pins WHERE pin_set = ?")?;
        let tools =
            statement.query_map([id], |row| <(String, String)>::try_from(row))?.map(|row| {
                let (tool, pin) = row?;
                Ok((tool, serde_json::from_str(&pin)?))
            });
        Ok(PinSet { server, label, complete, tools: tools.collect::<Result<_>>()? })
    })?;
    Ok(vacant.insert(set))
}
