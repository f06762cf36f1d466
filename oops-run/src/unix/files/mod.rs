//! Trees of files: reading one, comparing two, and making one match the other.

mod compare;
mod entry;
mod replay;
mod sys;
mod tree;

pub use compare::{Change, Pair, Shape, changes, same_content, walk};
pub use entry::{Entry, Stamp, outlast_tick};
pub use replay::{Copying, Replay, TEMPORARY};
pub use sys::{can_reflink, copy_attributes, mount_under, sync, volume};
pub use tree::{Tree, ancestors, is_within, shown};
