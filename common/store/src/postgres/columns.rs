//! Our values as the columns of the tables.

use bytes::Bytes;
use leasehold_proto::{Packer, Unpacker, pack, unpack};
use leasehold_world::{Address, EntityId, UnitId, UtcMillis, WorldTime, entity::WakeTime};
use serde::de::DeserializeOwned;
use tokio_postgres::Row;

use super::Failure;
use crate::{Envelope, StoreError, Times};

pub const TIMES: &str = "SELECT utc, calendar, format, id FROM times";

pub fn key(address: impl Into<Address>) -> Vec<u8> {
    pack(&address.into()).into()
}

/// For a time or a count. No clock gets as far as the highest that fits.
pub fn bigint(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub fn wake_columns(WakeTime { utc, world }: WakeTime) -> (Option<i64>, Option<i64>) {
    (utc.map(|time| bigint(time.0)), world.map(|time| bigint(time.0)))
}

/// Its route, what it carries and its body.
pub fn envelope_columns(envelope: &Envelope) -> (Vec<u8>, Option<Vec<u8>>, &[u8]) {
    let mut route = Packer::default();
    // An address has under 128 bytes, so its length takes one.
    envelope.route.iter().for_each(|stop| route.nested(stop));
    (route.into_vec(), envelope.carries.map(key), &envelope.body)
}

fn damaged() -> Failure {
    StoreError::Damaged("a row in PostgreSQL".into()).into()
}

pub fn unit(key: &[u8]) -> Result<UnitId, Failure> {
    if let Address::Unit(unit) = unpack(key)? { Ok(unit) } else { Err(damaged()) }
}

pub fn entity(key: &[u8]) -> Result<EntityId, Failure> {
    if let Address::Entity(entity) = unpack(key)? { Ok(entity) } else { Err(damaged()) }
}

/// For a statement that always gives one row.
pub fn only(rows: &[Row]) -> Result<&Row, Failure> {
    rows.first().ok_or_else(damaged)
}

pub trait Columns {
    fn row(&self) -> &Row;

    fn number(&self, column: &str) -> Result<u64, Failure> {
        Ok(self.row().try_get::<_, i64>(column)?.cast_unsigned())
    }

    fn small_number(&self, column: &str) -> Result<u32, Failure> {
        Ok(self.row().try_get::<_, i32>(column)?.cast_unsigned())
    }

    fn optional_number(&self, column: &str) -> Result<Option<u64>, Failure> {
        Ok(self.row().try_get::<_, Option<i64>>(column)?.map(i64::cast_unsigned))
    }

    fn slice(&self, column: &str) -> Result<Option<&[u8]>, Failure> {
        Ok(self.row().try_get(column)?)
    }

    fn bytes(&self, column: &str) -> Result<Bytes, Failure> {
        Ok(Bytes::copy_from_slice(self.row().try_get(column)?))
    }

    fn unpacked<T: DeserializeOwned>(&self, column: &str) -> Result<T, Failure> {
        Ok(unpack(self.row().try_get(column)?)?)
    }

    fn unit(&self) -> Result<UnitId, Failure> {
        unit(self.row().try_get("unit")?)
    }

    fn envelope(&self) -> Result<Envelope, Failure> {
        let stops = Unpacker::new(self.row().try_get("route")?).values();
        Ok(Envelope {
            route: stops.map(|stop| unpack(stop?)).collect::<Result<_, _>>()?,
            carries: self.slice("carries")?.map(entity).transpose()?,
            peeks: Vec::new(),
            body: self.bytes("body")?,
        })
    }

    fn wake_time(&self) -> Result<WakeTime, Failure> {
        let (utc, world) = (self.optional_number("utc")?, self.optional_number("world")?);
        Ok(WakeTime { utc: utc.map(UtcMillis), world: world.map(WorldTime) })
    }

    fn times(&self) -> Result<Times, Failure> {
        let calendar = self.slice("calendar")?.map(unpack).transpose()?.unwrap_or_default();
        Ok(Times { utc: UtcMillis(self.number("utc")?), calendar })
    }
}

impl Columns for Row {
    fn row(&self) -> &Row {
        self
    }
}
