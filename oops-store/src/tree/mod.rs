//! One directory, stored as git objects.
//!
//! Source files go into an ordinary git tree. What that cannot say goes into a *side tree*: a blob `notes` with a JSON
//! line for each entry that needs one, `+NAME` for content that is not source or for a subdirectory's side tree, and
//! `=NAME` for source whose name git would refuse.

mod git_tree;
mod note;
mod raw;
mod read;
mod write;

#[expect(deprecated)]
pub use crate::compat::spell;
pub use git_tree::{EXECUTABLE, Entries, Entry, FILE, LINK, TREE, encode, entries, git_mode, implied};
pub(crate) use git_tree::{entries_but, find_entry};
pub(crate) use read::read_one;
pub use read::{Listing, read, read_differing};
pub(crate) use write::amend;
pub use write::{write, write_at};
