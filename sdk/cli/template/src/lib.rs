//! Players walk about and pick berries. A bush that was picked grows back.

use std::time::Duration;

use leasehold::{Content, DVec3, EntityContext, Game, ObjectId, Op, RngExt, Site};
use serde::{Deserialize, Serialize};

const SPEED: f64 = 8.0;
const REACH: f64 = 2.5;
const BUSHES_PER_CHUNK: usize = 12;
pub const REGROWTH: Duration = Duration::from_secs(20);

pub struct Rules;

/// What everybody near an entity sees of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Public {
    pub berries: u32,
}

/// What a player sends. It may come from any program, so check it.
#[derive(Debug, Serialize, Deserialize)]
pub enum Input {
    Walk(DVec3),
    Pick,
}

/// What a player is sent.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Refused(String),
}

/// The same each time for one chunk, so they are never stored. A bush's index is its object id.
fn bushes(site: &Site) -> Vec<DVec3> {
    let (mut random, corner) = (site.random(), site.grid.origin(site.chunk));
    // Away from the edges, so that whoever reaches a bush is in its chunk.
    let mut offset = || random.random_range(2.0 * REACH..site.grid.chunk_size - 2.0 * REACH);
    let bush = |_| DVec3::new(corner.x + offset(), 0.0, corner.y + offset());
    (0..BUSHES_PER_CHUNK).map(bush).collect()
}

fn pick(cx: &mut EntityContext<'_, Rules>) -> Result<(), &'static str> {
    let chunk = cx.unit().chunk().ok_or("You are nowhere.")?;
    // An object that nobody has changed has no entry.
    let (bush, _) = (0..)
        .map(ObjectId)
        .zip(bushes(&cx.site(chunk)))
        .find(|(bush, at)| at.distance(cx.position()) <= REACH && cx.entry(*bush).is_none())
        .ok_or("There are no berries in reach.")?;

    // One call of game code is one atomic step, so both changes are kept or neither is.
    let picked = Content::new(1).expiring_at(cx.now() + REGROWTH);
    assert!(cx.apply(Op::set(bush, picked)).is_applied());
    cx.edit_public(|public| public.berries += 1);
    Ok(())
}

impl Game for Rules {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = include_str!("../world.toml");
    const PAGE: &'static [(&'static str, &'static [u8])] = &[
        ("index.html", include_bytes!("../web/index.html")),
        ("style.css", include_bytes!("../web/style.css")),
        ("game.js", include_bytes!("../web/game.js")),
        ("leasehold.js", leasehold::BROWSER_CLIENT),
    ];

    type Terrain = ();
    type Public = Public;
    type Private = ();
    type Input = Input;
    type Message = ();
    type Event = Event;

    fn generate(&self, site: &mut Site) {
        site.show(&bushes(site));
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Input) {
        let result = match input {
            Input::Walk(stick) => {
                cx.set_velocity(stick.with_y(0.0).clamp_length_max(1.0) * SPEED);
                Ok(())
            }
            Input::Pick => pick(cx),
        };
        if let Err(reason) = result {
            cx.reply(&Event::Refused(reason.into()));
        }
    }
}
