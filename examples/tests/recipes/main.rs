//! Each example game on the simulated cluster.

mod chat;
mod guild;
mod jobs;
mod manual;
mod moderation;
mod physics;
mod player;
mod shooter;
mod shop;
mod trade;
mod world;
