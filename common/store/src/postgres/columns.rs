//! Our values as the columns of the tables.

use bytes::Bytes;
use leasehold_proto::{Packer, Unpacker, pack, unpack};
use leasehold_world::{Address, EntityId, UnitId, UtcMillis, WorldTime, entity::WakeTime};
use serde::de::DeserializeOwned;
use tokio_postgres::Row;

use super::Failure;
use crate::{Envelope, StoreError, Times};

pub const TIMES: &str = "SELECT utc, calendar, format, id FROM times";

/// No address is longer.
const KEY_BYTES: usize = 128;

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

fn hex(bytes: &[u8]) -> String {
    bytes.iter().take(KEY_BYTES).fold("\\x".into(), |text: String, byte| text + &format!("{byte:02x}"))
}

fn damaged_key(key: &[u8]) -> Failure {
    StoreError::Damaged(format!("the key {} in PostgreSQL", hex(key))).into()
}

pub fn address(key: &[u8]) -> Result<Address, Failure> {
    unpack(key).map_err(|_| damaged_key(key))
}

pub fn unit(key: &[u8]) -> Result<UnitId, Failure> {
    if let Address::Unit(unit) = address(key)? { Ok(unit) } else { Err(damaged_key(key)) }
}

pub fn entity(key: &[u8]) -> Result<EntityId, Failure> {
    if let Address::Entity(entity) = address(key)? { Ok(entity) } else { Err(damaged_key(key)) }
}

/// For a statement that always gives one row.
pub fn only(rows: &[Row]) -> Result<&Row, Failure> {
    let missing = "the table world, marks or clock in PostgreSQL, which has lost its row,";
    rows.first().ok_or_else(|| StoreError::Damaged(missing.into()).into())
}

pub trait Columns {
    fn row(&self) -> &Row;

    /// Names the row by its key, so that an operator can find it.
    fn damaged(&self, column: &str) -> Failure {
        let key = |name: &str| {
            let number = self.row().try_get::<_, i64>(name).map(|number| number.to_string());
            Some(format!(" where {name} = {}", number.or_else(|_| self.row().try_get(name).map(hex)).ok()?))
        };
        let key = ["number", "incarnation", "entity", "culprit", "unit"].into_iter().find_map(key);
        StoreError::Damaged(format!("the column {column} in PostgreSQL{}", key.unwrap_or_default())).into()
    }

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
        unpack(self.row().try_get(column)?).map_err(|_| self.damaged(column))
    }

    fn unit(&self) -> Result<UnitId, Failure> {
        unit(self.row().try_get("unit")?).map_err(|_| self.damaged("unit"))
    }

    fn envelope(&self) -> Result<Envelope, Failure> {
        let stops = Unpacker::new(self.row().try_get("route")?).values();
        let route = stops.map(|stop| unpack(stop?)).collect::<Result<_, _>>();
        Ok(Envelope {
            route: route.map_err(|_| self.damaged("route"))?,
            carries: self.slice("carries")?.map(entity).transpose().map_err(|_| self.damaged("carries"))?,
            peeks: Vec::new(),
            body: self.bytes("body")?,
        })
    }

    fn wake_time(&self) -> Result<WakeTime, Failure> {
        let (utc, world) = (self.optional_number("utc")?, self.optional_number("world")?);
        Ok(WakeTime { utc: utc.map(UtcMillis), world: world.map(WorldTime) })
    }

    fn times(&self) -> Result<Times, Failure> {
        let calendar = self.slice("calendar")?.map(|_| self.unpacked("calendar")).transpose()?;
        Ok(Times { utc: UtcMillis(self.number("utc")?), calendar: calendar.unwrap_or_default() })
    }
}

impl Columns for Row {
    fn row(&self) -> &Row {
        self
    }
}
