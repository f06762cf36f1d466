//! Deciding what a restore does to files. Planning reads snapshots and writes nothing.
//!
//! [`rewind`] and [`revert`] say what each path should become. `offer` turns that into an action or a reason to keep
//! the path, and `settle` makes the actions fit together. `databases`, `dot_git` and `moves` are the special cases.

mod databases;
mod dot_git;
mod ignored;
mod model;
mod moves;
mod offer;
mod options;
mod planner;
pub mod revert;
pub mod rewind;
mod settle;

pub use model::{Action, Plan, Weight, change_record};
pub use options::{OnConflict, Options};
pub use planner::Planner;
