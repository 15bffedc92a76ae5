//! Bounded sets of hashes, each hash with the action that it came from.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sneck_core::ToolName;
use sneck_core::text::{shortened, visible};

use crate::secrets::Issued;

/// The room of the largest partitions.
const MOST_HELD: usize = 3 << 15;

/// Each has its own room, so that filling one takes nothing from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Partition {
    /// Prints of secrets from credential files, vaults and the user.
    Credentials,
    /// Prints of secrets from any other source that strangers do not write.
    Secrets,
    /// Prints of secrets from untrusted content.
    LooseSecrets,
    /// Prints of the secrets in the user's files and variables, which may not have come in.
    Stored,
    /// The user's words and phrases.
    User,
    /// Destinations from a trusted source.
    Trusted,
    /// Who takes part in the mail, chats and tickets that were read.
    Parties,
    /// Hosts that the agent went to before any stranger named them.
    Visited,
    /// Destinations in other people's text.
    Untrusted,
    /// What other people's free text singles out: ids, addresses and quoted words.
    Ids,
    /// Untrusted destinations and prompts that the agent has written down, and may read back.
    Repeated,
    /// Whole links in other people's text.
    Links,
    Restricted,
    Personal,
}

impl Partition {
    pub const SECRETS: [Self; 4] =
        [Self::Credentials, Self::Secrets, Self::LooseSecrets, Self::Stored];

    fn capacity(self) -> usize {
        match self {
            Self::Credentials
            | Self::Secrets
            | Self::LooseSecrets
            | Self::Visited
            | Self::Repeated => 1 << 12,
            Self::Stored | Self::Trusted | Self::Parties | Self::Links => 1 << 14,
            Self::User | Self::Ids | Self::Untrusted | Self::Restricted | Self::Personal => {
                MOST_HELD
            }
        }
    }
}

/// Where something came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Provenance {
    /// None for what a server said outside any action.
    pub seq: Option<u64>,
    /// None for the user, and for a store.
    pub tool: Option<ToolName>,
    pub scope: Option<String>,
    pub secret: Option<Box<Issued>>,
    /// The file, or the environment, that holds a secret which was not seen to come in.
    #[serde(skip)]
    pub store: Option<String>,
}

impl Provenance {
    pub fn is_user(&self) -> bool {
        self.tool.is_none() && self.store.is_none()
    }

    pub fn is_from(&self, server: &str) -> bool {
        self.tool.as_ref().is_some_and(|tool| tool.server == server)
    }
}

impl fmt::Display for Provenance {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.tool, self.seq) {
            (None, _) => {
                out.write_str(&visible(self.store.as_deref().unwrap_or("the user's prompt")))
            }
            (Some(tool), None) => {
                write!(out, "a message from the server {}", visible(&tool.server))
            }
            (Some(tool), Some(seq)) => {
                write!(out, "action {seq} ({})", visible(&shortened(&tool.to_string(), 120)))
            }
        }
    }
}

/// Hashes that one origin adds to one partition.
#[derive(Serialize, Deserialize)]
pub(crate) struct Additions(pub Partition, pub Provenance, pub Vec<u64>);

/// Hashes on their way to a partition. Those that it would have no room for are let go early.
pub(crate) struct Gathered(pub Vec<u64>);

impl Gathered {
    pub const EMPTY: Self = Self(Vec::new());

    #[inline]
    pub fn push(&mut self, hash: u64) {
        if self.0.len() >= 3 * MOST_HELD {
            self.0.sort_unstable();
            self.0.dedup();
            // One more than fits still shows that there were too many.
            self.0.truncate(MOST_HELD + 1);
        }
        self.0.push(hash);
    }

    pub fn extend(&mut self, hashes: impl IntoIterator<Item = u64>) {
        hashes.into_iter().for_each(|hash| self.push(hash));
    }
}

/// The low bits of every key come from a keyed hash already, so they need only be spread.
#[derive(Default)]
struct IdentityHasher(u64);

impl Hasher for IdentityHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_u64(u64::from(*byte)));
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = (self.0 ^ hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

type Hashes = HashMap<u64, Arc<Provenance>, BuildHasherDefault<IdentityHasher>>;

#[derive(Default)]
pub(crate) struct Partitions(BTreeMap<Partition, Hashes>);

impl Partitions {
    pub fn get(&self, partition: Partition, hash: u64) -> Option<&Provenance> {
        self.0.get(&partition)?.get(&hash).map(Arc::as_ref)
    }

    pub fn holds_any(&self, partitions: &[Partition]) -> bool {
        partitions.iter().any(|partition| self.0.contains_key(partition))
    }

    pub fn hashes(&self, partition: Partition) -> impl Iterator<Item = u64> {
        self.0.get(&partition).into_iter().flat_map(|held| held.keys().copied())
    }

    pub fn remove(&mut self, partition: Partition, hashes: &[u64]) {
        if let Some(held) = self.0.get_mut(&partition) {
            hashes.iter().for_each(|hash| drop(held.remove(hash)));
        }
    }

    /// Leaves in the batch what was new. True if something had to make room.
    pub fn add(&mut self, Additions(partition, origin, hashes): &mut Additions) -> bool {
        let (capacity, held) = (partition.capacity(), self.0.entry(*partition).or_default());
        let is_full = held.len() + hashes.len() > capacity && {
            hashes.retain(|hash| !held.contains_key(hash));
            hashes.sort_unstable();
            hashes.dedup();
            held.len() + hashes.len() > capacity
        };
        if is_full {
            thin(held, origin.seq, hashes, capacity * 3 / 4);
        }
        let origin = Arc::new(origin.clone());
        hashes.retain(|hash| match held.entry(*hash) {
            Entry::Occupied(_) => false,
            Entry::Vacant(place) => {
                place.insert(Arc::clone(&origin));
                true
            }
        });
        is_full
    }

    /// All that is saved.
    pub fn batches(&self) -> Vec<Additions> {
        let mut batches = HashMap::new();
        for (partition, held) in
            self.0.iter().filter(|(partition, _)| **partition != Partition::Stored)
        {
            for (hash, origin) in held {
                let batch = batches.entry((*partition as u8, Arc::as_ptr(origin)));
                batch
                    .or_insert_with(|| Additions(*partition, Provenance::clone(origin), Vec::new()))
                    .2
                    .push(*hash);
            }
        }
        batches.into_values().collect()
    }
}

/// Takes from the actions that brought the most, so that bulk text pushes out only itself. What
/// stays of an action is an even sample. Only among equals does the oldest go first.
/// The `coming` hashes of action `seq`, which are sorted, count with those that are held.
fn thin(held: &mut Hashes, seq: Option<u64>, coming: &mut Vec<u64>, mut room: usize) {
    /// An action that brought no more than this loses nothing to a larger one.
    const SMALL: usize = 32;
    coming.truncate(room);
    let mut by_action = BTreeMap::from([(seq, coming.clone())]);
    held.iter().for_each(|(hash, origin)| by_action.entry(origin.seq).or_default().push(*hash));
    let (small, mut large): (Vec<_>, Vec<_>) =
        by_action.into_iter().partition(|(_, hashes)| hashes.len() <= SMALL);
    large.sort_by_key(|(_, hashes)| hashes.len());
    let sharers = (1..=large.len()).rev();
    let small = small.into_iter().rev().map(|action| (action, 1));
    for ((action, mut hashes), sharers) in small.chain(large.into_iter().zip(sharers)) {
        let share = hashes.len().min(room / sharers);
        room -= share;
        if share < hashes.len() {
            let (_, &mut first_to_go, others) = hashes.select_nth_unstable(share);
            others.iter().chain([&first_to_go]).for_each(|hash| drop(held.remove(hash)));
            if action == seq {
                coming.truncate(coming.partition_point(|hash| *hash < first_to_go));
            }
        }
    }
}
