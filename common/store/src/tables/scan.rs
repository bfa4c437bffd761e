//! Reads the whole world as of one moment, a page at a time, while commits go on.

use std::time::Duration;

use bytes::Bytes;
use leasehold_proto::unpack;
use leasehold_world::{EntityId, Incarnation, Map, Set, UtcMillis};
use redb::{ReadTransaction, ReadableTable};

use super::{Broken, CHECKPOINTS, CLAIMS, INBOXES, JOURNAL, LOCATIONS, MEMBERS, PARKED, folding};
use crate::{Envelope, ScanId, Scanned, StoreError};

/// An open scan keeps the file's old pages from being used again.
const IDLE_LIMIT: Duration = Duration::from_secs(30);
const OPEN_SCANS: usize = 8;
const PAGE_BYTES: usize = 1 << 20;

type Items = Box<dyn Iterator<Item = Result<Scanned, Broken>> + Send>;

#[derive(Default)]
pub struct Scans {
    open: Map<ScanId, (Items, UtcMillis)>,
    last_id: u64,
}

impl Scans {
    pub fn end_idle(&mut self, now: UtcMillis) {
        self.open.retain(|_, (_, used_at)| now.since(*used_at) < IDLE_LIMIT);
    }

    pub fn open(
        &mut self,
        transaction: ReadTransaction,
        now: UtcMillis,
    ) -> Result<Result<ScanId, StoreError>, Broken> {
        if self.open.len() >= OPEN_SCANS {
            return Ok(Err(StoreError::Unavailable(format!("it has its limit of {OPEN_SCANS} scans open"))));
        }
        let (claims, checkpoints) = (transaction.open_table(CLAIMS)?, transaction.open_table(CHECKPOINTS)?);
        let mut changed = Vec::new();
        for member in transaction.open_table(MEMBERS)?.iter()? {
            match folding::fold(
                &claims,
                &checkpoints,
                &transaction.open_table(JOURNAL)?,
                Incarnation(member?.0.value()),
            )? {
                Ok(folded) => changed.extend(folded.changed),
                Err(damaged) => return Ok(Err(damaged)),
            }
        }
        let outdated: Set<Bytes> = changed.iter().map(|(key, _)| key.clone()).collect();
        let folded = changed
            .into_iter()
            .filter_map(|(key, image)| Some((key, image?)))
            .map(|(key, image)| Ok(Scanned::Image(unpack(&key)?, image)));
        let unchanged = checkpoints
            .range_owned(..)?
            .filter(move |row| !row.as_ref().is_ok_and(|(key, _)| outdated.contains(key.value())))
            .map(|row| {
                let (key, image) = row?;
                Ok(Scanned::Image(unpack(key.value())?, Bytes::copy_from_slice(image.value())))
            });
        let claimed = claims.range_owned(..)?.map(|row| Ok(Scanned::Claimed(unpack(row?.0.value())?)));
        let locations = transaction.open_table(LOCATIONS)?.range_owned(..)?.map(|row| {
            let (entity, unit) = row?;
            Ok(Scanned::Location(EntityId(entity.value()), unpack(unit.value())?))
        });
        let parcels = transaction
            .open_table(INBOXES)?
            .range_owned(..)?
            .map(|row| Ok(Scanned::Parcel(unpack(row?.1.value())?)));
        let parked = transaction
            .open_table(PARKED)?
            .range_owned(..)?
            .map(|row| Ok(Scanned::Parcel(unpack::<(Envelope, String)>(row?.1.value())?.0)));
        // From the clock, so that an id from before a restart names no scan.
        self.last_id = now.0.max(self.last_id + 1);
        self.open.insert(
            ScanId(self.last_id),
            (
                Box::new(
                    claimed.chain(folded).chain(unchanged).chain(locations).chain(parcels).chain(parked),
                ),
                now,
            ),
        );
        Ok(Ok(ScanId(self.last_id)))
    }

    pub fn page(&mut self, id: ScanId, now: UtcMillis) -> Result<Result<Vec<Scanned>, StoreError>, Broken> {
        let Some((items, used_at)) = self.open.get_mut(&id) else {
            return Ok(Err(StoreError::Unavailable("the scan has ended".into())));
        };
        *used_at = now;
        let (mut page, mut bytes) = (Vec::new(), 0);
        while bytes < PAGE_BYTES
            && let Some(item) = items.next().transpose()?
        {
            bytes += size_of::<Scanned>();
            bytes += match &item {
                Scanned::Image(_, image) => image.len(),
                Scanned::Parcel(envelope) => envelope.body.len(),
                Scanned::Claimed(_) | Scanned::Location(..) => 0,
            };
            page.push(item);
        }
        if page.is_empty() {
            self.open.swap_remove(&id);
        }
        Ok(Ok(page))
    }
}
