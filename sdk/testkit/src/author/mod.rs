//! The simulated cluster as a game's author uses it: typed by the game, and with no async.

mod forcing;
mod line;
mod panics;
mod player;
mod roles;
mod service;
mod stage;
#[cfg(test)]
mod tests;
mod walking;
mod world;

pub use player::{Entity, TestPlayer};
pub use service::StoredEntity;
pub use world::{Setup, TestWorld};

#[track_caller]
fn decode<T: leasehold_game::Value>(json: &str) -> T {
    match serde_json::from_str(json) {
        Ok(value) => value,
        Err(error) => panic!("{json} is not a {}: {error}", std::any::type_name::<T>()),
    }
}
