//! Puts the overview together, from the leader's leases and the workers' surveys.

use std::{cmp::Reverse, collections::BTreeSet, time::Duration};

use leasehold_cluster::{
    links::{Survey, SurveyedPlayer},
    table::Contact,
};
use leasehold_plan::planner::{ChunkView, Planner};
use leasehold_proto::v1;
use leasehold_world::{Incarnation, Map, Space};

use crate::worker_links::WorkerLinks;

const LISTED_SPACES: usize = 1000;
/// The chunks of a worker that takes longer are shown without their figures.
const SURVEY_LIMIT: Duration = Duration::from_millis(500);

/// What the leader knows. It is quick to take, since leasing waits meanwhile.
pub struct Outline {
    space: Space,
    chunk_size: f64,
    chunks: Vec<ChunkView>,
    spaces: BTreeSet<Space>,
    workers: Map<Incarnation, Contact>,
    events: Vec<v1::ClusterEvent>,
}

impl Outline {
    pub fn new(
        (space, chunk_size): (Space, f64),
        planner: &Planner,
        workers: Map<Incarnation, Contact>,
        events: Vec<v1::ClusterEvent>,
    ) -> Self {
        let mut spaces = BTreeSet::new();
        let chunks = planner.chunk_views().inspect(|view| _ = spaces.insert(view.chunk.space));
        let chunks = chunks.filter(|view| view.chunk.space == space).collect();
        Self { space, chunk_size, chunks, spaces, workers, events }
    }

    pub async fn fill_in(self, links: &WorkerLinks) -> v1::Overview {
        let Self { space, chunk_size, chunks, spaces, workers, events } = self;
        let surveys = links.ask_all(&workers, SURVEY_LIMIT, |link| async move { link.survey(space).await });
        let (mut figures, mut players) = (Map::default(), Map::default());
        for survey in surveys.await.into_iter().flatten() {
            figures.extend(
                survey.chunks.into_iter().map(|chunk| ((chunk.x, chunk.z), (chunk.tick_ns, chunk.entities))),
            );
            players.extend(survey.players.into_iter().map(|player| (player.avatar, player)));
        }
        let with_figures =
            |view: ChunkView| (figures.get(&(view.chunk.x, view.chunk.z)).copied().unwrap_or_default(), view);
        let mut chunks = Vec::from_iter(chunks.into_iter().map(with_figures));
        chunks.sort_by_key(|((tick_ns, _), _)| Reverse(*tick_ns));
        let chunks = chunks.into_iter().filter_map(
            |((tick_ns, entities), ChunkView { chunk, holder, region, tier })| {
                let (worker, region, tier) =
                    (workers.get(&holder)?.name.clone(), region.to_string(), tier.to_string());
                Some(v1::ChunkOverview { x: chunk.x, z: chunk.z, worker, region, tier, tick_ns, entities })
            },
        );
        let player =
            |SurveyedPlayer { name, avatar, x, z }| v1::PlayerOverview { name, entity: avatar.0, x, z };
        v1::Overview {
            chunk_size,
            chunks: chunks.take(Survey::CHUNKS).collect(),
            players: players.into_values().take(Survey::PLAYERS).map(player).collect(),
            spaces: spaces.iter().take(LISTED_SPACES).map(Space::to_string).collect(),
            events,
            ..Default::default()
        }
    }
}
