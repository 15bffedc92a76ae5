//! Sends the log to an OpenTelemetry collector, at least once: the cursor moves only after the
//! collector has taken a batch.

mod collector;
mod cursor;
mod message;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
pub use collector::Collector;
use collector::{Receipt, SendError};
use cursor::Cursor;
use message::LogBatch;
use sneck_door::Home;
use sneck_log::encryption::UnlockedKey;
use sneck_log::{Checkpoint, PublicKey, Reader};

/// Below the request limits that collectors and their proxies come with.
const BATCH_BYTES: usize = 256 << 10;
const FOLLOW_INTERVAL: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long a single run waits for a collector that is down.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Exporter<'a> {
    pub home: &'a Home,
    pub key: PublicKey,
    pub payloads: bool,
    pub payload_key: Option<Arc<UnlockedKey>>,
    pub follow: bool,
}

impl Exporter<'_> {
    /// Gives the number of records sent. With `follow` it returns only on a fault.
    pub fn run(&self, collector: &Collector, from: Option<u64>) -> Result<u64> {
        let mut cursor = Cursor::open(self.home, collector.url())?;
        if let Some(from) = from {
            cursor.move_to(&self.log()?, from)?;
        }
        let (mut sent, mut rejected) = (0, 0);
        loop {
            let (log, mut batch) = (self.log()?, LogBatch::new(&self.key));
            let note = log.checkpoint()?;
            let signed = Checkpoint::open(&note, &self.key).context("the database's checkpoint")?;
            let first = cursor.position_in(&log)?;
            let mut next = first;
            while next < signed.size && batch.bytes < BATCH_BYTES {
                batch.add_record(&log, next, self.payloads)?;
                next += 1;
            }
            if next == signed.size {
                batch.add_checkpoint(&note, signed.size);
            }
            let position = Cursor::position(&log, next)?;
            drop(log);
            if next > first {
                let receipt = self.deliver(collector, &batch.finish()).with_context(|| {
                    format!(
                        "the records from {first} on are not sent, and the next run begins there"
                    )
                })?;
                cursor.save(position)?;
                (sent, rejected) = (sent + next - first, receipt.rejected.saturating_add(rejected));
                match receipt {
                    Receipt { rejected: 0, remark } if remark.is_empty() => {}
                    Receipt { rejected: 0, remark } => {
                        tracing::warn!("the collector says: {remark}")
                    }
                    Receipt { rejected, remark } => tracing::warn!(
                        "the collector rejected {rejected} records of those from {first} to {} ({remark}); `--from {first}` sends them again",
                        next - 1
                    ),
                }
            }
            match (next < signed.size, self.follow) {
                (true, _) => {}
                (false, true) => std::thread::sleep(FOLLOW_INTERVAL),
                (false, false) if rejected > 0 => {
                    bail!("sent {sent} records, of which {rejected} were rejected")
                }
                (false, false) => return Ok(sent),
            }
        }
    }

    fn log(&self) -> Result<Reader> {
        let log = Reader::open(&self.home.database())?.context("the log is missing")?;
        if let Some(locked) = log.locked_key()?.filter(|_| self.payloads) {
            let has_key = self.payload_key.as_ref().is_some_and(|key| key.fits(&locked));
            ensure!(
                has_key,
                "the log has been encrypted meanwhile; start again, with its passphrase"
            );
        }
        Ok(log.with_key(self.payload_key.clone()))
    }

    fn deliver(&self, collector: &Collector, request: &[u8]) -> Result<Receipt> {
        let (began, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            match collector.send(request) {
                Ok(receipt) => return Ok(receipt),
                Err(SendError::Transient { why, retry_after }) => {
                    // At random, so that machines that lost one collector do not return together.
                    let [share] = sneck_core::random()?;
                    let wait = (pause / 2 + pause * u32::from(share) / 512)
                        .max(retry_after.unwrap_or_default());
                    ensure!(self.follow || began.elapsed().saturating_add(wait) < PATIENCE, why);
                    if self.follow && pause == FIRST_PAUSE {
                        tracing::warn!("{why}; trying again until it answers");
                    }
                    std::thread::sleep(wait.min(10 * LONGEST_PAUSE));
                    pause = (pause * 2).min(LONGEST_PAUSE);
                }
                Err(SendError::Permanent(why)) => bail!(why),
            }
        }
    }
}
