//! Short runs of the chaos task, and overload.

mod checker;
mod faults;
mod inboxes;
mod overload;
