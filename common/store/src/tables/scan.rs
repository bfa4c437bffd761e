//! Reads the whole world as of one moment, a page at a time, while commits go on.

use bytes::Bytes;
use leasehold_proto::unpack;
use leasehold_world::{EntityId, Incarnation, Set, UtcMillis};
use redb::{ReadTransaction, ReadableTable};

use super::{
    BLAME, Broken, CHECKPOINTS, CLAIMS, FAULTS, INBOXES, JOURNAL, LOCATIONS, MEMBERS, META, PARKED, folding,
    row, waking,
};
use crate::{
    Extent, Item, Marks, ParcelNumber, ScanId, StoreError, Summit,
    scans::{Page, Scans},
};

pub type Items = Box<dyn Iterator<Item = Result<Item, Broken>> + Send>;

pub fn summit(transaction: &ReadTransaction, marks: Marks) -> Result<Option<Summit>, Broken> {
    let meta = transaction.open_table(META)?;
    let (format, calendar) = (row(meta.get("format")?)?, row(meta.get("calendar")?)?);
    Ok(row(meta.get("world")?)?
        .and_then(|world| Some(Summit { format: format?, world, calendar: calendar?, marks })))
}

pub fn items(transaction: &ReadTransaction, extent: Extent) -> Result<Items, Broken> {
    let (claims, checkpoints) = (transaction.open_table(CLAIMS)?, transaction.open_table(CHECKPOINTS)?);
    let (journal, mut changed) = (transaction.open_table(JOURNAL)?, Vec::new());
    for member in transaction.open_table(MEMBERS)?.iter()? {
        changed
            .extend(folding::fold(&claims, &checkpoints, &journal, Incarnation(member?.0.value()))?.changed);
    }
    let outdated: Set<Bytes> = changed.iter().map(|(key, _)| key.clone()).collect();
    let folded = changed
        .into_iter()
        .filter_map(|(key, image)| Some((key, image?)))
        .map(|(key, image)| Ok(Item::Image(unpack(&key)?, image)));
    let unchanged = checkpoints
        .range_owned(..)?
        .filter(move |row| !row.as_ref().is_ok_and(|(key, _)| outdated.contains(key.value())))
        .map(|row| {
            let (key, image) = row?;
            Ok(Item::Image(unpack(key.value())?, Bytes::copy_from_slice(image.value())))
        });
    let claimed = claims.range_owned(..)?.map(|row| Ok(Item::Claimed(unpack(row?.0.value())?)));
    let locations = transaction.open_table(LOCATIONS)?.range_owned(..)?.map(|row| {
        let (entity, unit) = row?;
        Ok(Item::Location(EntityId(entity.value()), unpack(unit.value())?))
    });
    let parcels = transaction.open_table(INBOXES)?.range_owned(..)?.map(|row| {
        let (key, envelope) = row?;
        Ok(Item::Parcel(ParcelNumber(key.value().1), unpack(envelope.value())?))
    });
    let parked = transaction.open_table(PARKED)?.range_owned(..)?.map(|row| {
        let (number, parked) = row?;
        let (envelope, reason) = unpack(parked.value())?;
        Ok(Item::Parked(ParcelNumber(number.value()), envelope, reason))
    });
    let contents = claimed.chain(folded).chain(unchanged).chain(locations).chain(parcels).chain(parked);
    if extent == Extent::Contents {
        return Ok(Box::new(contents));
    }
    let faults = transaction.open_table(FAULTS)?.range_owned(..)?.map(|row| {
        let (unit, reasons) = row?;
        Ok(Item::Faults(unpack(unit.value())?, unpack(reasons.value())?))
    });
    let blame = transaction.open_table(BLAME)?.range_owned(..)?.map(|row| {
        let (culprit, blamed) = row?;
        let (weight, at) = blamed.value();
        Ok(Item::Blame(unpack(culprit.value())?, weight, UtcMillis(at)))
    });
    Ok(Box::new(contents.chain(waking::items(transaction)?).chain(faults).chain(blame)))
}

pub fn page(scans: &mut Scans<Items>, id: ScanId) -> Result<Result<Vec<Item>, StoreError>, Broken> {
    let mut items = match scans.take(id) {
        Ok(items) => items,
        Err(ended) => return Ok(Err(ended)),
    };
    let mut page = Page::default();
    while !page.is_full()
        && let Some(item) = items.next().transpose()?
    {
        page.push(item);
    }
    Ok(Ok(scans.put_back(id, items, page)))
}
