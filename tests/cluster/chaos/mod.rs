//! Short runs of the chaos task, and overload.

mod checker;
