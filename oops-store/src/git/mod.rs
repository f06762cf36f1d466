//! A project's own git repository, read from the disk or from a snapshot, and never through `git`.

mod commits;
mod files;
mod index;
mod refs;
mod reftable;
mod repository;
mod target;
mod view;

pub use commits::{Commit, Commits, Exposure, MOST_COMMITS};
pub use files::Files;
pub use index::{Staged, Version};
pub use refs::Refs;
pub use repository::Repository;
pub use target::{Stash, Target};
pub use view::{Item, Value, View, repositories};

pub use crate::settings::hash_kind;
