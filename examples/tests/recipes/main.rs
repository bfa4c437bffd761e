//! Each example game on the test kit.

mod border;
mod chat;
mod guild;
mod jobs;
mod manual;
mod moderation;
mod physics;
mod shooter;
mod shop;
mod trade;

const SEEDS: u64 = 2;
