//! The spans that a session was served, which are also the code that it may send.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sneck_core::Excerpt;
use sneck_flow::Redacted;
use sneck_log::SigningKey;
use sneck_log::merkle::Hash;

use crate::prints::{self, Print};
use crate::receipt::{ReceiptLeaf, root_of};
use crate::{Fingerprints, Receipt, Span};

/// The usual rule of thumb; sneck does not know the agent's tokenizer.
const BYTES_PER_TOKEN: u64 = 4;

/// The one type that serving and authorising both read. It starts empty, and authorises nothing.
///
/// Text for an agent comes only from [`Binding::serve`], which authorises that very text:
///
/// ```
/// use sneck_span::{Binding, Fingerprints, Served};
/// let mut binding = Binding::default();
/// let served: Served = binding.serve(Vec::new(), sneck_flow::redact_text, &Fingerprints::default());
/// binding.restore(served.grant().clone());
/// ```
///
/// So code cannot be served without being authorised,
///
/// ```compile_fail,E0451
/// use sneck_span::{Binding, Fingerprints, Served};
/// let mut binding = Binding::default();
/// let served: Served = binding.serve(Vec::new(), sneck_flow::redact_text, &Fingerprints::default());
/// let other = Served { shown: Vec::new(), ..served };
/// ```
///
/// nor authorised without being served:
///
/// ```compile_fail,E0616
/// use sneck_span::Binding;
/// let mut binding = Binding::default();
/// binding.runs.insert(7);
/// ```
#[derive(Clone, Default)]
pub struct Binding {
    leaves: BTreeMap<String, BTreeSet<ReceiptLeaf>>,
    /// The hashes of the runs of tokens in the served text.
    runs: HashSet<u64>,
}

/// What one serving added to a binding, to be stored. It holds no code.
#[derive(Clone, Serialize, Deserialize)]
pub struct ServedRecord {
    leaves: BTreeSet<ReceiptLeaf>,
    runs: BTreeSet<u64>,
}

/// Text that a binding now authorises.
pub struct Served {
    shown: Vec<Value>,
    grant: ServedRecord,
    served_bytes: u64,
    file_bytes: u64,
    binding: Hash,
}

impl Binding {
    pub fn serve(
        &mut self,
        excerpts: Vec<Excerpt>,
        redact: impl Fn(&str) -> Redacted,
        indexed: &Fingerprints,
    ) -> Served {
        let mut grant = ServedRecord { leaves: BTreeSet::new(), runs: BTreeSet::new() };
        let (mut shown, mut all_text, mut served_bytes) = (Vec::new(), String::new(), 0);
        let (mut pool, mut files) = (HashMap::<String, String>::new(), HashMap::new());
        for Excerpt { path, first, last, symbol, text, file_bytes } in excerpts {
            let (span, text) = (Span { path, first, last }, redact(&text).into_string());
            // Runs that begin its lines hold in whatever index comes later.
            let lines: Vec<&str> = text.lines().collect();
            grant.runs.extend(prints::of_lines(&lines, |_| false).iter().map(|print| print.hash));
            all_text += &text;
            let leaf = ReceiptLeaf::of(&span, &text);
            shown.push(match pool.get(&leaf.sha256) {
                Some(earlier) => {
                    json!({ "span": span.to_string(), "symbol": symbol, "same_as": earlier })
                }
                None => {
                    pool.insert(leaf.sha256.clone(), span.to_string());
                    served_bytes += text.len() as u64;
                    json!({ "span": span.to_string(), "symbol": symbol, "text": text })
                }
            });
            files.insert(span.path, file_bytes);
            grant.leaves.insert(leaf);
        }
        // Any other run matters only where an indexed line begins with it.
        prints::for_each_run(&all_text, |run| {
            grant.runs.extend((!indexed.places(run).is_empty()).then_some(run));
        });
        self.restore(grant.clone());
        let file_bytes = files.into_values().fold(0, u64::saturating_add);
        Served { shown, grant, served_bytes, file_bytes, binding: self.root() }
    }

    /// Takes in again what an earlier [`Self::serve`] added.
    pub fn restore(&mut self, grant: ServedRecord) {
        self.runs.extend(grant.runs);
        for leaf in grant.leaves {
            self.leaves.entry(leaf.path.clone()).or_default().insert(leaf);
        }
    }

    /// The Merkle root over every span, by which receipts and the log name the binding.
    pub fn root(&self) -> Hash {
        root_of(self.leaves.values().flatten())
    }

    /// A run over the edge of a span is let through, since served text and one word more would
    /// match it. The lines beyond have runs of their own.
    pub(crate) fn authorises(&self, path: &str, print: Print) -> bool {
        let crosses_edge = |leaf: &ReceiptLeaf| {
            let holds = |line| (leaf.first..=leaf.last).contains(&line);
            holds(print.first()) != holds(print.last())
        };
        self.runs.contains(&print.hash)
            || self.leaves.get(path).is_some_and(|leaves| leaves.iter().any(crosses_edge))
    }
}

impl Served {
    pub fn grant(&self) -> &ServedRecord {
        &self.grant
    }

    /// What the agent is shown: the spans, the tokens saved, and the signed receipt.
    pub fn answer(self, session: &str, time: &str, key: &SigningKey) -> Value {
        let [served, whole] =
            [self.served_bytes, self.file_bytes].map(|bytes| bytes.div_ceil(BYTES_PER_TOKEN));
        json!({
            "spans": self.shown,
            "tokens": { "served": served, "whole_files": whole, "saved": whole.saturating_sub(served) },
            "receipt": Receipt::sign(self.grant.leaves, &self.binding, session, time, key),
        })
    }
}
