//! When unclaimed units must be loaded, by either clock. A holder gives a unit its wake time on release.

use leasehold_proto::unpack;
use leasehold_world::{UnitId, UtcMillis, WorldTime, entity::WakeTime};
use redb::{ReadTransaction, ReadableTable, Table, WriteTransaction};

use super::{Broken, WAKE_ORDER, WAKE_TIMES};
use crate::{Item, Times, policy};

const UTC: u8 = 0;
const WORLD: u8 = 1;

pub struct WakeTimes<'a> {
    by_unit: Table<'a, (u8, &'static [u8]), u64>,
    in_order: Table<'a, (u8, u64, &'static [u8]), ()>,
}

impl<'a> WakeTimes<'a> {
    pub fn open(transaction: &'a WriteTransaction) -> Result<Self, Broken> {
        Ok(Self {
            by_unit: transaction.open_table(WAKE_TIMES)?,
            in_order: transaction.open_table(WAKE_ORDER)?,
        })
    }

    pub fn set(&mut self, unit: &[u8], WakeTime { utc, world }: WakeTime) -> Result<(), Broken> {
        for (clock, time) in
            utc.map(|time| (UTC, time.0)).into_iter().chain(world.map(|time| (WORLD, time.0)))
        {
            self.by_unit.insert((clock, unit), time)?;
            self.in_order.insert((clock, time, unit), ())?;
        }
        Ok(())
    }

    pub fn clear(&mut self, unit: &[u8]) -> Result<(), Broken> {
        for clock in [UTC, WORLD] {
            if let Some(time) = self.by_unit.remove((clock, unit))? {
                self.in_order.remove((clock, time.value(), unit))?;
            }
        }
        Ok(())
    }
}

/// One for each unit.
pub fn items(
    transaction: &ReadTransaction,
) -> Result<impl Iterator<Item = Result<Item, Broken>> + use<>, Broken> {
    let by_unit = transaction.open_table(WAKE_TIMES)?;
    let rows = by_unit.range_owned(..)?.map(move |row| {
        let (key, _) = row?;
        let (clock, unit) = key.value();
        let time = |clock| by_unit.get((clock, unit)).map(|found| found.map(|time| time.value()));
        let time = WakeTime { utc: time(UTC)?.map(UtcMillis), world: time(WORLD)?.map(WorldTime) };
        Ok((clock == UTC || time.utc.is_none()).then_some(Item::Wake(unpack(unit)?, time)))
    });
    Ok(rows.filter_map(Result::transpose))
}

/// Up to `limit` for each clock.
pub fn due(transaction: &ReadTransaction, now: Times, limit: usize) -> Result<Vec<UnitId>, Broken> {
    let (in_order, mut units) = (transaction.open_table(WAKE_ORDER)?, Vec::new());
    let world = policy::waking_world_time(now).map(|time| (WORLD, time.0));
    for (clock, time) in [(UTC, now.utc.0)].into_iter().chain(world) {
        for due in in_order.range((clock, 0, &[][..])..(clock, time + 1, &[][..]))?.take(limit) {
            units.push(unpack(due?.0.value().2)?);
        }
    }
    Ok(units)
}
