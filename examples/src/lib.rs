//! One small, complete game for each section of `docs/recipes.md`. Hand any of them to `leasehold::main`.

pub mod bowling;
pub mod chat;
pub mod guild;
pub mod maze;
pub mod moderation;
pub mod rapier;
pub mod shooter;
pub mod shop;
pub mod trade;
pub mod vouchers;
mod walking;
