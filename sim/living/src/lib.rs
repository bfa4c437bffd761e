//! Maps, settlements, wilderness and weather, for any game that wants them.
//!
//! Implement [`Living`], and forward four hooks of [`Game`]: [`message`], [`catch_up`], [`tick_region`] and
//! [`call`]. Any step can then [`ask`] for something. All maps and communities of a region are kept in that
//! region's entries, from [`FIRST_OBJECT`] up, so its lease puts all changes to them in one order.

mod building;
mod community;
mod day;
mod drift;
mod governing;
mod hooks;
mod land;
mod ledger;
pub mod limits;
mod mail;
mod map;
mod operator;
mod plot;
mod request;
mod seed;
mod settings;
mod steward;
mod storage;
#[cfg(test)]
mod tests;
mod weather;
mod wilderness;

pub use community::{Building, Claim, Claimed, Community, CommunityId, Permit};
pub use day::Day;
pub use hooks::{ask, ask_as, call, catch_up, communities, maps, message, tick_region};
use leasehold_game::{Context, Game};
use leasehold_world::{DVec2, Name, Space};
pub use mail::Mail;
pub use map::{Map, MapKind, Scattered};
pub use operator::Order;
pub use plot::Plot;
pub use request::{Act, Build, Happening, Refused, Reply, Request};
pub use settings::{Authored, Climate, Definition, Drift, Land, Settings};
pub use storage::FIRST_OBJECT;
pub use weather::{Front, fronts_near, show_weather};

/// A game's rules for its maps and communities. Its `Message` needs a variant that holds a [`Mail`].
#[allow(unused_variables)]
pub trait Living: Game<Message: From<Mail>> {
    /// The same in every process. Keep them in a `LazyLock`.
    fn settings(&self) -> &Settings;

    /// The one result of an [`ask`], in a step of whoever asked.
    fn replied(&self, cx: &mut Context<'_, Self>, request: Request, result: Result<Reply, Refused>) {}

    /// Runs once for each happening, in the region's step that stores it. This is where a game spawns a
    /// building or a scattered tree, and pays out a claim.
    fn happened(&self, cx: &mut Context<'_, Self>, happening: Happening) {}

    /// A day has begun for a community that is not abandoned. Its claims are settled right after.
    ///
    /// It must depend on `day` alone, so that days add up to the same however time is cut.
    fn new_day(&self, day: &mut Day<'_, '_, Self>) {}

    /// Asked after each change to a community. By default it is 1 from 4 buildings, 2 from 16, and so on.
    fn tier(&self, community: &Community) -> u32 {
        community.buildings.len().max(1).ilog(4)
    }

    /// How rich the ground at (x, z) is for maps of a definition that drifts [`Drift::TowardResources`]. It
    /// must give the same for the same arguments.
    fn resources(&self, definition: Name, space: Space, point: DVec2, day: u64) -> f64 {
        0.0
    }
}
