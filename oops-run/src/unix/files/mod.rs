//! Trees of files: reading one, comparing two, and making one match the other.

mod compare;
mod info;
mod replay;
mod sys;
mod tree;

pub use compare::{Change, Pair, Shape, changes, same_content, walk};
pub use info::{FileInfo, Stamp, is_dir, wait_for_next_tick};
pub use replay::{Copying, Replay};
pub use sys::{can_reflink, copy_attributes, mount_under, sync, volume};
pub use tree::{Tree, shown};
