use leasehold_world::{EntityId, Map, Name, Set, UnitId, entity::Soul};

/// About what saving one entity writes, beside the game's state.
const ENTITY_BYTES: usize = 256;

pub fn soul_bytes(soul: &Soul) -> usize {
    ENTITY_BYTES + soul.public.json().len() + soul.private.json().len()
}

/// What has changed since the last commit was built. Many changes of one thing are written once.
#[derive(Default)]
pub struct Unsaved {
    /// Each with whether its soul has changed too.
    pub entities: Map<EntityId, bool>,
    pub soul_bytes: usize,
    /// Entities whose cells are to be deleted from a unit.
    pub departed: Vec<(EntityId, UnitId)>,
    pub destroyed: Vec<EntityId>,
    pub desks: Set<UnitId>,
    pub scripts: Set<UnitId>,
    pub times: Set<UnitId>,
    pub zones: Set<(UnitId, Name)>,
}

impl Unsaved {
    pub fn body(&mut self, id: EntityId) {
        self.entities.entry(id).or_default();
    }

    pub fn soul(&mut self, id: EntityId, soul: &Soul) {
        if self.entities.insert(id, true) != Some(true) {
            self.soul_bytes += soul_bytes(soul);
        }
    }

    pub fn departure(&mut self, id: EntityId, saved_in: Option<UnitId>) {
        self.entities.swap_remove(&id);
        self.departed.extend(saved_in.map(|unit| (id, unit)));
    }
}
