//! Whole snapshots. A [`Reader`] looks a path up, compares two snapshots, and derives one from another.

mod databases;
mod diff;
mod edit;
mod reader;
mod top;

pub use diff::Delta;
pub use reader::{MAX_DEPTH, Reader};
pub use top::{GitDir, Meta, State, Top};

// These start the program `oops-snap`.
pub use crate::run_snap::peek;
