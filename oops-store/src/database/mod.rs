//! Databases. A database is one unit with the logs beside it: a stale log destroys a newer database, and a database
//! without its log has lost its last transactions.
//!
//! - `names` knows which files belong together, for SQLite and DuckDB.
//! - `copy` copies them as of one moment, while a program writes them.
//! - `pages` tells whether two saved versions hold the same, whatever has been checkpointed in between.
//! - `users` finds the program that has one open.

mod copy;
pub(crate) mod names;
mod pages;
mod users;

pub use copy::{Copier, Part};
pub use names::{HEADER, INDEX_BLOCK, has_header, is_index, is_named_as_one, logs, of_log, unit_of};
pub(crate) use pages::Digests;
pub use users::{stale_user_of, user_of};
