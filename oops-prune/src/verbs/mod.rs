//! The actions that remove or keep snapshots, a file each.

pub mod drop;
pub mod forget;
pub mod pin;
pub mod prune;
pub mod purge;
