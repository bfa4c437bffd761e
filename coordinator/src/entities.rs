//! Finds the entities in a scan of the store.

use std::sync::Arc;

use futures::{Stream, TryFutureExt, stream};
use leasehold_proto::v1;
use leasehold_store::{
    Envelope, Scanned, Store, StoreError,
    contents::{Part, damaged_unit, read_unit},
};
use leasehold_world::{
    Address, EntityId, Set, UnitId,
    entity::{Body, Presence, Soul},
    parcel::Parcel,
    stored::Desk,
};

pub struct Found {
    pub id: EntityId,
    pub unit: UnitId,
    pub is_in_transit: bool,
    pub soul: Soul,
    pub body: Body,
}

impl Found {
    pub fn presence(&self, claimed: &Set<UnitId>) -> Presence {
        if self.is_in_transit {
            Presence::InTransit
        } else {
            self.soul.presence(claimed.contains(&self.unit))
        }
    }
}

pub fn scan(store: Arc<dyn Store>) -> impl Stream<Item = Result<Vec<Scanned>, StoreError>> {
    let opened = store.open_scan();
    let pages = move |scan| {
        stream::try_unfold((), move |()| {
            store.scan_page(scan).map_ok(|page| (!page.is_empty()).then_some((page, ())))
        })
    };
    opened.map_ok(pages).try_flatten_stream()
}

pub fn parts(unit: UnitId, image: &[u8]) -> Result<impl Iterator<Item = Part<'_>>, StoreError> {
    read_unit(Some(image)).map(Vec::into_iter).map_err(|_| damaged_unit(unit, image))
}

pub fn desk(unit: UnitId, image: &[u8]) -> Result<Desk, StoreError> {
    let desk = |part| if let Part::Desk(desk) = part { Some(*desk) } else { None };
    Ok(parts(unit, image)?.find_map(desk).unwrap_or_default())
}

pub fn find(item: &Scanned) -> Result<Vec<Found>, StoreError> {
    Ok(match *item {
        Scanned::Image(unit, ref image) => {
            let found = |part| match part {
                Part::Entity(id, soul, body) => {
                    Some(Found { id, unit, is_in_transit: false, soul: *soul, body })
                }
                _ => None,
            };
            parts(unit, image)?.filter_map(found).collect()
        }
        Scanned::Parcel(ref envelope @ Envelope { carries: Some(id), .. }) => match envelope.open()? {
            (Address::Unit(unit), Parcel::Arrive(traveller)) => {
                let soul = Arc::unwrap_or_clone(traveller.soul);
                vec![Found { id, unit, is_in_transit: true, soul, body: traveller.body }]
            }
            _ => return Err(StoreError::Damaged(format!("the parcel that carries entity {id}"))),
        },
        Scanned::Claimed(_) | Scanned::Parcel(_) | Scanned::Location(..) => Vec::new(),
    })
}

pub struct Listing {
    ids: Set<u64>,
    request: v1::ListEntitiesRequest,
    claimed: Set<UnitId>,
}

impl Listing {
    pub fn new(mut request: v1::ListEntitiesRequest) -> Self {
        Self { ids: request.ids.drain(..).collect(), request, claimed: Set::default() }
    }

    pub fn page(&mut self, page: &[Scanned]) -> Result<v1::EntityPage, StoreError> {
        let mut entities = Vec::new();
        for item in page {
            if let Scanned::Claimed(unit) = item {
                self.claimed.insert(*unit);
            }
            entities.extend(
                find(item)?.iter().filter(|found| self.wants(found)).map(|found| self.describe(found)),
            );
        }
        Ok(v1::EntityPage { entities })
    }

    fn wants(&self, Found { id, unit, soul, .. }: &Found) -> bool {
        let v1::ListEntitiesRequest { kind, player, group, .. } = &self.request;
        (self.ids.is_empty() || self.ids.contains(&id.0))
            && kind.as_ref().is_none_or(|kind| kind == soul.kind.as_str())
            && player.as_ref().is_none_or(|player| soul.player().is_some_and(|own| **own == **player))
            && group.as_ref().is_none_or(|group| soul.groups.contains(group))
            && self.request.unit.as_ref().is_none_or(|wanted| *wanted == unit.to_string())
    }

    fn describe(&self, found: &Found) -> v1::StoredEntity {
        let Found { id, unit, soul, body, .. } = found;
        v1::StoredEntity {
            id: id.0,
            kind: soul.kind.to_string(),
            unit: unit.to_string(),
            space: soul.space.to_string(),
            x: body.motion.position.x,
            y: body.motion.position.y,
            z: body.motion.position.z,
            public_json: soul.public.json().into(),
            private_json: soul.private.json().into(),
            player: soul.player().map(ToString::to_string).unwrap_or_default(),
            presence: v1::Presence::from(found.presence(&self.claimed)).into(),
            map: soul.map.map(|map| map.to_string()).unwrap_or_default(),
            world_ms: body.time.0,
        }
    }
}
