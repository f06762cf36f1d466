//! The on-disk format of oops, and the timeline read from it. `docs/format.md` describes the format.
//!
//! - [`Store`] is one project's bare git repository, with its locks.
//! - [`root`] finds a project, [`identity`] keeps its store with it, and [`linked`] joins the timelines of several.
//! - [`key`] is a path within a snapshot.
//! - [`objects`] reads and writes git objects, [`tree`] stores a directory in them, and [`state`]
//!   looks into and compares whole snapshots.
//! - [`log`] lists the snapshots, and [`trigger`] says what each one's cause means.
//! - [`timeline`] works out who changed what, and [`effect`] what each row did and what of that still stands.
//! - [`classes`], [`rules`] and [`settings`] say what a snapshot holds, and [`held`] keeps what it does not.
//! - [`database`] treats a database and its logs as one.
//! - [`git`] reads a project's own repository.
//! - [`run_snap`] starts the program `oops-snap` to scan a project, and [`present`] does so once for many questions.
//! - [`watch`] finds a project's watcher, and asks it.
//! - [`usage`] estimates how much the stores take, and [`when`] reads times as people say them.
//! - [`gate`] says what may be shown, [`patch`] and [`hunk`] show changes as git does, and [`merge`] takes them out.

pub mod classes;
mod compat;
mod damage;
pub mod database;
mod dir_identity;
pub mod durable;
mod edit_distance;
pub mod effect;
pub mod gate;
pub mod git;
pub mod held;
pub mod hunk;
mod id;
pub mod identity;
pub mod key;
mod label;
pub mod linked;
mod lock;
pub mod log;
pub mod merge;
mod node;
pub mod objects;
pub mod patch;
pub mod present;
pub mod root;
pub mod rules;
pub mod run_snap;
pub mod settings;
mod spellings;
pub mod state;
mod store;
pub mod sys;
pub mod timeline;
pub mod tree;
pub mod trigger;
pub mod usage;
mod volume;
pub mod watch;
pub mod when;

pub use damage::REPAIR;
pub use id::{Id, random_hex};
pub use lock::Lock;
pub use node::{Body, Class, Folder, Node, Reason};
pub use store::Store;
