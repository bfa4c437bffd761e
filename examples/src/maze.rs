//! A player names a cell of a maze. A job finds the way there off the tick, and the avatar walks it.

use std::time::Duration;

use leasehold::{Context, DVec3, EntityContext, Failure, Game, Job, JobId, Site};
use petgraph::{algo::astar, graphmap::UnGraphMap};
use serde::{Deserialize, Serialize};

const SPEED: f64 = 4.0;
#[rustfmt::skip]
const ROWS: [&str; 5] = [
    ".#.....",
    ".#.###.",
    ".#.#...",
    ".#.#.##",
    "...#.#.",
];

/// The x and z of a square's centre.
pub type Cell = (i32, i32);

pub struct Maze;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Walker {
    pub path: Vec<Cell>,
    /// So that a player has one job at most.
    pub is_searching: bool,
}

pub fn cell_at(position: DVec3) -> Cell {
    (position.x.round() as i32, position.z.round() as i32)
}

pub fn open_cells() -> impl Iterator<Item = Cell> {
    (0..).zip(ROWS).flat_map(|(z, row)| row.match_indices('.').map(move |(x, _)| (x as i32, z)))
}

/// Empty if there is no way.
fn find_path(from: Cell, to: Cell) -> Vec<Cell> {
    let mut graph = UnGraphMap::<Cell, ()>::new();
    open_cells().for_each(|cell| _ = graph.add_node(cell));
    for (x, z) in open_cells() {
        for next in [(x + 1, z), (x, z + 1)] {
            if graph.contains_node(next) {
                graph.add_edge((x, z), next, ());
            }
        }
    }
    astar(&graph, from, |cell| cell == to, |_| 1, |_| 0).map(|(_, path)| path).unwrap_or_default()
}

impl Game for Maze {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();
    type Public = ();
    type Private = Walker;
    /// Where to go.
    type Input = Cell;
    /// The two ends of a path, or all of it.
    type Message = Vec<Cell>;
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn input(&self, cx: &mut EntityContext<'_, Self>, goal: Cell) {
        if !cx.private().is_searching {
            let ends = vec![cell_at(cx.position()), goal];
            cx.edit_private(|walker| *walker = Walker { path: vec![], is_searching: true });
            cx.queue_job(&ends, Duration::from_secs(5));
        }
    }

    async fn job(&self, job: Job<Self>) -> Result<Vec<Cell>, Failure> {
        leasehold::off_thread(move || find_path(job.request[0], job.request[1])).await
    }

    fn job_done(&self, cx: &mut Context<'_, Self>, _: JobId, _: Vec<Cell>, path: Result<Vec<Cell>, String>) {
        if let Some(mut avatar) = cx.as_entity() {
            let path = path.unwrap_or_default();
            avatar.edit_private(|walker| *walker = Walker { path, is_searching: false });
        }
    }

    fn tick_entity(&self, cx: &mut EntityContext<'_, Self>) {
        let Some(&(x, z)) = cx.private().path.first() else { return cx.set_velocity(DVec3::ZERO) };
        let way = DVec3::new(x.into(), 0.0, z.into()) - cx.position();
        let velocity = (way / cx.tick_length().as_secs_f64()).clamp_length_max(SPEED);
        cx.set_velocity(velocity);
        if way.length() < 0.01 {
            cx.edit_private(|walker| walker.path.remove(0));
        }
    }
}
