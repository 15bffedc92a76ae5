//! The rolling daily budget for model calls.
//!
//! A call has a row of its own until it ends, and is then added to the one row of its minute. So
//! the day's sum reads at most 1,441 settled rows, however many calls there were.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};
use sneck_core::Usd;

const MINUTES_A_DAY: i64 = 24 * 60;
/// In place of a record's number, in a minute's row.
const SETTLED: i64 = -1;

fn this_minute() -> i64 {
    jiff::Timestamp::now().as_second().div_euclid(60)
}

/// What the last 24 hours have cost, with the reservations that were never settled.
pub fn spent_today(sql: &Connection) -> Result<Usd> {
    spent(sql, this_minute())
}

fn spent(sql: &Connection, minute: i64) -> Result<Usd> {
    let mut statement = sql.prepare_cached("SELECT amount FROM model_spend WHERE minute >= ?")?;
    let mut amounts = statement.query_map([minute - MINUTES_A_DAY], |row| row.get(0).map(Usd))?;
    amounts.try_fold(Usd(0), |sum, amount| Ok(sum.plus(amount?)))
}

pub fn reserve_now(sql: &Connection, seq: u64, door_pid: u32, most: Usd) -> Result<()> {
    reserve(sql, this_minute(), seq, door_pid, most)
}

fn reserve(sql: &Connection, minute: i64, seq: u64, door_pid: u32, most: Usd) -> Result<()> {
    sql.prepare_cached("DELETE FROM model_spend WHERE minute < ?")?
        .execute([minute - 2 * MINUTES_A_DAY])?;
    sql.prepare_cached("INSERT INTO model_spend VALUES (?, ?, ?, ?)")?
        .execute(params![minute, seq, door_pid, most.0])?;
    Ok(())
}

/// Puts the cost in the place of the reservation. False unless this door holds it.
pub fn settle(sql: &Connection, seq: u64, door_pid: u32, cost: Option<Usd>) -> Result<bool> {
    let query = "SELECT minute, amount FROM model_spend WHERE seq = ? AND door_pid = ?
                 ORDER BY minute DESC LIMIT 1";
    let open = sql.prepare_cached(query)?.query_row(params![seq, door_pid], |row| row.try_into());
    let Some::<(i64, u64)>((minute, reserved)) = open.optional()? else { return Ok(false) };
    sql.prepare_cached("DELETE FROM model_spend WHERE minute = ? AND seq = ?")?
        .execute(params![minute, seq])?;
    let add = "INSERT INTO model_spend VALUES (?1, ?2, NULL, ?3)
               ON CONFLICT DO UPDATE SET amount = min(amount + ?3, ?4)";
    let cost = cost.map_or(reserved, |cost| cost.0);
    sql.prepare_cached(add)?.execute(params![minute, SETTLED, cost, Usd::MAX.0])?;
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_counts_for_a_day_and_only_its_door_settles_it_once() {
        let mut sql = Connection::open_in_memory().unwrap();
        sneck_log::schema::migrate(&mut sql, &sneck_log::SigningKey::from_seed(&[0; 32])).unwrap();
        for seq in 0..3 {
            reserve(&sql, 10, seq, 7, Usd(100)).unwrap();
        }
        assert!(!settle(&sql, 0, 8, Some(Usd(0))).unwrap());
        assert!(settle(&sql, 0, 7, Some(Usd(5))).unwrap());
        assert!(!settle(&sql, 0, 7, Some(Usd(5))).unwrap());
        assert!(settle(&sql, 1, 7, Some(Usd(6))).unwrap());
        reserve(&sql, 11, 3, 7, Usd(1000)).unwrap();
        let after = |minutes: i64| spent(&sql, 10 + minutes).unwrap().0;
        assert_eq!([1, 1440, 1441, 1442].map(after), [1111, 1111, 1000, 0]);
    }
}
